"""Personal details that are planted in every text reach nothing that is meant for sharing."""

import json
import zipfile
from itertools import cycle
from pathlib import Path

import polars as pl
import pytest

import gistmap

# Each detail, with a piece of it that would show a leak of any part.
PLANTED = {
    "Write to zq.vexley@mail.example.": "vexley",
    "Ring +44 20 7946 0958.": "7946",
    "I am on (415) 555-2671.": "555-2671",
    "Meine Nummer: 030/90182044.": "90182044",
    "Joignable au 06 12 34 56 78.": "34 56 78",
    "WhatsApp +91 98765 43210.": "98765 43210",
    "It was 4111 1111 1111 1111.": "1111 1111",
    "I used 378282246310005.": "378282246310005",
    "Refund to DE89 3704 0044 0532 0130 00.": "3704 0044",
    "Account number 31926819.": "31926819",
    "CPF 390.533.447-05.": "533.447",
    "It shows Zx8Kq2Lm9Pw4Rt7Yv1Bn6Hs3.": "zx8kq2",
    "My password is Hunter2x.": "hunter2x",
    "Ask for Oyelaran.": "oyelaran",
    "\n\nKind regards,\nTamsin Wexcombe\n7 Quillon Road": "wexcombe",
}
PIECES = {*PLANTED.values(), "quillon", "folasade", "ndiaye"}
AUTHORS = ["Folasade Oyelaran", *(f"rider{number}" for number in range(400))]
PRIVATE = ("texts.csv", "project.sqlite")


def planted(texts):
    return pl.Series([f"{text} {detail}" for text, detail in zip(texts, cycle(PLANTED))])


def content(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b" ".join(map(archive.read, archive.namelist())).decode(errors="replace")
    return path.read_text(errors="replace")


def pieces_in(text):
    return sorted(piece for piece in PIECES if piece in text.lower())


def leaks(printed, requests):
    files = (path for path in Path("out").rglob("*") if path.is_file())
    shared = {str(path): content(path) for path in files if path.name not in PRIVATE}
    shared |= {"console": printed.out + printed.err, "prompts": str([each[2] for each in requests])}
    assert len(pieces_in(content(Path("out/texts.csv")))) >= len(PLANTED)
    return {name: found for name, text in shared.items() if (found := pieces_in(text))}


def agents_view():
    from gistmap.mcp import _Tools

    tools = _Tools(gistmap.open_project("out"))
    return json.dumps(
        [tools.overview(), tools.next_items(), tools.search_texts("bike")], default=str
    )


@pytest.fixture
def survey(run, examples):
    rows = pl.read_csv(examples / "survey.csv").head(300)
    authors = pl.Series([AUTHORS[row % 7] for row in range(len(rows))])
    rows.with_columns(text=planted(rows["text"]), author=authors).write_csv("survey.csv")
    return ["survey.csv", "--column", "text", "--author", "author", "--out", "out"]


@pytest.mark.parametrize("coded", [[], ["--coded", "codes"]])
def test_a_survey(run, need, survey, chat_server, coded):
    need("mcp")
    chat_server.replies.append(
        lambda _: json.dumps({"name": f"Name {len(chat_server.requests)}", "description": ""})
    )
    llm = ["--llm-url", chat_server.url, "--llm-model", "tiny"]
    printed = run("topics", *survey, *coded, *llm, "--slides", "--score", "stars")
    assert Path("out/slides.pptx").exists() and (coded or chat_server.requests)
    assert leaks(printed, chat_server.requests) == {}
    assert pieces_in(agents_view()) == []


def reader(question):
    """Passes the controls, which are either off the subject or quote their answer."""
    ticket = json.loads(question)["ticket"]
    quote = ticket.partition("? ")[2] if ticket.startswith("Someone told me") else ""
    answered = "yes" if quote else "no"
    return json.dumps({"kind": "question", "answered": answered, "quote": quote, "lacks": ""})


def test_an_inbox(run, need, examples, chat_server):
    need("mcp")
    rows = pl.read_csv(examples / "inbox.csv")
    author = pl.col("author").replace({"rider101": AUTHORS[0], "support2": "Ibrahima Ndiaye"})
    body = planted(rows["body"].fill_null("").str.replace("Sorry", "Ndiaye is sorry"))
    rows.with_columns(author, body=body).write_csv("inbox.csv")
    chat_server.replies.append(reader)
    llm = ["--llm-check", "--llm-url", chat_server.url, "--llm-model", "tiny"]
    threads = ["--thread", "ticket", "--author", "author", "--role", "role"]
    printed = run("gaps", "inbox.csv", examples / "articles", *threads, *llm, "--out", "out")
    run("teach", "out", examples / "inbox-review.csv")
    assert list(Path("out/briefs").glob("*.md")) and "[phone]" in str(chat_server.requests)
    assert leaks(printed, chat_server.requests) == {}
    assert pieces_in(agents_view()) == []


def test_one_flag_turns_masking_off(run, survey):
    assert "vexley" in leaks(run("topics", *survey, "--no-mask"), [])["out/report.html"]

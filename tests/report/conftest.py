import csv
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from gistmap.cli import main
from gistmap.feedback import listening
from gistmap.io import Document
from gistmap.report import Findings, Report
from gistmap.retrieval.corpus import Corpus
from gistmap.survey.comparing import Comparisons, read_groups, read_times
from gistmap.survey.estimates import Coded
from gistmap.survey.tables import tabulate

TEXTS = [f"Refund my payment {number}" for number in range(12)]
TEXTS += [f"Do you rent helmets {number}" for number in range(8)]
TEXTS += ["🚲 The café lock jams", "My lock is stuck", "A lock that won't open", ""]
TOPICS = [0] * 12 + [1] * 8 + [5] * 3 + [None]
BEST = ["refunds.md"] * 20 + ["locks.md"] * 4
VECTORS = np.eye(8)[[each or 0 for each in TOPICS]] + np.random.default_rng(0).random((24, 8)) / 9
# 24 texts: 12 on refunds (answered), 8 on helmets (a gap), 3 on locks and a blank.
PARTS = {
    "source": "tickets.csv",
    "texts": TEXTS,
    "vectors": lambda rows: VECTORS[list(rows)],
    "dates": [f"2026-{month:02}-15" for month in [1] * 6 + [2] * 6 + [3] * 8 + [1, 2, 3, 3]],
    "period": "month",
    "by": {"paid by": ["card"] * 12 + ["cash"] * 8 + ["card"] * 4},
    "labels": pl.DataFrame(
        {
            "topic": TOPICS,
            "confidence": [*np.linspace(0.5, 0.9, 23).tolist(), None],
            "status": ["ok"] * 22 + ["unsure", "empty"],
            "other_topics": [[5]] + [[]] * 23,
            "coverage": [0.9] * 12 + [0.1] * 8 + [0.8, 0.499, 0.5, None],
            "gap": [None] * 12 + [1] * 8 + [None, 2, None, None],
            "kind": [None] * 13 + ["question"] + [None] * 10,
            "checked": [None] * 13 + ["person"] + [None] * 10,
            "answered": [None] * 13 + ["no"] + [None] * 10,
        }
    ),
    "topics": pl.DataFrame(
        {
            "topic": [0, 1, 5],
            "name": ["refunds", "helmets", "locks"],
            "size": [12, 8, 3],
            "words": [["refund", "payment"], ["helmets", "rent"], ["lock"]],
            "examples": [TEXTS[:2], TEXTS[12:14], TEXTS[21:22]],
            "theme": ["refunds", "gear", "gear"],
            "excluded": False,
            "repeated_text": pl.Series([None] * 3, dtype=pl.String),
            "repeated_share": pl.Series([None] * 3, dtype=pl.Float64),
            "coverage": [0.9, 0.1, 0.6],
            "verdict": ["covered", "gap", "partial"],
            "unanswered": [0, 8, 1],
        }
    ),
    "gaps": pl.DataFrame(
        {
            "gap": [1, 2],
            "id": [7, 2],
            "title": ["helmet hire", "stuck locks"],
            "texts": [8, 1],
            "people": [6, 1],
            "check": ["confirmed", "unchecked"],
            "checked": [1, 0],
            "action": ["write", "check"],
            "doc_id": ["refunds.md", "locks.md"],
            "passage": ["We refund in a week.", "🔒 If the locks stick, push."],
            "location": ["refunds.md, page 2", "locks.md"],
            "missing": [["helmets", "rent"], ["stuck"]],
            "examples": [TEXTS[12:15], TEXTS[21:22]],
            "answer": ["Bring your own.", None],
        }
    ),
    "documents": pl.DataFrame(
        {
            "doc_id": ["7", "locks.md", "refunds.md"],
            "title": [None, "Locks", "Refunds"],
            "texts": [0, 2, 12],
        }
    ),
    "matches": pl.DataFrame(
        {
            "position": range(24),
            "doc_id": BEST,
            "rank": 1,
            "score": np.linspace(1, 0, 24),
            "verdict": ["strong"] * 9 + ["weak"] * 3 + ["none"] * 8 + ["weak", "none"] * 2,
            "evidence": [["Refund"]] * 12 + [[]] * 8 + [["lock", "jams → sticks"]] * 3 + [[]],
            "passage": ["We refund in a week."] * 20 + ["🔒 If the locks stick, push."] * 4,
            "location": [f"{each}, page 2" for each in BEST],
        }
    ),
    "url": "https://help.example/",
}


def made(kind="gaps", **changes):
    """Findings from PARTS, with any of those changed. Their figures are estimated as in a run."""
    parts = PARTS | changes
    dates, period, by, url = map(parts.pop, ("dates", "period", "by", "url"))
    ratings, share = (parts.pop(name, None) for name in ("ratings", "share"))
    names = ("topics", "gaps", "documents", "changes", "agreement", "fixes", "kinds")
    tables = {name: parts.pop(name) for name in names if name in parts}
    if kind == "topics":
        del tables["documents"], parts["matches"]
    if kind == "gaps":
        ids = tables["documents"]["doc_id"]
        corpus = Corpus.build([Document(id, f"All about {id}", url=url + id) for id in ids])
        inbox = SimpleNamespace(corpus=corpus)
        parts["backlog"] = SimpleNamespace(inbox=inbox, share=share, set_aside=0)
    else:
        del tables["gaps"]
    if kind in ("match", "assign"):
        del tables["topics"], parts["labels"]
    else:
        comparisons = Comparisons(
            times=dates and read_times(dates, "created", period, "auto"),
            groups=[read_groups([*zip(cells)], name) for name, cells in (by or {}).items()],
            ratings=ratings,
            rating_name="stars",
        )
        labels, topics = parts["labels"], tables["topics"]
        further = labels["other_topics"] if "coded" in parts else [[]] * len(labels)
        own = zip(labels["topic"], map(list, further), strict=True)
        marks = np.array([np.isin(topics["topic"], [first, *rest]) for first, rest in own])
        counted, sure = labels["status"].is_in(["ok", "unsure"]), labels["status"] != "unsure"
        coded = Coded(marks, counted.to_numpy(), sure=sure.to_numpy())
        if "coded" in parts:
            coded = coded._replace(by_people=np.array(parts["coded"]))
        with listening(lambda _: None):
            parts["figures"] = tabulate(comparisons, coded, topics)
        # A test's own columns stand.
        tables["topics"] = parts["figures"].topics.with_columns(*topics)
    return Findings(kind=kind, language="en", seed=0, tables=tables, **parts)


@pytest.fixture(scope="session")
def parts():
    return SimpleNamespace(**PARTS)


@pytest.fixture(scope="session")
def findings():
    return made


@pytest.fixture(scope="session")
def survey():
    """The same texts as a coded survey with ratings and tone. Locks are excluded."""
    labels = PARTS["labels"].select(
        "topic",
        "confidence",
        status=pl.Series(["ok"] * 20 + ["excluded"] * 3 + ["empty"]),
        other_topics=pl.Series([[1]] * 6 + [[]] * 18),
        tone=pl.Series(["negative"] * 9 + ["neutral"] * 3 + ["positive"] * 11 + [None]),
    )
    columns = {
        "theme": pl.Series([None] * 3, dtype=pl.String),
        "description": ["Money back", "", ""],
        "mentions": [12, 14, 3],
        "excluded": [False, False, True],
        "repeated_text": ["Refund my payment", None, None],
        "repeated_share": [0.5, None, None],
        "mean_score": [2.0, 4.0, None],
        "mean_low": [1.5, 3.0, None],
        "mean_high": [2.5, 5.0, None],
        "impact": [-1.2, 0.3, None],
        "impact_low": [-1.8, -0.1, None],
        "impact_high": [-0.6, 0.7, None],
        "effect": ["lowers", "none", "none"],
        "negative": [0.75, 6 / 14, None],
        "positive": [0.0, 8 / 14, None],
        "complaints": [TEXTS[:2], TEXTS[3:4], []],
        "praise": [[], TEXTS[12:14], []],
    }
    agreement = {
        "name": ["All codes", "refunds", "helmets", "locks"],
        "coded": [26, 12, 11, 3],
        "precision": [0.71, 0.9, 0.5, None],
        "recall": [0.66, 0.8, 0.4, 0.0],
        "f1": [0.68, 0.85, 0.44, 0.0],
        "note": ["", "", "", "too few coded rows to judge"],
    }
    topics = PARTS["topics"].drop("coverage", "verdict", "unanswered")

    def make(own=None, **changes):
        usual = {
            "labels": labels,
            "topics": topics.with_columns(pl.DataFrame(columns | (own or {}))),
            "dates": None,
            "by": None,
            "coded": [True] * 4 + [False] * 20,
            "agreement": pl.DataFrame(agreement),
            "ratings": np.array([2.0] * 12 + [5.0] * 8 + [np.nan] * 4),
            "high_is_good": True,
        }
        return made("topics", **usual | changes)

    return make


@pytest.fixture
def written(tmp_path):
    """Write findings, and return the page's path and its data."""

    def write(findings):
        path = tmp_path / "report.html"
        Report(findings).save(path)
        [data] = re.findall(r'id="data">(.*?)</script>', path.read_text("utf-8"))
        return path, json.loads(data)[0]

    return write


@pytest.fixture(scope="session")
def demo(tmp_path_factory, messages, examples):
    """The output of `gaps` on the examples, given with columns that must stay private."""
    folder = tmp_path_factory.mktemp("private-folder")
    with (folder / "messages.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*messages[0], "name", "email", "ip"])
        writer.writeheader()
        for row in messages:
            private = {"name": "Ysolde Quark", "email": "yq@example.org", "ip": "192.0.2.77"}
            writer.writerow(row | private | {"id": f"customer-{row['id']}", "theme": "sealed"})
    command = ["gaps", folder / "messages.csv", examples / "articles", "--out", folder / "out"]
    assert main([*map(str, command), "--time", "created", "--by", "plan", "--encoder", "none"]) == 0
    return folder / "out"


@pytest.fixture(scope="module")
def window(need):
    """A window that stays open for its tabs, since a new one takes longer than most tests."""
    need("playwright")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    need("Chromium", program is not None)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        context = browser.new_context()
        context.new_page()
        yield context


@pytest.fixture
def visit(window, written):
    """Open findings or a file. The test fails if the page logs, throws or requests anything."""
    pages, faults = [], []

    def open_page(source, address="", viewport=None, **settings):
        url = (written(source)[0] if isinstance(source, Findings) else source).as_uri()
        page = window.browser.new_page(**settings) if settings else window.new_page()
        if viewport:
            page.set_viewport_size(viewport)
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(url + address)
        page.texts = lambda selector: page.locator(selector).all_text_contents()
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []

"""Each command as a user runs it. The columns named here are a promise to their scripts."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

from gistmap.cli import main
from gistmap.encoders import Encoder, sources

LABELS = ["topic", "topic_name", "confidence", "status", "other_topics"]
TOPICS = ["topic", "name", "size", "share", "words", "examples", "theme"]
MATCHES = ["text_id", "doc_id", "rank", "score", "verdict", "evidence", "passage", "location"]
MATCHES += ["text", "title"]
INPUT = ["id", "created", "plan", "text", "theme"]


def read(path):
    return pl.read_csv(path, infer_schema=False)


@pytest.fixture
def source(examples):
    return examples / "messages.csv"


@pytest.fixture
def shelf(examples):
    return examples / "articles"


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "saved")
    return "saved"


def test_topics_then_label_agree(run, source, model):
    printed = run("topics", source, "--out", "out", "--time", "created", "--by", "plan")
    assert model.topics_[0].name in printed.out
    texts = read("out/texts.csv")
    assert texts.columns == INPUT + LABELS
    assert texts[INPUT].equals(read(source))
    assert texts["topic"].cast(int).to_list() == model.labels_.tolist()
    assert read("out/topics.csv").columns[: len(TOPICS)] == TOPICS
    shares = ["texts", "total", "share", "low", "high"]
    assert read("out/trends.csv").columns[:9] == ["topic", "name", "period", *shares, "trend"]
    assert read("out/groups.csv").columns[:9] == ["topic", "name", "group", *shares, "difference"]
    assert Path("out/texts.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert Path("out/report.html").exists()
    run("label", "out/model", source, "--out", "labels.csv")
    assert read("labels.csv").equals(texts)


def test_the_best_quality_takes_the_larger_encoder(run, source, monkeypatch):
    # A smaller model stands in, to spare a download of 400 MB.
    monkeypatch.setattr(sources, "LARGER", "sentence-transformers/all-MiniLM-L12-v2")
    run("topics", source, "--out", "out", "--quality", "best", "--no-report")
    saved = Path("out/model/gistmap.json").read_text()
    assert "all-MiniLM-L12-v2" in saved
    assert '"precision": "rounded"' in saved
    assert not run("label", "out/model", source, "--out", "labels.csv", "--quiet").err


def test_a_codebooks_names_stay(run, source):
    Path("codes.csv").write_text("name,description\nHead safety,helmets\nLog-in,passwords\n")
    run("topics", source, "--codebook", "codes.csv", "--out", "out", "--no-report")
    assert read("out/topics.csv")["name"][:2].to_list() == ["Head safety", "Log-in"]
    assert not Path("out/report.html").exists()


def test_the_published_methods_run(run, source, shelf):
    tsctm = "--method", "tsctm", "--topics", 8, "--schedule", "fast"
    run("topics", source, "--out", "topics", *tsctm)
    assert read("topics/topics.csv").height == 8
    run("match", source, shelf, "--out", "matches", "--method", "cgnet", "--top", 1)
    assert read("matches/matches.csv").shape == (473, len(MATCHES))


def test_an_edited_topics_file_renames_and_merges(run, source, saved, model):
    Path("edits.csv").write_text("topic,name\n0,Extras\n1,Extras\n")
    run("edit", saved, "edits.csv", "--out", "out", "--texts", source)
    topics = read("out/topics.csv")
    assert topics.height == len(model.topics_) - 1
    assert topics.row(0)[:3] == ("0", "Extras", str(sum(model.topics_["size"][:2])))
    run("edit", "out/model", "--topics", 5, "--out", "five")
    assert read("five/topics.csv").height == 5


def test_a_wrong_edit_names_its_line_and_writes_nothing(run, saved):
    Path("edits.csv").write_text("topic,name\n0,Extras\n999,Other\n")
    assert "line 3" in run("edit", saved, "edits.csv", "--out", "out", status=2).err
    assert not Path("out").exists()


def test_update_finds_a_theme_that_was_held_back(run, source):
    rows = read(source)
    rows.filter(pl.col("theme") != "helmets").write_csv("old.csv")
    run("topics", "old.csv", "--out", "old", "--no-report")
    run("update", "old/model", source, "--out", "new")
    changes = read("new/changes.csv")
    assert changes.columns == ["topic", "name", "before", "after", "change"]
    assert "helmet" in " ".join(changes.filter(change="new")["name"])
    assert set(read("old/topics.csv")["name"]) < set(read("new/topics.csv")["name"])


def test_matching_an_index_equals_matching_its_documents(run, source, shelf):
    run("index", shelf, "--out", "index")
    run("match", source, "index", "--out", "first", "--top", 2)
    run("match", source, shelf, "--out", "second", "--top", 2, "--threads", 1, "--no-report")
    matches = read("first/matches.csv")
    assert (matches.columns, matches.height) == (MATCHES, 2 * 473)
    assert matches.equals(read("second/matches.csv"))
    assert read("first/documents.csv").columns == ["doc_id", "title", "texts"]


def test_gaps_with_a_saved_models_topics(run, source, shelf, saved, model):
    assert "helmet" in run("gaps", source, shelf, "--model", saved, "--out", "out").out
    assert read("out/texts.csv")["topic"].cast(int).to_list() == model.labels_.tolist()
    Path("edits.csv").write_text("topic,name\n0,Extras\n")
    run("edit", "out", "edits.csv")
    run("gaps", source, shelf, "--model", saved, "--out", "out", "--no-report")
    assert "Extras" in read("out/topics.csv")["name"]


def test_assign_honours_capacity_and_conflicts(run, source, shelf):
    first = read(source).filter(theme="signing-in")["id"][0]
    Path("conflicts.csv").write_text(f"text_id,doc_id\n{first},signing-in.md\n")
    limits = "--per-text", 2, "--capacity", 70, "--min-load", 50, "--conflicts", "conflicts.csv"
    run("assign", source, shelf, "--out", "out", *limits)
    pairs = read("out/assignments.csv")
    assert (pairs.columns, pairs.height) == (
        ["text_id", "doc_id", "score", "text", "title", "verdict"],
        2 * 473,
    )
    assert all(50 <= load <= 70 for load in Counter(pairs["doc_id"]).values())
    assert pairs.filter(text_id=first, doc_id="signing-in.md").is_empty()
    limits = "--per-text", 1, "--capacity", 10
    error = run("assign", source, shelf, "--out", "other", *limits, status=2).err
    assert "473" in error and "150" in error


@pytest.mark.parametrize("format", ["xlsx", "parquet", "jsonl"])
def test_other_formats(run, source, format):
    run("topics", source, "--out", "out", "--format", format, "--no-report", "--quiet")
    assert {path.suffix for path in Path("out").glob("[a-z]*.*")} == {f".{format}", ".sqlite"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("topics missing.csv --out out", "missing.csv"),
        ("topics SOURCE --out out --topics 0", "1 or more"),
        ("topics SOURCE --out out --column txet", "text"),
        ("topics SOURCE --out out --augment both", "needs --method tsctm"),
        ("topics SOURCE --out out --language klingon", "klingon"),
        ("topics SOURCE --out out --quality best --encoder none", "both choose"),
        ("topics SOURCE --out out --device cuda", "GPU"),
        ("label SOURCE SOURCE --out out", "isn't a saved model"),
        ("match SOURCE nowhere --out out", "nowhere"),
        ("topics SOURCE", "--out"),
        ("topics SOURCE --out out --period month", "needs --time"),
        ("topics SOURCE --out out --colunm text", "gistmap topics --help"),
        ("topics SOURCE --out out --by-folder", "--by-folder"),
        ("topics SOURCE --out out --llm-check", "needs --llm-url"),
        ("teach out SOURCE", "out"),
        ("index out --out out", "own folder"),
        ("topics SOURCE --out -", "standard output"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(run, source, arguments, message):
    given = [source if each == "SOURCE" else each for each in arguments.split()]
    printed = run(*given, "--quiet", status=2)
    assert printed.err.startswith("Error: ") and printed.err.count("\n") == 1
    assert message in printed.err
    assert not printed.out and not Path("out").exists()


ODD_TEXTS = {
    "one": ["my bike is broken"],
    "stop words": ["the of", "and it", "to be or not"],
    "emoji": ["😀", "😀😀", "🚲", "❤️", "❤️ ☀️"],
    "unspaced": ["东京都の天気", "ตลาดน้ำดำเนินสะดวก", "研究生命起源", "生命"],
    "mixed": ["", "n/a", "=cmd()", "<script>x</script> lock", "x" * 4000, 7],
}


@pytest.mark.parametrize("kind", ODD_TEXTS)
def test_odd_texts_keep_their_rows_and_get_named_topics(run, shelf, saved, kind):
    pl.DataFrame({"id": range(len(ODD_TEXTS[kind])), "text": map(str, ODD_TEXTS[kind])}).write_csv(
        "in.csv"
    )
    for command in (
        ["gaps", "in.csv", shelf, "--encoder", "none"],
        ["topics", "in.csv", "--encoder", "english", "--topics", 7],
        ["update", saved, "in.csv"],
    ):
        run(*command, "--out", "out")
        assert read("out/texts.csv").height == len(ODD_TEXTS[kind])
        assert all(name and name.strip() for name in read("out/topics.csv")["name"])


def test_an_interrupted_run_leaves_the_last_output_whole(run, source, monkeypatch):
    run("topics", source, "--out", "out", "--no-report")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("gistmap.report.Report.save", interrupt)
    run("topics", source, "--out", "out", "--topics", 3, status=130)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_terminal_escapes_in_texts_are_inert(run, shelf):
    Path("texts.txt").write_text("my \x1b[2J password\nrefund \x1b]0;title\x07 please\n")
    assert "\x1b" not in run("match", "texts.txt", shelf, "--out", "out", "--no-report").out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gistmap", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "gaps" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "polars", "sklearn"))


def test_the_edits_may_follow_the_options(run, saved):
    Path("edits.csv").write_text("topic,name\n0,Extras\n")
    run("edit", saved, "--out", "out", "edits.csv")
    assert read("out/topics.csv")["name"][0] == "Extras"


def test_the_map_of_matches_encodes_no_further_text(run, shelf, texts, monkeypatch):
    encoded, encode = set(), Encoder.encode

    def record(self, given, *rest, **named):
        encoded.update(given)
        return encode(self, given, *rest, **named)

    monkeypatch.setattr(Encoder, "encode", record)
    pl.DataFrame({"text": [f"Hi team,\n{text}" for text in texts[:60]]}).write_csv("in.csv")
    run("match", "in.csv", shelf, "--out", "out", "--no-report")
    matched = set(encoded)
    run("match", "in.csv", shelf, "--out", "out")
    assert encoded == matched


def test_options_for_reading_documents_are_refused_with_an_index(run, source, shelf, capsys):
    run("index", shelf, "--encoder", "none", "--out", "index")
    assert main(["match", str(source), "index", "--by-folder", "--out", "out"]) == 2
    assert "--by-folder doesn't apply to a saved index" in capsys.readouterr().err


def test_a_codebooks_expected_header_needs_no_notice(run, source, caplog):
    Path("codes.csv").write_text("name,description\nHelmets,Head protection\n")
    run("topics", source, "--codebook", "codes.csv", "--out", "out", "--no-report")
    assert "Helmets" in read("out/topics.csv")["name"]
    assert "Wrote" in caplog.text
    assert "--header" not in caplog.text


def test_include_and_exclude_choose_the_documents(run, source, shelf):
    chosen = "--include", "s*.md", "--include", "p*.md", "--exclude", "stolen*", "--no-report"
    run("match", source, shelf, *chosen, "--encoder", "none", "--out", "out")
    names = {name.partition("-")[0] for name in read("out/documents.csv")["doc_id"]}
    assert names == {"signing", "student", "payment", "promo"}


def test_a_folder_of_tables_may_hold_the_output(run, source):
    Path("days").mkdir()
    read(source).head(60).write_csv("days/monday.csv")
    for _ in range(2):
        run("topics", "days", "--encoder", "none", "--no-report", "--out", "days/out")
        assert read("days/out/texts.csv").height == 60

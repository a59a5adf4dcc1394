"""Python gives what the commands give, and a run does each thing once."""

from collections import Counter
from html import unescape
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import gistmap
from gistmap import InputError, find_assignments, find_gaps, find_matches, find_topics
from gistmap.encoders import Encoder
from gistmap.text import cleaning


@pytest.fixture
def source(examples):
    return examples / "messages.csv"


@pytest.fixture
def file(source):
    return gistmap.read_texts(source)


def contents(folder):
    files = (
        path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".sqlite"
    )
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_topics(run, source, file):
    Path("codes.csv").write_text("name,description\nHead safety,helmets\n")
    run(
        "topics",
        source,
        "--time",
        "created",
        "--by",
        "plan",
        "--codebook",
        "codes.csv",
        "--out",
        "a",
    )
    result = find_topics(file, time="created", by="plan", codebook="codes.csv")
    result.write("b")
    assert contents("a") == contents("b")
    assert result.model.labels_.tolist() == result.texts["topic"]


def test_edits_and_updates(run, source, file, model):
    model.save("model")
    Path("edits.csv").write_text("topic,name\n0,Extras\n")
    run("edit", "model", "edits.csv", "--texts", source, "--out", "a")
    find_topics(file, model=model, edits="edits.csv").write("b")
    assert contents("a") == contents("b")
    run("update", "model", source, "--out", "c")
    find_topics(file, model=model, update=True).write("d")
    assert contents("c") == contents("d")
    assert "Extras" not in model.topics_["name"]


def test_matches(run, source, file, examples, articles):
    run("match", source, examples / "articles", "--top", 2, "--format", "parquet", "--out", "a")
    find_matches(file, articles, top=2).write("b", format="parquet")
    assert contents("a") == contents("b")


def test_assignments(run, source, file, examples, articles):
    run("assign", source, examples / "articles", "--per-text", 2, "--capacity", 70, "--out", "a")
    find_assignments(file, articles, 2, 70).write("b")
    assert contents("a") == contents("b")


def test_gaps(run, source, file, examples, articles):
    run("gaps", source, examples / "articles", "--by", "plan", "--out", "a")
    result = find_gaps(file, articles, by="plan")
    result.write("b")
    assert contents("a") == contents("b")
    assert Path("a/report.html").read_text("utf-8") in unescape(result.report._repr_html_())


def test_plain_columns_and_a_frame_of_documents(texts, messages, articles, tmp_path):
    frame = pd.DataFrame([{"id": each.id, "text": each.text} for each in articles])
    plans = [row["plan"] for row in messages[:80]]
    result = find_gaps(pd.Series(texts[:80], range(100, 180)), frame, by=plans, encoder="none")
    result.write(tmp_path)
    written = pl.read_csv(tmp_path / "texts.csv")
    assert written["id"].to_list() == list(range(100, 180))
    assert written["text"].to_list() == texts[:80]
    assert set(written["doc_id"]) <= set(frame["id"])
    assert set(result.groups["group"]) == set(plans)


@pytest.mark.parametrize("command", ["topics", "gaps", "gaps --model model", "match", "assign"])
def test_each_text_is_cleaned_and_encoded_once(run, source, examples, model, monkeypatch, command):
    model.save("model")
    cleaned, encoded, encoders = Counter(), Counter(), set()
    clean = cleaning.message_body
    monkeypatch.setattr(cleaning, "message_body", lambda t: cleaned.update([t]) or clean(t))

    def counting(method):
        def counted(self, texts, *rest, **named):
            # A phrase that is tried as a name may happen to be a whole text too.
            encoded.update(text for text in set(texts) if len(text.split()) > 6)
            encoders.add(id(self))
            return method(self, texts, *rest, **named)

        return counted

    monkeypatch.setattr(Encoder, "_compute_entries", counting(Encoder._compute_entries))
    name, *flags = command.split()
    flags += [examples / "articles"] * (name != "topics")
    flags += ["--per-text", 1, "--capacity", 99] * (name == "assign")
    run(name, source, *flags, "--out", "out", "--no-cache")
    assert [text for text in cleaned if cleaned[text] > 1] == []
    assert {encoded[text] for text in map(clean, cleaned) if len(text.split()) > 6} == {1}
    assert len(encoders) == 1


def test_a_message_names_a_flag_or_an_argument(run, source, file):
    assert (
        "--period needs --time"
        in run("topics", source, "--period", "day", "--out", "a", status=2).err
    )
    with pytest.raises(InputError, match="`period` needs `time`"):
        find_topics(file, period="day")
    assert str(InputError("Use '--id none', not --idle.")) == "Use id='none', not --idle."


@pytest.mark.parametrize(("name", "value"), [("encoder", "none"), ("language", "de")])
def test_a_setting_that_an_estimator_overrules_is_named(texts, articles, model, name, value):
    few, matcher, asked = texts[:40], gistmap.Matcher().fit(articles), {name: value}
    for job in [
        lambda: find_topics(few, model=model, **asked),
        lambda: find_matches(few, matcher, **asked),
        lambda: find_assignments(few, matcher, 1, 40, **asked),
        lambda: find_gaps(few, matcher, model=model, **asked),
    ]:
        with pytest.warns(UserWarning, match=f"keeps its own {name}"):
            job()


@pytest.mark.filterwarnings("error:.*keeps its own")
def test_a_setting_that_agrees_with_the_estimator_passes(texts, articles):
    matcher = gistmap.Matcher(encoder="none").fit(articles)
    assert len(find_matches(texts[:5], matcher, top=1, encoder="none").matches) == 5


def test_a_columns_name_needs_a_table(texts):
    with pytest.raises(InputError, match="read_texts"):
        find_topics(texts, by="plan")
    with pytest.raises(InputError, match="2 values for 473 texts"):
        find_topics(texts, by=pd.Series(["a", "b"]))


@pytest.mark.parametrize("method", ["default", "cgnet"])
def test_a_repeated_footer_changes_no_best_document(run, texts, articles, examples, method):
    footer = "Remember that receipts and invoices are listed under billing in your account."
    footed = [f"{text}\n{footer}" for text in texts[::3]]
    pl.DataFrame({"text": footed}).write_csv("in.csv")
    run("match", "in.csv", examples / "articles", "--top", 1, "--method", method, "--out", "out")
    found = pl.read_csv("out/matches.csv")["doc_id"]
    plain = find_matches(texts[::3], articles, top=1, method=method).to_polars()["doc_id"]
    assert (found == plain).mean() >= 0.97


def test_what_a_collection_repeats_is_learned_once_and_saved(texts, articles, tmp_path):
    footed = [f"{text}\nSee the receipts and invoices in your account." for text in texts[:90]]
    gistmap.Matcher().fit(articles, texts=footed).save(tmp_path)
    matcher = gistmap.load(tmp_path)
    assert (matcher.score(footed[0]) == matcher.score(footed)[0]).all()
    assert (matcher.score(footed[0]) == matcher.score(texts[0])).all()

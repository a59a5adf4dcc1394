"""What people teach a folder stays taught."""

import shutil
import sqlite3
import unicodedata
from pathlib import Path

import polars as pl
import pytest

import gistmap

QUICK = "--no-report", "--quiet"


@pytest.fixture
def names(read):
    """Each row's main code, by its id."""
    return lambda path="out/texts.csv": dict(read(path)["id", "topic_name"].rows())


@pytest.fixture
def topics(read):
    return lambda folder="out": dict(read(f"{folder}/topics.csv")["topic", "name"].rows())


@pytest.fixture
def project(run, source):
    run("topics", "in.csv", "--out", "out", *QUICK)


def test_lessons_and_edits_hold_over_a_rerun_of_a_sorted_file(
    run, project, source, write, names, topics
):
    run("teach", "out", write("a.csv", text_id=["T-3", "T-9"], codes=["Odd one", "Odd one"]))
    run("edit", "out", write("e.csv", topic=[0, 2], name=["Mine", None], action=[None, "merge 1"]))
    before = names(), topics()
    assert before[0]["T-3"] == "Odd one" and before[1]["0"] == "Mine" and "2" not in before[1]
    source.sort("text").write_csv("in.csv")
    run("topics", "in.csv", "--out", "out", *QUICK)
    assert (names(), topics()) == before


def test_a_rerun_with_other_settings_keeps_the_decisions(run, project, write, names, topics):
    run("teach", "out", write("a.csv", text_id=["T-3"], codes=["Odd one"]))
    run("edit", "out", write("e.csv", topic=[0], name=["Mine"]))
    before = topics()
    printed = run("topics", "in.csv", "--out", "out", "--encoder", "none", "--seed", 1, *QUICK)
    assert "--seed has no effect" in printed.err
    assert topics() == before and names()["T-3"] == "Odd one"
    assert '"encoder": null' in Path("out/model/gistmap.json").read_text()
    run("topics", "in.csv", "--out", "out", "--encoder", "none", "--topics", 5, *QUICK)
    assert len(topics()) == 5 and "Mine" in topics().values()


def test_a_project_that_nobody_worked_on_follows_new_settings(run, project, read):
    run("topics", "in.csv", "--out", "out", "--topics", 4, *QUICK)
    run("topics", "in.csv", "--out", "new", "--topics", 4, *QUICK)
    assert read("out/texts.csv").equals(read("new/texts.csv"))


def test_other_texts_get_their_own_topics_until_somebody_has_worked_on_them(
    run, project, write, topics
):
    dishes = ["soup", "bread", "cake", "pasta", "curry", "rice", "fish", "beans"]
    steps = ["How long do I bake the", "Which spices go with", "Can I freeze the cooked"]
    write("other.csv", text=[f"{step} {dish}?" for step in steps for dish in dishes])
    shutil.copytree("out", "worked")
    run("topics", "other.csv", "--out", "out", *QUICK)
    run("topics", "other.csv", "--out", "new", *QUICK)
    assert topics() == topics("new")
    run("edit", "worked", write("e.csv", topic=[0], name=["Mine"]))
    assert "--fresh" in run("topics", "other.csv", "--out", "worked", *QUICK).err
    assert topics("worked")["0"] == "Mine"


def test_new_rows_bring_new_topics_and_old_ones_keep_their_ids(run, examples, read, write, topics):
    rows = read(examples / "messages.csv")
    rows.filter(pl.col("theme") != "helmets").write_csv("in.csv")
    run("topics", "in.csv", "--out", "out", *QUICK)
    run("teach", "out", write("a.csv", text_id=[read("in.csv")["id"][0]], codes=["Odd one"]))
    before = topics()
    run("topics", examples / "messages.csv", "--out", "out", *QUICK)
    assert before.items() < topics().items()
    assert any("helmet" in name for id, name in topics().items() if id not in before)


@pytest.mark.parametrize("has_ids", [True, False])
def test_copies_that_people_coded_differently_keep_their_own_codes(run, examples, read, has_ids):
    survey = read(examples / "survey.csv").select("text", "codes")
    copies = {"text": ["The usual"] * 4, "codes": ["Staff", "Price", "Price", None]}
    rows = pl.concat([survey, pl.DataFrame(copies)]).with_row_index("person", 1000)
    rows = rows.with_columns(id="R" + pl.col("person").cast(pl.String)) if has_ids else rows
    rows.write_csv("in.csv")

    def usual(path):
        return read(path).filter(text="The usual").sort("person")["topic_name"].to_list()

    run("topics", "in.csv", "--coded", "codes", "--out", "out", *QUICK)
    assert usual("out/texts.csv") == ["Staff", "Price", "Price", "Price"]
    rows.reverse().write_csv("sorted.csv")
    file = "sorted.csv" if has_ids else "in.csv"
    run("label", "out/model", file, "--out", "labels.csv")
    run("update", "out/model", file, "--out", "updated", *QUICK)
    assert usual("labels.csv") == usual("updated/texts.csv") == usual("out/texts.csv")
    second = rows["id"][-3] if has_ids else len(rows) - 2
    Path("fix.csv").write_text(f"text_id,text,codes\n{second},The usual,App\n")
    run("teach", "out", "fix.csv")
    run("topics", "sorted.csv", "--coded", "codes", "--out", "out", *QUICK)
    assert usual("out/texts.csv")[:3] == ["Staff", "App", "Price"]


def test_a_coded_column_changes_only_where_its_cells_do(run, examples, read, write, names):
    survey = read(examples / "survey.csv")
    survey.write_csv("in.csv")
    command = "topics", "in.csv", "--coded", "codes", "--out", "out", *QUICK
    run(*command)
    run("teach", "out", write("a.csv", text_id=["1"], codes=["Reviewed"]))
    survey.with_columns(survey["codes"].scatter(1, "Retyped").scatter(2, None)).write_csv("in.csv")
    run(*command)
    assert (names()["1"], names()["2"]) == ("Reviewed", "Retyped")
    assert float(read("out/texts.csv")["confidence"][2]) < 1


def test_a_new_wave_with_the_same_ids_is_other_people(run, examples, read, write, topics):
    survey = read(examples / "survey.csv")
    survey.head(60).write_csv("one.csv")
    survey.tail(59).with_columns(id=pl.int_range(1, 60)).drop("codes").write_csv("two.csv")
    run("topics", "one.csv", "--column", "text", "--coded", "codes", "--out", "out", *QUICK)
    before = topics()
    run("topics", "two.csv", "--column", "text", "--out", "out", *QUICK)
    texts = read("out/texts.csv").drop_nulls("topic")
    assert topics() == before
    assert (texts["confidence"] == "1.0").sum() < 5
    is_right = texts.select(pl.col("all_codes").str.contains(pl.col("topic_name"), literal=True))
    assert is_right.to_series().mean() > 0.6


def test_an_old_review_follows_a_rename_and_a_merge(run, project, write, names, topics):
    old = topics()
    run("edit", "out", write("e.csv", topic=[0, 2], name=["Mine", None], action=[None, "merge 1"]))
    review = write("a.csv", text_id=["T-3", "T-9"], codes=[old["0"], f"{old['2']}|{old['1']}"])
    run("teach", "out", review)
    assert (names()["T-3"], names()["T-9"]) == ("Mine", old["1"])
    assert len(topics()) == len(old) - 1
    taught = gistmap.teach(gistmap.load("out/model"), ["A text"], [old["0"]])
    assert taught.label(["A text"])["topic_name"] == ["Mine"]


def test_an_untouched_review_is_refused_until_it_is_confirmed(run, project, read, write):
    read("out/review.csv").reverse().write_csv("old.csv")
    run("edit", "out", write("e.csv", topic=[0], name=["Mine"]))
    assert "Mine" in "".join(read("out/review.csv")["codes"].drop_nulls())
    for review in ("old.csv", "out/review.csv"):
        assert "--confirm" in run("teach", "out", review, status=2).err
    assert not Path("out/agreement.csv").exists()
    run("teach", "out", "old.csv", "--confirm")
    assert sum(each.kind == "codes" for each in gistmap.open_project("out").decisions()) == 50


def test_one_code_comes_once_however_it_is_spelt_or_merged(run, project, read, write, topics):
    spellings = ["Café", unicodedata.normalize("NFD", "Café"), "Ｃａｆé"]
    run("teach", "out", write("a.csv", text_id=["T-1", "T-2", "T-3"], codes=spellings))
    run("teach", "out", write("b.csv", text_id=["T-4"], codes=[f"Café|{topics()['0']}"]))
    (cafe,) = (id for id, name in topics().items() if name.endswith("é"))
    run("edit", "out", write("e.csv", topic=[cafe], action=["merge 0"]))
    assert read("out/texts.csv").filter(id="T-4")["topic", "other_topics"].row(0) in [
        ("0", None),
        ("0", ""),
    ]


def test_a_misspelt_code_goes_when_its_row_is_corrected(run, project, write, topics):
    before = topics()
    run("teach", "out", write("a.csv", text_id=["T-3"], codes=["Tpyo"]))
    run("teach", "out", write("a.csv", text_id=["T-3"], codes=[before["0"]]))
    assert topics() == before


def test_teaching_a_projects_model_changes_the_project(run, project, write, names):
    row = write("a.csv", text_id=["T-3"], codes=["Odd one"])
    run("teach", "out/model", row, "--out", "out/model")
    assert names()["T-3"] == "Odd one" and not Path("out/model/model").exists()
    shutil.copytree("out/model", "saved")
    assert "--out" in run("teach", "saved", row, "--out", "saved", status=2).err


def test_a_wrong_row_records_nothing(run, project, write):
    rows = write("a.csv", text_id=["T-3", "T-9999"], codes=["Odd one", "Odd one"])
    assert "line 3" in run("teach", "out", rows, status=2).err
    assert "line 2" in run("edit", "out", write("e.csv", topic=[99], name=["X"]), status=2).err
    assert not gistmap.open_project("out").history()


def test_fresh_starts_over_and_keeps_the_old_project(run, project, write, topics):
    first = topics()
    run("edit", "out", write("e.csv", topic=[0], name=["Mine"]))
    assert "earlier-1" in run("topics", "in.csv", "--out", "out", "--fresh", *QUICK).err
    assert topics() == first
    assert gistmap.open_project("out/earlier-1").topics[0].name == "Mine"


def test_undo_is_a_later_entry_that_can_be_undone(run, project, read, write):
    first = read("out/texts.csv")
    run("edit", "out", write("e.csv", topic=[0], action=["split"]))
    run("teach", "out", write("a.csv", text_id=["T-3"], codes=["Odd one"]))
    last = read("out/texts.csv")
    assert "(undone)" in run("history", "out", "--undo", 1, 2).out
    assert read("out/texts.csv").equals(first)
    run("history", "out", "--undo", 3)
    assert read("out/texts.csv").equals(last)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sqlite3.connect("out/project.sqlite").execute("DELETE FROM decisions")


def test_a_persons_code_outranks_a_later_one_of_a_model(project, write):
    opened = gistmap.open_project("out")
    opened.teach(write("a.csv", text_id=["T-3"], codes=["Odd one"]))
    (decision,) = opened.decisions()
    opened.record([decision._replace(value=[opened.topics[0].name], source="model")])
    assert opened.texts.to_polars().filter(id="T-3")["topic_name"].item() == "Odd one"


def test_python_continues_the_project_that_it_writes_into(project, write, topics):
    gistmap.open_project("out").edit(rename={0: "Mine"})
    gistmap.find_topics(gistmap.read_texts("in.csv")).write("out", report=False)
    assert topics()["0"] == "Mine"


def test_each_question_is_coded_apart(run, source, read, write):
    source.with_columns(other=source["text"].reverse()).write_csv("in.csv")
    command = "topics", "in.csv", "--question", "text", "--question", "other", "--out", "out"
    run(*command, "--encoder", "none", *QUICK)
    assert read("out/texts.csv")["question"].value_counts()["count"].to_list() == [len(source)] * 2
    unasked = write("a.csv", text_id=["T-3"], codes=["Odd one"])
    assert "`question`" in run("teach", "out", unasked, status=2).err
    run("teach", "out", write("a.csv", question=["other"], text_id=["T-3"], codes=["Odd one"]))
    run("edit", "out", write("e.csv", question=["text"], topic=[0], name=["Mine"]))
    run(*command, "--encoder", "none", *QUICK)
    named = read("out/topics.csv").filter(pl.col("name").is_in(["Odd one", "Mine"]))
    assert named["question", "name"].rows() == [("text", "Mine"), ("other", "Odd one")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [("PRAGMA user_version = 99", "newer gistmap"), ("DROP TABLE decisions", "can't be used")],
)
def test_a_file_that_cant_be_used_says_why(run, project, damage, message):
    sqlite3.connect("out/project.sqlite").executescript(damage)
    assert message in run("history", "out", status=2).err


def test_a_masked_review_finds_its_rows_in_a_file_that_was_sorted_since(run, source, read):
    rows = source.select(text=pl.format("<p>{} Mail a{}@example.org</p>", "text", "id"))
    rows.write_csv("in.csv")
    run("topics", "in.csv", "--encoder", "none", "--out", "out", *QUICK)
    review = read("out/review.csv").with_columns(codes=pl.lit("Odd one"))
    assert not review["text"].str.contains("@|<p>").any()
    review.write_csv("filled.csv")
    chosen = set(rows["text"].gather(review["text_id"].cast(int) - 1))
    rows.reverse().write_csv("in.csv")
    run("topics", "in.csv", "--encoder", "none", "--out", "out", *QUICK)
    run("teach", "out", "filled.csv")
    assert (
        set(read("out/texts.csv").filter(topic_name="Odd one", confidence="1.0")["text"]) >= chosen
    )

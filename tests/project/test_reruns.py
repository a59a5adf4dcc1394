"""A rerun with another file or other options loses nothing, and leaks nothing."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import gistmap

QUICK = "--encoder", "none", "--no-report"


def all_that_is_shared(folder):
    files = (each for each in Path(folder).rglob("*") if each.is_file())
    return b"".join(it.read_bytes() for it in files if it.stem not in ("texts", "project"))


@pytest.mark.parametrize("names", [{"text": "Text"}, {"text": "Description", "id": "ID"}])
def test_tickets_add_up_when_an_export_changes_its_header(run, source, examples, read, names):
    source[:100].write_csv("one.csv")
    source[100:120].rename(names).write_csv("two.csv")
    for file in "one.csv", "two.csv":
        run("gaps", file, examples / "articles", "--out", "out", *QUICK)
    assert gistmap.open_project("out").rows.texts == source["text"][:120].to_list()


def test_a_run_that_leaves_earlier_tickets_out_keeps_them_aside(run, source, examples, read):
    run("gaps", "in.csv", examples / "articles", "--out", "out", *QUICK)
    source[:40].write_csv("few.csv")
    assert "earlier-1" in run("topics", "few.csv", "--out", "out", *QUICK).err
    assert len(gistmap.open_project("out/earlier-1").texts) == len(source)


def test_the_name_of_an_earlier_waves_author_stays_masked(run, source, write):
    texts = source["text"].to_list()
    said = ["Priya Okafor here, and my bike is broken", *texts[:60]]
    write("one.csv", text=said, who=["Priya Okafor"] + ["Lee Tran"] * 60)
    write("two.csv", text=texts[60:120], who=["Lee Tran"] * 60)
    run("topics", "one.csv", "--column", "text", "--author", "who", "--out", "out", *QUICK)
    run("teach", "out", write("a.csv", text_id=["1"], codes=["Broken"]))
    run("topics", "two.csv", "--column", "text", "--author", "who", "--out", "out", *QUICK)
    assert b"bike is broken" in all_that_is_shared("out")
    assert b"okafor" not in all_that_is_shared("out").lower()


@pytest.mark.parametrize("is_worked_on", [False, True])
def test_masking_can_be_turned_on_later(run, source, write, read, is_worked_on):
    write(
        "in.csv",
        text=[f"{text} Ring +44 20 7946 0958 today" for text in source["text"][:30]]
        + source["text"][30:].to_list(),
    )
    run("topics", "in.csv", "--out", "out", "--no-mask", *QUICK)
    assert b"7946" in all_that_is_shared("out")
    if is_worked_on:
        run("edit", "out", write("e.csv", topic=[0], name=["Mine"]))
    run("topics", "in.csv", "--out", "out", *QUICK)
    assert b"7946" not in all_that_is_shared("out")
    assert ("Mine" in read("out/topics.csv")["name"]) == is_worked_on


@pytest.fixture
def answers(source, write):
    texts = source["text"].to_list()
    write("one.csv", a=texts[:40], b=texts[40:80])
    write("two.csv", a=texts[80:115], b=texts[115:150])


def test_a_code_stays_off_another_columns_answer(run, answers, write, read):
    run("topics", "one.csv", "--column", "a", "--out", "out", *QUICK)
    run("teach", "out", write("a.csv", text_id=["1"], codes=["Odd one"]))
    run("topics", "one.csv", "--column", "b", "--out", "out", *QUICK)
    assert not gistmap.open_project("out").findings()[0].fit.coded


def test_a_question_that_was_left_out_once_keeps_its_work(run, answers, write, read):
    both = "--question", "a", "--question", "b", "--out", "out", *QUICK
    run("topics", "one.csv", *both)
    run("teach", "out", write("a.csv", question=["b"], text_id=["1"], codes=["Odd one"]))
    run("edit", "out", write("e.csv", question=["b"], topic=[0], name=["Mine"]))
    run("topics", "one.csv", *both[:2], *both[4:])
    run("topics", "two.csv", *both)
    assert {"Mine", "Odd one"} <= set(read("out/topics.csv").filter(question="b")["name"])


def test_an_edit_that_is_restored_names_none_of_the_topics_found_since(run, source, write, read):
    run("topics", "in.csv", "--out", "out", *QUICK)
    run("edit", "out", write("e.csv", topic=[1], name=["Mine"]))
    run("history", "out", "--undo")
    run("topics", "in.csv", "--out", "out", "--topics", 4, *QUICK)
    run("history", "out", "--undo", 2)
    assert "Mine" not in read("out/topics.csv")["name"]


def test_an_updates_changes_outlast_a_refresh(run, source, read):
    run("topics", "in.csv", "--out", "old", *QUICK)
    run("update", "old/model", "in.csv", "--out", "out", "--no-report")
    before = read("out/changes.csv")
    gistmap.open_project("out").refresh()
    assert read("out/changes.csv").equals(before)


def test_documents_inside_a_project_move_with_it(run, source, examples):
    shutil.copytree(examples / "articles", "out/articles")
    run("gaps", "in.csv", "out/articles", "--out", "out", *QUICK)
    project = gistmap.open_project(Path("out").rename("moved"))
    Path("moved/articles/kayaks.md").write_text("# Kayaks\n\nHire a kayak at the harbour.")
    project.reread()
    assert "kayaks.md" in project.documents["doc_id"]


def test_teach_finds_the_review_in_a_workbook(run, source, write):
    source.with_columns(codes=pl.when(pl.int_range(pl.len()) % 3 == 0).then("theme")).write_csv(
        "in.csv"
    )
    run("topics", "in.csv", "--coded", "codes", "--format", "xlsx", "--out", "out", *QUICK)
    assert "'review'" in run("teach", "out", "out/results.xlsx", "--confirm").err

"""Folders that a release saved, from model-written texts. Never regenerate them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gistmap
from gistmap.encoders.sources import ENGLISH, locate

HERE = Path(__file__).parent
FORMATS = (1, 2, 3)
EXPECTED = {
    (number, name): expected
    for number in FORMATS
    for name, expected in json.loads((HERE / f"format-{number}/expected.json").read_bytes()).items()
}
WITH_ENCODER = ("topics", "coded", "student", "index")

pytestmark = pytest.mark.filterwarnings("ignore::gistmap.GistmapWarning")


def load(folder):
    # A mirror of the hub may not serve the revision that was saved, so take the one at hand.
    encoder = locate(ENGLISH, ["int8"]).folder if folder.name in WITH_ENCODER else "auto"
    return gistmap.load(folder, encoder=encoder)


def saved(number, name):
    return load(HERE / f"format-{number}" / name)


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize(("number", "name"), EXPECTED)
def test_a_folder_gives_what_it_gave(number, name, is_saved_again, tmp_path):
    model, expected = saved(number, name), EXPECTED[number, name]
    if is_saved_again:
        model.save(tmp_path / name)
        model = load(tmp_path / name)
    assert model.get_feature_names_out().tolist() == expected["names"]
    assert model.predict(expected["texts"]).tolist() == expected["predicted"]
    if name.startswith("index") and number < 3:
        # An index is built again from its text, so it scores as a new one does.
        documents = map(gistmap.Document, model.doc_ids_, model.documents_, model.titles_)
        fresh = gistmap.Matcher(encoder=model.encoder if name == "index" else "none").fit(documents)
        # Format 2 also holds what it learned from its texts.
        damping = model.index_.lexical.damping
        assert bool(damping) == (number == 2)
        fresh.index_ = replace(fresh.index_, lexical=replace(fresh.index_.lexical, damping=damping))
        expected = expected | {"transformed": fresh.score(expected["texts"])}
    # int8 rounds differently on each kind of processor.
    slack = 0.03 if name in WITH_ENCODER else 1e-3
    found = model.transform(expected["texts"])
    np.testing.assert_allclose(found, expected["transformed"], atol=slack)
    if "status" in expected:
        labels = model.label(expected["texts"])
        assert labels["other_topics"] == expected["other_topics"]
        for status, wanted in zip(labels["status"], expected["status"], strict=True):
            assert status == wanted or {status, wanted} == {"ok", "unsure"}


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.parametrize("name", ["topics", "topics-no-encoder"])
def test_a_model_can_be_edited_updated_and_taught(number, name, texts):
    model = gistmap.update(gistmap.edit(saved(number, name), n_topics=4), texts[:60])
    assert "Head gear" in model.topics_["name"]
    assert len(model.topics_) >= 4
    taught = gistmap.teach(saved(number, name), ["A hard hat for my child"], ["Head gear"])
    assert taught.label(["A hard hat for my child"])["topic_name"] == ["Head gear"]


@pytest.mark.parametrize("name", ["coded", "coded-no-encoder"])
@pytest.mark.parametrize("number", FORMATS[1:])
def test_a_coded_model_keeps_its_lessons(number, name):
    model = gistmap.teach(saved(number, name), ["A hard hat for my child"], ["Head gear"])
    assert model.agreement_[0].coded == 30
    assert model.label(["please move me"])["topic_name"] == ["Passwords"]


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.parametrize("name", ["index", "index-no-encoder", "cgnet"])
def test_an_index_still_quotes_its_passages(number, name):
    [match] = saved(number, name).match(EXPECTED[number, name]["texts"][0], top=1)
    assert "helmet" in match.passage


def test_a_saved_list_of_gaps_serves_as_the_earlier_one(texts, articles):
    gaps = gistmap.find_gaps(texts, articles, since=HERE / "format-2" / "gaps").gaps
    assert {gap.title: gap.change for gap in gaps}["logging in"] == "closed"


@pytest.mark.parametrize("is_rerun", [False, True])
def test_a_releases_output_folder_becomes_a_project(run, is_rerun):
    shutil.copytree(HERE / "format-2" / "folder", "out")
    before, survey = pl.read_csv("out/texts.csv"), pl.read_csv(HERE / "format-2" / "survey.csv")
    if is_rerun:
        survey.write_csv("in.csv")
        run("topics", "in.csv", "--column", "comment", "--by", "city", "--out", "out")
    Path("fix.csv").write_text("text_id,codes\nR82,State of the bikes\n")
    project = gistmap.open_project("out")
    assert project.texts["topic_name"] == before["topic_name"].to_list()
    assert project.topics["excluded"][5] and project.groups is not None
    run("teach", "out", "fix.csv")
    survey.reverse().write_csv("in.csv")
    run("topics", "in.csv", "--column", "comment", "--out", "out")
    usual = pl.read_csv("out/texts.csv").filter(comment="The usual").sort("id")
    assert usual["topic_name"].to_list() == ["Staff", "State of the bikes", "Price"]


def test_a_surveys_project_keeps_every_decision_over_a_rerun(run):
    """Its last run left out the question `b`, and three rows."""
    shutil.copytree(HERE / "format-3" / "survey", "out")
    for _ in "as saved", "after the rerun":
        texts = gistmap.open_project("out").texts.to_polars()
        names = dict(texts["id", "topic_name"].rows()[::-1])
        assert [names[each] for each in ("R0", "R2")] == ["Hygiene", "Passwords"]
        assert "Undone" not in names.values()
        asked = "--question a --question b --coded codes --coded none --author who --encoder none"
        run("topics", HERE / "format-3" / "survey.csv", *asked.split(), "--seed", 1, "--out", "out")
    assert "Mine" in gistmap.open_project("out").topics["name"]


def test_an_inboxs_project_keeps_every_decision_over_a_rerun(run):
    folder = HERE / "format-3"
    shutil.copytree(folder / "inbox", "out")
    for _ in "as saved", "after the rerun":
        project = gistmap.open_project("out")
        gap = project.gaps[0]
        assert (gap.title, gap.check, gap.outline) == ("My gap", "confirmed", ["Where to get one"])
        assert sorted(filter(None, project.texts["checked"])) == ["agent"] + ["person"] * 4
        assert project.topics.to_polars().filter(topic=0)["name"].item() == "Mine"
        asked = "--column body --thread ticket --author author --role role --encoder none --out out"
        model = "--model", folder / "topics-no-encoder"
        run("gaps", folder / "inbox.csv", folder / "articles.csv", *model, *asked.split())

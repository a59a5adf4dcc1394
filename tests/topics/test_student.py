import logging
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gistmap
from gistmap import GistmapWarning, InputError, TopicModel
from gistmap.encoders import Encoder, Resources, choose_encoder
from gistmap.numerics import unit_rows
from gistmap.topics import student
from gistmap.topics.fit import sample
from gistmap.topics.student import Student, StudentScorer

NEW = [f"My {pet} needs a {need}" for pet in ("cat", "dog", "rabbit", "parrot") for need in
       ("vet", "vaccine", "flea treatment", "new collar", "groomer", "special diet")]  # fmt: skip


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sample, "MOST_TEXTS", 800)
        patch.setattr(student, "FEWEST_TEXTS", 1500)
        patch.setattr(student, "_TEXTS_CHECKED", 600)
        patch.setattr(student, "_FEWEST_IN_DRAFT", 150)
        yield


@pytest.fixture(scope="module")
def many(texts):
    """Distinct texts: the examples, each with a fifth of its words left out at random."""
    random = np.random.default_rng(0)
    made = (" ".join(w for w in text.split() if random.random() > 0.2) for text in texts * 7)
    return random.permutation(sorted(set(made))).tolist()


@pytest.fixture(scope="module")
def large(many):
    return TopicModel().fit(many[:1800])


@pytest.fixture(scope="module")
def draft(many):
    return TopicModel(quality="draft").fit(many[:1800])


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach an encoder, or its cache."""
    seen, encode = set(), Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, texts: seen.update(texts) or encode(self, texts)
    )
    return seen


def has_student(model):
    return isinstance(model.state_.scorer, StudentScorer)


def test_a_student_estimates_new_texts_vectors(many):
    encoder = choose_encoder("auto", False, Resources())
    vectors = encoder.encode(many[:1000])
    learned = Student.fit(encoder, many, np.arange(800), vectors[:800])
    found, is_known = learned.encode(encoder, [*many[800:1000], "A zebra bike", " "])
    assert (unit_rows(found[:200]) * vectors[800:]).sum(axis=1).mean() > 0.85
    assert is_known[:200].mean() > 0.7 and not is_known[200:].any()


def test_most_new_texts_are_spared_the_encoder_and_keep_their_topic(large, many, encoded):
    found = large.predict(many[1800:])
    assert 0 < len(encoded) < 0.4 * len(found)
    exact = gistmap.find_topics(many[1800:], model=large, quality="exact")
    assert not has_student(exact.model) and has_student(large)
    assert (found == exact.texts.to_polars()["topic"].fill_null(-1).to_numpy()).mean() > 0.95


@pytest.mark.parametrize("kind", ["large", "draft"])
def test_a_text_gets_one_label_whatever_the_way(request, kind, many, run):
    model, rows = request.getfixturevalue(kind), many[:1800]
    assert has_student(model)
    model.save("model")
    loaded = gistmap.load("model")
    assert loaded.quality == model.quality
    assert loaded.label(rows) == model.texts_
    assert [loaded.label([text])[0] for text in rows[:20]] == list(model.texts_[:20])
    Path("parts").mkdir()
    for number, part in enumerate(pl.DataFrame({"text": rows}).iter_slices(700)):
        part.write_csv(f"parts/{number}.csv")
    said = run("label", "model", "parts", "--out", "out", "--format", "parquet", "--threads", 1).err
    assert "student" in said
    written = pl.read_parquet("out/*.parquet")
    for column in ("topic", "confidence"):
        assert written[column].to_list() == model.texts_[column]
    assert "student" not in run("label", "model", "parts", "--out", "out", "--quality", "exact").err


def test_the_student_is_announced_and_can_be_switched_off(many, caplog):
    with caplog.at_level(logging.INFO, "gistmap"):
        assert not has_student(TopicModel(quality="exact").fit(many[:1800]))
        assert not has_student(TopicModel().fit(many[:1000]))
        assert "student" not in caplog.text
        TopicModel().fit(many[:1800])
        assert "A student of the encoder labels" in caplog.text
    with pytest.raises(InputError, match="quality must be one of"):
        TopicModel(quality="good").fit(many)


def test_a_draft_encodes_few_texts_and_finds_the_themes(run, texts, themes, encoded):
    pl.DataFrame({"text": texts}).write_csv("texts.csv")
    settings = "--quality", "draft", "--topics", len(set(themes))
    assert "For a draft" in run("topics", "texts.csv", "--out", "out", *settings).err
    assert 0 < len(encoded & set(texts)) < 0.4 * len(texts)
    found = pl.read_csv("out/texts.csv")["topic"].fill_null(-1).to_numpy()
    assert gistmap.metrics.nmi(themes, found) > 0.65


def test_a_draft_says_where_it_has_no_effect(texts, model):
    for settings in (
        {"encoder": "none"},
        {"model": model},
        {"coded": ["a", "b"] + [None] * (len(texts) - 2)},
    ):
        with pytest.warns(GistmapWarning, match="no effect"):
            assert not has_student(gistmap.find_topics(texts, quality="draft", **settings).model)


def test_edits_keep_the_student_and_every_label(large, many):
    merged = gistmap.edit(large, merge=[[0, 1]])
    assert has_student(merged)
    assert (merged.predict(many) == np.where((old := large.predict(many)) == 1, 0, old)).all()


def test_new_topics_and_codes_go_back_to_the_encoder(large, many):
    updated = gistmap.update(large, [*many[1800:2000], *NEW])
    assert len(updated.topics_) > len(large.topics_) and not has_student(updated)
    assert (updated.predict(NEW) == updated.labels_[200:]).all()
    taught = gistmap.teach(large, NEW, ["Pets"] * len(NEW))
    assert not has_student(taught)
    assert taught.label(["My cat needs a new vet"])["topic_name"] == ["Pets"]


def test_gaps_label_as_the_model_does(large, many, articles):
    found = gistmap.find_gaps(many[:300], articles, model=large)
    assert found.texts["confidence"] == large.texts_[:300]["confidence"]

"""Folders that a release saved, from model-written texts. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

import gistmap
from gistmap.embedding.choice import ENGLISH
from gistmap.embedding.sources import locate

FOLDER = Path(__file__).parent / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
WITH_ENCODER = ("topics", "index")

pytestmark = pytest.mark.filterwarnings("ignore::gistmap.GistmapWarning")


def load(name):
    # A mirror of the hub may not serve the revision that was saved, so take the one at hand.
    encoder = locate(ENGLISH, ["int8"]).folder if name in WITH_ENCODER else "auto"
    return gistmap.load(FOLDER / name, encoder=encoder)


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_gives_what_it_gave(name):
    model, expected = load(name), EXPECTED[name]
    assert model.get_feature_names_out().tolist() == expected["names"]
    assert model.predict(expected["texts"]).tolist() == expected["predicted"]
    if name.startswith("index"):
        # An index is brought up to date from its text, so it scores as a new one does.
        documents = map(gistmap.Document, model.doc_ids_, model.documents_, model.titles_)
        fresh = gistmap.Matcher(encoder=model.encoder if name == "index" else "none").fit(documents)
        expected = expected | {"transformed": fresh.score(expected["texts"])}
    # int8 rounds differently on each kind of processor.
    slack = 0.03 if name in WITH_ENCODER else 1e-3
    found = model.transform(expected["texts"])
    np.testing.assert_allclose(found, expected["transformed"], atol=slack)


@pytest.mark.parametrize("name", ["topics", "topics-no-encoder"])
def test_a_model_of_format_1_can_be_edited_and_updated(name, texts):
    model = gistmap.update(gistmap.edit(load(name), n_topics=4), texts[:60])
    assert "Head gear" in model.topics_["name"]
    assert len(model.topics_) >= 4


@pytest.mark.parametrize("name", ["index", "index-no-encoder", "cgnet"])
def test_an_index_of_format_1_still_quotes_its_passages(name):
    [match] = load(name).match(EXPECTED[name]["texts"][0], top=1)
    assert "helmet" in match.passage

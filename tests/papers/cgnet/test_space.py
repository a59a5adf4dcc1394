import numpy as np
import pytest

from gistmap.io.store import pack_strings
from gistmap.papers.cgnet.space import PhraseFinder, PhraseSpace, earnings

TEXT = "Bike, bike, bike, cycle and lock"


def space(threshold=0.8, capacities="tfidf", normalize_capacities=False):
    """Concept 0 holds bike and cycle, concept 1 card; lock lies between them."""
    arrays = {
        **pack_strings("space.phrases", ["bike", "cycle", "lock", "card"]),
        "space.idf": np.array([1.0, 5, 2, 1]),
        "space.directions": np.array([[1, 0], [0, 1], [1, 0], [1, 0], [0.6, 0.8], [0, 1]]),
        "space.probabilities": np.array([[1, 0], [0.8, 0.2], [0.5, 0.5], [0, 1]]),
    }
    weighting = {
        "threshold": threshold,
        "capacities": capacities,
        "normalize_capacities": normalize_capacities,
    }
    return PhraseSpace(arrays, PhraseFinder("words", (1, 1), "en"), weighting)


def test_a_text_is_its_concepts_and_its_other_phrases():
    bag = space().read(TEXT)
    assert bag.items.tolist() == [0, 2 + 2]
    assert bag.capacities.tolist() == [(3 * 1 + 5) / 2, 2]
    assert bag.phrases.tolist() == [1, 2]


def test_summed_capacities_keep_the_texts_whole_weight():
    assert space(capacities="sum").read(TEXT).capacities.tolist() == [3 * 1 + 5, 2]


def test_under_a_low_threshold_a_phrase_joins_several_concepts():
    assert space(threshold=0.5).read("lock").items.tolist() == [0, 1]


def test_capacities_can_be_normalised_or_all_one():
    assert space(normalize_capacities=True).read(TEXT).capacities.tolist() == [4 / 6, 2 / 6]
    assert space(capacities="ones").read(TEXT).capacities.tolist() == [1, 1]


def test_the_similarity_is_the_best_flow_times_the_cosines():
    ours, theirs = space().read(TEXT), space().read("bike card")
    earned = earnings(space().cosines(ours, theirs), ours, theirs)
    assert earned == pytest.approx(np.array([[1, 0], [0, 0.8]]))

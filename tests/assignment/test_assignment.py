from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from gistmap import GistmapWarning, InputError, assign, find_assignments, read_texts


def best_total(scores, per_text, capacities, min_load, conflicts):
    """Try every assignment. None if there is none."""
    texts, documents = scores.shape
    choices = [
        combinations([d for d in range(documents) if (t + 1, d + 1) not in conflicts], per_text)
        for t in range(texts)
    ]
    totals = []
    for chosen in product(*choices):
        loads = Counter(document for each in chosen for document in each)
        if all(min_load * (most > 0) <= loads[d] <= most for d, most in enumerate(capacities)):
            totals.append(sum(scores[t, d] for t, each in enumerate(chosen) for d in each))
    return max(totals, default=None)


def test_equals_brute_force_and_refuses_just_what_is_impossible():
    random, outcomes = np.random.default_rng(0), Counter()
    for case in range(300):
        texts, documents = random.integers(1, 6), random.integers(1, 5)
        scores = random.normal(size=(texts, documents)).round(case % 3 * 3)
        per_text, min_load = random.integers(1, 3), random.integers(0, 2)
        capacities = random.integers(0, 6, documents)
        conflicts = {(t + 1, d + 1) for t, d in np.argwhere(random.random(scores.shape) < 0.25)}
        best = best_total(scores, per_text, capacities, min_load, conflicts)
        outcomes[best is None] += 1
        if best is None:
            with pytest.raises(InputError, match=r"\d"):
                assign(scores, per_text, capacities, min_load=min_load, conflicts=conflicts)
            continue
        result = assign(scores, per_text, capacities, min_load=min_load, conflicts=conflicts)
        pairs = {(int(row.text_id), int(row.doc_id)) for row in result}
        loads = Counter(document for _, document in pairs)
        assert sum(result["score"]) == pytest.approx(best, abs=1e-9)
        assert Counter(text for text, _ in pairs) == dict.fromkeys(range(1, texts + 1), per_text)
        assert all(min_load * (c > 0) <= loads[d] <= c for d, c in enumerate(capacities, 1))
        assert not pairs & conflicts
    assert min(outcomes[True], outcomes[False]) > 80


@pytest.mark.parametrize("kind", ["random", "popular", "product", "ties", "equal", "copies"])
def test_equals_the_hungarian_method_where_most_pairs_are_no_candidates(kind):
    random = np.random.default_rng(1)
    noise = random.random((300, 60))
    scores = {
        "random": noise,
        "popular": noise / 10 + random.random(60),
        "product": np.outer(random.random(300), random.random(60)),
        "ties": (noise > 0.97) * 1.0,
        "equal": noise * 0,
        "copies": np.tile(noise[:, :3], 20) + 1e-6 * random.random((300, 60)),
    }[kind]
    places = np.repeat(scores, 5, axis=1)
    best = places[linear_sum_assignment(places, maximize=True)].sum()
    result = assign(scores, 1, 5)
    assert sum(result["score"]) == pytest.approx(best, abs=1e-7)
    assert set(Counter(result["doc_id"]).values()) == {5}
    assert assign(scores, 1, 5) == result


def test_rows_go_by_text_and_then_best_first():
    capacity = pd.Series({"z": 2, "x": 1, "y": 1})
    result = assign([[1, 2, 3], [9, 1, 5]], 2, capacity, text_ids=["b", "a"], doc_ids=list("xyz"))
    assert result.columns == ["text_id", "doc_id", "score"]
    assert list(result) == [("b", "z", 3), ("b", "y", 2), ("a", "x", 9), ("a", "z", 5)]


def test_the_scores_are_left_as_they_were():
    scores = np.array([[1.0, 2.0], [3.0, 5.0]])
    assert assign(scores, 1, 1, conflicts=[(2, 2)])["doc_id"] == ["2", "1"]
    assert scores.tolist() == [[1, 2], [3, 5]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"per_text": 2, "capacity": 2}, r"need 8 places \(4 texts × 2\).* offer 6\."),
        ({"per_text": 4}, "needs 4 documents, but only 3 of 3"),
        ({"per_text": 2, "capacity": [99, 1, 1]}, "8 places.* offer 6, each taking a text only"),
        ({"min_load": 2}, r"needs 6 places \(3 documents × 2\).* only 4 places"),
        ({"min_load": 2, "per_text": 2, "capacity": [4, 4, 1]}, "2 is above the capacity of 'z'"),
        ({"conflicts": [("a", d) for d in "xyz"]}, r"1 text \('a'\): 1 needed, 0 to be had"),
        (
            {"capacity": 2, "conflicts": list(product("abc", "yz"))},
            r"3 texts \('a', 'b', 'c'\): 3 needed, 2 to be had",
        ),
        (
            {"min_load": 1, "conflicts": list(product("abc", "yz"))},
            r"minimum load of 2 documents \('y', 'z'\): 2 needed, 1 to be had",
        ),
        ({"conflicts": [("q", "x"), ("r", "x")]}, "conflicts name ids that no text has: 'q', 'r'"),
        ({"conflicts": [("a", "q")]}, "no document has: 'q'"),
        ({"conflicts": ("ax", "by")}, "must be a pair"),
        ({"capacity": dict.fromkeys("xyzq", 4)}, "capacities name ids that no document has: 'q'"),
        ({"capacity": {"x": 4}}, "No capacity is given for 'y', 'z'"),
        ({"capacity": [4, 4]}, "2 numbers for 3 documents"),
        ({"capacity": [4, -1, 4]}, "capacity of 'y' must be a whole number"),
        ({"capacity": 2.5}, "capacity must be a whole number"),
        ({"per_text": 0}, "per_text must be"),
    ],
)
def test_an_impossible_request_names_its_constraint(settings, message):
    settings = {"per_text": 1, "capacity": 4} | settings
    with pytest.raises(InputError, match=message):
        assign(np.ones((4, 3)), text_ids=list("abcd"), doc_ids=list("xyz"), **settings)


@pytest.mark.parametrize(
    ("scores", "message"),
    [([1, 2], "shape"), ([[]], "shape"), ([["a"]], "numbers"), ([[1, np.nan]], r"\[0, 1\] is nan")],
)
def test_bad_scores_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        assign(scores, 1, 1)


def test_an_id_is_found_however_its_accents_are_stored():
    result = assign([[2, 1]], 1, 1, conflicts=[(1, "Jose\u0301")], doc_ids=["José", "Ana"])
    assert result["doc_id"] == ["Ana"]


def test_a_data_frames_labels_are_the_ids():
    scores = pd.DataFrame([[0.1, 0.9], [0.8, 0.2]], index=["p", "q"], columns=["Ana", "Bo"])
    assert list(assign(scores, 1, {"Ana": 1, "Bo": 1})) == [("p", "Bo", 0.9), ("q", "Ana", 0.8)]
    assert assign(scores, 1, 1, doc_ids=["x", "y"])["doc_id"] == ["y", "x"]


def test_conflicts_that_may_mean_a_column_of_numbers_get_a_warning(tmp_path):
    papers, conflicts = tmp_path / "papers.csv", tmp_path / "conflicts.csv"
    papers.write_text("Paper,text\n2,tidal power stations\n3,bird song\n")
    conflicts.write_text("Paper,Reviewer\n2,ana\n")
    people = {"ana": "We study tidal power stations.", "bo": "We record bird song."}
    settings = {"conflicts": conflicts, "encoder": "none"}
    with pytest.warns(GistmapWarning, match="by position.*column 'Paper'"):
        found = find_assignments(read_texts(papers), people, 1, 1, **settings).assignments
    assert found["doc_id"] == ["ana", "bo"] and "none" not in found["verdict"]
    found = find_assignments(read_texts(papers, id="paper"), people, 1, 1, **settings).assignments
    assert (found["doc_id"], found["verdict"]) == (["bo", "ana"], ["none", "none"])

"""The graph and the tree, against plain NumPy."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from gistmap import TopicModel, metrics
from gistmap.numerics import unit_rows
from gistmap.topics.fit.clustering import build_tree, split_rare_themes
from gistmap.topics.fit.sample import Grouping, Sample, nearest_neighbours, random_walk

random = np.random.default_rng(0)


@pytest.mark.parametrize("tile", [7, 2048])
def test_neighbours_are_exact(tile, monkeypatch):
    monkeypatch.setattr("gistmap.topics.fit.sample._TILE", tile)
    vectors = unit_rows(random.normal(size=(300, 8))).astype(np.float32)
    words = unit_rows(random.random((300, 20)) * (random.random((300, 20)) < 0.2)).astype("float32")
    blend = 0.7 * vectors @ vectors.T + 0.3 * words @ words.T - 9 * np.eye(300)
    found = nearest_neighbours(vectors, sparse.csr_array(words), 0.3, 5, threads=2)
    assert np.array_equal(found, np.argsort(-blend)[:, :5])
    assert np.allclose(random_walk(found).sum(axis=1), 1)


def test_the_tree_merges_the_cheapest_pair():
    centroids, sizes = random.normal(size=(9, 3)), random.integers(1, 50, 9)
    tree, groups = build_tree(centroids, sizes), [[leaf] for leaf in range(9)]

    def cost(pair):
        a, b = (np.average(centroids[each], 0, sizes[each]) for each in pair)
        m, n = (sizes[each].sum() for each in pair)
        return np.square(a - b).sum() * np.sqrt(m * n / (m + n))

    while len(groups) > 1:
        a, b = min(combinations(groups, 2), key=cost)
        groups = [each for each in groups if each not in (a, b)] + [sorted(a + b)]
        cut = tree.cut(len(groups))
        assert sorted(np.flatnonzero(cut == each).tolist() for each in set(cut)) == sorted(groups)


def test_a_rare_theme_among_broad_ones_gets_its_own_topic():
    random = np.random.default_rng(0)
    themes = np.repeat(np.arange(5), [2000, 2000, 2000, 2000, 35])
    spread = np.where(themes == 4, 0.5, 3)[:, None] / np.sqrt(64)
    vectors = np.eye(64)[themes] + spread * random.normal(size=(len(themes), 64))
    texts = [f"text {number}" for number in range(len(themes))]
    found = TopicModel().fit(texts, vectors=vectors).labels_
    [rare] = set(found[themes == 4])
    assert (found == rare).sum() < 70
    assert len(set(found)) < 10


def test_two_neighbouring_rare_themes_get_a_topic_each():
    themes = np.repeat(np.arange(4), [7000, 7000, 32, 32])
    centres = np.eye(16)[:4]
    centres[2:, 4] = 1
    noise = 0.05 * np.random.default_rng(0).normal(size=(len(themes), 16))
    vectors = unit_rows(unit_rows(centres)[themes] + noise).astype(np.float32)
    no_words = sparse.csr_array((len(themes), 1), dtype=np.float32)
    sample = Sample.of([""] * len(themes), vectors, no_words, 0.3, 1)
    found = split_rare_themes(sample, Grouping(themes, np.zeros(4, int)))
    assert found.topics.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_floods_of_near_copies_leave_the_other_topics_as_they_were(texts, encoder):
    disks = [f"ALERT: disk usage on host web-{n} is at {80 + n % 19}%" for n in range(300)]
    people, towns = ["Ana", "Bo", "Dana", "Eli", "Fay", "Gus"], ["Leeds", "York", "Bath", "Hull"]
    backups = [f"Notice: nightly backup for {a} in {b} has failed" for a in people for b in towns]
    alone = TopicModel(encoder=encoder).fit(texts).labels_
    flooded = TopicModel(encoder=encoder).fit(texts + disks + backups)
    others, *floods = np.split(flooded.labels_, [len(texts), -len(backups)])
    assert metrics.nmi(alone, others) > 0.9
    for flood in floods:
        [topic] = set(flood)
        assert len(flood) <= flooded.topics_["size"][topic] <= len(flood) + 2


def test_a_flood_is_one_of_the_topics_asked_for(texts):
    alerts = [f"ALERT: disk usage on host web-{number} is high" for number in range(100)]
    assert len(TopicModel(10).fit(texts + alerts).topics_) == 10


@pytest.mark.parametrize(("structure", "count"), [(0.45, 9), (0, 2)])
def test_one_distinct_group_hides_no_structure_in_the_rest(structure, count):
    random = np.random.default_rng(0)
    themes = np.repeat(np.arange(9), [300, *[100] * 8])
    vectors = structure * np.eye(128)[themes] + 0.05 * random.normal(size=(len(themes), 128))
    vectors[:, -1] += np.where(themes == 0, 1, -1)
    texts = [f"text {number}" for number in range(len(themes))]
    assert len(TopicModel().fit(texts, vectors=vectors).topics_) == count

"""The graph and the tree, against plain NumPy."""

from itertools import combinations

import numpy as np
from scipy import sparse

from gistmap.numerics import unit_rows
from gistmap.topics.graph import nearest_neighbours, random_walk
from gistmap.topics.tree import build_tree

random = np.random.default_rng(0)


def test_neighbours_are_exact():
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

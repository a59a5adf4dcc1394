"""The tree of clusters: the topic count, the themes and every recut come from it."""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints, renumbered


class Tree(NamedTuple):
    """Step i joins leaf `joined[i]`'s group to leaf `kept[i]`'s, cheapest step first."""

    kept: Ints
    joined: Ints

    def cut(self, count: int) -> Ints:
        """Each leaf's group, from 0, when `count` groups are left."""
        groups = np.arange(len(self.kept) + 1)
        for step in reversed(range(max(0, len(groups) - count))):
            groups[self.joined[step]] = groups[self.kept[step]]
        return renumbered(groups)


def build_tree(
    centroids: Floats, sizes: Ints, within: Ints | None = None, evenness: float = 0.5
) -> Tree:
    """Merge pairs by squared centroid distance × (n₁n₂ / (n₁ + n₂)) ^ `evenness`.

    An `evenness` of 1 is Ward's rule, which evens out the sizes; real topics are uneven. Leaves
    that share a value of `within` all merge before any others do, so one cut gives those groups.
    """
    count = len(centroids)
    groups = np.zeros(count, int) if within is None else within
    weights = np.maximum(sizes, 1).astype(np.float64)
    distances = centroids.astype(np.float64) @ centroids.T
    lengths = distances.diagonal().copy()
    distances *= -2
    for leaf in range(count):
        distances[leaf] += lengths + lengths[leaf]
    np.fill_diagonal(distances, np.inf)
    gone = np.zeros(count)
    # Each leaf's cheapest partner. A merge may make a cost stale, but then it is a lower bound,
    # and is worked out again only if it comes first (Müllner's generic algorithm).
    partners, costs, is_stale = np.zeros(count, int), np.zeros(count), np.zeros(count, bool)

    def find_partner(leaf: int) -> Floats:
        balance = (weights * weights[leaf] / (weights + weights[leaf])) ** evenness
        row = distances[leaf] * balance + gone + (groups != groups[leaf]) * 1e6
        partners[leaf], costs[leaf], is_stale[leaf] = row.argmin(), row.min(), False
        return row

    for leaf in range(count):
        find_partner(leaf)
    steps = np.empty((2, count - 1), int)
    for step in range(count - 1):
        while is_stale[first := int(costs.argmin())]:
            find_partner(first)
        kept, joined = steps[:, step] = sorted((first, int(partners[first])))
        share = weights[joined] / (weights[kept] + weights[joined])
        distances[kept] = distances[:, kept] = (
            (1 - share) * distances[kept]
            + share * distances[joined]
            - share * (1 - share) * distances[kept, joined]
        )
        weights[kept] += weights[joined]
        gone[joined] = costs[joined] = np.inf
        is_stale |= (partners == kept) | (partners == joined)
        row = find_partner(kept)
        closer = row < costs
        partners[closer], costs[closer], is_stale[closer] = kept, row[closer], False
    return Tree(*steps)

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


def build_tree(centroids: Floats, sizes: Ints, within: Ints | None = None) -> Tree:
    """Merge pairs by squared centroid distance × √(n₁n₂ / (n₁ + n₂)).

    Ward's rule has no square root, and so evens out the sizes; real topics are uneven. Leaves
    that share a value of `within` all merge before any others do, so one cut gives those groups.
    """
    count = len(centroids)
    groups = np.zeros(count, int) if within is None else within
    weights = np.maximum(sizes, 1).astype(np.float64)
    products = centroids.astype(np.float64) @ centroids.T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    np.fill_diagonal(distances, np.inf)
    apart = (groups[:, None] != groups) * 1e6

    def costs_from(leaf: int) -> Floats:
        balance = np.sqrt(weights * weights[leaf] / (weights + weights[leaf]))
        return distances[leaf] * balance + apart[leaf]

    costs = np.array([costs_from(leaf) for leaf in range(count)])
    steps = np.empty((2, count - 1), int)
    for step in range(count - 1):
        kept, joined = steps[:, step] = divmod(int(costs.argmin()), count)
        share = weights[joined] / (weights[kept] + weights[joined])
        distances[kept] = distances[:, kept] = (
            (1 - share) * distances[kept]
            + share * distances[joined]
            - share * (1 - share) * distances[kept, joined]
        )
        weights[kept] += weights[joined]
        distances[joined] = distances[:, joined] = costs[joined] = costs[:, joined] = np.inf
        costs[kept] = costs[:, kept] = costs_from(kept)
    return Tree(*steps)

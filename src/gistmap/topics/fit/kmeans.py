"""k-means on unit rows. scikit-learn's takes longer to import than this takes to run."""

import numpy as np

from gistmap.numerics import Floats, Ints, by_blocks, group_means, renumbered


def k_means(rows: Floats, centres: Floats, rounds: int) -> Ints:
    """Each row's cluster after Lloyd's rounds. A cluster that loses all its rows is dropped."""
    clusters = _nearest(rows, centres)
    for _ in range(rounds):
        before, clusters = clusters, _nearest(rows, group_means(rows, clusters))
        if np.array_equal(before, clusters):
            break
    return clusters


def spread_centres(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    """k-means++: each next centre is the better of two rows, drawn by their squared distance."""
    chosen = [int(random.integers(len(rows)))]
    lengths = np.square(rows).sum(axis=1)

    def distances(centre: int) -> Floats:
        return np.maximum(lengths + lengths[centre] - 2 * (rows @ rows[centre]), 0)

    nearest = distances(chosen[0])
    for _ in range(count - 1):
        totals = nearest.cumsum(dtype=np.float64)
        drawn = totals.searchsorted(random.random(2) * totals[-1]).tolist()
        tried = {each: np.minimum(nearest, distances(each)) for each in drawn}
        chosen.append(min(tried, key=lambda each: tried[each].sum()))
        nearest = tried[chosen[-1]]
    return rows[chosen]


def _nearest(rows: Floats, centres: Floats) -> Ints:
    halves = np.square(centres).sum(axis=1) / 2
    return renumbered(
        by_blocks(lambda part: (rows[part] @ centres.T - halves).argmax(axis=1), len(rows))
    )

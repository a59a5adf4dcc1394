"""Score rankings. Each is one query's relevance grades in ranked order; above 0 is relevant."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from gistmap.errors import InputError, check_count
from gistmap.numerics import Floats


def mrr(rankings: Iterable[ArrayLike]) -> float:
    """The mean of 1 / the first relevant rank. A query with nothing relevant counts 0."""
    found = [np.flatnonzero(grades) for grades in _checked(rankings)]
    return float(np.mean([1 / (1 + ranks[0]) if len(ranks) else 0 for ranks in found]))


def precision_at_k(rankings: Iterable[ArrayLike], k: int) -> float:
    """The mean share of the first `k` ranks that are relevant. A missing rank is a miss."""
    k = check_count("k", k)
    return float(np.mean([np.count_nonzero(grades[:k]) / k for grades in _checked(rankings)]))


def ndcg(rankings: Iterable[ArrayLike], k: int | None = None) -> float:
    """The mean of Σ grade / log₂(rank + 1) over the first `k` ranks, as a share of the best sum.

    The best order is that of the same grades, so pass whole rankings, not their tops. A query
    with nothing relevant counts 0.
    """
    if k is not None:
        k = check_count("k", k)
    shares = [
        _discounted(grades[:k]) / _discounted(np.sort(grades)[::-1][:k]) if grades.any() else 0
        for grades in _checked(rankings)
    ]
    return float(np.mean(shares))


def _discounted(grades: Floats) -> float:
    return float((grades / np.log2(np.arange(len(grades)) + 2)).sum())


def _checked(rankings: Iterable[ArrayLike]) -> list[Floats]:
    try:
        rows = [np.asarray(grades, float) for grades in rankings]
    except (TypeError, ValueError):
        rows = []
    if not rows or any(row.ndim != 1 or not (np.isfinite(row) & (row >= 0)).all() for row in rows):
        raise InputError(
            "rankings must hold one list for each query: its grades, 0 or more, from the first "
            "rank down, as in [[0, 1, 0], [2, 0, 1]]."
        )
    return rows

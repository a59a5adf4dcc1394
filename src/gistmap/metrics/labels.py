"""Compare predicted labels with true ones. Labels are read by position."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from gistmap.errors import InputError, listing
from gistmap.numerics import Ints


class Decisions(NamedTuple):
    precision: float
    recall: float
    f1: float


def purity(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> float:
    """The share of texts that belong to their topic's commonest class."""
    table = _contingency(classes, topics)
    return float(table.max(axis=0).sum() / table.sum())


def nmi(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> float:
    """Mutual information, divided by the arithmetic mean of the two entropies."""
    from sklearn.metrics import normalized_mutual_info_score

    return float(normalized_mutual_info_score(*map(_numbered, _paired(classes, topics))))


def accuracy(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> float:
    """The share of texts that are right under the best one-to-one map of topics to classes."""
    from scipy.optimize import linear_sum_assignment

    table = _contingency(classes, topics).toarray()
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def precision_recall_f1(truth: Iterable[Any], predicted: Iterable[Any]) -> Decisions:
    """Score yes-or-no decisions, given as booleans or as 0 and 1. A ratio of 0 to 0 is 0."""
    sides = _paired(truth, predicted)
    if others := {value for side in sides for value in side} - {0, 1}:
        raise InputError(
            f"Decisions must be true or false, not {listing(sorted(others, key=str))}. "
            "Compare grades or scores with a threshold first."
        )
    true, said = (np.array(side, bool) for side in sides)
    hits, n_true, n_said = int((true & said).sum()), int(true.sum()), int(said.sum())
    return Decisions(
        hits / max(1, n_said), hits / max(1, n_true), 2 * hits / max(1, n_true + n_said)
    )


def _paired(truth: Iterable[Any], predicted: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    truth, predicted = list(truth), list(predicted)
    if len(truth) != len(predicted) or not truth:
        raise InputError(
            f"There are {len(truth):,} true labels and {len(predicted):,} predicted ones. "
            "Give one of each for every item, and at least one item."
        )
    if not all(isinstance(label, Hashable) for label in (*truth, *predicted)):
        raise InputError("Give one label an item. For rows of shares, take .argmax(axis=1) first.")
    return truth, predicted


def _numbered(labels: list[Any]) -> Ints:
    numbers: dict[Any, int] = {}
    # NaN doesn't equal itself, so each one would otherwise be a class of its own.
    labels = [None if isinstance(x, float | np.floating) and np.isnan(x) else x for x in labels]
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _contingency(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> Any:
    from scipy import sparse

    rows, columns = map(_numbered, _paired(classes, topics))
    return sparse.csr_array((np.ones(len(rows), int), (rows, columns)))

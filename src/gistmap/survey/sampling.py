"""Which coded rows may correct the figures, and which rows they stand for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, xlogy

from gistmap.feedback import warn
from gistmap.numerics import Bools, Floats, Ints, group_means, renumbered
from gistmap.survey.estimates import Coded, Estimator

FEWEST_RANDOM = 30
# A pattern is "plainly" not chance below this p-value.
_PLAINLY = 1e-3


def estimators(coded: Coded, weights: Floats, kinds: Sequence[Ints]) -> tuple[Estimator, Estimator]:
    """The best estimator, and a cautious one that reads every row alike.

    Figures that aren't both corrected differ by the model's bias too, so a difference between
    them must also hold for the cautious one. That one sees only the probabilities, or where
    there are none, only the marks that are sure. `kinds` number each row's wave or groups.
    """
    marks, counted, probabilities, sure = coded[:4]
    known, drawn, given = (counted & (False if each is None else each) for each in coded[4:7])
    weights = weights * counted
    if probabilities is None:
        certain = marks if sure is None else marks.multiply(sure[:, None]).tocsr()
        best = replace(Estimator.plain(marks, weights), known=known)
        return best, Estimator.plain(certain, weights)
    kinds = [*kinds] if coded.cohorts is None else [*kinds, renumbered(coded.cohorts)]
    strata = _strata(drawn | given, counted, kinds)
    if _are_chosen(given, known, counted, probabilities, strata):
        warn(
            "The rows in --coded are about other things than the rest, so they aren't a random "
            "sample, and correct no figure. The rows that review draws at random will."
        )
        given = drawn
        strata = _strata(drawn, counted, kinds)
    random = (drawn | given) & (weights > 0)
    sampled, unknown = (np.bincount(strata, each) for each in (random, counted & ~known))
    covered = (sampled >= FEWEST_RANDOM)[strata]
    expansion = (unknown / np.maximum(sampled, 1))[strata] * (random & covered)
    values = marks.multiply(known[:, None]).tocsr() + probabilities.multiply(~known[:, None])
    errors = (marks[expansion > 0] - probabilities[expansion > 0]).toarray()
    best = Estimator(values, weights, known, covered, expansion, errors, counted)
    return best, Estimator.plain(probabilities, weights)


def _strata(random: Bools, counted: Bools, kinds: Sequence[Ints]) -> Ints:
    """Parts of the base within which the rows were coded at about one rate."""

    def split(rows: Ints) -> Iterator[Ints]:
        rate = random[rows].mean()
        for kind in kinds if 0 < rate < 1 else ():
            levels = renumbered(kind[rows])
            sizes, hits = np.bincount(levels), np.bincount(levels, random[rows])
            misses = sizes - hits
            ratio = xlogy(hits, hits / sizes / rate) + xlogy(misses, misses / sizes / (1 - rate))
            if len(sizes) > 1 and chdtrc(len(sizes) - 1, 2 * ratio.sum()) < _PLAINLY:
                is_thin = (hits < rate * sizes)[levels]
                yield from split(rows[is_thin])
                yield from split(rows[~is_thin])
                return
        yield rows

    strata = np.zeros(len(random), int)
    for number, rows in enumerate(split(np.flatnonzero(counted)) if counted.any() else (), 1):
        strata[rows] = number
    return strata


def _are_chosen(
    given: Bools, known: Bools, counted: Bools, probabilities: Any, strata: Ints
) -> bool:
    """Whether the model reads other things in the given rows, or is much more or less sure."""
    rows = given | (counted & ~known)
    if min(given.sum(), (rows & ~given).sum()) < FEWEST_RANDOM:
        return False
    flags = given[rows, None].astype(float)
    within = (flags - group_means(flags, strata[rows])[strata[rows]])[:, 0]
    readings = sparse.hstack([probabilities, probabilities.max(axis=1)[:, None]], "csr")[rows]
    chances = Estimator.plain(readings, np.ones(len(within))).means(within).chance
    return bool((chances * len(chances) < _PLAINLY).any())


def with_nets(coded: Coded, is_kept: Bools, nets: Bools) -> Coded:
    """Add a column for each of `nets` (topics × nets), which counts a row once.

    A topic that isn't kept loses its marks.
    """
    columns = sparse.csr_array(np.hstack([np.diag(is_kept * 1.0), nets]))
    marks = (sparse.csr_array(coded.marks) @ columns).sign()
    if coded.probabilities is None:
        return coded._replace(marks=marks)
    # The model mostly hesitates between the codes of one net, so their chances add up.
    probabilities = (sparse.csr_array(coded.probabilities) @ columns).minimum(1)
    return coded._replace(marks=marks, probabilities=probabilities)

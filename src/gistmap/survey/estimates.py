"""Weighted shares and means that allow for wrong codes, with linearised variances.

The estimator is prediction-powered (Angelopoulos et al. 2023; Zrnic and Candès 2024). A row that
a person coded counts as they coded it. Any other counts as the model's probability, plus the
model's mean error on the rows that people coded at random.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr, stdtr, stdtrit, xlogy

from gistmap.feedback import warn
from gistmap.numerics import Bools, Floats, Ints, group_means, renumbered

Z = 1.959964
LOW_BASE = FEWEST_RANDOM = 30
_LEVEL = 0.05
# Coded rows are plainly not random below this p-value.
_PLAINLY = 1e-3
_FEWEST_MENTIONS = 5
# A group's own coded rows outweigh those of the whole survey once there are this many of them.
_PRIOR_ROWS = 50
# Likewise for a code's mean rating: the model's figure is worth this many mentions.
_PRIOR_MENTIONS = 4
# A figure counts as corrected if no more of its weight than this is beyond correction.
_NEGLIGIBLE = 0.02


class Coded(NamedTuple):
    """What is known of each row's topics. The first two are enough for found topics.

    marks: rows × topics: people's codes where there are any, else the model's.
    counted: the rows in the base.
    probabilities: rows × topics, each made without sight of its own row's codes.
    sure: the rows whose marks aren't in doubt.
    by_people: the rows that a person coded.
    drawn, from_column: those of them that a review drew at random, and that `--coded` gave.
    cohorts: a number for each row, the same for rows that joined the project together.
    """

    marks: Any
    counted: Bools
    probabilities: Any = None
    sure: Bools | None = None
    by_people: Bools | None = None
    drawn: Bools | None = None
    from_column: Bools | None = None
    cohorts: Any = None


class Shares(NamedTuple):
    """Cells × topics. `effective_base` and `corrected` have one column.

    size: the simple random sample that would be as precise, if every row's codes were known.
    coding: the variance that comes of not knowing them.
    common: the part of that which all cells have alike, and which cancels in a difference.
    """

    share: Floats
    size: Floats
    coding: Any = 0
    common: Any = 0
    effective_base: Any = None
    corrected: Any = True

    @property
    def is_low(self) -> Bools:
        return self.effective_base.round(1) < LOW_BASE

    def interval(self) -> tuple[Floats, Floats]:
        """Wilson's 95% interval, widened by the coding's error (Zou and Donner 2008)."""
        share, size = self.share, self.size
        middle = (share * size + Z**2 / 2) / (size + Z**2)
        margin = Z * np.sqrt(share * (1 - share) * size + Z**2 / 4) / (size + Z**2)
        below, above = (
            np.sqrt((middle + side * margin - share) ** 2 + Z**2 * self.coding) for side in (-1, 1)
        )
        return np.maximum(share - below, 0), np.minimum(share + above, 1)

    @np.errstate(all="ignore")
    def against(self, other: "Shares") -> Floats:
        """The z-score of each difference.

        The likelihood ratio with Yates's correction follows Fisher's exact test far into the
        tails, where a plain z-test calls small groups different, and takes fractional counts.
        """
        difference, total = self.share - other.share, self.size + other.size
        pooled = (self.share * self.size + other.share * other.size) / total
        excess = (self.share - pooled) * self.size
        excess -= np.clip(excess, -0.5, 0.5)
        ratio = sum(
            2 * xlogy(expected + shift, 1 + shift / expected)
            for size, more in ((self.size, excess), (other.size, -excess))
            for expected, shift in ((pooled * size, more), ((1 - pooled) * size, -more))
        )
        coding = self.coding - self.common + other.coding - other.common
        variance = difference**2 / np.maximum(ratio, 0) + coding
        return np.nan_to_num(difference / np.sqrt(variance))


@dataclass(frozen=True)
class Estimator:
    """Estimates from the rows of one question.

    values: rows × topics: people's marks where `known`, else the model's say.
    weights: 0 for a row outside the base.
    covered: the rows that the random ones stand for.
    expansion: how many unknown rows each random row stands for, and 0 for any other row.
    errors: the random rows × topics: people's marks less the model's probabilities.
    scope: the rows to describe. Their figures still lean on the random rows outside it.
    nets: topics × nets, if the last columns are nets of the first.
    """

    values: sparse.csr_array
    weights: Floats
    known: Bools
    covered: Bools
    expansion: Floats
    errors: Floats
    scope: Bools
    nets: Bools | None = None

    @classmethod
    def plain(cls, values: Any, weights: Floats) -> "Estimator":
        """One that takes the values as they are."""
        none = np.zeros(len(weights), bool)
        return cls(values, weights, none, none, none * 0.0, np.zeros((0, values.shape[1])), ~none)

    def among(self, rows: Bools) -> "Estimator":
        return self if rows.all() else replace(self, scope=self.scope & rows)

    @cached_property
    def whole(self) -> Shares:
        return self.shares(sparse.csr_array(np.ones((1, len(self.weights)))))

    @np.errstate(all="ignore")
    def shares(self, members: sparse.csr_array, outside: bool = False) -> Shares:
        """Shares within each cell of `members` (cells × rows), or among the rows outside it."""

        def total(scale: Floats, of: Any = None, rows: Any = slice(None)) -> Floats:
            scale, of = scale * self.scope[rows], np.ones((len(scale), 1)) if of is None else of
            inside = members[:, rows].multiply(scale).tocsr() @ of
            inside = inside.toarray() if sparse.issparse(inside) else inside
            # Rounding must not leave a trace of weight in an empty cell.
            return (scale @ of - inside).round(7) if outside else inside

        weights, guessed = self.weights, self.weights * self.covered * ~self.known
        base, squares, part = total(weights), total(weights**2), total(guessed)
        effective_base = np.nan_to_num(base**2 / squares)
        mass, squared = total(weights, self.values), total(weights**2, self.values)
        share, coding, common = mass / base, 0 * mass, 0 * mass
        if len(self.errors):
            guess = total(guessed, self.values) / part
            spread = guess - total(guessed, self.values**2) / part
            error, own, shared = self._mean_error(total, spread, part / guessed.sum())
            share += np.nan_to_num(part / base * (np.clip(guess + error, 0, 1) - guess))
            own += spread * total(guessed**2) / part**2
            coding, common = np.nan_to_num((part / base) ** 2 * np.array([own + shared, shared]))
        for net, codes in enumerate(() if self.nets is None else self.nets.T):
            # Corrected apart, a net could come out below one of its codes, or above their sum.
            at, own = len(codes) + net, share[:, np.flatnonzero(codes)]
            share[:, at] = np.clip(share[:, at], own.max(axis=1), own.sum(axis=1))
        share = np.clip(share, 0, 1)
        # The linearised variance, as a size. One imagined row of the usual weight on each side
        # keeps a few light rows from making a rare topic's share look sure.
        usual = squares / base
        having = (squared + usual**2) / (mass + usual)
        lacking = (squares - squared + usual**2) / (base - mass + usual)
        size = base / ((1 - share) * having + share * lacking)
        corrected = total(weights * ~self.covered * ~self.known) <= _NEGLIGIBLE * base
        return Shares(share, size, coding, common, effective_base, corrected)

    def _mean_error(self, total: Any, spread: Floats, part: Floats) -> tuple[Floats, ...]:
        """The model's mean error in each cell, with its own variance and that which all share.

        A cell with few random rows leans on the mean error of all, and on the `spread` of errors
        that the probabilities themselves predict. `part` is its share of the guessed rows.
        """
        rows, errors = np.flatnonzero(self.expansion), self.errors
        weights = (self.weights * self.expansion)[rows]
        mass, squares = total(weights, rows=rows), total(weights**2, rows=rows)
        own = np.nan_to_num(total(weights, errors, rows) / mass)
        count = np.nan_to_num(mass**2 / squares)
        seen = total(weights**2, errors**2, rows) - 2 * own * total(weights**2, errors, rows)
        seen = np.nan_to_num(seen / squares + own**2)
        trust = count / (count + _PRIOR_ROWS)
        # One imagined error more: a code that was never missed in the sample can still be missed.
        spread = trust * (seen + 1 / (count + _PRIOR_ROWS)) + (1 - trust) * spread
        scale = trust / (count + _PRIOR_ROWS) + (1 - trust) ** 2 * (1 - part) / _PRIOR_ROWS
        shared = (1 - trust**2) * (weights**2).sum() / weights.sum() ** 2
        error = trust * own + (1 - trust) * (weights @ errors) / weights.sum()
        return error, spread * scale, spread * shared

    @np.errstate(all="ignore")
    def means(self, numbers: Floats) -> tuple[Floats, Floats, Floats]:
        """Compare each topic's rows with the others, by a number that may be NaN.

        Gives their mean, and how far they move the mean of all, each with the ends of its 95%
        interval (3 × topics); and the p-value of no difference from the other rows.
        """
        among = self.among(~np.isnan(numbers))
        weights, whole = among.weights * among.scope, among.whole
        base, overall = weights.sum(), np.nansum(weights * numbers) / weights.sum()
        centred = np.nan_to_num(numbers - overall)
        variance = weights @ centred**2 / base
        powers = (1, 0), (1, 1), (2, 0), (2, 1), (2, 2)
        terms = np.array([weights**first * centred**second for first, second in powers])
        inside = terms @ self.values
        # Each has two rows: for the rows with the topic, and for the others.
        mass, sums, *squared = np.stack([inside, terms.sum(axis=1)[:, None] - inside], axis=1)
        counts = np.nan_to_num(mass.round(7) ** 2 / squared[0]).round(7)
        means = np.where(counts > 0, sums / mass, np.nan)
        spread = squared[2] - 2 * means * squared[1] + means**2 * squared[0]
        # One imagined number of the usual spread: five equal ones don't make a mean certain.
        errors = spread / mass**2 + variance / counts**2
        share, mean, coding = whole.share[0], means[0], np.zeros(len(mass[0]))
        if len(self.errors):
            rows = np.flatnonzero(self.expansion)
            scale = (weights * self.expansion)[rows, None] / np.fmax(share * base, mass[0] / 2)
            misses = scale * (centred[rows, None] - mean) * self.errors
            noise = (misses**2).sum(axis=0) + variance * (scale**2).mean(axis=0)
            trust = np.nan_to_num(variance / (variance + _PRIOR_MENTIONS * noise))
            mean, coding = mean + trust * misses.sum(axis=0), trust * noise
        difference = np.where(counts[1] > 0, mean / (1 - share), np.nan)
        welch, shift = errors.sum(axis=0), coding / (1 - share) ** 2
        freedom = welch**2 / (errors**2 / (counts - 1)).sum(axis=0)
        # Ratings are skewed, so Welch's error is too small on one side and the pooled one on the
        # other. A claim must pass with the larger.
        error = np.sqrt(np.maximum(welch, variance * (1 / counts).sum(axis=0)) + shift)
        of_share = share * (1 - share) / whole.size[0] + whole.coding[0]
        of_impact = share**2 * (welch + shift) + difference**2 * of_share
        enough = np.where(counts >= _FEWEST_MENTIONS, 1, np.nan)
        tested, sides = enough.prod(axis=0), np.array([[0], [-1], [1]])
        margin = enough[0] * stdtrit(counts[0] - 1, 0.975) * np.sqrt(errors[0] + coding)
        reach = tested * stdtrit(freedom, 0.975) * np.sqrt(of_impact)
        return (
            overall + mean + np.where(sides, sides * margin, 0),
            np.where(counts[0] > 0, share * difference, 0) + np.where(sides, sides * reach, 0),
            tested * 2 * stdtr(freedom, -abs(difference) / error),
        )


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
    *_, chances = Estimator.plain(readings, np.ones(len(within))).means(within)
    return bool((chances * len(chances) < _PLAINLY).any())


def holm(chances: Floats) -> Bools:
    """Which p-values Holm's step-down correction calls significant. NaN is no test."""
    flat = chances.ravel()
    order = np.argsort(flat)
    remaining = np.count_nonzero(~np.isnan(flat)) - np.arange(len(flat))
    significant = np.empty(len(flat), bool)
    significant[order] = np.logical_and.accumulate(flat[order] * remaining <= _LEVEL)
    return significant.reshape(chances.shape)


def is_beyond_chance(z: Floats) -> Bools:
    return holm(2 * ndtr(-abs(z)))

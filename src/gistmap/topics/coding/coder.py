"""Score each code for a text: a prior, plus what the coded texts that resemble it add."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gistmap.io.store import Arrays
from gistmap.numerics import Bools, Floats, Ints, steady_product
from gistmap.topics.coding.lessons import Codes, as_matrix, majority
from gistmap.topics.coding.ridge import KernelRidge, choose_support, fit_ridge

_MOST_HELD_OUT = 5000
# The last lets no text have a second code. It comes first, to win a tie.
_THRESHOLDS = (100.0, 0.6, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25)
# A code's weight is its count of coded texts to the minus one of these powers.
_POWERS = (0, 0.1, 0.2)
# How much F1 it is worth to get the codes' shares right, by their summed error.
_SHARE_COST = 0.25
# How much evidence from lessons it takes to halve the trust in the found topics: little if
# people's own names are there to fall back on, and much if not.
_TRUST_STRENGTH = (3, 40)
# Logistic regression of "the first code is one of the person's" on the best score and its margin.
_CONFIDENCE = (-1.6, 3.0, 4.0)


@dataclass(frozen=True)
class Coder:
    """One column a code.

    names: the unit vectors of the codes' names, so that a code with no example works too.
    trust: from 0 to 1, how far a code's prior is the topic model's say rather than its name's.
    weights: they scale the scores, so that common codes don't win most of the close calls.
    threshold: the score that a second code needs.
    """

    names: Floats
    trust: Floats
    ridge: KernelRidge
    weights: Floats
    threshold: float

    def scores(self, texts: Sequence[str], vectors: Floats, found: Floats | float = 0) -> Floats:
        """`found` is what the topic model says for each code."""
        prior = (1 - self.trust) * _name_prior(vectors, self.names) + self.trust * found
        return self.weights * (prior + self.ridge.predict(texts, vectors))

    def confidence(self, scores: Floats) -> Floats:
        """The chance that a person would give each text its best code. Weights don't add to it."""
        plain, is_best = scores / self.weights, _is_best(scores)
        best, second = plain[is_best], np.where(is_best, 0, plain).max(axis=1)
        bias, of_best, of_margin = _CONFIDENCE
        return 1 / (1 + np.exp(-(bias + of_best * best + of_margin * (best - second))))

    def with_found(self, count: int) -> Self:
        """Add codes that only the topic model knows. The others' scores don't change."""
        coefficients = np.pad(self.ridge.coefficients, ((0, 0), (0, count)))
        return replace(
            self,
            names=np.pad(self.names, ((0, count), (0, 0))),
            trust=np.pad(self.trust, (0, count), constant_values=1),
            ridge=replace(self.ridge, coefficients=coefficients),
            weights=np.pad(self.weights, (0, count), constant_values=1),
        )

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        own = {"coder.names": self.names, "coder.trust": self.trust, "coder.weights": self.weights}
        return {"threshold": self.threshold}, {**own, **self.ridge.pack()}

    @classmethod
    def unpack(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        names, trust, weights = (
            np.array(arrays[f"coder.{key}"]) for key in ("names", "trust", "weights")
        )
        return cls(names, trust, KernelRidge.unpack(arrays), weights, float(data["threshold"]))


class CodedTexts(NamedTuple):
    """Distinct texts with their unit vectors; and each coded row's text and codes."""

    texts: list[str]
    vectors: Floats
    of_row: Ints
    codes: list[Codes]


def learn(
    coded: CodedTexts,
    names: Floats,
    is_found: Bools,
    found: Floats | None,
    seed: int,
    unnamed: float = 0,
) -> tuple[Coder, list[Codes]]:
    """A coder, and what it gives each row without that row's own codes.

    `found` is the topic model's say, as texts × codes, for the codes that `is_found` marks.
    `unnamed` is the share of the texts that are in topics which no person named.
    """
    count, given = len(names), as_matrix(coded.codes, len(names))
    targets = np.zeros((len(coded.texts), count), np.float32)
    np.add.at(targets, coded.of_row, given)
    targets /= np.bincount(coded.of_row)[:, None]
    # Rare codes need support texts of their own.
    support = choose_support((targets / np.sqrt(targets.sum(axis=0) + 1)).max(axis=1), seed)
    rows = np.sort(np.random.default_rng(seed).permutation(len(given))[:_MOST_HELD_OUT])
    held, held_of_row = np.unique(coded.of_row[rows], return_inverse=True)
    residuals = targets - _name_prior(coded.vectors, names)
    trust = 0.0
    if found is None:
        ridge, predicted = fit_ridge(coded.texts, coded.vectors, residuals, held, support)
        errors = residuals[held] - predicted
    else:
        # The fit is linear in its targets, so one solution serves any trust in `found`.
        both = np.hstack([residuals, (found - targets + residuals) * is_found])
        ridge, predicted = fit_ridge(coded.texts, coded.vectors, both, held, support)
        errors, shift = np.hsplit(both[held] - predicted, 2)
        # A lesson for a new code says nothing against the found topics as a whole.
        telling = shift * targets[held][:, is_found].any(axis=1, keepdims=True)
        strength = np.interp(unnamed, [0, 1], _TRUST_STRENGTH)
        agreed, total = (errors * telling).sum(), np.square(telling).sum()
        trust = float(np.clip((strength + agreed) / (strength + total), 0, 1))
        errors = errors - trust * shift
        plain, shifted = np.hsplit(ridge.coefficients, 2)
        ridge = replace(ridge, coefficients=plain - trust * shifted)
    scores = targets[held] - errors
    # While the found topics are trusted, a few lessons mustn't shift them all.
    choices = [_weights(targets.sum(axis=0), power * (1 - trust)) for power in _POWERS]
    weights = max(choices, key=lambda each: _merit(each * scores, targets[held]))
    scores *= weights
    threshold = _best_threshold(scores, targets[held])
    guesses = _ranked(scores, chosen(scores, threshold))
    held_out = _held_out(coded, dict(zip(rows.tolist(), held_of_row, strict=True)), guesses)
    return Coder(names, (trust * is_found).astype(np.float32), ridge, weights, threshold), held_out


def chosen(scores: Floats, threshold: float) -> Bools:
    """Each text's best code, and any other above the threshold."""
    return (scores > threshold) | _is_best(scores)


def _is_best(scores: Floats) -> Bools:
    return np.asarray(np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None])


def _ranked(scores: Floats, is_chosen: Bools) -> list[Codes]:
    order = np.argsort(-scores, axis=1, kind="stable")
    return [tuple(row[kept[row]].tolist()) for row, kept in zip(order, is_chosen, strict=True)]


def _name_prior(vectors: Floats, names: Floats) -> Floats:
    return np.square(np.maximum(steady_product(vectors, names.T), 0))


def _weights(counts: Floats, power: float) -> Floats:
    """Their mean over the coded texts is 1, which keeps the scores' scale."""
    weights = (counts + 1.0) ** -power
    return np.asarray(weights / np.average(weights, weights=counts), np.float32)


def _merit(scores: Floats, targets: Floats) -> float:
    given = chosen(scores, _best_threshold(scores, targets))
    share_error = abs(given.mean(axis=0) - targets.mean(axis=0)).sum()
    return _f1(given, targets) - _SHARE_COST * float(share_error)


def _f1(given: Bools, targets: Floats) -> float:
    return float(2 * targets[given].sum() / (given.sum() + targets.sum()))


def _best_threshold(scores: Floats, targets: Floats) -> float:
    """By F1, among those that give not many more second codes than people do.

    On hard rows, hedging with two codes would pay even where people only ever give one.
    """
    most = len(targets) + 1.5 * (targets.sum(dtype=float) - len(targets)) + 0.5

    def f1(threshold: float) -> float:
        given = chosen(scores, threshold)
        return _f1(given, targets) if given.sum() <= most else 0

    threshold = max(_THRESHOLDS, key=f1)
    return threshold if most > len(targets) + 1 else _THRESHOLDS[0]


def _held_out(coded: CodedTexts, guess_of_row: dict[int, int], guesses: list[Codes]) -> list[Codes]:
    """A row's copies speak for it, as they would for a row that nobody coded."""
    votes: list[Counter[Codes]] = [Counter() for _ in coded.texts]
    for text, codes in zip(coded.of_row.tolist(), coded.codes, strict=True):
        votes[text][codes] += 1
    held_out: list[Codes] = [()] * len(coded.codes)
    for row, guess in guess_of_row.items():
        others = votes[coded.of_row[row]] - Counter([coded.codes[row]])
        held_out[row] = majority(others)[0] if others else guesses[guess]
    return held_out

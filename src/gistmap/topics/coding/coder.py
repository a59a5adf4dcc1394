"""The scorer of a model that learned from codes.

A code's score is a prior, plus what the coded texts that resemble the text add. One logistic
regression for all codes then turns the scores of a text and of its clauses into probabilities.
Scores and probabilities have a column for each code, and a last one for "no code".
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap.io.store import Arrays
from gistmap.numerics import Bools, Floats, Ints, group_sums, largest, softmax, steady_product
from gistmap.text.splitting import split_clauses
from gistmap.text.words import analyzer
from gistmap.topics.coding.ridge import MOST_SUPPORT, KernelRidge, RidgeFit
from gistmap.topics.network import Network
from gistmap.topics.scorer import NetworkScorer, Space, WordStatistics
from gistmap.topics.state import Scores, best_of_groups

# The weights of `_features` that public surveys gave. A survey's own start from these.
USUAL_CALIBRATION = np.array([-5.09, 0.63, -0.39, 0.6, 2.33, 8.68, 0.05])

_PRIOR_STRENGTH = 2
_MOST_PAIRS = 500_000
_MOST_HELD_OUT = 5000
_SHARPNESS = 8
# A text that is plainly in a found topic scores as one that is plainly in a code does.
_FOUND = 0.8
# A code's weight is its count of coded texts to the minus this power.
_POWER = 0.25
# The probability at which a second code pays, by micro-F1.
_FURTHER_ABOVE = 0.4
# Below this score for a second code, a text's clauses change nothing, so they aren't encoded.
_SECOND_SCORE = 0.1
# Smaller probabilities aren't kept, so that many rows of many codes take little memory.
_NEGLIGIBLE = 0.002
# How much evidence from lessons it takes to halve the trust in the found topics: little if
# people's own names are there to fall back on, and much if not.
_TRUST_STRENGTH = (3, 40)
_ARRAYS = ("codes", "names", "trust", "weights", "calibration")


@dataclass(frozen=True, kw_only=True)
class CodeScorer(NetworkScorer):
    """The ridge regression picks a text's codes, and the network a fine cluster within each.

    codes: each cluster's code. Edits regroup the clusters, as in any other model.
    names: the unit vectors of the codes' names, so that a code with no example works too.
    trust: from 0 to 1, how far each code's prior is the network's score and not its name's.
    weights: they scale the scores, so that common codes don't win most of the close calls.
    """

    language: str
    codes: Ints
    names: Floats
    trust: Floats
    weights: Floats
    ridge: KernelRidge
    calibration: Floats = field(default_factory=USUAL_CALIBRATION.copy)

    @classmethod
    def untaught(
        cls, network: NetworkScorer, language: str, codes: Ints, names: Floats, is_found: Bools
    ) -> Self:
        """It has only its priors. `is_found` marks the clusters whose codes the network knows."""
        ridge = KernelRidge([], names[:0], np.zeros((0, len(names) + 1), np.float32))
        trust = (np.bincount(codes, is_found) > 0).astype(np.float32)
        own: Any = {"codes": codes, "names": names, "trust": trust, "weights": np.ones_like(trust)}
        return cls(**vars(network), **own, language=language, ridge=ridge)

    @property
    def bars(self) -> Floats:
        """The probability that each cluster needs as a further code. A common code needs more."""
        return np.minimum(_FURTHER_ABOVE / self.weights, 0.6)[self.codes]

    def score_vectors(
        self, texts: Sequence[str], vectors: Floats, by_clauses: bool = False
    ) -> Scores:
        """Without clauses no encoder is needed, and the main codes are the same."""
        prior, mixed = self.prior(texts, vectors)
        scores = prior + self.ridge.predict(texts, vectors)
        clauses, of_clauses, owners = self.clauses(texts, scores * by_clauses, mixed & by_clauses)
        features = _features(scores, self.code_scores(clauses, of_clauses), owners)
        return self.by_cluster(vectors, scores, _probabilities(features, self.calibration))

    def learn(
        self, texts: list[str], vectors: Floats, of_row: Ints, marks: Bools, unnamed: float
    ) -> tuple[Self, Ints, Scores]:
        """A scorer that knows the rows' codes; and some rows, with their leave-one-out scores.

        Call this on an `untaught` scorer. `of_row` is each coded row's text, and `marks` its codes.
        `unnamed` is the share of all texts that are in topics which no person named.
        """
        copies, sums = np.bincount(of_row), group_sums(marks.astype(np.float32), of_row)
        targets, random = (sums / copies[:, None]).astype(np.float32), np.random.default_rng(0)
        # Of very many texts, a weighted sample is the support. Rare codes need some of their own.
        rarity = (targets / np.sqrt(targets.sum(axis=0) + 1)).max(axis=1)
        support = np.sort(largest(rarity / random.exponential(size=len(texts)), MOST_SUPPORT))
        rows = np.sort(random.permutation(len(marks))[:_MOST_HELD_OUT])
        held, held_of_row = np.unique(of_row[rows], return_inverse=True)
        by_name, _ = replace(self, trust=0 * self.trust).prior(texts, vectors)
        by_network, mixed = self.prior(texts, vectors)
        # The fit is linear in its targets, so one solution serves any trust in the network.
        both = np.hstack([targets - by_name, by_network - by_name])
        fit = RidgeFit(texts, vectors, both, support)
        errors, shift = np.hsplit(fit.errors(held), 2)
        # A lesson for a new code says nothing against the found topics as a whole.
        telling = shift * (targets[held, :-1] @ self.trust > 0)[:, None]
        strength = np.interp(unnamed, [0, 1], _TRUST_STRENGTH)
        agreed, total = (errors * telling).sum(), np.square(telling).sum()
        trust = float(np.clip((strength + agreed) / (strength + total), 0, 1))
        plain, shifted = np.hsplit(fit.ridge.coefficients, 2)
        # While the found topics are trusted, a few lessons mustn't shift them all.
        counts = targets[:, :-1].sum(axis=0) + 1e-6
        weights = (counts + 1) ** (-_POWER * (1 - trust * self.trust.mean()))
        weights /= np.average(weights, weights=counts)
        ridge = replace(fit.ridge, coefficients=plain - trust * shifted)
        coder = replace(self, trust=trust * self.trust, weights=weights, ridge=ridge)

        errors = errors - trust * shift
        scores = targets[held] - errors
        clauses, of_clauses, owners = coder.clauses([texts[at] for at in held], scores, mixed[held])
        own_share = fit.influence(held[owners], clauses, of_clauses)[:, None] * errors[owners]
        features = _features(scores, coder.code_scores(clauses, of_clauses) - own_share, owners)
        coder = replace(coder, calibration=_calibration(features, targets[held]))
        found = _probabilities(features, coder.calibration)[held_of_row]
        scores = scores[held_of_row]
        # A row's coded copies speak for it, as they would for a row that nobody coded.
        at = np.flatnonzero(copies[of_row[rows]] > 1)
        text = of_row[rows[at]]
        found[at] = scores[at] = (sums[text] - marks[rows[at]]) / (copies[text, None] - 1)
        return coder, rows, coder.by_cluster(vectors[of_row[rows]], scores, found)

    def with_clusters(self, network: Network, centroids: Floats, topics: Ints) -> Self:
        """The new topics are codes that only the network knows. Other scores don't change."""
        count = int(topics.max()) + 1
        coefficients = np.insert(self.ridge.coefficients, np.full(count, -1), 0, axis=1)
        return replace(
            super().with_clusters(network, centroids, topics),
            codes=np.r_[self.codes, len(self.names) + topics],
            names=np.pad(self.names, ((0, count), (0, 0))),
            trust=np.pad(self.trust, (0, count), constant_values=1),
            weights=np.pad(self.weights, (0, count), constant_values=1),
            ridge=replace(self.ridge, coefficients=coefficients),
        )

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        (data, arrays), own = super().pack(), {f"coder.{key}": vars(self)[key] for key in _ARRAYS}
        return data | {"coder": {"language": self.language}}, {**arrays, **own, **self.ridge.pack()}

    @classmethod
    def unpack(cls, data: dict[str, Any], arrays: Arrays, space: Space) -> Self:
        own = {key: np.array(arrays[f"coder.{key}"]) for key in _ARRAYS} | data["coder"]
        base = NetworkScorer.unpack(data, arrays, space)
        return cls(**vars(base), **own, ridge=KernelRidge.unpack(arrays))

    def prior(self, texts: Sequence[str], vectors: Floats) -> tuple[Floats, Bools]:
        """Also says where the network sees a second topic."""
        prior = (1 - self.trust) * np.maximum(steady_product(vectors, self.names.T), 0) ** 2
        mixed = np.zeros(len(texts), bool)
        if self.trust.any() and len(texts):
            logits, fit, mixed, *_ = super().score_vectors(texts, vectors)
            shares = softmax(best_of_groups(logits, self.codes) / 1.5)
            prior += self.trust * _FOUND * shares * (0.25 + 0.75 * fit[:, None])
        return np.pad(prior, ((0, 0), (0, 1))), mixed

    def code_scores(self, texts: Sequence[str], vectors: Floats) -> Floats:
        return self.prior(texts, vectors)[0] + self.ridge.predict(texts, vectors)

    def clauses(
        self, texts: Sequence[str], scores: Floats, mixed: Bools
    ) -> tuple[list[str], Floats, Ints]:
        """The clauses that may hold a second code, with their vectors and their texts' rows."""
        is_open = mixed | (np.sort(scores, axis=1)[:, -2] > _SECOND_SCORE)
        clauses, owners = list[str](), list[int]()
        for row in np.flatnonzero(is_open & reads_parts(self.space)).tolist():
            if len(found := split_clauses(texts[row], analyzer(self.language))) > 1:
                clauses += [texts[row][start:end] for start, end, _ in found]
                owners += [row] * len(found)
        return clauses, self.vectors(clauses) if clauses else self.names[:0], np.array(owners, int)

    def by_cluster(self, vectors: Floats, scores: Floats, probabilities: Floats) -> Scores:
        """A code's score and probability go to its best cluster, and so follow edits."""
        logits, weighted = self.network.infer(vectors), self.weights * scores[:, :-1]
        best = best_clusters(logits, self.codes)
        within = logits - np.take_along_axis(logits, best, axis=1)[:, self.codes]
        # "No code" scores exactly 0 until a reader has said it.
        no_code = np.where(scores[:, -1] > 0, scores[:, -1], -np.inf)
        mains = np.c_[weighted, no_code].argmax(axis=1)
        rows, codes = np.nonzero(probabilities[:, :-1] >= _NEGLIGIBLE)
        cells = probabilities[rows, codes], (rows.astype("i4"), best[rows, codes].astype("i4"))
        return Scores(
            logits=_SHARPNESS * weighted[:, self.codes] + within,
            fit=probabilities[np.arange(len(mains)), mains],
            mixed=np.zeros(len(mains), bool),
            probabilities=sparse.csr_array(cells, logits.shape),
            no_code=_SHARPNESS * no_code,
        )


def best_clusters(logits: Floats, codes: Ints) -> Ints:
    """Texts × codes: the cluster of each code that suits the text best."""
    members = (np.flatnonzero(codes == code) for code in range(codes.max() + 1))
    return np.stack([each[logits[:, each].argmax(axis=1)] for each in members], axis=1)


def reads_parts(space: Space) -> bool:
    """Whether a clause can be encoded. A caller's own encoder may know only whole texts."""
    return space.reads_any_text or isinstance(space.source, WordStatistics)


def _features(whole: Floats, clauses: Floats, owners: Ints) -> Floats:
    """Features × texts × codes. A text that wasn't split is its own best clause."""
    split, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
    second, first = np.hsplit(np.sort(whole, axis=1)[:, -2:], 2)
    best, behind, length = whole.copy(), whole - first, np.zeros_like(whole)
    best[split] = np.maximum.reduceat(clauses, firsts)
    behind[split] = np.maximum.reduceat(clauses - clauses.max(axis=1, keepdims=True), firsts)
    length[split] = np.log(counts)[:, None]
    lead = whole - np.where(whole == first, second, first)
    root = np.sqrt(np.maximum(whole + best, 0) / 2)
    return np.stack([np.ones_like(whole), whole, best, lead, behind, root, length])


def _probabilities(features: Floats, weights: Floats) -> Floats:
    logits = sum(map(np.multiply, features, weights))
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def _calibration(features: Floats, targets: Floats) -> Floats:
    """Logistic regression by Newton's method, with a normal prior around the usual weights."""
    rows = slice(None, None, 1 + targets.size // _MOST_PAIRS)
    pairs, weights = features[:, rows].reshape(len(features), -1).astype(float), USUAL_CALIBRATION
    for _ in range(50):
        found = _probabilities(pairs, weights)
        pull = _PRIOR_STRENGTH * (weights - USUAL_CALIBRATION)
        slope = pairs @ (targets[rows].ravel() - found) - pull
        curve = (pairs * (found * (1 - found))) @ pairs.T + _PRIOR_STRENGTH * np.eye(len(weights))
        step = np.linalg.solve(curve, slope)
        # Far from the best weights, a whole step can overshoot.
        weights = weights + step / max(1, abs(step).max())
        if abs(step).max() < 1e-3:
            break
    return weights

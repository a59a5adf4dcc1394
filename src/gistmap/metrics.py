"""Measures of clusterings, yes-or-no decisions, rankings and topics' words.

Labels are read by position. A ranking is one query's relevance grades in ranked order, and above 0
is relevant. Coherence follows Röder et al. (2015).
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer

from gistmap.feedback import InputError, check_count, listing, warn
from gistmap.numerics import Floats, Ints, unit_rows

Words = Iterable[Sequence[str]]

_EPSILON = 1e-12
_WINDOWS_AT_ONCE = 20_000


class Decisions(NamedTuple):
    precision: float
    recall: float
    f1: float


def purity(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> float:
    """The share of texts that belong to their topic's commonest class."""
    table = metrics.cluster.contingency_matrix(*_numbered(classes, topics), sparse=True)
    return float(table.max(axis=0).sum() / table.sum())


def nmi(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> float:
    """Mutual information, divided by the arithmetic mean of the two entropies."""
    return float(metrics.normalized_mutual_info_score(*_numbered(classes, topics)))


def accuracy(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> float:
    """The share of texts that are right under the best one-to-one map of topics to classes."""
    table = metrics.cluster.contingency_matrix(*_numbered(classes, topics))
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def precision_recall_f1(truth: Iterable[Any], predicted: Iterable[Any]) -> Decisions:
    """Score yes-or-no decisions, given as booleans or as 0 and 1. A ratio of 0 to 0 is 0."""
    labels = _end_to_end(truth, predicted)
    if others := set(labels) - {0, 1}:
        raise InputError(
            f"Decisions must be true or false, not {listing(sorted(others, key=str))}. "
            "Compare grades or scores with a threshold first."
        )
    sides = np.array(labels, bool).reshape(2, -1)
    found = metrics.precision_recall_fscore_support(*sides, average="binary", zero_division=0)
    return Decisions(*map(float, found[:3]))


def _end_to_end(truth: Iterable[Any], predicted: Iterable[Any]) -> list[Any]:
    """The true labels, then as many predicted ones."""
    truth, predicted = list(truth), list(predicted)
    if len(truth) != len(predicted) or not truth:
        raise InputError(
            f"There are {len(truth):,} true labels and {len(predicted):,} predicted ones. "
            "Give one of each for every item, and at least one item."
        )
    if not all(isinstance(label, Hashable) for label in truth + predicted):
        raise InputError("Give one label an item. For rows of shares, take .argmax(axis=1) first.")
    return truth + predicted


def _numbered(classes: Iterable[Hashable], topics: Iterable[Hashable]) -> Ints:
    """Two rows of numbers, since scikit-learn takes neither missing labels nor mixed types."""
    numbers: dict[Any, int] = {}
    labels = _end_to_end(classes, topics)
    # NaN doesn't equal itself, so each one would otherwise be a class of its own.
    labels = [None if isinstance(x, float | np.floating) and np.isnan(x) else x for x in labels]
    return np.reshape([numbers.setdefault(label, len(numbers)) for label in labels], (2, -1))


def mrr(rankings: Iterable[ArrayLike]) -> float:
    """The mean of 1 / the first relevant rank. A query with nothing relevant counts 0."""
    found = [np.flatnonzero(grades) for grades in _grades(rankings)]
    return float(np.mean([1 / (1 + ranks[0]) if len(ranks) else 0 for ranks in found]))


def precision_at_k(rankings: Iterable[ArrayLike], k: int) -> float:
    """The mean share of the first `k` ranks that are relevant. A missing rank is a miss."""
    k = check_count("k", k)
    return float(np.mean([np.count_nonzero(grades[:k]) / k for grades in _grades(rankings)]))


def ndcg(rankings: Iterable[ArrayLike], k: int | None = None) -> float:
    """The mean of Σ grade / log₂(rank + 1) over the first `k` ranks, as a share of the best sum.

    The best order is that of the same grades, so pass whole rankings, not their tops. A query
    with nothing relevant counts 0.
    """
    k = None if k is None else check_count("k", k)
    shares = [
        _discounted(grades[:k]) / _discounted(np.sort(grades)[::-1][:k]) if grades.any() else 0
        for grades in _grades(rankings)
    ]
    return float(np.mean(shares))


def _discounted(grades: Floats) -> float:
    return float((grades / np.log2(np.arange(len(grades)) + 2)).sum())


def _grades(rankings: Iterable[ArrayLike]) -> list[Floats]:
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


def topic_uniqueness(topics: Words) -> float:
    """TU (Nan et al., 2019): the share of distinct words among all the topics' top words."""
    words = [word for topic in _checked(topics, 1) for word in topic]
    return len(set(words)) / len(words)


def npmi(topics: Words, reference: Words, *, window: int = 10) -> float:
    """The mean NPMI of each topic's pairs of words, averaged over the topics: from −1 to 1.

    n(i, j) = ln((Pᵢⱼ + ε) / (Pᵢ Pⱼ)) / −ln(Pᵢⱼ + ε), where P is a share of the sliding windows
    over `reference`, a list of tokenised texts. A word that no text holds has n = 0.
    """
    return float(np.mean([pair_mean(each) for each in associations(topics, reference, window)]))


def c_v(topics: Words, reference: Words, *, window: int = 110) -> float:
    """C_V with γ = 1: how well each word's vector of NPMIs agrees with its topic's sum of them.

    Values compare only at the same reference texts and the same number of top words. Where
    most pairs never meet, as in short texts, unrelated words score high. So use a large reference,
    such as Wikipedia, or else `embedding_coherence`.
    """
    return float(np.mean([agreement(each) for each in associations(topics, reference, window)]))


def embedding_coherence(topics: Words, vectors: Mapping[str, Any]) -> float:
    """The mean cosine of each topic's pairs of words, averaged over the topics.

    `vectors` gives each word's vector. Centre them over the vocabulary first, and random words
    score 0.
    """
    found = _checked(topics, 2)
    if missing := sorted({word for topic in found for word in topic if word not in vectors}):
        raise InputError(f"vectors lacks {listing(missing)}. Give a vector for every top word.")
    units = (unit_rows(np.array([vectors[word] for word in topic], float)) for topic in found)
    return float(np.mean([pair_mean(rows @ rows.T) for rows in units]))


def pair_mean(table: Floats) -> float:
    """The mean of a symmetric table over the pairs of different words."""
    return float(table[np.triu_indices(len(table), 1)].mean())


def agreement(table: Floats) -> float:
    """One topic's C_V, from its table of NPMIs."""
    return float((unit_rows(table) @ unit_rows(table.sum(axis=0))).mean())


def _checked(topics: Words, fewest: int) -> list[list[str]]:
    found = list(_token_lists(topics, "topics"))
    if not found or min(map(len, found)) < fewest:
        raise InputError(f"Give at least one topic, and {fewest} or more words for each.")
    return found


def _token_lists(rows: Words, name: str) -> Iterator[list[str]]:
    for row in rows:
        if isinstance(row, str) or not isinstance(row, Iterable):
            raise InputError(
                f"{name} must hold lists of words, but holds {row!r:.60}. Split each into words."
            )
        yield list(row)


def associations(topics: Words, reference: Words, window: int) -> list[Floats]:
    """For each topic, the NPMI of its words with one another, and with themselves."""
    found, window = _checked(topics, 2), check_count("window", window, 2)
    numbers = {word: number for number, word in enumerate(dict.fromkeys(chain(*found)))}
    counter = CountVectorizer(analyzer=set(numbers).intersection, vocabulary=numbers)
    windows = (
        text[start : start + window]
        for text in _token_lists(reference, "reference")
        for start in range(max(1, len(text) - window + 1))
    )
    joint: Any = 0
    total = 0
    while batch := list(islice(windows, _WINDOWS_AT_ONCE)):
        holders = counter.transform(batch)
        joint, total = joint + holders.T @ holders, total + len(batch)
    if not total:
        raise InputError("reference holds no texts. Give the texts to count word pairs in.")
    if unseen := [word for word, seen in zip(numbers, joint.diagonal(), strict=True) if not seen]:
        warn(f"No reference text holds {listing(unseen)}. Their associations count as 0.")
    members = ([numbers[word] for word in topic] for topic in found)
    return [_normalised(joint[np.ix_(each, each)].toarray() / total) for each in members]


def _normalised(shares: Floats) -> Floats:
    chance = np.outer(shares.diagonal(), shares.diagonal())
    joint = shares + _EPSILON
    table = np.log(joint / np.where(chance > 0, chance, joint)) / -np.log(joint)
    # Words that are in every window always go together; the formula's ε would make that −1.
    return np.where(shares == 1, 1, table)

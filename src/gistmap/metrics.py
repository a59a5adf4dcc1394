"""Measures of clusterings, yes-or-no decisions, rankings and topics' words.

Labels are read by position. A ranking is one query's relevance grades in ranked order, and above 0
is relevant. Coherence follows Röder et al. (2015).
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gistmap.errors import InputError, check_count, listing
from gistmap.feedback import warn
from gistmap.numerics import Floats, Ints, unit_rows

__all__ = [
    "accuracy",
    "c_v",
    "embedding_coherence",
    "mrr",
    "ndcg",
    "nmi",
    "npmi",
    "precision_at_k",
    "precision_recall_f1",
    "purity",
    "topic_uniqueness",
]

Words = Iterable[Sequence[str]]

_EPSILON = 1e-12
# Bounds the memory: each token is listed once for every window that holds it.
_ENTRIES_AT_ONCE = 2_000_000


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
    from sklearn.metrics import precision_recall_fscore_support as measured

    found = measured(*np.array(sides, bool), average="binary", zero_division=0)
    return Decisions(*map(float, found[:3]))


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
    if k is not None:
        k = check_count("k", k)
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
    tables = associations(topics, reference, window)
    return float(np.mean([pair_mean(table) for table in tables]))


def c_v(topics: Words, reference: Words, *, window: int = 110) -> float:
    """C_V with γ = 1: how well each word's vector of NPMIs agrees with its topic's sum of them.

    Values compare only at the same reference texts and the same number of top words. Where
    most pairs never meet, as in short texts, unrelated words score high. So use a large reference,
    such as Wikipedia, or else `embedding_coherence`.
    """
    tables = associations(topics, reference, window)
    return float(np.mean([mean_agreement(table) for table in tables]))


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


def mean_agreement(table: Floats) -> float:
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
    numbers: dict[str, int] = {}
    members = [
        [numbers.setdefault(word, len(numbers)) for word in topic] for topic in _checked(topics, 2)
    ]
    window = check_count("window", window, 2)
    rows = np.concatenate([np.repeat(words, len(words)) for words in members])
    columns = np.concatenate([np.tile(words, len(words)) for words in members])
    joint, total = np.zeros(len(rows)), 0
    for batch in _batches(reference, numbers, window):
        holders = _windows(batch, window, len(numbers))
        total += holders.shape[0]
        joint += (holders.T @ holders)[rows, columns]
    if not total:
        raise InputError("reference holds no texts. Give the texts to count word pairs in.")
    seen = np.bincount(rows, joint) > 0
    if unseen := [word for word, number in numbers.items() if not seen[number]]:
        warn(f"No reference text holds {listing(unseen)}. Their associations count as 0.")
    parts = np.split(
        joint / total, np.cumsum([len(words) ** 2 for words in members[:-1]], dtype=int)
    )
    return [_normalised(part.reshape(isqrt(len(part)), -1)) for part in parts]


def _normalised(shares: Floats) -> Floats:
    chance = np.outer(shares.diagonal(), shares.diagonal())
    joint = shares + _EPSILON
    table = np.log(joint / np.where(chance > 0, chance, joint)) / -np.log(joint)
    # Words that are in every window always go together; the formula's ε would make that −1.
    return np.where(shares == 1, 1, table)


def _batches(reference: Words, numbers: dict[str, int], window: int) -> Iterator[list[list[int]]]:
    batch, entries = [], 0
    for text in _token_lists(reference, "reference"):
        batch.append([numbers.get(word, -1) for word in text])
        entries += 1 + len(text) * min(window, max(1, len(text) - window + 1))
        if entries >= _ENTRIES_AT_ONCE:
            yield batch
            batch, entries = [], 0
    if batch:
        yield batch


def _windows(texts: list[list[int]], window: int, width: int) -> Any:
    """A windows × words matrix with a 1 where the window holds the word. -1 is any other word."""
    from scipy import sparse

    lengths = np.array([len(text) for text in texts])
    counts = np.maximum(lengths - window + 1, 1)
    words = np.array([word for text in texts for word in text], int)
    kept = words >= 0
    owners, places = np.repeat(np.arange(len(texts)), lengths)[kept], _ranges(lengths)[kept]
    first = np.maximum(places - window + 1, 0)
    spans = np.minimum(places + 1, counts[owners]) - first
    rows = np.repeat((counts.cumsum() - counts)[owners] + first, spans) + _ranges(spans)
    cells = rows, np.repeat(words[kept], spans)
    holders = sparse.csc_array((np.ones(len(rows)), cells), (counts.sum(), width))
    holders.data[:] = 1
    return holders


def _ranges(lengths: Ints) -> Ints:
    """range(n) for each length n, end to end."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)

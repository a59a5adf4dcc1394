"""Score topics by their top words: coherence (Röder et al., 2015) and uniqueness."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gistmap.errors import InputError, check_count, listing
from gistmap.feedback import warn
from gistmap.numerics import Floats, Ints, unit_rows

Words = Iterable[Sequence[str]]

_EPSILON = 1e-12
# Bounds the memory: each token is listed once for every window that holds it.
_ENTRIES_AT_ONCE = 2_000_000


def topic_uniqueness(topics: Words) -> float:
    """TU (Nan et al., 2019): the share of distinct words among all the topics' top words."""
    words = [word for topic in _checked(topics, 1) for word in topic]
    return len(set(words)) / len(words)


def npmi(topics: Words, reference: Words, *, window: int = 10) -> float:
    """The mean NPMI of each topic's pairs of words, averaged over the topics: from −1 to 1.

    n(i, j) = ln((Pᵢⱼ + ε) / (Pᵢ Pⱼ)) / −ln(Pᵢⱼ + ε), where P is a share of the sliding windows
    over `reference`, a list of tokenised texts. A word that no text holds has n = 0.
    """
    tables = _associations(topics, reference, window)
    return float(np.mean([table[np.triu_indices(len(table), 1)].mean() for table in tables]))


def c_v(topics: Words, reference: Words, *, window: int = 110) -> float:
    """C_V with γ = 1: how well each word's vector of NPMIs agrees with its topic's sum of them.

    Values compare only at the same reference texts and the same number of top words.
    """
    tables = _associations(topics, reference, window)
    return float(np.mean([(unit_rows(n) @ unit_rows(n.sum(axis=0))).mean() for n in tables]))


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


def _associations(topics: Words, reference: Words, window: int) -> list[Floats]:
    """For each topic, the NPMI of its words with one another, and with themselves."""
    numbers: dict[str, int] = {}
    members = [
        [numbers.setdefault(word, len(numbers)) for word in topic] for topic in _checked(topics, 2)
    ]
    window = check_count("window", window, 2)
    together, total = [np.zeros((len(words), len(words))) for words in members], 0
    for batch in _batches(reference, numbers, window):
        holders = _windows(batch, window, len(numbers))
        total += holders.shape[0]
        for counts, words in zip(together, members, strict=True):
            counts += (holders[:, words].T @ holders[:, words]).toarray()
    if not total:
        raise InputError("reference holds no texts. Give the texts to count word pairs in.")
    seen = np.zeros(len(numbers), bool)
    for counts, words in zip(together, members, strict=True):
        seen[words] = counts.diagonal() > 0
    if unseen := [word for word, number in numbers.items() if not seen[number]]:
        warn(f"No reference text holds {listing(unseen)}. Their associations count as 0.")
    return [_normalised(counts / total) for counts in together]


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

"""Texts as sequences of term numbers, and as matrices of counts."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints
from gistmap.text.words import Analyzer, words


class TermSequences(NamedTuple):
    """Text `i` is the terms `ids[starts[i]:starts[i + 1]]`, in reading order."""

    ids: Ints
    starts: Ints
    vocabulary: list[str]

    def counts(self) -> sparse.csr_array:
        """A texts × terms matrix of float32 counts."""
        matrix = sparse.csr_array(
            (np.ones(len(self.ids), np.float32), self.ids.copy(), self.starts.copy()),
            shape=(len(self.starts) - 1, len(self.vocabulary)),
        )
        matrix.sum_duplicates()
        return matrix


class _Numbering(dict[str, int]):
    """Word as written → term number, or -1. Each distinct word is analysed once."""

    def __init__(self, analyzer: Analyzer, known: Mapping[str, int] | None) -> None:
        self.analyzer = analyzer
        self.known = known
        self.found: dict[str, int] = {}

    def __missing__(self, word: str) -> int:
        term = self.analyzer.term(word)
        if self.known is not None:
            number = self.known.get(term, -1)
        else:
            number = self.found.setdefault(term, len(self.found)) if term else -1
        self[word] = number
        return number


def term_sequences(
    texts: Iterable[str], analyzer: Analyzer, known: Mapping[str, int] | None = None
) -> TermSequences:
    """Number the texts' terms by first appearance, or keep only those that `known` numbers."""
    # No word spans a space, and splitting at spaces is far quicker than finding words. So words
    # are found once in each distinct piece.
    pieces: dict[str, int] = defaultdict(count().__next__)
    numbers, ends = array("i"), [0]
    for text in texts:
        numbers.extend(map(pieces.__getitem__, text.split()))
        ends.append(len(numbers))
    ids, starts, vocabulary = _find_terms(pieces, analyzer, known)
    lengths = np.diff(starts).astype(np.int32)[numbers]
    bounds = np.concatenate([[0], lengths.cumsum()])
    positions = np.repeat(starts[numbers] - bounds[:-1], lengths) + np.arange(bounds[-1])
    return TermSequences(ids[positions], bounds[ends], vocabulary)


def _find_terms(
    texts: Iterable[str], analyzer: Analyzer, known: Mapping[str, int] | None
) -> TermSequences:
    numbering = _Numbering(analyzer, known)
    numbers, ends = array("i"), [0]
    for text in texts:
        found = words(text) if known is None else analyzer.known_words(text, known)
        numbers.extend(map(numbering.__getitem__, found))
        ends.append(len(numbers))
    ids = np.asarray(numbers, np.int32)
    kept = np.flatnonzero(ids >= 0)
    starts = np.searchsorted(kept, ends)
    return TermSequences(ids[kept], starts, list(numbering.found if known is None else known))


def inverse_frequency(counts: sparse.csr_array) -> Floats:
    """The idf of each column."""
    return idf_of(np.bincount(counts.indices, minlength=counts.shape[1]), counts.shape[0])


def idf_of(frequency: Ints, total: int) -> Floats:
    """BM25's idf, from document frequencies: ln(1 + (N − df + .5) / (df + .5))."""
    return np.log1p((total - frequency + 0.5) / (frequency + 0.5)).astype(np.float32)


def tf_idf(counts: sparse.csr_array, idf: Floats) -> sparse.csr_array:
    """Rows of (1 + ln tf) · idf, scaled to length 1."""
    weights = (1 + np.log(counts.data)) * idf[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    lengths = np.sqrt(np.bincount(rows, np.square(weights), counts.shape[0]))
    weights = (weights / np.maximum(lengths, 1e-12)[rows]).astype(np.float32)
    return sparse.csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)

"""Texts as sequences of term numbers, and as matrices of counts."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints
from gistmap.text.words import Analyzer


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


def term_sequences(
    texts: Iterable[str], analyzer: Analyzer, known: Mapping[str, int] | None = None
) -> TermSequences:
    """Number the texts' terms by first appearance, or keep only those that `known` numbers."""
    new: dict[str, int] = defaultdict(count().__next__)

    # No word spans a space, and splitting at spaces is far quicker than finding words. So words
    # are found once in each distinct piece.
    @cache
    def numbered(piece: str) -> tuple[int, ...]:
        if known is None:
            return tuple(map(new.__getitem__, analyzer.terms(piece)))
        terms = map(analyzer.term, analyzer.known_words(piece, known))
        return tuple(known[term] for term in terms if term in known)

    numbers, ends = array("i"), [0]
    for text in texts:
        numbers.extend(chain.from_iterable(map(numbered, text.split())))
        ends.append(len(numbers))
    vocabulary = list(new if known is None else known)
    return TermSequences(np.asarray(numbers, np.int32), np.array(ends), vocabulary)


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

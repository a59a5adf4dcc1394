"""Texts as sequences of term numbers, as matrices of counts, and as phrases in any language."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints
from gistmap.text.words import Analyzer, words

_ADJACENT = re.compile("[ -]?")
# One short stop word may join two terms, as in "source of funds" or "Karte nicht erhalten".
_LINKED = re.compile(r"-| ?(?:[^\W\dA-Z_]{1,5} ?)?")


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


class ContentWord(NamedTuple):
    """A word that has a term: `text[start:end]`, after `place` other content words."""

    term: str
    start: int
    end: int
    place: int


def content_words(text: str, analyzer: Analyzer) -> list[ContentWord]:
    found: list[ContentWord] = []
    end = 0
    # Looking each word up again is quicker than asking the tokeniser for offsets.
    for word in words(text):
        start = text.find(word, end)
        end = start + len(word)
        if term := analyzer.term(word):
            found.append(ContentWord(term, start, end, len(found)))
    return found


def runs(text: str, chosen: Iterable[ContentWord], linked: bool = True) -> list[list[ContentWord]]:
    """Group some of a text's content words into runs. Unless `linked`, any stop word ends a run."""
    between = (_LINKED if linked else _ADJACENT).fullmatch
    found: list[list[ContentWord]] = []
    for word in chosen:
        last = found[-1][-1] if found else None
        if last and last.place + 1 == word.place and between(text, last.end, word.start):
            found[-1].append(word)
        else:
            found.append([word])
    return found


def phrases(
    text: str, analyzer: Analyzer, longest: int = 3, linked: bool = True
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every stretch of up to `longest` terms within a run: its terms, and its words as written."""
    for run in runs(text, content_words(text, analyzer), linked):
        for at, first in enumerate(run):
            terms: tuple[str, ...] = ()
            for last in run[at : at + longest]:
                terms += (last.term,)
                yield terms, text[first.start : last.end]

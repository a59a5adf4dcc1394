"""TF-IDF of word and character n-grams, which keep the exact wording that an encoder blurs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Ints
from gistmap.text.terms import idf_of, tf_idf
from gistmap.text.words import words

_CHARACTERS = 4
_WORD_WEIGHT = 0.15
_CHARACTER_WEIGHT = 0.35


class _Counts(NamedTuple):
    """Texts × n-grams."""

    matrix: sparse.csr_array
    ngrams: list[str]


class Ngrams:
    """The n-grams of some texts, whose own weights are `rows`. Stop words count: "not" matters."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = _count(texts)
        self._vectorisers = list(map(_Vectoriser, counts, (_WORD_WEIGHT, _CHARACTER_WEIGHT)))
        self.rows = self._weights(counts)

    def weigh(self, texts: Sequence[str]) -> sparse.csr_array:
        return self._weights(_count(texts))

    def _weights(self, counts: Sequence[_Counts]) -> sparse.csr_array:
        return sparse.hstack(list(map(_Vectoriser.weigh, self._vectorisers, counts)), format="csr")


class _Vectoriser:
    def __init__(self, counts: _Counts, weight: float) -> None:
        self._scale = np.float32(np.sqrt(weight))
        self._columns = {ngram: column for column, ngram in enumerate(counts.ngrams)}
        frequency = np.bincount(counts.matrix.indices, minlength=len(counts.ngrams) + 1)
        self._idf = idf_of(frequency, counts.matrix.shape[0])

    def weigh(self, counts: _Counts) -> sparse.csr_array:
        # Unknown n-grams count toward a text's length, or one known word would stand for it all.
        unknown, found = len(self._columns), counts.matrix
        columns = np.fromiter(map(self._columns.get, counts.ngrams, repeat(unknown)), np.int32)
        parts = found.data, columns[found.indices], found.indptr
        weights = tf_idf(sparse.csr_array(parts, (found.shape[0], unknown + 1)), self._idf)
        # In a fixed order, a text's products round alike in any batch.
        return (weights[:, :unknown] * self._scale).sorted_indices()


def _count(texts: Sequence[str]) -> tuple[_Counts, _Counts]:
    """Words with pairs of words, and then character n-grams. Each distinct word is cut once."""
    ids, rows, vocabulary = _numbered(
        [list(chain.from_iterable(map(_words, text.split()))) for text in texts]
    )
    size, is_pair = len(vocabulary), rows[1:] == rows[:-1]
    pairs, pair_ids = np.unique((ids[:-1] * size + ids[1:])[is_pair], return_inverse=True)
    spelt = [f"{vocabulary[each // size]} {vocabulary[each % size]}" for each in pairs.tolist()]
    of_words = _matrix(
        np.r_[rows, rows[1:][is_pair]], np.r_[ids, size + pair_ids], len(texts), size + len(pairs)
    )
    piece_ids, holders, pieces = _numbered(list(map(_character_ngrams, vocabulary)))
    of_pieces = of_words[:, :size] @ _matrix(holders, piece_ids, size, len(pieces))
    return _Counts(of_words, vocabulary + spelt), _Counts(of_pieces, pieces)


def _numbered(lists: Sequence[Sequence[str]]) -> tuple[Ints, Ints, list[str]]:
    """Each item's number, the list that it is in, and the distinct items."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(lists)), np.int64)
    return ids, np.repeat(np.arange(len(lists)), list(map(len, lists))), list(numbers)


def _matrix(rows: Ints, columns: Ints, *shape: int) -> sparse.csr_array:
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), cells), shape)


@lru_cache(50_000)
def _words(piece: str) -> list[str]:
    return words(piece.lower().replace("’", "'"))


@lru_cache(50_000)
def _character_ngrams(word: str) -> list[str]:
    spaced = f" {word} "
    starts = range(max(1, len(spaced) - _CHARACTERS + 1))
    return [spaced[start : start + _CHARACTERS] for start in starts]

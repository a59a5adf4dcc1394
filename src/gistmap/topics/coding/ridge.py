"""Kernel ridge regression on texts, with leave-one-out predictions in closed form.

k(a, b) = .5 (exp(2 (cos − 1)) − exp(−2)) + the product of their n-grams' weights. Unrelated texts
have a kernel near 0, so that an example moves only the texts that resemble it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, count, repeat
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from gistmap.feedback import stage
from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.numerics import Floats, Ints, blocks, by_blocks, column_dots, row_dots, steady_product
from gistmap.text.terms import idf_of, tf_idf
from gistmap.text.words import words

MOST_SUPPORT = 4000
_RIDGE = 0.2
_SHARPNESS = 2
_ROWS_A_BLOCK = 1024
_VECTOR_WEIGHT = np.float32(0.5 * np.exp(-_SHARPNESS))
_CHARACTERS = 4
_WORD_WEIGHT = 0.15
_CHARACTER_WEIGHT = 0.35


@dataclass(frozen=True)
class KernelRidge:
    """The support texts, with their unit vectors and a row of coefficients each.

    `ngrams` are those of the texts, if they are at hand from the fit.
    """

    texts: Sequence[str]
    vectors: Floats
    coefficients: Floats
    ngrams: "Ngrams | None" = field(default=None, compare=False)

    def predict(self, texts: Sequence[str], vectors: Floats) -> Floats:
        """A row doesn't depend on the other rows. Call this under `serial_blas`."""
        ngrams, weights, support = self._prepared

        def by_vectors(part: slice) -> Floats:
            return steady_product(
                _kernel(steady_product(vectors[part], support)), self.coefficients
            )

        return by_blocks(by_vectors, len(texts)) + ngrams.weigh(texts) @ weights

    @cached_property
    def _prepared(self) -> tuple["Ngrams", Floats, Floats]:
        ngrams = self.ngrams or Ngrams(self.texts)
        return ngrams, ngrams.rows.T @ self.coefficients, np.ascontiguousarray(self.vectors.T)

    def pack(self) -> Arrays:
        arrays = {"ridge.vectors": self.vectors, "ridge.coefficients": self.coefficients}
        return arrays | pack_strings("ridge.texts", self.texts)

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        texts = list(PackedStrings("ridge.texts", arrays))
        return cls(texts, np.array(arrays["ridge.vectors"]), np.array(arrays["ridge.coefficients"]))


class RidgeFit:
    """A fit of texts × outputs, which can leave any one of its rows out in closed form.

    With every text in `support` the fit is exact. With fewer it is Nyström's, whose memory doesn't
    grow with the texts. Use it under `serial_blas`.
    """

    def __init__(self, texts: Sequence[str], vectors: Floats, targets: Floats, support: Ints):
        from scipy.linalg import blas, cho_solve, cholesky, lapack

        self._texts, self._vectors, self._targets = texts, vectors, targets
        support_texts, size = [texts[each] for each in support], len(support)
        self._ngrams, self._support = Ngrams(support_texts), vectors[support]
        self._support_ngrams, own = self._ngrams.rows.T.tocsr(), self._ngrams.rows
        self._is_exact = size == len(texts)
        gram = by_blocks(lambda part: self._kernel(self._support[part], own[part]), size)
        if self._is_exact:
            gram.flat[:: size + 1] += _RIDGE
            factor = cholesky(gram.T, True, overwrite_a=True)
            self._factor, _ = lapack.strtri(factor, 1, overwrite_c=1)
            self._coefficients = self._factor.T @ (self._factor @ targets)
        else:
            # Texts that differ only in punctuation would make the system singular.
            gram.flat[:: size + 1] += 1e-2
            normal, right = (_RIDGE * gram.astype(np.float64)).T, np.zeros((size, targets.shape[1]))
            with stage("Learning", len(texts)) as advance:
                for part in blocks(len(texts), _ROWS_A_BLOCK):
                    rows = self._kernel_of(np.arange(part.start, part.stop))
                    normal = blas.dsyrk(1, rows.T, beta=1, c=normal, lower=1, overwrite_c=1)
                    right += rows.T @ targets[part]
                    advance(len(rows))
            self._factor = cholesky(normal, True, overwrite_a=True)
            self._coefficients = cho_solve((self._factor, True), right)
        coefficients = self._coefficients.astype(np.float32)
        self.ridge = KernelRidge(support_texts, self._support, coefficients, self._ngrams)

    def errors(self, rows: Ints) -> Floats:
        """Each row's targets, less what the other rows predict for it."""
        from scipy.linalg import solve_triangular

        if self._is_exact:
            return (self._coefficients / column_dots(self._factor, self._factor)[:, None])[rows]

        def of_part(part: slice) -> Floats:
            kernel = self._kernel_of(rows[part])
            leverage = np.square(solve_triangular(self._factor, kernel.T, lower=True)).sum(axis=0)
            errors = self._targets[rows[part]] - kernel @ self._coefficients
            return (errors / (1 - leverage[:, None])).astype(np.float32)

        return by_blocks(of_part, len(rows))

    def influence(self, rows: Ints, texts: Sequence[str], vectors: Floats) -> Floats:
        """Leaving out `rows[i]` takes this times its errors from the prediction for `texts[i]`."""
        from scipy.linalg import cho_solve

        def of_part(part: slice) -> Floats:
            distinct, at = np.unique(rows[part], return_inverse=True)
            if self._is_exact:
                pulls = self._factor[:, distinct].T @ self._factor
            else:
                pulls = cho_solve((self._factor, True), self._kernel_of(distinct).T).T
            kernel = self._kernel(vectors[part], self._ngrams.weigh(texts[part]))
            return row_dots(kernel, pulls[at]).astype(np.float32)

        return by_blocks(of_part, len(rows))

    def _kernel(self, vectors: Floats, ngrams: sparse.csr_array) -> Floats:
        return _kernel(vectors @ self._support.T) + (ngrams @ self._support_ngrams).toarray()

    def _kernel_of(self, rows: Ints) -> Floats:
        ngrams = self._ngrams.weigh([self._texts[each] for each in rows])
        return self._kernel(self._vectors[rows], ngrams).astype(np.float64)


def fit_ridge(
    texts: Sequence[str], vectors: Floats, targets: Floats, held_out: Ints, support: Ints
) -> tuple[KernelRidge, Floats]:
    """A `RidgeFit`'s regression, and its leave-one-out predictions for the rows `held_out`."""
    fit = RidgeFit(texts, vectors, targets, support)
    return fit.ridge, (targets[held_out] - fit.errors(held_out)).astype(np.float32)


def choose_support(weights: Floats, seed: int) -> Ints:
    """All the rows if an exact fit is quick, and otherwise a sample drawn by `weights`."""
    if len(weights) <= MOST_SUPPORT:
        return np.arange(len(weights))
    chances = weights.astype(float) / weights.sum(dtype=float)
    return np.sort(np.random.default_rng(seed).choice(len(weights), MOST_SUPPORT, False, chances))


def _kernel(cosines: Floats) -> Floats:
    return _VECTOR_WEIGHT * (np.exp(_SHARPNESS * cosines) - 1)


class _Counts(NamedTuple):
    """Texts × n-grams."""

    matrix: sparse.csr_array
    ngrams: list[str]


class Ngrams:
    """TF-IDF of word and character n-grams, which keep the exact wording that an encoder blurs.

    `rows` are the weights of the texts that it was made from. Stop words count: "not" matters.
    """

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

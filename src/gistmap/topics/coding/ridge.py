"""Kernel ridge regression on texts, with leave-one-out predictions in closed form.

k(a, b) = .5 (exp(2 (cos − 1)) − exp(−2)) + the product of their n-grams' weights. Unrelated texts
have a kernel near 0, so that an example moves only the texts that resemble it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from gistmap.feedback import stage
from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.numerics import Floats, Ints, blocks, by_blocks, column_dots, row_dots, steady_product
from gistmap.topics.coding.ngrams import Ngrams

MOST_SUPPORT = 4000
_RIDGE = 0.2
_SHARPNESS = 2
_ROWS_A_BLOCK = 1024
_VECTOR_WEIGHT = np.float32(0.5 * np.exp(-_SHARPNESS))


@dataclass(frozen=True)
class KernelRidge:
    """The support texts, with their unit vectors and a row of coefficients each.

    `ngrams` are those of the texts, if they are at hand from the fit.
    """

    texts: Sequence[str]
    vectors: Floats
    coefficients: Floats
    ngrams: Ngrams | None = field(default=None, compare=False)

    def predict(self, texts: Sequence[str], vectors: Floats) -> Floats:
        """A row doesn't depend on the other rows. Call this under `serial_blas`."""
        ngrams, weights, support = self._prepared

        def by_vectors(part: slice) -> Floats:
            return steady_product(
                _kernel(steady_product(vectors[part], support)), self.coefficients
            )

        return by_blocks(by_vectors, len(texts)) + ngrams.weigh(texts) @ weights

    @cached_property
    def _prepared(self) -> tuple[Ngrams, Floats, Floats]:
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
    """A `RidgeFit`'s regression, and what it predicts for each of `held_out` from the other rows."""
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

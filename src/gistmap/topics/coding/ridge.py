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
from gistmap.numerics import Floats, Ints, blocks, by_blocks, column_dots, steady_product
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


def fit_ridge(
    texts: Sequence[str], vectors: Floats, targets: Floats, held_out: Ints, support: Ints
) -> tuple[KernelRidge, Floats]:
    """Fit texts × outputs, and predict each of the rows `held_out` from all the others.

    With every text in `support` the fit is exact. With fewer it is Nyström's, whose memory doesn't
    grow with the texts. Call this under `serial_blas`.
    """
    from scipy.linalg import blas, cho_solve, cholesky, lapack, solve_triangular

    support_texts = [texts[each] for each in support]
    ngrams, support_vectors = Ngrams(support_texts), vectors[support]
    support_ngrams = ngrams.rows.T.tocsr()

    def kernel(rows: Floats, weights: sparse.csr_array) -> Floats:
        return _kernel(rows @ support_vectors.T) + (weights @ support_ngrams).toarray()

    def kernel_of(rows: Ints) -> Floats:
        found = kernel(vectors[rows], ngrams.weigh([texts[each] for each in rows]))
        return found.astype(np.float64)

    size = len(support)
    gram = by_blocks(lambda part: kernel(support_vectors[part], ngrams.rows[part]), size)
    if size == len(texts):
        gram.flat[:: size + 1] += _RIDGE
        inverse, _ = lapack.strtri(cholesky(gram.T, True, overwrite_a=True), 1, overwrite_c=1)
        coefficients = inverse.T @ (inverse @ targets)
        errors = (coefficients / column_dots(inverse, inverse)[:, None])[held_out]
    else:
        # Texts that differ only in punctuation would make the system singular.
        gram.flat[:: size + 1] += 1e-2
        normal, right = (_RIDGE * gram.astype(np.float64)).T, np.zeros((size, targets.shape[1]))
        with stage("Learning", len(texts)) as advance:
            for part in blocks(len(texts), _ROWS_A_BLOCK):
                rows = kernel_of(np.arange(part.start, part.stop))
                normal = blas.dsyrk(1, rows.T, beta=1, c=normal, lower=1, overwrite_c=1)
                right += rows.T @ targets[part]
                advance(len(rows))
        factor = cholesky(normal, True, overwrite_a=True)
        coefficients = cho_solve((factor, True), right)

        def held_out_errors(part: slice) -> Floats:
            rows = kernel_of(held_out[part])
            leverage = np.square(solve_triangular(factor, rows.T, lower=True)).sum(axis=0)
            return (targets[held_out[part]] - rows @ coefficients) / (1 - leverage[:, None])

        errors = by_blocks(held_out_errors, len(held_out))
    ridge = KernelRidge(support_texts, support_vectors, coefficients.astype(np.float32), ngrams)
    return ridge, (targets[held_out] - errors).astype(np.float32)


def choose_support(weights: Floats, seed: int) -> Ints:
    """All the rows if an exact fit is quick, and otherwise a sample drawn by `weights`."""
    if len(weights) <= MOST_SUPPORT:
        return np.arange(len(weights))
    chances = weights.astype(float) / weights.sum(dtype=float)
    return np.sort(np.random.default_rng(seed).choice(len(weights), MOST_SUPPORT, False, chances))


def _kernel(cosines: Floats) -> Floats:
    return _VECTOR_WEIGHT * (np.exp(_SHARPNESS * cosines) - 1)

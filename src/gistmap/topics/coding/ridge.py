"""Kernel ridge regression on texts, with leave-one-out predictions in closed form.

k(a, b) = .5 (exp(2 (cos − 1)) − exp(−2)) + the product of their n-grams' weights. Unrelated texts
have a kernel near 0, so that an example moves only the texts that resemble it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, count, pairwise
from typing import Self

import numpy as np
from scipy import sparse

from gistmap.feedback import stage
from gistmap.io.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import ROWS_A_BLOCK, Floats, Ints, blocks, by_blocks, row_dots, steady_product
from gistmap.text.words import idf_of, tf_idf, words

MOST_SUPPORT = 4000
_RIDGE = 0.2


@dataclass(frozen=True)
class KernelRidge:
    """The support texts, with their unit vectors and a row of coefficients each."""

    texts: Sequence[str]
    vectors: Floats
    coefficients: Floats

    def predict(self, texts: Sequence[str], vectors: Floats) -> Floats:
        """A row doesn't depend on the other rows. Call this under `serial_blas`."""
        ngrams, weights, support = self._prepared

        def of_part(part: slice) -> Floats:
            kernel = _kernel(steady_product(vectors[part], support))
            return steady_product(kernel, self.coefficients) + ngrams.weigh(texts[part]) @ weights

        return by_blocks(of_part, len(texts))

    @cached_property
    def _prepared(self) -> tuple["Ngrams", Floats, Floats]:
        ngrams = Ngrams(self.texts)
        return ngrams, ngrams.columns @ self.coefficients, np.ascontiguousarray(self.vectors.T)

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
        from scipy.linalg import cholesky, get_lapack_funcs

        self._texts, self._vectors, self._targets = texts, vectors, targets
        support_texts, size = [texts[each] for each in support], len(support)
        self._ngrams, self._support = Ngrams(support_texts), vectors[support]
        self._is_exact = size == len(texts)
        system, right = by_blocks(lambda part: self._kernel_of(support[part]), size), targets
        # In Nyström's fit, texts that differ only in punctuation would make the system singular.
        system.flat[:: size + 1] += _RIDGE if self._is_exact else 1e-2
        if not self._is_exact:
            system, right = _RIDGE * system.astype(float), np.zeros((size, targets.shape[1]))
            with stage("Learning", len(texts)) as advance:
                for part in blocks(len(texts), ROWS_A_BLOCK):
                    rows = self._kernel_of(np.r_[part]).astype(float)
                    system += rows.T @ rows
                    right += rows.T @ targets[part]
                    advance(len(rows))
        factor = cholesky(system.T, overwrite_a=True)
        self._inverse, _ = get_lapack_funcs("potri", [factor])(factor, overwrite_c=True)
        self._inverse += np.triu(self._inverse, 1).T
        coefficients = (self._inverse @ right).astype(np.float32)
        self.ridge = KernelRidge(support_texts, self._support, coefficients)

    def errors(self, rows: Ints) -> Floats:
        """Each row's targets, less what the other rows predict for it."""
        if self._is_exact:
            return self.ridge.coefficients[rows] / self._inverse.diagonal()[rows, None]

        def of_part(part: slice) -> Floats:
            kernel = self._kernel_of(rows[part])
            leverage = row_dots(kernel @ self._inverse, kernel).astype(np.float32)[:, None]
            return (self._targets[rows[part]] - kernel @ self.ridge.coefficients) / (1 - leverage)

        return by_blocks(of_part, len(rows))

    def influence(self, rows: Ints, texts: Sequence[str], vectors: Floats) -> Floats:
        """Leaving out `rows[i]` takes this times its errors from the prediction for `texts[i]`."""

        def of_part(part: slice) -> Floats:
            own, at = np.unique(rows[part], return_inverse=True)
            pulls = self._inverse.T[own] if self._is_exact else self._kernel_of(own) @ self._inverse
            return row_dots(self._kernel(texts[part], vectors[part]), pulls[at]).astype(np.float32)

        return by_blocks(of_part, len(rows))

    def _kernel(self, texts: Sequence[str], vectors: Floats) -> Floats:
        by_wording = self._ngrams.weigh(texts) @ self._ngrams.columns
        return _kernel(vectors @ self._support.T) + by_wording.toarray()

    def _kernel_of(self, rows: Ints) -> Floats:
        return self._kernel([self._texts[each] for each in rows], self._vectors[rows])


def _kernel(cosines: Floats) -> Floats:
    return np.float32(0.5 * np.exp(-2)) * (np.exp(2 * cosines) - 1)


class Ngrams:
    """TF-IDF of word and character n-grams, which keep the exact wording that an encoder blurs.

    `columns` are the weights of the texts that it was made from. Stop words count: "not" matters.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._kinds, written = [], _words(texts)
        for cut, weight in ((_word_ngrams, 0.15), (_character_ngrams, 0.35)):
            counts, known = _count(map(cut, written), {})
            idf = idf_of(np.bincount(counts.indices, minlength=len(known) + 1), len(texts))
            self._kinds.append((cut, np.float32(np.sqrt(weight)), known, idf))
        self.columns = self.weigh(texts).T.tocsr()

    def weigh(self, texts: Sequence[str]) -> sparse.csr_array:
        parts, written = [], _words(texts)
        for cut, scale, known, idf in self._kinds:
            # Unknown n-grams count toward a text's length, or one known word would stand for all.
            counts, seen = _count(map(cut, written), known)
            weights = tf_idf(counts, np.pad(idf, (0, len(seen) - len(known)), "edge"))
            parts.append(weights[:, : len(known)] * scale)
        return sparse.hstack(parts, format="csr")


def _count(
    texts: Iterable[Iterable[object]], known: Mapping[object, int]
) -> tuple[sparse.csr_array, Mapping[object, int]]:
    """Texts × n-grams, and each n-gram's column. New ones come after the `known`."""
    columns = defaultdict(count(len(known)).__next__, known)
    rows = [list(map(columns.__getitem__, each)) for each in texts]
    found, starts = np.fromiter(chain.from_iterable(rows), "i4"), np.cumsum([0, *map(len, rows)])
    cells = np.ones(len(found), np.float32), found, starts.astype("i4")
    counts = sparse.csr_array(cells, (len(rows), len(columns)))
    counts.sum_duplicates()
    return counts, columns


def _word_ngrams(found: list[str]) -> Iterator[object]:
    return chain(found, pairwise(found))


def _character_ngrams(found: list[str]) -> Iterator[object]:
    return chain.from_iterable(map(_runs_of_four, found))


@lru_cache(50_000)
def _runs_of_four(word: str) -> list[str]:
    return [f" {word} "[at : at + 4] for at in range(max(1, len(word) - 1))]


def _words(texts: Sequence[str]) -> list[list[str]]:
    return [words(text.lower().replace("’", "'")) for text in texts]

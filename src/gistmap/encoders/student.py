"""A student of the encoder: ridge regression from a text's token counts to its vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from gistmap.encoders.encoder import Encoder
from gistmap.io.store import Arrays
from gistmap.numerics import Bools, Floats, Ints, blocks, column_dots, largest, map_blocks

_MOST_TOKENS = 40_000
_MOST_COUNTED = 200_000
_TEXTS_AT_ONCE = 50_000
_MAP_RIDGE = 3
_RIDGE = 0.5
_STEPS = 8
_ROUNDS = 5
# Some of an encoder's dimensions are always 0, and so are their sums, which are divided by.
_TINY = np.float32(1e-20)


@dataclass(frozen=True)
class TokenWeights:
    """The sorted ids of the tokens that a student knows, and the weight of each."""

    ids: Ints
    weights: Floats

    @classmethod
    def of(cls, encoder: Encoder, texts: Sequence[str]) -> Self:
        texts, uses = texts[:: 1 + len(texts) // _MOST_COUNTED], np.zeros(0, int)
        for part in blocks(len(texts), _TEXTS_AT_ONCE):
            found = np.bincount(encoder.token_counts(texts[part]).indices, minlength=len(uses))
            uses = found + np.pad(uses, (0, len(found) - len(uses)))
        ids = np.sort(largest(uses.astype(float), min(_MOST_TOKENS, int((uses > 0).sum()))))
        return cls(ids, np.sqrt(1 + np.log(len(texts) / uses[ids])).astype(np.float32))

    def features(self, encoder: Encoder, texts: Sequence[str]) -> tuple[sparse.csr_array, Bools]:
        """A unit row for each text, and whether the text has known tokens and no others."""
        counts = encoder.token_counts(texts)
        rows = np.repeat(np.arange(len(texts)), np.diff(counts.indptr))
        columns = self.ids.searchsorted(counts.indices) % len(self.ids)
        values = counts.data * self.weights[columns] * (self.ids[columns] == counts.indices)
        lengths = np.sqrt(np.bincount(rows, values**2, len(texts)))
        is_known = (lengths > 0) & (np.bincount(rows, values == 0, len(texts)) == 0)
        values = (values / np.maximum(lengths, 1)[rows]).astype(np.float32)
        shape = len(texts), len(self.ids)
        return sparse.csr_array((values, columns, counts.indptr), shape), is_known


@dataclass(frozen=True)
class Student:
    """`table` has a row for each of the tokens, in the half precision that is saved."""

    tokens: TokenWeights
    table: Floats

    @classmethod
    def fit(
        cls, encoder: Encoder, tokens: TokenWeights, texts: Sequence[str], vectors: Floats
    ) -> Self:
        """Learn from the encoder's `vectors` of the `texts`. Call this under `serial_blas`.

        Each token starts from its vector as a text by itself, which places even those that these
        texts lack. A first regression maps all those vectors alike, and a second moves each token.
        """
        features = tokens.features(encoder, texts)[0]
        alone = encoder.encode_lone_tokens(tokens.ids)
        alone -= alone.mean(axis=0)
        means = features @ alone
        identity = np.eye(means.shape[1], dtype=np.float32)
        gram, cross = means.T @ means, means.T @ vectors
        # With few texts the map stays near a plain scaling.
        scale = np.trace(cross - np.outer(means.sum(axis=0), vectors.mean(axis=0)))
        scale /= max(np.trace(gram), 1)
        del means
        table = alone @ np.linalg.solve(
            gram + _MAP_RIDGE * identity, cross + _MAP_RIDGE * scale * identity
        )
        table += _ridge(features, vectors - features @ table)
        return cls(tokens, table.astype(np.float16))

    def encode(self, encoder: Encoder, texts: Sequence[str]) -> tuple[Floats, Bools]:
        """An estimate of each text's vector, and whether the student knows all of its tokens."""
        features, is_known = self.tokens.features(encoder, texts)
        return features @ self._table, is_known

    def pack(self) -> Arrays:
        return {
            "student.ids": self.tokens.ids,
            "student.weights": self.tokens.weights,
            "student.table": self.table,
        }

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        ids, weights, table = (
            np.array(arrays[f"student.{name}"]) for name in ("ids", "weights", "table")
        )
        return cls(TokenWeights(ids, weights), table)

    @cached_property
    def _table(self) -> Floats:
        return self.table.astype(np.float32)


def most_instructive(features: sparse.csr_array, count: int, seed: int) -> Ints:
    """The rows worth encoding: half at random, then those whose tokens were seen least."""
    chosen = np.zeros(features.shape[0], bool)
    chosen[np.random.default_rng(seed).permutation(len(chosen))[: count // 2]] = True
    squares = features.power(2)
    for rounds_left in range(_ROUNDS, 0, -1):
        seen = np.bincount(features[chosen].indices, minlength=features.shape[1])
        novelty = np.where(chosen, -1, squares @ (1 / (1 + seen)))
        chosen[largest(novelty, (count - int(chosen.sum())) // rounds_left)] = True
    return np.flatnonzero(chosen)


def _ridge(features: sparse.csr_array, targets: Floats) -> Floats:
    """Conjugate gradients with Jacobi's preconditioner, for all the columns at once."""
    seen = np.unique(features.indices)
    whole = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    features = features[:, seen]
    transposed = features.T.tocsr()
    diagonal = (features.power(2).sum(axis=0) + _RIDGE).astype(np.float32)[:, None]

    def solve(strip: slice) -> None:
        residual = transposed @ targets[:, strip]
        solution, direction = np.zeros_like(residual), residual / diagonal
        size = column_dots(residual, direction)
        for _ in range(_STEPS):
            image = transposed @ (features @ direction) + _RIDGE * direction
            step = size / (column_dots(direction, image) + _TINY)
            solution += step * direction
            residual -= step * image
            scaled = residual / diagonal
            before, size = size, column_dots(residual, scaled)
            direction = scaled + size / (before + _TINY) * direction
        whole[seen, strip] = solution

    # Strips of columns fit the processor's cache.
    map_blocks(solve, blocks(targets.shape[1], 64))
    return whole

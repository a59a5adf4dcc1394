"""The vectors that the stages of a run share."""

from collections.abc import Callable, Sequence

import numpy as np

from gistmap.numerics import Floats, Ints

_MOST_HELD = 50_000


class TextVectors:
    """Indexes like an array with a row for each text, and encodes a text when it is first needed.

    The first 50,000 vectors are held. Beyond those, a large input streams, unless
    `hold_all` is set.
    """

    def __init__(
        self,
        texts: Sequence[str],
        encode: Callable[[Sequence[str]], Floats],
        hold_all: bool = False,
    ) -> None:
        self._texts, self._encode = texts, encode
        self._room = len(texts) if hold_all else min(len(texts), _MOST_HELD)
        self._slots = np.full(len(texts), -1, np.int32)
        self._held: Floats | None = None
        self._count = 0

    def __getitem__(self, key: slice | Ints) -> Floats:
        positions = np.arange(*key.indices(len(self._texts))) if isinstance(key, slice) else key
        slots = self._slots[positions]
        if self._held is not None and (slots >= 0).all():
            return self._held[slots]
        fresh = self._encode([self._texts[each] for each in positions[slots < 0]])
        held = self.hold(positions[slots < 0], fresh)
        if (slots < 0).all():
            return fresh
        vectors = held[slots]
        vectors[slots < 0] = fresh
        return vectors

    def hold(self, positions: Ints, vectors: Floats) -> Floats:
        """Take vectors that a stage has worked out, as far as there is room."""
        if self._held is None:
            self._held = np.empty((self._room, vectors.shape[1]), np.float32)
        _, firsts = np.unique(positions, return_index=True)
        new = firsts[self._slots[positions[firsts]] < 0][: len(self._held) - self._count]
        slots = self._count + np.arange(len(new))
        self._slots[positions[new]], self._held[slots] = slots, vectors[new]
        self._count += len(new)
        return self._held


class SomeVectors(TextVectors):
    """The vectors of some of the texts. What either encodes, both have."""

    def __init__(self, whole: TextVectors, positions: Ints) -> None:
        self._whole, self._positions = whole, positions

    def __getitem__(self, key: slice | Ints) -> Floats:
        return self._whole[self._positions[key]]

    def hold(self, positions: Ints, vectors: Floats) -> Floats:
        return self._whole.hold(self._positions[positions], vectors)

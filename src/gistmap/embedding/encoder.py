"""Texts in, unit vectors out, through the cache."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gistmap.embedding.cache import MemoryCache, VectorCache
from gistmap.errors import InputError
from gistmap.feedback import stage
from gistmap.numerics import Floats, blocks, unit_rows

# Each step ends in the cache, so this is the most that a killed run loses.
_CHARACTERS_A_STEP = 150_000
_TEXTS_A_LOOKUP = 2048


class EncoderIdentity(NamedTuple):
    """All that decides a vector. It is saved with a model, and is part of the cache's key."""

    name: str
    revision: str
    precision: str

    def pack(self) -> dict[str, Any]:
        return {"name": self.name, "revision": self.revision, "precision": self.precision}

    @classmethod
    def unpack(cls, data: Mapping[str, Any]) -> Self:
        return cls(data["name"], data["revision"], data["precision"])


OWN_ENCODER = EncoderIdentity("own", "", "")


class Encoder:
    def __init__(
        self,
        identity: EncoderIdentity,
        compute: Callable[[list[str]], Any],
        *,
        multilingual: bool,
        cache: VectorCache | None = None,
    ) -> None:
        self.identity = identity
        self.multilingual = multilingual
        self._compute = compute
        self._cache = cache or MemoryCache()

    def encode(self, texts: Sequence[str], what: str = "texts") -> Floats:
        """One float32 row of length 1 for each text. Copies of a text are encoded once."""
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(text, len(numbers)) for text in texts]
        distinct = list(numbers) or [""]
        vectors: Floats | None = None
        with stage(f"Encoding {what}", len(distinct)) as advance:
            for part in blocks(len(distinct), _TEXTS_A_LOOKUP):
                found = self._encode_distinct(distinct[part], advance)
                if vectors is None:
                    vectors = np.empty((len(distinct), found.shape[1]), np.float32)
                vectors[part] = found
        assert vectors is not None
        return vectors if len(rows) == len(distinct) else vectors[rows]

    def _encode_distinct(self, texts: list[str], advance: Callable[[int], object]) -> Floats:
        found = self._cache.get(texts)
        advance(len(found))
        absent = (each for each in range(len(texts)) if each not in found)
        # Texts of like lengths fill each other's batches.
        missing = np.array(sorted(absent, key=lambda each: len(texts[each])), int)
        steps = np.cumsum([len(texts[each]) for each in missing]) // _CHARACTERS_A_STEP
        for step in np.unique(steps):
            positions = missing[steps == step].tolist()
            batch = [texts[each] for each in positions]
            vectors = as_vectors(self._compute(batch), len(batch), "The encoder's output")
            self._cache.put(batch, vectors)
            found.update(zip(positions, vectors, strict=True))
            advance(len(batch))
        return np.array([found[each] for each in range(len(texts))])


def as_vectors(vectors: Any, count: int, name: str = "vectors") -> Floats:
    """Check vectors from outside, and return them as a copy with float32 rows of length 1."""
    try:
        array = np.asarray(vectors.toarray() if hasattr(vectors, "toarray") else vectors, "float32")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, with one row a text.") from None
    if array.ndim != 2 or len(array) != count or array.shape[1] == 0:
        raise InputError(
            f"{name} must have one row for each text ({count:,}), not the shape {array.shape}."
        )
    if not np.isfinite(array).all():
        row = np.flatnonzero(~np.isfinite(array).all(axis=1))[0]
        raise InputError(f"{name} holds NaN or infinity, first in row {row}. Replace those values.")
    return unit_rows(np.ascontiguousarray(array))

"""Texts in, unit vectors out: through a bounded disk cache, and shared by a run's stages."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from platformdirs import user_cache_path
from scipy import sparse

from gistmap.encoders.transformer import Tokens, Transformer
from gistmap.feedback import InputError, stage, warn
from gistmap.numerics import Floats, Ints, blocks, unit_rows

_BYTES_IN_MEMORY = 100_000_000
_KEYS_A_QUERY = 900
# The journal is SQLite's plain one. WAL needs shared memory, which a network share doesn't have.
_SCHEMA = """
    PRAGMA page_size = 8192;
    PRAGMA journal_mode = DELETE;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB NOT NULL UNIQUE, day INTEGER, vector BLOB);
    CREATE INDEX IF NOT EXISTS by_day ON vectors (day);
"""
_EVICT = """DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY day LIMIT 50) AND
    (SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count) * 8192 > ?"""
# Each step ends in the cache, so this is the most that a killed run loses.
_CHARACTERS_A_STEP = 150_000
_TEXTS_A_LOOKUP = 2048

# Some models take a prompt, which differs between the two sides of a search.
Role = Literal["query", "passage"]
Digest = Callable[[list[str], Tokens], list[bytes]]
_MOST_HELD = 50_000


class MemoryCache:
    """Stands in for the disk cache, so that one job doesn't encode a text at each of its steps."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], bytes] = {}
        self._size = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return MemoryCache, ()

    def read(self, kind: str, texts: Sequence[str]) -> dict[str, bytes]:
        return {text: self._entries[kind, text] for text in texts if (kind, text) in self._entries}

    def write(self, kind: str, entries: Mapping[str, bytes]) -> None:
        if self._size < _BYTES_IN_MEMORY:
            self._entries.update(((kind, text), entry) for text, entry in entries.items())
            self._size += sum(map(len, entries.values()))


class VectorCache:
    """Entries by a hash of the encoder's identity, their kind and the text.

    Each ends in a checksum, since SQLite doesn't notice damage inside a value.
    A cache that can't be used costs only time, so a fault gives one warning and turns it off.
    """

    def __init__(self, identity: str) -> None:
        self._salt = blake2b(identity.encode()).digest()
        folder = Path(os.environ.get("GISTMAP_CACHE") or user_cache_path("gistmap"))
        self._path, self._is_broken = folder / "vectors.sqlite", False
        if not (megabytes := os.environ.get("GISTMAP_CACHE_MB", "2000")).isdecimal():
            raise InputError(f"GISTMAP_CACHE_MB must be a whole number, not {megabytes!r}.")
        self._limit = int(megabytes) * 1_000_000

    def read(self, kind: str, texts: Sequence[str]) -> dict[str, bytes]:
        """The entries found, by text."""
        by_key, found = {self._key(kind, text): text for text in texts}, dict[str, bytes]()

        def select(database: sqlite3.Connection, today: int) -> None:
            keys, rows = list(by_key), []
            for part in blocks(len(keys), _KEYS_A_QUERY):
                marks = ",".join("?" * len(keys[part]))
                query = f"SELECT key, day, CAST(vector AS BLOB) FROM vectors WHERE key IN ({marks})"
                rows += database.execute(query, keys[part]).fetchall()
            for key, _, stored in rows:
                if stored and stored == _checked(key, entry := stored[:-4]):
                    found[by_key[key]] = entry
            stale = [(today, key) for key, day, _ in rows if day != today]
            database.executemany("UPDATE vectors SET day = ? WHERE key = ?", stale)
            if len(found) < len(rows):
                warn(f"The cache {self._path} holds damaged entries, which are encoded again.")

        self._transact(select)
        return found

    def write(self, kind: str, entries: Mapping[str, bytes]) -> None:
        """Past the limit, the entries that were used longest ago make room."""

        def insert(database: sqlite3.Connection, today: int) -> None:
            keyed = ((self._key(kind, text), entry) for text, entry in entries.items())
            rows = [(key, today, _checked(key, entry)) for key, entry in keyed]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            while database.execute(_EVICT, [self._limit]).rowcount:
                pass

        self._transact(insert)

    def _key(self, kind: str, text: str) -> bytes:
        return blake2b(f"{kind}\0{text}".encode(), digest_size=16, key=self._salt).digest()

    def _transact(self, work: Callable[[sqlite3.Connection, int], None]) -> None:
        if self._is_broken:
            return
        try:
            # Words can be guessed back from what is cached, so only its owner may read it.
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not os.environ.get("GISTMAP_CACHE"):
                self._path.parent.chmod(0o700)
            if not self._path.exists():
                self._path.touch(0o600)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.executescript(_SCHEMA)
                work(database, int(time.time() // 86_400))
        except (OSError, sqlite3.Error) as error:
            self._is_broken = True
            warn(
                f"Going on without the vector cache {self._path} ({error}). "
                "Delete that file, or set GISTMAP_CACHE to a folder that you can write to."
            )


def _checked(key: bytes, entry: bytes) -> bytes:
    return entry + zlib.crc32(entry, zlib.crc32(key)).to_bytes(4, "little")


class EncoderIdentity(NamedTuple):
    """All that decides a vector. It is saved with a model, and is part of the cache's key."""

    name: str
    revision: str
    precision: str
    query_prompt: str = ""
    passage_prompt: str = ""
    max_tokens: int | None = None
    pooling: str | None = None

    def pack(self) -> dict[str, Any]:
        data = self._asdict()
        prompts = {role: data.pop(f"{role}_prompt") for role in ("query", "passage")}
        return data | {"prompts": prompts}

    @classmethod
    def unpack(cls, data: Mapping[str, Any]) -> Self:
        prompts = data["prompts"]["query"], data["prompts"]["passage"]
        weights = data["name"], data["revision"], data["precision"]
        return cls(*weights, *prompts, data["max_tokens"], data["pooling"])


OWN_ENCODER = EncoderIdentity("own", "", "")


@dataclass(eq=False)
class Encoder:
    identity: EncoderIdentity
    _compute: Callable[..., Any]
    multilingual: bool
    _cache: VectorCache | MemoryCache = field(default_factory=MemoryCache)

    @property
    def has_tokens(self) -> bool:
        return isinstance(self._compute, Transformer)

    def encode(self, texts: Sequence[str], what: str = "texts", *, role: Role = "query") -> Floats:
        """One float32 row of length 1 for each text. Copies of a text are encoded once."""
        return self._encode(texts, what, role, {})[0]

    def encode_digests(
        self, texts: Sequence[str], what: str, kind: str, digest: Digest, *, role: Role = "query"
    ) -> tuple[Floats, list[bytes]]:
        """The vectors of `encode`, and what `digest` makes of each text's token states.

        The states are too large to keep, so it is the digests that are cached, under `kind`.
        """
        vectors, entries, rows = self._encode(texts, what, role, {kind: digest})
        return vectors, [entries[row] for row in rows]

    def encode_tokens(self, texts: Sequence[str], *, role: Role = "query") -> tuple[Floats, Tokens]:
        """The vectors and the states of a few texts' own tokens, without the cache."""
        assert isinstance(self._compute, Transformer), "A caller's own encoder has no tokens."
        output, tokens = self._compute.with_tokens(texts, self._prompt(role))
        return as_vectors(output, len(texts), "The encoder's output"), tokens

    def token_counts(self, texts: Sequence[str]) -> sparse.csr_array:
        """Texts × token ids, as wide as the largest id needs."""
        assert isinstance(self._compute, Transformer), "A caller's own encoder has no tokens."
        ids = self._compute.token_ids(texts)
        flat, starts = np.fromiter(chain(*ids), np.int32), np.cumsum([0, *map(len, ids)])
        shape = len(texts), flat.max(initial=0) + 1
        counts = sparse.csr_array((np.ones(len(flat), np.float32), flat, starts), shape)
        counts.sum_duplicates()
        return counts

    def encode_lone_tokens(self, ids: Ints) -> Floats:
        """A unit vector for each token by itself, without the cache."""
        assert isinstance(self._compute, Transformer), "A caller's own encoder has no tokens."
        return unit_rows(self._compute.lone_tokens(ids, self._prompt("query")))

    def _prompt(self, role: Role) -> str:
        return self.identity.query_prompt if role == "query" else self.identity.passage_prompt

    def _encode(
        self, texts: Sequence[str], what: str, role: Role, digests: Mapping[str, Digest]
    ) -> tuple[Floats, list[bytes], list[int]]:
        """The vectors, the distinct texts' digests, and each text's row among those."""
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(text, len(numbers)) for text in texts]
        distinct = list(numbers) or [""]
        vectors: Floats | None = None
        entries: list[bytes] = []
        with stage(f"Encoding {what}", len(distinct)) as advance:
            for part in blocks(len(distinct), _TEXTS_A_LOOKUP):
                packed, *others = self._entries(distinct[part], role, digests, advance)
                found = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), -1)
                if vectors is None:
                    vectors = np.empty((len(distinct), found.shape[1]), np.float32)
                vectors[part] = found
                entries.extend(chain(*others))
        assert vectors is not None
        return vectors if len(rows) == len(distinct) else vectors[rows], entries, rows

    def _entries(
        self,
        texts: list[str],
        role: Role,
        digests: Mapping[str, Digest],
        advance: Callable[[int], object],
    ) -> list[list[bytes]]:
        """Each kind's entry for each text: from the cache, or else computed and put there."""
        kinds = [f"{kind} {self._prompt(role)}" for kind in ("vector", *digests)]
        found = [self._cache.read(kind, texts) for kind in kinds]
        # Texts of like lengths fill each other's batches.
        missing = sorted((text for text in texts if any(text not in e for e in found)), key=len)
        advance(len(texts) - len(missing))
        steps = np.cumsum(list(map(len, missing))) // _CHARACTERS_A_STEP
        for step in np.unique(steps):
            batch = missing[steps.searchsorted(step) : steps.searchsorted(step, "right")]
            computed = self._compute_entries(batch, role, digests)
            for kind, held, entries in zip(kinds, found, computed, strict=True):
                self._cache.write(kind, fresh := dict(zip(batch, entries, strict=True)))
                held.update(fresh)
            advance(len(batch))
        return [[held[text] for text in texts] for held in found]

    def _compute_entries(
        self, texts: list[str], role: Role, digests: Mapping[str, Digest]
    ) -> list[list[bytes]]:
        if digests:
            vectors, tokens = self.encode_tokens(texts, role=role)
            others = [digest(texts, tokens) for digest in digests.values()]
        else:
            prompt, others = self._prompt(role), []
            output = self._compute(texts, prompt) if prompt else self._compute(texts)
            vectors = as_vectors(output, len(texts), "The encoder's output")
        return [[vector.tobytes() for vector in vectors.astype("<f4")], *others]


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

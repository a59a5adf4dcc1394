"""A disk cache of vectors, bounded in size, that several runs can share."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.numerics import Floats, blocks

_DEFAULT_MEGABYTES = 2000
_BYTES_IN_MEMORY = 100_000_000
_KEYS_A_QUERY = 900
_SCHEMA = """
    PRAGMA page_size = 8192;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB NOT NULL UNIQUE, day INTEGER, vector BLOB);
    CREATE INDEX IF NOT EXISTS by_day ON vectors (day);
"""


def cache_folder() -> Path:
    return Path(os.environ.get("GISTMAP_CACHE") or user_cache_path("gistmap"))


class MemoryCache:
    """Stands in for the disk cache, so that one job doesn't encode a text at each of its steps."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], bytes] = {}
        self._size = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return MemoryCache, ()

    def read(self, kind: str, texts: Sequence[str]) -> dict[int, bytes]:
        found = enumerate(self._entries.get((kind, text)) for text in texts)
        return {position: entry for position, entry in found if entry is not None}

    def write(self, kind: str, entries: Mapping[str, bytes]) -> None:
        if self._size < _BYTES_IN_MEMORY:
            self._entries.update(((kind, text), entry) for text, entry in entries.items())
            self._size += sum(map(len, entries.values()))


class VectorCache:
    """Entries by a hash of the encoder's identity, their kind and the text.

    A cache that can't be used costs only time, so a fault gives one warning and turns it off.
    """

    def __init__(self, identity: str) -> None:
        self._salt = blake2b(identity.encode()).digest()
        self._path = cache_folder() / "vectors.sqlite"
        self._broken = False
        megabytes = os.environ.get("GISTMAP_CACHE_MB", str(_DEFAULT_MEGABYTES))
        if not megabytes.isdecimal():
            raise InputError(f"GISTMAP_CACHE_MB must be a whole number, not {megabytes!r}.")
        self._limit = int(megabytes) * 1_000_000

    def get(self, texts: Sequence[str]) -> dict[int, Floats]:
        return {at: np.frombuffer(entry, "<f4") for at, entry in self.read("", texts).items()}

    def put(self, texts: Sequence[str], vectors: Floats) -> None:
        self.write("", dict(zip(texts, map(bytes, vectors.astype("<f4")), strict=True)))

    def read(self, kind: str, texts: Sequence[str]) -> dict[int, bytes]:
        """The entries found, by position in `texts`, which are distinct."""
        found: dict[int, bytes] = {}
        if self._broken:
            return found
        positions = {self._key(kind, text): position for position, text in enumerate(texts)}
        keys, today = list(positions), _today()
        with self._guard(), closing(self._connect()) as database, database:
            stale = []
            for part in blocks(len(keys), _KEYS_A_QUERY):
                marks = ",".join("?" * len(keys[part]))
                query = f"SELECT key, day, vector FROM vectors WHERE key IN ({marks})"
                for key, day, entry in database.execute(query, keys[part]).fetchall():
                    found[positions[key]] = entry
                    if day != today:
                        stale.append((today, key))
            database.executemany("UPDATE vectors SET day = ? WHERE key = ?", stale)
        return found

    def write(self, kind: str, entries: Mapping[str, bytes]) -> None:
        if self._broken:
            return
        today = _today()
        rows = [(self._key(kind, text), today, entry) for text, entry in entries.items()]
        with self._guard(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
            _evict(database, _bytes_used(database) - self._limit)

    def _key(self, kind: str, text: str) -> bytes:
        return blake2b(f"{kind}\0{text}".encode(), digest_size=16, key=self._salt).digest()

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=60)
        # Switching a new file to WAL ignores the time-out when two runs start at once.
        for _ in range(20):
            with suppress(sqlite3.OperationalError):
                database.executescript(_SCHEMA)
                break
            time.sleep(0.05)
        return database

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._broken = True
            warn(
                f"Going on without the vector cache {self._path} ({error}). "
                "Delete that file, or set GISTMAP_CACHE to a folder that you can write to."
            )


def _evict(database: sqlite3.Connection, excess: int) -> None:
    """Delete the entries that were used longest ago, until `excess` bytes are gone."""
    evicted = []
    query = "SELECT rowid, length(vector) FROM vectors ORDER BY day, rowid"
    with closing(database.execute(query)) as oldest:
        while excess > 0 and (row := oldest.fetchone()):
            evicted.append(row[:1])
            excess -= row[1]
    database.executemany("DELETE FROM vectors WHERE rowid = ?", evicted)


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _today() -> int:
    return int(time.time() // 86_400)

"""A disk cache of vectors, bounded in size, that several runs can share."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_cache_path

from gistmap.feedback import InputError, warn
from gistmap.numerics import blocks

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


def cache_folder() -> Path:
    return Path(os.environ.get("GISTMAP_CACHE") or user_cache_path("gistmap"))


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
        self._path, self._is_broken = cache_folder() / "vectors.sqlite", False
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

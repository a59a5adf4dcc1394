"""A disk cache of vectors, bounded in size, that several runs can share."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_cache_path

from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.numerics import blocks

_DEFAULT_MEGABYTES = 2000
_BYTES_IN_MEMORY = 100_000_000
_KEYS_A_QUERY = 900
# The journal is SQLite's plain one. WAL needs shared memory, which a network share doesn't have.
_SCHEMA = """
    PRAGMA page_size = 8192;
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

    Each ends in a checksum, since SQLite doesn't notice damage inside a value.
    A cache that can't be used costs only time, so a fault gives one warning and turns it off.
    """

    def __init__(self, identity: str) -> None:
        self._salt = blake2b(identity.encode()).digest()
        self._path = cache_folder() / "vectors.sqlite"
        self._broken = self._warned = False
        megabytes = os.environ.get("GISTMAP_CACHE_MB", str(_DEFAULT_MEGABYTES))
        if not megabytes.isdecimal():
            raise InputError(f"GISTMAP_CACHE_MB must be a whole number, not {megabytes!r}.")
        self._limit = int(megabytes) * 1_000_000

    def read(self, kind: str, texts: Sequence[str]) -> dict[int, bytes]:
        """The entries found, by position in `texts`, which are distinct."""
        found: dict[int, bytes] = {}
        if self._broken:
            return found
        positions = {self._key(kind, text): position for position, text in enumerate(texts)}
        keys, today, damaged = list(positions), _today(), 0
        with self._guard(), self._connected() as database:
            stale = []
            for part in blocks(len(keys), _KEYS_A_QUERY):
                marks = ",".join("?" * len(keys[part]))
                query = f"SELECT key, day, CAST(vector AS BLOB) FROM vectors WHERE key IN ({marks})"
                for key, day, stored in database.execute(query, keys[part]).fetchall():
                    if not stored or stored[-4:] != _checksum(key, entry := stored[:-4]):
                        damaged += 1
                        continue
                    found[positions[key]] = entry
                    if day != today:
                        stale.append((today, key))
            database.executemany("UPDATE vectors SET day = ? WHERE key = ?", stale)
        if damaged and not self._warned:
            self._warned = True
            warn(f"The vector cache {self._path} holds damaged entries, which are encoded again.")
        return found

    def write(self, kind: str, entries: Mapping[str, bytes]) -> None:
        if self._broken:
            return
        today = _today()
        keyed = ((self._key(kind, text), entry) for text, entry in entries.items())
        rows = [(key, today, entry + _checksum(key, entry)) for key, entry in keyed]
        with self._guard(), self._connected() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            _evict(database, _bytes_used(database) - self._limit)

    def _key(self, kind: str, text: str) -> bytes:
        return blake2b(f"{kind}\0{text}".encode(), digest_size=16, key=self._salt).digest()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        # Words can be guessed back from what is cached, so only its owner may read it.
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not os.environ.get("GISTMAP_CACHE"):
            self._path.parent.chmod(0o700)
        if not self._path.exists():
            self._path.touch(0o600)
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            # A file that is in WAL mode can leave it only while no other run has it open.
            with suppress(sqlite3.OperationalError):
                database.execute("PRAGMA journal_mode = DELETE")
            database.executescript(_SCHEMA)
            yield database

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


def _checksum(key: bytes, entry: bytes) -> bytes:
    return zlib.crc32(entry, zlib.crc32(key)).to_bytes(4, "little")


def _evict(database: sqlite3.Connection, excess: int) -> None:
    """Delete the entries that were used longest ago, until `excess` bytes are gone."""
    evicted = []
    query = "SELECT rowid, length(vector) FROM vectors ORDER BY day, rowid"
    with closing(database.execute(query)) as oldest:
        while excess > 0 and (row := oldest.fetchone()):
            evicted.append(row[:1])
            excess -= row[1] or 0
    database.executemany("DELETE FROM vectors WHERE rowid = ?", evicted)


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _today() -> int:
    return int(time.time() // 86_400)

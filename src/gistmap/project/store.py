"""A project's SQLite file: what it was last run on, and an append-only log of decisions."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from gistmap.decisions import Decision, Source
from gistmap.feedback import InputError

FILE = "project.sqlite"
_PATIENCE = 600
_WORDS = {"column": "cells of the coded column", "reset": "new topics"}

# A file's `user_version` counts those that it has had. Add to the end, and never change one.
_MIGRATIONS = [
    [
        "CREATE TABLE parts (name TEXT PRIMARY KEY, data TEXT NOT NULL, content BLOB NOT NULL)",
        """CREATE TABLE decisions (
            number INTEGER PRIMARY KEY, batch INTEGER NOT NULL, time TEXT NOT NULL,
            kind TEXT NOT NULL, subject INTEGER, value TEXT NOT NULL, source TEXT NOT NULL,
            is_random INTEGER NOT NULL, question TEXT NOT NULL
        )""",
        "CREATE TABLE replies (request TEXT PRIMARY KEY, reply TEXT NOT NULL)",
        *(
            f"""CREATE TRIGGER no_{change} BEFORE {change} ON decisions
            BEGIN SELECT RAISE(ABORT, 'The log is append-only.'); END"""
            for change in ("update", "delete")
        ),
    ]
]

# JSON, and any bytes that go with it.
Part = tuple[str, bytes]


class Entry(NamedTuple):
    """The decisions that were recorded together, and are undone together."""

    number: int
    time: str
    source: Source
    decisions: list[Decision]
    is_undone: bool

    @property
    def summary(self) -> str:
        first = self.decisions[0]
        if first.kind == "undo":
            said = f"undo {', '.join(map(str, first.value))}"
        elif first.kind == "edit":
            kinds = dict.fromkeys(kind for each in self.decisions for kind in each.value or ())
            said = f"edit: {', '.join(kinds)}"
        else:
            counts = Counter(_WORDS.get(each.kind, each.kind) for each in self.decisions)
            said = ", ".join(f"{kind} × {count:,}" for kind, count in counts.items())
        return f"{said} (undone)" if self.is_undone else said


def is_project(folder: str | Path) -> bool:
    return (Path(folder).expanduser() / FILE).is_file()


class Store:
    """Each call is one transaction on a connection of its own, so any thread may make it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._connected() as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > len(_MIGRATIONS):
            raise InputError(f"{path} was written by a newer gistmap. Upgrade gistmap.")
        if version < len(_MIGRATIONS):
            with self._connected("IMMEDIATE") as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                for statement in (each for steps in _MIGRATIONS[version:] for each in steps):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")

    def read(self) -> dict[str, Part]:
        with self._connected() as database:
            return {row[0]: row[1:] for row in database.execute("SELECT * FROM parts")}

    def value(self, name: str) -> Any:
        with self._connected() as database:
            [(data,)] = database.execute("SELECT data FROM parts WHERE name = ?", [name])
        return json.loads(data)

    def write(
        self, parts: Mapping[str, Part], batch: Sequence[Decision] = (), is_whole: bool = False
    ) -> int:
        """Replace these parts, or all if they are the whole, and log a batch of decisions.

        It happens together or not at all. Returns the last batch's number.
        """
        time = datetime.now(UTC).isoformat(timespec="seconds")
        with self._connected("IMMEDIATE") as database:
            if is_whole:
                database.execute("DELETE FROM parts")
            rows = ((name, *part) for name, part in parts.items())
            database.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?, ?)", rows)
            last = self._last_batch(database) + bool(batch)
            logged = (each._replace(value=json.dumps(each.value, default=int)) for each in batch)
            entries = ((last, time, *each) for each in logged)
            database.executemany(f"INSERT INTO decisions VALUES (NULL{', ?' * 8})", entries)
        return last

    @property
    def version(self) -> tuple[str, int]:
        """The last run's stamp and the last batch's number."""
        with self._connected() as database:
            stamp = database.execute("SELECT data FROM parts WHERE name = 'stamp'").fetchone()
            if stamp is None:
                raise InputError(f"{self.path} holds no project. Move it away, and run again.")
            return stamp[0], self._last_batch(database)

    def history(self) -> list[Entry]:
        """Oldest first. An undo is a batch too, and undoing that restores what it undid."""
        with self._connected() as database:
            rows = database.execute("SELECT * FROM decisions ORDER BY number DESC").fetchall()
        batches, undone = [], set[int]()
        for (number, time), entries in groupby(rows, lambda row: row[1:3]):
            decisions = [
                Decision(kind, subject, json.loads(value), source, bool(is_random), question)
                for *_, kind, subject, value, source, is_random, question in entries
            ][::-1]
            batches.append(Entry(number, time, decisions[0].source, decisions, number in undone))
            if decisions[0].kind == "undo" and number not in undone:
                undone.update(decisions[0].value)
        return batches[::-1]

    def decisions(self) -> list[Decision]:
        """Those that haven't been undone, oldest first."""
        standing = (batch.decisions for batch in self.history() if not batch.is_undone)
        return [each for decisions in standing for each in decisions if each.kind != "undo"]

    def copy_to(self, path: Path) -> None:
        with self._connected() as database, closing(sqlite3.connect(path)) as copy:
            database.backup(copy)

    def get(self, request: str) -> str | None:
        """What a language model has answered, so that no question is paid for twice."""
        with self._connected() as database:
            found = database.execute("SELECT reply FROM replies WHERE request = ?", [request])
            return (found.fetchone() or [None])[0]

    def __setitem__(self, request: str, reply: str) -> None:
        with self._connected() as database:
            database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", [request, reply])

    @contextmanager
    def _connected(self, mode: str = "") -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, _PATIENCE, isolation_level=None)) as database:
                database.execute(f"BEGIN {mode}")
                yield database
                database.commit()
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path} can't be used: {error}. Check its rights and the free space. If it "
                "is damaged, restore a copy, or move it away to start over."
            ) from error

    @staticmethod
    def _last_batch(database: sqlite3.Connection) -> int:
        query = "SELECT batch FROM decisions ORDER BY number DESC LIMIT 1"
        return int((database.execute(query).fetchone() or [0])[0])

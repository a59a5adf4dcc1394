"""Put files in place whole or not at all."""

import json
import os
import secrets
import shutil
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gistmap.errors import InputError
from gistmap.feedback import warn

_PREFIX = ".gistmap-partial-"
_JOURNAL = "moves.json"
_ABANDONED_SECONDS = 7 * 24 * 3600


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """A hidden folder on the disk where `target` is or will be, so that a move is a rename."""
    place = writable_place(target)
    recover(place)
    for old in place.glob(f"{_PREFIX}*"):
        # Only a killed process leaves one behind.
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(old)
    # Not `tempfile`, whose folders are private: results get the user's usual permissions.
    folder = place / f"{_PREFIX}{secrets.token_hex(4)}"
    try:
        with write_errors(target):
            folder.mkdir()
        yield folder
    finally:
        with _uninterrupted():
            shutil.rmtree(folder, ignore_errors=True)


def writable_place(target: Path) -> Path:
    """The nearest folder that exists at or above `target`, if it can be written to."""
    with write_errors(target):
        place = next(each for each in (target, *target.parents) if each.exists())
    if place == target and not place.is_dir():
        place = place.parent
    if not place.is_dir():
        raise InputError(f"{target} can't be made, because {place} is a file. Choose another path.")
    if not os.access(place, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {place}. Choose another place for the output.")
    return place


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` if the block ends without an error."""
    check_regular(path)
    target = path.resolve()
    with scratch_folder(target) as scratch:
        yield scratch / target.name
        with write_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists():
                shutil.copymode(target, scratch / target.name)
            (scratch / target.name).replace(target)


def check_regular(path: Path) -> None:
    with write_errors(path):
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "not an ordinary file"
            raise InputError(f"{path} is {what}. Name a file, such as results.csv.")


def move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename each source to its target, which must be free. If one fails, undo them all.

    The last source lies in a scratch folder. A journal there lets `recover` undo the moves too,
    should the process be killed.
    """
    scratch = next(each for each in moves[-1][0].parents if each.name.startswith(_PREFIX))
    journal = scratch / _JOURNAL
    names = [
        [os.path.relpath(path.parent.resolve() / path.name, scratch.parent) for path in move]
        for move in moves
    ]
    with _uninterrupted():
        with write_errors(scratch.parent):
            journal.write_text(json.dumps(names), encoding="utf-8")
        try:
            for source, target in moves:
                with write_errors(source if _PREFIX in str(target) else target):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    source.rename(target)
        except BaseException:
            _undo(moves)
            raise
        finally:
            journal.write_bytes(b"")


def recover(folder: Path) -> None:
    """Bring back the output that a run was replacing when it was killed."""
    for journal in folder.glob(f"{_PREFIX}*/{_JOURNAL}"):
        with suppress(OSError, ValueError, TypeError):
            # A run that is alive is done with its journal in a moment.
            time.sleep(min(max(journal.stat().st_mtime + 1 - time.time(), 0), 1))
            names = json.loads(journal.read_text(encoding="utf-8") or "[]")
            moves = [(folder / source, folder / target) for source, target in names]
            paths = (path.parent.resolve() for move in moves for path in move)
            if all(path.is_relative_to(folder.resolve()) for path in paths):
                _undo(moves)
                shutil.rmtree(journal.parent)
                if moves:
                    warn(f"A run was killed while it wrote {folder}. The output before it is back.")


def _undo(moves: Sequence[tuple[Path, Path]]) -> None:
    for source, target in reversed(moves):
        if os.path.lexists(target) and not os.path.lexists(source):
            target.rename(source)


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Blame a full disk or a locked file on its cause, not on gistmap."""
    try:
        yield
    except OSError as error:
        remedy = (
            "Close it if another program has it open, or choose another place."
            if isinstance(error, PermissionError)
            else "Make room, or choose another place."
        )
        raise InputError(f"{path} can't be written: {error.strerror or error}. {remedy}") from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and requests to stop until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda received, _: held.append(received))
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received in held[:1]:
            signal.raise_signal(received)

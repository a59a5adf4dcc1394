"""Put files in place whole or not at all, and no more readable than what they came from."""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gistmap.errors import InputError
from gistmap.feedback import warn

InputPaths = Iterable[str | Path | None]

_PREFIX = ".gistmap-partial-"
_JOURNAL = "moves.json"


def narrowest_mode(inputs: InputPaths) -> int:
    """The permission bits that a result of these files or folders may have, as a mask.

    It is 0o700 if only the owner can read one of them, and 0o777 if everyone can read all.
    """
    mode = 0o777
    for path in existing(inputs):
        inside = (it for it in path.rglob("*") if not it.relative_to(path).parts[0].startswith("."))
        for each in (path, *inside):
            with suppress(OSError):
                status = each.stat()
                if not status.st_mode & 0o004:
                    # The result belongs to this user's group, which may not be the input's.
                    is_shared = status.st_mode & 0o040 and status.st_gid == os.getegid()
                    mode &= 0o770 if is_shared else 0o700
    return mode


def existing(inputs: InputPaths) -> list[Path]:
    names = (os.path.expanduser(each) for each in inputs if each is not None)  # noqa: PTH111
    return [Path(name) for name in names if os.path.exists(name)]  # noqa: PTH110


def restrict(new: Path, target: Path, mode: int) -> None:
    """Give `new`, and all that it holds, the permissions of what it replaces, within `mode`."""
    for each in (new, *new.rglob("*")):
        old = target / each.relative_to(new)
        # Some disks, such as memory sticks, keep no permissions.
        with suppress(OSError):
            each.chmod((old if old.exists() else each).stat().st_mode & mode)


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """A private, hidden folder on the disk where `target` will be, so that a move is a rename."""
    place = writable_place(target)
    recover(place)
    with write_errors(target):
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=place))
    with closing(_lock(folder, 0)):
        with write_errors(target):
            (folder / _JOURNAL).touch()
        try:
            yield folder
        finally:
            _undo(folder)
            shutil.rmtree(folder, ignore_errors=True)
    # Windows can't remove the lock's file while it is open.
    shutil.rmtree(folder, ignore_errors=True)


def _lock(scratch: Path, seconds: float) -> sqlite3.Connection:
    """A lock that ends with its process. SQLite's works on every system, and among threads."""
    lock = sqlite3.connect(scratch / "lock", seconds, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        # A disk that has no locks can still be written to.
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            lock.close()
            raise
    return lock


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
def atomic_file(path: Path, inputs: InputPaths = ()) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` if the block ends without an error."""
    check_regular(path)
    target = path.resolve()
    with scratch_folder(target) as scratch:
        yield (new := scratch / f"new{target.suffix}")
        with write_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            restrict(new, target, narrowest_mode(inputs))
            new.replace(target)


def check_regular(path: Path) -> None:
    with write_errors(path):
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "not an ordinary file"
            raise InputError(f"{path} is {what}. Name a file, such as results.csv.")


def move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename each source to its target, which must be free.

    The last source lies in a scratch folder. A journal there lists the moves until all are made,
    so that an error, Ctrl-C or a kill can be undone.
    """
    scratch = next(each for each in moves[-1][0].parents if each.name.startswith(_PREFIX))
    names = [
        [os.path.relpath(path.parent.resolve() / path.name, scratch.parent) for path in move]
        for move in moves
    ]
    with write_errors(scratch.parent):
        (scratch / "next").write_text(json.dumps(names), encoding="utf-8")
        (scratch / "next").replace(scratch / _JOURNAL)
    for source, target in moves:
        with write_errors(source if _PREFIX in str(target) else target):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    (scratch / _JOURNAL).write_bytes(b"")


def recover(*folders: Path) -> None:
    """Bring back the output that a run was replacing when it was killed, and clear its scraps."""
    for journal in (it for folder in folders for it in folder.glob(f"{_PREFIX}*/{_JOURNAL}")):
        scratch, was_moving = journal.parent, False
        with suppress(OSError, ValueError, TypeError, sqlite3.Error):
            # A run that is alive holds its lock. One that is among its renames is worth the wait.
            with closing(_lock(scratch, 10 if journal.stat().st_size else 0)):
                was_moving = _undo(scratch)
            shutil.rmtree(scratch, ignore_errors=True)
        if was_moving:
            warn(f"A run was killed while it wrote {scratch.parent}. The output before it is back.")


def _undo(scratch: Path) -> bool:
    """Take back the moves in the journal, and tell whether it had any."""
    folder, journal = scratch.parent.resolve(), scratch / _JOURNAL
    moves = json.loads(journal.read_text(encoding="utf-8") or "[]")
    for source, target in ((folder / one, folder / other) for one, other in reversed(moves)):
        # A folder that came from someone else may hold any journal.
        is_inside = all(it.parent.resolve().is_relative_to(folder) for it in (source, target))
        if is_inside and os.path.lexists(target) and not os.path.lexists(source):
            target.rename(source)
    journal.write_bytes(b"")
    return bool(moves)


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

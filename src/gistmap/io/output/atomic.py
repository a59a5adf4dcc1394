"""Put files in place whole or not at all, and no more readable than what they came from.

Everything is written in a hidden scratch folder and then renamed. A journal there lists the renames
until all are made, so that an error, Ctrl-C or a kill among them can be undone. A manifest in each
output folder lists the files that gistmap wrote there.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from gistmap.feedback import InputError, warn

MANIFEST = ".gistmap-output.json"
# A result that someone has edited is kept as part-00000.edited.csv.
BACKUP = re.compile(r"\.(edited|input)(-\d+)?(?=\.\w+$)")
_OUTSIDE = re.compile(r"^(\w:|[/\\])|(^|[/\\])\.\.([/\\]|$)")
InputPaths = Iterable[str | Path | None]

_PREFIX = ".gistmap-partial-"
_JOURNAL = "moves.json"


def read_runs(folder: Path) -> list[dict[str, str | None]]:
    """What each run wrote: the hash of each file, by its relative path."""
    try:
        runs = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["runs"]
        return [{name: run[name] for name in run if not _OUTSIDE.search(name)} for run in runs]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def written_files(folder: Path) -> dict[str, str | None]:
    return {name: digest for run in read_runs(folder) for name, digest in run.items()}


def results_in(folder: Path) -> Callable[[Path], bool]:
    """A test of whether an earlier run wrote a file that lies somewhere under `folder`."""
    results = {at.parent / it for at in folder.rglob(MANIFEST) for it in written_files(at.parent)}
    return lambda path: path.with_name(BACKUP.sub("", path.name)) in results


def existing(inputs: InputPaths) -> list[Path]:
    names = (os.path.expanduser(each) for each in inputs if each is not None)  # noqa: PTH111
    return [Path(name) for name in names if os.path.exists(name)]  # noqa: PTH110


def narrowest_mode(inputs: InputPaths) -> int:
    """The permissions that a result of these files or folders may have: 0o700 if one is private."""
    mode = 0o777
    for path in existing(inputs):
        inside = (it for it in path.rglob("*") if not it.relative_to(path).parts[0].startswith("."))
        for status in (each.stat() for each in existing([path, *inside])):
            if not status.st_mode & 0o004:
                # The result belongs to this user's group, which may not be the input's.
                is_shared = status.st_mode & 0o040 and status.st_gid == os.getegid()
                mode &= 0o770 if is_shared else 0o700
    return mode


def writable_place(target: Path) -> Path:
    """The nearest folder that exists at or above `target`, if it can be written to."""
    place = next(each for each in (target, *target.parents) if each.exists())
    if not place.is_dir():
        raise InputError(f"{place} is a file, but a folder is needed there. Choose another path.")
    if not os.access(place, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {place}. Choose another place for the output.")
    return place


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A free path for the new `target`, on its disk. It is deleted unless it is published."""
    resolved = target.resolve()
    recover(place := writable_place(resolved.parent if resolved.is_file() else resolved))
    with write_errors(target):
        scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=place))
        lock = FileLock(scratch / "lock", thread_local=False).acquire()
        (scratch / _JOURNAL).touch()
    try:
        yield scratch / "new"
    finally:
        with lock:
            _undo(scratch)
        shutil.rmtree(scratch, ignore_errors=True)


def publish(
    new: Path, target: Path, inputs: InputPaths = (), old: Mapping[Path, Path | None] = {}
) -> None:
    """Move what was staged to `target`. A folder that is there keeps its other files.

    `old` holds the files that make way, each with a path to keep it at, or None to delete it.
    """
    scratch, mode = new.parent, narrowest_mode(inputs)
    for each in (new, *new.rglob("*")):
        before = target / each.relative_to(new)
        # Some disks, such as memory sticks, keep no permissions.
        with suppress(OSError):
            each.chmod((before if before.exists() else each).stat().st_mode & mode)
    with write_errors(target):
        if not target.is_dir():
            target.resolve().parent.mkdir(parents=True, exist_ok=True)
            new.replace(target.resolve())
            return
        moves = [(it, old[it] or scratch / str(at)) for at, it in enumerate(old)]
        moves += _merged(new, target)
        real = ([it.parent.resolve() / it.name for it in move] for move in moves)
        names = [[os.path.relpath(it, scratch.parent) for it in move] for move in real]
        (scratch / "next").write_text(json.dumps(names), encoding="utf-8")
        (scratch / "next").replace(scratch / _JOURNAL)
    for source, destination in moves:
        with write_errors(source if source in old else destination):
            source.rename(destination)
    (scratch / _JOURNAL).write_bytes(b"")


def _merged(new: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    for each in sorted(new.iterdir()):
        place = target / each.name
        yield from _merged(each, place) if place.is_dir() else [(each, place)]


def recover(*folders: Path) -> None:
    """Bring back the output that a run was replacing when it was killed, and clear its scraps."""
    for journal in (it for folder in folders for it in folder.glob(f"{_PREFIX}*/{_JOURNAL}")):
        scratch, was_moving = journal.parent, False
        with suppress(OSError, ValueError, TypeError):
            # A run that is alive holds its lock. One that is among its renames is worth the wait.
            with FileLock(scratch / "lock", 10 if journal.stat().st_size else 0):
                was_moving = _undo(scratch)
            shutil.rmtree(scratch, ignore_errors=True)
        if was_moving:
            warn(f"A run was killed while it wrote {scratch.parent}. The output before it is back.")


def _undo(scratch: Path) -> bool:
    """Take back the moves in the journal, and tell whether it had any."""
    folder, journal = scratch.parent.resolve(), scratch / _JOURNAL
    moves = json.loads(journal.read_bytes() or "[]")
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
        is_locked = isinstance(error, PermissionError)
        remedy = "Close it if another program has it open" if is_locked else "Make room"
        raise InputError(
            f"{path} can't be written: {error.strerror or error}. {remedy}, or write elsewhere."
        ) from error

"""Write a run's output without ever destroying a file that gistmap didn't write."""

import hashlib
import json
import logging
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gistmap.errors import InputError, listing
from gistmap.feedback import inform, log, warn
from gistmap.files.atomic import check_regular, move_all, scratch_folder, writable_place
from gistmap.files.formulas import is_our_table
from gistmap.files.grids import Options
from gistmap.files.reading import read_parts
from gistmap.files.store import SAVED_FILES, is_saved, saved_kind
from gistmap.files.writing import table_format

Inputs = Iterable[str | Path | None]

# Lists what the last run wrote in a folder, each file with its hash.
MANIFEST = ".gistmap-output.json"


def check_output_folder(
    path: str | Path, names: Iterable[str] = (), *, inputs: Inputs = ()
) -> None:
    """Refuse, before any long work, a folder where files with these names can't be written."""
    folder = Path(path).expanduser()
    writable_place(folder.resolve())
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the output is a folder. Choose another --out.")
    ours = written_files(folder)
    if foreign := [name for name in names if not _may_replace(folder, name, ours)]:
        raise InputError(
            f"{folder} already holds {listing(foreign)}, which gistmap didn't write and won't "
            "replace. Move that away, or choose another --out."
        )


@contextmanager
def output_folder(
    path: str | Path, names: Iterable[str] = (), *, inputs: Inputs = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files move to `path` together when the block ends well.

    They replace the earlier run's, and its other files go too, apart from a saved model and the
    `inputs`. A file that someone has edited since is kept under another name. `names` are the
    files and folders to come, so that a clash is refused at once.
    """
    folder = Path(path).expanduser()
    check_output_folder(folder, names)
    with scratch_folder(folder.resolve()) as scratch:
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        check_output_folder(folder, [each.name for each in staging.iterdir()])
        _publish(staging, folder, scratch / "old", _existing(inputs))


def written_files(folder: Path) -> dict[str, str]:
    """The hash of each file that the last run wrote here, by its relative path."""
    try:
        files = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["files"]
        return {
            name: digest
            for name, digest in files.items()
            if not Path(name).anchor and ".." not in Path(name).parts
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def check_output_file(
    path: str | Path, format: str | None = None, *, inputs: Inputs = (), columns: Sequence[str] = ()
) -> None:
    """Refuse a file that is an input, or isn't an earlier table of results with these columns."""
    file = Path(path).expanduser()
    check_regular(file)
    table_format(file, format)
    writable_place(file.resolve())
    if not file.exists():
        return
    if _is_among(file, _existing(inputs)):
        raise InputError(f"{file} is this run's input. Choose another --out.")
    if file.stat().st_size and not _holds_results(file, columns):
        raise InputError(
            f"{file} exists, and isn't an earlier result of gistmap's. "
            "Move it away, or choose another --out."
        )


def _publish(staging: Path, folder: Path, trash: Path, inputs: Collection[Path]) -> None:
    new = [
        each.relative_to(staging).as_posix()
        for each in sorted(staging.rglob("*"))
        if each.is_file()
    ]
    # A saved model is known by its own header, and outlives the runs that don't replace it.
    hashes = {name: _digest(staging / name) for name in new if not _is_model_file(staging / name)}
    earlier = written_files(folder)
    moves, notices, removed = [], [], []
    for name in dict.fromkeys([*new, *earlier]):
        old = folder / name
        if not old.is_file():
            continue
        if _is_model_file(old):
            if name in new:
                _check_same_kind(old.parent, (staging / name).parent, inputs)
                moves.append((old, trash / name))
            continue
        edited, is_input = _digest(old) != earlier.get(name), _is_among(old, inputs)
        if is_input and name not in new:
            hashes[name] = earlier[name]
        elif edited or is_input:
            moves.append((old, aside := _aside(old, "edited" if edited else "input")))
            reason = "was edited after gistmap wrote it" if edited else "is this run's input"
            notices.append(f"{old} {reason}, so it is kept as {aside.name}.")
        else:
            moves.append((old, trash / name))
            removed += [name] * (name not in new)
    if hashes:
        (staging / MANIFEST).write_text(json.dumps({"files": hashes}, indent=1), encoding="utf-8")
    if (folder / MANIFEST).exists():
        moves.append((folder / MANIFEST, trash / MANIFEST))
    if folder.exists():
        moves += [(staging / name, folder / name) for name in [MANIFEST] * bool(hashes) + new]
    else:
        moves = [(staging, folder.resolve())]
    move_all(moves)
    for notice in notices:
        warn(notice)
    if removed:
        inform(f"Removed an earlier run's {listing(removed)} from {folder}.")


def _may_replace(folder: Path, name: str, ours: Collection[str]) -> bool:
    target = folder / name
    if target.is_dir():
        is_ours = is_saved(target) or any(each.startswith(f"{name}/") for each in ours)
        return is_ours or not (target.suffix or any(target.iterdir()))
    return (
        not os.path.lexists(target) or (target.is_file() and name in ours) or _is_model_file(target)
    )


def _is_model_file(path: Path) -> bool:
    return path.name in SAVED_FILES and is_saved(path.parent)


def _check_same_kind(old: Path, new: Path, inputs: Collection[Path]) -> None:
    """An edited model may replace itself, but a model may not replace the index that it read."""
    if _is_among(old, inputs) and saved_kind(old) != saved_kind(new):
        raise InputError(f"The output would replace {old}, this run's input. Choose another --out.")


def _aside(path: Path, reason: str) -> Path:
    number = 1
    while True:
        aside = path.with_stem(f"{path.stem}.{reason}" + f"-{number}" * (number > 1))
        if not os.path.lexists(aside):
            return aside
        number += 1


def _digest(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _existing(inputs: Inputs) -> list[Path]:
    paths = (Path(each).expanduser() for each in inputs if each is not None)
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    # Comparing the files, not their names, sees through links and through case.
    return any(path.samefile(other) for other in others)


def _holds_results(file: Path, columns: Sequence[str]) -> bool:
    """Whether the table ends in our columns. One with columns after them has been worked on."""

    def silence(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(silence)
    try:
        with warnings.catch_warnings(action="ignore"):
            with closing(read_parts(file, Options(header=1))) as parts:
                names = next(parts).frame.columns
    except InputError:
        return False
    finally:
        log.removeFilter(silence)
    return names[-len(columns) :] == list(columns) if columns else is_our_table(names)

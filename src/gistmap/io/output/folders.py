"""Write a run's output without ever destroying a file that gistmap didn't write."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gistmap.errors import InputError, listing
from gistmap.feedback import inform, warn
from gistmap.io.manifest import BACKUP, MANIFEST, FileHashes, read_runs, written_files
from gistmap.io.output.atomic import (
    InputPaths,
    check_regular,
    existing,
    move_all,
    narrowest_mode,
    recover,
    restrict,
    scratch_folder,
    writable_place,
    write_errors,
)
from gistmap.io.output.writing import table_format
from gistmap.io.source import as_path
from gistmap.io.store import SAVED_FILES, is_our_folder, saved_kind
from gistmap.io.tables.formulas import is_our_table
from gistmap.io.tables.reading import read_parts
from gistmap.io.tables.table import ReadRequest

_LABEL_COLUMNS = {"topic", "topic_name", "confidence", "status", "other_topics", "tone"}


def check_output_folder(path: str | Path, names: Iterable[str] = ()) -> None:
    """Refuse, before any long work, a folder where files with these names can't be written."""
    folder = as_path(path)
    writable_place(folder.resolve())
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the output is a folder. Choose another --out.")
    recover(folder)
    ours = written_files(folder)
    if foreign := [name for name in names if not _may_replace(folder, name, ours)]:
        raise InputError(
            f"{folder} already holds {listing(foreign)}, which gistmap didn't write and won't "
            "replace. Move that away, or choose another --out."
        )


@contextmanager
def output_folder(
    path: str | Path, names: Iterable[str] = (), *, inputs: InputPaths = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files move to `path` together when the block ends well.

    Where they replace an earlier run's tables or model, its other files go too, apart from a saved
    model and the `inputs`. A file that someone has edited since is kept under another name.
    `names` are the files and folders to come, so that a clash is refused at once. No file is
    more readable than an input.
    """
    folder, paths = as_path(path), existing(inputs)
    check_output_folder(folder, names)
    with scratch_folder(folder.resolve()) as scratch:
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        check_output_folder(folder, [each.name for each in staging.iterdir()])
        restrict(staging, folder, narrowest_mode(paths))
        _publish(staging, folder, scratch / "old", paths)


def check_output_file(
    path: str | Path,
    format: str | None = None,
    *,
    inputs: InputPaths = (),
    columns: Sequence[str] = (),
) -> None:
    """Refuse a file that is an input, or isn't an earlier table of results with these columns."""
    file = as_path(path)
    check_regular(file)
    table_format(file, format)
    writable_place(file.resolve())
    if not file.exists():
        return
    if _is_among(file, existing(inputs)):
        raise InputError(f"{file} is this run's input. Choose another --out.")
    if file.stat().st_size and not _holds_results(file, columns):
        raise InputError(
            f"{file} exists, and isn't an earlier result of gistmap's. "
            "Move it away, or choose another --out."
        )


def _publish(staging: Path, folder: Path, trash: Path, inputs: Collection[Path]) -> None:
    # A saved model is known by its own header, and needs no hash.
    new: FileHashes = {
        each.relative_to(staging).as_posix(): None if _is_model_file(each) else _digest(each)
        for each in sorted(staging.rglob("*"))
        if each.is_file()
    }
    earlier = written_files(folder)
    stale = {
        name for run in read_runs(folder) if _output_stems(run) & _output_stems(new) for name in run
    }
    moves, notices, removed = [], [], []
    for name in sorted(stale.union(new)):
        old = folder / name
        is_input, is_model = old.is_file() and _is_among(old, inputs), _is_model_file(old)
        if not old.is_file() or (name not in new and (is_input or is_model)):
            stale.discard(name)
        elif is_model:
            _check_same_kind(old.parent, (staging / name).parent, inputs)
            moves.append((old, trash / name))
        elif (edited := _digest(old) != earlier.get(name, "")) or is_input:
            moves.append((old, backup := _backup_path(old, "edited" if edited else "input")))
            reason = "was edited after gistmap wrote it" if edited else "is this run's input"
            notices.append(f"{old} {reason}, so it is kept as {backup.name}.")
        else:
            moves.append((old, trash / name))
            removed += [name] * (name not in new)
    left = {name for name in earlier.keys() - stale - new.keys() if (folder / name).exists()}
    runs = [{name: run[name] for name in run if name in left} for run in read_runs(folder)]
    manifest = json.dumps({"runs": [*filter(None, runs), new]}, indent=1)
    with write_errors(folder):
        (staging / MANIFEST).write_text(manifest, encoding="utf-8")
    restrict(staging / MANIFEST, folder / MANIFEST, narrowest_mode(inputs))
    if (folder / MANIFEST).exists():
        moves.append((folder / MANIFEST, trash / MANIFEST))
    # A new subfolder moves as a whole, with its permissions.
    whole = [it.name for it in staging.iterdir() if it.is_dir() and not (folder / it.name).exists()]
    single = [name for name in new if name.partition("/")[0] not in whole]
    moves += [(staging / name, folder / name) for name in [MANIFEST, *whole, *single]]
    move_all(moves if folder.exists() else [(staging, folder.resolve())])
    for notice in notices:
        warn(notice)
    if removed:
        inform(f"Removed an earlier run's {listing(removed)} from {folder}.")


def _output_stems(run: FileHashes) -> set[str]:
    """The run's tables in any format, and its model. Every command writes a report."""
    return {re.split(r"[./]", name)[0] for name in run} - {"report"}


def _may_replace(folder: Path, name: str, ours: Collection[str]) -> bool:
    target = folder / name
    if target.is_dir():
        is_ours = is_our_folder(target) or any(each.startswith(f"{name}/") for each in ours)
        return is_ours or (
            not target.suffix and all(BACKUP.search(it.name) for it in target.iterdir())
        )
    return (
        not os.path.lexists(target) or (target.is_file() and name in ours) or _is_model_file(target)
    )


def _is_model_file(path: Path) -> bool:
    return path.name in SAVED_FILES and is_our_folder(path.parent)


def _check_same_kind(old: Path, new: Path, inputs: Collection[Path]) -> None:
    """An edited model may replace itself, but a model may not replace the index that it read."""
    if _is_among(old, inputs) and saved_kind(old) != saved_kind(new):
        raise InputError(f"The output would replace {old}, this run's input. Choose another --out.")


def _backup_path(path: Path, reason: str) -> Path:
    number = 1
    while True:
        backup = path.with_stem(f"{path.stem}.{reason}" + f"-{number}" * (number > 1))
        if not os.path.lexists(backup):
            return backup
        number += 1


def _digest(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    # Comparing the files, not their names, sees through links and through case.
    return any(path.samefile(other) for other in others)


def _holds_results(file: Path, columns: Sequence[str]) -> bool:
    """Whether the table ends in our columns. One with columns after them has been worked on."""
    try:
        with closing(read_parts(file, ReadRequest(header=1))) as parts:
            names = next(parts).frame.columns
    except InputError:
        return False
    if not columns:
        return is_our_table(names)
    after = names[names.index(columns[0]) :] if columns[0] in names else []
    return set(columns) <= set(after) <= {*columns, *_LABEL_COLUMNS}

"""Write a run's output without ever destroying a file that gistmap didn't write."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from gistmap.feedback import InputError, inform, listing, warn
from gistmap.io.output import atomic
from gistmap.io.output.atomic import BACKUP, MANIFEST, InputPaths, existing, written_files
from gistmap.io.output.writing import table_format
from gistmap.io.source import as_path
from gistmap.io.store import is_model_file, saved_kind
from gistmap.io.tables.reading import read_parts
from gistmap.io.tables.table import ReadRequest

_LABEL_COLUMNS = {"topic", "topic_name", "confidence", "status", "other_topics", "tone"}


def check_output_folder(path: str | Path, names: Iterable[str] = ()) -> None:
    """Refuse, before any long work, a folder where files with these names can't be written."""
    folder = as_path(path)
    atomic.writable_place(folder.resolve())
    atomic.recover(folder)
    ours = {name.partition("/")[0] for name in written_files(folder)}
    if foreign := [name for name in names if not _may_replace(folder / name, name in ours)]:
        raise InputError(
            f"{folder} already holds {listing(foreign)}, which gistmap didn't write and won't "
            "replace. Move that away, or choose another --out."
        )


def check_output_file(
    path: str | Path, format: str | None = None, *, inputs: InputPaths, columns: Sequence[str]
) -> None:
    """Refuse a file that is an input, or isn't an earlier table of results with these columns."""
    table_format(file := as_path(path), format)
    if not file.is_file() or not file.stat().st_size:
        return
    if any(map(file.samefile, existing(inputs))):
        raise InputError(f"{file} is this run's input. Choose another --out.")
    with suppress(ValueError), closing(read_parts(file, ReadRequest(header=1))) as parts:
        names = next(parts).frame.columns
        # A table with other columns after ours has been worked on.
        if {*columns} <= {*names[names.index(columns[0]) :]} <= {*columns, *_LABEL_COLUMNS}:
            return
    raise InputError(
        f"{file} isn't an earlier result of gistmap's. Move it away, or choose another --out."
    )


@contextmanager
def output_folder(
    path: str | Path, names: Iterable[str] = (), *, inputs: InputPaths = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files move to `path` together when the block ends well.

    Where they replace an earlier run's tables or model, its other files go too, apart from a saved
    model and the `inputs`. A file that someone has edited since is kept under another name.
    `names` are the files and folders to come, so that a clash is refused at once.
    """
    folder, inputs = as_path(path), existing(inputs)
    check_output_folder(folder, names)
    with atomic.staged(folder) as new:
        new.mkdir()
        yield new
        check_output_folder(folder, [each.name for each in new.iterdir()])
        files = sorted(filter(Path.is_file, new.rglob("*")))
        run = {each.relative_to(new).as_posix(): _digest(each) for each in files}
        old = _making_way(folder, new, run, inputs)
        left = {it for it in written_files(folder) if (folder / it).exists()}
        left -= {it.relative_to(folder).as_posix() for it in old}
        runs = [{it: each[it] for it in each if it in left} for each in atomic.read_runs(folder)]
        with atomic.write_errors(folder):
            (new / MANIFEST).write_text(json.dumps({"runs": [*filter(None, runs), run]}, indent=1))
        manifest = dict.fromkeys(existing([folder / MANIFEST]))
        atomic.publish(new, folder, inputs, old | manifest)
    for file, backup in old.items():
        if backup:
            is_input = backup.stem.removeprefix(file.stem).startswith(".input")
            reason = "is this run's input" if is_input else "was edited after gistmap wrote it"
            warn(f"{file} {reason}, so it is kept as {backup.name}.")
    if gone := [it.relative_to(folder).as_posix() for it in old if not (old[it] or it.exists())]:
        inform(f"Removed an earlier run's {listing(gone)} from {folder}.")


def _making_way(
    folder: Path, new: Path, names: Iterable[str], inputs: Sequence[Path]
) -> dict[Path, Path | None]:
    """The files that a run with these names replaces or outdates, each with its backup, if any."""
    earlier = written_files(folder)
    old: dict[Path, Path | None] = {}
    outdated = [it for run in atomic.read_runs(folder) if _stems(run) & _stems(names) for it in run]
    for name in sorted(name for name in {*outdated, *names} if (folder / name).is_file()):
        # Comparing the files, not their names, sees through links and through case.
        is_input = any(map((file := folder / name).samefile, inputs))
        if not (new / name).exists() and (is_input or is_model_file(file)):
            continue
        if is_model_file(file):
            # An edited model may replace itself, but no model may replace the index that it read.
            is_same_kind = saved_kind(model := file.parent) == saved_kind((new / name).parent)
            if not is_same_kind and any(map(model.samefile, inputs)):
                raise InputError(f"{model} is this run's input. Choose another --out.")
            old[file] = None
        elif _digest(file) != earlier.get(name, ""):
            old[file] = _backup_path(file, "edited")
        else:
            old[file] = _backup_path(file, "input") if is_input else None
    return old


def _stems(names: Iterable[str]) -> set[str]:
    """A run's tables in any format, and its model. Every command writes a report."""
    return {re.split(r"[./]", name)[0] for name in names} - {"report"}


def _may_replace(path: Path, is_listed: bool) -> bool:
    if not path.is_dir():
        return not os.path.lexists(path) or (is_listed and path.is_file()) or is_model_file(path)
    files = list(path.iterdir())
    is_ours = is_listed or all(BACKUP.search(it.name) for it in files)
    return not path.suffix and (is_ours or any(map(is_model_file, files)))


def _backup_path(path: Path, reason: str) -> Path:
    paths = (path.with_stem(f"{path.stem}.{reason}" + f"-{n}" * (n > 1)) for n in count(1))
    return next(each for each in paths if not os.path.lexists(each))


def _digest(path: Path) -> str | None:
    """A saved model is known by its own header, and needs no hash."""
    with suppress(OSError), path.open("rb") as file:
        return None if is_model_file(path) else hashlib.file_digest(file, "sha256").hexdigest()
    return None

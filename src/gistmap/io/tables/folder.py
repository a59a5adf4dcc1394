"""Read a folder of tables as one, such as a chat's export with a file for each day."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import filterfalse
from pathlib import Path

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.io.manifest import results_in
from gistmap.io.source import TABLE_SUFFIXES, printable
from gistmap.io.tables.messages import read_mail
from gistmap.io.tables.names import folded, free_name
from gistmap.io.tables.table import TableFile, as_text

# Hidden files, locks, and the bookkeeping of Spark and Dask. A Slack channel may start with "_".
_HIDDEN = re.compile(r"\.|~\$|__MACOSX|_(SUCCESS|(common_)?metadata|temporary|delta_log)$")


def table_files(folder: Path) -> list[Path]:
    """The tables in a folder and its subfolders, by path."""
    name = printable(folder.resolve().name)
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(map(_HIDDEN.match, path.relative_to(folder).parts))
        if path.is_file()
    ]
    # An earlier run's --out may lie among the tables. A folder of nothing else is meant as such.
    inputs = list(filterfalse(results_in(folder), files))
    if len(inputs) < len(files) and any(map(_is_table, inputs)):
        skipped, files = len(files) - len(inputs), inputs
        warn(f"Skipping {count_of(skipped, 'file')} in {name} that an earlier run wrote.")
    if not any(map(_is_table, files)):
        raise InputError(
            f"{folder} is a folder with no table in it. Name a table, a folder of tables, or a "
            "file with one text a line."
        )
    if others := [_inner_name(path, folder) for path in filterfalse(_is_table, files)]:
        warn(f"Skipped what is no table in {name}: {listing(others)}.")
    return list(filter(_is_table, files))


def read_folder(folder: Path, read: Callable[[Path], TableFile]) -> TableFile:
    """The files' rows in order of path, with a last column that names each row's file."""
    name = printable(folder.resolve().name)
    paths = table_files(folder)
    if all(path.suffix.lower() in (".eml", ".mbox") for path in paths):
        return read_mail(name, paths)
    tables = {_inner_name(path, folder): read(path) for path in paths}
    frames = {file: it.frame for file, it in tables.items() if it.frame.height}
    frames = _alike(name, _with_common_names(frames))
    if not frames:
        return next(iter(tables.values()))
    inform(f"{name}: reading {count_of(len(frames), 'file')} as one table.")
    frame = pl.concat(_with_common_types(list(frames.values())), how="diagonal")
    files = [file for file, each in frames.items() for _ in range(each.height)]
    frame = frame.hstack([pl.Series(free_name("file", frame.columns), files)])
    return TableFile(name, frame, unit="row", aliases=tables[files[0]].aliases)


def _is_table(path: Path) -> bool:
    return not TABLE_SUFFIXES.isdisjoint(suffix.lower() for suffix in path.suffixes)


def _inner_name(path: Path, folder: Path) -> str:
    return printable(path.relative_to(folder).as_posix())


def _with_common_names(frames: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Names that differ in case or spacing alone take their first spelling."""
    spellings: dict[str, str] = {}

    def renamed(frame: pl.DataFrame) -> pl.DataFrame:
        names = {name: spellings.setdefault(folded(name), name) for name in frame.columns}
        return frame.rename(names) if len(set(names.values())) == frame.width else frame

    return {file: renamed(frame) for file, frame in frames.items()}


def _alike(name: str, frames: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Leave out tables of something else, such as the export's list of users."""
    counts = Counter(column for frame in frames.values() for column in frame.columns)
    usual = {column for column, count in counts.items() if count > len(frames) / 2}
    alike = {
        file: frame
        for file, frame in frames.items()
        if len(usual.intersection(frame.columns)) > min(len(usual), frame.width) / 2
    }
    if frames and not alike:
        raise InputError(
            f"The tables in {name} have different columns: {listing(frames)}. Name one of them."
        )
    if unlike := [file for file in frames if file not in alike]:
        warn(f"Skipped the tables in {name} with other columns than most: {listing(unlike, 20)}.")
    return alike


def _with_common_types(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """A column whose type differs between files is text, so that no value changes."""
    kinds = Counter(name for name, _ in {pair for frame in frames for pair in frame.schema.items()})
    return [
        pl.DataFrame([as_text(column) if kinds[column.name] > 1 else column for column in frame])
        for frame in frames
    ]

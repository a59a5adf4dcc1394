"""Write tables as CSV, xlsx, Parquet or JSON Lines, whole or a part at a time."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl

from gistmap.errors import InputError, check_choice
from gistmap.io.output.atomic import InputPaths, atomic_file, write_errors
from gistmap.io.output.worksheets import check_sheet, shortened, write_workbook
from gistmap.io.source import as_path
from gistmap.io.tables import formulas
from gistmap.io.tables.names import as_written, free_name, without_mark
from gistmap.io.tables.table import as_text

FORMATS = ("csv", "xlsx", "parquet", "jsonl")
_WORKBOOK = "results.xlsx"
_SUFFIXES = {f".{format}": format for format in FORMATS} | {".ndjson": "jsonl", ".pq": "parquet"}


def table_format(path: str | Path, format: str | None = None) -> str:
    """The format that is asked for, or else the one that the file's suffix names."""
    suffix = Path(path).suffix.lower()
    implied = _SUFFIXES.get(suffix)
    if format is not None:
        check_choice("--format", format, FORMATS)
        if implied not in (None, format):
            raise InputError(f"{path} can't hold --format {format}. End its name in .{format}.")
    elif suffix and implied is None:
        raise InputError(
            f"gistmap doesn't write {suffix} files. End {path} in .csv, .xlsx, .parquet or "
            ".jsonl, or give --format."
        )
    return format or implied or "csv"


def table_names(names: Iterable[str], format: str) -> list[str]:
    """The files that `write_tables` makes for tables with these names."""
    return [_WORKBOOK] if format == "xlsx" else [f"{name}.{format}" for name in names]


def check_fits(frame: pl.DataFrame, format: str) -> None:
    """Refuse a table that the format can't hold without a cut."""
    if format == "xlsx":
        check_sheet(frame)


def write_table(
    path: str | Path, frame: pl.DataFrame, format: str | None = None, *, inputs: InputPaths = ()
) -> None:
    """Write one table, whole or not at all."""
    with table_writer(path, format, inputs=inputs) as writer:
        writer.write(frame)


def write_tables(
    folder: str | Path,
    tables: Mapping[str, pl.DataFrame],
    format: str,
    first_sheets: Callable[[Any], object] | None = None,
) -> None:
    """Write a file for each table, or for xlsx one workbook with a sheet for each.

    `first_sheets` gets XlsxWriter's workbook before the tables, and must write row by row.
    """
    check_choice("--format", format, FORMATS)
    if format != "xlsx":
        for name, frame in zip(table_names(tables, format), tables.values(), strict=True):
            write_table(Path(folder) / name, frame, format)
        return
    tables = {name: shortened(frame) for name, frame in tables.items()}
    for frame in tables.values():
        check_sheet(frame)
    with atomic_file(Path(folder) / _WORKBOOK) as file, write_errors(Path(folder)):
        write_workbook(file, {name: [frame] for name, frame in tables.items()}, first_sheets)


@contextmanager
def table_writer(
    path: str | Path, format: str | None = None, *, inputs: InputPaths = ()
) -> Iterator["TableWriter"]:
    """Write a table in parts. The file appears when the block ends without an error."""
    target = as_path(path)
    format = table_format(target, format)
    with atomic_file(target, inputs) as file:
        writer = TableWriter(target, file, format)
        yield writer
        writer.finish()


class TableWriter:
    """Takes the parts of one table, which have the same columns, and keeps none in memory."""

    def __init__(self, target: Path, file: Path, format: str) -> None:
        self._target, self._file, self._format = target, file, format
        self._columns: list[str] | None = None
        self._rows = 0
        # Parquet and xlsx can't be appended to, so their parts wait on disk.
        self._parts: list[Path] = []

    def write(self, frame: pl.DataFrame) -> None:
        is_first = self._columns is None
        if not is_first and frame.columns != self._columns:
            raise ValueError(f"A part has the columns {frame.columns}, not {self._columns}.")
        if self._format == "xlsx":
            check_sheet(frame, self._rows)
        self._columns, self._rows = frame.columns, self._rows + frame.height
        with write_errors(self._target):
            if self._format == "csv":
                _append_csv(self._file, frame, is_first)
            elif self._format == "jsonl":
                _append_json_lines(self._file, frame)
            else:
                self._parts.append(self._file.with_name(f".part-{len(self._parts)}"))
                part = _with_plain_names(frame) if self._format == "parquet" else frame
                with _parquet_file(self._parts[-1]) as file:
                    part.write_parquet(file)

    def finish(self) -> None:
        if self._columns is None:
            self.write(pl.DataFrame())
        with write_errors(self._target):
            if self._format == "xlsx":
                frames = (pl.read_parquet(part, glob=False) for part in self._parts)
                write_workbook(self._file, {"results": frames})
            elif len(self._parts) == 1:
                self._parts[0].rename(self._file)
            elif self._parts:
                scans = [pl.scan_parquet(part, glob=False) for part in self._parts]
                # A part whose column is all null takes its type from the others.
                joined = pl.concat(scans, how="vertical_relaxed", parallel=False)
                with _parquet_file(self._file) as file:
                    joined.sink_parquet(file)


@contextmanager
def _parquet_file(path: Path) -> Iterator[IO[bytes]]:
    """Polars reports a full disk as a fault in the format, and this gives the system's error."""
    try:
        with path.open("wb") as file:
            yield file
    except pl.exceptions.PolarsError as error:
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
        raise


def _append_csv(path: Path, frame: pl.DataFrame, is_first: bool) -> None:
    columns = [
        column if column.dtype.is_numeric() else formulas.escape(as_text(column))
        for column in frame
    ]
    if frame.width > 1:
        columns = [each.replace("", None) if each.dtype == pl.String else each for each in columns]
    with path.open("ab") as file:
        if is_first:
            # The mark is how Excel knows that a CSV file is UTF-8.
            file.write(codecs.BOM_UTF8)
            names = formulas.escape(
                pl.Series(list(map(as_written, frame.columns)), dtype=pl.String)
            )
            cells = {str(at): [name or None] for at, name in enumerate(names)}
            file.write(pl.DataFrame(cells).write_csv(include_header=False).encode())
            file.flush()
        pl.DataFrame(columns).write_csv(file, include_header=False)


def _append_json_lines(path: Path, frame: pl.DataFrame) -> None:
    # JSON has no bytes, at any depth of a nested type.
    columns = [as_text(each) if "Binary" in str(each.dtype) else each for each in frame]
    with path.open("ab") as file:
        _with_plain_names(pl.DataFrame(columns)).write_ndjson(file)


def _with_plain_names(frame: pl.DataFrame) -> pl.DataFrame:
    """Parquet and JSON need unique names, so a repeated one keeps its number: "Comment (2)"."""
    names = frame.columns
    for at, name in enumerate(names):
        if without_mark(name) != name:
            names[at] = free_name(without_mark(name), names)
    return pl.DataFrame(list(map(pl.Series.alias, frame, names)))

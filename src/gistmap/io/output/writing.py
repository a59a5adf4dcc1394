"""Write tables as CSV, xlsx, Parquet or JSON Lines, whole or a part at a time."""

import codecs
import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from gistmap.feedback import InputError, check_choice, count_of, warn
from gistmap.io.output.atomic import InputPaths, publish, staged, write_errors
from gistmap.io.source import as_path
from gistmap.io.tables.table import as_text, as_written, escape, free_name, without_mark

FORMATS = ("csv", "xlsx", "parquet", "jsonl")
_SUFFIXES = {f".{format}": format for format in FORMATS} | {".ndjson": "jsonl", ".pq": "parquet"}
_CHARACTERS = 32_767
# Numbers that a spreadsheet shows just as they are written: not 007, 1e5, 1.50 or a long id.
_PLAIN_NUMBER = r"^(?:0|-?[1-9][0-9]{0,10}|-?(?:0|[1-9][0-9]{0,5})\.[0-9]{0,3}[1-9])$"
_QUOTING_COLUMNS = {"examples", "words", "evidence", "passage", "location", "missing"}


def table_format(path: str | Path, format: str | None = None) -> str:
    """The format that is asked for, or else the one that the file's suffix names."""
    implied = _SUFFIXES.get(suffix := Path(path).suffix.lower())
    check_choice("--format", chosen := format or implied or "csv", FORMATS)
    if implied not in (None, chosen):
        raise InputError(f"{path} can't hold --format {format}. End its name in .{format}.")
    if suffix and not (implied or format):
        raise InputError(f"gistmap doesn't write {suffix} files. End {path} in .csv or .xlsx.")
    return chosen


def table_names(names: Iterable[str], format: str) -> list[str]:
    """The files that `write_tables` makes for tables with these names."""
    return ["results.xlsx"] if format == "xlsx" else [f"{name}.{format}" for name in names]


def check_fits(frame: pl.DataFrame, format: str, rows_before: int = 0) -> None:
    """Refuse a table that the format can't hold without a cut."""
    if format != "xlsx":
        return
    sizes = [
        (rows_before + frame.height, 1_048_575, "rows under its header", "this table"),
        (frame.width, 16_384, "columns", "this table"),
        (max(map(len, frame.columns), default=0), _CHARACTERS, "characters a name", "this table"),
    ]
    for column in frame:
        for row, length in _too_long(column):
            place = f"row {rows_before + row + 1:,} of the column {without_mark(column.name)!r}"
            sizes.append((length, _CHARACTERS, "characters a cell", place))
    for size, most, what, place in sizes:
        if size > most:
            raise InputError(
                f"A worksheet holds {most:,} {what}, and {place} has {size:,}. "
                "Use --format csv, parquet or jsonl."
            )


def write_tables(
    folder: str | Path,
    tables: Mapping[str, pl.DataFrame],
    format: str,
    first_sheets: Callable[[Any], object] | None = None,
) -> None:
    """Fill a folder that `output_folder` gave: a file a table, or one workbook with a sheet each.

    `first_sheets` gets XlsxWriter's workbook before the tables, and must write row by row.
    """
    check_choice("--format", format, FORMATS)
    files = [Path(folder) / name for name in table_names(tables, format)]
    with write_errors(Path(folder)):
        if format == "xlsx":
            sheets = {name: [_fitted(frame).lazy()] for name, frame in tables.items()}
            _write_workbook(files[0], sheets, first_sheets)
        else:
            for file, frame in zip(files, tables.values(), strict=True):
                _write_file(file, [frame.lazy()], format)


@contextmanager
def table_writer(
    path: str | Path, format: str | None = None, *, inputs: InputPaths = ()
) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yield a function that takes a table's parts. The file appears when the block ends well."""
    format = table_format(target := as_path(path), format)
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a folder or a device. Name a file, such as results.csv.")
    heights: dict[Path, int] = {}

    def write(frame: pl.DataFrame) -> None:
        check_fits(frame, format, sum(heights.values()))
        with write_errors(target):
            frame.write_ipc(part := new.with_name(f"part-{len(heights)}"), compression="lz4")
        heights[part] = frame.height

    with staged(target) as new:
        yield write
        with write_errors(target):
            _write_file(new, [pl.scan_ipc(part, glob=False) for part in heights], format)
        publish(new, target, inputs)


def _write_file(path: Path, parts: list[pl.LazyFrame], format: str) -> None:
    parts = parts or [pl.LazyFrame()]
    if format == "xlsx":
        _write_workbook(path, {"results": parts}, None)
        return
    names = parts[0].collect_schema().names()
    # Parquet and JSON need unique names, so a repeated one keeps its number: "Comment (2)".
    plain = {it: free_name(without_mark(it), names) for it in names if without_mark(it) != it}
    with path.open("wb") as file:
        if format == "parquet":
            # A part whose column is all null takes its type from the others.
            whole = pl.concat(parts, how="vertical_relaxed", parallel=False).rename(plain)
            try:
                whole.sink_parquet(file)
            except pl.exceptions.PolarsError as error:
                raise OSError(error) if "os error" in str(error) else error from None
        elif format == "jsonl":
            for frame in map(pl.LazyFrame.collect, parts):
                # JSON has no bytes, at any depth of a nested type.
                texts = [as_text(each) for each in frame if "Binary" in str(each.dtype)]
                frame.with_columns(texts).rename(plain).write_ndjson(file)
        else:
            # The mark is how Excel knows that a CSV file is UTF-8.
            file.write(codecs.BOM_UTF8)
            for part in [pl.LazyFrame({name: [as_written(name)] for name in names}), *parts]:
                file.flush()
                _as_csv(part.collect()).write_csv(file, include_header=False)


def _as_csv(frame: pl.DataFrame) -> pl.DataFrame:
    texts = [escape(as_text(column)) for column in frame if not column.dtype.is_numeric()]
    # An empty text is written in quotes only where its line would else be blank.
    return frame.with_columns(it.replace("", None) if frame.width > 1 else it for it in texts)


def _too_long(column: pl.Series) -> list[tuple[int, int]]:
    """The row and the length of each cell that a worksheet can't hold."""
    texts = as_text(column.clear() if column.dtype.is_numeric() else column)
    rows = (texts.str.len_bytes() > _CHARACTERS).arg_true()
    # A spreadsheet counts an emoji as two characters.
    lengths = ((row, len(texts[row].encode("utf-16-le")) // 2) for row in rows)
    return [(row, length) for row, length in lengths if length > _CHARACTERS]


def _fitted(frame: pl.DataFrame) -> pl.DataFrame:
    """Make the columns that quote texts fit their cells. The texts stand whole elsewhere."""
    for name in sorted(_QUOTING_COLUMNS.intersection(frame.columns)):
        if rows := [row for row, _ in _too_long(frame[name])]:
            # Half the room is enough even if every character counts double.
            cut = [f"{it[: _CHARACTERS // 2 - 1]}…" for it in as_text(frame[name][rows])]
            frame = frame.with_columns(as_text(frame[name]).clone().scatter(rows, cut))
            warn(f"Shortened {count_of(len(rows), 'cell')} of the column {name!r} to fit a sheet.")
    check_fits(frame, "xlsx")
    return frame


def _write_workbook(
    path: Path, sheets: Mapping[str, list[pl.LazyFrame]], first: Callable[[Any], object] | None
) -> None:
    """Write each sheet from its parts, with a frozen header and filters."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    # A fixed date keeps the file the same from run to run.
    book.set_properties({"created": dt.datetime(2000, 1, 1)})
    if first:
        first(book)
    for name, parts in sheets.items():
        sheet, row, head = book.add_worksheet(name), 0, parts[0].head(200).collect()
        for at, column in enumerate(head):
            lengths = as_text(column).str.len_chars().drop_nulls()
            sheet.set_column(at, at, min(max(len(column.name) + 4, *lengths, 8), 60))
            write_text(sheet, 0, at, as_written(column.name), book.add_format({"bold": True}))
        for part in parts:
            columns = [_cells(sheet, column) for column in part.collect()]
            for values in pl.DataFrame([cells for _, cells in columns]).iter_rows():
                row += 1
                for at, value in enumerate(values):
                    if value is not None:
                        columns[at][0](row, at, value)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row, max(head.width - 1, 0))
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(str(error)) from error


def _cells(sheet: Any, column: pl.Series) -> tuple[Callable[[int, int, Any], object], pl.Series]:
    """The function that writes a column's cells, and the values to give it."""
    if column.dtype == pl.Boolean:
        return sheet.write_boolean, column
    texts = as_text(column).replace("", None)
    is_float = column.dtype.is_float() and not column.is_infinite().any()
    if is_float or texts.str.contains(_PLAIN_NUMBER).all():
        return sheet.write_number, texts.cast(pl.Float64)
    return partial(write_text, sheet), texts


def write_text(sheet: Any, row: int, at: int, text: str, *style: Any) -> None:
    """Write a string as such, so that it is never a formula or a link."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(row, at, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, at, text, *style)

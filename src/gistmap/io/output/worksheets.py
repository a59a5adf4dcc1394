"""Write tables as the sheets of an xlsx workbook."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from gistmap.errors import InputError
from gistmap.feedback import count_of, warn
from gistmap.io.tables.names import as_written, without_mark
from gistmap.io.tables.table import as_text

_ROWS = 1_048_576
_COLUMNS = 16_384
_CHARACTERS = 32_767
# Numbers that a spreadsheet shows just as they are written: not 007, 1e5, 1.50 or a long id.
_PLAIN_NUMBER = r"^(?:0|-?[1-9][0-9]{0,10}|-?(?:0|[1-9][0-9]{0,5})\.[0-9]{0,3}[1-9])$"
_QUOTING_COLUMNS = {"examples", "words", "evidence", "passage", "location", "missing"}
_WAY_OUT = "Use --format csv, parquet or jsonl."


def check_sheet(frame: pl.DataFrame, rows_before: int = 0) -> None:
    for count, most, what in (
        (rows_before + frame.height, _ROWS - 1, "rows under its header"),
        (frame.width, _COLUMNS, "columns"),
        (max(map(len, frame.columns), default=0), _CHARACTERS, "characters in a column's name"),
    ):
        if count > most:
            raise InputError(
                f"A worksheet holds {most:,} {what}, and this table has {count:,}. {_WAY_OUT}"
            )
    for column in frame:
        for row, length in _too_long(column):
            raise InputError(
                f"A worksheet's cell holds {_CHARACTERS:,} characters, and row "
                f"{rows_before + row + 1:,} has {length:,} in the column "
                f"{without_mark(column.name)!r}. {_WAY_OUT}"
            )


def shortened(frame: pl.DataFrame) -> pl.DataFrame:
    """Make the columns that quote texts fit their cells. The texts stand whole elsewhere."""
    for name in sorted(_QUOTING_COLUMNS.intersection(frame.columns)):
        if rows := [row for row, _ in _too_long(frame[name])]:
            cells = frame[name].to_list()
            for row in rows:
                cells[row] = _shortened(cells[row])
            frame = frame.with_columns(pl.Series(name, cells, frame[name].dtype))
            warn(
                f"Shortened {count_of(len(rows), 'cell')} of the column {name!r}, since a "
                f"worksheet's cell holds {_CHARACTERS:,} characters."
            )
    return frame


def _shortened(cell: str | list[str]) -> str | list[str]:
    items = [cell] if isinstance(cell, str) else cell
    # Each item gets an equal share, which holds even if all its characters count double.
    room = _CHARACTERS // 2 // len(items) - 2
    items = [item if len(item) <= room else f"{item[:room]}…" for item in items]
    return items[0] if isinstance(cell, str) else items


def _too_long(column: pl.Series) -> Iterator[tuple[int, int]]:
    """The row and the length of each cell that a worksheet can't hold."""
    if column.dtype.is_numeric():
        return
    texts = as_text(column)
    for row in (texts.str.len_bytes() > _CHARACTERS).arg_true():
        # A spreadsheet counts an emoji as two characters.
        if (length := len(texts[row].encode("utf-16-le")) // 2) > _CHARACTERS:
            yield row, length


def write_workbook(
    path: Path,
    sheets: Mapping[str, Iterable[pl.DataFrame]],
    first_sheets: Callable[[Any], object] | None = None,
) -> None:
    """Write each sheet from its parts, with a frozen header and filters."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    settings = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    book = Workbook(str(path), settings)
    # A fixed date keeps the file the same from run to run.
    book.set_properties({"created": dt.datetime(2000, 1, 1)})
    if first_sheets:
        first_sheets(book)
    bold = book.add_format({"bold": True})
    for name, frames in sheets.items():
        sheet, row, width = book.add_worksheet(name), 0, 0
        for frame in frames:
            if not width:
                width = frame.width
                _write_header(sheet, frame, bold)
            columns = [_cells(sheet, column) for column in frame]
            writers = [write for write, _ in columns]
            for values in pl.DataFrame([cells for _, cells in columns]).iter_rows():
                row += 1
                for at, value in enumerate(values):
                    if value is not None:
                        writers[at](row, at, value)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row, max(width - 1, 0))
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(str(error)) from error


def _write_header(sheet: Any, frame: pl.DataFrame, style: Any) -> None:
    for at, column in enumerate(frame):
        name = as_written(column.name)
        lengths = as_text(column.head(200)).str.len_chars().drop_nulls()
        sheet.set_column(at, at, min(max(len(name) + 4, *lengths, 8), 60))
        write_text(sheet, 0, at, name, style)


def _cells(sheet: Any, column: pl.Series) -> tuple[Callable[[int, int, Any], object], pl.Series]:
    """The function that writes a column's cells, and the values to give it."""
    if column.dtype == pl.Boolean:
        return sheet.write_boolean, column
    if column.dtype.is_float() and not column.is_infinite().any():
        numbers = as_text(column).cast(pl.Float64)
        return lambda row, at, value: sheet.write_number(row, at, _FullPrecision(value)), numbers
    texts = as_text(column).replace("", None)
    if texts.str.contains(_PLAIN_NUMBER).all():
        return sheet.write_number, texts.cast(pl.Float64)
    return partial(write_text, sheet), texts


def write_text(sheet: Any, row: int, at: int, text: str, *style: Any) -> None:
    """Write a string as such, so that it is never a formula or a link."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(row, at, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, at, text, *style)


class _FullPrecision(float):
    """A float that XlsxWriter prints in full. It asks for 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self)

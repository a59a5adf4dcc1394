"""Read a sheet of an xlsx, xls or ods workbook, or an SPSS file."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import polars as pl

from gistmap.errors import InputError, listing, missing_extra
from gistmap.feedback import inform
from gistmap.io import limits
from gistmap.io.source import ZIP, TableSource, check_office_size, first_bytes
from gistmap.io.tables.cells import Row, filled
from gistmap.io.tables.grids import tables_of_rows
from gistmap.io.tables.names import matching, name_key
from gistmap.io.tables.table import ReadRequest, TableFile

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
_SHARED_CELL = re.compile(rb'\bt="s"[^>]*><v>(\d{1,9})')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[ />])([^>]*)>")
_REPEATED = re.compile(rb'-repeated="(\d{1,9})"')


def read_workbook(source: TableSource, options: ReadRequest) -> Iterator[TableFile]:
    from python_calamine import CalamineWorkbook, PasswordError

    try:
        if first_bytes(source.path).startswith(ZIP):
            _check_size(source)
        elif _ENCRYPTED in source.path.read_bytes():
            raise PasswordError
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(source.name, book, options)
            rows = [list(map(_cell_text, row)) for row in sheet.to_python()]
            first = sheet.start[0] + 1 if rows else 1
    except (InputError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except PasswordError as error:
        raise InputError(f"{source.name} has a password. Save a copy without it.") from error
    # On some damaged files the parser panics, which Python doesn't see as an Exception.
    except BaseException as error:
        raise InputError(
            f"{source.name} isn't a workbook that can be read ({error}). "
            "Save a table as xlsx or CSV, a document as .docx, and mail as .eml."
        ) from error
    return tables_of_rows(source.name, rows, first, options)


def read_spss(source: TableSource, options: ReadRequest) -> Iterator[TableFile]:
    """Values come as their labels, missing ones as blanks, and questions as columns' aliases."""
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra("spss", f"Reading {source.name}") from None
    try:
        data, about = pyreadstat.read_sav(
            source.path, encoding=options.encoding, output_format="dict"
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise InputError(
            f"{source.name} is an SPSS file that can't be read ({error}). Export it again, or "
            "name its encoding with --encoding."
        ) from error
    columns = []
    for name, values in data.items():
        labels = about.variable_value_labels.get(name, {})
        cells = _labelled(values, labels, about.variable_measure.get(name) == "ordinal")
        columns.append(pl.Series(name, [cells.get(value) or None for value in values], pl.String))
    aliases = {name: [label] for name, label in about.column_names_to_labels.items() if label}
    yield TableFile(source.name, pl.DataFrame(columns), unit="case", aliases=aliases)


def _labelled(values: list[Any], labels: dict[Any, str], is_ordinal: bool) -> dict[Any, str]:
    """Each value's text. A scale keeps its numbers beside their labels: "4 - Satisfied"."""
    cells = {it: _cell_text(it) for it in values if it is not None and it == it}
    # The points of a scale share words, as "Very poor" and "Very good" do, or some have no label.
    words = [word for label in labels.values() for word in set(label.lower().split())]
    is_scale = is_ordinal or len(set(words)) < len(words) or not cells.keys() <= labels.keys()
    for value in cells.keys() & labels.keys():
        has_number = isinstance(value, str) or cells[value] in re.findall(r"\d+", labels[value])
        cells[value] = f"{cells[value]} - " * (is_scale and not has_number) + labels[value]
    return cells


def _choose_sheet(name: str, book: Any, options: ReadRequest) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in listed]
    if options.sheet is not None:
        given = str(options.sheet)
        by_number = names[int(given) - 1 : int(given)] if given.isdecimal() else []
        if not (found := matching(given, names, {}) or by_number):
            raise InputError(f"{name} has no sheet {given!r}. --sheet takes {listing(names, 20)}.")
        return book.get_sheet_by_name(found[0], load_merged_cells=False)
    visible = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in visible or names]
    if len(names) == 1:
        return sheets[0]
    # A cover or a page of notes is small beside the data, and lacks the columns that are sought.
    sought = options.wanted or {"text"}
    tops = [_top_rows(sheet) for sheet in sheets]
    hits = [
        len(sought & {name_key(cell[:500]) for row in top[:30] for cell in row}) for top in tops
    ]
    sizes = [sum(len(filled(row)) for row in top) for top in tops]
    fitting = [at for at in range(len(sheets)) if hits[at] == max(hits)]
    largest = max(sizes[at] for at in fitting)
    chosen = next(sheets[at] for at in fitting if sizes[at] >= largest / 3)
    others = listing(each for each in names if each != chosen.name)
    inform(f"{name}: reading the sheet {chosen.name!r} (--sheet picks another: {others}).")
    return chosen


def _top_rows(sheet: Any) -> list[Row]:
    return [list(map(_cell_text, row)) for row in sheet.to_python(nrows=60)] if sheet.height else []


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    if isinstance(value, dt.datetime):
        return value.isoformat(" ", "milliseconds").removesuffix(".000")
    return str(value)


def _check_size(source: TableSource) -> None:
    """Refuse a workbook that the parser would blow up, since it can't be stopped once it runs.

    It fills the whole rectangle around a sheet's cells, and copies a shared string into each.
    """
    with zipfile.ZipFile(source.path) as archive:
        check_office_size(source.name, archive)
        if "content.xml" in archive.namelist():
            _check_ods(source.name, archive)
        else:
            _check_xlsx(source.name, archive)


def _check_xlsx(name: str, archive: zipfile.ZipFile) -> None:
    parts = [part for part in archive.namelist() if part.endswith(".xml")]
    shared = b"".join(archive.read(part) for part in parts if "sharedstrings" in part.lower())
    lengths = dict(enumerate(map(len, shared.split(b"</si>"))))
    for part in parts:
        height = width = filled = copied = 0
        for piece in _pieces(archive, part, b"c>"):
            if cells := _FILLED_CELL.findall(piece):
                letters, numbers = zip(*cells, strict=True)
                width = max(width, *map(_column_number, set(letters)))
                height = max(height, *map(int, set(numbers)))
                filled += len(cells)
            limits.check_span(name, height, width)
            copied += sum(lengths.get(int(at), 0) for at in _SHARED_CELL.findall(piece))
            limits.check_office(name, copied)
        limits.check_span(name, height, width, filled)


def _check_ods(name: str, archive: zipfile.ZipFile) -> None:
    """OpenDocument gives no addresses, but says how often a row or a cell repeats."""
    height = width = filled = row = column = rows = 0
    for piece in _pieces(archive, "content.xml", b"cell>"):
        for tag, attributes in _ODS_TAG.findall(piece):
            count = int(found[1]) if (found := _REPEATED.search(attributes)) else 1
            if tag == b"table":
                limits.check_span(name, height, width, filled)
                height = width = filled = row = 0
            elif tag == b"table-row":
                row, rows, column = row + count, count, 0
            else:
                column += count
                if b"value-type" in attributes:
                    height, width, filled = row, max(width, column), filled + rows * count
    limits.check_span(name, height, width, filled)


def _pieces(archive: zipfile.ZipFile, part: str, cell_end: bytes) -> Iterator[bytes]:
    with archive.open(part) as file:
        rest = b""
        while piece := file.read(1 << 22):
            # Cutting at a cell's end keeps each cell whole.
            whole, _, rest = (rest[-1000:] + piece).rpartition(cell_end)
            yield whole


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8])))

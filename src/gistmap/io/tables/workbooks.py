"""Read a sheet of an xlsx, xls or ods workbook, a web page's table, or an SPSS file."""

import datetime as dt
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gistmap.feedback import InputError, inform, listing, missing_extra
from gistmap.io import limits
from gistmap.io.documents.html import html_text, parse_html
from gistmap.io.source import UNPACKING_ERRORS, ZIP, TableSource, check_office_size, first_bytes
from gistmap.io.tables import grids
from gistmap.io.tables.columns import Row, filled
from gistmap.io.tables.table import ReadRequest, TableFile, matching, name_key

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
_SHARED_CELL = re.compile(rb'\bt="s"[^>]*><v>(\d{1,9})')


def read_workbook(source: TableSource, request: ReadRequest) -> Iterator[TableFile]:
    if first_bytes(source.path).startswith(ZIP):
        _check_size(source)
    elif _ENCRYPTED in source.path.read_bytes():
        raise InputError(f"{source.name} has a password. Save a copy without it.")
    try:
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(source.name, book, request)
            limits.check_span(source.name, sheet.height, sheet.width)
            rows = _rows(sheet)
    except (InputError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    # On some damaged files the parser panics, which Python doesn't see as an Exception.
    except BaseException as error:
        problem = f"{source.name} isn't a workbook that can be read ({error})"
        raise InputError(f"{problem}. Save a table as xlsx or CSV, and mail as .eml.") from error
    return grids.of_rows(source.name, rows, sheet.start[0] + 1 if rows else 1, request)


def read_web_table(name: str, html: str, request: ReadRequest) -> Iterator[TableFile]:
    """The table with the most rows. Ticket tools export such a page as "xls"."""
    tables: dict[int, list[Row]] = defaultdict(list)
    for row in parse_html(html).css("tr:not(td tr)"):
        cells: Row = []
        for cell in row.iter():
            span = cell.attributes.get("colspan") or ""
            cells.append(html_text(cell.inner_html or ""))
            cells += [""] * (int(span[:3]) - 1 if span.isdecimal() else 0)
        tables[row.parent.parent.mem_id].append(cells)  # type: ignore[union-attr]
    if not tables:
        raise InputError(f"{name} is XML or a web page without a table. Save it as CSV or xlsx.")
    if len(tables) > 1:
        inform(f"{name}: reading the largest of its {len(tables):,} tables.")
    return grids.of_rows(name, max(tables.values(), key=len), 1, request)


def read_spss(source: TableSource, request: ReadRequest) -> Iterator[TableFile]:
    """Values come as their labels, missing ones as blanks, and questions as columns' aliases."""
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra("spss", f"Reading {source.name}") from None
    columns, encoding = [], request.encoding
    try:
        data, about = pyreadstat.read_sav(source.path, encoding=encoding, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        problem = f"{source.name} is an SPSS file that can't be read ({error})"
        raise InputError(f"{problem}. Export it again, or give --encoding.") from error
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


def _choose_sheet(name: str, book: Any, request: ReadRequest) -> Any:
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in listed]
    if request.sheet is not None:
        given = str(request.sheet)
        by_number = names[int(given) - 1 : int(given)] if given.isdecimal() else []
        if not (found := matching(given, names, {}) or by_number):
            raise InputError(f"{name} has no sheet {given!r}. --sheet takes {listing(names, 20)}.")
        return book.get_sheet_by_name(found[0], load_merged_cells=False)
    visible = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in visible or names]
    if len(names) == 1:
        return sheets[0]
    # A cover or a page of notes is small beside the data, and lacks the columns that are sought.
    sought = request.wanted or {"text"}
    tops = [[cell for row in _rows(sheet, 60) for cell in filled(row)] for sheet in sheets]
    hits = [len(sought.intersection(name_key(cell[:500]) for cell in top)) for top in tops]
    sizes = [len(top) if hit == max(hits) else -1 for top, hit in zip(tops, hits, strict=True)]
    chosen = next(it for it, size in zip(sheets, sizes, strict=True) if size >= max(sizes) / 3)
    others = listing(each for each in names if each != chosen.name)
    inform(f"{name}: reading the sheet {chosen.name!r} (--sheet picks another: {others}).")
    return chosen


def _rows(sheet: Any, count: int | None = None) -> list[Row]:
    rows = sheet.to_python(nrows=count) if sheet.height else []
    return [list(map(_cell_text, row)) for row in rows]


def _cell_text(value: Any) -> str:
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
    with zipfile.ZipFile(source.path) as archive, suppress(*UNPACKING_ERRORS):
        check_office_size(source.name, archive)
        parts = [part for part in archive.namelist() if part.endswith(".xml")]
        shared = b"".join(archive.read(it) for it in parts if "sharedstrings" in it.lower())
        lengths = dict(enumerate(map(len, shared.split(b"</si>"))))
        for part in map(archive.open, parts):
            height = width = count = copied = 0
            while piece := part.read(1 << 22):
                cells = _FILLED_CELL.findall(piece)
                width = max([width, *map(_column_number, {letters for letters, _ in cells})])
                height, count = max([height, *(int(row) for _, row in cells)]), count + len(cells)
                copied += sum(lengths.get(int(at), 0) for at in _SHARED_CELL.findall(piece))
            limits.check_span(source.name, height, width, count)
            limits.check_office(source.name, copied)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8])))

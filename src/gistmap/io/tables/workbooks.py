"""Read a sheet of an xlsx, xls or ods workbook."""

import datetime as dt
from collections.abc import Iterator
from typing import Any

from gistmap.errors import InputError, listing
from gistmap.feedback import inform
from gistmap.io.source import ZIP, TableSource, first_bytes
from gistmap.io.tables.cells import Row, filled
from gistmap.io.tables.grids import tables_of_rows
from gistmap.io.tables.names import matching, name_key
from gistmap.io.tables.options import ReadRequest
from gistmap.io.tables.spans import check_workbook_size
from gistmap.io.tables.table import TableFile

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read_workbook(source: TableSource, options: ReadRequest) -> Iterator[TableFile]:
    from python_calamine import CalamineWorkbook, PasswordError

    try:
        if first_bytes(source.path).startswith(ZIP):
            check_workbook_size(source)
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
            "Open it in a spreadsheet, and save it as xlsx or CSV."
        ) from error
    return tables_of_rows(source.name, rows, first, options)


def _choose_sheet(name: str, book: Any, options: ReadRequest) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in listed]
    if options.sheet is not None:
        given = str(options.sheet)
        by_number = names[int(given) - 1 : int(given)] if given.isdecimal() else []
        if not (found := matching(given, names, {}) or by_number):
            raise InputError(f"{name} has no sheet {given!r}. --sheet takes {listing(names, 20)}.")
        return book.get_sheet_by_name(found[0])
    visible = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(each) for each in visible or names]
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

"""Refuse a workbook that the parser would blow up, since it can't be stopped once it runs.

It fills the whole rectangle around a sheet's cells, and copies a shared string into each.
"""

import re
import zipfile
from collections.abc import Iterator

from gistmap.io import limits
from gistmap.io.source import TableSource, check_office_size

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
_SHARED_CELL = re.compile(rb'\bt="s"[^>]*><v>(\d{1,9})')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[ />])([^>]*)>")
_REPEATED = re.compile(rb'-repeated="(\d{1,9})"')


def check_workbook_size(source: TableSource) -> None:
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

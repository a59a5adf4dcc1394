"""Read a table from a web page or from Excel's old XML, which ticket tools export as "xls"."""

from collections.abc import Iterator
from html.parser import HTMLParser

from gistmap.errors import InputError
from gistmap.feedback import inform
from gistmap.io import limits
from gistmap.io.charsets import Decoder
from gistmap.io.source import TableSource
from gistmap.io.tables.cells import Row, filled
from gistmap.io.tables.grids import tables_of_rows
from gistmap.io.tables.table import ReadRequest, TableFile

_ROWS = ("tr", "row")
_CELLS = ("td", "th", "cell")
_BREAKS = ("br", "p", "div", "li", "tr", "table")


def read_web_table(source: TableSource, options: ReadRequest) -> Iterator[TableFile]:
    """Read the table that has the most cells."""
    decoder, parser = Decoder(source.name, options.encoding), _TableParser(source.name)
    with source.path.open("rb") as file:
        parser.feed(decoder.text(file))
    parser.close()
    decoder.announce()
    decoder.warn_of_loss()
    found = [[list(map(_cell_text, row)) for row in table] for table in parser.tables]
    rows = max(found, key=lambda table: sum(len(filled(row)) for row in table), default=[])
    if not rows:
        raise InputError(
            f"{source.name} is XML or a web page without a table. Save the texts as CSV, as xlsx, "
            "or one to a line."
        )
    if len(found) > 1:
        inform(f"{source.name}: reading the largest of its {len(found):,} tables.")
    return tables_of_rows(source.name, rows, 1, options)


def _cell_text(pieces: Row) -> str:
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\n"))
    return "\n".join(filter(None, lines))


class _TableParser(HTMLParser):
    """Collects each cell as pieces of text. A table inside a cell is part of that cell."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.tables: list[list[list[Row]]] = []
        self._name = name
        self._depth = 0
        self._cell: Row = []
        self._is_html = True

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._depth += tag == "table"
        if self._depth != 1 or tag not in ("table", *_ROWS, *_CELLS):
            self._cell.append("\n" if tag in _BREAKS else " " * (tag in _CELLS))
        elif tag == "table":
            self.tables.append([])
        else:
            table = self.tables[-1]
            if tag in _ROWS or not table:
                table.append([])
            if tag in _CELLS:
                self._is_html = tag != "cell"
                self._start_cell(table[-1], dict(attrs))
                limits.check_span(self._name, len(table), len(table[-1]))

    def handle_endtag(self, tag: str) -> None:
        if self._depth == 1 and tag in ("table", *_CELLS):
            self._cell = []
        elif tag in _BREAKS:
            self._cell.append("\n")
        self._depth -= tag == "table" and self._depth > 0

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self._cell.append(data.replace("\n", " ") if self._is_html else data)

    def _start_cell(self, row: list[Row], attributes: dict[str, str | None]) -> None:
        def number(name: str) -> int:
            value = attributes.get(name) or ""
            return int(value[:9]) if value.isdecimal() else 0

        before = max(number("ss:index") - 1 - len(row), 0)
        after = max(number("colspan") - 1, number("ss:mergeacross"))
        limits.check_width(self._name, len(row) + before + after)
        self._cell = []
        row += [*[[]] * before, self._cell, *[[]] * after]

"""Make a table of a grid of cells: name its columns, and leave out the rows that aren't data."""

from collections.abc import Iterable, Iterator

import polars as pl

from gistmap.errors import InputError
from gistmap.feedback import count_of, inform
from gistmap.io import limits
from gistmap.io.tables.cells import Row, filled
from gistmap.io.tables.delimited import LINE, grid
from gistmap.io.tables.headers import HEAD_ROWS, Header, find_header, header_at
from gistmap.io.tables.names import name_key, unique_names
from gistmap.io.tables.table import ReadRequest, TableFile


def choose_header(
    name: str,
    rows: list[Row],
    lines: list[int],
    options: ReadRequest,
    unit: str,
    plain: bool = False,
) -> Header:
    """The header that the options name, or else a guess, which is announced."""
    choice = str(options.header).strip().lower()
    if choice in ("none", "0"):
        start = next((at for at, row in enumerate(rows) if filled(row)), len(rows))
        return Header(start, start, [])
    if choice != "auto":
        if not choice.isdecimal():
            raise InputError(f"--header must be a {unit} number, auto or none, not {choice!r}.")
        if int(choice) not in lines or not filled(rows[lines.index(int(choice))]):
            raise InputError(f"--header {choice}: no header starts at that {unit} of {name}.")
        return header_at(rows, lines.index(int(choice)))
    header = find_header(rows, options.wanted, plain)
    if options.required and options.wanted.isdisjoint(map(name_key, header.names)):
        header = Header(header.top, header.top, [])
    # The first row is surely the header if it names the text, or several expected columns.
    sure = "text" in header.names or len(options.wanted & set(map(name_key, header.names))) > 1
    # Plain lines have no header, and a reader of required columns judges the first row itself.
    bare = plain or options.required
    if header.top < len(rows) and (guess := _describe(header, rows, lines, unit, bare, sure)):
        inform(f"{name}: {guess} (--header N or --header none overrides this).")
    return header


def _describe(
    header: Header, rows: list[Row], lines: list[int], unit: str, bare: bool, sure: bool
) -> str:
    place = f"{unit} {lines[header.top]:,}"
    if header.survey_tool:
        last = lines[header.end - 1]
        return f"a {header.survey_tool} export, with its header from {place} to {last:,}"
    if any(map(filled, rows[: header.top])):
        start = "the header is" if header.names else "there is no header, and the data starts"
        return f"{start} in {place}; what stands above was left out"
    if not header.names:
        return "" if bare else f"no header found, so {place} is data"
    return "" if sure else f"{place} is the header"


def tables(
    name: str, header: Header, head: list[Row], grids: Iterable[pl.DataFrame], unit: str
) -> Iterator[TableFile]:
    """Turn the grids under a header into tables with the same columns. `head` is the top rows."""
    builder = None
    for frame in grids:
        builder = builder or _TableBuilder(name, header, head, frame, unit)
        yield builder.table(frame)
    if builder:
        builder.report()


def tables_of_rows(
    name: str, rows: list[Row], first: int, options: ReadRequest
) -> Iterator[TableFile]:
    """A table from rows that are all in memory, and numbered from `first`."""
    lines = list(range(first, first + len(rows)))
    width = max([1, *map(len, rows)])
    limits.check_width(name, width)
    limits.check_span(name, len(rows), width)
    head = rows[: HEAD_ROWS if options.header == "auto" else None]
    header = choose_header(name, head, lines[: len(head)], options, "row")
    body = [row if any(row) else [] for row in rows[header.end :]]
    return tables(name, header, head, [grid(body, lines[header.end :], width)], "row")


class _TableBuilder:
    def __init__(
        self, name: str, header: Header, head: list[Row], first: pl.DataFrame, unit: str
    ) -> None:
        self._name, self._unit = name, unit
        self._header_rows = list(filter(filled, head[header.top : header.end]))
        written = header.names + [""] * first.width
        # A column with neither name nor value is the trace of a trailing separator or a margin.
        self._kept = [
            at
            for at in range(first.width - 1)
            if written[at].strip() or _is_filled(first[:, at]).any()
        ] or [0]
        if header.names:
            self._names = unique_names(written[at] for at in self._kept)
        elif len(self._kept) == 1:
            self._names = ["text"]
        else:
            self._names = [f"column_{number + 1}" for number in range(len(self._kept))]
        self._aliases = {
            column: header.aliases[at]
            for column, at in zip(self._names, self._kept, strict=True)
            if at < len(header.aliases)
        }
        # In one column a blank row is an empty text, unless the whole file is double-spaced.
        self._keeps_blanks = len(self._kept) == 1 and not _is_double_spaced(first[:, self._kept[0]])
        self._held = first.clear()
        self._blank = self._repeated = 0

    def table(self, frame: pl.DataFrame) -> TableFile:
        for at in set(range(frame.width - 1)).difference(self._kept):
            if (used := _is_filled(frame[:, at])).any():
                raise InputError(
                    f"{self._name}, {self._unit} {frame[LINE].filter(used)[0]:,}, has a value in "
                    f"column {at + 1}, which has no name. Name that column in the header."
                )
        frame = self._without_blanks(self._without_headers(frame))
        cells = frame.get_columns()
        columns = [
            _null_if_empty(cells[at]).alias(name)
            for at, name in zip(self._kept, self._names, strict=True)
        ]
        return TableFile(self._name, pl.DataFrame(columns), frame[LINE], self._unit, self._aliases)

    def report(self) -> None:
        for count, what in ((self._repeated, "repeated header row"), (self._blank, "blank row")):
            if count:
                inform(f"{self._name}: left out {count_of(count, what)}.")

    def _without_headers(self, frame: pl.DataFrame) -> pl.DataFrame:
        for row in self._header_rows:
            names, same = row + [""] * frame.width, pl.repeat(True, frame.height, eager=True)
            for at in sorted(self._kept, key=lambda at: not names[at]):
                # Files joined end to end keep their byte-order marks.
                same &= frame[:, at].fill_null("").is_in([names[at], "\ufeff" + names[at]])
                if not same.any():
                    break
            else:
                self._repeated += int(same.sum())
                frame = frame.filter(~same)
        return frame

    def _without_blanks(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Blank rows at a grid's end are held back, since those at the file's end don't count."""
        frame = pl.concat([self._held, frame]) if self._held.height else frame
        used = (_is_text if self._keeps_blanks else _is_filled)(frame[:, self._kept[0]])
        for at in self._kept[1:]:
            if used.all():
                break
            used |= _is_filled(frame[:, at])
        end = used.arg_true()[-1] + 1 if used.any() else 0
        self._held = frame[end:]
        if self._keeps_blanks or used.all():
            return frame[:end]
        self._blank += end - int(used.sum())
        return frame.filter(used)


def check_cells(table: TableFile) -> TableFile:
    # No cell is larger than its table, which spares a very wide one the look at each column.
    for column in table.frame if table.frame.estimated_size() > limits.CELL_CHARACTERS else ():
        if column.dtype == pl.String and (column.str.len_bytes() > limits.CELL_CHARACTERS).any():
            for row in (column.str.len_chars() > limits.CELL_CHARACTERS).arg_true():
                raise limits.cell_too_long(f"{table.where(row)},")
    return table


def _is_filled(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars_start().str.len_bytes() > 0).fill_null(False)


def _is_text(column: pl.Series) -> pl.Series:
    """Whether a cell is filled, or is an empty text that was written out as a pair of quotes."""
    return _is_filled(column) | column.eq_missing("")


def _is_double_spaced(column: pl.Series) -> bool:
    marks = "".join("x" if used else " " for used in _is_text(column[:200])).strip()
    return marks.count("x") >= 4 and "xx" not in marks and "  " not in marks


def _null_if_empty(column: pl.Series) -> pl.Series:
    # A call to Polars costs more than a few cells do, and a table may have thousands of columns.
    has_empty = "" in column.to_list() if len(column) < 100 else (column == "").any()
    return column.replace("", None) if has_empty else column

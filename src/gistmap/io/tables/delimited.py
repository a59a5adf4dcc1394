"""Find what separates the cells of delimited text, and split it.

Polars reads what is well formed, and a forgiving reader the rest.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.io import limits
from gistmap.io.tables.cells import (
    Row,
    filled,
    is_known_name,
    is_value,
    names_text,
    share,
    word_count,
)
from gistmap.io.tables.names import name_key

LINE = "line"
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_QUOTE, _FEED, _RETURN = b'"\n\r'
_NO_SEPARATOR = "\x1f"
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
_QUOTED = re.compile(r'\ufeff?"(?>(?:[^"]++|"")*)"')
_ROWS = 200
_TITLE_ROWS = 30


class Dialect(NamedTuple):
    """How cells are written. With no separator, a row is one cell."""

    separator: str | None
    padded: bool = False
    quoted: bool = True


class Record(NamedTuple):
    """A row, its first line (from 1), and the offset and line at which the next one starts."""

    cells: Row
    line: int
    end: int = 0
    next_line: int = 0
    stray_quote: bool = False


def split_records(
    text: str, dialect: Dialect, line: int = 1, whole: bool = True
) -> Iterator[Record]:
    """Read rows, taking a quote that doesn't enclose its cell as plain text.

    The standard library's reader lets such a quote swallow the rows after it. Unless `text` is
    `whole`, this stops before a row whose quoted cell may go on.
    """
    cell = _cell_pattern(dialect, whole)
    position = 0
    while position < len(text):
        start, cells, stray, more = position, [], False, True
        while more:
            match = cell.match(text, position)
            assert match is not None  # A bare cell matches anything.
            parts = match.groupdict()
            if parts.get("open"):
                return
            if (value := parts["bare"]) is not None:
                stray |= dialect.quoted and value.startswith('"') and value.count('"') == 1
            elif (value := parts["doubled"]) is not None:
                value = value.replace('""', '"')
            elif (value := parts["nested"]) is None:
                value = re.sub(r'\\(["\\])', r"\1", parts["slashed"])
            cells.append(value)
            position, more = match.end(), bool(parts.get("more"))
            if more and len(cells) >= limits.COLUMNS:
                # No table is this wide, so the rest of the line needn't be split.
                end = _LINE_END.search(text, position)
                cells.append(text[position : end.start() if end else None])
                position, more = end.end() if end else len(text), False
        blank = cells == [""] and text[start] != '"'
        after = line + len(_LINE_END.findall(text, start, position))
        yield Record([] if blank else cells, line, position, after, stray)
        line = after


def _cell_pattern(dialect: Dialect, whole: bool) -> re.Pattern[str]:
    """A cell, in the first of the ways to write one that fits, and the separator or line end."""
    separator = re.escape(dialect.separator or "")
    quoted = [
        r'\ufeff?"(?P<doubled>(?>(?:[^"]++|"")*))" *',
        r'"(?P<slashed>(?>(?:[^"\\]++|\\.)*))"',
        r'"(?P<nested>(?>(?:[^"\r\n]++(?<= )"[^"\r\n]++")+)[^"\r\n]*+)"',
    ]
    if not whole:
        quoted.append(r'(?P<open>"(?>(?:[^"]++|"")*)\Z)')
    cells = "|".join([*(quoted if dialect.quoted else []), rf"(?P<bare>[^{separator}\r\n]*+)"])
    padding = " *+" if dialect.padded else ""
    more = f"(?P<more>{separator})|" if separator else ""
    return re.compile(rf"{padding}(?:{cells})(?:{more}{_LINE_END.pattern}|\Z)", re.DOTALL)


def grid(rows: Sequence[Row], lines: Sequence[int], width: int) -> pl.DataFrame:
    """Rows as a frame of text, with columns named by position, and then `LINE`."""
    columns = [
        pl.Series(str(at), [row[at] if at < len(row) else None for row in rows], pl.String)
        for at in range(width)
    ]
    return pl.DataFrame([*columns, pl.Series(LINE, lines, pl.Int64)])


class BodyReader:
    """Turns the blocks of text under a header into grids of one width."""

    def __init__(self, name: str, dialect: Dialect, width: int, line: int) -> None:
        self._name, self._dialect, self._width, self._line = name, dialect, width, line
        self._rejoined: list[int] = []
        self._strays: list[int] = []

    def grids(self, blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
        rest = b""
        for block in filter(None, blocks):
            frame, rest = self._read_strictly(rest + block) or self._read_forgivingly(rest + block)
            if len(rest) > 4 * limits.CELL_CHARACTERS:
                raise limits.cell_too_long(f"{self._name}, line {self._line:,},")
            yield frame
        yield self._read_forgivingly(rest, whole=True)[0]
        for lines, what in (
            (self._rejoined, "unquoted separators in a sentence, which was kept whole"),
            (self._strays, "a quote that is never closed, which was kept as text"),
        ):
            if lines:
                others = f" So have {len(lines) - 1:,} more." * (len(lines) > 1)
                warn(f"{self._name}, line {lines[0]:,}, has {what}.{others}")

    def _read_strictly(self, block: bytes) -> tuple[pl.DataFrame, bytes] | None:
        """Read the block's whole rows with Polars, or return None if it might misread them."""
        separator = self._dialect.separator or _NO_SEPARATOR
        if self._dialect.padded or not separator.isascii() or block.startswith(b"\xef\xbb\xbf"):
            return None
        data = np.frombuffer(block, np.uint8)
        quoted = self._dialect.quoted and b'"' in block
        quotes = np.flatnonzero(data == _QUOTE) if quoted else np.zeros(0, np.intp)
        feeds = np.flatnonzero(data == _FEED)
        ends = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
        if not len(ends) or not _quotes_enclose_cells(data, quotes, ord(separator)):
            return None
        if b"\r" in block and np.count_nonzero(data == _RETURN) != np.count_nonzero(
            data[feeds[feeds > 0] - 1] == _RETURN
        ):
            return None
        limits.check_span(self._name, len(ends), self._width)
        size = int(feeds[ends[-1]]) + 1
        try:
            frame = pl.read_csv(
                block[:size],
                has_header=False,
                separator=separator,
                quote_char='"' if quoted else None,
                schema={str(at): pl.String for at in range(self._width)},
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.height != len(ends):
            return None
        lines = self._line + np.concatenate([[0], ends + 1])
        self._line = int(lines[-1])
        return frame.hstack([pl.Series(LINE, lines[:-1], pl.Int64)]), block[size:]

    def _read_forgivingly(self, block: bytes, whole: bool = False) -> tuple[pl.DataFrame, bytes]:
        text, rows, lines, end = block.decode(), [], [], 0
        for record in split_records(text, self._dialect, self._line, whole):
            rows.append(self._fitted(record) if len(record.cells) > self._width else record.cells)
            lines.append(record.line)
            self._strays += [record.line] * record.stray_quote
            self._line, end = record.next_line, record.end
        limits.check_span(self._name, len(rows), self._width)
        return grid(rows, lines, self._width), text[end:].encode()

    def _fitted(self, record: Record) -> Row:
        if not "".join(record.cells[self._width :]).strip():
            return record.cells
        cells = rejoined(record.cells, self._dialect.separator or "")
        if len(cells) < self._width or "".join(cells[self._width :]).strip():
            raise InputError(
                f"{self._name}, line {record.line:,}, has {len(record.cells):,} cells, but the "
                f"table has {self._width:,} columns. Put quotes around cells that hold "
                f"{self._dialect.separator!r}, or set --separator or --header."
            )
        self._rejoined.append(record.line)
        return cells


def rejoined(cells: Row, separator: str) -> Row:
    """Undo the cuts at separators that a space follows, as it does in a sentence."""
    if separator == "\t":
        return cells
    pieces: list[Row] = []
    for cell in cells:
        if pieces and cell.startswith(" "):
            pieces[-1].append(cell)
        else:
            pieces.append([cell])
    return [separator.join(each) for each in pieces]


def _quotes_enclose_cells(data: np.ndarray, quotes: np.ndarray, separator: int) -> bool:
    """Whether each quote starts a cell, ends one, or is half of a doubled quote."""
    borders = np.zeros(256, np.bool_)
    borders[[separator, _QUOTE, _FEED, _RETURN]] = True
    # At either end of the data, clipping makes the quote its own neighbour.
    before = data.take(quotes[::2] - 1, mode="clip")
    after = data.take(quotes[1::2] + 1, mode="clip")
    return bool(borders[before].all() and borders[after].all())


def given_separator(separator: str) -> str | None:
    spellings = {**SEPARATORS, "\\t": "\t", "space": " ", "none": None}
    if separator.lower() in spellings:
        return spellings[separator.lower()]
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            f"--separator must be one character, 'tab', or 'none' (one column), not {separator!r}."
        )
    return separator


def guess_separator(text: str, wanted: Collection[str], plain: bool) -> str | None:
    """The separator that makes the best table of `text`, or None if it is one column.

    `wanted` holds the `name_key`s of columns that the caller expects. A `plain` file is
    presumed to hold one text a line, and needs better evidence.
    """
    scores = {}
    for separator in SEPARATORS.values():
        if separator in text:
            records = islice(split_records(text, Dialect(separator)), _ROWS)
            rows = [record.cells for record in records if filled(record.cells)]
            if separator in ",;" and _is_one_column(rows):
                continue
            if score := _score(rows, separator, wanted, plain) or _quoted_score(text, separator):
                # Commas stand in sentences and numbers, but nothing else cuts every row alike.
                cuts_all = separator != "," and {*map(len, rows)} == {score[2]} and len(rows) > 1
                scores[separator] = (cuts_all, *score)
    return max(scores, key=scores.__getitem__, default=None)


def is_padded(text: str, separator: str | None) -> bool:
    """Whether a space follows every separator, as in "id, text"."""
    if separator in (None, " "):
        return False
    records = islice(split_records(text, Dialect(separator)), _ROWS)
    rows = [record.cells for record in records if len(record.cells) > 1]
    # Cuts inside quoted cells count too, since the space hides their opening quote.
    spaced = [
        row[1].startswith(" ") or not row[1] or '"' in row[0] or separator in row[1]
        for row in rows[:_TITLE_ROWS]
    ]
    return bool(rows) and all(spaced) and any(row[1].startswith(" ") for row in rows)


def is_raw(text: str, separator: str | None) -> bool:
    """Whether quotes are plain text, as programs leave them that join cells by tabs or pipes.

    Every line is then a whole row, and some quote doesn't enclose its cell.
    """
    if separator not in ("\t", "|") or '"' not in text:
        return False
    rows = [line.split(separator) for line in re.split(r"[\r\n]+", text) if line]
    cells = (cell for row in rows for cell in row if '"' in cell)
    return len(set(map(len, rows))) == 1 and not all(map(_QUOTED.fullmatch, cells))


def _is_one_column(rows: list[Row]) -> bool:
    """Whether the header is `text` alone, so that any further cell is a piece of a text."""
    is_alone = bool(rows) and len(rows[0]) == 1 and names_text(rows[0][0])
    return is_alone and any(filled(row[1:]) for row in rows)


def _score(
    rows: list[Row], separator: str, wanted: Collection[str], plain: bool
) -> tuple[bool, float, int] | None:
    """Whether a row holds familiar names, the share of rows that fit, and the width."""
    cut = [len(row) for row in rows]
    # In a sentence a space follows the comma. Between cells it hardly ever does.
    tight = [len(rejoined(row, separator)) for row in rows]
    scores = []
    for top, row in enumerate(rows[:_TITLE_ROWS]):
        if len(row) < 2:
            continue
        width, below = len(row), range(top + 1, len(rows))
        exact = share(width in (cut[at], tight[at]) for at in below)
        fitting = share(cut[at] == width or 1 < tight[at] <= width + 1 for at in below)
        names = [cell for cell in row if is_known_name(cell) or name_key(cell[:500]) in wanted]
        unspaced = tight[top] == width
        if names and (unspaced or len(names) > 1) and (top == 0 or fitting >= 0.6 or not below):
            scores.append((True, max(exact, fitting - 0.1), width))
        elif _is_table(row, rows[top + 1 :], top, unspaced, bool(names), exact, fitting, plain):
            scores.append((False, max(exact, fitting - 0.1), width))
    if not scores and separator == "\t" and share(width > 1 for width in cut) > 0.9:
        return False, 0.5, Counter(cut).most_common(1)[0][0]
    return max(scores, default=None)


def _quoted_score(text: str, separator: str) -> tuple[bool, float, int] | None:
    """A space after the separator suggests a sentence, unless a quoted cell stands before it."""
    header, *lines = text.splitlines()[:_ROWS]
    opening = re.compile(_QUOTED.pattern + re.escape(separator))
    if separator in header and len(lines) > 1 and share(map(opening.match, lines)) > 0.8:
        return False, 0.5, header.count(separator) + 1
    return None


def _is_table(
    row: Row,
    below: list[Row],
    top: int,
    unspaced: bool,
    familiar: bool,
    exact: float,
    fitting: float,
    plain: bool,
) -> bool:
    """Whether `row` starts a table, though its names don't give it away."""
    if not below:
        return top == 0 and unspaced and not plain and not _cuts_a_number(row)
    if top >= len(below) + 3 or _cuts_a_number(row):
        return False
    has_values = any(
        share(at < len(each) and is_value(each[at]) for each in below) > 0.9
        for at in (0, len(row) - 1)
    )
    if not unspaced:
        # A question in a header may hold a spaced comma, but then the rows under it are tight.
        tight_rows = share(not any(cell.startswith(" ") for cell in each) for each in below)
        short = all(word_count(cell) <= 3 for cell in row)
        return (exact >= 0.9 and tight_rows > 0.8) or (
            short and fitting + exact >= 0.5 and (familiar or has_values)
        )
    brief = share(word_count(cell) <= 4 and not is_value(cell) for cell in row) >= 0.5
    if plain:
        return exact >= 0.95 and (brief or has_values) and len(below) > 1
    if top == 0:
        return exact >= 0.8 or (fitting >= 0.9 and (brief or has_values))
    return (brief or has_values) and exact >= 0.9


def _cuts_a_number(row: Row) -> bool:
    """Whether the row is a sentence cut inside a number, as in "I paid 1,000 euros"."""
    return any(
        re.search(r"[^\W\d] [$€£]?\d{1,3}$", left[-20:]) and re.match(r"\d{2,3}[ .!?]", right)
        for left, right in pairwise(row)
    )

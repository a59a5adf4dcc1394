"""Read delimited text. Polars splits what is well formed, and a forgiving reader the rest."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from gistmap.feedback import InputError, inform, warn
from gistmap.io import limits
from gistmap.io.source import TableSource
from gistmap.io.tables import grids
from gistmap.io.tables.columns import Row, filled, is_value, share, word_count
from gistmap.io.tables.grids import HEAD_ROWS, LINE, TITLE_ROWS
from gistmap.io.tables.table import ReadRequest, TableFile, is_name, is_our_table, unescape

T = TypeVar("T")

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe"}
_SPELLINGS = {name: it for it, name in _SEPARATORS.items()}
_SPELLINGS |= {"\\t": "\t", "space": " ", "none": ""}
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_QUOTE, _FEED, _RETURN = b'"\n\r'
_IN_QUOTES = r'(?>(?:[^"]++|"")*)'


class Dialect(NamedTuple):
    """How cells are written. With no separator, a row is one cell."""

    separator: str
    padded: bool = False
    quoted: bool = True


class Record(NamedTuple):
    """A row, its first line (from 1), and the offset at which the next one starts."""

    cells: Row
    line: int
    end: int
    has_stray_quote: bool


def read_delimited(
    source: TableSource, request: ReadRequest, text: str, rest: Iterator[bytes]
) -> Iterator[TableFile]:
    """Find the separator and the header in the file's first `text`, then read all its blocks."""
    name, separator, line = source.name, request.separator, 1
    if hint := re.match(r'(?i)"?sep=([^\r\n"])"?[,;\t ]*(\r{0,2}\n|\r)', text):
        text, separator, line = text[hint.end() :], separator or hint[1], 2
    dialect, is_plain = _choose_dialect(source, separator, request.wanted, text)
    count = HEAD_ROWS + (int(str(request.header)) if str(request.header).isdecimal() else 0)
    head = list(islice(_split(text, dialect, line), count))
    rows = [record.cells for record in head]
    limits.check_span(source.name, 1, max(map(len, rows), default=0))
    header = grids.choose_header(name, rows, [it.line for it in head], request, "line", is_plain)
    end = head[header.end - 1].end if header.end else 0
    text, line = text[end:], line + len(_LINE_END.findall(text, 0, end))
    if is_ours := is_our_table(header.names):
        header = header._replace(names=unescape(pl.Series(header.names)).to_list())
    width, faults = _width(header.names, rows[header.end :], dialect), list[str]()
    blocks = _prefetched(chain([text.encode()], rest))
    frames = _prefetched(_grids(name, blocks, dialect, width, line, faults))
    for table in grids.of_grids(name, header, rows, frames, "line"):
        if is_ours:
            table = replace(table, frame=pl.DataFrame(list(map(unescape, table.frame))))
        yield table
    if faults:
        warn(faults[0] + f" In all, {len(faults):,} lines have such faults." * (len(faults) > 1))


def _choose_dialect(
    source: TableSource, given: str | None, wanted: Collection[str], text: str
) -> tuple[Dialect, bool]:
    """How the cells are written, and whether the file is plain lines rather than a table."""
    presumed = {".csv": ",", ".tsv": "\t", ".tab": "\t"}.get(source.suffix)
    is_text_column = re.match(r'(?i)"?text"?[\r\n]', text) is not None
    if given is not None:
        separator = _SPELLINGS.get(given.lower(), given)
        if len(separator) > 1 or separator in list('"\r\n'):
            raise InputError(f"--separator takes one character, 'tab' or 'none', not {given!r}.")
    elif is_text_column:
        separator = ""
    else:
        fits = {it: _fit(text, it, wanted, source.suffix in (".txt", ".md")) for it in _SEPARATORS}
        separator = max(filter(fits.get, fits), key=fits.__getitem__, default="")
        if separator != presumed and (separator or (presumed or "\t") in text):
            guess = f"{_SEPARATORS[separator]}-separated cells" if separator else "one text a line"
            inform(f"{source.name}: reading {guess} (--separator overrides this).")
    is_plain = not separator and not presumed
    # In plain lines a quote is the writer's own, but a spreadsheet's column has a header.
    quoted = not is_plain or is_text_column or source.name == "standard input"
    if separator in ("\t", "|"):
        # Programs that just join cells leave every line a whole row, and quotes inside cells.
        rows = _sample(text, Dialect(separator, quoted=False), 5 * HEAD_ROWS)
        enclosed = (re.fullmatch(f'[^"]*|"{_IN_QUOTES}"', cell) for row in rows for cell in row)
        quoted = len(set(map(len, rows))) > 1 or all(enclosed)
    seconds = [row[1] for row in _sample(text, Dialect(separator), TITLE_ROWS) if row[1:]]
    is_padded = separator != " " and {cell[0] for cell in seconds if cell} == {" "}
    return Dialect(separator, is_padded, quoted), is_plain


def _fit(text: str, separator: str, wanted: Collection[str], is_plain: bool) -> tuple[float, ...]:
    """How good a table the separator makes, to be compared as a tuple. Empty if it makes none.

    A file that `is_plain` is presumed to hold one text a line, and needs better evidence.
    """
    rows = _sample(text, Dialect(separator), HEAD_ROWS) if separator in text else []
    # In a sentence a space follows the comma. Between cells it hardly ever does.
    widths = [(len(row), len(_rejoined(row, separator))) for row in rows]
    # Commas stand in sentences and numbers, but nothing else cuts every row alike.
    cuts_all = separator != "," and len(rows) > 1 and len({cut for cut, _ in widths}) == 1
    fits: list[tuple[float, ...]] = [()]
    for top, row in enumerate(rows[:TITLE_ROWS]):
        if (width := len(row)) < 2:
            continue
        below, is_tight = widths[top + 1 :], widths[top][1] == width
        exact = share(width in each for each in below) if below else top == 0 and not is_plain
        fitting = share(cut == width or 1 < tight <= width + 1 for cut, tight in below)
        names = sum(is_name(cell) or 2 * is_name(cell, wanted) for cell in row)
        is_short = fitting >= 0.5 and max(map(word_count, row)) <= 2
        is_named = names + (is_tight or is_short) > 1 and (top == 0 or fitting >= 0.6 or not below)
        has_values = any(share(is_value(it[at]) for it in rows[top + 1 :]) > 0.9 for at in (0, -1))
        is_brief = has_values or share(word_count(cell) <= 4 for cell in row) >= 0.5
        is_even = exact >= 0.8 or (fitting >= 0.9 and top == 0 and is_brief)
        is_even &= not is_plain or (exact >= 0.95 and len(below) > 1 and is_brief)
        is_cut = is_tight or has_values or share(cut == tight for cut, tight in below) > 0.8
        if is_named or (is_even and is_cut and top < len(below) + 3):
            fits.append((cuts_all, is_named, max(exact, fitting - 0.1), width))
    is_ragged = separator == "\t" and share(len(row) > 1 for row in rows) > 0.9
    return max(fits) or ((0,) if is_ragged else ())


def _sample(text: str, dialect: Dialect, count: int) -> list[Row]:
    return [it.cells for it in islice(_split(text, dialect), count) if filled(it.cells)]


def _width(names: Row, rows: list[Row], dialect: Dialect) -> int:
    """The header's width, or more if every row has further cells."""
    rows = list(filter(filled, rows))
    if not names:
        widths = Counter(map(len, rows or [[""]]))
        return max(widths) if dialect.separator == "\t" else widths.most_common(1)[0][0]
    return max(len(names), min((len(_rejoined(it, dialect.separator)) for it in rows), default=0))


def _split(text: str, dialect: Dialect, line: int = 1, is_whole: bool = True) -> Iterator[Record]:
    """Read rows, taking a quote that doesn't enclose its cell as plain text.

    The standard library's reader lets such a quote swallow the rows after it. Unless the text
    `is_whole`, this stops before a row whose quoted cell may go on.
    """
    sign = re.escape(dialect.separator)
    # The ways to write a cell, of which the first that fits counts.
    quoted = rf"""\ufeff?"(?P<doubled>{_IN_QUOTES})"\ * | "(?P<slashed>(?>(?:[^"\\]++|\\.)*))" |"""
    quoted += "" if is_whole else rf'(?P<open>"{_IN_QUOTES}\Z) |'
    cell = re.compile(
        rf"""{"[ ]*+" * dialect.padded} (?:{quoted * dialect.quoted} (?P<bare>[^{sign}\r\n]*+))
        (?:(?P<more>{sign or "(?!)"}) | {_LINE_END.pattern} | \Z)""",
        re.DOTALL | re.VERBOSE,
    )
    start, is_stray, cells = 0, False, list[str]()
    for match in cell.finditer(text):
        parts = match.groupdict()
        if parts.get("open") or start == len(text):
            return
        if (value := parts["bare"]) is not None:
            is_stray |= dialect.quoted and value.startswith('"') and value.count('"') == 1
        elif (value := parts["doubled"]) is not None:
            value = value.replace('""', '"')
        else:
            value = re.sub(r'\\(["\\])', r"\1", parts["slashed"])
        cells.append(value)
        # No table is this wide, so the rest of the line needn't be split.
        if not parts["more"] or len(cells) > limits.COLUMNS:
            is_blank = cells == [""] and text[start] != '"'
            yield Record([] if is_blank else cells, line, match.end(), is_stray)
            line += len(_LINE_END.findall(text, start, match.end()))
            start, is_stray, cells = match.end(), False, []


def _rejoined(cells: Row, separator: str) -> Row:
    """Undo the cuts at separators that a space follows, as it does in a sentence."""
    starts = [at for at, it in enumerate(cells) if not at or separator == "\t" or it[:1] != " "]
    return [separator.join(cells[at:end]) for at, end in pairwise([*starts, len(cells)])]


def _grids(
    name: str, blocks: Iterator[bytes], dialect: Dialect, width: int, line: int, faults: list[str]
) -> Iterator[pl.DataFrame]:
    """The blocks under a header as grids of one width. What had to be mended goes to `faults`."""

    def mended(record: Record) -> Row:
        place, cells = f"{name}, line {record.line:,}, has", record.cells
        if filled(cells[width:]):
            faults.append(f"{place} unquoted separators in a sentence, which was kept whole.")
            if len(cells := _rejoined(cells, dialect.separator)) < width or filled(cells[width:]):
                raise InputError(
                    f"{place} {len(record.cells):,} cells, but the table has {width:,} columns. "
                    f"Put quotes around cells with {dialect.separator!r}, or set --separator."
                )
        elif record.has_stray_quote:
            faults.append(f"{place} a quote that is never closed, which was kept as text.")
        return cells

    rest = b""
    # An empty block stands for the file's end.
    for block in chain(filter(None, blocks), [b""]):
        if block and (read := _read_strictly(name, rest + block, dialect, width, line)):
            frame, rest, line = read
        else:
            text = (rest + block).decode()
            records = list(_split(text, dialect, line, is_whole=not block))
            frame = grids.grid(name, list(map(mended, records)), [it.line for it in records], width)
            end = records[-1].end if records else 0
            rest, line = text[end:].encode(), line + len(_LINE_END.findall(text, 0, end))
        if len(rest) > 4 * limits.CELL_CHARACTERS:
            raise limits.cell_too_long(f"{name}, line {line:,},")
        yield frame


def _read_strictly(
    name: str, block: bytes, dialect: Dialect, width: int, line: int
) -> tuple[pl.DataFrame, bytes, int] | None:
    """The block's whole rows, its rest and the next line. None if Polars might misread them."""
    separator, data = dialect.separator or "\x1f", np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE if dialect.quoted and b'"' in block else [])
    feeds = np.flatnonzero(data == _FEED)
    ends = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
    # Each quote must start a cell, end one, or be doubled, and a feed must follow each return.
    # At either end of the data, clipping makes a byte its own neighbour.
    outside = data.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    returns = np.flatnonzero(data == _RETURN if b"\r" in block else [])
    is_sound = np.isin(outside, [ord(separator), _QUOTE, _FEED, _RETURN]).all()
    is_sound &= (data.take(returns + 1, mode="clip") == _FEED).all() and block[:3] != BOM_UTF8
    if is_sound and len(ends) and separator.isascii() and not dialect.padded:
        limits.check_span(name, len(ends), width)
        size, lines = feeds[ends[-1]] + 1, line + np.append(0, ends + 1)
        schema, quote = {str(at): pl.String for at in range(width)}, '"' if len(quotes) else None
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                block[:size], has_header=False, separator=separator, quote_char=quote, schema=schema
            )
            return frame.hstack([pl.Series(LINE, lines[:-1], pl.Int64)]), block[size:], lines[-1]
    return None


def _prefetched(items: Iterator[T]) -> Iterator[T]:
    """Work out the next item on another thread, so that decoding, parsing and tidying overlap."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
    finally:
        pool.shutdown(wait=False)

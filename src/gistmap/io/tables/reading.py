"""Read a table in any of the formats, whole or in parts."""

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import polars as pl

from gistmap.errors import InputError
from gistmap.feedback import inform, warn
from gistmap.forks import check_fork
from gistmap.io import limits
from gistmap.io.charsets import Decoder
from gistmap.io.source import TableSource, as_path, first_bytes, open_source
from gistmap.io.tables import formulas
from gistmap.io.tables.cells import Row, filled, names_text
from gistmap.io.tables.delimited import (
    SEPARATORS,
    BodyReader,
    Dialect,
    given_separator,
    guess_separator,
    is_padded,
    is_raw,
    rejoined,
    split_records,
)
from gistmap.io.tables.folder import read_folder
from gistmap.io.tables.grids import check_cells, choose_header, tables
from gistmap.io.tables.headers import HEAD_ROWS, Header
from gistmap.io.tables.messages import is_chat, read_chat, read_mail
from gistmap.io.tables.records import json_layout, read_json, read_json_lines
from gistmap.io.tables.table import HeaderOption, ReadRequest, TableFile, stacked
from gistmap.io.tables.webtables import read_web_table
from gistmap.io.tables.workbooks import read_spss, read_workbook

T = TypeVar("T")

_HEAD_BYTES = 1 << 17


def read_table(
    source: str | Path,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: HeaderOption = "auto",
    columns: Sequence[str] = (),
) -> TableFile:
    """Read delimited text, a workbook, Parquet, SPSS, JSON, mail, a chat or plain lines.

    Parameters
    ----------
    source : a path, or "-" for standard input. The tables in a folder are read as one.
    sheet : a workbook's sheet, by name or by position from 1.
    encoding, separator : as in the file; the separator "none" means one column.
    header : the number of the header's line, or "none".
    columns : names to expect. They help to find the header, and name the columns of a file
        that has no header and just as many.

    Whatever isn't given is guessed, and the guess is announced.
    """
    table = read_whole(source, ReadRequest(sheet, encoding, separator, header, tuple(columns)))
    unnamed = [f"column_{number + 1}" for number in range(len(columns))]
    if unnamed and table.frame.columns == unnamed:
        return replace(table, frame=table.frame.rename(dict(zip(unnamed, columns, strict=True))))
    return table


def read_whole(source: str | Path, options: ReadRequest) -> TableFile:
    return stacked(list(read_parts(source, options)))


def read_parts(source: str | Path, options: ReadRequest) -> Generator[TableFile, None, None]:
    """A table as one or more parts with the same columns, each small enough to hold."""
    check_fork()
    if str(source) != "-" and (folder := as_path(source)).is_dir():
        yield read_folder(folder, lambda file: read_whole(file, options))
        return
    with open_source(source) as opened:
        if options.sheet is not None and opened.kind != "workbook":
            warn(f"{opened.name} isn't a workbook, so --sheet has no effect on it.")
        read: dict[str, Callable[[TableSource, ReadRequest], Iterable[TableFile]]] = {
            "workbook": read_workbook,
            "web": read_web_table,
            "parquet": _read_parquet,
            "spss": read_spss,
            "mail": lambda source, _: [read_mail(source.name, [source.path])],
            "text": _read_text,
        }
        parts = map(check_cells, read[opened.kind](opened, options))
        yield next(parts, TableFile(opened.name, pl.DataFrame(schema={"text": pl.String})))
        yield from parts


def _read_parquet(source: TableSource, options: ReadRequest) -> Iterator[TableFile]:
    packed, unpacked, start = source.path.stat().st_size, 0, 1
    try:
        scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        for frame in chain([scan.clear().collect()], scan.collect_batches(chunk_size=50_000)):
            unpacked += sum(map(_unpacked_size, frame))
            limits.check_unpacked(source.name, unpacked, packed, limits.PARQUET_ALLOWANCE)
            lines = pl.int_range(start, start + frame.height, eager=True)
            yield TableFile(source.name, frame, lines, "row")
            start += frame.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{source.name} is a Parquet file that is cut off or damaged "
            f"({str(error).splitlines()[0]}). Export it again."
        ) from error


def _unpacked_size(column: pl.Series) -> int:
    # Polars' own estimate counts a repeated text once.
    is_text = column.dtype == pl.String
    return int(column.str.len_bytes().cast(pl.Int64).sum() if is_text else column.estimated_size())


def _read_text(source: TableSource, options: ReadRequest) -> Iterator[TableFile]:
    decoder = Decoder(source.name, options.encoding)

    def blocks() -> Iterator[bytes]:
        with source.path.open("rb") as file:
            found = decoder.blocks(file)
            first = next(found, b"")
            yield _without_fence(first + next(found, b"")) if first.startswith(b"```") else first
            yield from found

    if not re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*[\[{]", first_bytes(source.path, 200)):
        decoder.longest_line = 8 * limits.CELL_CHARACTERS
    rest = blocks()
    first = next(rest, b"")
    decoder.announce()
    layout = None if options.separator else json_layout(_start(first, _HEAD_BYTES), source.suffix)
    if layout == "lines":
        yield from read_json_lines(source.name, blocks)
    elif layout == "whole":
        yield from read_json(source.name, b"".join([first, *rest]).decode(), options)
    elif not options.separator and is_chat(_start(first, _HEAD_BYTES)):
        yield read_chat(source.name, b"".join([first, *rest]).decode())
    else:
        yield from _read_delimited(source, options, first, rest)
    decoder.warn_of_loss()


def _without_fence(text: bytes) -> bytes:
    """A table that was copied from a chat may come with the lines of its code fence."""
    found = re.fullmatch(rb"(?s)```\w*(\r?\n.*\n)```\s*", text)
    return found[1] if found else text


def _read_delimited(
    source: TableSource, options: ReadRequest, first: bytes, rest: Iterator[bytes]
) -> Iterator[TableFile]:
    # A first block can be short: the last line is a block of its own if no line end follows it.
    while len(first) < _HEAD_BYTES and (more := next(rest, b"")):
        first += more
    hint = re.match(rb'"?sep=([^\r\n"])"?[,;\t ]*(\r{0,2}\n|\r)', first, re.IGNORECASE)
    if hint and hint[1].isascii():
        first = first[hint.end() :]
        options = replace(options, separator=options.separator or hint[1].decode())
    line = 2 if hint and hint[1].isascii() else 1
    text = _head_text(first)
    dialect, plain = _choose_dialect(source, options, text)
    count = HEAD_ROWS + (int(options.header or 0) if str(options.header).isdecimal() else 0)
    records = list(islice(split_records(text, dialect, line), count))
    head = [record.cells for record in records]
    limits.check_width(source.name, max(map(len, head), default=0))
    lines = [record.line for record in records]
    header = choose_header(source.name, head, lines, options, "line", plain)
    if header.end:
        last = records[header.end - 1]
        first, line = first[len(text[: last.end].encode()) :], last.next_line
    ours = formulas.is_our_table(header.names)
    if ours:
        header = header._replace(names=formulas.unescape(pl.Series(header.names)).to_list())
    reader = BodyReader(source.name, dialect, _width(header, head, dialect), line)
    grids = _prefetched(reader.grids(_prefetched(chain([first], rest))))
    for table in tables(source.name, header, head, grids, "line"):
        if ours:
            table = replace(table, frame=pl.DataFrame(list(map(formulas.unescape, table.frame))))
        yield table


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


def _start(block: bytes, size: int) -> str:
    return block[:size].decode(errors="ignore")


def _head_text(block: bytes) -> str:
    """The block's first lines: enough to hold some rows, even if their cells are very long."""
    size = _HEAD_BYTES
    while size < len(block):
        text = _start(block, size)
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
        enough = [
            list(islice(split_records(text, Dialect(separator), whole=False), HEAD_ROWS * 2))
            for separator in ",;\t"
        ]
        if min(map(len, enough)) >= 20:
            return text[: min(each[-1].end for each in enough)]
        size *= 8
    return block.decode()


def _choose_dialect(source: TableSource, options: ReadRequest, text: str) -> tuple[Dialect, bool]:
    """How the cells are written, and whether the file is plain lines rather than a table."""
    presumed = {".csv": ",", ".tsv": "\t", ".tab": "\t"}.get(source.suffix)
    if options.separator is not None:
        separator = given_separator(options.separator)
    else:
        separator = guess_separator(text, options.wanted, plain=source.suffix in (".txt", ".md"))
        words = {character: word for word, character in SEPARATORS.items()}
        if separator and separator != presumed:
            word = words[separator]
            inform(f"{source.name}: cells are {word}-separated (--separator overrides this).")
        elif (
            separator is None and (presumed or "\t") in text and text.split(None, 1)[:1] != ["text"]
        ):
            inform(f"{source.name}: reading one text a line (--separator splits it into columns).")
    plain = separator is None and presumed is None
    # In plain lines a quote is the writer's own, but a spreadsheet's column has a header.
    first_line = re.split(r"[\r\n]", text[:50])[0]
    quoted = not plain or names_text(first_line.strip('"')) or source.name == "standard input"
    quoted = quoted and not is_raw(text, separator)
    return Dialect(separator, is_padded(text, separator), quoted), plain


def _width(header: Header, head: list[Row], dialect: Dialect) -> int:
    """The header's width, or more where rows regularly have further cells."""
    rows = [row for row in head[header.end :] if filled(row)]
    if not dialect.padded and header.names:
        rows = [
            rejoined(row, dialect.separator or "") if len(row) > len(header.names) else row
            for row in rows
        ]
    widths = Counter(map(len, rows))
    usual = widths.most_common(1)[0][0] if widths else 1
    if not header.names:
        return max(widths, default=1) if dialect.separator == "\t" else usual
    if usual > len(header.names) and any(filled(row[len(header.names) :]) for row in rows):
        # More cells than names may be unnamed columns, but only if every row has them.
        return usual if len(widths) == 1 else len(header.names)
    return max(usual, len(header.names))

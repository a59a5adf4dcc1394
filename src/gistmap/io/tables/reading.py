"""Read a table in any of the formats, whole or in parts, or a folder of tables as one."""

import re
from collections import Counter
from collections.abc import Generator, Iterator
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any

import polars as pl

from gistmap.feedback import InputError, count_of, inform, listing, warn
from gistmap.io import limits
from gistmap.io.output.atomic import results_in
from gistmap.io.source import (
    TABLE_SUFFIXES,
    Decoder,
    TableSource,
    as_path,
    display_name,
    open_source,
    printable,
)
from gistmap.io.tables.delimited import read_delimited
from gistmap.io.tables.messages import is_chat, read_chat, read_mail
from gistmap.io.tables.records import json_layout, read_json, read_json_lines
from gistmap.io.tables.table import ReadRequest, TableFile, as_text, folded, free_name, stacked
from gistmap.io.tables.workbooks import read_spss, read_web_table, read_workbook
from gistmap.numerics import check_fork

# Hidden files, locks, and the bookkeeping of Spark and Dask. A Slack channel may start with "_".
_HIDDEN = re.compile(r"\.|~\$|__MACOSX|_(SUCCESS|(common_)?metadata|temporary|delta_log)$")


def read_table(source: str | Path, **options: Any) -> TableFile:
    """Read a table in any format, a folder of them, or "-" for standard input.

    The `options` are a `ReadRequest`'s. Its `columns` also name those of a file without a header.
    """
    request = ReadRequest(**options)
    table = stacked(list(read_parts(source, request)))
    unnamed = [f"column_{at + 1}" for at in range(len(request.columns))]
    if table.frame.columns == unnamed and not request.required:
        table.frame.columns = list(request.columns)
    return table


def read_parts(source: str | Path, request: ReadRequest) -> Generator[TableFile, None, None]:
    """A table as one or more parts with the same columns, each small enough to hold."""
    check_fork()
    if str(source) != "-" and (folder := as_path(source)).is_dir():
        yield _read_folder(folder, request)
        return
    with open_source(source) as opened:
        if request.sheet is not None and opened.kind != "workbook":
            warn(f"{opened.name} isn't a workbook, so --sheet has no effect on it.")
        read = {"workbook": read_workbook, "spss": read_spss, "parquet": _read_parquet}
        read["mail"] = lambda source, request: iter([read_mail(source.name, [source.path])])
        parts = map(_checked, read.get(opened.kind, _read_text)(opened, request))
        yield next(parts, TableFile(opened.name, pl.DataFrame(schema={"text": pl.String})))
        yield from parts


def _checked(table: TableFile) -> TableFile:
    # No cell is larger than its table, which spares a very wide one the look at each column.
    for column in table.frame if table.frame.estimated_size() > limits.CELL_CHARACTERS else ():
        if column.dtype == pl.String and (column.str.len_bytes() > limits.CELL_CHARACTERS).any():
            for row in (column.str.len_chars() > limits.CELL_CHARACTERS).arg_true():
                raise limits.cell_too_long(f"{table.where(row)},")
    return table


def _read_parquet(source: TableSource, request: ReadRequest) -> Iterator[TableFile]:
    packed, unpacked, start = source.path.stat().st_size, 0, 1
    try:
        scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        for frame in chain([scan.clear().collect()], scan.collect_batches(chunk_size=50_000)):
            # Polars' own estimate counts a repeated text once.
            texts = (it.str.len_bytes().cast(pl.Int64) for it in frame if it.dtype == pl.String)
            unpacked += int(max(frame.estimated_size(), sum(it.sum() for it in texts)))
            limits.check_unpacked(source.name, unpacked, packed, limits.PARQUET_ALLOWANCE)
            lines = pl.int_range(start, start := start + frame.height, eager=True)
            yield TableFile(source.name, frame, lines, "row")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        problem = f"a Parquet file that is cut off or damaged ({str(error).splitlines()[0]})"
        raise InputError(f"{source.name} is {problem}. Export it again.") from error


def _read_text(source: TableSource, request: ReadRequest) -> Iterator[TableFile]:
    name, decoder = source.name, Decoder(source.name, request.encoding)
    blocks = decoder.blocks(source.path.open("rb"))
    text = next(blocks, b"").decode()
    if decoder.guess:
        inform(f"{name} is read as {display_name(decoder.guess)} (--encoding overrides this).")
    # A table that was copied from a chat may come with the lines of its code fence.
    if fenced := re.fullmatch(r"(?s)```\w*(\r?\n.*\n)```\s*", text):
        text = fenced[1]
    layout = None if request.separator else json_layout(text, source.suffix)
    if source.kind == "web":
        yield from read_web_table(name, text + b"".join(blocks).decode(), request)
    elif layout == "lines":
        with source.path.open("rb") as file:
            passes = blocks, islice(decoder.blocks(file), 1, None)
            yield from read_json_lines(name, *(chain([text.encode()], it) for it in passes))
    elif layout == "whole":
        yield from read_json(name, text + b"".join(blocks).decode(), request)
    elif not request.separator and is_chat(text):
        yield read_chat(name, text + b"".join(blocks).decode())
    else:
        yield from read_delimited(source, request, text, blocks)
    decoder.warn_of_loss()


def table_files(folder: Path) -> list[Path]:
    """The tables in a folder and its subfolders, by path."""
    name = printable(folder.resolve().name)
    files = [it for it in sorted(folder.rglob("*")) if it.is_file()]
    files = [it for it in files if not any(map(_HIDDEN.match, it.relative_to(folder).parts))]
    tables = [it for it in files if TABLE_SUFFIXES.intersection(map(str.lower, it.suffixes))]
    if not tables:
        raise InputError(f"{folder} is a folder with no table in it. Name a file.")
    # An earlier run's --out may lie among the tables. A folder of nothing else is meant as such.
    tables = list(filterfalse(results_in(folder), tables)) or tables
    if others := sorted(printable(str(it.relative_to(folder))) for it in {*files} - {*tables}):
        warn(f"Skipped what is no table in {name}, or an earlier run wrote: {listing(others)}.")
    return tables


def _read_folder(folder: Path, request: ReadRequest) -> TableFile:
    """The files' rows in order of path, with a last column that names each row's file."""
    name, paths = printable(folder.resolve().name), table_files(folder)
    if all(path.suffix.lower() in (".eml", ".mbox") for path in paths):
        return read_mail(name, paths)
    frames, aliases, spellings = {}, dict[str, Any](), dict[str, str]()
    for path in paths:
        table = stacked(list(read_parts(path, request)))
        # Names that differ in case or spacing alone take their first spelling.
        names = [spellings.setdefault(folded(it), it) for it in table.frame.columns]
        table.frame.columns = names if len(set(names)) == len(names) else table.frame.columns
        if table.frame.height:
            frames[printable(path.relative_to(folder).as_posix())] = table.frame
            aliases = {**table.aliases, **aliases}
    if not frames:
        return table
    # Tables of something else, such as an export's list of users, lack most of the usual columns.
    counts = Counter(column for frame in frames.values() for column in frame.columns)
    usual = {column for column, count in counts.items() if count > len(frames) / 2}
    shared = {file: len(usual.intersection(it.columns)) for file, it in frames.items()}
    alike = {at: it for at, it in frames.items() if 2 * shared[at] > min(len(usual), it.width)}
    unlike = listing((file for file in frames if file not in alike), 20)
    if not alike:
        raise InputError(f"The tables in {name} have different columns: {unlike}. Name one.")
    if unlike:
        warn(f"Skipped the tables in {name} with other columns than most: {unlike}.")
    inform(f"{name}: reading {count_of(len(alike), 'file')} as one table.")
    # A column whose type differs between files is text, so that no value changes.
    types = Counter(key for key, _ in {it for each in alike.values() for it in each.schema.items()})
    parts = ([as_text(it) if types[it.name] > 1 else it for it in each] for each in alike.values())
    frame = pl.concat(map(pl.DataFrame, parts), how="diagonal")
    files = [file for file, each in alike.items() for _ in range(each.height)]
    frame = frame.hstack([pl.Series(free_name("file", frame.columns), files)])
    return TableFile(name, frame, unit="row", aliases=aliases)

"""Read the texts and ids of a table, whole or in chunks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack, cast

import numpy as np
import polars as pl

from gistmap.feedback import InputError, NoRows, check_count, count_of, inform, listing, warn
from gistmap.io.source import as_path
from gistmap.io.tables import threads
from gistmap.io.tables.columns import SAMPLE_ROWS, choose_id_column, choose_text_columns
from gistmap.io.tables.reading import read_parts
from gistmap.io.tables.table import (
    ReadRequest,
    TableFile,
    as_text,
    as_written,
    folded,
    free_name,
    stacked,
    unique_names,
    value_text,
    without_mark,
)

# A frame of pandas or Polars.
DataFrame = Any
Where = str | Sequence[str] | Mapping[str, object] | None


class TableOptions(TypedDict, total=False):
    """The keyword arguments of `read_texts` and `read_chunks`."""

    column: str | Sequence[str] | None
    id: str | None
    sheet: str | int | None
    encoding: str | None
    separator: str | None
    header: str | int | None
    thread: str | None
    author: str | None
    role: str | None
    where: Where


@dataclass(frozen=True, eq=False)
class TextFile(TableFile):
    """A table with its texts. `start` counts the rows in earlier chunks of the same file.

    If the rows are conversations, `later` holds each one's other messages in order, as a list of
    `author`, `is_staff` and `text`.
    """

    text_columns: list[str] = field(default_factory=list)
    id_column: str | None = None
    author_column: str | None = None
    later: pl.Series | None = field(default=None, repr=False)
    path: Path | None = field(default=None, repr=False)
    start: int = 0
    _id_option: str = field(default="--id", repr=False)
    # The sorted hashes of the ids in earlier chunks, which all chunks of a file share.
    _seen: list[np.ndarray] | None = field(default=None, repr=False)

    @cached_property
    def texts(self) -> list[str]:
        """One text a row. Several columns are joined by a line break."""
        return self.joined(self.text_columns)

    @cached_property
    def ids(self) -> list[str]:
        """The id column, or row numbers from 1. Ids that repeat or are missing are an error."""
        if self.id_column is None:
            return [str(self.start + row + 1) for row in range(self.frame.height)]
        ids = as_text(self.frame[self.id_column]).fill_null("").str.strip_chars()
        column, option = without_mark(self.id_column), self._id_option
        remedy = f"Name another column with {option}, or use '{option} none' for row numbers."
        for row in (ids == "").arg_true():
            raise InputError(f"{self.where(row)}, has no id in column {column!r}. {remedy}")
        is_repeated = ids.is_duplicated()
        if self._seen:
            seen, hashes = self._seen.pop(), ids.hash().to_numpy()
            is_repeated |= pl.Series(seen.take(seen.searchsorted(hashes), mode="clip") == hashes)
            self._seen.append(np.sort(np.concatenate([seen, np.sort(hashes)]), kind="stable"))
        if shown := listing(ids.filter(is_repeated).unique(maintain_order=True), 10):
            hint = " If the rows are messages, use --thread." if option == "--id" else ""
            problem = f"{self.name} has duplicate ids in column {column!r}: {shown}."
            raise InputError(f"{problem} {remedy}{hint}")
        return ids.to_list()


def read_texts(
    source: str | Path,
    *,
    column: str | Sequence[str] | None = None,
    id: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: str | int | None = "auto",
    thread: str | None = None,
    author: str | None = None,
    role: str | None = None,
    where: Where = None,
) -> TextFile:
    """Read a table as `read_table` does, with one text a row.

    `column` names the text's column, or several to join. By default it is `text`, or else the one
    column of free text. `id` names the ids' column, by default `_id` or `id`; "none" numbers rows.

    If the rows are messages, `thread` names the column of their conversation, and the result has
    one row for each. `author` and `role` name the columns that tell customers from staff.
    `where` keeps the rows with certain values: ["status=open"], or {"status": ["open", "new"]}.
    """
    # The keyword arguments are the keys of `TableOptions`.
    return next(text_files(source, None, cast(TableOptions, locals())))


def read_chunks(
    source: str | Path, rows: int, **options: Unpack[TableOptions]
) -> Iterator[TextFile]:
    """Read as `read_texts` does, `rows` at a time. Only CSV, JSON Lines and Parquet stream."""
    if unknown := options.keys() - TableOptions.__optional_keys__:
        raise TypeError(f"read_chunks() got an unexpected keyword argument {listing(unknown)}")
    return text_files(source, check_count("rows", rows), options)


def text_files(
    source: Any, rows: int | None, options: TableOptions, of_documents: bool = False
) -> Iterator[TextFile]:
    """A file or a data frame in chunks, or whole if `rows` is None."""
    named, id = as_list(options.get("column")), options.get("id")
    thread, author, role = options.get("thread"), options.get("author"), options.get("role")
    expected = filter(None, (*named, None if id == "none" else id, thread, author, role))
    given = options.get("sheet"), options.get("encoding"), options.get("separator")
    request = ReadRequest(*given, options.get("header", "auto"), tuple(expected))
    is_file = isinstance(source, str | PathLike)
    parts = read_parts(source, request) if is_file else iter([_frame_table(source)])
    table = _gathered([], parts, None if thread else rows and SAMPLE_ROWS)
    if not table.frame.height:
        raise NoRows(f"{table.name} has no texts: it is empty, or holds only a header.")
    id_column = choose_id_column(table, id)
    nested = None if of_documents else threads.nested_column(table)
    columns = list(dict.fromkeys(each for name in named for each in table.find(name)))
    if not columns and (thread or nested):
        columns = threads.message_columns(table, id_column, nested)
    columns = columns or choose_text_columns(table, id_column, of_documents)
    if thread:
        thread = table.find(thread)[0]
        table, id_column = threads.with_thread_ids(table, thread, id_column, columns), thread
    if where := options.get("where"):
        parts = _filtered(chain([table], parts), _conditions(where))
        table = _gathered([], parts, rows)
    table, later = _gathered([table], parts, None if nested or thread else 1), None
    if nested and not (thread and table.frame[thread].is_duplicated().any()):
        table, author, later = threads.of_cells(table, columns, nested, author, role)
    elif thread:
        table, author, later = threads.of_rows(table, columns, thread, author, role)
    elif role:
        raise InputError("--role needs --thread. To keep only the rows of one role, use --where.")
    elif not of_documents and (column := threads.repeated_thread(table)):
        problem = f"The ids in {without_mark(column)!r} repeat, so each reply may count as a text."
        warn(f"{problem} For one text a conversation, name that column with --thread.")
    start, seen = 0, [np.zeros(1, np.uint64)] if rows else None
    while (table := _gathered([table], parts, rows)).frame.height:
        chunk = table.rows(0, rows)
        yield TextFile(
            **vars(chunk),
            text_columns=columns,
            id_column=id_column,
            author_column=author and table.find(author)[0],
            later=None if later is None else later.slice(start, chunk.frame.height),
            path=as_path(source).absolute() if is_file and source != "-" else None,
            start=start,
            _id_option="--doc-id" if of_documents else "--id",
            _seen=seen,
        )
        start += chunk.frame.height
        table = table.rows(chunk.frame.height)


def _filtered(parts: Iterable[TableFile], wanted: list[tuple[str, str]]) -> Iterator[TableFile]:
    """The rows that have one of the wanted values in each of the columns, whatever its case."""
    seen: dict[str, Counter[str]] = {name: Counter() for name, _ in wanted}
    total = kept = 0
    for part in parts:
        keeps = np.ones(part.frame.height, np.bool_)
        for name, counts in seen.items():
            values = {folded(it) for other, it in wanted if part.find(other) == part.find(name)}
            # A cell of tags matches as a whole, and by each tag.
            cells = zip(part.column(name), part.lists(name), strict=True)
            found = [{folded(cell), *map(folded, tags)} for cell, tags in cells]
            counts.update(chain.from_iterable(found))
            keeps &= np.array([not values.isdisjoint(each) for each in found], np.bool_)
        total, kept = total + len(keeps), kept + int(keeps.sum())
        yield part.filter(keeps)
    for name, value in wanted:
        if folded(value) not in seen[name]:
            common = listing((each[:40] for each, _ in seen[name].most_common()), 10)
            raise InputError(f"--where: no row has {value!r} in {name!r}, which holds {common}.")
    if not kept:
        raise InputError(f"No row of {part.name} meets every --where at once. Leave one out.")
    inform(f"{part.name}: --where left out {total - kept:,} of {count_of(total, 'row')}.")


def _conditions(where: Where) -> list[tuple[str, str]]:
    if isinstance(where, Mapping):
        lists = ([*it] if isinstance(it, list | tuple | set) else [it] for it in where.values())
        return [(name, value_text(it) or "") for name in where for it in next(lists)]
    for condition in as_list(where):
        if not re.match(r"[^=]*[^=!<>]=", condition):
            raise InputError(f"--where takes COLUMN=VALUE, such as status=open, not {condition!r}.")
    return [condition.partition("=")[::2] for condition in as_list(where)]


def _frame_table(frame: Any) -> TableFile:
    """A pandas frame's cells become text, since Polars' own conversion needs PyArrow."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return TableFile("the data frame", frame.lazy().collect(), unit="row")
    if not hasattr(frame, "columns"):
        raise InputError(f"Give a path or a data frame, not a {type(frame).__name__}.")
    if any(frame.index.names) and not frame.columns.isin(frame.index.names).any():
        frame = frame.reset_index()
    columns = (column.astype(object).where(column.notna(), None) for _, column in frame.items())
    texts = (pl.Series(list(map(value_text, column)), dtype=pl.String) for column in columns)
    names = unique_names(map(str, frame.columns))
    return _frame_table(pl.DataFrame(dict(zip(names, texts, strict=True))))


def as_list(value: str | Sequence[str] | None) -> list[str]:
    """An option that takes one value or several."""
    return [value] if isinstance(value, str) else list(value or ())


def with_results(table: TableFile, results: pl.DataFrame) -> pl.DataFrame:
    """The input's columns, then the results. An input column that is in the way gets a new name."""
    names, changes = table.frame.columns, []
    for at, name in enumerate(map(as_written, table.frame.columns)):
        if name in results.columns:
            names[at] = free_name(f"{name}_input", [*names, *results.columns])
            changes.append(f"{name!r} is kept as {names[at]!r}")
    if changes and not getattr(table, "start", 0):
        warn(f"{table.name} already has a column that the results need: {', '.join(changes)}.")
    return pl.DataFrame([*map(pl.Series.alias, table.frame, names), *results])


def _gathered(held: list[TableFile], parts: Iterator[TableFile], rows: int | None) -> TableFile:
    """Add parts to those held until there are enough rows, or no more."""
    while sum(it.frame.height for it in held) < (rows or np.inf) and (part := next(parts, None)):
        held.append(part)
    return stacked(held)

"""Read the texts and ids of a table, whole or in chunks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Unpack, cast

import numpy as np
import polars as pl

from gistmap.errors import InputError, NoRows, check_count, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.io.source import as_path
from gistmap.io.tables.columns import (
    SAMPLE_ROWS,
    choose_id_column,
    choose_text_columns,
)
from gistmap.io.tables.names import as_written, folded, free_name, without_mark
from gistmap.io.tables.reading import read_parts
from gistmap.io.tables.table import (
    DataFrame,
    HeaderOption,
    ReadRequest,
    TableFile,
    TableOptions,
    Where,
    as_list,
    as_text,
    frame_table,
    stacked,
    value_text,
)
from gistmap.io.tables.threads import (
    message_columns,
    nested_column,
    threads_of_cells,
    threads_of_rows,
    warn_of_threads,
    with_thread_ids,
)


class _SeenIds:
    """The ids of earlier chunks, in eight bytes each."""

    def __init__(self) -> None:
        self._hashes = np.zeros(0, np.uint64)

    def add(self, ids: pl.Series) -> pl.Series:
        """Remember these ids, and return those that came before."""
        hashes = ids.hash().to_numpy()
        known = np.zeros(len(ids), np.bool_)
        if len(self._hashes):
            known = self._hashes.take(self._hashes.searchsorted(hashes), mode="clip") == hashes
        self._hashes = np.sort(np.concatenate([self._hashes, np.sort(hashes)]), kind="stable")
        return ids.filter(known)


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
    _seen: _SeenIds | None = field(default=None, repr=False)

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
        repeated = ids.filter(ids.is_duplicated())
        if self._seen is not None:
            repeated = pl.concat([repeated, self._seen.add(ids)])
        if len(repeated):
            if option == "--id":
                remedy += " If the rows are messages of conversations, use --thread."
            raise InputError(
                f"{self.name} has duplicate ids in column {column!r}: "
                f"{listing(repeated.unique(maintain_order=True), 10)}. {remedy}"
            )
        return ids.to_list()


def read_texts(
    source: str | Path,
    *,
    column: str | Sequence[str] | None = None,
    id: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: HeaderOption = "auto",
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
    """Read what `read_texts` does, `rows` at a time.

    Workbooks, JSON, folders and conversations are held whole.
    """
    if unknown := options.keys() - TableOptions.__optional_keys__:
        raise TypeError(f"read_chunks() got an unexpected keyword argument {listing(unknown)}")
    return text_files(source, check_count("rows", rows), options)


def text_files(
    source: str | Path | DataFrame,
    rows: int | None,
    options: TableOptions,
    of_documents: bool = False,
) -> Iterator[TextFile]:
    """The file in chunks, or whole if `rows` is None."""
    named, id = as_list(options.get("column")), options.get("id")
    thread, author, role = options.get("thread"), options.get("author"), options.get("role")
    expected = filter(None, (*named, None if id == "none" else id, thread, author, role))
    request = ReadRequest.of(options, tuple(expected))
    path = None
    if isinstance(source, str | PathLike):
        parts: Iterator[TableFile] = read_parts(source, request)
        path = None if source == "-" else as_path(source).absolute()
    else:
        parts = iter([frame_table(source)])
    table = _gathered([], parts, None if thread else rows and SAMPLE_ROWS)
    if not table.frame.height:
        raise NoRows(f"{table.name} has no texts: it is empty, or holds only a header.")
    id_column = choose_id_column(table, id)
    nested = None if of_documents else nested_column(table)
    columns = list(dict.fromkeys(each for name in named for each in table.find(name)))
    if not columns and (thread or nested):
        columns = message_columns(table, id_column, nested)
    columns = columns or choose_text_columns(table, id_column, of_documents)
    if thread:
        thread = table.find(thread)[0]
        table, id_column = with_thread_ids(table, thread, id_column, columns), thread
    if where := options.get("where"):
        parts = _filtered(chain([table], parts), _conditions(where))
        table = _gathered([], parts, rows)
    later = None
    if nested or thread:
        table = _gathered([table], parts, None)
    if nested and not (thread and table.frame[thread].is_duplicated().any()):
        table, author, later = threads_of_cells(table, columns, nested, author, role)
    elif thread:
        table, author, later = threads_of_rows(table, columns, thread, author, role)
    elif role:
        raise InputError(
            "--role tells a conversation's customer from its staff, so it needs --thread. "
            "To keep only the rows of one role, use --where."
        )
    elif not of_documents:
        author = author and table.find(author)[0]
        warn_of_threads(table)
    start, seen = 0, _SeenIds() if rows else None
    while (table := _gathered([table], parts, rows)).frame.height:
        chunk = table.rows(0, rows)
        yield TextFile(
            **vars(chunk),
            text_columns=columns,
            id_column=id_column,
            author_column=author,
            later=None if later is None else later.slice(start, chunk.frame.height),
            path=path,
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
        yield replace(part, frame=part.frame.filter(keeps), lines=part.lines.filter(keeps))
    for name, value in wanted:
        if folded(value) not in seen[name]:
            common = listing((each[:40] for each, _ in seen[name].most_common()), 10)
            raise InputError(
                f"--where: no row of {part.name} has {value!r} in the column {name!r}. "
                f"Its values are {common}."
            )
    if not kept:
        raise InputError(f"No row of {part.name} meets every --where at once. Leave one out.")
    inform(f"{part.name}: --where left out {total - kept:,} of {count_of(total, 'row')}.")


def _conditions(where: Where) -> list[tuple[str, str]]:
    if isinstance(where, Mapping):
        return [
            (name, value_text(value) or "")
            for name, values in where.items()
            for value in (values if isinstance(values, list | tuple | set) else [values])
        ]
    for condition in as_list(where):
        if not re.match(r"[^=]*[^=!<>]=", condition):
            raise InputError(f"--where takes COLUMN=VALUE, such as status=open, not {condition!r}.")
    return [condition.partition("=")[::2] for condition in as_list(where)]


def with_results(table: TableFile, results: pl.DataFrame) -> pl.DataFrame:
    """The input's columns, then the results. An input column that is in the way gets a new name."""
    names = table.frame.columns
    for at, name in enumerate(names):
        if as_written(name) in results.columns:
            names[at] = free_name(f"{as_written(name)}_input", [*names, *results.columns])
    changes = [
        f"{as_written(old)!r} is kept as {new!r}"
        for old, new in zip(table.frame.columns, names, strict=True)
        if old != new
    ]
    if changes and not getattr(table, "start", 0):
        warn(f"{table.name} already has a column that the results need: {', '.join(changes)}.")
    return pl.DataFrame([*map(pl.Series.alias, table.frame, names), *results])


def _gathered(held: list[TableFile], parts: Iterable[TableFile], rows: int | None) -> TableFile:
    """Add parts to those held until there are enough rows, or no more."""
    count = sum(part.frame.height for part in held)
    for part in parts if rows is None or count < rows else ():
        held.append(part)
        count += part.frame.height
        if rows is not None and count >= rows:
            break
    return stacked(held)

"""Read the texts and ids of a table, whole or in chunks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Self, Unpack

import numpy as np
import polars as pl

from gistmap.errors import InputError, NoRows, check_count, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.io.source import as_path
from gistmap.io.tables.columns import (
    SAMPLE_ROWS,
    choose_id_column,
    choose_text_columns,
    free_text_columns,
)
from gistmap.io.tables.names import as_written, folded, free_name, name_key, without_mark
from gistmap.io.tables.options import (
    HeaderOption,
    ReadRequest,
    TableOptions,
    Where,
    as_flags,
    as_list,
)
from gistmap.io.tables.reading import read_parts
from gistmap.io.tables.table import DataFrame, TableFile, as_text, frame_table, stacked, value_text
from gistmap.io.tables.threads import (
    nested_column,
    subject_column,
    threads_of_cells,
    threads_of_rows,
    warn_of_threads,
    with_thread_ids,
)

# What a ticket's own text is called, beside its comments.
_OWN_TEXT = ("description", "body", "text")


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
    `author`, `is_staff` and `text`. `flags` would make a command read the file in the same way.
    """

    text_columns: list[str] = field(default_factory=list)
    id_column: str | None = None
    author_column: str | None = None
    later: pl.Series | None = field(default=None, repr=False)
    path: Path | None = field(default=None, repr=False)
    start: int = 0
    flags: Sequence[str] = field(default=(), repr=False)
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

    def rows(self, start: int, stop: int | None = None) -> Self:
        later = None if self.later is None else self.later[start:stop]
        return replace(super().rows(start, stop), later=later)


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
    options = TableOptions(column=column, id=id, sheet=sheet, encoding=encoding, header=header)
    options |= TableOptions(
        separator=separator, thread=thread, author=author, role=role, where=where
    )
    return next(text_files(source, None, options))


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
    request = ReadRequest(
        options.get("sheet"),
        options.get("encoding"),
        options.get("separator"),
        options.get("header", "auto"),
        tuple(expected),
    )
    parts = (
        read_parts(source, request)
        if isinstance(source, str | PathLike)
        else iter([frame_table(source)])
    )
    table = _gathered([], parts, None if thread else rows and SAMPLE_ROWS)
    if not table.frame.height:
        raise NoRows(f"{table.name} has no texts: it is empty, or holds only a header.")
    id_column = choose_id_column(table, id)
    nested = None if of_documents else nested_column(table)
    columns = list(dict.fromkeys(each for name in named for each in table.find(name)))
    if not columns and (thread or nested):
        columns = _conversation_columns(table, id_column, nested)
    columns = columns or choose_text_columns(table, id_column, of_documents)
    if thread:
        thread = table.find(thread)[0]
        table, id_column = with_thread_ids(table, thread, id_column), thread
    if options.get("where"):
        parts = filtered(chain([table], parts), options["where"])
        table = _gathered([], parts, rows)
    file = TextFile(
        table.name,
        table.frame,
        text_columns=columns,
        id_column=id_column,
        path=as_path(source).absolute()
        if isinstance(source, str | Path) and source != "-"
        else None,
        flags=_column_flags(columns, id_column, id) + request.flags,
        _id_option="--doc-id" if of_documents else "--id",
        _seen=_SeenIds() if rows else None,
    )
    later = None
    if nested and not (thread and table.frame[thread].is_duplicated().any()):
        whole = _gathered([table], parts, None)
        table, author, later = threads_of_cells(whole, columns, nested, author, role)
    elif thread:
        table, author, later = threads_of_rows(
            _gathered([table], parts, None), columns, thread, author, role
        )
    elif role:
        raise InputError(
            "--role tells a conversation's customer from its staff, so it needs --thread. "
            "To keep only the rows of one role, use --where."
        )
    elif not of_documents:
        author = author and table.find(author)[0]
        warn_of_threads(table)
    start = 0
    while (table := _gathered([table], parts, rows)).frame.height:
        chunk = table.rows(0, rows)
        theirs = None if later is None else later.slice(start, chunk.frame.height)
        yield replace(file, **vars(chunk), author_column=author, later=theirs, start=start)
        start += chunk.frame.height
        table = table.rows(chunk.frame.height)


def filtered(parts: Iterable[TableFile], where: Where) -> Iterator[TableFile]:
    """The rows that have one of the wanted values in each of the columns, whatever its case."""
    wanted = _conditions(where)
    seen: dict[str, Counter[str]] = {name: Counter() for name in wanted}
    total = kept = 0
    for part in parts:
        keeps = np.ones(part.frame.height, np.bool_)
        for name, values in wanted.items():
            # A cell of tags matches as a whole, and by each tag.
            cells = [
                (it, *tags) for it, tags in zip(part.column(name), part.lists(name), strict=True)
            ]
            counts = Counter(cells)
            seen[name].update(value for cell in cells for value in set(cell[1:] or cell))
            fits = {cell for cell in counts if values.keys() & map(folded, cell)}
            for value in values.keys() & {folded(value) for cell in fits for value in cell}:
                values[value] = None
            keeps &= np.array([cell in fits for cell in cells], np.bool_)
        total, kept = total + len(keeps), kept + int(keeps.sum())
        yield replace(part, frame=part.frame.filter(keeps), lines=part.lines.filter(keeps))
    for name, values in wanted.items():
        if unmatched := [value for value in values.values() if value is not None]:
            common = listing((value[:40] for value, _ in seen[name].most_common()), 10)
            raise InputError(
                f"--where: no row of {part.name} has {listing(unmatched)} in the column {name!r}. "
                f"Its values are {common}."
            )
    if not kept:
        raise InputError(f"No row of {part.name} meets every --where at once. Leave one out.")
    inform(f"{part.name}: --where left out {total - kept:,} of {count_of(total, 'row')}.")


def _conditions(where: Where) -> dict[str, dict[str, str | None]]:
    """Each column's wanted values, by their folded spelling."""
    if isinstance(where, Mapping):
        lists = {
            name: it if isinstance(it, list | tuple | set) else [it] for name, it in where.items()
        }
        pairs = [(name, "=", value_text(it) or "") for name in lists for it in lists[name]]
    else:
        pairs = [condition.partition("=") for condition in as_list(where)]
    wanted: dict[str, dict[str, str | None]] = defaultdict(dict)
    for name, sign, value in pairs:
        if not sign or not name.strip() or name[-1] in "!<>":
            raise InputError(
                f"--where takes COLUMN=VALUE, such as status=open, not {name + sign + value!r}."
            )
        spelling = next((each for each in wanted if folded(each) == folded(name)), name)
        wanted[spelling][folded(value)] = value
    return wanted


def _conversation_columns(table: TableFile, id_column: str | None, nested: str | None) -> list[str]:
    """The subject, if there is one, and the column of the messages."""
    subject = subject_column(table)
    rest = replace(table, frame=table.frame.drop(filter(None, [subject, nested])))
    if nested:
        own = [name for name in free_text_columns(rest) if name_key(name).endswith(_OWN_TEXT)]
        return [*filter(None, [subject]), *own[:1], nested]
    if not free_text_columns(rest) and "text" not in rest.frame.columns:
        return []
    return [*filter(None, [subject]), *choose_text_columns(rest, id_column, False)]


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


def _column_flags(columns: list[str], id_column: str | None, id: str | None) -> list[str]:
    names = list(dict.fromkeys(map(as_written, columns)))
    id = as_written(id_column) if id_column else id
    named = None if names == ["text"] else list(filter(None, names))
    return as_flags({"--column": named, "--id": None if id == "id" else id})


def _gathered(held: list[TableFile], parts: Iterable[TableFile], rows: int | None) -> TableFile:
    """Add parts to those held until there are enough rows, or no more."""
    count = sum(part.frame.height for part in held)
    for part in parts if rows is None or count < rows else ():
        held.append(part)
        count += part.frame.height
        if rows is not None and count >= rows:
            break
    return stacked(held)

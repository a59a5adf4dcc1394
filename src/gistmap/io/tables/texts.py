"""Read the texts and ids of a table, whole or in chunks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from gistmap.errors import InputError, NoRows, check_count, listing
from gistmap.feedback import warn
from gistmap.io.tables.columns import SAMPLE_ROWS, choose_id_column, choose_text_columns
from gistmap.io.tables.frames import DataFrame, frame_table
from gistmap.io.tables.names import as_written, free_name, without_mark
from gistmap.io.tables.options import HeaderOption, ReadRequest, as_flags, as_list
from gistmap.io.tables.reading import read_parts
from gistmap.io.tables.table import TableFile, as_text, stacked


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

    `flags` would make a command read the file in the same way.
    """

    text_columns: list[str] = field(default_factory=list)
    id_column: str | None = None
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
) -> TextFile:
    """Read a table as `read_table` does, with one text a row.

    `column` names the text's column, or several to join. By default it is `text`, or else the one
    column of free text. `id` names the ids' column, by default `_id` or `id`; "none" numbers rows.
    """
    return next(
        text_files(source, None, column, id, ReadRequest(sheet, encoding, separator, header))
    )


def read_chunks(
    source: str | Path,
    rows: int,
    *,
    column: str | Sequence[str] | None = None,
    id: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: HeaderOption = "auto",
) -> Iterator[TextFile]:
    """Read what `read_texts` does, `rows` at a time. Workbooks, JSON and folders are held whole."""
    options = ReadRequest(sheet, encoding, separator, header)
    return text_files(source, check_count("rows", rows), column, id, options)


def text_files(
    source: str | Path | DataFrame,
    rows: int | None,
    column: str | Sequence[str] | None,
    id: str | None,
    options: ReadRequest,
    of_documents: bool = False,
) -> Iterator[TextFile]:
    """The file in chunks, or whole if `rows` is None."""
    named = as_list(column)
    expected = (*named, *([id] if id and id != "none" else []))
    parts = (
        read_parts(source, replace(options, columns=expected))
        if isinstance(source, str | PathLike)
        else iter([frame_table(source)])
    )
    table = _gathered([], parts, rows and SAMPLE_ROWS)
    if not table.frame.height:
        raise NoRows(f"{table.name} has no texts: it is empty, or holds only a header.")
    id_column = choose_id_column(table, id)
    columns = [each for name in named for each in table.find(name)]
    columns = list(dict.fromkeys(columns)) or choose_text_columns(table, id_column, of_documents)
    flags = _column_flags(columns, id_column, id) + options.flags
    start, seen = 0, _SeenIds() if rows else None
    while (table := _gathered([table], parts, rows)).frame.height:
        chunk = table.rows(0, rows)
        yield TextFile(
            **vars(chunk),
            text_columns=columns,
            id_column=id_column,
            start=start,
            flags=flags,
            _id_option="--doc-id" if of_documents else "--id",
            _seen=seen,
        )
        start += chunk.frame.height
        table = table.rows(chunk.frame.height)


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

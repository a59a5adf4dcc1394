"""A table as it was read from a file or a data frame, and what a caller may say about it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Literal, Protocol, Self, TypedDict

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.io.tables.names import (
    as_written,
    folded,
    matching,
    name_key,
    unique_names,
    without_mark,
)
from gistmap.io.tables.rich_text import literal, plain_cells

LIST_SEPARATOR = "; "
HeaderOption = Literal["auto", "none"] | str | int | None
Where = str | Sequence[str] | Mapping[str, object] | None


@dataclass(frozen=True, eq=False)
class TableFile:
    """Every row and column of a file.

    Cells of delimited text and of workbooks are strings, and null where empty. `lines` holds the
    number of each row's line (or other `unit`) in the file, and `aliases` other names for columns.
    """

    name: str
    frame: pl.DataFrame
    lines: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.Int64), repr=False)
    unit: str = "line"
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if len(self.lines) != self.frame.height:
            object.__setattr__(self, "lines", pl.int_range(1, self.frame.height + 1, eager=True))

    def has(self, name: str) -> bool:
        return bool(matching(name, self.frame.columns, self.aliases))

    def find(self, name: str) -> list[str]:
        """The frame's name for a column, whatever its case and spacing; several if it repeats.

        A survey question's wording finds its column too, and so does a position from 1.
        """
        columns = self.frame.columns
        found = matching(name, columns, self.aliases)
        if len({as_written(each) for each in found}) > 1:
            raise InputError(
                f"{name!r} fits several columns of {self.name}: "
                f"{listing(map(without_mark, found), 10)}. Name one of them."
            )
        if not found and name.isdecimal() and 1 <= int(name) <= len(columns):
            return [columns[int(name) - 1]]
        if not found:
            raise self._no_column(name)
        return found

    def column(self, name: str) -> list[str]:
        """A column as text, with "" for an empty cell."""
        return self.joined(self.find(name))

    def lists(self, name: str) -> list[list[str]]:
        """Each row's tags. A column of single values gives lists of one, or none where empty."""
        columns = [_tags(self.frame[each]) for each in self.find(name)]
        rows = ((tag.strip() for tags in row for tag in tags) for row in zip(*columns, strict=True))
        return [list(dict.fromkeys(filter(None, tags))) for tags in rows]

    def joined(self, columns: Sequence[str]) -> list[str]:
        """Each row's filled cells in these columns of the frame, with a line break between them."""
        if not columns:
            return [""] * self.frame.height
        cells = [plain_cells(as_text(self.frame[name])) for name in columns]
        if len(cells) > 1:
            parts = pl.DataFrame({str(at): each.replace("", None) for at, each in enumerate(cells)})
            cells = [parts.select(pl.concat_str(pl.all(), separator="\n", ignore_nulls=True))[:, 0]]
        return (cells[0].fill_null("") if cells[0].has_nulls() else cells[0]).to_list()

    def where(self, row: int) -> str:
        """Where the frame's row stands in the file, for a message: "teams.csv, line 7"."""
        return f"{self.name}, {self.unit} {self.lines[row]:,}"

    def rows(self, start: int, stop: int | None = None) -> Self:
        return replace(self, frame=self.frame[start:stop], lines=self.lines[start:stop])

    def _no_column(self, name: str) -> InputError:
        shown = [without_mark(each) for each in self.frame.columns]
        spellings = [*shown, *(alias for each in self.aliases.values() for alias in each)]
        known, key = {folded(each): each for each in spellings}, folded(name)
        near = get_close_matches(key, known, 1) or [each for each in known if key in each]
        hint = f" Did you mean {known[near[0]]!r}?" if near else ""
        return InputError(
            f"{self.name} has no column {name!r}.{hint} Its columns are {listing(shown, 20)}."
        )


def stacked(parts: Sequence[TableFile]) -> TableFile:
    frame = pl.concat([part.frame for part in parts], rechunk=False)
    return replace(parts[0], frame=frame, lines=pl.concat([part.lines for part in parts]))


def _tags(column: pl.Series) -> list[list[str]]:
    """Lists as such or written as JSON or Python, or tags with a sign between them."""
    if isinstance(column.dtype, pl.List):
        return [list(map(_tag, tags or ())) for tags in column.to_list()]
    cells = as_text(column).fill_null("").to_list()
    distinct = set(cells) - {""}
    if distinct and all(cell.startswith("[") for cell in distinct):
        with suppress(ValueError, SyntaxError, RecursionError, TypeError):
            tags = {cell: list(map(_tag, literal(cell))) for cell in distinct}
            return [tags.get(cell, []) for cell in cells]
    # "Portland, Oregon" is one value. Tags are named so, or mostly occur alone too.
    is_named = re.search(r"(^|\W|_)(tags?|labels|keywords|categories)$", folded(column.name))
    for sign in ";|, " if is_named else ";|,":
        pieces = {it.strip() for cell in distinct if sign in cell for it in cell.split(sign)}
        is_alone = len(pieces & distinct) > len(pieces) / 2
        is_slugs = sign != " " or all(it == it.lower() for it in pieces)
        if pieces and is_slugs and (is_named or is_alone) and column.dtype == pl.String:
            return [cell.split(sign) for cell in cells]
    return [[cell] for cell in cells]


def _tag(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("name") or value.get("title") or value
    return value_text(value) or ""


def as_text(cells: pl.Series) -> pl.Series:
    """A column of any type as strings. Lists are joined, and other nested values become JSON."""
    kind = cells.dtype
    if kind == pl.String:
        return cells
    if isinstance(kind, pl.List) and not kind.inner.is_nested():
        if kind.inner not in (pl.Binary, pl.Duration):
            return cells.cast(pl.List(pl.String)).list.join(LIST_SEPARATOR)
    elif kind.is_float():
        return cells.fill_nan(None).cast(pl.String)
    if kind.is_nested() or kind in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(cells.name, [value_text(value) for value in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def value_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=value_text)
    return str(value)


class DataFrame(Protocol):
    """A frame of either library, named without importing pandas."""

    @property
    def columns(self) -> Iterable[Any]: ...


def frame_table(frame: Any) -> TableFile:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "columns"):
            raise InputError(f"Give a path or a data frame, not a {type(frame).__name__}.")
        frame = _from_pandas(frame)
    return TableFile("the data frame", frame, unit="row")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Every cell as text, since Polars' own conversion needs PyArrow. A named index is a column."""
    if any(frame.index.names) and not frame.columns.isin(frame.index.names).any():
        frame = frame.reset_index()
    names = unique_names(map(str, frame.columns))
    columns = (column.astype(object).where(column.notna(), None) for _, column in frame.items())
    return pl.DataFrame(
        [
            pl.Series(name, list(map(value_text, column)), pl.String)
            for name, column in zip(names, columns, strict=True)
        ]
    )


class FileOptions(TypedDict, total=False):
    """The keyword arguments that `read_texts`, `read_chunks` and `read_documents` share."""

    column: str | Sequence[str] | None
    id: str | None
    sheet: str | int | None
    encoding: str | None
    separator: str | None
    header: HeaderOption


class TableOptions(FileOptions, total=False):
    """The keyword arguments of `read_texts` and `read_chunks`."""

    thread: str | None
    author: str | None
    role: str | None
    where: Where


@dataclass(frozen=True)
class ReadRequest:
    """What the caller says about a file.

    `columns` are names that it expects to find there. If they are `required`, a row that has none
    of them is no header.
    """

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: HeaderOption = "auto"
    columns: tuple[str, ...] = ()
    required: bool = False

    @classmethod
    def of(cls, options: FileOptions, columns: tuple[str, ...]) -> "ReadRequest":
        given = options.get("sheet"), options.get("encoding"), options.get("separator")
        return cls(*given, options.get("header", "auto"), columns)

    @property
    def wanted(self) -> set[str]:
        return {name_key(name) for name in self.columns if not name.isdecimal()}


def as_list(value: str | Sequence[str] | None) -> list[str]:
    """An option that takes one value or several."""
    return [value] if isinstance(value, str) else list(value or ())

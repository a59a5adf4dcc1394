"""Take a pandas or Polars data frame as a table."""

from collections.abc import Iterable
from typing import Any, Protocol

import polars as pl

from gistmap.errors import InputError
from gistmap.io.tables.names import unique_names
from gistmap.io.tables.table import TableFile, value_text

_NAME = "the data frame"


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
    return TableFile(_NAME, frame, pl.int_range(1, frame.height + 1, eager=True), "row")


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

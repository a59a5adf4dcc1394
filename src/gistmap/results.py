"""The table that every result comes as."""

from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

import polars as pl

_SHOWN_ROWS = 20
_SHOWN_CHARACTERS = 160


class Table(Sequence[Any]):
    """Rows with named columns.

    `table[0]` is a row (a named tuple), `table["name"]` a column (a list), and `to_pandas()` or
    `to_polars()` the whole. In a notebook it shows as a table, with a bar chart of one column.
    """

    def __init__(
        self,
        columns: pl.DataFrame | Mapping[str, Any],
        *,
        chart: str | None = None,
        index: Any = None,
    ) -> None:
        self._frame = columns if isinstance(columns, pl.DataFrame) else pl.DataFrame(columns)
        self._chart = chart
        self._index = index

    @property
    def columns(self) -> list[str]:
        return self._frame.columns

    def to_polars(self) -> pl.DataFrame:
        return self._frame.clone()

    def to_pandas(self) -> Any:
        """A pandas data frame. A table with one row a text keeps the index of the texts' Series."""
        import pandas as pd

        # Polars' own conversion would need PyArrow, and turns whole numbers with gaps into floats.
        frame = pd.DataFrame(
            {each.name: pd.Series(each.to_list(), dtype=_pandas_type(each)) for each in self._frame}
        )
        return frame if self._index is None else frame.set_axis(self._index)

    def __len__(self) -> int:
        return self._frame.height

    def __iter__(self) -> Iterator[Any]:
        row = namedtuple("Row", self.columns, rename=True)  # type: ignore[misc]
        return map(row._make, self._frame.iter_rows())

    def __getitem__(self, key: int | str | slice) -> Any:
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"No column {key!r}. The columns are {', '.join(self.columns)}.")
            return self._frame[key].to_list()
        if isinstance(key, slice):
            index = None if self._index is None else self._index[key]
            return Table(self._frame[key], chart=self._chart, index=index)
        if not hasattr(key, "__index__"):
            raise TypeError(
                f"A table takes a row number, a slice or one column's name, not {key!r:.60}. "
                "For more, use to_pandas() or to_polars()."
            )
        if not -len(self) <= key < len(self):
            raise IndexError(f"No row {key}: the table has {len(self):,}, numbered from 0.")
        position = key % len(self)
        return next(iter(self[position : position + 1]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self._frame.equals(other._frame)

    def __repr__(self) -> str:
        with pl.Config(tbl_hide_column_data_types=True, tbl_rows=_SHOWN_ROWS, fmt_str_lengths=40):
            return repr(self._frame)

    def _repr_html_(self) -> str:
        longest = max(filter(None, self[self._chart]), default=1) if self._chart else 1
        head = "".join(f"<th style='text-align:left'>{escape(name)}</th>" for name in self.columns)
        body = ""
        for row in self._frame.head(_SHOWN_ROWS).iter_rows(named=True):
            cells = (_cell(row[name], longest if name == self._chart else None) for name in row)
            body += f"<tr>{''.join(cells)}</tr>"
        note = f"<p>The first {_SHOWN_ROWS} of {len(self):,} rows.</p>" * (len(self) > _SHOWN_ROWS)
        # The classes keep notebooks from typesetting text between two dollar signs.
        return (
            "<table class='tex2jax_ignore mathjax_ignore'>"
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{note}"
        )


class TextEstimator:
    """It takes texts. Once it is fitted, a notebook shows a table in place of the usual box."""

    def _overview(self) -> Table | None:
        """None before fitting."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        table = self._overview()
        return f"<pre>{escape(repr(self))}</pre>" if table is None else table._repr_html_()


def _pandas_type(column: pl.Series) -> str | None:
    """pandas can't infer that a column holds numbers if all of its values are missing."""
    if column.dtype.is_float():
        return "float64"
    return "Int64" if column.dtype.is_integer() and column.has_nulls() else None


def _cell(value: Any, longest: float | None) -> str:
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    text = "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "…"
    if longest is None or value is None:
        return f"<td style='text-align:left'>{escape(text)}</td>"
    return (
        "<td style='text-align:left;white-space:nowrap'><span style='display:inline-block;"
        f"height:.8em;margin-right:.5em;background:#0072b2;width:{8 * value / longest:.2f}em'>"
        f"</span>{escape(text)}</td>"
    )

"""Table columns in the form that the page takes: short enough, and fit for JSON."""

from typing import Any

import polars as pl

LONGEST_TEXT = 2_000
LONGEST_NAME = 150
LONGEST_QUOTE = 400


def clipped(text: pl.Expr, most: int = LONGEST_TEXT) -> pl.Expr:
    text = text.cast(pl.String)
    return pl.when(text.str.len_chars() > most).then(text.str.head(most) + "…").otherwise(text)


def short(column: str, most: int = LONGEST_NAME) -> pl.Expr:
    return clipped(pl.col(column), most)


def short_list(column: str, most: int = LONGEST_NAME) -> pl.Expr:
    phrases = pl.col(column).cast(pl.List(pl.String)).fill_null([])
    return phrases.list.eval(clipped(pl.element(), most))


def records(table: pl.DataFrame | None, *columns: str | pl.Expr) -> list[dict[str, Any]]:
    """The rows, with those of the columns that the table has."""
    if table is None:
        return []
    wanted = (pl.col(each) if isinstance(each, str) else each for each in columns)
    present = [each for each in wanted if set(each.meta.root_names()) <= set(table.columns)]
    fractions = pl.selectors.float().cast(pl.Float64).fill_nan(None).round(5)
    return table.select(present).with_columns(fractions).to_dicts()


def location() -> pl.Expr:
    """Without the anchor and the offsets, which are for programs."""
    place = pl.col("location").cast(pl.String).str.replace(r"#\S+, (line \d)", "$1")
    return clipped(place.str.replace(r"(^|, )characters \d+-\d+$", ""))

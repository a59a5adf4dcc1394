"""Keep a spreadsheet from running a CSV cell as a formula, in a way that can be undone.

A cell that starts with =, +, - or @ gets an apostrophe in front, unless it is a plain number. So
does one that starts with apostrophes and then such a sign, which makes the escape reversible.
"""

from collections.abc import Iterable

import polars as pl

_RISKY = r"^'*(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-][0-9.,]*[0-9](?:[eE][+-]?[0-9]+)?%?$"
# Each table that holds people's text has one of these sets of columns.
_OUR_COLUMNS = (
    {"topic", "topic_name"},
    {"topic", "name", "size"},
    {"text_id", "doc_id", "score"},
    {"text_id", "text", "codes"},
    {"gap", "title", "certainty"},
)


def escape(cells: pl.Series) -> pl.Series:
    risky = _is_risky(cells)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name) if risky.any() else cells


def unescape(cells: pl.Series) -> pl.Series:
    bare = cells.str.strip_prefix("'")
    return bare.zip_with(_is_risky(bare), cells)


def is_our_table(names: Iterable[str]) -> bool:
    """Whether gistmap wrote this header. In any other file an apostrophe is the author's."""
    return any(map(set(names).issuperset, _OUR_COLUMNS))


def _is_risky(cells: pl.Series) -> pl.Series:
    return (cells.str.contains(_RISKY) & ~cells.str.contains(_NUMBER)).fill_null(False)

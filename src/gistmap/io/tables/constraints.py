"""Read the side tables of an assignment: conflicts and capacities.

A table of just two columns may have any header, such as "Paper, Reviewer", or none. Its first row
is a header only if it can't be data, since a conflict that was taken for one would be lost.
"""

import re
from collections.abc import Callable, Set
from dataclasses import replace
from pathlib import Path

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.feedback import inform
from gistmap.io.tables.reading import read_whole
from gistmap.io.tables.table import ReadRequest, TableFile

_UNNAMED = ["column_1", "column_2"]
_DIGIT = re.compile(r"\d")


def read_conflicts(
    source: str | Path, text_ids: Set[str], doc_ids: Set[str]
) -> list[tuple[str, str]]:
    """The pairs in a table of `text_id` and `doc_id`. The ids tell unnamed columns apart."""
    ids = text_ids | doc_ids
    table, is_named = _read(
        source,
        ["text_id", "doc_id"],
        lambda row: not any(cell in ids or _DIGIT.search(cell) for cell in row),
    )
    pairs = _pairs(table)
    if is_named or all(text in text_ids for text, _ in pairs):
        return pairs
    is_swapped = all(first in doc_ids and second in text_ids for first, second in pairs)
    return [(text, document) for document, text in pairs] if is_swapped else pairs


def read_capacities(source: str | Path) -> dict[str, int]:
    """The numbers in a table of `doc_id` and `capacity`."""
    table, _ = _read(source, ["doc_id", "capacity"], lambda row: not _DIGIT.search(row[1]))
    capacities: dict[str, int] = {}
    for row, (doc_id, cell) in enumerate(_pairs(table)):
        # "1.000" is a thousand in much of the world, so it isn't taken for 1.
        if not (number := re.fullmatch(r"(\d{1,15})([.,]00?)?", cell)):
            raise InputError(
                f"{table.where(row)}: the capacity of {doc_id!r} must be a whole number of 0 or "
                f"more, in digits alone, not {cell!r}."
            )
        if doc_id in capacities:
            raise InputError(f"{table.where(row)}: {doc_id!r} is listed twice. Keep one row.")
        capacities[doc_id] = int(number[1])
    return capacities


def _read(
    source: str | Path, columns: list[str], is_header: Callable[[list[str]], bool]
) -> tuple[TableFile, bool]:
    """The two columns as text, and whether the file calls them so."""
    table = read_whole(source, ReadRequest(columns=tuple(columns), required=True))
    is_named = any(map(table.has, columns))
    if table.frame.height and not is_named and table.frame.columns != _UNNAMED:
        raise InputError(
            f"{table.name} needs two columns, or a header that calls two of its columns "
            f"`{columns[0]}` and `{columns[1]}`."
        )
    cells = {
        name: [cell.strip() for cell in table.column(found)] if table.frame.height else []
        for name, found in zip(columns, columns if is_named else _UNNAMED, strict=True)
    }
    table = replace(table, frame=pl.DataFrame(cells))
    if table.frame.height and not is_named and is_header(first := list(table.frame.row(0))):
        inform(f"{table.name}: {listing(first)} is the header.")
        table = table.rows(1)
    return table, is_named


def _pairs(table: TableFile) -> list[tuple[str, str]]:
    pairs = table.frame.rows()
    for row, pair in enumerate(pairs):
        if "" in pair:
            column = table.frame.columns[pair.index("")]
            raise InputError(f"{table.where(row)}: {column} is empty. Fill it in.")
    return pairs

"""Read the side tables of an assignment: conflicts and capacities."""

import re
from pathlib import Path

from gistmap.errors import InputError
from gistmap.files.tables.options import ReadRequest
from gistmap.files.tables.reading import read_whole
from gistmap.files.tables.table import TableFile


def read_conflicts(source: str | Path) -> list[tuple[str, str]]:
    """The pairs in a table with the columns `text_id` and `doc_id`."""
    return _pairs(source, "text_id", "doc_id")[1]


def read_capacities(source: str | Path) -> dict[str, int]:
    """The numbers in a table with the columns `doc_id` and `capacity`."""
    table, pairs = _pairs(source, "doc_id", "capacity")
    capacities: dict[str, int] = {}
    for row, (doc_id, cell) in enumerate(pairs):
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


def _pairs(source: str | Path, *columns: str) -> tuple[TableFile, list[tuple[str, str]]]:
    table = read_whole(source, ReadRequest(columns=columns, required=True))
    if not table.frame.height:
        return table, []
    first, second = ([cell.strip() for cell in table.column(name)] for name in columns)
    pairs = list(zip(first, second, strict=True))
    for row, pair in enumerate(pairs):
        if "" in pair:
            raise InputError(f"{table.where(row)}: {columns[pair.index('')]} is empty. Fill it in.")
    return table, pairs

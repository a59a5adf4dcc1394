"""Read the side tables of an assignment: conflicts and capacities.

A table of just two columns may have any header, such as "Paper, Reviewer", or none. Its first row
is a header only if it can't be data, since a conflict that was taken for one would be lost.
"""

import re
from collections.abc import Set
from pathlib import Path
from typing import Any

from gistmap.feedback import InputError, inform, listing
from gistmap.io.tables.reading import read_table


def read_conflicts(source: str | Path, texts: Set[str], docs: Set[str]) -> list[tuple[str, str]]:
    """The pairs in a table of `text_id` and `doc_id`. The known ids tell unnamed columns apart."""
    rows, is_named = _read(source, ["text_id", "doc_id"], texts | docs)
    is_sure = is_named or all(first in texts for _, first, _ in rows)
    is_swapped = not is_sure and all(first in docs and second in texts for _, first, second in rows)
    return [(second, first) if is_swapped else (first, second) for _, first, second in rows]


def read_capacities(source: str | Path) -> dict[str, int]:
    """The numbers in a table of `doc_id` and `capacity`."""
    capacities: dict[str, int] = {}
    for place, doc_id, cell in _read(source, ["doc_id", "capacity"], set())[0]:
        # "1.000" is a thousand in much of the world, so it isn't taken for 1.
        if not (number := re.fullmatch(r"(\d{1,15})([.,]00?)?", cell)):
            problem = f"the capacity of {doc_id!r} must be a whole number of 0 or more"
            raise InputError(f"{place}: {problem}, in digits alone, not {cell!r}.")
        if doc_id in capacities:
            raise InputError(f"{place}: {doc_id!r} is listed twice. Keep one row.")
        capacities[doc_id] = int(number[1])
    return capacities


def _read(source: str | Path, names: list[str], ids: Set[str]) -> tuple[list[Any], bool]:
    """Each row's place in the file with its two cells, and whether the file has these `names`."""
    table = read_table(source, columns=names, required=True)
    is_named = any(map(table.has, names))
    if not table.frame.height:
        return [], is_named
    if not is_named and table.frame.columns != ["column_1", "column_2"]:
        raise InputError(f"{table.name} needs two columns, or the columns {listing(names)}.")
    columns = [map(str.strip, table.column(it)) for it in (names if is_named else "12")]
    rows = [(table.where(at), *cells) for at, cells in enumerate(zip(*columns, strict=True))]
    if not is_named and not any(it in ids or re.search(r"\d", it) for it in rows[0][1:]):
        inform(f"{table.name}: {listing(rows.pop(0)[1:])} is the header.")
    for place, *cells in rows:
        if "" in cells:
            raise InputError(f"{place}: {names[cells.index('')]} is empty. Fill it in.")
    return rows, is_named

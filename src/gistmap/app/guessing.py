"""Guess what each column of a file is for. The reader sees the guesses before anything runs."""

import re
from contextlib import suppress
from typing import Any

import polars as pl

from gistmap.errors import InputError
from gistmap.io import TableFile, parse_dates
from gistmap.io.tables.columns import choose_id_column, choose_text_columns, free_text_columns
from gistmap.io.tables.names import as_written, name_key
from gistmap.io.tables.threads import conversation_columns
from gistmap.text.markup import without_markup

_SAMPLE_ROWS = 2_000
_MOST_SEGMENTS = 2
_MOST_GROUPS = 12
_NAMES = {
    "weight": r"(\w*weight|wgt|wt)",
    "coded": r"codes?\d*|coded",
    "score": r".*(rating|score|stars|nps|csat|satisf|recommend).*",
    "id": r"respondent|(respondent|response|ticket|case)(id|number|no)",
    "time": r".*(wave|date|time|created|month|year|quarter).*",
}


def described(table: TableFile) -> dict[str, Any]:
    """The likely job, and each column's name, first cells and likely role."""
    roles = _roles(table)
    sample = table.rows(0, _SAMPLE_ROWS)
    columns = []
    for name in table.frame.columns:
        cells = [*filter(None, sample.joined([name]))][:3]
        values = [" ".join(without_markup(cell)[:200].split()) for cell in cells]
        wording = next(iter(table.aliases.get(name, ())), as_written(name))
        columns.append(
            {"name": name, "wording": wording, "values": values, "role": roles.get(name)}
        )
    used = set(roles.values())
    job = "topics" if used & {"score", "weight", "coded"} and "thread" not in used else "gaps"
    return {"job": job, "rows": len(table.frame), "columns": columns}


def _roles(table: TableFile) -> dict[str, str]:
    roles = conversation_columns(table)
    if "thread" not in roles.values() and (id := choose_id_column(table, None)):
        roles[id] = "id"
    cells = {
        name: pl.Series(table.joined([name])).replace("", None) for name in table.frame.columns
    }
    for thread in (name for name, role in roles.items() if role == "thread"):
        # A conversation has the cells of its first message.
        cells = {name: it.filter(cells[thread].is_first_distinct()) for name, it in cells.items()}
    for role, pattern in _NAMES.items():
        for name, values in cells.items():
            is_free = name not in roles and (role == "coded" or role not in roles.values())
            if is_free and re.fullmatch(pattern, name_key(name)) and _suits(role, values):
                roles[name] = role
    if "text" not in roles.values():
        texts = [name for name in free_text_columns(table) if name not in roles]
        with suppress(InputError):
            texts = choose_text_columns(table, None, of_documents=False)
        roles |= dict.fromkeys(texts, "text")
    most = min(_MOST_GROUPS, len(table.frame) // 20)
    few = [it for it, values in cells.items() if it not in roles and 1 < values.n_unique() <= most]
    return roles | dict.fromkeys(few[:_MOST_SEGMENTS], "by")


def _suits(role: str, values: pl.Series) -> bool:
    if role == "id":
        return not values.has_nulls() and values.is_unique().all()
    if role == "time" and not values.str.contains("(?i)^wave").any():
        with suppress(InputError):
            return bool(len(parse_dates(values.drop_nulls().head(_SAMPLE_ROWS))))
        return False
    return values.count() > 0 and (role != "score" or values.n_unique() <= 15)

"""Read a file of edits into the arguments of `edit`."""

import re
from collections.abc import Collection
from typing import Any

from gistmap.errors import InputError, listing
from gistmap.io import TableFile
from gistmap.topics.revise.editing import Edits

_COLUMNS = ("topic", "name", "action", "text", "theme")


def edits_of(table: TableFile, ids: Collection[int]) -> Edits:
    """Each row has a `topic`, and a `name`, `theme` or `action` for it, or a `text` to move to it.

    Other columns are ignored, so an edited topics.csv or texts.csv will do.
    """
    # In a texts.csv, a `name`, `action` or `theme` is a column of the user's own input.
    is_labelled = table.has("topic_name") and table.has("status")
    used = list(filter(table.has, ("topic", "text") if is_labelled else _COLUMNS))
    if "topic" not in used or len(used) < 2:
        raise InputError(
            f"{table.name} holds labelled texts. To move them, call their column `text`."
            if is_labelled
            else f"{table.name} needs a `topic` column, and one of {listing(_COLUMNS[1:])}."
        )
    edits = Edits({}, [], {}, [], {}, {}, [], [])
    columns = [table.column(name) if name in used else table.joined([]) for name in _COLUMNS]
    for row, cells in enumerate(zip(*columns, strict=True)):
        try:
            # The rows that texts.csv sets aside have no topic.
            if "".join(cells[: 1 if table.has("status") else 4]).strip():
                _add(edits._asdict(), cells, ids)
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error} Nothing was changed.") from None
    return edits


def _add(edits: dict[str, Any], cells: tuple[str, ...], ids: Collection[int]) -> None:
    topic, (name, action, text, theme) = _topic_id(cells[0], ids), cells[1:]
    action = " ".join(action.lower().split())
    if text.strip():
        if action not in ("", "move"):
            raise InputError(f"a line with a `text` only moves it. Give {action!r} its own line.")
        edits["move"][text] = topic
        return
    for kind, value in (("rename", name.strip()), ("themes", theme.strip())):
        if value and edits[kind].setdefault(topic, value) != value:
            raise InputError(f"an earlier line gives topic {topic} {edits[kind][topic]!r}.")
    if action in ("drop", "exclude", "include"):
        edits[action].append(topic)
    elif found := re.fullmatch(r"merge (?:into |with )?(\d+)", action):
        edits["merge"].append([_topic_id(found[1], ids), topic])
    elif found := re.fullmatch(r"split(?: (?:into )?(\d{1,6}))?", action):
        edits["split"][topic] = int(found[1] or 2)
    elif action not in ("", "rename", "keep"):
        raise InputError(
            f"{action!r} is no action. Use drop, split, split N, merge ID, exclude or include."
        )


def _topic_id(cell: str, ids: Collection[int]) -> int:
    # Spreadsheets and pandas can turn 3 into 3.0.
    number = cell.strip().removesuffix(".0")
    if not (number.isdecimal() and len(number) < 10 and int(number) in ids):
        raise InputError(f"the model has no topic {cell!r}. Its ids: {listing(ids, 20)}.")
    return int(number)

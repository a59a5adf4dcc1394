"""Read a file of edits into the arguments of `edit`."""

import re
from collections.abc import Collection
from typing import Any

from gistmap.errors import InputError, listing
from gistmap.io import TableFile
from gistmap.topics.revise.editing import Edits

_COLUMNS = ("topic", "name", "action", "text", "theme")
_ACTION = re.compile(
    r"(drop|exclude|include)|split(?: (?:into )?(\d{1,6}))?|merge (?:into |with )?(\d{1,9})"
)


def edits_of(table: TableFile, ids: Collection[int]) -> Edits:
    """Each row has a `topic`, and a `name`, `theme` or `action` for it, or a `text` to move to it.

    Other columns are ignored, so an edited topics.csv or texts.csv will do.
    """
    if not table.has("topic") or not any(map(table.has, _COLUMNS[1:])):
        raise InputError(
            f"{table.name} needs a `topic` column, and one of `name`, `action`, `text` and `theme`."
        )
    # In a texts.csv, a `name`, `action` or `theme` is a column of the user's own input.
    is_labelled = table.has("topic_name") and table.has("status")
    if is_labelled and not table.has("text"):
        raise InputError(
            f"{table.name} holds labelled texts. To move them, call their column `text`."
        )
    used = {name for name in (("topic", "text") if is_labelled else _COLUMNS) if table.has(name)}
    height = len(table.column("topic"))
    columns = [table.column(name) if name in used else [""] * height for name in _COLUMNS]
    edits: dict[str, Any] = {name: {} for name in ("rename", "themes", "split", "move")}
    edits |= {"merge": [], "drop": [], "exclude": [], "include": []}
    for row, (topic, name, action, text, theme) in enumerate(zip(*columns, strict=True)):
        try:
            # The rows that texts.csv sets aside have no topic.
            if topic.strip() or (not table.has("status") and (name + action + text).strip()):
                _add(edits, _topic_id(topic, ids), name, action, text, theme, ids)
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error} Nothing was changed.") from None
    return Edits(**edits)


def _add(
    edits: dict[str, Any],
    topic: int,
    name: str,
    action: str,
    text: str,
    theme: str,
    ids: Collection[int],
) -> None:
    action = " ".join(action.lower().split())
    if text.strip():
        if action not in ("", "move"):
            raise InputError(f"a line with a `text` only moves it. Give {action!r} its own line.")
        edits["move"][text] = topic
        return
    for kind, value in (("rename", name.strip()), ("themes", theme.strip())):
        if value and edits[kind].setdefault(topic, value) != value:
            raise InputError(f"an earlier line gives topic {topic} {edits[kind][topic]!r}.")
    if action in ("", "rename", "keep"):
        return
    found = _ACTION.fullmatch(action)
    if not found:
        raise InputError(
            f"{action!r} is no action. Use drop, split, split N, merge ID, exclude or include."
        )
    if found[1]:
        edits[found[1]].append(topic)
    elif found[3]:
        edits["merge"].append([_topic_id(found[3], ids), topic])
    else:
        edits["split"][topic] = int(found[2] or 2)


def _topic_id(cell: str, ids: Collection[int]) -> int:
    # Spreadsheets and pandas can turn 3 into 3.0.
    number = cell.strip().removesuffix(".0")
    if not (number.isdecimal() and len(number) < 10 and int(number) in ids):
        raise InputError(f"the model has no topic {cell!r}. Its ids: {listing(ids, 20)}.")
    return int(number)

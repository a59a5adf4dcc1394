"""Continue from the folder of a `gaps` run that was no project, and has only its tables."""

from pathlib import Path
from typing import Any

from gistmap.errors import InputError
from gistmap.io import FORMATS, TableFile, read_table, table_names
from gistmap.io.tables.table import LIST_SEPARATOR

_COLUMNS = ("title", "texts", "passage", "examples")


def memory_of(folder: str | Path) -> dict[str, Any] | None:
    """The open gaps, as `gaps.inbox.Inbox` describes a memory. Their examples stand for tickets."""
    table = _table(folder, "gaps", _COLUMNS)
    if table is None:
        return None
    changes = table.column("change") if table.has("change") else [""] * table.frame.height
    needs, examples = dict[str, Any](), list[str]()
    for row, cells in enumerate(zip(*map(table.column, _COLUMNS), strict=True)):
        title, count, _, quoted = cells
        # Spreadsheets and pandas can turn 3 into 3.0.
        count = count.strip().removesuffix(".0")
        if not count.isdecimal():
            raise InputError(f"{table.where(row)}: `texts` must be a count, not {count!r}.")
        if changes[row] != "closed":
            texts = [each for each in quoted.split(LIST_SEPARATOR) if each.strip()] or [title]
            keys = [-1 - len(examples) - at for at in range(len(texts))]
            listed = {"keys": keys, "title": title, "texts": int(count), "edition": 0}
            needs[str(len(needs) + 1)] = listed | {"missing": [], "replies": []}
            examples += texts
    documents = _table(folder, "documents", ("doc_id",))
    known = {
        "passages": table.column("passage"),
        "documents": documents.column("doc_id") if documents else [],
    }
    return {"needs": needs, "examples": examples, "known": known}


def _table(folder: str | Path, name: str, columns: tuple[str, ...]) -> TableFile | None:
    files = {Path(folder).expanduser() / table_names([name], each)[0] for each in FORMATS}
    for file in filter(Path.is_file, sorted(files)):
        return read_table(file, sheet=name if file.suffix == ".xlsx" else None, columns=columns)
    return None

"""The output folders of earlier releases, which become projects when they are continued."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gistmap.feedback import InputError
from gistmap.io import FORMATS, TableFile, read_table, table_names
from gistmap.io.store import saved_kind
from gistmap.io.tables.columns import choose_id_column, choose_text_columns
from gistmap.io.tables.table import LIST_SEPARATOR
from gistmap.io.tables.texts import TextFile
from gistmap.options import Options
from gistmap.rows import Rows

_COLUMNS = ("title", "texts", "passage", "examples")


def earlier_request(folder: Path, options: Mapping[str, Any]) -> tuple[Rows, Options]:
    """The rows of a folder's table of texts, and the options that its report shows were used."""
    files = (folder / table_names(["texts"], each)[0] for each in FORMATS)
    file = next((each for each in files if each.is_file()), None)
    if file is None or saved_kind(folder / "model") is None:
        raise InputError(
            f"{folder} is no project. Give the folder that `topics` or `gaps` wrote. For a saved "
            "model alone, name the folder to write with --out."
        )
    table = read_table(file, sheet="texts" if file.suffix == ".xlsx" else None)
    names = table.frame.columns
    if "coverage" in names[names.index("topic") :]:
        raise InputError(
            f"{folder} is from a release that kept no documents. Run `gaps` into it once more: it "
            "then becomes a project, and keeps its topics and gaps."
        )
    table = replace(table, frame=table.frame[:, : names.index("topic")])
    flags = _flags(folder / "report.html")
    id_column = choose_id_column(table, flags.get("id", [None])[0])
    columns = [each for name in flags.get("column", ()) for each in table.find(name)]
    columns = columns or choose_text_columns(table, id_column, False)
    texts = TextFile(**vars(table), text_columns=columns, id_column=id_column)
    single = ("time", "period", "date_order", "score")
    asked: dict[str, Any] = {name: flags[name][0] for name in single if name in flags}
    asked |= {"by": flags.get("by", ()), "tone": "tone" in names[names.index("topic") :]}
    asked |= {"format": file.suffix[1:], "reading": {"column": columns, "id": id_column or "none"}}
    return Rows.of(texts), Options(**asked | dict(options))


def _flags(report: Path) -> dict[str, list[str]]:
    page = report.read_text(encoding="utf-8") if report.is_file() else ""
    data = re.search(r'id="data">(.*?)</script>', page)
    words = [w for w in json.loads(data[1]).get("options", []) if w != "--tone"] if data else []
    flags: dict[str, list[str]] = {}
    for flag, value in zip(words[::2], words[1::2], strict=False):
        flags.setdefault(flag[2:].replace("-", "_"), []).append(value)
    return flags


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

"""Find a table's columns of ids, titles and free text, where none is named."""

import re
from statistics import fmean

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.feedback import inform
from gistmap.io.tables.cells import TEXT_NAMES, is_code, is_value, names_text, share, word_count
from gistmap.io.tables.names import as_written, folded, name_key, without_mark
from gistmap.io.tables.rich_text import plain_cells
from gistmap.io.tables.table import TableFile, as_text

# The text column is chosen from this many rows, so that it is the same for any size of chunk.
SAMPLE_ROWS = 10_000
_ABOUT_PEOPLE = re.compile(
    r"(\w+ ?)?(name|address|e-?mail)|user ?agent|browser|author|assignee|reporter|creator|owner"
    r"|requester|submitter|company|organi[sz]ation|location"
)
_MOST_SEARCHED = 5_000


def choose_id_column(table: TableFile, name: str | None) -> str | None:
    if name is not None:
        return None if name.lower() == "none" and not table.has(name) else table.find(name)[0]
    columns = table.frame.columns
    exact = (each for each in ("_id", "id") if each in columns)
    near = (each for key in ("_id", "id") for each in columns if folded(each) == key)
    return next(exact, None) or next(near, None)


def title_column(table: TableFile) -> str | None:
    """The column `title`, or else the least nested one of that name, such as `content.title`."""
    found = (name for name in table.frame.columns if _last_key(name) == "title")
    return min(found, key=lambda name: name.count("."), default=None)


def free_text_columns(table: TableFile) -> list[str]:
    """Every column that is named as text is, or failing those every one that holds some."""
    sample, title = table.frame.head(SAMPLE_ROWS), title_column(table)
    found = [
        each.name for each in sample if each.name != title and _text_likeness(each.name, each) > 1
    ]
    return [name for name in found if _last_key(name) in TEXT_NAMES] or found


def choose_text_columns(table: TableFile, id_column: str | None, of_documents: bool) -> list[str]:
    columns, option = table.frame.columns, "--doc-column" if of_documents else "--column"
    if "text" in columns or len(columns) == 1:
        return table.find("text") if len(columns) > 1 else columns
    groups: dict[str, list[str]] = {}
    for name in columns:
        groups.setdefault(as_written(name).strip() or without_mark(name), []).append(name)
    found = [name for name in groups if names_text(name)][:1]
    if not found and len(columns) > _MOST_SEARCHED:
        raise InputError(
            f"{table.name} has {len(columns):,} columns, and the texts are sought among "
            f"{_MOST_SEARCHED:,} at most. Name theirs with {option}."
        )
    if not found:
        sample = table.frame.head(SAMPLE_ROWS)
        grades = {
            name: max(_text_likeness(name, sample[each]) for each in group)
            for name, group in groups.items()
            if id_column not in group
        }
        title = title_column(table) if of_documents else None
        # A document's title is its text only if it has no other.
        if any(grade > 1 for name, grade in grades.items() if name != title):
            grades.pop(title or "", None)
        best = max([2, *grades.values()])
        found = [name for name, grade in grades.items() if grade == best]
        # Columns that hold the same texts leave nothing to choose.
        if all(sample[groups[name][0]].equals(sample[groups[found[0]][0]]) for name in found):
            del found[1:]
    if len(found) != 1:
        shown = [_with_wording(table, name) for name in found or groups]
        problem = "has several columns of text" if found else "has no column of free text among"
        raise InputError(
            f"{table.name} {problem}: {listing(shown, 20)}. "
            f"Name one with {option}, or repeat {option} to join several."
        )
    shown_name = _with_wording(table, found[0])
    inform(f"{table.name}: reading the column {shown_name!r} ({option} picks another).")
    return groups[found[0]]


def _text_likeness(name: str, column: pl.Series) -> int:
    """How much a column looks like the texts.

    4 is free text, 3 phrases from a list, 2 short answers, 1 names or categories, and 0 no words.
    """
    if column.dtype not in (pl.String, pl.Categorical, pl.Binary, pl.Struct):
        return 0
    values = plain_cells(as_text(column).drop_nulls())
    values = values.filter(values.str.strip_chars() != "")
    distinct = values.unique(maintain_order=True)
    cells = distinct.gather_every(len(distinct) // 200 + 1).to_list()
    if not cells or share(is_value(it) or is_code(it) or it.startswith('{"') for it in cells) > 0.8:
        return 0
    if _ABOUT_PEOPLE.fullmatch(folded(name).replace("_", " ")):
        return 1
    # Tick boxes join a few choices in many ways.
    pieces = distinct.str.extract_all(r"[^,;|\s][^,;|]*").explode().drop_nulls().unique()
    choices = pieces if 0 < len(pieces) < len(distinct) else distinct
    is_varied = len(choices) > min(12, len(values) / 2)
    if fmean(map(word_count, cells)) < 3:
        return 2 if is_varied or name_key(name) in TEXT_NAMES else 1
    return 4 if is_varied or (len(choices) > 3 and min(map(word_count, choices)) >= 5) else 3


def _last_key(name: str) -> str:
    """What a nested column is called: `content.abstract.value` is an abstract."""
    return name_key(name.removesuffix(".value").removesuffix(".rendered").rpartition(".")[2])


def _with_wording(table: TableFile, name: str) -> str:
    wording = next(iter(table.aliases.get(name, ())), name)
    return name if wording.startswith(name) else f"{name}: {wording[:60]}"

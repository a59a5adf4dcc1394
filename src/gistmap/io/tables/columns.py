"""What cells look like, and from that which columns hold a table's ids, titles and free text."""

import re
from collections.abc import Iterable
from statistics import fmean

import polars as pl

from gistmap.feedback import InputError, inform, listing
from gistmap.io.tables.dates import is_spelt_out_date
from gistmap.io.tables.table import (
    TEXT_NAMES,
    TableFile,
    as_text,
    as_written,
    folded,
    name_key,
    plain_cells,
    without_mark,
)

Row = list[str]

# The text column is chosen from this many rows, so that it is the same for any size of chunk.
SAMPLE_ROWS = 10_000
_MOST_SEARCHED = 5_000
_ABOUT_PEOPLE = re.compile(
    r"(\w+ ?)?(name|address|e-?mail)|user ?agent|browser|author|assignee|reporter|creator|owner"
    r"|requester|submitter|company|organi[sz]ation|location"
)
_VALUE = re.compile(
    r"""(?ix) [-+−(]? [$€£¥]? \.? \d [\d.,\s]* (e[-+]?\d+)? [%)$€]?      # a number
    | \d{1,4} [-/.\s]+ (\d{1,2}|[a-z]{3,9}) [-/.,\s]+ \d{1,4} ([T,\s]+ \d\d?:\d\d .{0,20})?
    | \d\d?:\d\d (:\d\d)?                                                # dates and times
    | [^\s@]+ @ [^\s@]+ \. \w+ | https?://\S+ | true | false"""
)
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LETTER = re.compile(r"[^\W\d_]")


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or an address, as no column's name would be."""
    return len(cell) < 200 and bool(_VALUE.fullmatch(cell.strip()) or is_spelt_out_date(cell))


def is_code(cell: str) -> bool:
    """Whether the cell is an identifier such as T-1042."""
    return bool(re.fullmatch(r"(?a)(?=\D*\d)[\w#./:-]{1,64}", cell.strip()))


def word_count(cell: str) -> float:
    """Count words, taking two characters for one in scripts that use no spaces."""
    start = cell[:400]
    spaced = sum(1 for piece in start.split() if _LETTER.search(piece))
    return max(spaced, len(_UNSPACED.findall(start)) / 2)


def filled(row: Row) -> Row:
    return [cell for cell in row if cell.strip()]


def share(flags: Iterable[object]) -> float:
    """The share that is true, or 0 of none."""
    truths = [bool(flag) for flag in flags]
    return sum(truths) / max(len(truths), 1)


def choose_id_column(table: TableFile, name: str | None) -> str | None:
    if name is not None:
        return None if name.lower() == "none" and not table.has(name) else table.find(name)[0]
    found = (it for it in table.frame.columns if folded(it) in ("_id", "id"))
    return min(found, key=lambda it: (it != folded(it), folded(it)), default=None)


def title_column(table: TableFile) -> str | None:
    """The column `title`, or else the least nested one of that name, such as `content.title`."""
    found = (name for name in table.frame.columns if _last_key(name) == "title")
    return min(found, key=lambda name: name.count("."), default=None)


def free_text_columns(table: TableFile) -> list[str]:
    """Every column that is named as text is, or failing those every one that holds some."""
    title = title_column(table)
    found = [it.name for it in table.frame if it.name != title and _text_likeness(it) > 1]
    return [name for name in found if _last_key(name) in TEXT_NAMES] or found


def choose_text_columns(table: TableFile, id_column: str | None, of_documents: bool) -> list[str]:
    """The column `text`, or the one that is most like free text; several if its name repeats."""
    frame, option = table.frame, "--doc-column" if of_documents else "--column"
    if "text" in frame.columns or frame.width == 1:
        return table.find("text") if frame.width > 1 else frame.columns
    grades = {name: 4.0 for name in frame.columns if folded(name) == "text"}
    if not grades and frame.width > _MOST_SEARCHED:
        raise InputError(f"{table.name} has {frame.width:,} columns. Name one with {option}.")
    grades = grades or {it.name: _text_likeness(it) for it in frame if it.name != id_column}
    # A document's title is its text only if it has no other.
    if of_documents and grades.get(title := title_column(table) or "", 0) > 1:
        grades[title] = 1.5
    best = max([1.5, *grades.values()])
    found = [name for name, grade in grades.items() if grade == best]
    # Columns of the same name or the same texts leave nothing to choose.
    names = [as_written(name).strip() or without_mark(name) for name in found]
    first, *others = [frame[name].head(SAMPLE_ROWS) for name in found] or [pl.Series()]
    if not found or (len(set(names)) > 1 and not all(map(first.equals, others))):
        shown = listing(map(table.worded, dict.fromkeys(names or frame.columns)), 20)
        problem = "several columns of text" if found else "no column of free text among"
        raise InputError(f"{table.name} has {problem}: {shown}. Name one or more with {option}.")
    inform(f"{table.name}: reading the column {table.worded(names[0])!r} ({option} picks another).")
    return [it for it in frame.columns if as_written(it).strip() == names[0]] or found[:1]


def _text_likeness(column: pl.Series) -> int:
    """4 is free text, 3 phrases from a list, 2 short answers, 1 names or categories, 0 no words."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Binary, pl.Struct):
        return 0
    name, values = as_written(column.name), plain_cells(as_text(column.head(SAMPLE_ROWS)))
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

"""Guess what separates the cells of a text file, or that nothing does."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice, pairwise

from gistmap.errors import InputError
from gistmap.io.tables.cells import (
    Row,
    filled,
    is_known_name,
    is_value,
    names_text,
    share,
    word_count,
)
from gistmap.io.tables.delimited import Dialect, rejoined, split_records
from gistmap.io.tables.names import name_key

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
_QUOTED = re.compile(r'\ufeff?"(?>(?:[^"]++|"")*)"')
_ROWS = 200
_TITLE_ROWS = 30


def given_separator(separator: str) -> str | None:
    spellings = {**SEPARATORS, "\\t": "\t", "space": " ", "none": None}
    if separator.lower() in spellings:
        return spellings[separator.lower()]
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            f"--separator must be one character, 'tab', or 'none' (one column), not {separator!r}."
        )
    return separator


def guess_separator(text: str, wanted: Collection[str], plain: bool) -> str | None:
    """The separator that makes the best table of `text`, or None if it is one column.

    `wanted` holds the `name_key`s of columns that the caller expects. A `plain` file is
    presumed to hold one text a line, and needs better evidence.
    """
    scores = {}
    for separator in SEPARATORS.values():
        if separator in text:
            records = islice(split_records(text, Dialect(separator)), _ROWS)
            rows = [record.cells for record in records if filled(record.cells)]
            if separator in ",;" and _is_one_column(rows):
                continue
            if score := _score(rows, separator, wanted, plain) or _quoted_score(text, separator):
                # Commas stand in sentences and numbers, but nothing else cuts every row alike.
                cuts_all = separator != "," and {*map(len, rows)} == {score[2]} and len(rows) > 1
                scores[separator] = (cuts_all, *score)
    return max(scores, key=scores.__getitem__, default=None)


def is_padded(text: str, separator: str | None) -> bool:
    """Whether a space follows every separator, as in "id, text"."""
    if separator in (None, " "):
        return False
    records = islice(split_records(text, Dialect(separator)), _ROWS)
    rows = [record.cells for record in records if len(record.cells) > 1]
    # Cuts inside quoted cells count too, since the space hides their opening quote.
    spaced = [
        row[1].startswith(" ") or not row[1] or '"' in row[0] or separator in row[1]
        for row in rows[:_TITLE_ROWS]
    ]
    return bool(rows) and all(spaced) and any(row[1].startswith(" ") for row in rows)


def is_raw(text: str, separator: str | None) -> bool:
    """Whether quotes are plain text, as programs leave them that join cells by tabs or pipes.

    Every line is then a whole row, and some quote doesn't enclose its cell.
    """
    if separator not in ("\t", "|") or '"' not in text:
        return False
    rows = [line.split(separator) for line in re.split(r"[\r\n]+", text) if line]
    cells = (cell for row in rows for cell in row if '"' in cell)
    return len(set(map(len, rows))) == 1 and not all(map(_QUOTED.fullmatch, cells))


def _is_one_column(rows: list[Row]) -> bool:
    """Whether the header is `text` alone, so that any further cell is a piece of a text."""
    is_alone = bool(rows) and len(rows[0]) == 1 and names_text(rows[0][0])
    return is_alone and any(filled(row[1:]) for row in rows)


def _score(
    rows: list[Row], separator: str, wanted: Collection[str], plain: bool
) -> tuple[bool, float, int] | None:
    """Whether a row holds familiar names, the share of rows that fit, and the width."""
    cut = [len(row) for row in rows]
    # In a sentence a space follows the comma. Between cells it hardly ever does.
    tight = [len(rejoined(row, separator)) for row in rows]
    scores = []
    for top, row in enumerate(rows[:_TITLE_ROWS]):
        if len(row) < 2:
            continue
        width, below = len(row), range(top + 1, len(rows))
        exact = share(width in (cut[at], tight[at]) for at in below)
        fitting = share(cut[at] == width or 1 < tight[at] <= width + 1 for at in below)
        names = [cell for cell in row if is_known_name(cell) or name_key(cell[:500]) in wanted]
        unspaced = tight[top] == width
        if names and (unspaced or len(names) > 1) and (top == 0 or fitting >= 0.6 or not below):
            scores.append((True, max(exact, fitting - 0.1), width))
        elif _is_table(row, rows[top + 1 :], top, unspaced, bool(names), exact, fitting, plain):
            scores.append((False, max(exact, fitting - 0.1), width))
    if not scores and separator == "\t" and share(width > 1 for width in cut) > 0.9:
        return False, 0.5, Counter(cut).most_common(1)[0][0]
    return max(scores, default=None)


def _quoted_score(text: str, separator: str) -> tuple[bool, float, int] | None:
    """A space after the separator suggests a sentence, unless a quoted cell stands before it."""
    header, *lines = text.splitlines()[:_ROWS]
    opening = re.compile(_QUOTED.pattern + re.escape(separator))
    if separator in header and len(lines) > 1 and share(map(opening.match, lines)) > 0.8:
        return False, 0.5, header.count(separator) + 1
    return None


def _is_table(
    row: Row,
    below: list[Row],
    top: int,
    unspaced: bool,
    familiar: bool,
    exact: float,
    fitting: float,
    plain: bool,
) -> bool:
    """Whether `row` starts a table, though its names don't give it away."""
    if not below:
        return top == 0 and unspaced and not plain and not _cuts_a_number(row)
    if top >= len(below) + 3 or _cuts_a_number(row):
        return False
    has_values = any(
        share(at < len(each) and is_value(each[at]) for each in below) > 0.9
        for at in (0, len(row) - 1)
    )
    if not unspaced:
        # A question in a header may hold a spaced comma, but then the rows under it are tight.
        tight_rows = share(not any(cell.startswith(" ") for cell in each) for each in below)
        short = all(word_count(cell) <= 3 for cell in row)
        return (exact >= 0.9 and tight_rows > 0.8) or (
            short and fitting + exact >= 0.5 and (familiar or has_values)
        )
    brief = share(word_count(cell) <= 4 and not is_value(cell) for cell in row) >= 0.5
    if plain:
        return exact >= 0.95 and (brief or has_values) and len(below) > 1
    if top == 0:
        return exact >= 0.8 or (fitting >= 0.9 and (brief or has_values))
    return (brief or has_values) and exact >= 0.9


def _cuts_a_number(row: Row) -> bool:
    """Whether the row is a sentence cut inside a number, as in "I paid 1,000 euros"."""
    return any(
        re.search(r"[^\W\d] [$€£]?\d{1,3}$", left[-20:]) and re.match(r"\d{2,3}[ .!?]", right)
        for left, right in pairwise(row)
    )

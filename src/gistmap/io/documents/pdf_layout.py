"""A PDF's lines as paragraphs: in reading order, with whole words, without running heads."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from gistmap.io.documents.plain import breaks_off

# Stands for a hyphen at a line's end.
HYPHEN = "\x02"
_PAGE_END = "\f"
_BROKEN = re.compile(rf"(?<![\w-])([\w-]++)(?<!-)[{HYPHEN}\xad]\s*?(\f?)\s*+(\w[\w-]*+)(\S*+) ?")
# English words that nearly always take a hyphen at the start or the end of a longer one.
_FIRST_WORDS = """all built cross double e eight first five four full half high ill long low nine
    non one open part real second self seven short single six third three two well"""
_LAST_WORDS = """aware based compliant defined driven free friendly in level like off on only
    oriented party related scale sensitive specific term to up wide"""
_FIRST, _LAST = set(_FIRST_WORDS.split()), set(_LAST_WORDS.split())
_ENDINGS = re.compile(r"(able|age|ally|ance|e[dnr]|ers|est|ful|ing|ings|ity|less|ly|ment|ness)")
_MARGIN_ROWS = 3
_ROMAN = re.compile(r"[ivxl]{1,7}")


class Line(NamedTuple):
    """Text on one baseline with no wide gap: a line of a column, or of a table's cell."""

    text: str
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom


def page_texts(pages: list[list[Line]]) -> list[str]:
    return _rejoined([_laid_out(_in_columns(lines)) for lines in _without_running_heads(pages)])


def _without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop the rows that stand apart at a page's top or foot, and recur there on other pages.

    A row recurs if its text does, or if it counts the pages. A book's heads change with the
    chapter, so one recurring piece speaks for its row, and most rows at a height for the others.
    """
    # A heading may recur too, as "Lesson 3" on page 3 does, but it is set larger than the text.
    heights = [line.height for lines in pages for line in lines for _ in line.text[::10]]
    tallest = 1.3 * median(heights)
    margins = [
        (number, row)
        for number, lines in enumerate(pages)
        for row in _margin_rows(lines)
        if row[0].height <= tallest
    ]
    keys = [{key for line in row for key in _keys(line, number)} for number, row in margins]
    counts = Counter(key for row in keys for key in row)
    recurs = [any(counts[key] > 1 for key in row) for row in keys]
    recurring = Counter(_level(row[0]) for (_, row), it in zip(margins, recurs, strict=True) if it)
    running: list[set[Line]] = [set() for _ in pages]
    for (number, row), is_recurring in zip(margins, recurs, strict=True):
        # A few pages that end or start alike by chance have no running head.
        share = recurring[_level(row[0])] / len(pages)
        if share > 0.8 or (is_recurring and share > 0.25):
            running[number].update(row)
    bodies = [
        [line for line in lines if line not in dropped]
        for lines, dropped in zip(pages, running, strict=True)
    ]
    return bodies if any(bodies) else pages


def _in_columns(lines: list[Line]) -> list[Line]:
    """Reorder columns of running text that were drawn row by row.

    Otherwise the order of drawing stays: it is nearly always the author's, and suits tables.
    """
    # A column's lines start at one edge, and the gutter lies just before it.
    edges = Counter(
        round(max(one.left, other.left)) - 2
        for one, other in pairwise(lines)
        if max(one.left, other.left) > min(one.right, other.right)
        and abs(one.top - other.top) < 2 * one.height
    )
    for gutter, count in edges.most_common(3):
        if count < 2:
            break
        runs = groupby(lines, key=lambda line: line.left < gutter < line.right)
        lines = [line for _, run in runs for line in _untangled(list(run), gutter)]
    return lines


def _laid_out(lines: list[Line]) -> str:
    """The text with a line end after each row, and a blank line where the page leaves room."""
    steps = [one.bottom - other.bottom for one, other in pairwise(lines)]
    usual = median([step for step in steps if step > 1] or [0])
    pieces = [line.text for line in lines[:1]]
    for (one, other), step in zip(pairwise(lines), steps, strict=True):
        ends_table_row = pieces[-2:-1] == [" "]
        is_apart = (
            ends_table_row
            or step > max(1.4 * usual, 1.4 * one.height)
            or abs(one.height - other.height) > 0.2 * one.height
        )
        if abs(step) < one.height / 2:
            pieces.append(" ")
        else:
            pieces.append("\n\n" if is_apart and not breaks_off(one.text, other.text) else "\n")
        pieces.append(other.text)
    return "".join(pieces)


def _margin_rows(lines: list[Line]) -> list[list[Line]]:
    """The few rows at the top and at the foot that a gap or smaller type parts from the rest."""
    rows = [list(row) for _, row in groupby(sorted(lines, key=_level), key=_level)]
    gaps = [
        upper[0].bottom - lower[0].top > 0.8 * min(upper[0].height, lower[0].height)
        for lower, upper in pairwise(rows)
    ]
    # A full page may come close to its number.
    if gaps and rows[0][0].text.isdecimal() and len(rows[0]) == 1:
        gaps[0] = True
    cuts = [at + 1 for at, is_gap in enumerate(gaps) if is_gap]
    foot = rows[: cuts[0]] if cuts and cuts[0] <= _MARGIN_ROWS else []
    head = rows[cuts[-1] :] if cuts and len(rows) - cuts[-1] <= _MARGIN_ROWS else []
    # A browser prints its date and address in small type, with no room to spare.
    return (foot or _small_print(rows)) + (head or _small_print(rows[::-1]))


def _small_print(rows: list[list[Line]]) -> list[list[Line]]:
    """The first row, if its type is smaller than the next one's."""
    return rows[:1] if len(rows) > 1 and rows[0][0].height < 0.85 * rows[1][0].height else []


def _keys(line: Line, page: int) -> Iterator[Hashable]:
    """What the line would share with its like on another page."""
    yield _level(line), "" if _ROMAN.fullmatch(line.text) else line.text
    for number in re.finditer(r"\d{1,5}", line.text):
        yield (
            _level(line),
            line.text[: number.start()],
            line.text[number.end() :],
            int(number[0]) - page,
        )


def _level(line: Line) -> int:
    return round(line.bottom / 3)


def _untangled(lines: list[Line], gutter: float) -> list[Line]:
    left = [line for line in lines if line.right <= gutter]
    right = [line for line in lines if line.right > gutter]
    crossings = sum(
        (one.right > gutter) != (other.right > gutter) for one, other in pairwise(lines)
    )
    is_tangled = crossings >= max(3, min(len(left), len(right)))
    if not (is_tangled and _is_running_text(left) and _is_running_text(right)):
        return lines
    is_right_to_left = re.search("[\u0590-\u08ff]{3}", right[0].text)
    return right + left if is_right_to_left else left + right


def _is_running_text(lines: list[Line]) -> bool:
    """A table's cells are short, and start with a capital or a number."""
    goes_on = [not (line.text[0].isupper() or line.text[0].isdigit()) for line in lines[1:]]
    return median(len(line.text) for line in lines) >= 18 and sum(goes_on) >= 0.4 * len(goes_on)


def _rejoined(pages: list[str]) -> list[str]:
    """The pages' texts with whole words. A word that a page's end breaks goes to the first."""
    # PDFium marks such hyphens only between letters on one page.
    text = re.sub(r"(?<=\w)-(?=\n\w|\f\w)", HYPHEN, _PAGE_END.join(pages))
    words = set(re.findall(r"[\w-]+", _BROKEN.sub(" ", text).lower()))

    def joined(found: re.Match[str]) -> str:
        first, page_end, last, signs = found.groups()
        is_soft = found[0][len(first)] == "\xad"
        hyphen = "-" * (not is_soft and _is_compound(first, last, words))
        return first + hyphen + last + signs + (page_end or " " * found[0].endswith(" "))

    return _BROKEN.sub(joined, text).replace(HYPHEN, "-").replace("\xad", "").split(_PAGE_END)


def _is_compound(first: str, last: str, words: set[str]) -> bool:
    """How the document spells the word elsewhere decides. Failing that, its halves do."""
    whole = (first + last).lower()
    if (f"{first}-{last}".lower() in words) != (whole in words):
        return whole not in words
    if first[-1].isdigit() or last[0].isdigit() or first[-1].isupper() != last[0].isupper():
        return True
    first, last = first.lower().rpartition("-")[2], last.lower().partition("-")[0]
    if _ENDINGS.fullmatch(last):
        return False
    both_are_words = {first, last} <= words and min(len(first), len(last)) > 3
    return first in _FIRST or last in _LAST or both_are_words

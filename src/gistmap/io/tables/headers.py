"""Find the header among a table's first rows: under a title, over several rows, or absent."""

import re
from collections.abc import Collection, Sequence
from statistics import median
from typing import NamedTuple

from gistmap.io.tables.cells import (
    TEXT_NAMES,
    Row,
    filled,
    is_code,
    is_known_name,
    is_value,
    names_text,
    share,
    word_count,
)
from gistmap.io.tables.names import folded, name_key

HEAD_ROWS = 200
_TITLE_ROWS = 30
_QUALTRICS_ID = re.compile(r"(Q|QID|V)\d+([._#]\w+)*|StartDate|EndDate|ResponseI[dD]")
# How a survey puts a question. Respondents ask things too, but about themselves or of "you".
_QUESTION = re.compile(
    r"""(?ix) (?!.*\b(i|my|me)\b)
    ( (please\ )? (tell\ us|describe|explain|share|rate) \b
    | (what|how|which|where)\b .* \b(we|us|our)\b .* [?:]$
    | (what|how|why|which) \ (do|did|would|likely|satisfied|was) \b .* \b(you|your)\b .* [?:]$
    | (do\ you\ have\ any|is\ there\ anything|anything\ else)\b .* [?:]$
    | .* \b(comments?|feedback|suggestions?|reasons?)\b .* [?:]$ )"""
)
_SURVEYMONKEY_KINDS = {"response", "open-ended response"}


class Header(NamedTuple):
    """Rows `top` up to `end` are the header, and data starts at `end`. They are equal if none is.

    `aliases` holds other names for each column, such as a question's wording.
    """

    top: int
    end: int
    names: Row
    aliases: Sequence[Row] = ()
    survey_tool: str | None = None


def find_header(rows: list[Row], wanted: Collection[str], plain: bool = False) -> Header:
    """Guess the header. `wanted` holds the `name_key`s of columns that the caller expects."""
    used = [at for at, row in enumerate(rows) if filled(row)]
    if not used:
        return Header(len(rows), len(rows), [])
    if any(map(names_text, rows[used[0]])):
        return header_at(rows, used[0])
    counts = [len(filled(rows[at])) for at in used]
    if max(counts) == 1 and len({_first_filled(rows[at]) for at in used}) == 1:
        return _one_column_header(rows, used, wanted, plain)
    top = _table_start(rows, used, wanted)
    header = header_at(rows, top)
    if header.survey_tool or _header_score(rows, top, wanted) >= 0:
        return header
    # Sparse rows are a title only above a header, or where a blank row sets them apart.
    if top > used[0] and filled(rows[top - 1]):
        top = used[0]
    return Header(top, top, [])


def header_at(rows: list[Row], top: int) -> Header:
    """The header that starts in row `top`, with the further rows that survey tools add."""
    following = (at for at in range(top + 1, len(rows)) if filled(rows[at]))
    two, three = next(following, len(rows)), next(following, len(rows))
    names, second, third = (_padded(rows, at, len(rows[top])) for at in (top, two, three))
    # Markdown draws a line under a table's header.
    if len(filled(second)) > 1 and all(re.fullmatch(r" ?:?-{3,}:? ?", it) for it in filled(second)):
        return Header(top, two + 1, names)
    if _is_import_row(second):
        return Header(top, two + 1, names, survey_tool="Qualtrics")
    if _is_import_row(third) or _is_wording(names, second, rows[two + 1 : two + HEAD_ROWS]):
        end = (three if _is_import_row(third) else two) + 1
        return Header(top, end, names, [filled([cell]) for cell in second], "Qualtrics")
    if _is_surveymonkey(names, second):
        names, aliases = _surveymonkey_names(_padded(rows, top, len(second)), second)
        return Header(top, two + 1, names, aliases, "SurveyMonkey")
    return Header(top, top + 1, names)


def _table_start(rows: list[Row], used: list[int], wanted: Collection[str]) -> int:
    """The first row that isn't a title, an export's details, or group names over the header."""
    counts = {at: len(filled(rows[at])) for at in used}
    usual = median(list(counts.values())[len(used) // 2 :])
    candidates = used[:_TITLE_ROWS]
    wide = (
        at
        for at in candidates
        if counts[at] >= min(usual, max(2, usual / 2))
        or header_at(rows, at).survey_tool == "SurveyMonkey"
        or (not rows[at][0].strip() and _names(rows[at], wanted))
    )
    first = next(wide, used[0])
    if header_at(rows, first).survey_tool:
        return first
    best = first
    for at in candidates:
        if at <= first or rows[at] == rows[best] or counts[at] < counts[best]:
            continue
        set_apart = not filled(rows[at - 1]) and not _names(rows[best], wanted)
        fuller = counts[at] > max(counts[above] for above in used if above < at)
        names_all = len(wanted) > 1 and set(wanted) <= {name_key(it[:500]) for it in rows[at]}
        if (fuller or set_apart or names_all) and not any(map(is_value, rows[at])):
            needed = _header_score(rows, best, wanted) if not set_apart else 0
            if _header_score(rows, at, wanted) > max(needed, 1):
                best = at
    return best


def _header_score(rows: list[Row], at: int, wanted: Collection[str]) -> float:
    """Positive where row `at` differs from the rows under it as names differ from data."""
    row = rows[at]
    if len(row) > 1 and filled(row) == [str(number) for number in range(len(filled(row)))]:
        return 1.0 if not all(map(is_value, _padded(rows, at + 1, len(row)))) else -1.0
    below = [each for each in rows[at + 1 :] if each != row]
    return sum(
        _name_score(cell, [each[place] for each in below if place < len(each)], wanted)
        for place, cell in enumerate(row[:200])
        if cell.strip()
    )


def _name_score(cell: str, column: Row, wanted: Collection[str]) -> float:
    column = filled(column)[:60]
    if _names([cell], wanted) and column.count(cell) < 2:
        return 3 if is_known_name(cell) else 6
    if is_value(cell):
        is_year = re.compile(r"(19|20)\d\d").fullmatch
        return 0 if is_year(cell) and not any(map(is_year, column)) else -2
    if not column:
        return -0.5 if word_count(cell) > 4 and not cell.rstrip().endswith(("?", ":")) else 0
    if cell in column:
        return -1
    if share(map(is_value, column)) > 0.8:
        return 0 if folded(cell) in ("na", "n/a", "null", "none", "nan", "-") else 2
    if share(map(is_code, column)) > 0.8:
        return 2 if not is_code(cell) else -2 if _shape(cell) in map(_shape, column) else 0
    if median(map(word_count, column)) >= 3:
        if _is_question(cell, column):
            return 1
        if cell.rstrip().endswith(("?", "？", ":")):
            return 0.5 - share(each.rstrip().endswith(("?", "？")) for each in column) * 2
        return 1 if word_count(cell) <= 2 and not cell.endswith((".", "!")) else -1
    return 1 if len(set(column)) < len(column) / 3 else 0


def _one_column_header(
    rows: list[Row], used: list[int], wanted: Collection[str], plain: bool
) -> Header:
    """With no other column to compare, a first text is only taken for a name on good grounds."""
    cells = {at: filled(rows[at])[0].strip() for at in used}
    first, others = used[0], list(cells.values())[1:]
    for at in used[: 1 if plain else 6]:
        name = name_key(cells[at][:500])
        asked = name in wanted or names_text(cells[at])
        familiar = name in TEXT_NAMES and not cells[at].endswith((".", "!", "?"))
        under_title = at == first or not filled(rows[at - 1]) or rows[at - 1][0].startswith("# ")
        if asked or (familiar and under_title):
            return header_at(rows, at)
    # A title, a blank row, then a question with its answers right under it.
    if not plain and len(used) > 2 and first + 1 < used[1] == used[2] - 1:
        is_title = not cells[first].endswith(tuple(".!?。！？"))
        if (
            is_title
            and not header_at(rows, first).survey_tool
            and _is_question(others[0], others[1:])
        ):
            return header_at(rows, used[1])
    if not plain and (header_at(rows, first).survey_tool or _looks_like_name(cells[first], others)):
        return header_at(rows, first)
    return Header(first, first, [])


def _looks_like_name(cell: str, texts: Row) -> bool:
    if _is_question(cell, texts):
        return True
    if cell.endswith(tuple(".!?。！？")) or word_count(cell) > 3 or cell in texts:
        return False
    words = re.findall(r"[^\W_]+", folded(cell))
    if cell == "0" or (len(words) > 1 and words[-1] in TEXT_NAMES):
        return True
    is_brief = [word_count(each) <= 1 and not is_value(each) for each in [cell, *texts]]
    return is_brief[0] and bool(words and texts) and share(is_brief[1:]) < 0.1 and "/" not in cell


def _is_question(cell: str, column: Row) -> bool:
    """Whether the cell reads as a survey's question, and those under it as answers."""
    asks = len(cell) < 500 and _QUESTION.match(" ".join(cell.split()))
    is_sure = re.search(r"(?i)\b(we (improve|do better)|(explain|describe) your)\b", cell)
    return bool(asks and (is_sure or share(it.rstrip().endswith("?") for it in column) < 0.3))


def _is_import_row(row: Row) -> bool:
    return share(re.match(r"\s*\{\s*.ImportId", cell) for cell in filled(row)) > 0.5


def _is_wording(ids: Row, row: Row, below: list[Row]) -> bool:
    """Whether `row` is the second header row of an older Qualtrics export."""
    marked = [at for at, cell in enumerate(ids) if _QUALTRICS_ID.fullmatch(cell.strip())]
    if not marked or any(map(is_value, row)) or not all(row[at].strip() for at in marked):
        return False
    signs = []
    for at in marked:
        cell, column = row[at], filled([each[at] for each in below if at < len(each)])
        if is_code(cell) and _shape(cell) in map(_shape, column):
            return False
        repeats_id = name_key(cell) in (name_key(ids[at]), "responseid")
        tops_values = share(is_value(it) or is_code(it) for it in column) > 0.9
        signs += [repeats_id, tops_values and word_count(cell) >= 2, _is_question(cell, column)]
    return any(signs) or (len(marked) > 1 and all(row[at].rstrip()[-1] in "?:" for at in marked))


def _is_surveymonkey(names: Row, second: Row) -> bool:
    kinds = {folded(cell[:40]) for cell in second} & _SURVEYMONKEY_KINDS
    if not filled(second) or names == second:
        return False
    if name_key(names[0]) == "respondentid" and not second[0].strip():
        return not any(map(is_value, second[:4]))
    has_gaps = len(filled(names)) < len(second) or not second[0].strip()
    return "open-ended response" in kinds or (bool(kinds) and has_gaps and not is_value(second[0]))


def _surveymonkey_names(questions: Row, options: Row) -> tuple[Row, list[Row]]:
    """A question stands over its first column only, and the second row names each column."""
    names, aliases, question = [], [], ""
    for above, option in zip(questions, options, strict=False):
        question = above if above.strip() else question
        both = f"{question} - {option}" if option.strip() else ""
        names.append(above if above.strip() else both)
        aliases.append(filled([both, option]))
    return names, aliases


def _names(row: Row, wanted: Collection[str]) -> bool:
    return any(is_known_name(cell) or name_key(cell[:500]) in wanted for cell in filled(row))


def _padded(rows: list[Row], at: int, width: int) -> Row:
    row = rows[at] if at < len(rows) else []
    return row + [""] * (width - len(row))


def _first_filled(row: Row) -> int:
    return next(at for at, cell in enumerate(row) if cell.strip())


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", code) if len(code) < 12 else str(len(code))

"""Make a table of a grid of cells: find its header, and leave out the rows that aren't data.

A header may stand under a title, span several rows, or be absent.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain, zip_longest
from statistics import median
from typing import NamedTuple

import polars as pl

from gistmap.feedback import InputError, count_of, inform
from gistmap.io import limits
from gistmap.io.tables.columns import Row, filled, is_code, is_value, share, word_count
from gistmap.io.tables.table import (
    TEXT_NAMES,
    ReadRequest,
    TableFile,
    folded,
    is_name,
    name_key,
    unique_names,
)

LINE = "line"
HEAD_ROWS = 200
TITLE_ROWS = 30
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
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|合计|合計)\W*")
_SENTENCE_ENDS = tuple(".!?。！？")


class Header(NamedTuple):
    """Rows `top` up to `end` are the header, and data starts at `end`. They are equal if none is.

    `aliases` holds other names for each column, such as a question's wording.
    """

    top: int
    end: int
    names: Row
    aliases: Mapping[int, Row] = {}
    survey_tool: str | None = None


def grid(name: str, rows: Sequence[Row], lines: Sequence[int], width: int) -> pl.DataFrame:
    """Rows as a frame of text, with columns named by position, and then `LINE`."""
    limits.check_span(name, len(rows), width)
    cells = {str(at): [row[at] if at < len(row) else None for row in rows] for at in range(width)}
    return pl.DataFrame(cells | {LINE: lines}, dict.fromkeys(cells, pl.String) | {LINE: pl.Int64})


def of_rows(name: str, rows: list[Row], first: int, request: ReadRequest) -> Iterator[TableFile]:
    """A table from rows that are all in memory, and numbered from `first`."""
    lines, width = range(first, first + len(rows)), max([1, *map(len, rows)])
    head = rows[: HEAD_ROWS if request.header == "auto" else None]
    header = choose_header(name, head, lines, request, "row", False)
    body = [row if any(row) else [] for row in rows[header.end :]]
    grids = iter([grid(name, body, lines[header.end :], width)])
    return of_grids(name, header, head, grids, "row")


def of_grids(
    name: str, header: Header, head: list[Row], grids: Iterator[pl.DataFrame], unit: str
) -> Iterator[TableFile]:
    """Turn the grids under a header into tables with the same columns. `head` is the top rows."""
    first = next(grids)
    written = dict(zip(first.columns[:-1], header.names, strict=False))
    # A column with neither name nor value is the trace of a trailing separator or a margin.
    unnamed = [at for at in first.columns[:-1] if not written.get(at, "").strip()]
    dropped = {at for at in unnamed if _is_blank(first[at]).all()}
    kept = [at for at in first.columns[:-1] if at not in dropped] or ["0"]
    numbered = [f"column_{at + 1}" for at in range(len(kept))] if kept[1:] else ["text"]
    names = unique_names(written.get(at, "") for at in kept) if written else numbered
    aliases = {it: header.aliases.get(int(at), []) for at, it in zip(kept, names, strict=True)}
    aliases = {it: others for it, others in aliases.items() if others}
    # In one column a blank row is an empty text, unless the whole file is double-spaced.
    marks = "".join("x" if cell else " " for cell in first[:HEAD_ROWS, kept[0]])
    keeps_blanks = not kept[1:] and not re.fullmatch(" *(x ){3,}x *", marks)
    repeats = list(filter(filled, head[header.top : header.end]))
    for frame in _data_rows(name, chain([first], grids), repeats, int(kept[0]), keeps_blanks):
        for at in dropped.difference(kept):
            for line in frame[LINE].filter(~_is_blank(frame[at])):
                problem = f"has a value in column {int(at) + 1}, which has no name in the header"
                raise InputError(f"{name}, {unit} {line:,}, {problem}. Give it one.")
        cells = frame[kept].select(pl.when(pl.all() != "").then(pl.all()))
        cells.columns = names
        yield TableFile(name, cells, frame[LINE], unit, aliases)


def _data_rows(
    name: str, grids: Iterator[pl.DataFrame], repeats: list[Row], first: int, keeps_blanks: bool
) -> Iterator[pl.DataFrame]:
    """The grids without blank rows, repeats of the header, and a last row of totals."""
    unwanted = {"".join(row).strip(" \t\xa0"): "repeated header row" for row in repeats}
    unwanted |= {} if keeps_blanks else {"": "blank row"}
    # Files that were joined end to end keep their byte-order marks.
    starts = [mark + "".join(row[first : first + 1]) for row in repeats for mark in ("", "\ufeff")]
    joined = pl.concat_str(pl.exclude(LINE), ignore_nulls=True).str.strip_chars(" \t\xa0\ufeff")
    held, counts = pl.DataFrame(), Counter[str]()
    for frame in grids:
        # Joining cells takes time, so a row's first cell has to give it away.
        suspects = frame.filter(_is_blank(frame[:, first]) | frame[:, first].is_in(starts))
        lines, texts = suspects.select(LINE, joined).filter(pl.nth(1).is_in([*unwanted]))
        counts.update(map(unwanted.__getitem__, texts))
        frame = pl.concat([held, frame.filter(~frame[LINE].is_in(lines.implode()))])
        # The last row waits, with the blank lines after it, in case the file ends there.
        is_row = pl.nth(first).str.contains(r"^$|\S") if keeps_blanks else pl.col(LINE) > 0
        rows = frame.select(is_row.arg_true().tail(1))[:, 0]
        held, last = frame[int(rows.sum()) :], frame[rows]
        yield frame[: int(rows.sum())]
    label, *cells = filled([cell or "" for row in last.rows() for cell in row[:-1]]) or [""]
    if last.width > 2 and _TOTAL.fullmatch(label.strip()) and all(map(is_value, cells)):
        counts[f"last row, {label.strip()!r}, which holds totals"] = 1
    else:
        yield last
    for what, count in counts.items():
        inform(f"{name}: left out {count_of(count, what)}.")


def _is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars_start() == "").fill_null(True)


def choose_header(
    name: str, rows: list[Row], lines: Sequence[int], request: ReadRequest, unit: str, plain: bool
) -> Header:
    """The header that the request names, or else a guess. `plain` lines seldom have one."""
    choice, wanted = str(request.header).strip().lower(), request.wanted
    used = {lines[at]: at for at, row in enumerate(rows) if filled(row)}
    first = min(used.values(), default=len(rows))
    if choice in ("none", "0") or not used:
        return Header(first, first, [])
    if choice.isdecimal() and int(choice) in used:
        return _header_at(rows, used[int(choice)])
    if choice != "auto":
        raise InputError(f"--header {choice}: no header starts at that {unit} of {name}.")
    is_one_column = len({at for row in rows for at, cell in enumerate(row) if cell.strip()}) == 1
    if "text" in (folded(cell[:40]) for cell in rows[first]):
        header = _header_at(rows, first)
    elif is_one_column:
        header = _lone_header(rows, list(used.values()), wanted, plain)
    else:
        header = _best_header(rows, list(used.values()), wanted)
    found = [it for it in header.names if name_key(it) in wanted]
    if request.required and not found:
        header = Header(header.top, header.top, [])
    is_sure = "text" in header.names or found[1:] if header.names else plain or request.required
    if header.survey_tool or header.top > first or not is_sure:
        what = f"{header.survey_tool or 'the'} header" if header.names else "headerless data"
        place = f"starts in {unit} {lines[header.top]:,}"
        inform(f"{name}: {what} {place} (--header N or --header none overrides this).")
    return header


def _header_at(rows: list[Row], top: int) -> Header:
    """The header that starts in row `top`, with the further rows that survey tools add."""
    names, below = rows[top], [at for at in range(top + 1, len(rows)) if filled(rows[at])]
    second = rows[below[0]] if below else [""]
    # Markdown draws a line under a table's header.
    if re.fullmatch(r"( ?:?-{3,}:? ?\|){2,}", "|".join([*filled(second), ""])):
        return Header(top, below[0] + 1, names)
    imports = [at for at in below[:2] if share("ImportId" in it for it in filled(rows[at])) > 0.5]
    if imports or _is_wording(names, second, [rows[at] for at in below[1:HEAD_ROWS]]):
        wordings = {at: filled([it]) for at, it in enumerate(second) if "ImportId" not in it}
        return Header(top, (imports or below)[0] + 1, names, wordings, "Qualtrics")
    is_marked = "Response" in second or name_key(names[0]) == "respondentid"
    has_options = below and not second[0].strip() and not any(map(is_value, second[:4]))
    if "Open-Ended Response" not in second and not (is_marked and has_options):
        return Header(top, top + 1, names)
    # A question stands over its first column only, and the second row names each column.
    names, aliases, question = [], dict[int, Row](), ""
    for above, option in zip_longest(rows[top], second, fillvalue=""):
        question = above if above.strip() else question
        both = f"{question} - {option}" if option.strip() else ""
        names.append(above if above.strip() else both)
        aliases[len(aliases)] = filled([both, option])
    return Header(top, below[0] + 1, names, aliases, "SurveyMonkey")


def _is_wording(ids: Row, row: Row, below: list[Row]) -> bool:
    """Whether `row` is the second header row of an older Qualtrics export."""
    signs = []
    for at, (key, cell) in enumerate(zip_longest(ids, row, fillvalue="")):
        if _QUALTRICS_ID.fullmatch(key.strip()):
            repeats_id, column = name_key(cell) in (name_key(key), "responseid"), _column(below, at)
            if not cell.strip() or is_value(cell) or (is_code(cell) and not repeats_id):
                return False
            tops_values = share(is_value(it) or is_code(it) for it in column) > 0.9
            signs += [repeats_id, tops_values and word_count(cell) >= 2, _is_question(cell, column)]
    return any(signs) and not any(map(is_value, row))


def _best_header(rows: list[Row], used: list[int], wanted: Set[str]) -> Header:
    """The row that is most like a header, of those that could start the table.

    The first that is about as full as the data could, and so could one that is fuller than all
    above it, follows a blank row, or has all the wanted names.
    """
    counts = {at: len(filled(rows[at])) for at in used}
    usual = median(list(counts.values())[len(used) // 2 :])
    starts = (
        at
        for at in used[:TITLE_ROWS]
        if counts[at] >= min(usual, max(2, usual / 2))
        or _header_at(rows, at).survey_tool == "SurveyMonkey"
        or (not rows[at][0].strip() and any(is_name(cell, wanted) for cell in rows[at]))
    )
    if (header := _header_at(rows, top := next(starts, used[0]))).survey_tool:
        return header
    best, is_named = _header_score(rows, top, wanted), any(is_name(it, wanted) for it in rows[top])
    for at in starts:
        is_apart = not filled(rows[at - 1]) and not is_named
        is_fuller = counts[at] > max(counts[above] for above in used if above < at)
        has_all = len(wanted) > 1 and {name_key(it[:500]) for it in rows[at]}.issuperset(wanted)
        could_start = (is_apart or is_fuller or has_all) and not any(map(is_value, rows[at]))
        if could_start and (score := _header_score(rows, at, wanted)) > max(best, 1):
            top, best = at, score
    if (header := _header_at(rows, top)).survey_tool or best >= 0:
        return header
    # Sparse rows are a title only above a header, or where a blank row sets them apart.
    top = used[0] if filled(rows[top - 1]) else top
    return Header(top, top, [])


def _header_score(rows: list[Row], top: int, wanted: Set[str]) -> float:
    """Positive where row `top` differs from the rows under it as names differ from data."""
    row, below = rows[top], [each for each in rows[top + 1 :] if each != rows[top]]
    # pandas numbers the columns that have no names.
    if filled(row) == [str(at) for at in range(max(len(filled(row)), 2))]:
        return 1
    cells = [(at, cell) for at, cell in enumerate(row[:200]) if cell.strip()]
    return sum(_name_score(cell, _column(below, at), wanted) for at, cell in cells)


def _name_score(cell: str, column: Row, wanted: Set[str]) -> float:
    if is_name(cell, wanted) and column.count(cell) < 2:
        return 3 if is_name(cell) else 6
    if is_value(cell):
        is_year = re.compile(r"(19|20)\d\d").fullmatch
        return 0 if is_year(cell) and not any(map(is_year, column)) else -2
    if not column:
        return -0.5 if word_count(cell) > 4 and not cell.rstrip().endswith(("?", ":")) else 0
    if cell in column:
        return -1
    if share(is_value(it) or is_code(it) for it in column) > 0.8:
        if is_code(cell) and _shape(cell) in map(_shape, column):
            return -2
        return 0 if folded(cell) in ("na", "n/a", "null", "none", "nan", "-") else 2
    if median(map(word_count, column)) < 3:
        return len(set(column)) < len(column) / 3
    if _is_question(cell, column):
        return 1
    if cell.rstrip().endswith(("?", "？", ":")):
        return 0.5 - 2 * share(each.rstrip().endswith(("?", "？")) for each in column)
    return 1 if word_count(cell) <= 2 and not cell.endswith(_SENTENCE_ENDS) else -1


def _lone_header(rows: list[Row], used: list[int], wanted: Set[str], plain: bool) -> Header:
    """With no other column to compare, a first text is only taken for a name on good grounds."""
    cells = ["".join(rows[at]).strip() for at in used]
    for number, (at, cell) in enumerate(zip(used[: 1 if plain else 6], cells, strict=False)):
        key, texts = name_key(cell[:500]), cells[number + 1 :]
        # A blank row or a remark sets a title apart.
        is_start = not number or not filled(rows[at - 1]) or cells[number - 1].startswith("# ")
        is_familiar = key in TEXT_NAMES and not cell.endswith(_SENTENCE_ENDS)
        is_asked = not plain and number < 2 and _is_question(cell, texts)
        if key in wanted or key == "text" or (is_start and (is_familiar or is_asked)):
            return _header_at(rows, at)
    (cell, *texts), header = cells, _header_at(rows, used[0])
    # A name is like "customer_comment" or pandas' "0", or is one word above sentences.
    words = re.findall(r"[^\W_]+", folded(cell[:500]))
    is_alone = word_count(cell) == 1 and share(word_count(it) != 1 for it in texts) > 0.9
    is_label = cell == "0" or (0 < len(words) <= 3 and (words[-1] in TEXT_NAMES or is_alone))
    is_label &= not cell.endswith(_SENTENCE_ENDS) and cell not in texts and "/" not in cell
    has_header = (is_label or header.survey_tool) and not plain
    return header if has_header else Header(used[0], used[0], [])


def _is_question(cell: str, column: Row) -> bool:
    """Whether the cell reads as a survey's question, and those under it as answers."""
    asks = len(cell) < 500 and _QUESTION.match(" ".join(cell.split()))
    return bool(asks) and share(it.rstrip().endswith("?") for it in column) < 0.5


def _column(rows: list[Row], at: int) -> Row:
    return filled([row[at] for row in rows if at < len(row)])[:60]


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", code) if len(code) < 12 else str(len(code))

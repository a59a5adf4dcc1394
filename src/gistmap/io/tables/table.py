"""A table as it was read from a file or a data frame: its columns' names, and its cells."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain, product
from typing import Any, NamedTuple, Self

import polars as pl

from gistmap.feedback import InputError, listing

_RISKY = r"^'*(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-][0-9.,]*[0-9](?:[eE][+-]?[0-9]+)?%?$"
# Each table that holds people's text has one of these sets of columns.
_OUR_COLUMNS = (
    {"topic", "topic_name"},
    {"topic", "name", "size"},
    {"text_id", "doc_id", "score"},
    {"text_id", "text", "codes"},
    {"gap", "title", "certainty"},
)
# A data frame needs unique names, so a repeated or blank one gets an ending. This invisible
# character stands before the ending, and lets the writers take it off again.
_MARK = "\u2063"
_TEXT_NAMES = """text texts body content comment comments feedback message messages review reviews
    answer answers response responses question questions query description summary abstract
    title subject sentence sentences tweet tweets note notes verbatim utterance
    ticket tickets requirement texte texto testo tekst kommentar antwort nachricht beschreibung
    commentaire réponse comentario comentarios respuesta mensaje текст комментарий
    文本 内容 评论 标题 テキスト 本文 コメント"""
TEXT_NAMES = frozenset(_TEXT_NAMES.split())
_OTHER_NAMES = """id key nr name label category topic date time timestamp created status score
    rating url author user docid textid issuekey responseid respondentid startdate datum fecha"""
_COLUMN_NAMES = TEXT_NAMES.union(_OTHER_NAMES.split())
LIST_SEPARATOR = "; "
_RICH_TEXT = r"""(?s)^\s*\{.*["']type["']\s*:\s*["']doc["']"""


def escape(cells: pl.Series) -> pl.Series:
    """Keep a spreadsheet from running a CSV cell as a formula, by an apostrophe in front.

    A cell that starts with apostrophes and then a formula gets one too, so that this can be undone.
    """
    risky = _is_risky(cells)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name) if risky.any() else cells


def unescape(cells: pl.Series) -> pl.Series:
    bare = cells.str.strip_prefix("'")
    return bare.zip_with(_is_risky(bare), cells)


def is_our_table(names: Iterable[str]) -> bool:
    """Whether gistmap wrote this header. In any other file an apostrophe is the author's."""
    return any(map(set(names).issuperset, _OUR_COLUMNS))


def _is_risky(cells: pl.Series) -> pl.Series:
    return (cells.str.contains(_RISKY) & ~cells.str.contains(_NUMBER)).fill_null(False)


def unique_names(names: Iterable[str]) -> list[str]:
    seen, unique = Counter[str](), []
    for position, name in enumerate(map(without_mark, names), 1):
        seen[name] += 1
        ending = f" ({seen[name]})" * (seen[name] > 1) if name.strip() else f"column {position}"
        unique.append(f"{name}{_MARK}{ending}" if ending else name)
    return unique


def as_written(name: str) -> str:
    """The name that the file gave the column."""
    return name.partition(_MARK)[0]


def without_mark(name: str) -> str:
    """The name with its ending in plain sight: "Comment (2)"."""
    return name.replace(_MARK, "")


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, with a number after it if that is needed to differ from those taken."""
    used = set(taken)
    numbered = (f"{name}_{number}" for number in range(2, len(used) + 3))
    return next(each for each in (name, *numbered) if each not in used)


def folded(name: str) -> str:
    """The name without regard to case, width or stray spaces."""
    name = unicodedata.normalize("NFKC", name).replace("\ufeff", "").replace("’", "'")
    return " ".join(name.casefold().split())


def name_key(name: str) -> str:
    """The name's letters and digits alone, so that "Doc ID" equals "doc_id"."""
    return re.sub(r"[\W_]+", "", folded(name)) or folded(name)


def is_name(cell: str, wanted: Collection[str] = ()) -> bool:
    """Whether the cell is a usual name for a column, or has one of the `wanted` `name_key`s."""
    return (key := name_key(cell[:500])) in _COLUMN_NAMES or key in wanted


@dataclass(frozen=True, eq=False)
class TableFile:
    """Every row and column of a file.

    Cells of delimited text and of workbooks are strings, and null where empty. `lines` holds the
    number of each row's line (or other `unit`) in the file, and `aliases` other names for columns.
    """

    name: str
    frame: pl.DataFrame
    lines: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.Int64), repr=False)
    unit: str = "line"
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if len(self.lines) != self.frame.height:
            object.__setattr__(self, "lines", pl.int_range(1, self.frame.height + 1, eager=True))

    def has(self, name: str) -> bool:
        return bool(matching(name, self.frame.columns, self.aliases))

    def find(self, name: str) -> list[str]:
        """The frame's name for a column, whatever its case and spacing; several if it repeats.

        A survey question's wording finds its column too, and so does a position from 1.
        """
        columns = self.frame.columns
        found = matching(name, columns, self.aliases)
        if len({as_written(each) for each in found}) > 1:
            shown = listing(map(without_mark, found), 10)
            raise InputError(f"{name!r} fits several columns of {self.name}: {shown}. Name one.")
        if found or (name.isdecimal() and (found := columns[int(name) - 1 : int(name)])):
            return found
        spellings = [*map(without_mark, columns), *chain(*self.aliases.values())]
        known, key = {folded(each): each for each in spellings}, folded(name)
        near = get_close_matches(key, known, 1) or [each for each in known if key in each]
        hint = f" Did you mean {known[near[0]]!r}?" if near else ""
        shown = listing(map(without_mark, columns), 20)
        raise InputError(f"{self.name} has no column {name!r}.{hint} Its columns are {shown}.")

    def column(self, name: str) -> list[str]:
        """A column as text, with "" for an empty cell."""
        return self.joined(self.find(name))

    def lists(self, name: str) -> list[list[str]]:
        """Each row's tags. A column of single values gives lists of one, or none where empty."""
        columns = [_tags(self.frame[each]) for each in self.find(name)]
        rows = ((tag.strip() for tags in row for tag in tags) for row in zip(*columns, strict=True))
        return [list(dict.fromkeys(filter(None, tags))) for tags in rows]

    def joined(self, columns: Sequence[str | None]) -> list[str]:
        """Each row's filled cells in these columns of the frame, with a line break between them."""
        cells = [plain_cells(as_text(self.frame[it])) for it in dict.fromkeys(columns) if it]
        if not cells:
            return [""] * self.frame.height
        filled = pl.concat_str(pl.all().replace("", None), separator="\n", ignore_nulls=True)
        joined = pl.DataFrame(cells).select(filled)[:, 0] if cells[1:] else cells[0]
        return joined.fill_null("").to_list()

    def worded(self, name: str) -> str:
        """A column's name for a message, with its question if the file has one."""
        wording = next(iter(self.aliases.get(name, ())), name)
        return without_mark(name) if wording.startswith(name) else f"{name}: {wording[:60]}"

    def where(self, row: int) -> str:
        """Where the frame's row stands in the file, for a message: "teams.csv, line 7"."""
        return f"{self.name}, {self.unit} {self.lines[row]:,}"

    def filter(self, kept: Any) -> Self:
        return replace(self, frame=self.frame.filter(kept), lines=self.lines.filter(kept))

    def rows(self, start: int, stop: int | None = None) -> Self:
        return replace(self, frame=self.frame[start:stop], lines=self.lines[start:stop])


def matching(wanted: str, names: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns that `wanted` names, by the strictest comparison that finds any."""
    spellings = {name: [name, as_written(name), without_mark(name)] for name in names}
    comparisons: list[Callable[[str], str]] = [str, folded, name_key]
    for compare, known in product(comparisons, (spellings, aliases)):
        if found := [it for it in names if compare(wanted) in map(compare, known.get(it, ()))]:
            return found
    return []


def stacked(parts: Sequence[TableFile]) -> TableFile:
    frame = pl.concat([part.frame for part in parts], rechunk=False)
    return replace(parts[0], frame=frame, lines=pl.concat([part.lines for part in parts]))


def _tags(column: pl.Series) -> list[list[str]]:
    """Lists as such or written as JSON or Python, or tags with a sign between them."""
    if isinstance(column.dtype, pl.List):
        return [list(map(_tag, tags or ())) for tags in column.to_list()]
    cells = as_text(column).fill_null("").to_list()
    distinct = set(cells) - {""}
    if distinct and all(cell.startswith("[") for cell in distinct):
        with suppress(ValueError, SyntaxError, RecursionError, TypeError):
            tags = {cell: list(map(_tag, literal(cell))) for cell in distinct}
            return [tags.get(cell, []) for cell in cells]
    # "Portland, Oregon" is one value. Tags are named so, or mostly occur alone too.
    is_named = re.search(r"(^|\W|_)(tags?|labels|keywords|categories)$", folded(column.name))
    for sign in ";|, " if is_named else ";|,":
        pieces = {it.strip() for cell in distinct if sign in cell for it in cell.split(sign)}
        is_alone = len(pieces & distinct) > len(pieces) / 2
        is_slugs = sign != " " or all(it == it.lower() for it in pieces)
        if pieces and is_slugs and (is_named or is_alone) and column.dtype == pl.String:
            return [cell.split(sign) for cell in cells]
    return [[cell] for cell in cells]


def _tag(value: Any) -> str:
    name = isinstance(value, dict) and (value.get("name") or value.get("title"))
    return value_text(name or value) or ""


def as_text(cells: pl.Series) -> pl.Series:
    """A column of any type as strings. Lists are joined, and other nested values become JSON."""
    kind = cells.dtype
    if isinstance(kind, pl.List) and not kind.inner.is_nested():
        if kind.inner not in (pl.Binary, pl.Duration):
            return cells.cast(pl.List(pl.String)).list.join(LIST_SEPARATOR)
    elif kind.is_float():
        return cells.fill_nan(None).cast(pl.String)
    if kind.is_nested() or kind in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(cells.name, [value_text(value) for value in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def value_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=value_text)
    return str(value)


def literal(cell: str) -> Any:
    """A nested value that was written into a cell as JSON, or by pandas as Python prints it."""
    with suppress(ValueError):
        return json.loads(cell)
    return ast.literal_eval(cell.strip())


def plain_cells(cells: pl.Series) -> pl.Series:
    """The column with text in place of each rich text that was written into a cell."""
    texts = {}
    for cell in cells.filter(cells.str.contains(_RICH_TEXT)):
        with suppress(ValueError, SyntaxError, TypeError, AttributeError, RecursionError):
            texts[cell] = text if isinstance(text := as_plain(literal(cell)), str) else cell
    return cells.replace(texts) if texts else cells


def as_plain(value: dict[str, Any]) -> Any:
    """The paragraphs of Jira Cloud's rich text, a line each. Any other object stays as it is."""
    if value.get("type") != "doc" or not isinstance(value.get("content"), list):
        return value
    return "\n".join(filter(None, map(str.strip, _words(value).splitlines())))


def _words(node: Any) -> str:
    """A node's words and links. Mentions of people are no subject, so they give none."""
    match node:
        case {"content": [*children]}:
            return "\n" + "".join(map(_words, children)) + "\n"
        case {"text": str(text), "marks": [*marks]}:
            return text + "".join(map(_words, marks))
        case {"attrs": {"href": link} | {"url": link}}:
            return f" ({link})"
        case {"text": str(text)} | {"type": "emoji" | "status", "attrs": {"text": str(text)}}:
            return text
    return "\n" if node == {"type": "hardBreak"} else ""


class ReadRequest(NamedTuple):
    """What the caller says of a file. Whatever isn't given is guessed, and the guess announced.

    sheet : a workbook's sheet, by name or by position from 1.
    encoding, separator : as in the file; the separator "none" means one column.
    header : the number of the header's line, or "none".
    columns : names to expect, which help to find the header. It has one if they are `required`.
    """

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: str | int | None = "auto"
    columns: Sequence[str] = ()
    required: bool = False

    @property
    def wanted(self) -> set[str]:
        return {name_key(name) for name in self.columns if not name.isdecimal()}

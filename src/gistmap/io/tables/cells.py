"""What a cell looks like: the evidence from which separators, headers and texts are found."""

import re
from collections.abc import Iterable

from gistmap.io.tables.dates import is_spelt_out_date
from gistmap.io.tables.names import folded, name_key

Row = list[str]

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
_VALUE = re.compile(
    r"""(?ix) [-+−(]? [$€£¥]? \.? \d [\d.,\s]* (e[-+]?\d+)? [%)$€]?      # a number
    | \d{1,4} [-/.\s]+ (\d{1,2}|[a-z]{3,9}) [-/.,\s]+ \d{1,4} ([T,\s]+ \d\d?:\d\d .{0,20})?
    | [a-z]{3,9} \s \d{1,2}, \s \d{4} ([,\s]+ \d\d?:\d\d .{0,20})?       # dates
    | \d\d?:\d\d (:\d\d)?
    | [^\s@]+ @ [^\s@]+ \. \w+ | https?://\S+ | true | false"""
)
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LETTER = re.compile(r"[^\W\d_]")


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or an address, as no column's name would be."""
    return len(cell) < 200 and bool(_VALUE.fullmatch(cell.strip()) or is_spelt_out_date(cell))


def is_code(cell: str) -> bool:
    """Whether the cell is an identifier such as T-1042."""
    return re.fullmatch(r"[\w#./:-]{1,64}", cell.strip(), re.ASCII) is not None and any(
        map(str.isdigit, cell)
    )


def is_known_name(cell: str) -> bool:
    return len(cell) < 40 and name_key(cell) in _COLUMN_NAMES


def names_text(cell: str) -> bool:
    return len(cell) < 40 and folded(cell) == "text"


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

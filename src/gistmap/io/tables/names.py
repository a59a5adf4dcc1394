"""Column names: unique inside a data frame, written back as they came, and found forgivingly."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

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

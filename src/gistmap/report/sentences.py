"""The pieces of the summary: sentences that link to what they name, and figures."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from gistmap.feedback import count_of
from gistmap.report.columns import short

MOST_NAMED = 3
LONGEST_LINK = 80


class Link(NamedTuple):
    """To the sheet of a theme, topic, gap or document. With no id, `kind` names a section."""

    name: str
    kind: str
    id: int | str | None = None


Sentence = list[str | Link]


class Note(NamedTuple):
    """What a section of the page found."""

    heading: str
    sentences: list[Sentence]


class Figure(NamedTuple):
    value: str
    label: str


def links(table: pl.DataFrame, kind: str) -> list[Link]:
    """To the sheets of the table's themes, topics, gaps or documents."""
    name = "title" if kind == "gap" else "name"
    key = {"theme": "name", "topic": "topic", "gap": "gap", "document": "doc_id"}[kind]
    rows = table.select(short(name, LONGEST_LINK), id=key).rows()
    return [Link(words, kind, id) for words, id in rows]


def listed(items: Sequence[Link], asides: Sequence[str] = (), most: int = MOST_NAMED) -> Sentence:
    """A list such as "a (3 texts), b (2) and c (1)". A long one ends in "and 4 more"."""
    pieces: list[Sentence] = [
        [link, f" ({asides[at]})".replace(" ", "\xa0")] if asides else [link]
        for at, link in enumerate(items)
    ]
    if len(pieces) > most + 1:
        pieces[most:] = [[f"{len(pieces) - most:,} more"]]
    words: Sentence = []
    for at, piece in enumerate(pieces):
        words += ["" if at == 0 else " and " if at == len(pieces) - 1 else ", ", *piece]
    return words


def joined(clauses: Sequence[Sentence], joint: str) -> Sentence:
    return [words for clause in clauses for words in (joint, *clause)][1:]


def sentence(opening: str, named: Sentence, ending: str = ".") -> Sentence:
    """Nothing, if nothing is named."""
    return [opening, *named, ending] if named else []


def text_counts(sizes: pl.Series) -> list[str]:
    return [f"{size:,}" if at else count_of(size, "text") for at, size in enumerate(sizes)]


def agree(subjects: int, singular: str, plural: str) -> str:
    return singular if subjects == 1 else plural


def percent(part: float, whole: int = 1) -> str:
    """Rounded as the charts round, and never turning a few into none or most into all."""
    value = 100 * part / max(whole, 1)
    if 0 < value < 0.05:
        return "<0.1%"
    if 99.5 <= value < 100:
        return ">99%"
    return f"{value:.1f}%" if 0 < value < 9.95 else f"{int(value + 0.5)}%"

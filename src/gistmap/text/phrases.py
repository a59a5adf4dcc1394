"""Find phrases in any language: runs of content words that no punctuation breaks."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gistmap.text.words import Analyzer, words

_ADJACENT = re.compile("[ -]?")
# One short stop word may join two terms, as in "source of funds" or "Karte nicht erhalten".
_LINKED = re.compile(r"-| ?(?:[^\W\dA-Z_]{1,5} ?)?")


class ContentWord(NamedTuple):
    """A word that has a term: `text[start:end]`, after `place` other content words."""

    term: str
    start: int
    end: int
    place: int


def content_words(text: str, analyzer: Analyzer) -> list[ContentWord]:
    found: list[ContentWord] = []
    end = 0
    # Looking each word up again is quicker than asking the tokeniser for offsets.
    for word in words(text):
        start = text.find(word, end)
        end = start + len(word)
        if term := analyzer.term(word):
            found.append(ContentWord(term, start, end, len(found)))
    return found


def runs(text: str, chosen: Iterable[ContentWord], linked: bool = True) -> list[list[ContentWord]]:
    """Group some of a text's content words into runs. Unless `linked`, any stop word ends a run."""
    between = (_LINKED if linked else _ADJACENT).fullmatch
    found: list[list[ContentWord]] = []
    for word in chosen:
        last = found[-1][-1] if found else None
        if last and last.place + 1 == word.place and between(text, last.end, word.start):
            found[-1].append(word)
        else:
            found.append([word])
    return found


def phrases(
    text: str, analyzer: Analyzer, longest: int = 3, linked: bool = True
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every stretch of up to `longest` terms within a run: its terms, and its words as written."""
    for run in runs(text, content_words(text, analyzer), linked):
        for at, first in enumerate(run):
            terms: tuple[str, ...] = ()
            for last in run[at : at + longest]:
                terms += (last.term,)
                yield terms, text[first.start : last.end]

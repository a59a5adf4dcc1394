"""Cut a document into passages: the units that are encoded, and shown as the place of a match."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gistmap.io.documents.document import Document, Part
from gistmap.text.sentences import Span, sentence_ends

# About 140 word pieces. UTF-8 spends more bytes on the scripts that say more with a character,
# so one size in bytes suits English and Chinese alike, and needs no tokeniser.
PASSAGE_BYTES = 640
_MARKDOWN_HEADING = re.compile(r"\n#{1,6} ")
_SPACE = re.compile(r"\s")
_NOT_SPACE = re.compile(r"\S")
_LONGEST_HEADING = 120


def passages(document: Document) -> list[Span]:
    """Spans that follow one another and cover every character. An empty text has one, empty.

    No passage runs on into another file, page or section. Sections are cut into near-equal
    pieces, at the end of a paragraph, a line or a sentence wherever there is one in reach.
    """
    text = document.text
    starts = [
        start
        for section in pairwise([*_section_starts(document), len(text)])
        for start in _passage_starts(text, *section)
    ]
    return list(pairwise([*starts, len(text)]))


def _section_starts(document: Document) -> list[int]:
    text = document.text
    parts = document.parts or [
        Part(found.start() + 1) for found in _MARKDOWN_HEADING.finditer(text)
    ]
    starts, last = [0], Part(0)
    for part in parts:
        before = text[starts[-1] : part.start].strip()
        # A heading with nothing under it belongs to the section that follows.
        bare_heading = (
            (last.file, last.page) == (part.file, part.page)
            and len(before) <= _LONGEST_HEADING
            and "\n" not in before
            and (before == last.heading or before.startswith("#"))
        )
        if before and not bare_heading and _NOT_SPACE.search(text, part.start):
            starts.append(part.start)
        last = part
    return starts


def _passage_starts(text: str, start: int, end: int) -> Iterator[int]:
    yield start
    section = text[start:end].rstrip()
    if not section:
        return
    size = PASSAGE_BYTES * len(section) // len(section.encode())
    end = start + len(section)
    while (count := round((end - start) / size)) > 1:
        aim = start + (end - start) // count
        cut = _cut(text, aim, size // 2)
        following = _NOT_SPACE.search(text, cut, end)
        if following is None:
            return
        start = following.start()
        yield start


def _cut(text: str, aim: int, reach: int) -> int:
    """The strongest break within reach of `aim`. In a run of letters, that is `aim` itself."""
    for mark in ("\n\n", "\n"):
        before, after = text.rfind(mark, aim - reach, aim), text.find(mark, aim - 1, aim + reach)
        if max(before, after) >= 0:
            return after if before < 0 or 0 <= after < 2 * aim - before else before
    end = next(sentence_ends(text, aim - reach // 4, aim + reach), None)
    if end is not None:
        return end
    space = _SPACE.search(text, aim, aim + reach)
    return space.start() if space else aim

"""Split a text into sentences and clauses, and a document into passages, all as offsets."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from gistmap.io.documents.document import Document, Part
from gistmap.text.wordlists import LISTS
from gistmap.text.words import Analyzer, words

Span = tuple[int, int]

# A run of stops with no space after it is matched too, so that it isn't tried again at each stop.
# The pattern opens with one set, so that the search can skip to its characters.
_END = re.compile(
    r"""[.!?…؟।。！？；\n\r\u2029] (?:
        (?<=[.!?…؟।]) [.!?…؟।]*+ ["'”’)\]]*+ (?P<unspaced>(?!\s))?
        | (?<=[。！？；]) [。！？；]* [”’」』）]*
    )?""",
    re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"(?:^|[\s(.])(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|vs|cf|al|Fig|No|approx|bzw|ca|Nr|Sra?)\.$"
)
_FEWEST_TERMS = 2
# About 140 word pieces. UTF-8 spends more bytes on the scripts that say more with a character,
# so one size in bytes suits English and Chinese alike, and needs no tokeniser.
PASSAGE_BYTES = 640
_MARKDOWN_HEADING = re.compile(r"\n#{1,6} ")
_SPACE = re.compile(r"\s")
_NOT_SPACE = re.compile(r"\S")
_LONGEST_HEADING = 120


def sentences(text: str) -> list[Span]:
    """Each sentence's start and end, without the space around it. A line break ends a sentence."""
    spans, start = [], 0
    for end in (*sentence_ends(text), len(text)):
        first, last = trimmed(text, start, end)
        if first < last:
            spans.append((first, last))
        start = end
    return spans


def sentence_ends(text: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    """The offset just after each sentence that ends within `text[start:end]`."""
    for match in _END.finditer(text, start, len(text) if end is None else end):
        if match["unspaced"] is not None:
            continue
        if match[0] != "." or not _ABBREVIATION.search(text, max(0, match.end() - 8), match.end()):
            yield match.end()


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without white space at either end."""
    piece = text[start:end].lstrip()
    start = end - len(piece)
    return start, start + len(piece.rstrip())


class Clause(NamedTuple):
    """`text[start:end]`. It `continues` the last one unless a sentence or a contrast starts it."""

    start: int
    end: int
    continues: bool


# The same texts are split again after each decision.
@lru_cache(20_000)
def split_clauses(text: str, analyzer: Analyzer, at_commas: bool = True) -> Sequence[Clause]:
    """The text's sentences, split again at "and", "but" and commas. Each has a content word."""
    joints, found = _joints(analyzer.language, at_commas), []
    for offset, end in sentences(text):
        start, continues = offset, False
        for joint in (*joints.finditer(text[offset:end]), None):
            stop = offset + joint.start() if joint else end
            if any(map(analyzer.term, words(text[start:stop]))):
                found.append(Clause(*trimmed(text, start, stop), continues))
                continues = True
            if joint:
                start, continues = offset + joint.end(), continues and not joint["contrast"]
    return found


def clauses(text: str, analyzer: Analyzer) -> list[str]:
    """The clauses that say enough to have a topic of their own."""
    pieces = [text[start:end] for start, end, _ in split_clauses(text, analyzer, at_commas=False)]
    if len(pieces) == 1:
        return pieces
    return [piece for piece in pieces if len(analyzer.terms(piece)) >= _FEWEST_TERMS]


@cache
def _joints(language: str, at_commas: bool) -> re.Pattern[str]:
    adding, contrasting = LISTS["joining_words"].get(language, LISTS["joining_words"]["en"])
    commas = r"|, |[，、]| [-–—/+] |(?<=[a-z]{2})[,/](?=[a-z]{2})" if at_commas else ""
    contrast = rf"(?P<contrast>(?:^|[,;]? )(?:{contrasting}),? |; |，(?:但是|不过))"
    return re.compile(rf"(?i){contrast}|(?:^|,? )(?:{adding}),? |，(?:而且|另外|还有){commas}")


def passages(document: Document) -> list[Span]:
    """Spans that follow one another and cover every character. An empty text has one, empty.

    No passage runs on into another file, page or section. Sections are cut into near-equal
    pieces, at the end of a paragraph, a line or a sentence wherever there is one in reach.
    """
    text = document.text
    sections = pairwise([*_section_starts(document), len(text)])
    starts = [start for section in sections for start in _passage_starts(text, *section)]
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
        is_line = len(before) <= _LONGEST_HEADING and "\n" not in before
        is_heading = is_line and (before == last.heading or before.startswith("#"))
        bare_heading = is_heading and (last.file, last.page) == (part.file, part.page)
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

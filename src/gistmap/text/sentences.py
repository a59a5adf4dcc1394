"""Find sentences, as offsets into the text."""

import re
from collections.abc import Iterator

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

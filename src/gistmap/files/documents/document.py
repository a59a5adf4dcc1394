"""A long document, whatever file it came from."""

from dataclasses import dataclass
from typing import NamedTuple


class Part(NamedTuple):
    """Where the text from offset `start` up to the next part came from.

    `line` (from 1) and `anchor` are the heading's, in a file that has them.
    """

    start: int
    file: str | None = None
    page: int | None = None
    heading: str | None = None
    line: int | None = None
    anchor: str | None = None


@dataclass(frozen=True)
class Document:
    """Text without markup. A line break in it ends a sentence, so hard-wrapped lines are joined."""

    id: str
    text: str
    title: str | None = None
    parts: tuple[Part, ...] = ()

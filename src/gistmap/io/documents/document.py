"""A long document, whatever file it came from."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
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
    """Text without markup. A line break in it ends a sentence, so hard-wrapped lines are joined.

    `url` is where it is published, if its source says so. It may be only the address's path.
    """

    id: str
    text: str
    title: str | None = None
    parts: tuple[Part, ...] = ()
    url: str | None = None


class DocumentList(list[Document]):
    """Documents, with the name of the file or folder that they were read from, if any.

    `flags` would make a command read the same ones.
    """

    def __init__(self, documents: Iterable[Document], path: Path | None, flags: list[str]) -> None:
        super().__init__(documents)
        self.name = path.resolve().name if path else None
        self.flags = flags

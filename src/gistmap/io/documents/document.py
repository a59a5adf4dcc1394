"""A long document, built from paragraphs, with where each page and heading starts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gistmap.feedback import InputError
from gistmap.io import limits


class Part(NamedTuple):
    """Where the text from offset `start` on came from. `line` and `anchor` are the heading's."""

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


class Block(NamedTuple):
    """A paragraph, or with a `level` from 1 a heading. `is_link` if most of its text is one."""

    text: str
    level: int = 0
    anchor: str | None = None
    line: int | None = None
    page: int | None = None
    is_link: bool = False
    is_shown: bool = True


class Unreadable(InputError):
    """A file that gives no text. The message is the reason, such as "encrypted"."""


def document_of(file: str | None, blocks: Iterable[Block], title: str | None = None) -> Document:
    """The title is by default the first top heading, or a heading that opens the text."""
    pieces: list[str] = []
    parts: list[Part] = []
    length, under = 0, Block("")
    for block in blocks:
        if text := block.text.strip():
            under = block._replace(text=" ".join(text.split())) if block.level else under
        if not (text and block.is_shown):
            continue
        if block.level == 1 or (block.level and not pieces):
            title = title or under.text
        if pieces:
            runs_on = text[0].islower() and pieces[-1][-1] not in ".!?:"
            pieces.append(" " if runs_on and block.page != parts[-1].page else "\n")
        part = Part(length, file, block.page, under.text or None, under.line, under.anchor)
        if not parts or parts[-1][1:] != part[1:]:
            parts.append(part)
        pieces.append(text)
        length += len(text) + 1
    check_length(length)
    return Document(file or "", "".join(pieces), title, tuple(parts))


def titled(file: str, blocks: list[Block], title: str | None) -> Document:
    """A page whose site shows its title above it, unless one of its own headings does."""
    if title and blocks and not any(it.level == 1 or it.text == title for it in blocks):
        blocks = [Block(title, 1), *blocks]
    return document_of(file, blocks, title)


def check_length(characters: int) -> None:
    if characters > limits.DOCUMENT_CHARACTERS:
        raise Unreadable(f"past the limit of {limits.DOCUMENT_CHARACTERS:,} characters")

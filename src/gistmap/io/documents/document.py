"""A long document, built from paragraphs, with where each page and heading starts."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gistmap.errors import InputError
from gistmap.io import limits
from gistmap.io.tables.names import name_key

DRAFT = "a draft, or not published"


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


class Unreadable(InputError):
    """A file that gives no text. The message is the reason, such as "encrypted"."""


@dataclass(frozen=True)
class Block:
    """A paragraph, or with a `level` from 1 a heading. `is_link` if most of its text is one."""

    text: str
    level: int = 0
    anchor: str | None = None
    line: int | None = None
    is_link: bool = False


@dataclass
class DocumentBuilder:
    file: str | None
    title: str | None = None
    page: int | None = None
    heading: Block | None = None
    _pieces: list[str] = field(default_factory=list)
    _parts: list[Part] = field(default_factory=list)
    _length: int = 0

    def add(self, block: Block, after: str = "\n") -> None:
        """`after` is what stands between the block and the one before."""
        if not (text := block.text.strip()):
            return
        if block.level:
            self.heading = block
        under = self.heading or Block("")
        heading = " ".join(under.text.split()) or None
        if self._pieces:
            self._pieces.append(after)
            self._length += len(after)
        elif block.level:
            self.title = self.title or heading
        part = Part(self._length, self.file, self.page, heading, under.line, under.anchor)
        if not self._parts or self._parts[-1][1:] != part[1:]:
            self._parts.append(part)
        self._pieces.append(text)
        self._length += len(text)
        check_length(self._length)

    def document(self) -> Document:
        return Document(self.file or "", "".join(self._pieces), self.title, tuple(self._parts))


def document_of(file: str | None, blocks: Iterable[Block], title: str | None = None) -> Document:
    """The title is by default the first top heading. If no heading shows it, it opens the text."""
    blocks = list(blocks)
    top = next((block.text for block in blocks if block.level == 1), None)
    if title and blocks and not top and all(block.text != title for block in blocks):
        blocks.insert(0, Block(title, 1))
    builder = DocumentBuilder(file, title or top)
    for block in blocks:
        builder.add(block)
    return builder.document()


def is_unpublished(field: str, value: str) -> bool:
    """Whether a field of a page's front matter or record hides it from readers."""
    field, value = name_key(field), value.partition("#")[0].strip(" \"'").lower()
    if field in ("status", "state"):
        return value in ("draft", "unpublished", "notpublished", "archived", "trash", "trashed")
    if field in ("draft", "isdraft", "hidden", "archived"):
        return value in ("true", "yes", "1")
    return field in ("published", "publish", "ispublished") and value in ("false", "no", "0")


def check_length(characters: int) -> None:
    if characters > limits.DOCUMENT_CHARACTERS:
        raise Unreadable(f"past the limit of {limits.DOCUMENT_CHARACTERS:,} characters")


def too_deep() -> Unreadable:
    return Unreadable(f"past the limit on nesting, {limits.NESTING} levels")

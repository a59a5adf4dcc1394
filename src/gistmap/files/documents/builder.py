"""Build a document's text from paragraphs, and join lines that were only wrapped."""

import re
import unicodedata
from dataclasses import dataclass, field

from gistmap.errors import InputError
from gistmap.files import limits
from gistmap.files.documents.document import Document, Part

_SENTENCE_END = re.compile(r"[.!?:。！？：][\"'”’)\]]*$")
_ITEM = re.compile(r"\s*([-*+•‣◦▪–]\s|\(?\w{1,2}[.)]\s|[A-Z][\w .]{0,20}:\s)")
_WRAP_WIDTHS = range(40, 141)


class Unreadable(InputError):
    """A file that gives no text. The message is the reason, such as "encrypted"."""


@dataclass
class DocumentBuilder:
    """Collects a file's paragraphs, and notes where each page and heading starts."""

    file: str
    title: str | None = None
    page: int | None = None
    heading: str | None = None
    _paragraphs: list[str] = field(default_factory=list)
    _parts: list[Part] = field(default_factory=list)
    _length: int = 0

    def add(self, text: str, is_heading: bool = False) -> None:
        if not (text := text.strip()):
            return
        if is_heading:
            self.heading = " ".join(text.split())
            if not self._paragraphs:
                self.title = self.title or self.heading
        part = Part(self._length, self.file, self.page, self.heading)
        if not self._parts or self._parts[-1][1:] != part[1:]:
            self._parts.append(part)
        self._paragraphs.append(text)
        self._length += len(text) + 1
        check_length(self._length)

    def document(self) -> Document:
        return Document(self.file, "\n".join(self._paragraphs), self.title, tuple(self._parts))


def check_length(characters: int) -> None:
    if characters > limits.DOCUMENT_CHARACTERS:
        raise Unreadable(f"past the limit of {limits.DOCUMENT_CHARACTERS:,} characters")


def too_deep() -> Unreadable:
    return Unreadable(f"past the limit on nesting, {limits.NESTING} levels")


def unwrapped(text: str, is_typeset: bool = False) -> str:
    """Turn the line breaks inside sentences into spaces, or into nothing between CJK characters."""
    lines = re.split(r"\r{0,2}\n|\r", text)
    widths = sorted(_width(line) for line in lines if line.strip())
    usual = widths[len(widths) * 9 // 10] if widths else 0
    # A typeset page is always wrapped, though two lines that a hyphen joins look like a long one.
    if is_typeset:
        usual = min(usual, 80)
    pieces = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        end, start = line.rstrip(), following.lstrip()
        is_full = (
            usual in _WRAP_WIDTHS and _width(f"{end} {start[:20].partition(' ')[0]}") > 0.85 * usual
        )
        goes_on = is_full or (start[:1].islower() and len(end) >= 20) or end.endswith(",")
        if (
            end
            and start
            and goes_on
            and not _SENTENCE_END.search(end[-8:])
            and not _ITEM.match(start)
        ):
            pieces += [line, "" if _is_wide(end[-1]) and _is_wide(start[0]) else " "]
        else:
            pieces += [line, "\n"]
    return "".join(pieces[:-1])


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + sum(map(_is_wide, line[:200]))


def _is_wide(character: str) -> bool:
    """Chinese and Japanese take two columns, and no spaces. Korean has spaces."""
    return unicodedata.east_asian_width(character) in "WF" and not "가" <= character <= "힣"

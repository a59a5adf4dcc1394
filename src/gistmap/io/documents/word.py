"""The text of a Word file as its reader sees it, with its headings and page breaks."""

import email
import email.policy
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.io.charsets import Decoder
from gistmap.io.documents.document import Block, Document, DocumentBuilder, Unreadable
from gistmap.io.documents.html import html_blocks
from gistmap.io.source import OLD_OFFICE, UNPACKING_ERRORS, ZIP, check_office_size, first_bytes

_CHARACTERS = {"tab": " ", "ptab": " ", "sym": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Text that was deleted or moved away, a second copy of a drawing, and readings above CJK text.
_UNSEEN = {"del", "moveFrom", "Fallback", "rt", "pPr"}
_PAGE_BREAK = "\f"
_MOST_EMBEDDED = 3


def read_word(name: str, path: Path) -> Document:
    if first_bytes(path).startswith(OLD_OFFICE):
        raise Unreadable("encrypted, or in the old .doc format")
    try:
        with path.open("rb") as file:
            word = _WordFile(name, file)
            body, notes = word.body(), word.notes()
    except RecursionError:
        raise Unreadable("past the limit on nesting") from None
    except (*UNPACKING_ERRORS, StopIteration, ElementTree.ParseError) as error:
        raise Unreadable("cut off, damaged, or not a Word file") from error
    builder = DocumentBuilder(name, page=1 if any(_PAGE_BREAK in it.text for it in body) else None)
    for block in body:
        for number, piece in enumerate(block.text.split(_PAGE_BREAK)):
            if number and builder.page:
                builder.page += 1
            builder.add(replace(block, text=piece))
    builder.page = builder.heading = None
    for block in notes:
        builder.add(Block(block.text.replace(_PAGE_BREAK, "")))
    return builder.document()


class _WordFile:
    def __init__(self, name: str, file: IO[bytes], depth: int = 0) -> None:
        self._name, self._archive, self._depth = name, zipfile.ZipFile(file), depth
        try:
            check_office_size(name, self._archive)
        except InputError:
            raise Unreadable("past the limit on unpacked size") from None
        self._parts = {part.replace("\\", "/"): part for part in self._archive.namelist()}
        self._main = next(it for it in self._parts if re.fullmatch(r"word/document\d*\.xml", it))
        self._body = self._parse(self._main)
        styles = self._parse("word/styles.xml").findall("{*}style")
        self._styles = {_attribute(style, "styleId"): style for style in styles}
        # Word notes where it last broke the pages. Other writers leave only those made by hand.
        self._rendered = self._body.find(".//{*}lastRenderedPageBreak") is not None

    def body(self) -> list[Block]:
        return list(self._blocks(self._body))

    def notes(self) -> list[Block]:
        parts = map(self._parse, ("word/footnotes.xml", "word/endnotes.xml"))
        return [block for part in parts for block in self._blocks(part)]

    def _parse(self, part: str) -> Element:
        if part not in self._parts:
            return Element("missing")
        content = self._archive.read(self._parts[part])
        # Word never declares entities, and they can make a small file enormous.
        if b"<!DOCTYPE" in content[:4096]:
            raise Unreadable("not a Word file")
        return ElementTree.fromstring(content)

    def _blocks(self, element: Element) -> Iterator[Block]:
        for child in element:
            if _tag(child) == "p":
                yield Block(self._text(child), int(self._is_heading(child)))
            elif _tag(child) == "altChunk":
                yield from self._embedded(_attribute(child, "id"))
            elif _tag(child) == "tr":
                # Where a page ends inside a table's row, each of the cells notes it.
                cells = [list(self._blocks(cell)) for cell in child]
                breaks = [sum(it.text.count(_PAGE_BREAK) for it in cell) for cell in cells]
                for at, cell in enumerate(cells):
                    kept = _PAGE_BREAK * (at == breaks.index(max(breaks)))
                    yield from (replace(it, text=it.text.replace(_PAGE_BREAK, kept)) for it in cell)
            elif _tag(child) not in _UNSEEN:
                yield from self._blocks(child)

    def _text(self, element: Element) -> str:
        pieces = []
        for child in element:
            tag = _tag(child)
            if tag == "t":
                pieces.append(child.text or "")
            elif tag == "lastRenderedPageBreak" or (
                not self._rendered and _attribute(child, "type") == "page"
            ):
                pieces.append(_PAGE_BREAK)
            elif tag in _CHARACTERS:
                pieces.append(_CHARACTERS[tag])
            elif tag == "p":
                pieces.append(f"\n{self._text(child)}\n")
            elif tag not in _UNSEEN and not (tag == "r" and self._is_hidden(child)):
                pieces.append(self._text(child))
        return "".join(pieces)

    def _is_heading(self, paragraph: Element) -> bool:
        """Style ids differ by language, but the names of the built-in styles don't."""
        style_id = _attribute(paragraph.find("{*}pPr/{*}pStyle"))
        style = self._styles.get(style_id, paragraph)
        name = _attribute(style.find("{*}name")) or style_id or ""
        levels = {_attribute(each.find("{*}pPr/{*}outlineLvl")) for each in (paragraph, style)}
        return bool(re.fullmatch(r"(?i)heading ?\d|title", name) or levels - {None, "9"})

    def _is_hidden(self, run: Element) -> bool:
        """The run's own formatting decides, and then its style and those that it is based on."""
        holder: Element | None = run
        for _ in range(10):
            if holder is None:
                break
            if (vanish := holder.find("{*}rPr/{*}vanish")) is not None:
                return _attribute(vanish) not in ("0", "false", "off")
            base = holder.find("{*}rPr/{*}rStyle" if holder is run else "{*}basedOn")
            holder = self._styles.get(_attribute(base))
        return False

    def _embedded(self, relation: str | None) -> list[Block]:
        """A file that Word shows in place. Programs that export HTML as .docx write only this."""
        relations = self._parse(f"word/_rels/{posixpath.basename(self._main)}.rels")
        target = next((it.get("Target", "") for it in relations if it.get("Id") == relation), "")
        part = self._parts.get(posixpath.normpath(posixpath.join("/word", target)).lstrip("/"))
        data = self._archive.read(part) if part else b""
        if data.startswith(ZIP) and self._depth < _MOST_EMBEDDED:
            return _WordFile(self._name, io.BytesIO(data), self._depth + 1).body()
        if not data or data.startswith((ZIP, OLD_OFFICE, b"{\\rtf")):
            warn(f"{self._name}: the embedded {target!r} was left out. Save it again in Word.")
            return []
        if target.lower().endswith((".mht", ".mhtml")):
            message = email.message_from_bytes(data.lstrip(), policy=email.policy.default)
            page = next(
                (it for it in message.walk() if it.get_content_subtype() == "html"), message
            )
            data = cast(bytes, page.get_payload(decode=True))
        text = Decoder(self._name).text(io.BytesIO(data))
        return [Block(text)] if target.lower().endswith(".txt") else html_blocks(text)


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Element | None, name: str = "val") -> str | None:
    """An attribute in any namespace, since strict and ordinary Word files use different ones."""
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if key.endswith(f"}}{name}")), None)

"""The text of a Word file, with its headings and page breaks."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from gistmap.errors import InputError
from gistmap.files import limits
from gistmap.files.documents.builder import DocumentBuilder, Unreadable, too_deep
from gistmap.files.documents.document import Document
from gistmap.files.source import OLD_OFFICE, UNPACKING_ERRORS, check_office_size, first_bytes

_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Text that was deleted or moved away, a second copy of a drawing, and readings above CJK text.
_UNSEEN = {"del", "moveFrom", "Fallback", "rt", "pPr"}
_PAGE_BREAK = "\f"


def read_word(name: str, path: Path) -> Document:
    if first_bytes(path).startswith(OLD_OFFICE):
        raise Unreadable("encrypted, or in the old .doc format")
    try:
        with zipfile.ZipFile(path) as archive:
            try:
                check_office_size(name, archive)
            except InputError:
                raise Unreadable("past the limit on unpacked size") from None
            main = next(n for n in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", n))
            body, styles, *notes = (
                _parse(archive, part)
                for part in (main, "word/styles.xml", "word/footnotes.xml", "word/endnotes.xml")
            )
    except (*UNPACKING_ERRORS, StopIteration, ElementTree.ParseError) as error:
        raise Unreadable("cut off, damaged, or not a Word file") from error
    # Word notes where it last broke the pages. Other writers leave only the breaks made by hand.
    rendered = body.find(".//{*}lastRenderedPageBreak") is not None
    paragraphs = list(_paragraphs(body, _heading_styles(styles), rendered))
    builder = DocumentBuilder(
        name, page=1 if any(_PAGE_BREAK in text for text, _ in paragraphs) else None
    )
    for text, is_heading in paragraphs:
        for number, piece in enumerate(text.split(_PAGE_BREAK)):
            if number and builder.page:
                builder.page += 1
            builder.add(piece, is_heading)
    builder.page = builder.heading = None
    for part in notes:
        for text, _ in _paragraphs(part, set(), rendered=True):
            builder.add(text.replace(_PAGE_BREAK, ""))
    return builder.document()


def _parse(archive: zipfile.ZipFile, part: str) -> ElementTree.Element:
    if part not in archive.namelist():
        return ElementTree.Element("missing")
    depth = 0
    with archive.open(part) as file:
        # Word never declares entities, and they can make a small file enormous.
        if b"<!DOCTYPE" in file.read(4096):
            raise Unreadable("not a Word file")
        file.seek(0)
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > limits.NESTING:
                raise too_deep()
            root = element
    return root


def _heading_styles(styles: ElementTree.Element) -> set[str | None]:
    """Style ids differ by language, but the names of the built-in styles don't."""
    return {
        _attribute(style, "styleId")
        for style in styles.findall("{*}style")
        if re.fullmatch(r"(?i)heading \d|title", _attribute(style.find("{*}name")) or "")
        or _has_outline_level(style)
    }


def _paragraphs(
    element: ElementTree.Element, headings: set[str | None], rendered: bool
) -> Iterator[tuple[str, bool]]:
    for child in element:
        if _tag(child) == "p":
            style = _attribute(child.find("{*}pPr/{*}pStyle")) or ""
            named = style in headings or re.fullmatch(r"Heading\d|Title", style)
            yield _text(child, rendered), bool(named or _has_outline_level(child))
        elif _tag(child) == "tr":
            # Where a page ends inside a table's row, each of the cells notes it.
            cells = [list(_paragraphs(cell, headings, rendered)) for cell in child]
            breaks = [sum(text.count(_PAGE_BREAK) for text, _ in cell) for cell in cells]
            for at, cell in enumerate(cells):
                counts = at == breaks.index(max(breaks))
                for text, is_heading in cell:
                    yield text if counts else text.replace(_PAGE_BREAK, ""), is_heading
        elif _tag(child) not in _UNSEEN:
            yield from _paragraphs(child, headings, rendered)


def _text(element: ElementTree.Element, rendered: bool) -> str:
    pieces = []
    for child in element:
        tag = _tag(child)
        if tag == "t":
            pieces.append(child.text or "")
        elif tag == "lastRenderedPageBreak" or (
            not rendered and _attribute(child, "type") == "page"
        ):
            pieces.append(_PAGE_BREAK)
        elif tag in _CHARACTERS:
            pieces.append(_CHARACTERS[tag])
        elif tag == "p":
            pieces.append(f"\n{_text(child, rendered)}\n")
        elif tag not in _UNSEEN:
            pieces.append(_text(child, rendered))
    return "".join(pieces)


def _has_outline_level(element: ElementTree.Element) -> bool:
    return _attribute(element.find("{*}pPr/{*}outlineLvl")) not in (None, "9")


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: ElementTree.Element | None, name: str = "val") -> str | None:
    """An attribute in any namespace, since strict and ordinary Word files use different ones."""
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if key.endswith(f"}}{name}")), None)

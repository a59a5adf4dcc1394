"""The text of a Word file as its reader sees it, with its headings and page breaks."""

import email
import io
import re
from collections.abc import Iterator
from html import escape
from typing import cast
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import ZipFile

from gistmap.feedback import warn
from gistmap.io.documents.document import Block, Unreadable
from gistmap.io.documents.html import html_blocks
from gistmap.io.source import OLD_OFFICE, UNPACKING_ERRORS, ZIP, Decoder, check_office_size

# A code that Unicode keeps out of texts.
_PAGE_BREAK = "\ufdd0"
_SIGNS = {"tab": " ", "ptab": " ", "sym": " ", "br": "<br>", "cr": "<br>", "noBreakHyphen": "-"}
# Text that was deleted or moved away, a second copy of a drawing, and readings above CJK text.
_UNSEEN = {"del", "moveFrom", "Fallback", "rt", "pPr", "rPr"}


def word_blocks(name: str, data: bytes) -> Iterator[Block]:
    if data.startswith(OLD_OFFICE):
        raise Unreadable("encrypted, or in the old .doc format")
    try:
        body, notes = _as_html(name, data)
    except RecursionError:
        raise Unreadable("past the limit on nesting") from None
    except (*UNPACKING_ERRORS, ParseError) as error:
        raise Unreadable("cut off, damaged, or not a Word file") from error
    page = int(_PAGE_BREAK in body)
    for block in html_blocks(body):
        for number, piece in enumerate(block.text.split(_PAGE_BREAK)):
            yield block._replace(text=piece, page=(page := page + bool(number)) or None)
    yield Block("Notes", 2, is_shown=False)
    yield from html_blocks(notes.replace(_PAGE_BREAK, ""))


def _as_html(name: str, data: bytes, is_embedded: bool = False) -> tuple[str, str]:
    """The body and the notes."""
    check_office_size(name, archive := ZipFile(io.BytesIO(data)))

    def read(pattern: str) -> bytes:
        parts = (it for it in archive.namelist() if re.fullmatch(pattern, it.replace("\\", "/")))
        return next(map(archive.read, parts), b"")

    def part(pattern: str) -> Element:
        return fromstring(read(rf"word/{pattern}\.xml(\.rels)?") or b"<missing/>")

    def html(element: Element) -> str:
        tag = element.tag.rpartition("}")[2]
        if tag in _UNSEEN or (tag == "r" and is_hidden(element)):
            return ""
        if tag == page_mark and (tag != "br" or _value(element, ".", "type") == "page"):
            return _PAGE_BREAK
        if tag == "t" or tag in _SIGNS:
            return _SIGNS.get(tag) or escape(element.text or "")
        inner = [html(child) for child in element]
        if tag == "tr" and inner:
            # Where a page ends inside a table's row, each of the cells notes it.
            most = max(range(len(inner)), key=lambda at: inner[at].count(_PAGE_BREAK))
            inner = [it.replace(_PAGE_BREAK, "") if n != most else it for n, it in enumerate(inner)]
        if tag == "p":
            tag = "h2" if is_heading(element) else "div"
            return f"<{tag}>{''.join(inner)}</{tag}>"
        return embedded(_value(element, ".", "id")) if tag == "altChunk" else "".join(inner)

    def is_heading(paragraph: Element) -> bool:
        """Style ids differ by language, but the names of the built-in styles don't."""
        style = styles.get(style_id := _value(paragraph, "{*}pPr/{*}pStyle"), paragraph)
        is_named = re.match(r"(?i)heading ?\d|title$", _value(style, "{*}name") or style_id)
        levels = {_value(each, "{*}pPr/{*}outlineLvl") for each in (paragraph, style)}
        return bool(is_named or levels - {"", "9"})

    def is_hidden(holder: Element) -> bool:
        """A run's own formatting decides, and then its style and those that it is based on."""
        if (vanish := holder.find("{*}rPr/{*}vanish")) is not None:
            return _value(vanish, ".") not in ("0", "false", "off")
        base = _value(holder, "{*}rPr/{*}rStyle") or _value(holder, "{*}basedOn")
        return base in styles and styles[base] is not holder and is_hidden(styles[base])

    def embedded(relation: str) -> str:
        """A file that Word shows in place. Programs that export HTML as .docx write only this."""
        targets = {it.get("Id"): it.get("Target", "") for it in part(r"_rels/document\d*")}
        target = targets.get(relation, "").lstrip("./")
        if (data := read(f"(word/)?{re.escape(target)}")).startswith(ZIP) and not is_embedded:
            return _as_html(name, data, is_embedded=True)[0]
        if not data or data.startswith((ZIP, OLD_OFFICE, b"{\\rtf")):
            warn(f"{name}: the embedded {target!r} was left out. Save it again in Word.")
            return ""
        for each in email.message_from_bytes(data.lstrip()).walk() if ".mht" in target else ():
            if each.get_content_subtype() == "html":
                data = cast(bytes, each.get_payload(decode=True))
        text = Decoder(name).text(io.BytesIO(data))
        return f"<pre>{escape(text)}</pre>" if target.endswith(".txt") else text

    body, styles = part(r"document\d*"), {_value(it, ".", "styleId"): it for it in part("styles")}
    styles.pop("", None)
    # Word notes where it last broke the pages. Other writers leave only those made by hand.
    page_mark = "lastRenderedPageBreak" if body.findall(".//{*}lastRenderedPageBreak") else "br"
    return html(body), html(part("footnotes")) + html(part("endnotes"))


def _value(element: Element, path: str, name: str = "val") -> str:
    """An attribute in any namespace, since strict and ordinary Word files use different ones."""
    found = (item for each in element.iterfind(path) for item in each.attrib.items())
    return next((value for key, value in found if key.endswith(f"}}{name}")), "")

"""The text of a PDF, with its page numbers, and headings from its bookmarks."""

import re
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from gistmap.errors import listing
from gistmap.feedback import warn
from gistmap.io import limits
from gistmap.io.documents.builder import Block, DocumentBuilder, Unreadable
from gistmap.io.documents.document import Document
from gistmap.io.documents.pdf.hyphens import rejoined
from gistmap.io.documents.pdf.layout import in_columns, laid_out, without_running_heads
from gistmap.io.documents.pdf.lines import PageText, page_text, plain_letters
from gistmap.io.documents.plain import breaks_off, unwrapped

_TAIL_BYTES = 4096
_PIECE_BYTES = 16_384
_STAMP_CHARACTERS = 40
# Fewer glyphs than this without a meaning are bullets and icons.
_FEW_GLYPHS = 20
_NO_TITLE = re.compile(
    r"(?i)^(untitled|microsoft \w+ - |$)"
    r"|\.(ai|cdr|docx?|dvi|fm|html?|indd|md|od[pt]|pages|pdf|pptx?|psd?|qx[dp]|rtf|tex|txt|xlsx?)$"
)


def read_pdf(name: str, path: Path) -> Document:
    import pypdfium2 as pdfium

    _check(data := path.read_bytes())
    pages, pictures = [], []
    try:
        with closing(pdfium.PdfDocument(data)) as pdf:
            title, bookmarks = _title(pdf), _bookmarks(pdf)
            for number in range(1, len(pdf) + 1):
                with closing(pdf[number - 1]) as page:
                    pages.append(page_text(page))
                    if _is_picture(page, pages[-1]):
                        pictures.append(number)
    except pdfium.PdfiumError as error:
        locked = "password" in str(error).lower() or "security" in str(error).lower()
        raise Unreadable("encrypted" if locked else "damaged") from error
    _report_unread(name, pages, pictures)
    bodies = without_running_heads([page.lines for page in pages])
    texts = rejoined([laid_out(in_columns(lines)) for lines in bodies])
    builder, before = DocumentBuilder(name, title), "."
    for number, text in enumerate(texts, 1):
        builder.page = number
        _add_page(builder, text, bookmarks.get(number, []), breaks_off(before, text))
        before = text or before
    return builder.document()


def _report_unread(name: str, pages: list[PageText], pictures: list[int]) -> None:
    read = sum(map(_length, pages))
    if sum(page.unmapped for page in pages) > read:
        raise Unreadable("its fonts have no Unicode map, so like a scan it needs OCR first")
    if len(pictures) == len(pages) or not read:
        raise Unreadable("no text, as in a scan, which needs OCR first")
    unmapped = [number for number, page in enumerate(pages, 1) if page.unmapped >= _FEW_GLYPHS]
    in_doubt = [number for number, page in enumerate(pages, 1) if page.is_in_doubt]
    for numbers, what in (
        (in_doubt, "have right-to-left ligatures, whose letters may be read in the wrong order"),
        (pictures, "are pictures, whose text would need OCR"),
        (unmapped, "have text in a font with no Unicode map, which was left out"),
    ):
        if numbers:
            warn(f"{name}: these pages {what}: {listing(numbers, 20)}.")


def _length(page: PageText) -> int:
    return sum(len(line.text) for line in page.lines)


def _check(data: bytes) -> None:
    """The parser would read what it can of a file that is cut off, and unpack any amount."""
    if b"%PDF-" not in data[:1024]:
        raise Unreadable("not a PDF")
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-_TAIL_BYTES:]:
        raise Unreadable("cut off")
    for start in re.finditer(rb"stream\r?\n(?=x)", data):
        if b"/Image" in data[max(start.start() - 300, 0) : start.start()]:
            continue
        stream, size = zlib.decompressobj(), 0
        with suppress(zlib.error):
            for at in range(start.end(), len(data), _PIECE_BYTES):
                size += len(stream.decompress(data[at : at + _PIECE_BYTES]))
                if size > limits.UNPACKED_BYTES:
                    raise Unreadable("past the limit on unpacked size")
                if stream.eof:
                    break


def _is_picture(page: Any, text: PageText) -> bool:
    """Whether the page holds pictures alone, or one large one and the stamp of a scanner."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    if _length(text) >= _STAMP_CHARACTERS:
        return False
    boxes = [image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > (0.7 * page.get_width() * page.get_height() if text.lines else 0))


def _title(pdf: Any) -> str | None:
    """The title in the file's properties, unless a program put its own words or a file's name."""
    title = plain_letters(pdf.get_metadata_value("Title")).strip()
    return None if _NO_TITLE.search(title) else title


def _bookmarks(pdf: Any) -> dict[int, list[str]]:
    headings: dict[int, list[str]] = {}
    for bookmark in pdf.get_toc():
        target = bookmark.get_dest()
        if target and (index := target.get_index()) is not None:
            headings.setdefault(index + 1, []).append(plain_letters(bookmark.get_title()).strip())
    return headings


def _add_page(builder: DocumentBuilder, text: str, headings: list[str], runs_on: bool) -> None:
    """Start each heading at its line, or where the last one ended if the page doesn't show it."""
    after = " " if runs_on else "\n"
    for heading in filter(None, headings):
        words = r"\s+".join(map(re.escape, heading.split()))
        if line := re.search(rf"(?im)^[\d. ]*{words}$", text):
            builder.add(_paragraphs(text[: line.start()]), after)
            builder.add(Block(line[0], 1))
            text, after = text[line.end() :], "\n"
        else:
            builder.heading = Block(heading, 1)
    builder.add(_paragraphs(text), after)


def _paragraphs(text: str) -> Block:
    return Block(re.sub(r"\n\n+", "\n", unwrapped(text, is_typeset=True)))

"""The text of a PDF, with its page numbers, and headings from its bookmarks."""

import re
import unicodedata
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from gistmap.errors import listing
from gistmap.feedback import warn
from gistmap.files import limits
from gistmap.files.documents.builder import DocumentBuilder, Unreadable, unwrapped
from gistmap.files.documents.document import Document

_TAIL_BYTES = 4096
_PIECE_BYTES = 16_384
_STAMP_CHARACTERS = 40


def read_pdf(name: str, path: Path) -> Document:
    import pypdfium2 as pdfium

    _check(data := path.read_bytes())
    builder, pictures = DocumentBuilder(name), []
    try:
        with closing(pdfium.PdfDocument(data)) as pdf:
            builder.title = _title(pdf)
            bookmarks = _bookmarks(pdf)
            for number in range(1, len(pdf) + 1):
                with closing(pdf[number - 1]) as page:
                    text = _cleaned(page.get_textpage().get_text_range())
                    if _is_picture(page, text):
                        pictures.append(number)
                builder.page = number
                _add_page(builder, text, bookmarks.get(number, []))
            is_scan = len(pictures) == len(pdf)
    except pdfium.PdfiumError as error:
        locked = "password" in str(error).lower() or "security" in str(error).lower()
        raise Unreadable("encrypted" if locked else "damaged") from error
    document = builder.document()
    if is_scan or not document.text:
        raise Unreadable("no text, as in a scan, which needs OCR first")
    if pictures:
        warn(
            f"{name}: these pages are pictures, whose text would need OCR: {listing(pictures, 20)}."
        )
    return document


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


def _is_picture(page: Any, text: str) -> bool:
    """Whether the page holds pictures alone, or one large one and the stamp of a scanner."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    if len(text.strip()) >= _STAMP_CHARACTERS:
        return False
    boxes = [image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > (0.7 * page.get_width() * page.get_height() if text.strip() else 0))


def _title(pdf: Any) -> str | None:
    """The title in the file's properties, unless a program put its own words or a file's name."""
    title = _cleaned(pdf.get_metadata_value("Title")).strip()
    return None if re.search(r"(?i)^(untitled|microsoft \w+ - |$)|\.\w{3,4}$", title) else title


def _bookmarks(pdf: Any) -> dict[int, list[str]]:
    headings: dict[int, list[str]] = {}
    for bookmark in pdf.get_toc():
        target = bookmark.get_dest()
        if target and (index := target.get_index()) is not None:
            headings.setdefault(index + 1, []).append(_cleaned(bookmark.get_title()).strip())
    return headings


def _add_page(builder: DocumentBuilder, text: str, headings: list[str]) -> None:
    """Start each heading at its line, or where the last one ended if the page doesn't show it."""
    for heading in filter(None, headings):
        words = r"\s+".join(map(re.escape, heading.split()))
        if line := re.search(rf"(?im)^[\d. ]*{words}[ \r]*$", text):
            builder.add(unwrapped(text[: line.start()], is_typeset=True))
            builder.add(line[0], is_heading=True)
            text = text[line.end() :]
        else:
            builder.heading = heading
    builder.add(unwrapped(text, is_typeset=True))


def _cleaned(text: str) -> str:
    """Undo typesetting: hyphens that break a word over two lines, and ligatures such as ﬁ."""
    text = re.sub(r"[\x02\xad\ufffe](\r?\n)?|[\0\ud800-\udfff]", "", text)
    return re.sub("[ﬀ-ﬆ]", lambda match: unicodedata.normalize("NFKC", match[0]), text)

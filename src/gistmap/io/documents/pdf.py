"""The text of a PDF, with its page numbers, and headings from its bookmarks."""

import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from gistmap.errors import listing
from gistmap.feedback import warn
from gistmap.io import limits
from gistmap.io.documents.document import Block, Document, DocumentBuilder, Unreadable
from gistmap.io.documents.pdf_layout import HYPHEN, Line, page_texts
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
_ACCENTS = dict(
    zip(
        "´ˆ˜¯˘˙¨˚˝ˇ¸`",
        "\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0300",
        strict=True,
    )
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff]{2,}")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
# Ghostscript 10.00 puts a ligature's letters in the high bytes, and adds a third to the second.
_GARBLED = {
    chr(ord(letters[0]) << 8) + chr(sum(map(ord, letters[1:])) << 8): letters
    for letters in ("ff", "fi", "fl", "ffi", "ffl", "fb", "fj", "fk", "ft", "ti", "tt", "tti")
}
# Away from Latin letters, such a pair may be real Chinese.
_GARBLED_IN_A_WORD = re.compile(
    "(?<=[A-Za-zÀ-ɏ])(?:{0})|(?:{0})(?=[a-zß-ɏ])".format("|".join(_GARBLED))
)
_NO_TEXT = re.compile("[\0\1\3-\x1f\ue000-\uf8ff\ufffd-\uffff]")
# The least gap between two columns, in line heights.
_GUTTER = 0.9


class PageText(NamedTuple):
    """`unmapped` counts the glyphs left out, because their font doesn't say what they mean."""

    lines: list[Line]
    unmapped: int


def read_pdf(name: str, path: Path) -> Document:
    import pypdfium2 as pdfium

    _check(data := path.read_bytes())
    pages, pictures = [], []
    try:
        with closing(pdfium.PdfDocument(data)) as pdf:
            title, bookmarks = _title(pdf), _bookmarks(pdf)
            for number in range(1, len(pdf) + 1):
                with closing(pdf[number - 1]) as page:
                    pages.append(_page_text(page.get_textpage()))
                    if _is_picture(page, pages[-1]):
                        pictures.append(number)
    except pdfium.PdfiumError as error:
        locked = "password" in str(error).lower() or "security" in str(error).lower()
        raise Unreadable("encrypted" if locked else "damaged") from error
    _report_unread(name, pages, pictures)
    builder, before = DocumentBuilder(name, title), "."
    for number, text in enumerate(page_texts([page.lines for page in pages]), 1):
        builder.page = number
        _add_page(builder, text, bookmarks.get(number, []), breaks_off(before, text))
        before = text or before
    return builder.document()


def _page_text(page: Any) -> PageText:
    """PDFium's lines, cut at their wide gaps, and turned so that most of them are upright."""
    from pypdfium2 import raw

    handle, box, count = page.raw, raw.FS_RECTF(), page.count_chars()
    angles = (raw.FPDFText_GetCharAngle(handle, at) for at in range(0, count, count // 25 + 1))
    turns = Counter(round(2 * angle / math.pi) % 4 for angle in angles).most_common(1)
    text = "".join([chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF)) for at in range(count)])

    def place(at: int) -> Line:
        raw.FPDFText_GetLooseCharBox(handle, at, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        for _ in range(turns[0][0]):
            left, bottom, right, top = -top, left, -bottom, right
        return Line(text[at], left, bottom, right, top)

    mended = _mended(text, place)
    # Asking for a place is the slow part, so only a word's first and last letters are asked.
    words = list(re.finditer(f"[^ \r\n{HYPHEN}]+{HYPHEN}?", text))
    unmapped = {
        word.start(): word[0]
        for word in words
        if all(raw.FPDFText_HasUnicodeMapError(handle, at) for at in range(*word.span()))
    }
    if _reads_as_words("".join(unmapped.values())):
        unmapped = {}
    lines: list[list[Line]] = []
    for word in words:
        letters = _plain_letters("".join(mended[slice(*word.span())])).strip()
        if letters and word.start() not in unmapped:
            new = _joined([place(word.start()), place(word.end() - 1)])._replace(text=letters)
            if not (lines and _goes_on(lines[-1][-1], new)):
                lines.append([])
            lines[-1].append(new)
    return PageText(list(map(_joined, lines)), sum(map(len, unmapped.values())))


def _mended(text: str, place: Callable[[int], Line]) -> list[str]:
    """What each glyph stands for, where several share one place."""
    letters = list(text)
    # TeX draws an accent as a glyph of its own, which PDFium may put at the end of the line.
    for found in re.finditer(f"[{''.join(_ACCENTS)}]", text):
        accent, at = place(found.start()), found.start()
        x, y = (accent.left + accent.right) / 2, (accent.bottom + accent.top) / 2
        for near in reversed(range(max(at - 200, 0), min(at + 2, len(text)))):
            it = place(near)
            is_under = it.left < x < it.right and it.bottom < y < it.top
            if is_under and it.text.isalpha() and it.text not in _ACCENTS:
                letters[near], letters[at] = it.text.replace("ı", "i") + _ACCENTS[accent.text], ""
                break
    # PDFium reverses right-to-left text letter by letter, even inside a ligature.
    for word in _RIGHT_TO_LEFT.finditer(text):
        glyphs = groupby(map(place, range(*word.span())), key=lambda it: it[1:])
        pieces = ("".join(it.text for it in same) for _, same in glyphs)
        # Arabic's ligatures start with lam, whichever way the file lists their letters.
        letters[slice(*word.span())] = "".join(it if it[0] == "ل" else it[::-1] for it in pieces)
    return letters


def _joined(words: list[Line]) -> Line:
    texts, lefts, bottoms, rights, tops = zip(*words, strict=True)
    return Line(" ".join(texts), min(lefts), median(bottoms), max(rights), median(tops))


def _goes_on(line: Line, word: Line) -> bool:
    shared = min(line.top, word.top) - max(line.bottom, word.bottom)
    gap = max(word.left - line.right, line.left - word.right)
    # A bullet stands well before its item.
    is_near = gap <= _GUTTER * max(line.height, word.height) or line.text == "•"
    return is_near and shared >= 0.5 * min(line.height, word.height)


def _reads_as_words(codes: str) -> bool:
    """Old TeX fonts have no Unicode map either, but their codes are ASCII's."""
    letters, vowels = len(re.findall("[a-z]", codes)), len(re.findall("[aeiou]", codes))
    return letters > 0.5 * len(codes) and 0.3 < vowels / letters < 0.55


def _plain_letters(text: str) -> str:
    """Undo ligatures such as ﬁ, and the forms that Arabic letters take by their place in a word."""
    if text.isascii() and text.isprintable():
        return text
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = _GARBLED_IN_A_WORD.sub(lambda found: _GARBLED[found[0]], text)
    # PDFium gives the halves of a surrogate pair as two glyphs.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return unicodedata.normalize("NFC", _NO_TEXT.sub("", re.sub(r"\s", " ", text)))


def _report_unread(name: str, pages: list[PageText], pictures: list[int]) -> None:
    read = sum(map(_length, pages))
    if sum(page.unmapped for page in pages) > read:
        raise Unreadable("its fonts have no Unicode map, so like a scan it needs OCR first")
    if len(pictures) == len(pages) or not read:
        raise Unreadable("no text, as in a scan, which needs OCR first")
    unmapped = [number for number, page in enumerate(pages, 1) if page.unmapped >= _FEW_GLYPHS]
    for numbers, what in (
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
    title = _plain_letters(pdf.get_metadata_value("Title")).strip()
    return None if _NO_TITLE.search(title) else title


def _bookmarks(pdf: Any) -> dict[int, list[str]]:
    headings: dict[int, list[str]] = {}
    for bookmark in pdf.get_toc():
        target = bookmark.get_dest()
        if target and (index := target.get_index()) is not None:
            headings.setdefault(index + 1, []).append(_plain_letters(bookmark.get_title()).strip())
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

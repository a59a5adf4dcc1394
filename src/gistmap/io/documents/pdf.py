"""A PDF's paragraphs: in reading order, with whole words, without running heads.

PDFium gives the words in the order of drawing, which is nearly always the author's.
"""

import math
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, suppress
from itertools import groupby, pairwise
from statistics import median
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from gistmap.feedback import listing, warn
from gistmap.io import limits
from gistmap.io.documents.document import Block, Document, Unreadable, document_of
from gistmap.io.documents.plain import unwrapped

_NO_TITLE = re.compile(
    r"(?i)^(untitled|microsoft \w+ - |$)|\.(docx?|dvi|html?|indd|od[pt]|pdf|pptx?|ps|rtf|tex|txt)$"
)
_ACCENTS = {it: unicodedata.normalize("NFKD", it)[-1] for it in "´˜¯˘˙¨˚˝¸"}
_ACCENTS |= {"ˆ": "\u0302", "ˇ": "\u030c", "`": "\u0300"}
# PDFium writes \2 for a hyphen at a line's end. A page's end is \f.
_BROKEN = re.compile(r"(?<![\w-])([\w-]++)(?<!-)([\x02\xad])\s*?(\f?)\s*+(\w[\w-]*+)(\S*+) ?")
# English words that nearly always take a hyphen at the start or the end of a longer one.
_COMPOUND = re.compile(
    "(all|built|cross|double|e|first|five|four|full|half|high|long|low|non|one|open|part|real|self"
    r"|short|single|third|three|two|well)-(?!(e[dnr]|est|ing|ity|less|ly|ment|ness)$).*|.*-(aware"
    "|based|defined|driven|free|friendly|in|level|like|off|on|only|party|related|specific|term|up)"
)


class Line(NamedTuple):
    """Text on one baseline with no wide gap: a line of a column, or of a table's cell."""

    text: str
    left: float
    right: float
    bottom: float
    height: float


def read_pdf(name: str, data: bytes) -> Document:
    _check(data)
    pages, unmapped, pictures, headings = [], Counter[int](), [], defaultdict(list)
    try:
        with closing(pdfium.PdfDocument(data)) as pdf:
            title = _plain(pdf.get_metadata_value("Title"))
            for bookmark in pdf.get_toc():
                if target := bookmark.get_dest():
                    headings[target.get_index()].append(_plain(bookmark.get_title()))
            for number, page in enumerate(pdf, 1):
                with closing(page):
                    lines, unmapped[number] = _lines(page.get_textpage())
                    pages.append(lines)
                    pictures += [number] * _is_picture(page, lines)
    except pdfium.PdfiumError as error:
        is_locked = re.search("(?i)password|security", str(error))
        raise Unreadable("encrypted" if is_locked else "damaged") from error
    if unmapped.total() > sum(len(line.text) for lines in pages for line in lines):
        raise Unreadable("its fonts have no Unicode map, so like a scan it needs OCR first")
    if len(pictures) == len(pages) or not any(pages):
        raise Unreadable("no text, as in a scan, which needs OCR first")
    # Fewer glyphs than this without a meaning are bullets and icons.
    if unread := sorted({*pictures, *(number for number in unmapped if unmapped[number] >= 20)}):
        numbers = listing(unread, 20)
        warn(f"{name}: these pages are pictures or lack a Unicode map, and need OCR: {numbers}.")
    texts = _rejoined([_laid_out(_in_columns(lines)) for lines in _without_running_heads(pages)])
    blocks = (it for at, text in enumerate(texts) for it in _blocks(text, headings[at], at + 1))
    return document_of(name, blocks, None if _NO_TITLE.search(title) else title)


def _check(data: bytes) -> None:
    """The parser would read what it can of a file that is cut off, and unpack any amount."""
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-4096:]:
        raise Unreadable("cut off" if b"%PDF-" in data[:1024] else "not a PDF")
    for start in re.finditer(rb"stream\r?\n(?=x)", data):
        stream, size, at = zlib.decompressobj(), 0, start.end()
        is_image = b"/Image" in data[max(at - 300, 0) : at]
        with suppress(zlib.error):
            while not (is_image or stream.eof) and at < len(data):
                size += len(stream.decompress(data[at : (at := at + 16_384)]))
                if size > limits.UNPACKED_BYTES:
                    raise Unreadable("past the limit on unpacked size")


def _is_picture(page: Any, lines: list[Line]) -> bool:
    """Whether the page holds pictures alone, or one large one and the stamp of a scanner."""
    if sum(len(line.text) for line in lines) >= 40:
        return False
    boxes = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > (0.7 * page.get_width() * page.get_height() if lines else 0))


def _lines(page: Any) -> tuple[list[Line], int]:
    """The lines, turned upright, and the number of glyphs whose font doesn't say what they mean."""
    handle, box, count = page.raw, raw.FS_RECTF(), page.count_chars()
    angles = (raw.FPDFText_GetCharAngle(handle, at) for at in range(0, count, count // 25 + 1))
    turns = Counter(round(2 * angle / math.pi) % 4 for angle in angles).most_common(1)
    text = "".join([chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF)) for at in range(count)])

    def place(at: int) -> Line:
        raw.FPDFText_GetLooseCharBox(handle, at, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        for _ in range(turns[0][0]):
            left, bottom, right, top = -top, left, -bottom, right
        return Line(text[at], left, right, bottom, top - bottom)

    letters, words = _mended(text, place), list(re.finditer("[^ \r\n\x02]+\x02?", text))
    lacks_map = raw.FPDFText_HasUnicodeMapError
    unmapped = {it for it in words if all(lacks_map(handle, at) for at in range(*it.span()))}
    # Old TeX fonts have no Unicode map either, but their codes are ASCII's, and spell words.
    codes = "".join(word[0] for word in unmapped)
    small, vowels = len(re.findall("[a-z]", codes)), len(re.findall("[aeiou]", codes))
    if small > len(codes) / 2 and 0.3 < vowels / small < 0.55:
        unmapped, codes = set(), ""
    lines: list[list[Line]] = []
    for word in words:
        if word not in unmapped and (spelt := _plain("".join(letters[slice(*word.span())]))):
            # Asking for a place is the slow part, so only the first and last letters are asked.
            new = _joined([place(word.start()), place(word.end() - 1)])._replace(text=spelt)
            if not (lines and _goes_on(lines[-1][-1], new)):
                lines.append([])
            lines[-1].append(new)
    return list(map(_joined, lines)), len(codes)


def _mended(text: str, place: Callable[[int], Line]) -> list[str]:
    """What each glyph stands for, where several share one place."""
    letters = list(text)
    # TeX draws an accent as a glyph of its own, which PDFium may put at the end of the line.
    for found in re.finditer(f"[{''.join(_ACCENTS)}]", text):
        accent = place(at := found.start())
        x, y = (accent.left + accent.right) / 2, accent.bottom + accent.height / 2
        for near in reversed(range(max(at - 200, 0), min(at + 2, len(text)))):
            it = place(near)
            is_under = it.left < x < it.right and 0 < y - it.bottom < it.height
            if is_under and it.text.isalpha() and it.text not in _ACCENTS:
                letters[near], letters[at] = it.text.replace("ı", "i") + _ACCENTS[accent.text], ""
                break
    # PDFium reverses right-to-left text letter by letter, even inside a ligature.
    for word in re.finditer("[\u0590-\u06ff]{2,}", text):
        glyphs = groupby(map(place, range(*word.span())), key=lambda it: it[1:])
        pieces = ("".join(it.text for it in same) for _, same in glyphs)
        # Arabic's ligatures start with lam, whichever way the file lists their letters.
        letters[slice(*word.span())] = "".join(it if it[0] == "ل" else it[::-1] for it in pieces)
    return letters


def _plain(text: str) -> str:
    """Undo ligatures such as ﬁ, and the forms that Arabic letters take by their place in a word."""
    if not (text.isascii() and text.isprintable()):
        text = re.sub("[\ufb00-\ufefc]", lambda it: unicodedata.normalize("NFKC", it[0]), text)
        # PDFium gives the halves of a surrogate pair as two glyphs.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        text = re.sub("[\0\1\3-\x1f\ue000-\uf8ff\ufffd-\uffff]", "", " ".join(text.split()))
    return unicodedata.normalize("NFC", text).strip()


def _joined(words: list[Line]) -> Line:
    texts, lefts, rights, bottoms, heights = zip(*words, strict=True)
    return Line(" ".join(texts), min(lefts), max(rights), median(bottoms), median(heights))


def _goes_on(line: Line, word: Line) -> bool:
    height = max(line.height, word.height)
    gap = max(word.left - line.right, line.left - word.right)
    # A bullet stands well before its item.
    return (gap <= 0.9 * height or line.text == "•") and abs(line.bottom - word.bottom) < height / 2


def _without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop the rows at a page's top or foot that recur there on other pages, or count the pages.

    A book's heads change with the chapter, so one recurring piece speaks for its row, and most rows
    at a height for the others.
    """
    # A heading may recur too, as "Lesson 3" on page 3 does, but it is set larger than the text.
    tallest = 1.3 * median(line.height for lines in pages for line in lines for _ in line.text[::9])
    rows = {
        (number, _level(row[0])): {key for line in row for key in _keys(line, number)}
        for number, lines in enumerate(pages)
        for row in _margin_rows(lines)
        if row[0].height <= tallest
    }
    counts = Counter(key for keys in rows.values() for key in keys)
    recurring = {row for row, keys in rows.items() if any(counts[key] > 1 for key in keys)}
    levels = Counter(level for _, level in recurring)
    # A few pages that end or start alike by chance have no running head.
    heads = {it for it in rows if levels[it[1]] > (0.25 if it in recurring else 0.8) * len(pages)}
    bodies = [[it for it in page if (at, _level(it)) not in heads] for at, page in enumerate(pages)]
    return bodies if any(bodies) else pages


def _margin_rows(lines: list[Line]) -> Iterator[list[Line]]:
    """Up to three rows at each edge that a gap or smaller type parts from the rest, or a number."""
    rows = [list(row) for _, row in groupby(sorted(lines, key=_level), key=_level)]
    for edge in (rows[:4], rows[:-5:-1]):
        for count, (one, other) in enumerate(pairwise(row[0] for row in edge), 1):
            is_small = count == 1 and (one.height < 0.85 * other.height or one.text.isdecimal())
            if is_small or abs(one.bottom - other.bottom) > 0.9 * (one.height + other.height):
                yield from edge[:count]
                break


def _keys(line: Line, page: int) -> Iterator[Hashable]:
    """What the line would share with its like on another page."""
    yield _level(line), re.sub(r"^[ivxl]+$", "", text := line.text)
    for number in re.finditer(r"\d{1,5}", text):
        yield _level(line), text[: number.start()], text[number.end() :], int(number[0]) - page


def _level(line: Line) -> int:
    return round(line.bottom / 3)


def _in_columns(lines: list[Line]) -> list[Line]:
    """Reorder columns of running text that were drawn row by row. Tables stay in rows."""
    # A column's lines start at one edge, and the gutter lies just before it.
    gutters = Counter(
        round(other.left) - 2
        for one, other in pairwise(lines)
        if other.left > one.right and abs(one.bottom - other.bottom) < 2 * one.height
    )
    for gutter in (gutter for gutter, count in gutters.most_common(3) if count > 1):
        lines = list(_untangled(lines, gutter))
    return lines


def _untangled(lines: list[Line], gutter: int) -> Iterator[Line]:
    for run in (list(it) for _, it in groupby(lines, lambda line: line.left < gutter < line.right)):
        left, right = ([it for it in run if (it.right > gutter) == side] for side in (False, True))
        crossings = len(list(groupby(it.right > gutter for it in run))) - 1
        is_tangled = crossings >= max(3, min(len(left), len(right)))
        yield from left + right if is_tangled and _is_prose(left) and _is_prose(right) else run


def _is_prose(lines: list[Line]) -> bool:
    """A table's cells are short, and start with a capital or a number."""
    goes_on = [not (line.text[0].isupper() or line.text[0].isdigit()) for line in lines[1:]]
    return median(len(line.text) for line in lines) >= 18 and sum(goes_on) >= 0.4 * len(goes_on)


def _laid_out(lines: list[Line]) -> str:
    """The text with a line end after each row, and a blank line where the page leaves room."""
    steps = [one.bottom - other.bottom for one, other in pairwise(lines)]
    usual, pieces = median([it for it in steps if it > 1] or [0]), [it.text for it in lines[:1]]
    for (one, other), step in zip(pairwise(lines), steps, strict=True):
        ends_table_row = pieces[-2:-1] == [" "]
        is_resized = abs(one.height - other.height) > 0.2 * one.height
        is_apart = ends_table_row or is_resized or step > 1.4 * max(usual, one.height)
        end = "\n\n" if is_apart and not other.text[0].islower() else "\n"
        pieces += [" " if abs(step) < one.height / 2 else end, other.text]
    return "".join(pieces)


def _rejoined(pages: list[str]) -> list[str]:
    """The pages' texts with whole words. A word that a page's end breaks goes to the first."""
    text = re.sub(r"(?<=\w)-(?=[\n\f]\w)", "\x02", "\f".join(pages))
    words = set(re.findall(r"[\w-]+", _BROKEN.sub(" ", text).lower()))

    def joined(found: re.Match[str]) -> str:
        first, hyphen, page_end, last, signs = found.groups()
        # How the document spells the word elsewhere decides. Failing that, its halves do.
        keeps = (compound := f"{first}-{last}".lower()) in words
        if keeps == ((first + last).lower() in words):
            is_mixed = first[-1].isupper() != last[0].isupper() or re.search(r"\d-|-\d", compound)
            keeps = bool(is_mixed or _COMPOUND.fullmatch(compound))
        word = first + "-" * (keeps and hyphen == "\x02") + last + signs
        return word + (page_end or " " * found[0].endswith(" "))

    return _BROKEN.sub(joined, text).replace("\x02", "-").replace("\xad", "").split("\f")


def _blocks(text: str, headings: list[str], page: int) -> Iterator[Block]:
    """Start each bookmark at its line, or where the last one ended if the page doesn't show it."""

    def paragraphs(text: str) -> Block:
        return Block(re.sub(r"\n\n+", "\n", unwrapped(text, is_typeset=True)), page=page)

    for heading in filter(None, headings):
        words = r"\s+".join(map(re.escape, heading.split()))
        if line := re.search(rf"(?im)^[\d. ]*{words}$", text):
            yield paragraphs(text[: line.start()])
            text = text[line.end() :]
        yield Block(line[0] if line else heading, 2, page=page, is_shown=bool(line))
    yield paragraphs(text)

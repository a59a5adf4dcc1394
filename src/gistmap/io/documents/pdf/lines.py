"""A page's lines of text, each with its place, from the glyphs that PDFium finds."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, dropwhile, pairwise
from statistics import median
from typing import Any, NamedTuple

# Stands for a hyphen at a line's end. It is PDFium's own code for one.
HYPHEN = "\x02"
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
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
# In line heights: the least gap between two words, and between two columns.
_SPACE = 0.1
_GUTTER = 0.9


class Glyph(NamedTuple):
    text: str
    left: float
    bottom: float
    right: float
    top: float
    is_mapped: bool


class Line(NamedTuple):
    """Text on one baseline with no wide gap: a line of a column, or of a table's cell."""

    text: str
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom


class PageText(NamedTuple):
    """`unmapped` counts the glyphs left out, because their font doesn't say what they mean.

    `is_in_doubt` if right-to-left letters share one place, which leaves their order unknown.
    """

    lines: list[Line]
    unmapped: int
    is_in_doubt: bool


def is_right_to_left(text: str) -> bool:
    return 2 * len(_RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def page_text(page: Any) -> PageText:
    glyphs = _glyphs(page.get_textpage())
    unmapped = "".join(glyph.text for glyph in glyphs if not glyph.is_mapped)
    if _reads_as_words(unmapped):
        unmapped = ""
    else:
        glyphs = [it if it.is_mapped else it._replace(text=" ") for it in glyphs]
    rows = map(_in_reading_order, _rows(_with_accents(glyphs)))
    is_in_doubt = any(
        _is_ligature(one, other) and "ل" not in (one.text, other.text)
        for one, other in pairwise(glyphs)
    )
    return PageText([line for row in rows for line in _lines(row)], len(unmapped), is_in_doubt)


def plain_letters(text: str) -> str:
    """Undo ligatures such as ﬁ, and the forms that Arabic letters take by their place in a word."""
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = _GARBLED_IN_A_WORD.sub(lambda found: _GARBLED[found[0]], text)
    # PDFium gives the halves of a surrogate pair as two glyphs.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return unicodedata.normalize("NFC", _NO_TEXT.sub("", re.sub(r"\s", " ", text)))


def _glyphs(text_page: Any) -> list[Glyph]:
    """The glyphs in the order of drawing, turned so that most of the page's text is upright."""
    from pypdfium2 import raw

    handle, box, count = text_page.raw, raw.FS_RECTF(), text_page.count_chars()
    angles = (raw.FPDFText_GetCharAngle(handle, at) for at in range(0, count, count // 25 + 1))
    turns = Counter(round(2 * angle / math.pi) % 4 for angle in angles).most_common(1)
    text = "".join([chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF)) for at in range(count)])
    # Asking for a place is the slow part, so a word is one glyph where no letter has to move.
    by_letter = _RIGHT_TO_LEFT.search(text) or not _ACCENTS.keys().isdisjoint(text)
    glyphs = []
    for found in re.finditer(r"(?s)." if by_letter else r"(?s)\w+|.", text):
        if found[0] in " \r\n":
            glyphs.append(Glyph(found[0], 0, 0, 0, 0, True))
            continue
        raw.FPDFText_GetLooseCharBox(handle, found.start(), box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        if len(found[0]) > 1:
            raw.FPDFText_GetLooseCharBox(handle, found.end() - 1, box)
            left, bottom = min(left, box.left), min(bottom, box.bottom)
            right, top = max(right, box.right), max(top, box.top)
        for _ in range(turns[0][0]):
            left, bottom, right, top = -top, left, -bottom, right
        is_private = "\ue000" <= found[0] < "\uf000"
        is_mapped = not (is_private or raw.FPDFText_HasUnicodeMapError(handle, found.start()))
        glyphs.append(Glyph(found[0], left, bottom, right, top, is_mapped))
    return glyphs


def _reads_as_words(codes: str) -> bool:
    """Old TeX fonts have no Unicode map either, but their codes are ASCII's."""
    letters, vowels = len(re.findall("[a-z]", codes)), len(re.findall("[aeiou]", codes))
    return letters > 0.5 * len(codes) and 0.3 < vowels / letters < 0.55


def _with_accents(glyphs: list[Glyph]) -> list[Glyph]:
    """Join each accent that was drawn as a glyph of its own to the letter under or over it."""
    for at, accent in enumerate(glyphs):
        if accent.text not in _ACCENTS:
            continue
        middle, level = (accent.left + accent.right) / 2, (accent.bottom + accent.top) / 2
        # Some programs draw a line's accents after its letters.
        for near in range(max(at - 200, 0), min(at + 5, len(glyphs))):
            letter = glyphs[near]
            is_over = letter.left < middle < letter.right and letter.bottom < level < letter.top
            if is_over and letter.text.isalpha() and letter.text not in _ACCENTS:
                accented = letter.text.replace("ı", "i") + _ACCENTS[accent.text]
                glyphs[near], glyphs[at] = letter._replace(text=accented), accent._replace(text="")
                break
    return [glyph for glyph in glyphs if glyph.text]


def _rows(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    """Runs of glyphs at one height. PDFium's own line ends also fall at superscripts."""
    row: list[Glyph] = []
    last = None
    for glyph in glyphs:
        if not glyph.text.isspace():
            if last and not _overlap(last, glyph):
                yield row
                row = []
            elif last and row[-1].text == "\n" and abs(glyph.left - last.right) < 1:
                del row[-2:]
            last = glyph
        row.append(glyph)
    yield row


def _overlap(one: Glyph, other: Glyph) -> bool:
    shared = min(one.top, other.top) - max(one.bottom, other.bottom)
    return shared >= 0.5 * min(one.top - one.bottom, other.top - other.bottom)


def _in_reading_order(row: list[Glyph]) -> list[Glyph]:
    """Order Arabic and Hebrew by where the glyphs stand, since files draw them in any order."""
    text = "".join(glyph.text for glyph in row)
    if not _RIGHT_TO_LEFT.search(text):
        return row
    # Spaces follow the order of drawing too, so they count only where the page shows a gap.
    words = accumulate(glyph.text.isspace() for glyph in row)
    inked = [(it, word) for it, word in zip(row, words, strict=True) if not it.text.isspace()]
    inked.sort(key=lambda pair: -pair[0].left - pair[0].right)
    seen = [inked[0][0]]
    for (last, last_word), (glyph, word) in pairwise(inked):
        # Arabic's usual ligatures start with lam, whichever way the file lists their letters.
        if glyph.text == "ل" and _is_ligature(last, glyph):
            seen.insert(-1, glyph)
            continue
        if word != last_word and last.left - glyph.right > _SPACE * (glyph.top - glyph.bottom):
            seen.append(glyph._replace(text=" "))
        seen.append(glyph)
    kinds = "".join(_direction(glyph.text) for glyph in seen)
    # From the right, a run of Latin letters or digits is backward, with what stands inside it.
    backward = r"[L0][L0. ]*L|L|0[0.]*0"
    if not is_right_to_left(text):
        seen, kinds, backward = seen[::-1], kinds[::-1], r"R[R. ]*R"
    for run in re.finditer(backward, kinds):
        seen[run.start() : run.end()] = seen[run.start() : run.end()][::-1]
    return seen


def _is_ligature(one: Glyph, other: Glyph) -> bool:
    """Whether two right-to-left letters share one place."""
    return one[1:] == other[1:] and _direction(one.text) == "R" and other.text.isalpha()


def _direction(text: str) -> str:
    """R and L for letters by their direction, 0 for a digit, a space, or a dot for the rest."""
    if text.isalpha() or _RIGHT_TO_LEFT.match(text):
        return "R" if _RIGHT_TO_LEFT.match(text) else "L"
    return "0" if text.isdigit() else " " if text.isspace() else "."


def _lines(row: list[Glyph]) -> Iterator[Line]:
    """Cut a row at its wide gaps."""
    inked = sorted((glyph for glyph in row if not glyph.text.isspace()), key=lambda it: it.left)
    if not inked:
        return
    bottom, top = median(it.bottom for it in inked), median(it.top for it in inked)
    edges = [[inked[0].left, inked[0].right]]
    for glyph in inked:
        if glyph.left - edges[-1][1] > _GUTTER * (top - bottom):
            edges.append([glyph.left, glyph.right])
        edges[-1][1] = max(edges[-1][1], glyph.right)
    starts, piece = [left for left, _ in edges], 0
    texts: dict[int, list[str]] = defaultdict(list)
    for glyph in dropwhile(lambda it: it.text.isspace(), row):
        piece = piece if glyph.text.isspace() else bisect_right(starts, glyph.left) - 1
        texts[piece].append(glyph.text)
    for piece, letters in texts.items():
        if text := " ".join(plain_letters("".join(letters)).split()):
            yield Line(text, edges[piece][0], bottom, edges[piece][1], top)

"""Plain text, whose lines may be wrapped by hand."""

import re
import unicodedata

from gistmap.io.documents.document import Document, Part

_SENTENCE_END = re.compile(r"[.!?:。！？：][\"'”’)\]]*$")
_ITEM = re.compile(r"\s*([-*+•‣◦▪–]\s|\(?\w{1,2}[.)]\s|[A-Z][\w .]{0,20}:\s)")
_WRAP_WIDTHS = range(40, 141)


def read_plain(name: str, text: str) -> Document:
    # A title is a short first line that isn't a sentence, over a blank line or an underline.
    title = re.match(r"\s*([^\r\n]{0,99}[^\s.,:;]) *(\r\n|\r|\n)[ =-]*[\r\n]", text[:400])
    return Document(name, unwrapped(text), title[1] if title else None, (Part(0, name),))


def breaks_off(before: str, after: str) -> bool:
    """Whether a sentence runs on from one text into the other."""
    return not _SENTENCE_END.search(before[-8:]) and after[:1].islower() and not _ITEM.match(after)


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

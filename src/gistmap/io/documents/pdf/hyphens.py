"""Join the words that a hyphen breaks over two lines, and keep the hyphen of a compound."""

import re

from gistmap.io.documents.pdf.lines import HYPHEN

_PAGE_END = "\f"
_BROKEN = re.compile(rf"(?<![\w-])([\w-]++)(?<!-)[{HYPHEN}\xad]\s*?(\f?)\s*+(\w[\w-]*+)(\S*+) ?")
# English words that nearly always take a hyphen at the start or the end of a longer one.
_FIRST_WORDS = """all built cross double e eight first five four full half high ill long low nine
    non one open part real second self seven short single six third three two well"""
_LAST_WORDS = """aware based compliant defined driven free friendly in level like off on only
    oriented party related scale sensitive specific term to up wide"""
_FIRST, _LAST = set(_FIRST_WORDS.split()), set(_LAST_WORDS.split())
_ENDINGS = re.compile(r"(able|age|ally|ance|e[dnr]|ers|est|ful|ing|ings|ity|less|ly|ment|ness)")


def rejoined(pages: list[str]) -> list[str]:
    """The pages' texts with whole words. A word that a page's end breaks goes to the first."""
    # PDFium marks such hyphens only between letters on one page.
    text = re.sub(r"(?<=\w)-(?=\n\w|\f\w)", HYPHEN, _PAGE_END.join(pages))
    words = set(re.findall(r"[\w-]+", _BROKEN.sub(" ", text).lower()))

    def joined(found: re.Match[str]) -> str:
        first, page_end, last, signs = found.groups()
        is_soft = found[0][len(first)] == "\xad"
        hyphen = "-" * (not is_soft and _is_compound(first, last, words))
        return first + hyphen + last + signs + (page_end or " " * found[0].endswith(" "))

    return _BROKEN.sub(joined, text).replace(HYPHEN, "-").replace("\xad", "").split(_PAGE_END)


def _is_compound(first: str, last: str, words: set[str]) -> bool:
    """How the document spells the word elsewhere decides. Failing that, its halves do."""
    whole = (first + last).lower()
    if (f"{first}-{last}".lower() in words) != (whole in words):
        return whole not in words
    if first[-1].isdigit() or last[0].isdigit() or first[-1].isupper() != last[0].isupper():
        return True
    first, last = first.lower().rpartition("-")[2], last.lower().partition("-")[0]
    if _ENDINGS.fullmatch(last):
        return False
    both_are_words = {first, last} <= words and min(len(first), len(last)) > 3
    return first in _FIRST or last in _LAST or both_are_words

"""Plain text, whose lines may be wrapped by hand, and reStructuredText with Sphinx's markup.

That is read line by line. Docutils knows none of Sphinx's markup, and its time grows with the
square of a paragraph's length.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from textwrap import dedent

from gistmap.io.documents.document import Block, Document, document_of

_SENTENCE_END = re.compile(r"[.!?:。！？：][\"'”’)\]]*$")
_LIST_ITEM = re.compile(r"\s*([-*+•‣◦▪–]\s|\(?\w{1,2}[.)]\s|[A-Z][\w .]{0,20}:\s)")

# Kinds of directive: those that hold code, show nothing, or have a setting for an argument.
CODE = re.compile(r"code(-block|-cell)?|doctest|math|sourcecode|testcode|testoutput")
UNSEEN = re.compile(
    r"autosummary|contents|(current)?module|default-\w+|graphviz|highlight|(literal)?include|index"
    r"|mermaid|meta|\w+author|raw|role|tabularcolumns|testcleanup|testsetup|toctree|todo"
)
WITH_SETTING = re.compile(r"container|figure|grid|ifconfig|image|only|rst-class")
_OPTIONS = re.compile(r"(?:[ \t]*:[\w-]+:(?=\s|$).*\n?)*")
_SPHINX = re.compile(r"(?m)^\.\. (?:[\w:-]+::|_[^:\n]+:)|(?<!\w):(?:ref|doc):`")
_DIRECTIVE = re.compile(r" *\.\. +(?:\w+:)?([\w.+-]+) ?::(?!\S)(.*)")
_COMMENT = re.compile(r" *(\.\.(?! +\[[#*\w]+\])( |$)|__ )")
_RULE = re.compile(r" *([^\w\s])\1{2,}")
_BORDER = re.compile(r" *[=+][-=+ ]{3,}")
_ITEM = re.compile(r" *(?:[-*+•|]|(?:\d+|#)[.)]|\.\. +\[[#*\w]+\]|:([^:`]+):)(?: +|$)")
_INLINE = re.compile(
    r"""``(?P<literal>[^`]+)``
    | (?<![\w:.+-]) (?::[\w.+-]+){1,3}: `(?P<role>[^`]+)` | `(?P<link>[^`]+)`_{0,2}
    | (?<![\w*]) \*\*?(?P<stressed>[^*\s][^*]*)(?<!\s)\*\*?
    | \|(?P<name>[^|\s][^|]*)\|_{0,2} | [ ]?\[[#*\d][\w-]*\]_ | \\(?P<escaped>.)
    | (?<=[^\W_])_(?![\w*])""",
    re.VERBOSE,
)


def read_plain(name: str, text: str) -> Document:
    # Some Sphinx projects name their sources .txt.
    if name.lower().endswith(".rst") or _SPHINX.search(text):
        return document_of(name, rst_blocks(text))
    # A title is a short first line that isn't a sentence, over a blank line or an underline.
    title = re.match(r"\s*(.{0,99}[^\s.,:;]) *\n[ =-]*\n", text[:400])
    return document_of(name, [Block(unwrapped(text))], title[1] if title else None)


def unwrapped(text: str, is_typeset: bool = False) -> str:
    """Turn the line breaks inside sentences into spaces, or into nothing between CJK characters."""
    lines = text.split("\n")
    widths = sorted(_width(line) for line in lines if line.strip()) or [0]
    # A typeset page is always wrapped, though two lines that a hyphen joins look like a long one.
    usual = min(widths[len(widths) * 9 // 10], 80 if is_typeset else widths[-1])
    pieces = lines[:1]
    for line, following in pairwise(lines):
        end, start, gap = line.rstrip(), following.lstrip(), "\n"
        with_next_word = _width(f"{end} {start[:20].partition(' ')[0]}")
        is_full = 40 <= usual <= 140 and with_next_word > 0.85 * usual
        goes_on = is_full or (start[:1].islower() and len(end) >= 20) or end.endswith(",")
        is_cut = not (end and start) or _SENTENCE_END.search(end[-8:]) or _LIST_ITEM.match(start)
        if goes_on and not is_cut:
            gap = "" if _is_wide(end[-1]) and _is_wide(start[0]) else " "
        pieces += [gap, following]
    return "".join(pieces)


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + sum(map(_is_wide, line[:200]))


def _is_wide(character: str) -> bool:
    """Chinese and Japanese take two columns, and no spaces. Korean has spaces."""
    return unicodedata.east_asian_width(character) in "WF" and not "가" <= character <= "힣"


def role_text(content: str) -> str:
    """A cross-reference's words: the title of "title <target>", and the last name of "~a.b.c"."""
    title, _, target = content.rpartition("<")
    if title.strip() and target.endswith(">"):
        return title.strip()
    return content.rpartition(".")[2].lstrip("~") if content[:1] == "~" else content.lstrip("!.")


def without_options(body: str) -> str:
    """A directive's body, with blank lines in place of the options at its top."""
    return _OPTIONS.sub(lambda options: "\n" * options[0].count("\n"), body, 1)


def rst_blocks(text: str) -> Iterator[Block]:
    names = dict(re.findall(r"(?m)^ *\.\. \|([^|\n]+)\| +replace:: +(.*)", text))
    # Fields at the very top, such as :orphan:, are settings.
    lines = [*map(str.rstrip, without_options(text).expandtabs().splitlines()), ""]
    paragraph: list[str] = []
    at = 0
    while at < len(lines):
        line, at = lines[at], at + 1
        item, is_markup = _ITEM.match(line), _COMMENT.match(line)
        if line and not (item or is_markup or _RULE.fullmatch(line) or _BORDER.fullmatch(line)):
            paragraph.append(line)
            continue
        words = " ".join(_plain(" ".join(paragraph), names).split())
        if len(paragraph) == 1 and _RULE.fullmatch(line):
            yield Block(words, 2, "-".join(re.findall(r"\w+", words.lower())), at - 1)
        elif words.endswith("::"):
            yield Block(re.sub(r"(^| )::$|:$", "", words))
            if not line:
                body, at = _indented(lines, at, paragraph[-1])
                yield Block(body)
        else:
            yield Block(words)
        opening = f"{item[1] or ''} {line[item.end() :]}" if item else ""
        paragraph = [opening.replace(" | ", " ").rstrip("|")] if item else []
        directive = _DIRECTIVE.match(line)
        name, argument = directive.groups() if directive else ("", "")
        if name and not CODE.fullmatch(name) and not UNSEEN.fullmatch(name):
            # The body is more of the same, and is read as it comes.
            paragraph = [] if WITH_SETTING.fullmatch(name) else [argument]
            while lines[at] and _OPTIONS.fullmatch(lines[at]):
                at += 1
        elif is_markup:
            body, at = _indented(lines, at, line)
            if CODE.fullmatch(name):
                yield Block(dedent(without_options(body)))


def _indented(lines: list[str], start: int, above: str) -> tuple[str, int]:
    """The lines from `start` that are indented more than `above`, and the number of the next."""
    margin, end = " " * (len(above) - len(above.lstrip()) + 1), start
    while end < len(lines) - 1 and (not lines[end] or lines[end].startswith(margin)):
        end += 1
    return dedent("\n".join(lines[start:end])), end


def _plain(text: str, names: dict[str, str]) -> str:
    def shown(found: re.Match[str]) -> str:
        if name := found["name"]:
            return _plain(names[name], {}) if name in names else name
        words = found[found.lastgroup] if found.lastgroup else ""
        return role_text(words) if found.lastgroup in ("role", "link") else words

    return _INLINE.sub(shown, text)

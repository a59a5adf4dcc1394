"""The paragraphs and headings of reStructuredText, and what Sphinx's directives and roles show.

It is read line by line. Docutils knows none of Sphinx's markup, and its time grows with the square
of a paragraph's length.
"""

import re
from collections.abc import Iterator
from textwrap import dedent

from gistmap.io.documents.document import Block
from gistmap.io.documents.html import html_blocks

# Kinds of directive: those that hold code, show nothing, or have a setting for an argument.
CODE = re.compile(r"code(-block|-cell)?|doctest|math|sourcecode|testcode|testoutput")
UNSEEN = re.compile(
    r"autosummary|contents|(current)?module|default-\w+|graphviz|highlight|(literal)?include|index"
    r"|mermaid|meta|\w+author|raw|role|tabularcolumns|testcleanup|testsetup|toctree|todo"
)
WITH_SETTING = re.compile(r"container|figure|grid|ifconfig|image|only|rst-class")
OPTION = re.compile(r"[ \t]*:[\w-]+:(\s|$)")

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


def is_rst(text: str) -> bool:
    """Some Sphinx projects name their sources .txt."""
    return bool(re.search(r"(?m)^\.\. (?:[\w:-]+::|_[^:\n]+:)|(?<!\w):(?:ref|doc):`", text))


def role_text(content: str) -> str:
    """A cross-reference's words: the title of "title <target>", and the last name of "~a.b.c"."""
    title, _, target = content.rpartition("<")
    if title.strip() and target.endswith(">"):
        return title.strip()
    return content.rpartition(".")[2].lstrip("~") if content[:1] == "~" else content.lstrip("!.")


def without_options(body: str) -> str:
    """A directive's body, with blank lines in place of the options at its top."""
    lines = body.split("\n")
    count = next((at for at, line in enumerate(lines) if not OPTION.match(line)), len(lines))
    return "\n" * count + "\n".join(lines[count:])


def rst_blocks(text: str) -> Iterator[Block]:
    names = dict(re.findall(r"(?m)^ *\.\. \|([^|\n]+)\| +replace:: +(.*)", text))
    lines = [*(line.rstrip() for line in text.expandtabs().splitlines()), ""]
    paragraph: list[str] = []
    # Fields at the very top, such as :orphan:, are settings.
    at = next(at for at, line in enumerate(lines) if not OPTION.match(line))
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
        paragraph = (
            [f"{item[1] or ''} {line[item.end() :]}".replace(" | ", " ").rstrip("|")]
            if item
            else []
        )
        directive = _DIRECTIVE.match(line)
        name, argument = directive.groups() if directive else ("", "")
        if name and not CODE.fullmatch(name) and not UNSEEN.fullmatch(name):
            # The body is more of the same, and is read as it comes.
            paragraph = [] if WITH_SETTING.fullmatch(name) else [argument]
            while OPTION.match(lines[at]):
                at += 1
        elif is_markup:
            body, at = _indented(lines, at, line)
            if CODE.fullmatch(name):
                yield Block(dedent(without_options(body)))
            elif name == "raw" and "html" in argument:
                yield from html_blocks(without_options(body))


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
        reference = found["role"] or found["link"]
        return (
            role_text(reference) if reference else found[found.lastgroup] if found.lastgroup else ""
        )

    return _INLINE.sub(shown, text)

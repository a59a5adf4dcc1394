"""The text of HTML and Markdown, with its headings."""

import re
from functools import cache
from html.parser import HTMLParser
from typing import Any

from gistmap.files import limits
from gistmap.files.document import Document
from gistmap.files.prose import Prose, too_deep

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | frozenset(
    """address article aside blockquote body br caption dd details div dl dt fieldset figcaption
    figure footer form header hr legend li main nav ol option p pre section summary table title tr
    ul""".split()
)
_UNSEEN = {"script", "style", "template", "noscript", "svg", "nav", "iframe", "select", "xml"}
_VOID = {"br", "hr", "img", "input", "link", "meta", "source", "wbr"}
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(\s*[\w-]+ ?[:=].*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S
)


def read_html(name: str, html: str, title: str | None = None) -> Document:
    parser = _Paragraphs()
    parser.feed(html)
    parser.close()
    parser.end_paragraph()
    first = {tag: text for tag, text in reversed(parser.paragraphs) if text.strip()}
    title = title or first.get("h1") or first.get("title")
    prose = Prose(name, title and " ".join(title.split()))
    has_body = any(tag != "title" for tag in first)
    if title and has_body and "h1" not in first:
        prose.add(title, is_heading=True)
    for tag, text in parser.paragraphs:
        if tag != "title":
            prose.add(text, tag in _HEADINGS)
    return prose.document()


def read_markdown(name: str, text: str) -> Document:
    title, text = None, re.sub(r"\r{0,2}\n|\r", "\n", text)
    if matter := _FRONT_MATTER.match(text):
        text = text[matter.end() :]
        if line := re.search(r"(?mi)^title ?[:=](.+)", matter[2]):
            title = line[1].strip(" \"'")
    parser = _markdown()
    tokens = parser.parse(text)
    # Past its own limit the parser would drop text without a word.
    if any(token.level >= limits.NESTING - 1 for token in tokens):
        raise too_deep()
    return read_html(name, parser.renderer.render(tokens, parser.options, {}), title)


def declared_encoding(start: bytes) -> str | None:
    found = re.search(rb"(?i)<(?:meta|\?xml)[^>]+(?:charset|encoding)\s*=\s*[\"']?([\w-]+)", start)
    return found[1].decode().lower() if found else None


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": limits.NESTING})
    return parser.enable(["table", "strikethrough"])


class _Paragraphs(HTMLParser):
    """Collects the visible text in `paragraphs`, each with the tag that gives it a role."""

    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[tuple[str, str]] = []
        self._pieces: list[str] = []
        self._role = ""
        # The unseen element that is open: its tag, its depth in its like, and the text before it.
        # Its text is taken back when it closes, so one that is never closed hides nothing.
        self._unseen: tuple[str, int, list[str], str] | None = None
        self._depth = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCKS and not (tag == "br" and self._role in _HEADINGS):
            self.end_paragraph()
        elif tag in ("td", "th", "br"):
            self._pieces.append(" ")
        if self._unseen:
            self._depth += tag == self._unseen[0]
        elif tag not in _VOID and (tag in _UNSEEN or _is_unseen(dict(attrs))):
            self._unseen = tag, len(self.paragraphs), self._pieces.copy(), self._role
            self._depth = 1
        if tag in _HEADINGS or tag in ("pre", "title"):
            self._role = tag
        elif tag == "p":
            self._role = ""

    def handle_endtag(self, tag: str) -> None:
        if self._unseen and tag == self._unseen[0]:
            self._depth -= 1
            if not self._depth:
                _, count, self._pieces, self._role = self._unseen
                del self.paragraphs[count:]
                self._unseen = None
        if tag in _BLOCKS:
            self.end_paragraph()
        if tag == self._role:
            self._role = ""

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem or self.cdata_elem not in _UNSEEN:
            self._pieces.append(data)

    def end_paragraph(self) -> None:
        text = "".join(self._pieces)
        if text.strip():
            self.paragraphs.append(
                (self._role, text if self._role == "pre" else " ".join(text.split()))
            )
        self._pieces = []


def _is_unseen(attributes: dict[str, str | None]) -> bool:
    """Menus, and a heading's link to itself. Collapsed sections are content, and stay."""
    classes = (attributes.get("class") or "").split()
    return attributes.get("role") == "navigation" or "headerlink" in classes

"""The text of HTML and Markdown, with its headings."""

import re
from collections import Counter
from functools import cache
from html.parser import HTMLParser
from typing import Any

from gistmap.files import limits
from gistmap.files.documents.builder import DocumentBuilder, too_deep
from gistmap.files.documents.document import Document

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCK_TAGS = """address article aside blockquote body br caption dd details div dl dt fieldset
    figcaption figure footer form header hr legend li main nav ol option p pre section summary table
    title tr ul"""
_BLOCKS = _HEADINGS.union(_BLOCK_TAGS.split())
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
    paragraphs = parser.paragraphs
    # Around its main part, a help centre repeats the same banner, links and footer on each page.
    if main := paragraphs[parser.main_start : parser.main_end]:
        names = [each for each in paragraphs[: parser.main_start] if each[0] in ("title", "h1")]
        has_h1 = any(tag == "h1" for tag, _ in main)
        paragraphs = [each for each in names if each[0] == "title" or not has_h1] + main
    first = dict(reversed(paragraphs))
    title = title or first.get("h1") or first.get("title")
    builder = DocumentBuilder(name, title and " ".join(title.split()))
    has_body = any(tag != "title" for tag in first)
    if title and has_body and "h1" not in first:
        builder.add(title, is_heading=True)
    for tag, text in paragraphs:
        if tag != "title":
            builder.add(text, tag in _HEADINGS)
    return builder.document()


def read_markdown(name: str, text: str) -> Document:
    title, text = None, re.sub(r"\r{0,2}\n|\r", "\n", text).replace("\xa0", " ")
    if matter := _FRONT_MATTER.match(text):
        text = text[matter.end() :]
        if line := re.search(r"(?mi)^title ?[:=](.+)", matter[2]):
            title = line[1].strip(" \"'")
    parser = _markdown()
    tokens = parser.parse(text)
    # Past its own limit the parser would drop text without a word.
    if any(token.level >= limits.NESTING - 1 for token in tokens):
        raise too_deep()
    for token in tokens:
        _keep_bare_tags(token.children or [])
    return read_html(name, parser.renderer.render(tokens, parser.options, {}), title)


def _keep_bare_tags(inline: list[Any]) -> None:
    """A tag that its paragraph never closes is a word: `<name>`, or "the <script> tag".

    As markup it would vanish, and some would take the rest of the file with them.
    """
    tags = [token for token in inline if token.type == "html_inline"]
    written = {token.content.lower() for token in tags}
    for token in tags:
        bare = re.fullmatch(r"<([\w-]+)>", token.content.lower())
        if bare and bare[1] not in {*_VOID, "li", "p"} and f"</{bare[1]}>" not in written:
            token.type = "text"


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
        self.main_start = 0
        self.main_end: int | None = None
        self._open: Counter[str] = Counter()
        # An element is known by its tag and by how many of its like are open.
        self._main: tuple[str, int] | None = None
        self._unseen: tuple[str, int] | None = None
        # An unseen element's text is taken back when it closes. One left open hides nothing.
        self._before_unseen = 0, self._pieces, 0, ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCKS and not (tag == "br" and self._role in _HEADINGS):
            self.end_paragraph()
        elif tag in ("td", "th", "br", "button"):
            self._pieces.append(" ")
        self._open[tag] += 1
        attributes = dict(attrs)
        if self._unseen or tag in _VOID:
            pass
        elif tag in _UNSEEN or _is_unseen(attributes):
            self._unseen = tag, self._open[tag]
            self._before_unseen = len(self.paragraphs), self._pieces, len(self._pieces), self._role
        elif not self._main and (tag == "main" or attributes.get("role") == "main"):
            if self.main_end is None:
                self.main_start = len(self.paragraphs)
            self._main, self.main_end = (tag, self._open[tag]), None
        if tag in _HEADINGS or tag in ("pre", "title"):
            self._role = tag
        elif tag == "p":
            self._role = ""

    def handle_endtag(self, tag: str) -> None:
        element = tag, self._open[tag]
        self._open[tag] -= 1
        if element == self._unseen:
            paragraphs, self._pieces, pieces, self._role = self._before_unseen
            del self.paragraphs[paragraphs:], self._pieces[pieces:]
            self._unseen = None
        if tag in _BLOCKS:
            self.end_paragraph()
        if element == self._main:
            self._main, self.main_end = None, len(self.paragraphs)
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
    return attributes.get("role") == "navigation" or bool({"headerlink", "hash-link"} & {*classes})

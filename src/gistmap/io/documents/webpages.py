"""The article in a saved web page, and its own title, without the site around it.

A page's landmarks (`main`, `nav`, `footer`) say which is which. Where it has none, the other pages
do: what most of them repeat before and after their own text is the site's template.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gistmap.io.documents.document import Block, Document, Unreadable, document_of
from gistmap.io.documents.html import blocks_of, parse_html

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_NAVIGATION = "nav, footer, [role=navigation], [role=contentinfo], [role=search], [role$=dialog]"
_SURROUNDINGS = "header, aside, [role=banner], [role=complementary]"
# Classes and ids that pages use in place of those elements.
_NAVIGATION_NAME = re.compile(
    r"(?i)(\w+[-_])?(breadcrumbs?|footer|navbar|navigation|skip[-_]?link)"
    r"|.*(cookie|consent|gdpr).*(banner|bar|consent|dialog|message|modal|notice|popup).*"
)
_SURROUNDINGS_NAME = re.compile(
    r"(?i)((global|left|main|right|site|top)[-_]?)?(consent|cookies?|header|menu|nav|sidebar)"
)
_HOME = re.compile(r"(https?://[^/]+)?/?|(\.\.?/)*(index\.\w+)?")
_TITLE_SEPARATOR = re.compile(r" (?:[-|–—·•»:]|::) ")
_TEMPLATE_START = re.compile(r"\s*\{(#|%-? *(extends|from|import|macro)\b)")
_TEMPLATE_CODE = re.compile(r"\{[%{#][^{}]*[%}#]\}")


class WebPage(NamedTuple):
    """`is_marked` says that the page itself set `blocks` apart as its main content."""

    name: str
    blocks: list[Block]
    is_marked: bool
    window_title: str
    top_headings: list[str]
    site_names: set[str]


class SiteTemplate(NamedTuple):
    """The names and the paragraphs that most of a site's pages share."""

    names: set[str]
    paragraphs: set[str]


def read_page(name: str, html: str) -> WebPage:
    root = parse_html(html)
    if _TEMPLATE_START.match(html) or _is_template(root):
        raise Unreadable("a site's template")
    title = root.css_first("title:not(svg title)")
    window_title = _text(title) if title is not None else ""
    site_names = {
        each.attributes.get("content") or "" for each in root.css("[property='og:site_name']")
    }
    outer_headings = root.css("h1:not(article h1, main h1)")
    site_names |= {_text(each) for each in outer_headings if _is_logo(each)}
    top_headings = [block.text for each in root.css("h1") for block in blocks_of(each)]
    _remove(root, _NAVIGATION, _NAVIGATION_NAME)
    if (content := _main_content(root)) is None:
        _remove(root, _SURROUNDINGS, _SURROUNDINGS_NAME)
    blocks = [each for each in blocks_of(content or root) if each.text not in site_names]
    if not blocks:
        raise Unreadable("empty")
    return WebPage(name, blocks, content is not None, window_title, top_headings, site_names)


def site_template(pages: Sequence[WebPage]) -> SiteTemplate:
    # Copies and versions of one page share everything, so they count once.
    distinct = {
        (page.window_title, *[block.text for block in page.blocks if block.level][:3]): page
        for page in pages
    }.values()
    names = [{*_TITLE_SEPARATOR.split(page.window_title), *page.top_headings} for page in distinct]
    texts = [{block.text for block in page.blocks} for page in distinct if not page.is_marked]
    return SiteTemplate(_in_most(names), _in_most(texts))


def article(page: WebPage, site: SiteTemplate) -> Document:
    blocks = page.blocks
    if not page.is_marked:
        shared = [at for at, block in enumerate(blocks) if block.text in site.paragraphs]
        own = [at for at, it in enumerate(blocks) if not (it.is_link or it.text in site.paragraphs)]
        if own:
            # Links that differ from page to page, such as "Next", stand among the shared lines.
            start = max((at + 1 for at in shared if at < own[0]), default=0)
            blocks = blocks[start : next((at for at in shared if at > own[-1]), None)]
    title = _title(page, blocks, page.site_names | site.names)
    return document_of(page.name, blocks, title)


def _title(page: WebPage, blocks: list[Block], site_names: set[str]) -> str | None:
    pieces = _TITLE_SEPARATOR.split(page.window_title)
    headings = [block.text for block in blocks if block.level]
    own_pieces = [piece for piece in pieces if piece not in site_names]
    candidates = [
        *(block.text for block in blocks if block.level == 1 and block.text in pieces[:1]),
        *(block.text for block in blocks if block.level == 1),
        *(heading for heading in headings if heading in pieces),
        page.window_title if own_pieces == pieces else " - ".join(own_pieces),
        *page.top_headings,
        *headings,
    ]
    return next((each for each in candidates if each and each not in site_names), None)


def _main_content(root: "LexborNode") -> "LexborNode | None":
    """The page's one article, or else its main element. A short article is a teaser."""
    main = max(root.css("main, [role=main]"), key=_length, default=None)
    if main is not None and not _length(main):
        main = None
    around = main or root
    articles = around.css("article:not(article article)")
    titled = [each for each in articles if each.css_first("h1") is not None]
    if len(titled) == 1:
        return titled[0]
    return articles[0] if len(articles) == 1 and _holds_most(articles[0], _length(around)) else main


def _remove(root: "LexborNode", selector: str, names: re.Pattern[str]) -> None:
    """Take out these elements, but not one that was left open, or a section on such a subject."""
    total = _length(root)
    named = [
        each
        for each in root.css("div, ul, ol, table, td, p, a")
        if any(map(names.fullmatch, [each.id or "", *(each.attributes.get("class") or "").split()]))
        and not each.css_matches(".section")
    ]
    for each in [*root.css(selector), *named]:
        is_wrapper = _holds_most(each, total) and _holds_most_prose(each, root)
        if not is_wrapper and each.css_first("main, [role=main]") is None:
            each.decompose(recursive=False)


def _holds_most(node: "LexborNode", total: int) -> bool:
    return _length(node) > total / 2


def _holds_most_prose(node: "LexborNode", root: "LexborNode") -> bool:
    """A menu or a notice can be longer than a short article, but leaves that article outside."""
    inside, whole = (
        sum(not (block.is_link or block.level) for block in blocks_of(each))
        for each in (node, root)
    )
    return inside > 0.9 * whole


def _is_logo(heading: "LexborNode") -> bool:
    """Whether the heading is a link to the site's home page."""
    link = heading.css_first("a[href]") or heading.parent
    target = link.attributes.get("href") if link is not None else None
    return bool(target and _HOME.fullmatch(target) and link and _text(link) == _text(heading))


def _is_template(root: "LexborNode") -> bool:
    """Whether much of the page is Jinja or its like. An article on those sets them as code."""
    if "{%" not in (text := root.text()) and "{{" not in text:
        return False
    statements = _TEMPLATE_CODE.findall(text)
    quoted = {it for each in root.css("pre, code") for it in _TEMPLATE_CODE.findall(each.text())}
    code = [each for each in statements if each not in quoted]
    has_logic = any(each.startswith("{%") for each in code)
    return sum(map(len, code)) > (0.1 if has_logic else 0.5) * _length(root)


def _in_most(pages: Sequence[Iterable[str]]) -> set[str]:
    counts = Counter(text for page in pages for text in page)
    return {text for text, count in counts.items() if count > max(1, len(pages) / 2)}


def _text(node: "LexborNode") -> str:
    return " ".join(node.text().split())


def _length(node: "LexborNode") -> int:
    return sum(len(block.text) for block in blocks_of(node))

"""The paragraphs and headings of HTML as its reader sees them, and the article in a web page.

Confluence's storage format is HTML with elements of its own, and is read here too.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gistmap.feedback import inform, listing
from gistmap.io.documents.document import Block, Document, Unreadable, titled

TEMPLATE = "a site's template"
VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_WHOLE = {*_HEADINGS, "pre", "ac:plain-text-body"}
_BLOCK_TAGS = """address article aside blockquote body br caption center dd details div dl dt
    fieldset figcaption figure footer form header hr legend li main nav ol p section summary table
    tr ul ac:layout-cell ac:parameter ac:rich-text-body ac:task"""
_UNSEEN_TAGS = """audio canvas datalist dialog head iframe noscript rp rt script select style svg
    template title video xml ac:adf-attribute ac:adf-fallback ac:placeholder ac:task-id
    ac:task-status ac:task-uuid"""
_BLOCKS, _UNSEEN = _WHOLE.union(_BLOCK_TAGS.split()), set(_UNSEEN_TAGS.split())
_SPACED = {"td", "th", "button", "label", "ac:structured-macro"}
_NOT_SHOWN = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_EXPANDABLE = re.compile(r"(?i)accordion|answer|collaps|expand|faq|panel|region|\btab|until-found")
_TAG = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<(/?)([a-zA-Z][\w:-]*+)([^<>]*+)>", re.DOTALL)
_CLOSES_ITSELF = {*VOID, "dd", "dt", "li", "option", "p", "td", "th", "tr"}

_NAVIGATION = """nav, footer, [role=navigation], [role=contentinfo], [role=search], [role$=dialog],
    #footer, .footer, .site-footer, .navbar, .navigation, .skip-link, [class*=breadcrumb i],
    [class*=cookie i]:is([class*=banner i], [class*=consent i], [class*=notice i])"""
_SURROUNDINGS = """header, aside, [role=banner], [role=complementary],
    #header, .site-header, #menu, .menu, #nav, .nav, #sidebar, .sidebar"""
_TITLE_SEPARATOR = re.compile(r" (?:[-|–—·•»:]|::) ")
# Jinja and its like. An article on those sets them as code.
_JINJA = re.compile(r"(?s)<(pre|code)\b.*?(?:</\1>|\Z)|(\{%[^{}]*%\})")


class WebPage(NamedTuple):
    """`is_marked` says that the page itself set `blocks` apart as its main content."""

    name: str
    blocks: list[Block]
    is_marked: bool
    window_title: list[str]


def html_text(html: str) -> str:
    """The text of a piece of HTML, a paragraph a line."""
    return "\n".join(block.text for block in html_blocks(html))


def html_blocks(html: str) -> list[Block]:
    return blocks_of(parse_html(html))


def parse_html(html: str) -> LexborNode:
    """Parse it as HTML5, with XML's CDATA and empty elements spelt out first.

    Absurdly deep elements are flattened, as in browsers: the parser's time grows with the square.
    """
    depths: Counter[str] = Counter()

    def rewritten(found: re.Match[str]) -> str:
        data, closes, name, rest = found.groups()
        if name is None or (tag := name.lower()) in _CLOSES_ITSELF:
            return found[0] if name else escape(data)
        if rest[-2:] in ("/", " /", '"/', "'/", "\n/"):
            return f"<{name}{rest[:-1]}></{name}>"
        depth = depths[tag] + (not closes)
        depths[tag] = max(depth - bool(closes), 0)
        return found[0] if depth <= 200 else "<br>" * (tag in _BLOCKS)

    return LexborHTMLParser(_TAG.sub(rewritten, html)).css("html")[0]


def blocks_of(root: LexborNode) -> list[Block]:
    blocks: list[Block] = []
    pieces: list[str] = []
    # The heading or preformatted element that is open. Its inner blocks don't end it.
    whole: LexborNode | None = None
    linked = links = 0
    stack = [(root, True)]
    while stack:
        node, opens = stack.pop()
        if node.is_text_node:
            pieces.append(node.text_content or "")
            linked += len(pieces[-1].strip()) if links else 0
            continue
        if opens and node is not root and (not node.is_element_node or _is_unseen(node)):
            continue
        if opens:
            stack += [(node, False), *[(it, True) for it in node.iter(include_text=True)][::-1]]
        if (tag := node.tag) == "a":
            links += ("href" in node.attributes) * (1 if opens else -1)
        elif tag in _BLOCKS and (whole is None or node.mem_id == whole.mem_id):
            blocks += _block("".join(pieces), whole, linked)
            pieces, linked, whole = [], 0, node if opens and tag in _WHOLE else None
        elif tag in _BLOCKS or tag in _SPACED:
            pieces.append(" " if tag in _SPACED else "\n")
        elif opens and tag in ("time", "ac:link") and not node.text().strip():
            shown = next(node.iter(), node).attributes
            pieces.append(shown.get("ri:content-title") or shown.get("datetime") or "")
    return blocks + _block("".join(pieces), whole, linked)


def _is_unseen(node: LexborNode) -> bool:
    tag, attributes = node.tag, node.attributes
    if tag == "ac:parameter":
        return attributes.get("ac:name") not in ("title", "key")
    # A heading's link to itself shows as a sign.
    is_sign = tag == "a" and node.text(deep=False).strip() in ("#", "¶", "§", "🔗", "\uf0c1")
    if is_sign or tag in _UNSEEN:
        return True
    if "hidden" not in attributes and not _NOT_SHOWN.search(attributes.get("style") or ""):
        return False
    # A click shows a tab, or the answer under a question.
    before = node.prev.prev if node.prev and node.prev.is_text_node else node.prev
    is_answer = before is not None and before.tag in {*_HEADINGS, "button", "dt"}
    return not (is_answer or tag == "body" or _EXPANDABLE.search(str([*attributes.values()])))


def _block(text: str, whole: LexborNode | None, linked: int) -> list[Block]:
    if not (text := text.replace("\xad", "").replace("\u200b", "").strip()):
        return []
    if whole is None:
        return [Block(text := " ".join(text.split()), is_link=linked > len(text) / 2)]
    if whole.tag not in _HEADINGS:
        return [Block(text)]
    level, line = int(str(whole.tag)[1]), whole.attributes.get("data-line") or ""
    return [Block(" ".join(text.split()), level, whole.id, int(line) if line.isdecimal() else None)]


def read_page(name: str, html: str) -> WebPage:
    """The page's one article, or else its main element, or else all but its surroundings."""
    root = parse_html(html)
    if sum(len(code) for _, code in _JINJA.findall(html)) > len(root.text()) / 20:
        raise Unreadable(TEMPLATE)
    title = "".join(" ".join(it.text().split()) for it in root.css("title:not(svg title)")[:1])
    _remove(root, _NAVIGATION)
    main = max(filter(_length, root.css("main, [role=main]")), key=_length, default=None)
    articles = (main or root).css("article:not(article article)")
    # A short article without a top heading is a teaser.
    is_whole = len(articles) == 1 and _length(articles[0]) > _length(main or root) / 2
    own = [each for each in articles if is_whole or each.css_first("h1")]
    if not (content := own[0] if len(own) == 1 else main):
        _remove(root, _SURROUNDINGS)
    if not (blocks := blocks_of(content or root)):
        raise Unreadable("empty")
    return WebPage(name, blocks, bool(content), _TITLE_SEPARATOR.split(title))


def articles_of(pages: Sequence[WebPage]) -> Iterable[Document]:
    """Where pages don't mark their articles, what most of them repeat around those is left out."""
    # Copies and versions of one page share everything, so they count once.
    keys = ((*it.window_title, *[b.text for b in it.blocks if b.level][:3]) for it in pages)
    distinct = dict(zip(keys, pages, strict=True)).values()
    site_names = _in_most([page.window_title for page in distinct])
    unmarked = [[block.text for block in page.blocks] for page in distinct if not page.is_marked]
    if template := _in_most(unmarked):
        examples = listing((text[:40] for text in sorted(template)), 3)
        inform(f"Left out what most web pages repeat around their articles: {examples}.")
    for name, blocks, is_marked, window_title in pages:
        own = [at for at, it in enumerate(blocks) if not (it.is_link or it.text in template)]
        if own and not is_marked:
            # Links that differ from page to page, such as "Next", stand among the shared lines.
            shared = [at for at, block in enumerate(blocks) if block.text in template]
            start = max((at + 1 for at in shared if at < own[0]), default=0)
            blocks = blocks[start : next((at for at in shared if at > own[-1]), None)]
        tops, headings = ([it.text for it in blocks if 0 < it.level <= most] for most in (1, 6))
        in_window = " - ".join(it for it in window_title if it not in site_names)
        titles = [*(it for it in window_title[:1] if it in headings), *tops, in_window, *headings]
        yield titled(name, blocks, next((it for it in titles if it and it not in site_names), None))


def _remove(root: LexborNode, selector: str) -> None:
    """Take out these elements, but not one that was left open, and so holds the page's prose."""

    def prose(node: LexborNode) -> int:
        return sum(not (block.is_link or block.level) for block in blocks_of(node))

    most = 0.9 * prose(root)
    for each in root.css(selector):
        if prose(each) <= most and not each.css_first("main, [role=main]"):
            each.decompose(recursive=False)


def _in_most(pages: Sequence[Iterable[str]]) -> set[str]:
    counts = Counter(text for page in pages for text in set(page))
    return {text for text, count in counts.items() if count > max(1, len(pages) / 2)}


def _length(node: LexborNode) -> int:
    return sum(len(block.text) for block in blocks_of(node))

"""The paragraphs and headings of HTML, as its reader sees them.

Confluence's storage format is HTML with elements of its own, and is read here too.
"""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

from gistmap.io.documents.document import Block

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
_PREFORMATTED = {"pre", "ac:plain-text-body"}
_BLOCK_TAGS = """address article aside blockquote body br caption center dd details div dl dt
    fieldset figcaption figure footer form header hr legend li main nav ol p section summary table
    tr ul ac:layout-cell ac:parameter ac:rich-text-body ac:task"""
_BLOCKS = HEADINGS.union(_PREFORMATTED, _BLOCK_TAGS.split())
_SPACED = {"td", "th", "br", "button", "label", "ac:structured-macro"}
_UNSEEN_TAGS = """audio canvas datalist dialog head iframe noscript rp rt script select style svg
    template title video xml ac:adf-attribute ac:adf-fallback ac:placeholder ac:task-id
    ac:task-status ac:task-uuid"""
_UNSEEN = set(_UNSEEN_TAGS.split())
_NOT_SHOWN = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_EXPANDABLE = re.compile(r"(?i)accordion|answer|collaps|expand|faq|panel|region|\btab|until-found")

_TAG = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<(/?)([a-zA-Z][\w:-]*+)([^<>]*+)>", re.DOTALL)
_CLOSES_ITSELF = {*VOID, "dd", "dt", "li", "option", "p", "td", "th", "tr"}
_MOST_OPEN = 200


def html_text(html: str) -> str:
    """The text of a piece of HTML, a paragraph a line."""
    return "\n".join(block.text for block in html_blocks(html))


def html_blocks(html: str) -> list[Block]:
    return blocks_of(parse_html(html))


def parse_html(html: str) -> "LexborNode":
    from selectolax.lexbor import LexborHTMLParser

    root = LexborHTMLParser(_as_html5(html)).root
    assert root is not None  # The parser supplies what a page leaves out.
    return root


def blocks_of(root: "LexborNode") -> list[Block]:
    blocks: list[Block] = []
    pieces: list[str] = []
    # The heading or preformatted element that is open. Its inner blocks don't end it.
    whole: LexborNode | None = None
    linked = links = 0
    for node, opens in _walk(root):
        tag = node.tag
        if node.is_text_node:
            pieces.append(node.text_content or "")
            linked += len(pieces[-1].strip()) if links else 0
        elif tag == "a":
            links += ("href" in node.attributes) * (1 if opens else -1)
        elif whole is not None and node.mem_id != whole.mem_id:
            pieces.append("\n" if tag in _BLOCKS else " " * (tag in _SPACED))
        elif tag in _BLOCKS:
            blocks += _block("".join(pieces), whole, linked)
            pieces, linked = [], 0
            whole = node if opens and (tag in HEADINGS or tag in _PREFORMATTED) else None
        else:
            pieces.append(_implied_text(node) if opens else " " * (tag in _SPACED))
    return blocks + _block("".join(pieces), whole, linked)


def _as_html5(html: str) -> str:
    """Spell out XML's CDATA and empty elements, which HTML5 reads as comments and opening tags.

    Elements nested absurdly deep are flattened, as browsers do: the parser's time grows with the
    square of the depth.
    """
    depths: Counter[str] = Counter()

    def rewritten(found: re.Match[str]) -> str:
        data, closes, name, rest = found.groups()
        if name is None:
            return escape(data)
        if (tag := name.lower()) in _CLOSES_ITSELF:
            return found[0]
        if rest[-2:] in ("/", " /", '"/', "'/", "\n/"):
            return f"<{name}{rest[:-1]}></{name}>"
        depth = depths[tag] + (not closes)
        depths[tag] = max(depth - bool(closes), 0)
        return found[0] if depth <= _MOST_OPEN else "<br>" * (tag in _BLOCKS)

    return _TAG.sub(rewritten, html)


def _walk(root: "LexborNode") -> Iterator[tuple["LexborNode", bool]]:
    """Each visible text, and each visible element as it opens and as it closes."""
    stack = [(root, True)]
    while stack:
        node, opens = stack.pop()
        if not opens or node.is_text_node:
            yield node, opens
        elif node.is_element_node and (node is root or not _is_unseen(node)):
            yield node, True
            stack.append((node, False))
            stack += [(child, True) for child in node.iter(include_text=True)][::-1]


def _is_unseen(node: "LexborNode") -> bool:
    attributes = node.attributes
    if node.tag == "ac:parameter":
        return attributes.get("ac:name") not in ("title", "key")
    if node.tag in _UNSEEN or (node.tag == "a" and _is_permalink(node)):
        return True
    is_hidden = "hidden" in attributes or _NOT_SHOWN.search(attributes.get("style") or "")
    return bool(is_hidden) and not _is_expandable(node)


def _is_permalink(link: "LexborNode") -> bool:
    """A heading's link to itself, which shows as a sign."""
    classes = (link.attributes.get("class") or "").split()
    return "headerlink" in classes or link.text(deep=False).strip() in ("#", "¶", "§", "🔗")


def _is_expandable(node: "LexborNode") -> bool:
    """Whether a click shows the hidden element: a tab, or the answer under a question."""
    if any(_EXPANDABLE.search(value or "") for value in node.attributes.values()):
        return True
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    return node.tag == "body" or (before is not None and before.tag in {*HEADINGS, "button", "dt"})


def _implied_text(node: "LexborNode") -> str:
    """What is shown for an element that has no text of its own."""
    if node.tag == "time" and node.child is None:
        return node.attributes.get("datetime") or ""
    if node.tag == "ac:link" and node.child is not None and not node.text().strip():
        target = next(node.iter(), node).attributes
        return target.get("ri:content-title") or target.get("ri:filename") or ""
    return " " * (node.tag in _SPACED)


def _block(text: str, element: "LexborNode | None", linked: int) -> list[Block]:
    text = text.replace("\xad", "").replace("\u200b", "")
    if not text.strip():
        return []
    if element is not None and element.tag in _PREFORMATTED:
        return [Block(text.strip())]
    text = " ".join(text.split())
    if element is None:
        return [Block(text, is_link=linked > len(text) / 2)]
    line = element.attributes.get("data-line") or ""
    level = int((element.tag or "")[1])
    return [Block(text, level, element.id or None, int(line) if line.isdecimal() else None)]

"""The paragraphs and headings of Markdown, and of the MDX, MkDocs and MyST dialects."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from gistmap.io import limits
from gistmap.io.documents.builder import Block, Unreadable, document_of, too_deep
from gistmap.io.documents.dialects import add_dialects
from gistmap.io.documents.directives import CODE, UNSEEN, shown_argument, without_options
from gistmap.io.documents.document import Document
from gistmap.io.documents.html import VOID, html_blocks, html_text
from gistmap.io.documents.rst import rst_blocks

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n((?:#.*\n|[ \t]*\n)*+[ \t]*[\w-]+ ?[:=](?s:.*?))\n(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(r"\{([\w:-]+)\}(.*)|(mdx-code-block)")
_HEADING_ID = re.compile(r"\{(?::|/\*)? ?#([\w:.-]+)[^{}]*\}$")


def markdown_text(markdown: str) -> str:
    """The text of a piece of Markdown, a paragraph a line. What nests too deep stays as it is."""
    try:
        return html_text(_as_html(markdown, is_mdx=False))
    except Unreadable:
        return markdown


def read_markdown(name: str, text: str) -> Document:
    title, url, text = None, None, re.sub(r"\r{0,2}\n|\r", "\n", text).replace("\xa0", " ")
    if matter := _FRONT_MATTER.match(text):
        # Its lines stay as blank ones, so that the others keep their numbers.
        text = "\n" * matter[0].count("\n") + text[matter.end() :]
        if line := re.search(r"(?mi)^title ?[:=](?: *[>|]-?\n)?(.+)", matter[2]):
            title = line[1].strip(" \"'")
        if line := re.search(r"(?mi)^(?:url|permalink|canonical_url|slug) ?[:=](.+)", matter[2]):
            url = line[1].strip(" \"'")
    blocks = html_blocks(_as_html(text, is_mdx=name.lower().endswith(".mdx")))
    return replace(document_of(name, _with_anchors(blocks), title), url=url)


def _as_html(text: str, is_mdx: bool, first_line: int = 1, depth: int = 0) -> str:
    parser = _parser(is_mdx)
    tokens = parser.parse(text)
    # Past its own limit the parser would drop text without a word.
    if depth > limits.NESTING or any(token.level >= limits.NESTING - 1 for token in tokens):
        raise too_deep()
    for at, token in enumerate(tokens):
        line = first_line + (token.map or [0])[0]
        if token.type == "heading_open":
            token.attrSet("data-line", str(line))
            if given := _HEADING_ID.search(tokens[at + 1].content):
                token.attrSet("id", given[1])
        elif token.type == "fence" and (directive := _DIRECTIVE.fullmatch(token.info.strip())):
            name, argument, body = directive[1] or directive[3], directive[2] or "", token.content
            if name == "eval-rst":
                html = "".join(f"<p>{escape(block.text)}</p>" for block in rst_blocks(body))
            elif name in CODE:
                html = f"<pre>{escape(without_options(body))}</pre>"
            else:
                body = f"{shown_argument(name, argument)}\n\n{without_options(body)}"
                html = "" if name in UNSEEN else _as_html(body, is_mdx, line - 1, depth + 1)
            token.type, token.content = "html_block", html
        _keep_bare_tags(token.children or [])
    return parser.renderer.render(tokens, parser.options, {})


def _keep_bare_tags(inline: list["Token"]) -> None:
    """A tag that its paragraph never closes is a word: `<name>`, or "the <script> tag".

    As markup it would vanish, and some would take the rest of the file with them.
    """
    tags = [token for token in inline if token.type == "html_inline"]
    written = {token.content.lower() for token in tags}
    for token in tags:
        bare = re.fullmatch(r"<([\w-]+)>", token.content.lower())
        if bare and bare[1] not in {*VOID, "li", "p"} and f"</{bare[1]}>" not in written:
            token.type = "text"


def _with_anchors(blocks: list[Block]) -> list[Block]:
    """Give each heading that has no id the one that GitHub and Docusaurus would."""
    seen: Counter[str] = Counter()
    for at, block in enumerate(blocks):
        if block.level and not block.anchor:
            slug = re.sub(r"[^\w -]", "", block.text.lower()).replace(" ", "-")
            blocks[at] = replace(block, anchor=f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return blocks


@cache
def _parser(is_mdx: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": limits.NESTING})
    parser.enable(["table", "strikethrough"]).use(add_dialects)
    # In MDX, indentation never means code.
    return parser.disable("code") if is_mdx else parser

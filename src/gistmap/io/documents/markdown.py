"""The paragraphs and headings of Markdown, and of the MDX, MkDocs and MyST dialects."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from gistmap.io import limits
from gistmap.io.documents.dialects import add_dialects
from gistmap.io.documents.document import (
    DRAFT,
    Block,
    Document,
    Unreadable,
    document_of,
    is_unpublished,
    too_deep,
)
from gistmap.io.documents.html import VOID, html_blocks, html_text
from gistmap.io.documents.rst import CODE, UNSEEN, WITH_SETTING, rst_blocks, without_options

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n((?>(?:#.*\n|[ \t]*\n)*)[ \t]*[\w-]+ ?[:=](?s:.*?))"
    r"\n(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
# A key of YAML or TOML with its value, which may go on in indented lines.
_FIELD = re.compile(r"(?m)^([\w-]+) ?[:=](?: *[>|][-+]?$)?(.*(?:\n[ \t].*)*)")
_DIRECTIVE = re.compile(r"\{([\w:-]+)\}(.*)|(mdx-code-block)")
_HEADING_ID = re.compile(r"\{(?::|/\*)? ?#([\w:.-]+)[^{}]*\}$")


def markdown_text(markdown: str) -> str:
    """The text of a piece of Markdown, a paragraph a line. What nests too deep stays as it is."""
    try:
        return html_text(_as_html(markdown, is_mdx=False))
    except Unreadable:
        return markdown


def read_markdown(name: str, text: str, with_drafts: bool) -> Document:
    fields, text = {}, re.sub(r"\r{0,2}\n|\r", "\n", text).replace("\xa0", " ")
    if matter := _FRONT_MATTER.match(text):
        # Its lines stay as blank ones, so that the others keep their numbers.
        text = "\n" * matter[0].count("\n") + text[matter.end() :]
        for key, value in reversed(_FIELD.findall(matter[2])):
            fields[key.lower()] = " ".join(value.split()).strip("\"'")
    if not with_drafts and any(is_unpublished(*field) for field in fields.items()):
        raise Unreadable(DRAFT)
    blocks = _with_anchors(html_blocks(_as_html(text, is_mdx=name.lower().endswith(".mdx"))))
    # Sites show the description under the title.
    if (
        blocks
        and (summary := fields.get("description"))
        and all(it.text != summary for it in blocks)
    ):
        blocks.insert(blocks[0].level == 1, Block(summary))
    url = next(filter(None, map(fields.get, ("canonical_url", "url", "permalink", "slug"))), None)
    return replace(document_of(name, blocks, fields.get("title") or None), url=url)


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
            elif CODE.fullmatch(name):
                html = f"<pre>{escape(without_options(body))}</pre>"
            else:
                argument = "" if WITH_SETTING.fullmatch(name) else argument.strip()
                body = f"{argument}\n\n{without_options(body)}"
                html = "" if UNSEEN.fullmatch(name) else _as_html(body, is_mdx, line - 1, depth + 1)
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

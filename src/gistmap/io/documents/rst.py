"""The paragraphs and headings of reStructuredText.

Docutils knows none of Sphinx's directives and roles. It hands back their source as errors, and
that is read here, so no extension has to be installed or run.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from textwrap import dedent
from typing import Any

from gistmap.io import limits
from gistmap.io.documents.builder import Block, Unreadable, document_of, too_deep
from gistmap.io.documents.directives import (
    CODE,
    UNSEEN,
    role_text,
    shown_argument,
    without_options,
)
from gistmap.io.documents.document import Document
from gistmap.io.documents.html import html_blocks

Substitutions = dict[str, Any]

_DIRECTIVE = re.compile(r"\.\. +(\|.+?\| +)?([\w:.+-]+?) ?::(?!\S)(.*)\n?")
_ROLE = re.compile(r":[\w:.+-]+:`(.+)`", re.DOTALL)
_SIGNS_OF_RST = re.compile(r"(?m)^\.\. (?:[\w:-]+::|_[^:\n]+:)|(?<!\w):(?:ref|doc):`")
_UNDERLINE = re.compile(r"(?m)^\W{3,}$")
_UNSEEN_NODES = {"comment", "footnote_reference", "label", "pending", "substitution_definition"}
_LONGEST_LINE = 100_000


def is_rst(text: str) -> bool:
    """Some Sphinx projects name their sources .txt."""
    return _SIGNS_OF_RST.search(text) is not None


def read_rst(name: str, text: str) -> Document:
    return document_of(name, rst_blocks(text))


def rst_blocks(text: str, depth: int = 0, names: Substitutions | None = None) -> list[Block]:
    from docutils.parsers.rst import Parser
    from docutils.utils import new_document

    if depth > limits.NESTING:
        raise too_deep()
    if max(map(len, text.splitlines()), default=0) > _LONGEST_LINE:
        raise Unreadable(f"past the limit of {_LONGEST_LINE:,} characters in a line")
    tree = new_document("", _settings().copy())
    try:
        # The parser's time grows with the square of a word's length, so absurd ones get a space.
        Parser().parse(re.sub(r"(?<!\S)\S{2000,}+", _in_pieces, text), tree)
    except RecursionError:
        raise too_deep() from None
    # Fields at the very top, such as :orphan:, are settings.
    if not depth and tree.children and tree[0].tagname == "field_list":
        del tree[0]
    names = {**(names or {}), **tree.substitution_defs}
    return [block for block in _blocks(tree, names, depth) if block.text.strip()]


def _in_pieces(word: re.Match[str]) -> str:
    return " ".join(word[0][at : at + 1000] for at in range(0, len(word[0]), 1000))


@cache
def _settings() -> Any:
    from docutils.frontend import get_default_settings
    from docutils.parsers.rst import Parser

    settings = get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    # A document may name other files and addresses, and none of them is opened.
    settings.file_insertion_enabled = False
    settings.syntax_highlight = "none"
    settings.line_length_limit = 8 * _LONGEST_LINE
    return settings


def _blocks(node: Any, names: Substitutions, depth: int) -> Iterator[Block]:
    from docutils.nodes import TextElement

    kind = node.tagname
    if kind in _UNSEEN_NODES or "contents" in node["classes"]:
        return
    if kind == "system_message":
        yield from _rejected(node, names, depth)
    elif kind == "raw":
        yield from html_blocks(node.astext()) if "html" in node["format"] else ()
    elif kind in ("literal_block", "doctest_block"):
        yield Block(node.astext())
    elif kind == "title" and node.parent.tagname == "section":
        # A title's line is that of its underline.
        yield Block(_text(node, names), 2, node.parent["ids"][0], node.line and node.line - 1)
    elif isinstance(node, TextElement):
        yield Block(_text(node, names))
    elif kind in ("row", "field"):
        cells = (block.text for child in node for block in _blocks(child, names, depth))
        yield Block(" ".join(cells))
    else:
        for child in node.children:
            yield from _blocks(child, names, depth)


def _text(node: Any, names: Substitutions) -> str:
    return " ".join("".join(_inline(node, names)).split())


def _inline(node: Any, names: Substitutions) -> Iterator[str]:
    if node.tagname == "#text":
        yield node.astext()
    elif node.tagname == "problematic":
        role = _ROLE.fullmatch(node.astext())
        yield role_text(role[1]) if role else node.astext()
    elif node.tagname == "substitution_reference" and node["refname"] in names:
        for child in names[node["refname"]].children:
            yield from _inline(child, {})
    elif node.tagname not in {*_UNSEEN_NODES, "raw", "system_message"}:
        for child in node.children:
            yield from _inline(child, names)


def _rejected(message: Any, names: Substitutions, depth: int) -> list[Block]:
    """The text in what the parser left out: an unknown directive, or a malformed table or title."""
    source = next((it.astext() for it in message.children if it.tagname == "literal_block"), "")
    if not (directive := _DIRECTIVE.match(source)):
        # A mere warning quotes source that was read all the same.
        return [Block(_UNDERLINE.sub("", source).strip())] if message["level"] > 2 else []
    name, body = directive[2].rpartition(":")[2], source[directive.end() :]
    body = dedent(without_options(body))
    if name in UNSEEN or directive[1]:
        return []
    if name in CODE:
        return [Block(body.strip())]
    blocks = rst_blocks(f"{shown_argument(name, directive[3])}\n{body}", depth + 1, names)
    return [replace(block, line=None) for block in blocks]

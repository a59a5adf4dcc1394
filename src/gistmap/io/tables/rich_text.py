"""The text of rich text that is stored as a tree in JSON, as Jira Cloud and ProseMirror do."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

_IN_A_CELL = r"""(?s)^\s*\{.*["']type["']\s*:\s*["']doc["']"""
# Mentions, emoji and link cards hold their words as attributes. People's names are no subject.
_ATTRIBUTES = {"emoji": "text", "status": "text", "inlineCard": "url", "blockCard": "url"}
_ATTRIBUTES |= {"expand": "title", "nestedExpand": "title"}


def as_plain(value: dict[str, Any]) -> Any:
    """A rich text's paragraphs, a line each. Any other object stays as it is."""
    if value.get("type") != "doc" or not isinstance(value.get("content"), list):
        return value
    lines = "".join(_pieces(value)).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip())


def plain_cells(cells: pl.Series) -> pl.Series:
    """The column with text in place of each rich text that was written into a cell."""
    rows = cells.str.contains(_IN_A_CELL).arg_true()
    return cells.clone().scatter(rows, list(map(_plain_cell, cells[rows]))) if len(rows) else cells


def literal(cell: str) -> Any:
    """A nested value that was written into a cell as JSON, or by pandas as Python prints it."""
    try:
        return json.loads(cell)
    except ValueError:
        return ast.literal_eval(cell.strip())


def _plain_cell(cell: str) -> str:
    try:
        value = literal(cell)
        text = as_plain(value) if isinstance(value, dict) else cell
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
    return text if isinstance(text, str) else cell


def _pieces(node: Any) -> Iterator[str]:
    if not isinstance(node, dict):
        return
    kind, children, attributes = str(node.get("type")), node.get("content"), node.get("attrs")
    edge = "\n" if isinstance(children, list) or kind in ("hardBreak", "hard_break") else ""
    yield edge + str(node.get("text") or "")
    for mark in node["marks"] if isinstance(node.get("marks"), list) else ():
        with suppress(TypeError, KeyError):
            yield f" ({mark['attrs']['href']})"
    if kind in _ATTRIBUTES and isinstance(attributes, dict):
        yield str(attributes.get(_ATTRIBUTES[kind]) or "")
    for child in children if isinstance(children, list) else ():
        yield from _pieces(child)
    yield edge

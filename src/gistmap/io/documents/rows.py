"""Documents from a table: one for each row, or one of all its rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.io.documents.document import Block, Document, Unreadable, document_of, is_unpublished
from gistmap.io.documents.html import html_blocks
from gistmap.io.tables.cells import share
from gistmap.io.tables.columns import free_text_columns, title_column
from gistmap.io.tables.options import ReadRequest, TableOptions
from gistmap.io.tables.reading import read_whole
from gistmap.io.tables.table import DataFrame
from gistmap.io.tables.texts import text_files

_TAG = re.compile(r"</(p|div|li|h[1-6]|table|ac:[\w-]+)>|<br ?/?>")
# Zendesk's `url` is an address of its API, and `html_url` the one that people open.
_URL_COLUMNS = ("html_url", "public_url", "web_url", "permalink", "url", "link", "href")


def read_rows(source: str | Path | DataFrame, options: TableOptions) -> list[Document]:
    table = next(text_files(source, None, options, of_documents=True))
    titled = title_column(table)
    has_titles = titled is not None and table.text_columns != [titled]
    titles = table.joined([titled]) if titled and has_titles else [""] * len(table.texts)
    linked = next((name for name in _URL_COLUMNS if table.has(name)), None)
    urls = table.column(linked) if linked else [""] * len(titles)
    documents = [
        Document(doc_id, text, title.strip() or None, url=url.strip() or None)
        for doc_id, text, title, url in zip(table.ids, table.texts, titles, urls, strict=True)
    ]
    # Help centres export their articles as a table with a column of HTML.
    is_html = share(_TAG.search(text) for text in table.texts if text) > 0.5
    marked = [_is_html(text, is_html) for text in table.texts]
    if any(marked):
        inform(f"{table.name}: leaving out the HTML markup of {count_of(sum(marked), 'document')}.")
        documents = [
            _from_html(it) if html else it for it, html in zip(documents, marked, strict=True)
        ]
    states = table.frame.select(pl.selectors.matches("(?i)draft|publish|hidden|archived|stat"))
    drafts = {
        doc_id
        for name in states.columns
        for doc_id, value in zip(table.ids, table.joined([name]), strict=True)
        if is_unpublished(name.lower(), value)
    }
    empty = {document.id for document in documents if not document.text.strip()}
    if len(empty) == len(documents):
        raise InputError(f"Every document in {table.name} is empty. Check --doc-column.")
    # Where none is published yet, the drafts are what is meant.
    drafts = drafts - empty if len(drafts | empty) < len(documents) else set()
    for ids, what in ((empty, "empty row"), (drafts, "unpublished row")):
        if ids:
            warn(f"Skipped {count_of(len(ids), what)} of {table.name}: {listing(sorted(ids), 50)}.")
    return [it for it in documents if it.id not in empty and it.id not in drafts]


def read_records(name: str, path: Path, column: Sequence[str], encoding: str | None) -> Document:
    """One document of a file's records, such as a reviewer's papers. Their titles are headings."""
    try:
        table = read_whole(path, ReadRequest(encoding=encoding))
        if not table.frame.height:
            raise InputError("empty")
        named = [each for wanted in column for each in table.find(wanted)]
    except InputError as error:
        raise Unreadable(str(error).rstrip(".")) from error
    titled = title_column(table)
    columns = [each for each in named or free_text_columns(table) if each != titled]
    titles, texts = (
        table.joined(names) if names else [""] * table.frame.height
        for names in ([titled] if titled else [], columns)
    )
    blocks = []
    for title, text, line in zip(titles, texts, table.lines, strict=True):
        blocks.append(Block(title, 2, line=line if table.unit == "line" else None))
        blocks += html_blocks(text) if _is_html(text) else [Block(text)]
    document = document_of(name, blocks)
    return document if table.frame.height == 1 else replace(document, title=None)


def _is_html(text: str, most_are: bool = False) -> bool:
    """An article may quote a tag, so alone it counts as HTML only if it starts with one."""
    return bool(_TAG.search(text)) and (most_are or text.lstrip().startswith("<"))


def _from_html(document: Document) -> Document:
    read = document_of(None, html_blocks(document.text))
    return replace(read, id=document.id, title=document.title or read.title, url=document.url)

"""Read documents from a folder, a single file or a table."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, stage, warn
from gistmap.io.charsets import Decoder, display_name
from gistmap.io.documents import folder
from gistmap.io.documents.document import (
    Block,
    Document,
    Unreadable,
    check_length,
    document_of,
    is_unpublished,
)
from gistmap.io.documents.html import html_blocks
from gistmap.io.documents.markdown import read_markdown
from gistmap.io.documents.pdf import read_pdf
from gistmap.io.documents.plain import read_plain
from gistmap.io.documents.rst import is_rst, rst_blocks
from gistmap.io.documents.webpages import WebPage, article, read_page, site_template
from gistmap.io.documents.word import read_word
from gistmap.io.output.atomic import InputPaths, existing
from gistmap.io.source import as_path, first_bytes, not_found, printable, unreadable_kind
from gistmap.io.tables.cells import share
from gistmap.io.tables.columns import free_text_columns, title_column
from gistmap.io.tables.reading import read_whole
from gistmap.io.tables.table import (
    DataFrame,
    HeaderOption,
    ReadRequest,
    TableOptions,
    as_list,
)
from gistmap.io.tables.texts import text_files

_TAG = re.compile(r"</(p|div|li|h[1-6]|table|ac:[\w-]+)>|<br ?/?>")
# Zendesk's `url` is an address of its API, and `html_url` the one that people open.
_URL_COLUMNS = ("html_url", "public_url", "web_url", "permalink", "url", "link", "href")


def read_documents(
    source: str | Path | DataFrame,
    *,
    column: str | Sequence[str] | None = None,
    id: str | None = None,
    by_folder: bool = False,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: HeaderOption = "auto",
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    without: InputPaths = (),
) -> list[Document]:
    """Read a folder of .txt, .md, .mdx, .rst, .html, .docx and .pdf files, one file, or a table.

    A file's id is its path in the folder. With `by_folder`, each subfolder is one document.
    `include` and `exclude` choose among the files by globs, as in .gitignore, and `without` names
    the texts' own files, should they lie in the folder. Drafts, older versions and files that can't
    be read are left out, and named in a warning. A table, or a pandas or Polars data frame, has one
    document a row, and takes the other options as `read_texts` does.
    """
    path = as_path(source) if isinstance(source, str | PathLike) and str(source) != "-" else None
    if path and not path.exists():
        raise not_found(path)
    skipped = folder.Skipped()
    if path and path.is_dir():
        files = folder.find_files(
            path, as_list(include), as_list(exclude), existing(without), skipped
        )
        files = files if by_folder else folder.newest_only(files, skipped)
    else:
        name = path or "a table"
        if by_folder:
            raise InputError(f"--by-folder needs a folder with subfolders, and {name} isn't one.")
        if include or exclude:
            warn(f"--include and --exclude choose among a folder's files, and {name} isn't one.")
        if not path or path.suffix.lower() not in folder.SUFFIXES or column:
            options = TableOptions(column=column, id=id, sheet=sheet, encoding=encoding)
            options |= TableOptions(separator=separator, header=header)
            return read_rows(source, options)
        files, include = [(folder.file_id(path.name), path)], path.name
    records = [name for name, file in files if file.suffix.lower() in folder.RECORDS]
    if records:
        inform(f"Each file of records is one document: {listing(records, 3)}.")
    if id or (column and not records):
        warn(f"{source} isn't a table, so --doc-column and --doc-id have no effect.")
    documents = _FileReader(as_list(column), as_list(include), encoding, skipped).documents(files)
    if not documents:
        lines = skipped.lines()
        found = f"Skipped {'; '.join(lines)}." if lines else f"Put {folder.KINDS} files in it."
        if not lines and (include or exclude):
            found = "Check --include and --exclude."
        raise InputError(f"{printable(str(path))} has no document that can be read. {found}")
    skipped.report(path, len(documents))
    return _by_folder(documents) if by_folder else documents


class _FileReader:
    def __init__(
        self, column: list[str], include: list[str], encoding: str | None, skipped: folder.Skipped
    ) -> None:
        Decoder("", encoding)  # An unknown encoding is the caller's error, not each file's.
        self._column, self._encoding, self._skipped = column, encoding, skipped
        self._include = include
        self._guessed: dict[str, list[str]] = defaultdict(list)

    def documents(self, files: list[tuple[str, Path]]) -> list[Document]:
        found = []
        with stage("Reading documents", len(files)) as advance:
            for name, file in files:
                try:
                    found.append(self._read(name, file))
                except Unreadable as reason:
                    self._skipped.add(name, str(reason))
                except OSError as error:
                    self._skipped.add(name, error)
                except Warning:
                    raise  # The caller has asked that warnings be errors.
                # Whatever a parser makes of one strange file, the others are still read.
                except Exception as error:
                    self._skipped.add(name, f"damaged: {type(error).__name__}")
                advance(1)
        for guess, names in self._guessed.items():
            inform(f"Read as {display_name(guess)}: {listing(names)} (--encoding overrides this).")
        site = site_template([each for each in found if isinstance(each, WebPage)])
        if site.paragraphs:
            examples = listing((text[:40] for text in sorted(site.paragraphs)), 3)
            inform(f"Left out what most web pages repeat around their articles: {examples}.")
        return [article(each, site) if isinstance(each, WebPage) else each for each in found]

    def _read(self, name: str, path: Path) -> Document | WebPage:
        suffix = path.suffix.lower()
        if not path.stat().st_size:
            raise Unreadable("empty")
        if suffix in folder.HTML:
            return read_page(name, self._decoded(name, path))
        if suffix == ".pdf":
            document = read_pdf(name, path)
        elif suffix == ".docx":
            document = read_word(name, path)
        elif suffix in folder.RECORDS:
            document = read_records(name, path, self._column, self._encoding)
        elif suffix in folder.MARKDOWN:
            is_named = folder.is_named(folder.file_id(path.name), self._include)
            document = read_markdown(name, self._decoded(name, path), with_drafts=is_named)
        else:
            text = self._decoded(name, path)
            is_marked = suffix == ".rst" or is_rst(text)
            document = document_of(name, rst_blocks(text)) if is_marked else read_plain(name, text)
        if not document.text.strip():
            raise Unreadable("empty")
        return document

    def _decoded(self, name: str, path: Path) -> str:
        check_length(path.stat().st_size // 4)
        if what := unreadable_kind(first_bytes(path, 1024)):
            raise Unreadable(what)
        decoder = Decoder(name, self._encoding)
        try:
            text = decoder.text(io.BytesIO(path.read_bytes()))
        except InputError as error:
            raise Unreadable(
                f"not {self._encoding} text" if self._encoding else "not text"
            ) from error
        check_length(len(text))
        if decoder.guess:
            self._guessed[decoder.guess].append(name)
        decoder.warn_of_loss()
        return text


def _by_folder(documents: list[Document]) -> list[Document]:
    groups: dict[str, list[Document]] = defaultdict(list)
    for document in documents:
        groups[document.id.partition("/")[0]].append(document)
    if loose := [document.id for document in documents if "/" not in document.id]:
        warn(
            f"These files are in no subfolder, so each is a document of its own: {listing(loose)}."
        )
    return [_joined(name, files) for name, files in groups.items()]


def _joined(name: str, files: list[Document]) -> Document:
    parts, start = [], 0
    for file in files:
        parts += [part._replace(start=start + part.start) for part in file.parts]
        start += len(file.text) + 1
    return Document(name, "\n".join(file.text for file in files), None, tuple(parts))


def read_rows(source: str | Path | DataFrame, options: TableOptions) -> list[Document]:
    table = next(text_files(source, None, options, of_documents=True))
    titled = title_column(table)
    has_titles = titled is not None and table.text_columns != [titled]
    titles = table.joined([titled] if titled and has_titles else [])
    urls = table.joined(next((table.find(name) for name in _URL_COLUMNS if table.has(name)), []))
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
        if is_unpublished(name, value)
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
    titles, texts = table.joined([titled] if titled else []), table.joined(columns)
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

"""Read documents from a folder, a single file or a table."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path

from gistmap.feedback import InputError, count_of, inform, listing, stage, warn
from gistmap.io.documents import folder
from gistmap.io.documents.document import Block, Document, Unreadable, check_length, document_of
from gistmap.io.documents.html import WebPage, articles_of, html_blocks, read_page
from gistmap.io.documents.markdown import read_markdown
from gistmap.io.documents.plain import read_plain
from gistmap.io.documents.word import word_blocks
from gistmap.io.output.atomic import InputPaths, existing
from gistmap.io.source import Decoder, as_path, display_name, not_found, printable, unreadable_kind
from gistmap.io.tables.columns import free_text_columns, title_column
from gistmap.io.tables.reading import read_table
from gistmap.io.tables.texts import DataFrame, TableOptions, as_list, text_files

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
    header: str | int | None = "auto",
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
    options = TableOptions(column=column, id=id, sheet=sheet, encoding=encoding)
    path = as_path(str(source)) if isinstance(source, str | Path) and str(source) != "-" else None
    if path and not path.exists():
        raise not_found(path)
    skipped, include, exclude = folder.Skipped(list), as_list(include), as_list(exclude)
    if path and path.is_dir():
        files = folder.find_files(path, include, exclude, existing(without), skipped)
        files = files if by_folder else folder.newest_only(files, skipped)
    else:
        name = path or "a table"
        if by_folder:
            raise InputError(f"--by-folder needs a folder with subfolders, and {name} isn't one.")
        if include or exclude:
            warn(f"--include and --exclude choose among a folder's files, and {name} isn't one.")
        if not path or path.suffix.lower() not in folder.SUFFIXES or column:
            return _read_rows(source, options | TableOptions(separator=separator, header=header))
        files, include = {folder.file_id(path.name): path}, [path.name]
    if records := [name for name, file in files.items() if file.suffix.lower() in folder.RECORDS]:
        inform(f"Each file of records is one document: {listing(records, 3)}.")
    if id or (column and not records):
        warn(f"{source} isn't a table, so --doc-column and --doc-id have no effect.")
    if not (documents := _read_files(files, include, options, skipped)):
        hint = "Check --include and --exclude." if include or exclude else f"Add {folder.KINDS}."
        found = " ".join(f"Skipped {line}." for line in folder.reasons(skipped)) or hint
        raise InputError(f"{printable(str(path))} has no document that can be read. {found}")
    folder.report(skipped, path, len(documents))
    return _by_folder(documents) if by_folder else documents


def _read_files(
    files: dict[str, Path], include: list[str], options: TableOptions, skipped: folder.Skipped
) -> list[Document]:
    # An unknown encoding is the caller's error, not each file's.
    Decoder("", encoding := options.get("encoding"))
    guessed: dict[str, list[str]] = defaultdict(list)

    def read(name: str, path: Path) -> Document | WebPage:
        if (suffix := path.suffix.lower()) in folder.RECORDS:
            return _read_records(name, path, as_list(options.get("column")), encoding)
        if suffix == ".pdf":
            from gistmap.io.documents.pdf import read_pdf

            return read_pdf(name, path.read_bytes())
        if suffix == ".docx":
            return document_of(name, word_blocks(name, path.read_bytes()))
        check_length(path.stat().st_size // 4)
        if what := unreadable_kind((data := path.read_bytes())[:1024]):
            raise Unreadable(what)
        text = (decoder := Decoder(name, encoding)).text(io.BytesIO(data))
        check_length(len(text := re.sub(r"\r{1,2}\n|\r", "\n", text)))
        decoder.warn_of_loss()
        if decoder.guess:
            guessed[decoder.guess].append(name)
        if suffix in folder.HTML:
            return read_page(name, text)
        if suffix in folder.MARKDOWN:
            return read_markdown(name, text, with_drafts=folder.is_named(path.name, include))
        return read_plain(name, text)

    found = {}
    with stage("Reading documents", len(files)) as advance:
        for name, file in files.items():
            try:
                each = read(name, file) if file.stat().st_size else Document(name, "")
                if isinstance(each, Document) and not each.text.strip():
                    raise Unreadable("empty")
                found[name] = each
            except (InputError, OSError) as error:
                skipped[str(getattr(error, "strerror", error)).rstrip(".")].append(name)
            except Warning:
                raise  # The caller has asked that warnings be errors.
            # Whatever a parser makes of one strange file, the others are still read.
            except Exception as error:
                skipped[f"damaged: {type(error).__name__}"].append(name)
            advance(1)
    for guess, names in guessed.items():
        inform(f"Read as {display_name(guess)}: {listing(names)} (--encoding overrides this).")
    articles = iter(articles_of([it for it in found.values() if isinstance(it, WebPage)]))
    return [next(articles) if isinstance(it, WebPage) else it for it in found.values()]


def _by_folder(documents: list[Document]) -> list[Document]:
    if loose := [document.id for document in documents if "/" not in document.id]:
        warn(f"These files are in no subfolder, so each is its own document: {listing(loose)}.")
    joined = []
    for name, group in groupby(documents, lambda document: document.id.partition("/")[0]):
        files = list(group)
        pairs = zip(files, accumulate((len(it.text) + 1 for it in files), initial=0), strict=False)
        parts = (it._replace(start=at + it.start) for file, at in pairs for it in file.parts)
        joined.append(Document(name, "\n".join(file.text for file in files), None, tuple(parts)))
    return joined


def _read_rows(source: str | Path | DataFrame, options: TableOptions) -> list[Document]:
    table = next(text_files(source, None, options, of_documents=True))
    titled = title_column(table)
    titles = table.joined([titled] if titled and table.text_columns != [titled] else [])
    urls = table.joined(next((table.find(name) for name in _URL_COLUMNS if table.has(name)), []))
    # Help centres export their articles as a table with a column of HTML.
    tagged = [bool(_TAG.search(text)) for text in table.texts if text]
    if most := sum(tagged) > len(tagged) / 2:
        inform(f"{table.name}: leaving out the documents' HTML markup.")
    documents = []
    for doc_id, text, title, url in zip(table.ids, table.texts, titles, urls, strict=True):
        read = document_of(None, html_blocks(text)) if _is_html(text, most) else Document("", text)
        named = title.strip() or read.title
        documents.append(Document(doc_id, read.text, named, read.parts, url.strip() or None))
    empty = {document.id for document in documents if not document.text.strip()}
    if len(empty) == len(documents):
        raise InputError(f"Every document in {table.name} is empty. Check --doc-column.")
    drafts = {
        doc_id
        for name in table.frame.columns
        if re.search("(?i)draft|publish|hidden|archived|stat", name)
        for doc_id, value in zip(table.ids, table.joined([name]), strict=True)
        if folder.is_unpublished(name, value)
    }
    # Where none is published yet, the drafts are what is meant.
    drafts = drafts - empty if len(drafts | empty) < len(documents) else set()
    for ids, what in ((empty, "empty row"), (drafts, "unpublished row")):
        if ids:
            warn(f"Skipped {count_of(len(ids), what)} of {table.name}: {listing(sorted(ids), 50)}.")
    return [it for it in documents if it.id not in empty and it.id not in drafts]


def _read_records(name: str, path: Path, column: Sequence[str], encoding: str | None) -> Document:
    """One document of a file's records, such as a reviewer's papers. Their titles are headings."""
    table = read_table(path, encoding=encoding)
    titled, named = title_column(table), [each for wanted in column for each in table.find(wanted)]
    texts = table.joined([each for each in named or free_text_columns(table) if each != titled])
    titles, blocks = table.joined([titled] if titled else []), []
    for title, text, line in zip(titles, texts, table.lines, strict=True):
        blocks.append(Block(title, 2, line=line if table.unit == "line" else None))
        blocks += html_blocks(text) if _is_html(text) else [Block(text)]
    document = document_of(name, blocks)
    return document if len(texts) == 1 else replace(document, title=None)


def _is_html(text: str, most_are: bool = False) -> bool:
    """An article may quote a tag, so alone it counts as HTML only if it starts with one."""
    return bool(_TAG.search(text)) and (most_are or text.lstrip().startswith("<"))

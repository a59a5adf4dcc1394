"""Read documents from a folder, a single file or a table."""

import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, stage, warn
from gistmap.files.charsets import Decoder, display_name
from gistmap.files.documents.builder import Unreadable, check_length, unwrapped
from gistmap.files.documents.document import Document, Part
from gistmap.files.documents.markup import read_html, read_markdown
from gistmap.files.documents.pdf import read_pdf
from gistmap.files.documents.word import read_word
from gistmap.files.output.folders import written_files
from gistmap.files.source import as_path, not_found, printable
from gistmap.files.tables.cells import share
from gistmap.files.tables.frames import DataFrame
from gistmap.files.tables.options import HeaderOption, ReadRequest
from gistmap.files.tables.texts import text_files

_MARKDOWN = {".md", ".markdown"}
_HTML = {".html", ".htm", ".xhtml"}
_SUFFIXES = {".txt", ".text", ".docx", ".pdf", *_MARKDOWN, *_HTML}
_CLOSING_TAG = re.compile(r"</(p|div|li|h[1-6])>")
_KINDS = ".txt, .md, .html, .docx or .pdf"
_OTHER_KIND = f"not {_KINDS}"

Skipped = dict[str, list[str]]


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
) -> list[Document]:
    """Read a folder of .txt, .md, .html, .docx and .pdf files, one such file, or a table.

    A file's id is its path in the folder. With `by_folder`, each subfolder is one document. Files
    that can't be read are named in a warning. A table, or a pandas or Polars data frame, has one
    document a row, and takes the other options as `read_texts` does.
    """
    if not isinstance(source, str | PathLike):
        if by_folder:
            raise InputError("--by-folder needs a folder with subfolders, not a data frame.")
        return _read_rows(source, column, id, ReadRequest())
    path = as_path(source)
    if str(source) != "-" and not path.exists():
        raise not_found(path)
    if by_folder and not path.is_dir():
        raise InputError(f"--by-folder needs a folder with subfolders, and {source} isn't one.")
    if str(source) == "-" or (
        not path.is_dir() and (path.suffix.lower() not in _SUFFIXES or column)
    ):
        return _read_rows(source, column, id, ReadRequest(sheet, encoding, separator, header))
    if column or id:
        warn(f"{source} isn't a table, so --doc-column and --doc-id have no effect.")
    documents = _read_files(path, encoding)
    return _by_folder(documents) if by_folder else documents


def _read_rows(
    source: str | Path | DataFrame,
    column: str | Sequence[str] | None,
    id: str | None,
    options: ReadRequest,
) -> list[Document]:
    table = next(text_files(source, None, column, id, options, "--doc-"))
    has_titles = table.has("title") and table.text_columns != table.find("title")
    titles = table.column("title") if has_titles else [""] * len(table.texts)
    texts = table.texts
    # Help centres export their articles as a table with a column of HTML.
    if share(_CLOSING_TAG.search(text) for text in texts) > 0.5:
        inform(f"{table.name}: the documents are HTML, and their markup is left out.")
        texts = [read_html("", text).text if _CLOSING_TAG.search(text) else text for text in texts]
    documents = [
        Document(doc_id, text, title.strip() or None)
        for doc_id, text, title in zip(table.ids, texts, titles, strict=True)
    ]
    empty = [document.id for document in documents if not document.text.strip()]
    if len(empty) == len(documents):
        raise InputError(f"Every document in {table.name} is empty. Check --doc-column.")
    if empty:
        warn(f"Skipped {count_of(len(empty), 'empty row')} of {table.name}: {listing(empty, 50)}.")
    return [document for document in documents if document.text.strip()]


def _read_files(path: Path, encoding: str | None) -> list[Document]:
    Decoder(path.name, encoding)  # An unknown encoding is the caller's error, not each file's.
    skipped: Skipped = defaultdict(list)
    guessed: dict[str, list[str]] = defaultdict(list)
    files = list(_walk(path, "", skipped, set())) if path.is_dir() else [(_id(path.name), path)]
    documents = []
    with stage("Reading documents", len(files)) as advance:
        for name, file in files:
            try:
                documents.append(_read_file(name, file, encoding, guessed))
            except Unreadable as reason:
                skipped[str(reason)].append(name)
            except OSError as error:
                skipped[(error.strerror or "unreadable").lower()].append(name)
            # Whatever a parser makes of one strange file, the others are still read.
            except Exception as error:
                skipped[f"damaged: {type(error).__name__}"].append(name)
            advance(1)
    for guess, names in guessed.items():
        inform(f"Read as {display_name(guess)}: {listing(names)} (--encoding overrides this).")
    reasons = [
        # A site's thousands of images needn't all be named. A document always is.
        f"{listing(names, 30 if reason == _OTHER_KIND else len(names))} ({reason})"
        for reason, names in skipped.items()
    ]
    if not documents:
        found = f"Skipped {'; '.join(reasons)}." if reasons else f"Put {_KINDS} files in it."
        raise InputError(f"{printable(str(path))} has no document that can be read. {found}")
    for line in reasons:
        warn(f"Skipped {line}.")
    return documents


def _walk(
    folder: Path, prefix: str, skipped: Skipped, above: set[Path]
) -> Iterator[tuple[str, Path]]:
    """The documents under a folder with their ids, in the same order on every system."""
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: _id(entry.name))
    except OSError as error:
        skipped[(error.strerror or "unreadable").lower()].append(prefix or folder.name)
        return
    ours, above = written_files(folder), above | {folder.resolve()}
    for entry in entries:
        name = prefix + _id(entry.name)
        if entry.name.startswith(".gistmap-"):
            continue
        if reason := _reason_to_skip(entry, above) or (entry.name in ours and "gistmap's output"):
            skipped[reason].append(name)
        elif entry.is_dir():
            yield from _walk(entry, f"{name}/", skipped, above)
        else:
            yield name, entry


def _reason_to_skip(entry: Path, above: set[Path]) -> str | None:
    if entry.name.startswith(("~$", ".~lock.")):
        return "a lock file"
    if entry.name.startswith(".") or entry.name == "__MACOSX":
        return "hidden"
    try:
        if entry.is_dir():
            return "a link to a folder above it" if entry.resolve() in above else None
        if entry.suffix.lower() not in _SUFFIXES:
            return _OTHER_KIND
        return None if entry.is_file() else "a broken link, or not an ordinary file"
    except OSError as error:
        return (error.strerror or "unreadable").lower()


def _id(name: str) -> str:
    # macOS stores accents as separate characters, and nobody types them so.
    return unicodedata.normalize("NFC", printable(name))


def _read_file(
    name: str, path: Path, encoding: str | None, guessed: dict[str, list[str]]
) -> Document:
    suffix, size = path.suffix.lower(), path.stat().st_size
    if not size:
        raise Unreadable("empty")
    if suffix == ".pdf":
        document = read_pdf(name, path)
    elif suffix == ".docx":
        document = read_word(name, path)
    else:
        check_length(size // 4)
        text = _decoded(name, path.read_bytes(), encoding, guessed)
        check_length(len(text))
        if suffix in _HTML:
            document = read_html(name, text)
        elif suffix in _MARKDOWN:
            document = read_markdown(name, text)
        else:
            document = Document(name, unwrapped(text), _first_line_title(text), (Part(0, name),))
    if not document.text.strip():
        raise Unreadable("empty")
    return document


def _decoded(name: str, data: bytes, encoding: str | None, guessed: dict[str, list[str]]) -> str:
    decoder = Decoder(name, encoding)
    try:
        text = decoder.text(io.BytesIO(data))
    except InputError as error:
        raise Unreadable(f"not {encoding} text" if encoding else "not text") from error
    if decoder.guess:
        guessed[decoder.guess].append(name)
    decoder.warn_of_loss()
    return text


def _first_line_title(text: str) -> str | None:
    """A short first line that isn't a sentence, with a blank line or an underline after it."""
    found = re.match(r"\s*([^\r\n]{0,99}[^\s.,:;]) *(\r\n|\r|\n)[ =-]*[\r\n]", text[:400])
    return found[1] if found else None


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

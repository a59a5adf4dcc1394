"""Open a file or standard input, unpack it, and tell its format from its content."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal, NamedTuple

from gistmap.errors import InputError, listing
from gistmap.io import limits
from gistmap.io.manifest import MANIFEST
from gistmap.io.output.atomic import recover

SourceKind = Literal["workbook", "web", "parquet", "spss", "mail", "text"]

ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_PACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLE_KINDS = "csv tsv json jsonl ndjson parquet xlsx xlsm xlsb xls ods sav zsav mbox eml"
TABLE_SUFFIXES = {f".{kind}" for kind in _TABLE_KINDS.split()}
# How a file starts that would otherwise pass for lines of text, or get a vaguer message.
_UNREADABLE = {
    rb"%PDF-": "a PDF",
    rb"\{\\rtf": "an RTF document",
    rb"SQLite format 3\0": "an SQLite database",
    rb"!BDN": "an Outlook archive, which a mail program can export as mbox",
    rb"From \S+ [^\n]*\r[\w-]+: ": "a mailbox with the line ends of an old Mac",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ]": "an archive to unpack",
    rb"<stata_dta>|RD[AX]\d\n|X\n\0\0\0|ARROW1\0|\x80[\2-\5]": "a data file of Stata, R or Python",
    rb"version https://git-lfs": "a pointer to a file that Git LFS hasn't fetched",
    rb"BEGIN:V(CARD|CALENDAR)": "a list of contacts or a calendar",
    rb"WEBVTT|1\r?\n\d\d:\d\d:\d\d,\d+ -->": "a file of subtitles",
    rb"(--\s+)+(MySQL|MariaDB|PostgreSQL) .*dump|(PRAGMA \w+=|BEGIN TRANSACTION;)": "an SQL dump",
    rb"\{\s*\"cells\": \[": "a Jupyter notebook",
}
_OTHER_SUFFIXES = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML", ".sql": "SQL", ".arff": "ARFF"}
# A mailbox's first line, or a block of headers with one that only mail has.
_MAIL = (
    rb"From (\S+ +\w{3},? [\w ]{6,11} \d\d:\d\d.*|\r?)\n[\w-]+:"
    rb"|(?=[\w-]+: )(?:[^\r\n].*\n)*?(?i:message-id|mime-version|received):"
)
_MOST_WRAPPERS = 3


class TableSource(NamedTuple):
    """An unpacked file on disk. `name` is for messages, and `suffix` only a hint of the format."""

    name: str
    path: Path
    suffix: str
    kind: SourceKind


@contextmanager
def open_source(source: str | Path) -> Iterator[TableSource]:
    """Yield the table at `source`, where "-" is standard input."""
    with ExitStack() as stack:

        def scratch() -> Path:
            folder = tempfile.TemporaryDirectory(prefix="gistmap-", ignore_cleanup_errors=True)
            return Path(stack.enter_context(folder)) / "table"

        name = "standard input" if str(source) == "-" else printable(Path(source).name)
        try:
            path = _on_disk(source, scratch)
            found = _unpacked(name, path, Path(source).name, scratch)
        except OSError as error:
            raise InputError(f"{name} can't be read: {error.strerror or error}.") from error
        yield found


def as_path(path: str | Path) -> Path:
    """The path with ~ for the home folder, if the system can look it up at all."""
    # Path.expanduser fails on a name that only starts with a tilde, such as ~$book.xlsx.
    found = Path(os.path.expanduser(path))  # noqa: PTH111
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            found.stat()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"The path {str(path)[:200]!r} can't be used: {reason}.") from error
    return found


def printable(name: str) -> str:
    """A file's name without the bytes that the system couldn't decode."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def not_found(path: Path) -> InputError:
    try:
        near = get_close_matches(path.name, [each.name for each in path.parent.iterdir()], 1, 0.75)
    except OSError:
        near = []
    hint = f"Did you mean {path.with_name(near[0])}?" if near else "Check the path."
    return InputError(printable(f"{path} doesn't exist. {hint}"))


def first_bytes(path: Path, count: int = 16) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def unreadable_kind(start: bytes) -> str | None:
    """What a file that starts so is, if it is neither text nor a table."""
    start = start.removeprefix(b"\xef\xbb\xbf")
    return next((what for magic, what in _UNREADABLE.items() if re.match(magic, start)), None)


def check_office_size(name: str, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook or a Word file whose XML is too large to hold. Pictures aren't read."""
    parts = [part for part in archive.infolist() if "media/" not in part.filename]
    size = sum(part.file_size for part in parts)
    limits.check_unpacked(name, size, sum(part.compress_size for part in parts))
    limits.check_office(name, size)


def _on_disk(source: str | Path, scratch: Callable[[], Path]) -> Path:
    """The file itself, or a copy of a stream, since a table is read more than once."""
    path = as_path(source)
    if not path.exists() or (path.parent / MANIFEST).exists():
        recover(path.parent)
    with ExitStack() as stack:
        if str(source) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError(
                    "Nothing is piped to standard input. Pipe a table, or name a file."
                )
            stream = sys.stdin.buffer
        elif path.is_file():
            return path
        elif not path.exists():
            raise not_found(path)
        else:
            stream = stack.enter_context(path.open("rb"))
        copy = scratch()
        shutil.copyfileobj(stream, stack.enter_context(copy.open("wb")))
    return copy


def _unpacked(name: str, path: Path, inner_name: str, scratch: Callable[[], Path]) -> TableSource:
    packed = path.stat().st_size
    for _ in range(_MOST_WRAPPERS + 1):
        start, inner = first_bytes(path), PurePosixPath(inner_name.lower())
        opener = next((it for magic, it in _PACKERS.items() if re.match(magic, start)), None)
        if opener is None and not start.startswith(ZIP):
            return TableSource(name, path, inner.suffix, _kind(name, path, inner.suffix))
        try:
            if opener:
                with opener(path) as stream:
                    path, inner_name = _copy(name, stream, scratch(), packed), inner.stem
                continue
            with zipfile.ZipFile(path) as archive:
                # Some Windows programs write backslashes in the parts' names.
                if _WORKBOOK_PARTS & {part.replace("\\", "/") for part in archive.namelist()}:
                    return TableSource(name, path, inner.suffix, "workbook")
                member = _only_table(name, archive)
                limits.check_unpacked(name, member.file_size, packed)
                with archive.open(member) as stream:
                    path, inner_name = _copy(name, stream, scratch(), packed), member.filename
        except InputError:
            raise
        except (*UNPACKING_ERRORS, ValueError) as error:
            raise InputError(
                f"{name} can't be unpacked: it is cut off, damaged or encrypted ({error}). "
                "Export or download it again."
            ) from error
    raise InputError(
        f"{name} is past the limit on nesting, {_MOST_WRAPPERS} archives in one another. Unpack it."
    )


def _copy(name: str, stream: IO[bytes], target: Path, packed: int) -> Path:
    with target.open("wb") as file:
        while piece := stream.read(1 << 20):
            file.write(piece)
            limits.check_unpacked(name, file.tell(), packed)
    return target


def _only_table(name: str, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    for part, what in (("word/document", "a Word document"), ("ppt/presentation", "a slide deck")):
        if f"{part}.xml" in archive.namelist():
            raise _not_a_table(name, what)
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not re.search(r"(^|/)(\.[^/]|__MACOSX/)", member.filename)
    ]
    tables = [it for it in files if PurePosixPath(it.filename.lower()).suffix in TABLE_SUFFIXES]
    # WhatsApp packs a chat's text with its pictures.
    texts = [it for it in files if it.filename.lower().endswith(".txt")]
    if len(found := tables or texts or files) != 1:
        held = listing(member.filename for member in found) or "no file"
        raise InputError(f"{name} holds {held}. Unpack it, and name the one table or the folder.")
    return found[0]


def _kind(name: str, path: Path, suffix: str) -> SourceKind:
    start = first_bytes(path, 1024)
    if start.startswith(OLD_OFFICE):
        return "workbook"
    if re.match(rb"PAR1(?![ -~])", start):
        return "parquet"
    if re.match(rb"\$FL[23]@", start):
        return "spss"
    if suffix == ".eml" or re.match(_MAIL, start):
        return "mail"
    if what := unreadable_kind(start) or _OTHER_SUFFIXES.get(suffix):
        raise _not_a_table(name, what)
    # In other files, a first text may well start with a tag.
    opening = (
        rb"[!?\w]" if suffix in (".xls", ".html", ".htm", ".xml") else rb"!doctype html|html|\?xml"
    )
    if re.match(rb"(?i)[\xef\xbb\xbf\xff\xfe\s]*<(?:%s)" % opening, start.replace(b"\0", b"")):
        return "web"
    return "text"


def _not_a_table(name: str, what: str) -> InputError:
    return InputError(
        f"{name} is {what}, not a table. Save the texts as CSV, as xlsx, or one to a line."
    )

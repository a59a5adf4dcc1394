"""Open a file or standard input, unpack it, tell its format from its content, and decode it."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any, NamedTuple

from gistmap.feedback import InputError, listing, warn
from gistmap.io import limits
from gistmap.io.output.atomic import MANIFEST, recover

ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_PACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ\x00": lzma}
_WORKBOOK_PART = re.compile(r"xl[/\\]workbook\.|content\.xml")
_TABLE_KINDS = "csv tsv json jsonl ndjson parquet xlsx xlsm xlsb xls ods sav zsav mbox eml"
TABLE_SUFFIXES = {f".{kind}" for kind in _TABLE_KINDS.split()}
# How a file starts that would otherwise pass for lines of text, or get a vaguer message.
_UNREADABLE = {
    rb"%PDF-": "a PDF",
    rb"\{\\rtf": "an RTF document",
    rb"SQLite format 3\0": "an SQLite database",
    rb"!BDN": "an Outlook archive, which a mail program can export as mbox",
    rb"From \S+ [^\n]*\r[\w-]+: ": "a mailbox with the line ends of an old Mac",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ]": "an archive",
    rb"<stata_dta>|RD[AX]\d\n|X\n\0\0\0|ARROW1\0|\x80[\2-\5]": "a data file of Stata, R or Python",
    rb"version https://git-lfs": "a pointer to a file that Git LFS hasn't fetched",
    rb"BEGIN:V(CARD|CALENDAR)": "a list of contacts or a calendar",
    rb"WEBVTT|1\r?\n\d\d:\d\d:\d\d,\d+ -->": "a file of subtitles",
    rb"(--\s+)+(MySQL|MariaDB|PostgreSQL) .*dump|(PRAGMA \w+=|BEGIN TRANSACTION;)": "an SQL dump",
    rb"\{\s*\"cells\": \[": "a Jupyter notebook",
}
_OTHER_SUFFIXES = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML", ".sql": "SQL", ".arff": "ARFF"}
_REMEDY = "Save the texts as CSV, as xlsx, or one to a line."
_KINDS = {
    "workbook": OLD_OFFICE + b"|" + ZIP,
    "parquet": rb"PAR1(?![ -~])",
    "spss": rb"\$FL[23]@",
    # A mailbox's first line, or a block of headers with one that only mail has.
    "mail": rb"From (\S+ +\w{3},? [\w ]{6,11} \d\d:\d\d.*|\r?)\n[\w-]+:"
    rb"|(?=[\w-]+: )(?:[^\r\n].*\n)*?(?i:message-id|mime-version|received):",
}
BLOCK_BYTES = 1 << 22
_SAMPLE_BYTES = 1 << 16
# What spreadsheets and web pages are saved in. Among all that exist, a rare one often wins when a
# file has few accents.
_ENCODINGS = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253
    cp1254 cp1255 cp1256 cp1257 cp874 cp850 cp866 mac-roman koi8-r iso8859-1 iso8859-2 iso8859-5
    iso8859-7 gb18030 big5 cp932 euc-jp cp949"""


class TableSource(NamedTuple):
    """An unpacked file on disk. `name` is for messages, and `suffix` only a hint of the format."""

    name: str
    path: Path
    suffix: str
    kind: str


@contextmanager
def open_source(source: str | Path) -> Iterator[TableSource]:
    """Yield the table at `source`, where "-" is standard input."""
    path, is_piped = as_path(source), str(source) == "-"
    name = "standard input" if is_piped else printable(path.name)
    if not path.exists() or (path.parent / MANIFEST).exists():
        recover(path.parent)
    if is_piped and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input. Pipe a table, or name a file.")
    if not is_piped and not path.exists():
        raise not_found(path)
    with ExitStack() as stack:
        try:
            # A table is read more than once, so a pipe is copied.
            if is_piped or not path.is_file():
                stream = sys.stdin.buffer if is_piped else stack.enter_context(path.open("rb"))
                path = _copy(name, stream, stack)
            path, suffix = _unpacked(name, path, Path(source), stack)
            found = TableSource(name, path, suffix.lower(), _kind(name, path, suffix.lower()))
        except (*UNPACKING_ERRORS, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or f"cut off, damaged or encrypted ({error})"
            raise InputError(f"{name} can't be read: {reason}.") from error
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


def _unpacked(name: str, path: Path, called: Path, stack: ExitStack) -> tuple[Path, str]:
    """The file that a compressed one holds, and its suffix. Any other file stays as it is."""
    start, size = first_bytes(path), path.stat().st_size
    for magic, packer in _PACKERS.items():
        if re.match(magic, start):
            stream = stack.enter_context(packer.open(path))
            return _copy(name, stream, stack, size), Path(called.stem).suffix
    archive = stack.enter_context(zipfile.ZipFile(path)) if start.startswith(ZIP) else None
    if not archive or any(map(_WORKBOOK_PART.match, archive.namelist())):
        return path, called.suffix
    files = [it for it in archive.namelist() if not re.search(r"(^|/)(\.[^/]|__MACOSX/|$)", it)]
    if {"word/document.xml", "ppt/presentation.xml"}.intersection(files):
        raise InputError(f"{name} is a Word document or a slide deck, not a table. {_REMEDY}")
    tables = [it for it in files if Path(it).suffix.lower() in TABLE_SUFFIXES]
    # WhatsApp packs a chat's text with its pictures.
    if len(found := tables or [it for it in files if it.endswith(".txt")] or files) != 1:
        held = listing(found) or "no file"
        raise InputError(f"{name} holds {held}. Unpack it, and name the one table or the folder.")
    stream = stack.enter_context(archive.open(found[0]))
    return _copy(name, stream, stack, size), Path(found[0]).suffix


def _copy(name: str, stream: IO[bytes], stack: ExitStack, packed: int = sys.maxsize) -> Path:
    folder = tempfile.TemporaryDirectory(prefix="gistmap-", ignore_cleanup_errors=True)
    with (path := Path(stack.enter_context(folder), "table")).open("wb") as file:
        while piece := stream.read(1 << 20):
            file.write(piece)
            limits.check_unpacked(name, file.tell(), packed)
    return path


def _kind(name: str, path: Path, suffix: str) -> str:
    """Which reader takes the file, judged by how it starts."""
    start = first_bytes(path, 1024)
    if kind := next((kind for kind, magic in _KINDS.items() if re.match(magic, start)), None):
        return kind
    if what := unreadable_kind(start) or _OTHER_SUFFIXES.get(suffix):
        raise InputError(f"{name} is {what}, not a table. {_REMEDY}")
    # In other files, a first text may well start with a tag.
    opening = rb"[!?\w]" if suffix in (".xls", ".html", ".xml") else rb"!doctype html|html|\?xml"
    is_web = re.match(rb"(?i)[\xef\xbb\xbf\xff\xfe\s]*<(?:%s)" % opening, start.replace(b"\0", b""))
    return "web" if is_web else "mail" if suffix == ".eml" else "text"


class Decoder:
    """Reads one file. Afterwards `guess` names its encoding, if that was detected and not UTF-8."""

    def __init__(self, name: str, encoding: str | None = None) -> None:
        self.name, self._given, self._lost = name, encoding, False
        self.guess: str | None = None
        try:
            b" ".decode(encoding or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None

    def blocks(self, file: IO[bytes]) -> Iterator[bytes]:
        """The file as UTF-8 without a byte-order mark or a last Ctrl-Z, in blocks of lines."""
        encoding = self._given or self._detected(_sample(file))
        file.seek(0)
        # Half of a surrogate pair marks each bad byte, since no sound text decodes to one.
        with io.TextIOWrapper(file, encoding, "surrogateescape", newline="") as stream:
            try:
                while text := stream.read(BLOCK_BYTES) + stream.readline():
                    # Python's csv on Windows ends a line with two carriage returns and a feed.
                    text += stream.readline() if text.endswith("\r") else ""
                    yield self._encoded(text.removeprefix("\ufeff").removesuffix("\x1a"))
            except UnicodeError as error:
                problem = f"{self.name} is cut off, or isn't {encoding} text ({error})"
                raise InputError(f"{problem}. Name its encoding with --encoding.") from error

    def text(self, file: IO[bytes]) -> str:
        return b"".join(self.blocks(file)).decode()

    def warn_of_loss(self) -> None:
        if self._lost:
            warn(f"Some bytes of {self.name} are no text and became �. Try another --encoding.")

    def _detected(self, sample: bytes) -> str:
        # Other encodings hardly ever spell a character of UTF-8 by chance, so as many sound ones
        # as broken ones mean UTF-8.
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
        sound, broken = len(re.findall("[^\0-\x7f\ufffd]", text)), text.count("\ufffd")
        if not sample or (sound and sound >= broken and b"\0" not in sample):
            return "utf-8"
        import chardet

        found = chardet.detect(
            sample, prefer_superset=True, compat_names=False, include_encodings=_ENCODINGS.split()
        )
        if (encoding := found["encoding"]) is None:
            raise InputError(f"{self.name} isn't a text file. Save it as CSV, or give --encoding.")
        self.guess = None if encoding.startswith("utf-8") else encoding
        return encoding

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            self._lost = True
            return re.sub("[\ud800-\udfff]+", "\ufffd", text).encode()


def encodable(text: str) -> str:
    """JSON and Python can spell half of an emoji, which UTF-8 can't hold. It becomes �."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def display_name(encoding: str) -> str:
    return re.sub(r"^cp(125\d)", r"Windows-\1", encoding).replace("utf", "UTF")


def _sample(file: IO[bytes]) -> bytes:
    """The bytes around the first that isn't ASCII, which may come late."""
    # UTF-16 writes ASCII with a zero in every other byte.
    if (start := file.read(_SAMPLE_BYTES)).count(0, 0, 1024) > 1:
        return start
    file.seek(0)
    while piece := file.read(4096):
        if not piece.isascii():
            return piece + file.read(_SAMPLE_BYTES)
    return b""

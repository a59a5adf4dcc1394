"""Read a text file in any character set as UTF-8, a block of whole lines at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from gistmap.errors import InputError
from gistmap.feedback import warn

BLOCK_BYTES = 1 << 22
_SAMPLE_BYTES = 1 << 16
# What spreadsheets and web pages are saved in. Among all that exist, a rare one often wins when a
# file has few accents.
_ENCODINGS = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253
    cp1254 cp1255 cp1256 cp1257 cp874 cp850 cp866 mac-roman koi8-r iso8859-1 iso8859-2 iso8859-5
    iso8859-7 gb18030 big5 cp932 euc-jp cp949"""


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

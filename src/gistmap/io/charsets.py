"""Read a text file in any character set as UTF-8, a block of whole lines at a time."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from gistmap.errors import InputError
from gistmap.feedback import inform, warn
from gistmap.io import limits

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
        self.name = name
        self.longest_line = float("inf")
        self.guess: str | None = None
        self._lost = False
        self._given = encoding
        if encoding is not None:
            try:
                b" ".decode(encoding, "ignore")
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {encoding!r} is unknown. Use a name such as utf-8, utf-16, "
                    "windows-1252 or gb18030."
                ) from None

    def blocks(self, file: IO[bytes]) -> Iterator[bytes]:
        """The file as UTF-8 without a byte-order mark. Each block ends where a line does."""
        encoding = self._given or self._detected(_sample(file))
        file.seek(0)
        return self._whole_lines(self._recoded(_pieces(file), encoding))

    def text(self, file: IO[bytes]) -> str:
        return b"".join(self.blocks(file)).decode()

    def announce(self) -> None:
        if self.guess:
            inform(
                f"{self.name} isn't UTF-8, so it is read as {display_name(self.guess)} "
                "(--encoding overrides this)."
            )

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
            raise InputError(
                f"{self.name} isn't a text file or a table in a known format. Save it as CSV or "
                "xlsx, or name its encoding with --encoding."
            )
        self.guess = None if encoding.startswith("utf-8") else encoding
        return encoding

    def _recoded(self, pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
        # Half of a surrogate pair marks each bad byte, since no sound text decodes to one.
        texts = codecs.iterdecode(pieces, encoding, "surrogateescape")
        try:
            for number, text in enumerate(texts):
                yield self._encoded(text if number else text.removeprefix("\ufeff"))
        except UnicodeError as error:
            raise InputError(
                f"{self.name} isn't {encoding} text throughout ({error}). If it isn't cut off, "
                "name its encoding with --encoding."
            ) from error

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            self._lost = True
            return re.sub("[\ud800-\udfff]+", "\ufffd", text).encode()

    def _whole_lines(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        rest = b""
        for piece in pieces:
            # A carriage return at the very end may be half of a line end.
            end = piece.rfind(b"\n") + 1 or piece.rstrip(b"\r").rfind(b"\r") + 1
            if end:
                yield b"".join([rest, memoryview(piece)[:end]])
                rest = b""
            rest += piece[end:]
            if len(rest) > self.longest_line:
                raise limits.cell_too_long(f"A line of {self.name}")
        # Old programs end a file with Ctrl-Z.
        if rest := rest.removesuffix(b"\x1a"):
            yield rest


def encodable(text: str) -> str:
    """JSON and Python can spell half of an emoji, which UTF-8 can't hold. It becomes �."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def display_name(encoding: str) -> str:
    return re.sub(r"^cp(125\d)", r"Windows-\1", encoding).replace("utf", "UTF")


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, BLOCK_BYTES), b"")


def _sample(file: IO[bytes]) -> bytes:
    """The bytes from a little before the first that isn't ASCII, which may come late."""
    for number, piece in enumerate(_pieces(file)):
        # UTF-16 writes ASCII with a zero in every other byte.
        if not number and piece.count(0, 0, 1024) > 1:
            return piece[:_SAMPLE_BYTES]
        if not piece.isascii() and (first := re.search(rb"[\x80-\xff]", piece)):
            file.seek(max(file.tell() - len(piece) + first.start() - 1024, 0))
            return file.read(_SAMPLE_BYTES)
    return b""

"""Find a text file's encoding, and read the file as UTF-8, a block of whole lines at a time."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from gistmap.errors import InputError
from gistmap.feedback import inform, warn
from gistmap.files import limits

BLOCK_BYTES = 1 << 22
_SAMPLE_BYTES = 1 << 16
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# The accented letters of the languages that are written in each code page. General detectors
# often mistake short Western text for a neighbour's, so Windows-1252 comes first and wins ties.
_WESTERN = "àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ"
_ALPHABETS = {
    "cp1252": [_WESTERN, "áðéíóúýþæö", "äöõüšž"],
    "cp1250": ["ąćęłńóśźż", "áäčďéěíĺľňóôŕřšťúůýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"],
    "cp1254": ["âçğıîöşûüi̇"],
    "cp1257": ["ąčęėįšųūž", "āčēģīķļņšūž"],
    "mac_roman": [_WESTERN],
    "cp850": [_WESTERN],
}
_OTHER_SCRIPTS = ["gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1251", "koi8_r", "cp866"]
_OTHER_SCRIPTS += ["cp1253", "cp1255", "cp1256", "cp874"]
_SIGNS = "€£¥¢§©®™°±×÷µ½¼¾²³ªº¿¡«»„“”‘•·"
_JOINERS = "’´–—…\u00a0\u00ad"


class Decoder:
    """Reads one file. Afterwards `guess` names the encoding, if it had to be guessed."""

    def __init__(self, name: str, encoding: str | None = None) -> None:
        self.name = name
        self.longest_line = float("inf")
        self.guess: str | None = None
        self._lost = False
        self._given = encoding
        self._announced: str | None = None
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
        start = file.read(4096)
        file.seek(0)
        encoding = self._given
        if encoding is None:
            encoding = self.guess = _wide_encoding(start)
        if (
            encoding is None
            and len(re.findall(rb"[\0-\x08\x0e-\x19]", start)) > 8 + len(start) / 20
        ):
            raise InputError(
                f"{self.name} isn't a text file or a table in a known format. Save it as CSV or "
                "xlsx, or name its encoding with --encoding."
            )
        if start.startswith(codecs.BOM_UTF8):
            file.seek(len(codecs.BOM_UTF8))
        pieces = iter(partial(file.read, BLOCK_BYTES), b"")
        if encoding:
            return self._whole_lines(self._recoded(pieces, encoding))
        return map(self._as_utf8, self._whole_lines(pieces))

    def text(self, file: IO[bytes]) -> str:
        return b"".join(self.blocks(file)).decode()

    def announce(self) -> None:
        """Name the guessed encoding, once."""
        if self.guess and self.guess != self._announced:
            self._announced = self.guess
            inform(
                f"{self.name} isn't all UTF-8, so it is read as {display_name(self.guess)} "
                "(--encoding overrides this)."
            )

    def warn_of_loss(self) -> None:
        if self._lost:
            warn(f"Some bytes of {self.name} are no text and became �. Try another --encoding.")

    def _recoded(self, pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
        try:
            for number, text in enumerate(codecs.iterdecode(pieces, encoding)):
                yield (text if number else text.removeprefix("\ufeff")).encode()
        except UnicodeError as error:
            raise InputError(
                f"{self.name} isn't {encoding} text throughout ({error}). If it isn't cut off, "
                "name its encoding with --encoding."
            ) from error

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

    def _as_utf8(self, block: bytes) -> bytes:
        if self.guess is None:
            if block.isascii() or _is_utf8(block):
                return block
            self.guess = "cp1252" if _mostly_utf8(block) else _legacy_encoding(block)
        if self.guess == "cp1252":
            # Files pasted together hold lines of both kinds, and UTF-8 is never valid by chance.
            text = "".join(map(_western_line, block.splitlines(keepends=True)))
        else:
            text = block.decode(self.guess, "replace")
        self._lost |= text.count("\ufffd") > block.count("\ufffd".encode())
        return text.encode()


def display_name(encoding: str) -> str:
    return re.sub(r"^cp(125\d)", r"Windows-\1", encoding).replace("utf", "UTF")


def _wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32, known by its mark or by a zero in every other byte."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) / 40, 8 * min(even, odd), 2):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_utf8(block: bytes) -> bool:
    try:
        block.decode()
    except UnicodeDecodeError:
        return False
    return True


def _mostly_utf8(data: bytes) -> bool:
    valid = data.decode("utf-8", "ignore")
    return len(valid) - len(valid.encode("ascii", "ignore")) >= len(data) - len(valid.encode())


def _western_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        cut_character = _mostly_utf8(line) and re.search(
            rb"[\xe0-\xf4][\x80-\xbf]|[\xc3\xd0]", line
        )
        return line.decode("utf-8" if cut_character else "cp1252", "replace")


def _legacy_encoding(block: bytes) -> str:
    lines = [line for line in block.splitlines() if not line.isascii()]
    sample = b"\n".join(line for line in lines[:2000] if not _mostly_utf8(line))
    sample = sample[: sample.find(b" ", _SAMPLE_BYTES) + 1 or None]
    runs = re.findall(rb"[\x80-\xff]+", sample)
    # Accents stand among plain letters, while other scripts fill whole words.
    if sum(len(run) for run in runs if len(run) > 3) > 0.3 * sum(map(len, runs)):
        from charset_normalizer import from_bytes

        words = b" ".join(re.findall(rb"[\x80-\xff][\x40-\xff]*", sample))
        if best := from_bytes(words, cp_isolation=_OTHER_SCRIPTS, threshold=0.5).best():
            return best.encoding
    return min(_ALPHABETS, key=lambda page: _misfits(sample.decode(page, "replace"), page))


def _misfits(text: str, page: str) -> int:
    """Count the characters that no one language of this code page would put where they stand."""
    odd = len(re.findall(f"(?<=[a-z])[{_SIGNS}](?=[a-z])|(?<=[a-z])[À-ÖØ-ÞŒŠŽŸ]", text))
    # Polish letters, read as Western ones.
    odd += len(re.findall("³[a-z]|[a-z]{3}[³¹¿]", text))
    counts = Counter(re.findall(f"[^\0-\x7f{_SIGNS}{_JOINERS}]", text))
    return odd + min(
        sum(count for letter, count in counts.items() if letter.lower() not in alphabet)
        for alphabet in _ALPHABETS[page]
    )

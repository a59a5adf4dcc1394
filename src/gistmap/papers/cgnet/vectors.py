"""Vectors for phrases where no encoder gives them: from the corpus, or from a file.

Files of word2vec, GloVe or fastText run to gigabytes, so they are streamed or mapped, and only the
wanted rows are kept.
"""

import gzip
import mmap
import struct
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from io import BufferedReader
from itertools import chain, pairwise
from pathlib import Path
from typing import cast

import numpy as np

from gistmap.feedback import InputError, count_of, listing, warn
from gistmap.io.source import not_found
from gistmap.io.store import mapped
from gistmap.numerics import Floats, main_directions
from gistmap.papers.cgnet.space import keep_phrases
from gistmap.text.words import TermSequences, inverse_frequency, tf_idf

_WINDOW, _STRIDE = 200, 100
_RANK = 128
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_GZIP_MAGIC = b"\x1f\x8b"
# Magic, version, 12 whole-number settings, a threshold, then the dictionary's five counts.
_FASTTEXT_HEADER = struct.Struct("<14id3i2q")
_MATRIX_HEADER = struct.Struct("<?2q")
_LONGEST_LINE = 1 << 20

_Entries = Iterable[tuple[bytes, bytes]]


def corpus_vectors(corpus: TermSequences, seed: int) -> Floats:
    """LSA over overlapping windows of the texts: phrases that share windows lie close."""
    windows = [
        corpus.ids[at : min(at + _WINDOW, end)]
        for start, end in pairwise(corpus.starts.tolist())
        for at in range(start, max(start + 1, end - _WINDOW + _STRIDE), _STRIDE)
    ]
    starts = np.cumsum([0, *map(len, windows)])
    counts = TermSequences(np.concatenate(windows), starts, corpus.vocabulary).counts()
    weighted = tf_idf(counts, inverse_frequency(corpus.counts()))
    directions, strengths = main_directions(weighted, _RANK, seed)
    return directions * strengths


def file_vectors(corpus: TermSequences, path: str | Path) -> tuple[TermSequences, Floats]:
    """The corpus without the phrases that the file lacks, and the vectors of the others.

    A phrase takes the file's entry for its words joined by "_", or else the mean of its words'.
    """
    split = [phrase.split(" ") for phrase in corpus.vocabulary]
    known = read_vectors(path, {name for words in split for name in (*words, "_".join(words))})
    entries = ([joined] if (joined := "_".join(words)) in known else words for words in split)
    rows = [[known[name] for name in names if name in known] for names in entries]
    missing = [phrase for phrase, found in zip(corpus.vocabulary, rows, strict=True) if not found]
    if len(missing) == len(rows):
        raise InputError(
            f"{path} has a vector for none of the phrases, such as {listing(missing)}. "
            "Give vectors for the texts' language."
        )
    if missing:
        warn(
            f"Leaving out {count_of(len(missing), 'phrase')} that {path} has no vector for: "
            f"{listing(missing)}."
        )
    vectors = np.array([np.mean(found, axis=0) for found in rows if found], np.float32)
    return keep_phrases(corpus, np.array(list(map(bool, rows)))), vectors


def read_vectors(path: str | Path, wanted: Collection[str]) -> dict[str, Floats]:
    """The vectors that the file has for the `wanted` words, which are in lower case.

    The file's lower-case entry is preferred, and then its first in any other case.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise not_found(path)
    try:
        with path.open("rb") as file:
            return _read(file, wanted)
    except (ValueError, EOFError, struct.error, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path} can't be read as word vectors ({error}). Give a whole word2vec, GloVe or "
            "fastText file, as text or binary."
        ) from error
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error


def _read(file: BufferedReader, wanted: Collection[str]) -> dict[str, Floats]:
    if file.peek(4).startswith(_FASTTEXT_MAGIC):
        found = _read_fasttext(mapped(file), wanted)
    elif file.peek(2).startswith(_GZIP_MAGIC):
        with gzip.open(file) as unpacked:
            found = _read_word2vec(cast(BufferedReader, unpacked), wanted)
    else:
        found = _read_word2vec(file, wanted)
    for word, vector in found.items():
        if not np.isfinite(vector).all():
            raise ValueError(f"the vector of {word!r} holds NaN or infinity")
    return found


def _read_word2vec(file: BufferedReader, wanted: Collection[str]) -> dict[str, Floats]:
    first = file.readline(_LONGEST_LINE)
    if first.startswith(_FASTTEXT_MAGIC):
        raise ValueError("a binary fastText model must be unpacked first")
    fields = first.split()
    if len(fields) != 2 or not all(map(bytes.isdigit, fields)):
        if not _is_text_row(first, len(fields) - 1):
            raise ValueError("its first line is neither two counts nor a word and its numbers")
        return _pick(_text_rows(chain([first], file), len(fields) - 1), wanted, _parse_text)
    count, dimensions = map(int, fields)
    is_text = _is_text_row(file.readline(_LONGEST_LINE), dimensions)
    file.seek(len(first))
    if is_text:
        return _pick(_counted(_text_rows(file, dimensions), count), wanted, _parse_text)
    return _pick(
        _counted(_binary_rows(file, dimensions), count), wanted, partial(np.frombuffer, dtype="<f4")
    )


def _pick(
    rows: _Entries, wanted: Collection[str], parse: Callable[[bytes], Floats]
) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    for name, numbers in rows:
        written = name.decode(errors="replace")
        word = written.lower()
        if word in wanted and (word == written or word not in found):
            found[word] = parse(numbers)
    return found


def _counted(rows: _Entries, promised: int) -> _Entries:
    count = 0
    for row in rows:
        count += 1
        yield row
    if count < promised:
        raise ValueError(f"it ends after {count:,} of its {promised:,} words")


def _is_text_row(line: bytes, dimensions: int) -> bool:
    try:
        return 0 < len(_parse_text(line.partition(b" ")[2])) == dimensions
    except ValueError:
        return False


def _text_rows(lines: Iterable[bytes], dimensions: int) -> _Entries:
    for line in filter(None, map(bytes.rstrip, lines)):
        name, _, numbers = line.partition(b" ")
        found = numbers.count(b" ") + 1
        if found < dimensions:
            raise ValueError(f"a line has {found:,} numbers instead of {dimensions:,}")
        # GloVe has a few entries with spaces in them, which no single word can match.
        if found == dimensions:
            yield name, numbers


def _binary_rows(file: BufferedReader, dimensions: int) -> _Entries:
    held, start = b"", 0
    while more := file.read(_LONGEST_LINE):
        held, start = held[start:] + more, 0
        while 0 <= (space := held.find(b" ", start)) < len(held) - 4 * dimensions:
            name, start = held[start:space], space + 1 + 4 * dimensions
            yield name.lstrip(b"\n"), held[space + 1 : start]


def _parse_text(numbers: bytes) -> Floats:
    return np.array(numbers.split(), np.float32)


def _read_fasttext(model: mmap.mmap, wanted: Collection[str]) -> dict[str, Floats]:
    """A word's vector is the mean of its own row, if it has one, and its character n-grams'."""
    header = _FASTTEXT_HEADER.unpack_from(model)
    (buckets, shortest, longest), (entries, n_words, _, _, pruned) = header[10:13], header[15:]
    own_rows, start = {}, _FASTTEXT_HEADER.size
    for row in range(entries):
        end = model.find(b"\0", start)
        if end < 0:
            raise ValueError("it ends inside its dictionary")
        if (word := model[start:end].decode(errors="replace")) in wanted:
            own_rows[word] = [row]
        # After the word's zero come its count and its kind.
        start = end + 10
    start += 8 * max(pruned, 0)
    quantised, height, width = _MATRIX_HEADER.unpack_from(model, start)
    if quantised:
        raise ValueError("quantised fastText models aren't supported")
    matrix = np.frombuffer(model, "<f4", height * width, start + _MATRIX_HEADER.size)
    found = {}
    for word in wanted:
        pieces = _pieces(word, shortest, longest) if buckets and "_" not in word else ()
        if rows := own_rows.get(word, []) + [n_words + _hash(each) % buckets for each in pieces]:
            found[word] = matrix.reshape(height, width)[rows].mean(axis=0)
    return found


def _pieces(word: str, shortest: int, longest: int) -> Iterator[str]:
    marked = f"<{word}>"
    for size in range(shortest, longest + 1):
        for start in range(len(marked) - size + 1):
            if (piece := marked[start : start + size]) not in ("<", ">"):
                yield piece


def _hash(piece: str) -> int:
    """32-bit FNV-1a, over signed bytes as fastText reads them."""
    value = 2166136261
    for byte in memoryview(piece.encode()).cast("b"):
        value = ((value ^ byte) * 16777619) & 0xFFFFFFFF
    return value

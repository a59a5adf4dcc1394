"""Split texts into words, and turn those into terms, counts of terms and phrases."""

import re
import threading
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, count, pairwise
from typing import NamedTuple

import numpy as np
import regex
import Stemmer
from icu4py.breakers import WordBreaker
from scipy import sparse

from gistmap.numerics import Floats, Ints
from gistmap.text import japanese
from gistmap.text.wordlists import stop_words

# What masking puts in the place of personal details.
_MASKED = "email|phone|card|account|token|name|signature"
PLACEHOLDERS = frozenset(f"[{kind}]" for kind in _MASKED.split("|"))
# These, addresses and entities are matched first and not captured, so that they give no words.
_NOISE = (
    r"(?i:https?://|www\.)[!-~]+|&#?[A-Za-z0-9_]{2,8};"
    rf"|[A-Za-z0-9_.+-]{{1,64}}@[A-Za-z0-9_-]+\.[A-Za-z0-9_.]+|\[(?:{_MASKED})\]"
)
_EMOJI = r"\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f"
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# In Chinese or Thai, no space comes before an address.
_FURTHER = rf"(?:(?!(?<={_UNSPACED.pattern})(?:{_NOISE}))[\p{{L}}\p{{N}}\p{{M}}_\u200c\u200d\xad])"
# It keeps the signs of ".NET", "don't", "3.5", "C++" and "C#".
_WORDS = regex.compile(
    rf"{_NOISE}|((?:\.(?=NET\b))?[\p{{L}}\p{{N}}]{_FURTHER}*"
    rf"(?:(?:['’]|(?<=\d)[.,](?=\d)){_FURTHER}+)*(?:(?<=[A-Za-z])(?:\+\+|#)(?!\w))?|{_EMOJI})"
)
_ELIDED = regex.compile(r"^(?:\p{L}|qu|dell|all|nell|dall|sull|un)'(?=\p{L})")
_REMEMBERED_WORDS, _REMEMBERED_PIECES = 500_000, 50_000
_ADJACENT = re.compile("[ -]?")
# One short stop word may join two terms, as in "source of funds" or "Karte nicht erhalten".
_LINKED = re.compile(r"-| ?(?:[^\W\dA-Z_]{1,5} ?)?")


class Token(NamedTuple):
    """A word as written, which is `text[start:end]`."""

    word: str
    start: int
    end: int


def tokens(text: str) -> list[Token]:
    """Every word of the text, stop words included, with its offsets."""
    return [
        Token(word, piece.start() + start, piece.start() + end)
        for piece in re.finditer(r"\S+", text)
        for word, start, end in _tokens_of_piece(piece[0])
    ]


def words(text: str) -> list[str]:
    """The words of `tokens`, several times faster for want of offsets."""
    return [token[0] for piece in text.split() for token in _tokens_of_piece(piece)]


# No word spans a space, and looking a piece up is far quicker than finding its words.
@lru_cache(_REMEMBERED_PIECES)
def _tokens_of_piece(piece: str) -> tuple[tuple[str, int, int], ...]:
    if (plain := piece.rstrip(".,;:!?)")).isalnum() and plain.isascii():
        return ((plain, 0, len(plain)),)
    found = [Token(match[1], *match.span()) for match in _WORDS.finditer(piece) if match[1]]
    return tuple(each[:] for token in found for each in _segment(token))


def is_unspaced(text: str) -> bool:
    """Whether the text holds a script that puts no spaces between words."""
    return not text.isascii() and _UNSPACED.search(text) is not None


def _segment(token: Token) -> list[Token]:
    if not is_unspaced(token.word):
        return [token]
    cut = _icu_pieces(token.word)
    pieces = japanese.joined(cut) if japanese.KANA.search(token.word) else cut
    spans = pairwise(accumulate(map(len, pieces), initial=token.start))
    found = (Token(it, *span) for it, span in zip(pieces, spans, strict=True))
    return [each for each in found if any(map(str.isalnum, each.word))]


def _icu_pieces(word: str) -> list[str]:
    # ICU picks its dictionary by script, whatever the locale.
    return list(WordBreaker(word, "zh"))


class Analyzer:
    """The stop words and stemmer of one language. Get one from `analyzer`."""

    def __init__(self, language: str) -> None:
        self.language = language
        # English words turn up in texts of every language, but "die" and "war" only in some.
        self.stop_words = stop_words(language) | stop_words("en")
        try:
            self._stemmer = Stemmer.Stemmer(language, 0)
        except KeyError:
            self._stemmer = None
        self._stemming = threading.Lock()
        self.term = lru_cache(_REMEMBERED_WORDS)(self._term)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return analyzer, (self.language,)

    def fold(self, word: str) -> str:
        """The word in lower case and in one Unicode spelling."""
        # Saved terms have ".NET" as "net".
        word = word.removeprefix(".")
        if word.isascii() and self.language not in ("tr", "az"):
            return word.lower()
        word = unicodedata.normalize("NFKC", word).replace("’", "'").replace("\xad", "")
        if self.language in ("tr", "az"):
            word = word.replace("I", "ı")
        return word.replace("İ", "i").lower()

    def terms(self, text: str) -> list[str]:
        return list(filter(None, map(self.term, words(text))))

    def known_words(self, text: str, known: Container[str]) -> list[str]:
        """The text's words. A Japanese compound that `known` lacks comes as its parts."""
        if text.isascii() or not japanese.KANA.search(text):
            return words(text)
        found = ((it, is_unspaced(it) and self.term(it) not in known) for it in words(text))
        return [it for word, is_new in found for it in (_icu_pieces(word) if is_new else [word])]

    def _term(self, word: str) -> str:
        """The word's stem, or "" for a stop word."""
        word = self.fold(word)
        if self.language in ("fr", "it", "ca"):
            word = _ELIDED.sub("", word)
        word = word.removesuffix("'s")
        if word in self.stop_words or (len(word) == 1 and word.isascii()):
            return ""
        # A single piece keeps its term, for `known_words`.
        if japanese.KANA.match(word) and japanese.is_function_words(word) and _icu_pieces(word)[1:]:
            return ""
        if self._stemmer is None:
            return word
        with self._stemming:
            return str(self._stemmer.stemWord(word)) or word


@cache
def analyzer(language: str) -> Analyzer:
    return Analyzer(language)


class TermSequences(NamedTuple):
    """Text `i` is the terms `ids[starts[i]:starts[i + 1]]`, in reading order."""

    ids: Ints
    starts: Ints
    vocabulary: list[str]

    def counts(self) -> sparse.csr_array:
        """A texts × terms matrix of float32 counts."""
        matrix = sparse.csr_array(
            (np.ones(len(self.ids), np.float32), self.ids.copy(), self.starts.copy()),
            shape=(len(self.starts) - 1, len(self.vocabulary)),
        )
        matrix.sum_duplicates()
        return matrix


def term_sequences(
    texts: Iterable[str], analyzer: Analyzer, known: Mapping[str, int] | None = None
) -> TermSequences:
    """Number the texts' terms by first appearance, or keep only those that `known` numbers."""
    new: dict[str, int] = defaultdict(count().__next__)

    @cache
    def numbered(piece: str) -> tuple[int, ...]:
        if known is None:
            return tuple(map(new.__getitem__, analyzer.terms(piece)))
        terms = map(analyzer.term, analyzer.known_words(piece, known))
        return tuple(known[term] for term in terms if term in known)

    numbers, ends = array("i"), [0]
    for text in texts:
        numbers.extend(chain.from_iterable(map(numbered, text.split())))
        ends.append(len(numbers))
    vocabulary = list(new if known is None else known)
    return TermSequences(np.asarray(numbers, np.int32), np.array(ends), vocabulary)


def inverse_frequency(counts: sparse.csr_array) -> Floats:
    """The idf of each column."""
    return idf_of(np.bincount(counts.indices, minlength=counts.shape[1]), counts.shape[0])


def idf_of(frequency: Ints, total: int) -> Floats:
    """BM25's idf, from document frequencies: ln(1 + (N − df + .5) / (df + .5))."""
    return np.log1p((total - frequency + 0.5) / (frequency + 0.5)).astype(np.float32)


def tf_idf(counts: sparse.csr_array, idf: Floats) -> sparse.csr_array:
    """Rows of (1 + ln tf) · idf, scaled to length 1."""
    weights = (1 + np.log(counts.data)) * idf[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    lengths = np.sqrt(np.bincount(rows, np.square(weights), counts.shape[0]))
    weights = (weights / np.maximum(lengths, 1e-12)[rows]).astype(np.float32)
    return sparse.csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)


class ContentWord(NamedTuple):
    """A word that has a term: `text[start:end]`, after `place` other content words."""

    term: str
    start: int
    end: int
    place: int


def content_words(text: str, analyzer: Analyzer) -> list[ContentWord]:
    found = ((analyzer.term(word), start, end) for word, start, end in tokens(text))
    return [ContentWord(*it, place) for place, it in enumerate(it for it in found if it[0])]


def runs(text: str, chosen: Iterable[ContentWord], linked: bool = True) -> list[list[ContentWord]]:
    """Group some of a text's content words into runs. Unless `linked`, any stop word ends a run."""
    between = (_LINKED if linked else _ADJACENT).fullmatch
    found: list[list[ContentWord]] = []
    for word in chosen:
        last = found[-1][-1] if found else None
        if last and last.place + 1 == word.place and between(text, last.end, word.start):
            found[-1].append(word)
        else:
            found.append([word])
    return found


def phrases(
    text: str, analyzer: Analyzer, longest: int = 3, linked: bool = True
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every stretch of up to `longest` terms within a run: its terms, and its words as written."""
    for run in runs(text, content_words(text, analyzer), linked):
        for at, first in enumerate(run):
            terms: tuple[str, ...] = ()
            for last in run[at : at + longest]:
                terms += (last.term,)
                yield terms, text[first.start : last.end]


def term_counts(texts: Sequence[str], language: str) -> tuple[sparse.csr_array, list[str]]:
    sequences = term_sequences(texts, analyzer(language))
    return sequences.counts(), sequences.vocabulary

"""Split text into words, and reduce words to terms: stems without stop words."""

import re
import threading
import unicodedata
from collections.abc import Container
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex
import Stemmer

from gistmap.text import japanese
from gistmap.text.wordlists import stop_words

# What masking puts in the place of personal details.
_MASKED = "email|phone|card|account|token|name|signature"
PLACEHOLDERS = frozenset(f"[{kind}]" for kind in _MASKED.split("|"))
# These, addresses and entities are matched first and not captured, so that they give no words.
_NOISE = rf"(?i:https?://|www\.)\S+|&#?\w{{2,8}};|[\w.+-]{{1,64}}@[\w-]+\.[\w.]+|\[(?:{_MASKED})\]"
# It keeps the signs of ".NET", "don't", "3.5", "C++" and "C#".
_WORD = (
    r"(?:\.(?=NET\b))?{0}{1}*(?:(?:['’]|(?<=\d)[.,](?=\d)){1}+)*(?:(?<=[A-Za-z])(?:\+\+|#)(?!\w))?"
)
_ASCII_WORDS = re.compile(rf"{_NOISE}|({_WORD.format('[A-Za-z0-9]', '[A-Za-z0-9_]')})")
# Most text holds no address or entity, and looking for them at every word doubles the time.
_PLAIN_ASCII_WORDS = re.compile(f"({_WORD.format('[A-Za-z0-9]', '[A-Za-z0-9_]')})")
_MAYBE_NOISE = re.compile(r"@|://|www\.|WWW\.|Www\.|&|\[")
_ASCII_NOISE = (
    _NOISE.replace(r"\S", r"[!-~]").replace(r"\w", "[A-Za-z0-9_]", 1).replace(r"[\w", "[A-Za-z0-9_")
)
_FIRST, _FURTHER = r"[\p{L}\p{N}]", r"[\p{L}\p{N}\p{M}_\u200c\u200d\xad]"
_EMOJI = r"\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f"
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# In Chinese or Thai, no space comes before an address.
_BEFORE_NOISE = rf"(?:(?!(?<={_UNSPACED.pattern})(?:{_ASCII_NOISE})){_FURTHER})"
_ANY_WORDS = regex.compile(f"{_ASCII_NOISE}|({_WORD.format(_FIRST, _BEFORE_NOISE)}|{_EMOJI})")
_PLAIN_WORDS = regex.compile(f"({_WORD.format(_FIRST, _FURTHER)}|{_EMOJI})")
_ELIDED = regex.compile(r"^(?:\p{L}|qu|dell|all|nell|dall|sull|un)'(?=\p{L})")
_REMEMBERED_WORDS = 500_000


class Token(NamedTuple):
    """A word as written, which is `text[start:end]`."""

    word: str
    start: int
    end: int


def tokens(text: str) -> list[Token]:
    """Every word of the text, stop words included, with its offsets."""
    found = [Token(match[1], *match.span()) for match in _pattern(text).finditer(text) if match[1]]
    if is_unspaced(text):
        return [piece for token in found for piece in _segment(token)]
    return found


def words(text: str) -> list[str]:
    """The words of `tokens`, several times faster for want of offsets."""
    if text.isalnum() and text.isascii():
        return [text]
    if is_unspaced(text):
        return [token.word for token in tokens(text)]
    return list(filter(None, _pattern(text).findall(text)))


def is_unspaced(text: str) -> bool:
    """Whether the text holds a script that puts no spaces between words."""
    return not text.isascii() and _UNSPACED.search(text) is not None


def _pattern(text: str) -> re.Pattern[str]:
    if _MAYBE_NOISE.search(text):
        return _ASCII_WORDS if text.isascii() else _ANY_WORDS
    return _PLAIN_ASCII_WORDS if text.isascii() else _PLAIN_WORDS


def _segment(token: Token) -> list[Token]:
    if not is_unspaced(token.word):
        return [token]
    cut = _icu_pieces(token.word)
    pieces = japanese.joined(cut) if japanese.KANA.search(token.word) else cut
    spans = pairwise(accumulate(map(len, pieces), initial=token.start))
    found = (Token(it, *span) for it, span in zip(pieces, spans, strict=True))
    return [each for each in found if any(map(str.isalnum, each.word))]


def _icu_pieces(word: str) -> list[str]:
    from icu4py.breakers import WordBreaker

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

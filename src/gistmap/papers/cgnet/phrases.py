"""Find a text's phrases: its words, its n-grams or its noun phrases."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from gistmap.errors import missing_extra
from gistmap.text.words import analyzer, tokens, words

KINDS = ("words", "ngrams", "noun_phrases")
# Over one letter a word: any adjectives and nouns, then a noun.
_NOUN_PHRASE = re.compile(r"[JN]*N")
_REMEMBERED_PIECES = 300_000
_LONGEST_REMEMBERED = 40


class PhraseFinder(NamedTuple):
    """Phrases are in lower case, with one space between words, and aren't stemmed."""

    kind: str
    ngram_range: tuple[int, int]
    language: str

    def find(self, text: str) -> list[str]:
        """The text's phrases in reading order. None begins or ends with a stop word."""
        if self.kind == "words":
            return list(chain.from_iterable(map(_content(self.language).__getitem__, text.split())))
        find = self._ngrams if self.kind == "ngrams" else self._noun_phrases
        return [phrase for run in _unbroken_runs(text) for phrase in find(run)]

    def _ngrams(self, run: list[str]) -> Iterator[str]:
        folded, content = self._folded(run)
        shortest, longest = self.ngram_range
        for start in range(len(run)):
            if content[start]:
                for end in range(start + shortest, min(start + longest, len(run)) + 1):
                    if content[end - 1]:
                        yield " ".join(folded[start:end])

    def _noun_phrases(self, run: list[str]) -> Iterator[str]:
        folded, content = self._folded(run)
        tags = _tagger().find_tags(run)
        letters = "".join(
            tag[0] if word else "-" for word, (_, tag) in zip(content, tags, strict=True)
        )
        return (" ".join(folded[slice(*each.span())]) for each in _NOUN_PHRASE.finditer(letters))

    def _folded(self, run: list[str]) -> tuple[list[str], list[str]]:
        """The words in lower case, and their terms, which are empty for stop words."""
        rules = analyzer(self.language)
        return list(map(rules.fold, run)), list(map(rules.term, run))


def _unbroken_runs(text: str) -> Iterator[list[str]]:
    """The stretches of words that no punctuation or line break interrupts. Hyphens don't."""
    run: list[str] = []
    done = 0
    for word, start, end in tokens(text):
        if run and text[done:start].strip(" \t\xa0-"):
            yield run
            run = []
        run.append(word)
        done = end
    yield run


class _ContentWords(dict[str, tuple[str, ...]]):
    """What stands between two spaces → its words in lower case, without stop words.

    Texts repeat these pieces, and looking one up is ten times as fast as finding its words.
    """

    def __init__(self, language: str) -> None:
        self._rules = analyzer(language)

    def __missing__(self, piece: str) -> tuple[str, ...]:
        found = tuple(self._rules.fold(word) for word in words(piece) if self._rules.term(word))
        if len(self) > _REMEMBERED_PIECES:
            self.clear()
        if len(piece) <= _LONGEST_REMEMBERED:
            self[piece] = found
        return found


_content = cache(_ContentWords)


@cache
def _tagger() -> Any:
    """TextBlob's part-of-speech tagger, whose lexicon comes with the package."""
    try:
        from textblob.en import parser
    except ImportError as error:
        raise missing_extra("nouns", "Finding noun phrases") from error
    # The lexicon loads on first use, and threads must not see it half read.
    parser.find_tags(["word"])
    return parser

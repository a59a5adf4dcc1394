"""The paper's preprocessing: from texts to counts of their frequent words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy import sparse

from gistmap.errors import InputError
from gistmap.feedback import count_of, warn
from gistmap.numerics import Ints
from gistmap.text.terms import TermSequences
from gistmap.text.words import analyzer, words

MIN_COUNT = 5
MIN_LENGTH = 2


@dataclass(frozen=True)
class Vocabulary:
    """Lower-case words, in order. A text of fewer than `min_length` words in all is rejected."""

    entries: list[str]
    language: str
    min_length: int = MIN_LENGTH

    @classmethod
    def learn(cls, texts: Sequence[str], copies: Ints, language: str) -> Self:
        """Keep the words seen 5 times or more, without stop words and numbers.

        Where that would reject most of the texts, as in a small input, the rules ease one by one.
        """
        split, term = _folded(texts, language), analyzer(language).term
        seen: Counter[str] = Counter()
        for text, count in zip(split, copies.tolist(), strict=True):
            seen.update(text if count == 1 else {w: n * count for w, n in Counter(text).items()})
        if not seen:
            raise InputError("No text holds a word, and TSCTM learns from words alone.")
        content = {word: n for word, n in seen.items() if term(word) and not _is_number(word)}
        lengths = np.array([len(text) for text in split])
        for counts in (content, seen):
            commonest = np.array(
                [max((counts.get(w, 0) for w in text), default=0) for text in split]
            )
            for length in (MIN_LENGTH, 1):
                for floor in range(MIN_COUNT, 0, -1):
                    kept = np.count_nonzero((commonest >= floor) & (lengths >= length))
                    if 2 * kept >= np.count_nonzero(lengths):
                        _warn_of_easing(floor, length, stop_words=counts is seen)
                        entries = sorted(word for word, n in counts.items() if n >= floor)
                        return cls(entries, language, length)
        raise AssertionError("The easiest rule keeps every text that has a word.")

    def read(self, texts: Sequence[str], *, whole: bool = True) -> TermSequences:
        """Each text's known words. A view isn't a `whole` text, so it may have any length."""
        numbers, shortest = self._numbers, self.min_length if whole else 0
        rows = [
            [numbers[word] for word in text if word in numbers] if len(text) >= shortest else []
            for text in _folded(texts, self.language)
        ]
        ids = np.array([number for row in rows for number in row], np.int32)
        return TermSequences(ids, np.cumsum([0, *map(len, rows)], dtype=np.int32), self.entries)

    def counts(self, texts: Sequence[str]) -> sparse.csr_array:
        """A texts × words matrix, in which a rejected text's row is empty."""
        return self.read(texts).counts()

    def cleaned(self, texts: Sequence[str]) -> list[str]:
        """Each text as its known words alone, which is what the paper augments."""
        ids, starts, _ = self.read(texts)
        return [" ".join(self.entries[i] for i in row) for row in np.split(ids, starts[1:-1])]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.entries)}


def _folded(texts: Sequence[str], language: str) -> list[list[str]]:
    fold = analyzer(language).fold
    plain = cache(lambda word: fold(word).removesuffix("'s"))
    return [list(map(plain, words(text))) for text in texts]


def _is_number(word: str) -> bool:
    return word.replace(",", "").replace(".", "").isdigit()


def _warn_of_easing(floor: int, length: int, *, stop_words: bool) -> None:
    kept = [
        *([f"words seen {count_of(floor, 'time')} or more"] if floor < MIN_COUNT else []),
        *(["texts of one word"] if length < MIN_LENGTH else []),
        *(["stop words and numbers"] if stop_words else []),
    ]
    if kept:
        warn(
            "TSCTM's preprocessing would reject most of these texts, so this fit keeps "
            f"{', and '.join(kept)}. The default method suits such input better."
        )

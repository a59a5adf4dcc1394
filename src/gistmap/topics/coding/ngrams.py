"""TF-IDF of word and character n-grams, which keep the exact wording that an encoder blurs."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, pairwise, repeat

import numpy as np
from scipy import sparse

from gistmap.text.terms import idf_of, tf_idf
from gistmap.text.words import words

_CHARACTERS = 4
_WORD_WEIGHT = 0.15
_CHARACTER_WEIGHT = 0.35


class Ngrams:
    """The n-grams of some texts, whose own weights are `rows`. Stop words count: "not" matters."""

    def __init__(self, texts: Sequence[str]) -> None:
        split = _split(texts)
        self._vectorisers = [
            _Vectoriser(split, _word_ngrams, _WORD_WEIGHT),
            _Vectoriser(split, _character_ngrams, _CHARACTER_WEIGHT),
        ]
        self.rows = sparse.hstack([each.rows for each in self._vectorisers], format="csr")

    def weigh(self, texts: Sequence[str]) -> sparse.csr_array:
        split = _split(texts)
        return sparse.hstack([each.weigh(split) for each in self._vectorisers], format="csr")


class _Vectoriser:
    def __init__(
        self, texts: list[list[str]], ngrams: Callable[[list[str]], list[str]], weight: float
    ) -> None:
        self._ngrams, self._scale = ngrams, np.float32(np.sqrt(weight))
        counted = [Counter(ngrams(text)) for text in texts]
        frequency = Counter(chain.from_iterable(counted))
        self._columns = {ngram: column for column, ngram in enumerate(frequency)}
        self._idf = idf_of(np.array([*frequency.values(), 0]), len(texts))
        self.rows = self._weights(counted)

    def weigh(self, texts: list[list[str]]) -> sparse.csr_array:
        return self._weights([Counter(self._ngrams(text)) for text in texts])

    def _weights(self, counted: list[Counter[str]]) -> sparse.csr_array:
        # Unknown n-grams count toward a text's length, or one known word would stand for it all.
        unknown, find = len(self._columns), self._columns.get
        columns = np.fromiter(map(find, chain.from_iterable(counted), repeat(unknown)), np.int32)
        counts = np.fromiter(chain.from_iterable(text.values() for text in counted), np.float32)
        starts = np.cumsum([0, *map(len, counted)], dtype=np.int32)
        matrix = sparse.csr_array((counts, columns, starts), (len(counted), unknown + 1))
        return tf_idf(matrix, self._idf)[:, :unknown] * self._scale


def _split(texts: Sequence[str]) -> list[list[str]]:
    return [words(text.lower().replace("’", "'")) for text in texts]


def _word_ngrams(text: list[str]) -> list[str]:
    return [*text, *map(" ".join, pairwise(text))]


def _character_ngrams(text: list[str]) -> list[str]:
    return list(chain.from_iterable(map(_of_word, text)))


@lru_cache(50_000)
def _of_word(word: str) -> tuple[str, ...]:
    spaced = f" {word} "
    starts = range(max(1, len(spaced) - _CHARACTERS + 1))
    return tuple(spaced[start : start + _CHARACTERS] for start in starts)

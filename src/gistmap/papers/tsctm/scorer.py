"""A fitted TSCTM: the paper's preprocessing into counts, its encoder, and its decoder's weights."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap.feedback import InputError, count_of, warn
from gistmap.io.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import Floats, Ints, largest, unit_rows
from gistmap.text.words import TermSequences, analyzer, words
from gistmap.topics.naming.phrases import WORD_COUNT
from gistmap.topics.network import Network
from gistmap.topics.state import Scores

MIN_COUNT = 5
MIN_LENGTH = 2
# Starts the stem of a stop word or a number, so that "will" stays apart from the stem of "willing".
_MINOR = " "


@dataclass(frozen=True)
class Vocabulary:
    """Each entry stands for all the words of its stem. Texts under `min_length` words are rejected.

    The paper lists no such step, but its data is lemmatised, and its figures need it.
    """

    entries: list[str]
    language: str
    min_length: int = MIN_LENGTH

    @classmethod
    def learn(cls, texts: Sequence[str], copies: Ints, language: str) -> Self:
        """Keep the words seen 5 times or more, without stop words and numbers.

        Where that would reject most of the texts, as in a small input, the rule is eased.
        """
        split = _folded(texts, language)
        written = Counter(chain.from_iterable(map(list.__mul__, split, copies.tolist())))
        stems = {word: _stem(word, language) for word in written}
        seen: Counter[str] = Counter()
        spellings = {}
        # The commonest spelling comes last, and the shortest among equals.
        for word, count in sorted(written.items(), key=lambda pair: (pair[1], -len(pair[0]))):
            seen[stems[word]] += count
            spellings[stems[word]] = word
        content = {stem: count for stem, count in seen.items() if not stem.startswith(_MINOR)}
        stemmed = [[stems[word] for word in text] for text in split if text]
        if not stemmed:
            raise InputError("No text holds a word, and TSCTM learns from words alone.")
        rule = _workable_rule(stemmed, content)
        counts, (floor, length) = (content, rule) if rule else (seen, (1, 1))
        _warn_of_easing(floor, length, stop_words=rule is None)
        kept = [spellings[stem] for stem, count in counts.items() if count >= floor]
        return cls(sorted(kept), language, length)

    def counts(self, texts: Sequence[str], *, any_length: bool = False) -> sparse.csr_array:
        """A texts × words matrix, in which a rejected text's row is empty."""
        rows = self._read(texts, 0 if any_length else self.min_length)
        ids = np.array([number for row in rows for _, number in row], np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return TermSequences(ids, starts, self.entries).counts()

    def cleaned(self, texts: Sequence[str]) -> list[str]:
        """Each text as its known words alone, which is what the paper augments."""
        return [" ".join(word for word, _ in row) for row in self._read(texts, self.min_length)]

    def _read(self, texts: Sequence[str], shortest: int) -> list[list[tuple[str, int]]]:
        number_of = cache(lambda word: self._numbers.get(_stem(word, self.language), -1))
        split = _folded(texts, self.language, self._numbers)
        kept = (text if len(text) >= shortest else [] for text in split)
        return [[(word, at) for word in text if (at := number_of(word)) >= 0] for text in kept]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {_stem(word, self.language): number for number, word in enumerate(self.entries)}


def _folded(
    texts: Sequence[str], language: str, known: Container[str] | None = None
) -> list[list[str]]:
    rules = analyzer(language)
    plain = cache(lambda word: rules.fold(word).removesuffix("'s"))
    split = (words(text) if known is None else rules.known_words(text, known) for text in texts)
    return [list(map(plain, found)) for found in split]


def _stem(word: str, language: str) -> str:
    is_number = word.replace(",", "").replace(".", "").isdigit()
    return ("" if is_number else analyzer(language).term(word)) or _MINOR + word


def _workable_rule(texts: list[list[str]], counts: Mapping[str, int]) -> tuple[int, int] | None:
    """The paper's least count and length if they keep half of the texts, or else easier ones."""
    lengths = np.array([len(text) for text in texts])
    commonest = np.array([max(counts.get(stem, 0) for stem in text) for text in texts])
    rules = [(floor, n) for n in range(MIN_LENGTH, 0, -1) for floor in range(MIN_COUNT, 0, -1)]
    kept = {(floor, n): np.mean((commonest >= floor) & (lengths >= n)) for floor, n in rules}
    if kept[MIN_COUNT, MIN_LENGTH] >= 0.5:
        return MIN_COUNT, MIN_LENGTH
    # Once the rule must change, it may as well keep nearly all that any rule could.
    enough = max(0.5, 0.9 * kept[1, 1])
    return next((rule for rule, share in kept.items() if share >= enough), None)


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


@dataclass(frozen=True)
class CountScorer:
    """One cluster for each of the K codes. `topic_words` is β, as codes × words."""

    vocabulary: Vocabulary
    network: Network
    topic_words: Floats

    def scores(self, texts: Sequence[str], vectors: Floats | None = None) -> Scores:
        if vectors is not None:
            raise InputError("TSCTM reads words, not vectors. Leave `vectors` out.")
        counts = self.vocabulary.counts(texts)
        fit = np.where(np.diff(counts.indptr) > 0, 1, np.nan).astype(np.float32)
        return Scores(self.network.infer(counts), fit, np.zeros(len(texts), bool))

    def vectors(self, texts: Sequence[str], raw: Floats | None = None) -> Floats:
        return unit_rows(self.scores(texts).logits)

    def text_vectors(self, texts: Sequence[str]) -> None:
        return None

    def share(self, encoder: object) -> bool:
        return False

    def check_language(self, texts: Sequence[str]) -> None:
        return None

    def weights(self, clusters: Ints) -> Floats:
        """A topic's word weights. A merged topic keeps the best words of each of its codes."""
        return self.topic_words[clusters].max(axis=0)

    def words(self, clusters: Ints) -> list[str]:
        weights = self.weights(clusters)
        best = largest(weights, WORD_COUNT)
        # In a tiny vocabulary, the largest weights run on into words that the topic avoids.
        favoured = best[weights[best] > self.topic_words[:, best].mean(axis=0)]
        return [self.vocabulary.entries[each] for each in favoured]

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        words = pack_strings("vocabulary", self.vocabulary.entries)
        data = {"min_length": self.vocabulary.min_length}
        return data, {**self.network.pack(), **words, "topic_words": self.topic_words}

    @classmethod
    def unpack(cls, data: dict[str, Any], arrays: Arrays, language: str) -> Self:
        words = list(PackedStrings("vocabulary", arrays))
        vocabulary = Vocabulary(words, language, data["min_length"])
        return cls(vocabulary, Network.unpack(arrays), np.array(arrays["topic_words"]))

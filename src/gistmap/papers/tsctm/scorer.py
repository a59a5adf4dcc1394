"""A fitted TSCTM: its vocabulary, its encoder and its decoder's weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gistmap.errors import InputError
from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.numerics import Floats, Ints, largest, unit_rows
from gistmap.papers.tsctm.vocabulary import Vocabulary
from gistmap.topics.naming.phrases import WORD_COUNT
from gistmap.topics.network import Network
from gistmap.topics.state import Scores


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

"""What either matcher knows once it has held some texts against every document."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints, largest
from gistmap.retrieval.calibration import VERDICTS

# Relevance runs from 0 to 1, and means the same for every text and every corpus.
WEAK = 0.35
STRONG = 0.6
_QUICKER_SORTED_WHOLE = 100


class Pair(NamedTuple):
    """Words of the text, the document's words that they met, and their part of the score."""

    text_word: str
    document_word: str
    earned: float


class Reason(NamedTuple):
    """The pairs behind a score, the best first, and the number of the best passage, if any.

    `paraphrases` are the pairs of different words that the encoder matched.
    """

    pairs: list[Pair]
    passage: int | None
    paraphrases: Sequence[Pair] = ()


class Comparison(ABC):
    """`parts` holds a texts × documents array for each part of the score.

    The methods take a list of matches as two arrays: match `m` is `texts[m]` with `documents[m]`.
    """

    def __init__(self, parts: dict[str, Floats]) -> None:
        self.parts = {name: np.atleast_2d(part) for name, part in parts.items()}
        self.scores: Floats = sum(self.parts.values())  # type: ignore[assignment]

    @abstractmethod
    def relevance(self, texts: Ints, documents: Ints) -> Floats:
        """How surely each document is about its text at all."""

    @abstractmethod
    def reasons(self, texts: Ints, documents: Ints, most: int | None) -> list[Reason]:
        """A reason for each match.

        With `most`, only so many pairs, chosen for a reader, with the paraphrases among them.
        """

    def verdicts(self, texts: Ints, documents: Ints) -> list[str]:
        """A document counts as no more relevant than any that outranks it."""
        relevance = []
        for text, document in zip(texts, documents, strict=True):
            ahead = np.flatnonzero(self.scores[text] >= self.scores[text, document])
            relevance.append(self.relevance(np.full(len(ahead), text), ahead).min())
        return [VERDICTS[level] for level in np.searchsorted([WEAK, STRONG], relevance, "right")]

    def best(self, count: int) -> Ints:
        """Texts × ranks: each text's `count` best documents. The earlier document wins a tie."""
        if self.scores.shape[1] <= _QUICKER_SORTED_WHOLE:
            return np.argsort(-self.scores, kind="stable")[:, :count]
        return np.array([largest(row, count) for row in self.scores])

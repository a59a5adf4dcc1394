"""What either matcher knows once it has held one text against every document."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints

# Relevance runs from 0 to 1, and means the same for every text and every shelf.
WEAK = 0.35
STRONG = 0.6
_VERDICTS = np.array(["none", "weak", "strong"])


class Pair(NamedTuple):
    """A word of the text, the document's word that it flowed into, and its part of the score."""

    text_word: str
    document_word: str
    earned: float


class Reason(NamedTuple):
    """The pairs behind a score, the best first, and the number of the best passage, if any."""

    pairs: list[Pair]
    passage: int | None


class Comparison(ABC):
    """`parts` holds one array for each part of the score, with one value for each document."""

    def __init__(self, parts: dict[str, Floats]) -> None:
        self.parts = parts
        self.scores: Floats = sum(parts.values())  # type: ignore[assignment]

    @abstractmethod
    def relevance(self, documents: Ints) -> Floats:
        """How surely each of these documents is about the text at all."""

    @abstractmethod
    def reasons(self, documents: Ints, most: int | None) -> list[Reason]:
        """A reason for each of these documents.

        With `most`, only so many pairs, and a word that met itself may keep the text's spelling
        on both sides. That spares reading the document.
        """

    def verdicts(self, documents: Ints) -> list[str]:
        levels = np.searchsorted([WEAK, STRONG], self.relevance(documents), side="right")
        return _VERDICTS[levels].tolist()  # type: ignore[no-any-return]

"""What either matcher knows once it has held some texts against every document."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints, largest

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
    def verdicts(self, texts: Ints, documents: Ints) -> list[str]:
        """One of `calibration.VERDICTS` for each match. A lower rank never has a better one."""

    @abstractmethod
    def reasons(self, texts: Ints, documents: Ints, most: int | None) -> list[Reason]:
        """A reason for each match.

        With `most`, only so many pairs, chosen for a reader, with the paraphrases among them.
        """

    def best(self, count: int) -> Ints:
        """Texts × ranks: each text's `count` best documents. The earlier document wins a tie."""
        if self.scores.shape[1] <= _QUICKER_SORTED_WHOLE:
            return np.argsort(-self.scores, kind="stable")[:, :count]
        return np.array([largest(row, count) for row in self.scores])

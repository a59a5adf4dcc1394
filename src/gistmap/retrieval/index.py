"""What either method's fitted index knows, and what it finds when it compares texts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from gistmap.encoders import Encoder
from gistmap.encoders.encoder import SomeVectors, TextVectors
from gistmap.feedback import stage
from gistmap.io.store import Saved
from gistmap.numerics import Floats, Ints, blocks, largest
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.dense import EncodedTexts
from gistmap.text.cleaning import Cleaner, CleanTexts

_QUICKER_SORTED_WHOLE = 100
R = TypeVar("R")
_TEXTS_A_CHUNK = 2048
# A stream shows no more than these before its first matches are due.
ROWS_LEARNED_FROM = 50_000
# Even "n/a" gets its rows of matches.
PLAIN_CLEANER = Cleaner(keep_non_answers=True)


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


class Batch(NamedTuple):
    """Clean texts, ready to be compared. A row with a negative `of_row` gets no matches.

    `encoded` keeps all that the encoder said of them, for a job that compares them twice.
    """

    texts: list[str]
    of_row: Ints
    vectors: TextVectors | None
    encoded: EncodedTexts | None = None

    def rows(self, part: slice) -> "Batch":
        """Some of the rows, with their texts alone."""
        positions, of_row = np.unique(self.of_row[part], return_inverse=True)
        texts = [self.texts[each] for each in positions]
        return Batch(texts, of_row, SomeVectors(self.vectors, positions) if self.vectors else None)

    @property
    def row_vectors(self) -> Callable[[list[int]], Floats] | None:
        vectors = self.vectors
        return (lambda rows: vectors[self.of_row[rows]]) if vectors else None


@dataclass(frozen=True, eq=False)
class Index(ABC):
    """The documents as a corpus. A subclass says how texts compare with them."""

    corpus: Corpus
    language: str
    seed: int
    threads: int
    cleaner: Cleaner = PLAIN_CLEANER
    encoder: Encoder | None = None

    def read(self, rows: list[str]) -> Batch:
        self.check_language(rows)
        return self.batch(self.cleaner.clean(rows).with_blank())

    def batch(self, clean: CleanTexts, hold_all: bool = False) -> Batch:
        vectors = TextVectors(clean.texts, self.encoder.encode, hold_all) if self.encoder else None
        return Batch(*clean, vectors)

    def fit_texts(self, rows: list[str]) -> tuple[Self, Batch]:
        """Learn what a collection's texts share. From then on, its batches change nothing."""
        self.check_language(rows)
        cleaner, clean = PLAIN_CLEANER.fit(rows[:ROWS_LEARNED_FROM])
        fitted = self.with_texts(cleaner, clean.texts)
        if len(rows) > ROWS_LEARNED_FROM:
            clean = cleaner.clean(rows)
        return fitted, self.batch(clean.with_blank())

    def with_texts(self, cleaner: Cleaner, texts: list[str]) -> Self:
        """As `fit_texts`, for texts that this cleaner has cleaned."""
        return replace(self, cleaner=cleaner)

    def encode(self, batch: Batch) -> Batch:
        return batch

    def each(self, batch: Batch, work: Callable[[int, Comparison], R]) -> Iterator[R]:
        """Compare the texts in blocks, and hand `work` each block's start and its comparison."""
        # A text's result may be as long as the corpus.
        size = int(np.clip(2**23 // len(self.corpus), 64, _TEXTS_A_CHUNK))
        with stage("Matching", len(batch.texts)) as advance:
            for chunk in blocks(len(batch.texts), size):
                yield from self._compare(batch, chunk, work)
                advance(chunk.stop - chunk.start)

    @abstractmethod
    def check_language(self, texts: list[str]) -> None:
        """Warn if the index can't serve the texts' language."""

    @abstractmethod
    def pack(self) -> Saved: ...

    @abstractmethod
    def _compare(
        self, batch: Batch, chunk: slice, work: Callable[[int, Comparison], R]
    ) -> list[R]: ...

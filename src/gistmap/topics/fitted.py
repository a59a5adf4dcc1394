"""A topic model together with the rows that it has labelled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.encoders import as_vectors
from gistmap.encoders.vectors import TextVectors
from gistmap.feedback import inform
from gistmap.numerics import Floats, Ints, by_blocks, unit_rows
from gistmap.text.cleaning import CleanTexts
from gistmap.topics.coding.lessons import Codes, Lesson
from gistmap.topics.labelling import Labels, label_texts, with_given
from gistmap.topics.state import State, text_hash
from gistmap.topics.student import StudentScorer
from gistmap.topics.tables import row_mentions, row_topics, text_table


@dataclass(frozen=True)
class Fit:
    """`labels` are those of the distinct texts, and `vectors` theirs, for the run's next stage.

    `coded` holds the lessons of the rows that readers coded, which outrank their texts' labels.
    """

    state: State
    clean: CleanTexts
    labels: Labels
    coded: Mapping[int, Lesson] = field(default_factory=dict)
    vectors: TextVectors | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        state: State,
        clean: CleanTexts,
        ids: Sequence[str] | None = None,
        vectors: TextVectors | Floats | None = None,
        start: int = 0,
    ) -> Self:
        """Label the texts. `ids` and `start` find the rows that were coded, as in `of_rows`."""
        if vectors is None:
            state.scorer.check_language(clean.texts)
            vectors = state.scorer.text_vectors(clean.texts)
            if isinstance(state.scorer, StudentScorer):
                inform(
                    "This model's student stands in for the encoder on the texts that it can. "
                    "--quality exact encodes every text."
                )
        labels = label_texts(state, clean.texts, vectors)
        coded = state.lessons.of_rows(clean, ids, start) if state.lessons else {}
        coded = {row: each for row, each in coded.items() if not state.is_moved(each.text)}
        return cls(
            state, clean, labels, coded, None if isinstance(vectors, np.ndarray) else vectors
        )

    @property
    def labelled(self) -> Self:
        return self

    @cached_property
    def row_topics(self) -> Ints:
        return row_topics(self.state, *self._by_row)

    @cached_property
    def row_mentions(self) -> sparse.csr_array:
        return row_mentions(self.state, *self._by_row)

    @cached_property
    def texts(self) -> pl.DataFrame:
        return text_table(self.state, *self._by_row)

    @cached_property
    def _by_row(self) -> tuple[CleanTexts, Labels]:
        given = {row: lesson.codes for row, lesson in self.coded.items()}
        return with_given(self.state, self.clean, self.labels, given)

    def unit_vectors(self, positions: Ints) -> Floats:
        """The scorer's vectors of some of the distinct texts, or its student's estimates."""
        texts = [self.clean.texts[each] for each in positions]
        if isinstance(scorer := self.state.scorer, StudentScorer):
            return by_blocks(lambda part: unit_rows(scorer.estimates(texts[part])[0]), len(texts))
        return scorer.vectors(texts, self.vectors[positions] if self.vectors else None)

    def counted(self, *, afresh: bool = True) -> Self:
        """Give the clusters these rows' counts, or add these to the counts that they have."""
        state, (clean, labels) = self.state, self._by_row
        placed, copies = labels.clusters >= 0, clean.copies
        copies = np.pad(copies, (0, len(placed) - len(copies)))
        size = np.bincount(labels.clusters[placed], copies[placed], len(state.clusters.size))
        size = size.astype(np.int64) + (0 if afresh else state.clusters.size)
        shared: Counter[Codes] = Counter({} if afresh else state.shared)
        for text, further in labels.further.items():
            shared[int(labels.clusters[text]), *further] += int(copies[text])
        clusters = replace(state.clusters, size=size)
        return replace(self, state=replace(state, clusters=clusters, shared=+shared))

    def edited(self, state: State) -> Self:
        """The same texts after edits, without scoring them again. Confidences are the old ones."""
        clusters = self.labels.clusters.copy()
        for row, text in enumerate(self.clean.texts if state.moves else ()):
            clusters[row] = state.moves.get(text_hash(text), clusters[row])
        coded = {row: each for row, each in self.coded.items() if not state.is_moved(each.text)}
        return replace(
            self, state=state, labels=self.labels._replace(clusters=clusters), coded=coded
        )


def own_vectors(vectors: Any, clean: CleanTexts) -> Floats | None:
    """The caller's vectors, which come one a row, for each distinct text."""
    return None if vectors is None else as_vectors(vectors, len(clean.of_row))[clean.first_rows]

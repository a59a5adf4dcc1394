"""A model's state, with what it said of the texts that it was last fitted on."""

import copy
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from scipy import sparse

from gistmap.encoders import as_vectors
from gistmap.encoders.vectors import TextVectors
from gistmap.errors import InputError
from gistmap.feedback import inform
from gistmap.numerics import Floats, Ints, by_blocks, unit_rows
from gistmap.results import Table
from gistmap.text.cleaning import CleanTexts
from gistmap.topics.coding.lessons import Codes
from gistmap.topics.labelling import Labels, label_texts, with_given
from gistmap.topics.state import State, text_hash
from gistmap.topics.student import StudentScorer
from gistmap.topics.tables import row_mentions, row_topics, text_table, topic_table

if TYPE_CHECKING:
    from gistmap.topics.estimator import TopicEstimator

Model = TypeVar("Model", bound="TopicEstimator")


@dataclass(frozen=True)
class LabelledTexts:
    """`index` is that of a pandas Series. After an edit the labels hold, but no confidence.

    `given` holds the codes of the rows that people coded, which outrank their texts' labels.
    """

    clean: CleanTexts
    labels: Labels
    index: Any = None
    is_edited: bool = False
    given: Mapping[int, Codes] = field(default_factory=dict)


@dataclass(frozen=True)
class Fit:
    """A loaded model has no `labelled`, and only an updated one has `changes`.

    `vectors` are those of the labelled texts, for the next stage of the same run.
    """

    state: State
    labelled: LabelledTexts | None = None
    changes: Table | None = None
    vectors: TextVectors | None = field(default=None, compare=False)

    @cached_property
    def topics(self) -> Table:
        return topic_table(self.state)

    @cached_property
    def row_topics(self) -> Ints:
        return row_topics(self.state, *self._by_row)

    @cached_property
    def row_mentions(self) -> sparse.csr_array:
        return row_mentions(self.state, *self._by_row)

    @cached_property
    def texts(self) -> Table:
        assert self.labelled is not None
        return text_table(self.state, *self._by_row, self.labelled.index)

    @cached_property
    def _by_row(self) -> tuple[CleanTexts, Labels]:
        assert self.labelled is not None
        return with_given(
            self.state, self.labelled.clean, self.labelled.labels, self.labelled.given
        )

    def unit_vectors(self, positions: Ints) -> Floats:
        """The scorer's vectors of some of the labelled texts, or its student's estimates."""
        assert self.labelled is not None
        texts = [self.labelled.clean.texts[each] for each in positions]
        if isinstance(scorer := self.state.scorer, StudentScorer):
            return by_blocks(lambda part: unit_rows(scorer.estimates(texts[part])[0]), len(texts))
        return scorer.vectors(texts, self.vectors[positions] if self.vectors else None)

    def with_coded_rows(self) -> Self:
        """If the labelled rows are those that people coded, give each its own codes."""
        state, labelled = self.state, self.labelled
        if state.lessons is None or labelled is None:
            return self
        texts, of_row = labelled.clean
        given = {
            row: codes
            for row, codes in state.lessons.of_rows(labelled.clean).items()
            if not (state.moves and text_hash(texts[of_row[row]]) in state.moves)
        }
        return replace(self, labelled=replace(labelled, given=given))

    def labelling(
        self, clean: CleanTexts, index: Any = None, vectors: TextVectors | None = None
    ) -> Self:
        """The same state with these texts' labels. Those that it has already are kept."""
        known, state = self.labelled, self.state
        is_known = known is not None and known.clean.texts == clean.texts
        vectors = vectors or (self.vectors if is_known else None)
        vectors = vectors or state.scorer.text_vectors(clean.texts)
        if known and is_known and not known.is_edited:
            labels = known.labels
        else:
            state.scorer.check_language(clean.texts)
            if isinstance(state.scorer, StudentScorer):
                inform(
                    "This model's student stands in for the encoder on the texts that it can. "
                    "--quality exact encodes every text."
                )
            labels = label_texts(state, clean.texts, vectors)
        return type(self)(state, LabelledTexts(clean, labels, index), vectors=vectors)


def fit_of(model: object) -> Fit:
    """What a caller passed as a fitted topic model."""
    if isinstance(model, Fit):
        return model
    from gistmap.topics.estimator import TopicEstimator

    if not isinstance(model, TopicEstimator):
        raise InputError(
            f"model must be a fitted topic model, not this {type(model).__name__}. "
            "Open a saved one with gistmap.load(path)."
        )
    return model._learned  # noqa: SLF001


def with_fit(model: Model, fit: Fit) -> Model:
    """A new model with the settings of `model`, which doesn't change."""
    new = copy.copy(model)
    new._learned = fit  # noqa: SLF001
    return new


def own_vectors(vectors: Any, clean: CleanTexts) -> Floats | None:
    """The caller's vectors, which come one a row, for each distinct text."""
    return None if vectors is None else as_vectors(vectors, len(clean.of_row))[clean.first_rows]


def with_sizes(
    state: State, clean: CleanTexts, labels: Labels, given: Mapping[int, Codes] | None = None
) -> State:
    """Add the labelled rows, copies included, to their clusters' sizes."""
    clean, labels = with_given(state, clean, labels, given or {})
    placed, copies, shared = labels.clusters >= 0, clean.copies, Counter(state.shared)
    added = np.bincount(labels.clusters[placed], copies[placed], len(state.clusters.size))
    for text, further in labels.further.items():
        shared[int(labels.clusters[text]), *further] += int(copies[text])
    clusters = replace(state.clusters, size=state.clusters.size + added.astype(np.int64))
    return replace(state, clusters=clusters, shared=+shared)

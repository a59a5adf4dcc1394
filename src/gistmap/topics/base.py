"""What every topic model does once it is fitted."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from gistmap.embedding import as_vectors
from gistmap.files.store import Saved, write_saved
from gistmap.numerics import Floats, Ints
from gistmap.results import Table
from gistmap.text.inputs import Texts, as_texts, series_index
from gistmap.topics.labelling import (
    Labels,
    label_requests,
    place_in_parts,
    row_topics,
    text_table,
    topic_table,
)
from gistmap.topics.requests import Requests
from gistmap.topics.state import Scorer, State, pack_state, unpack_state


class BaseTopicModel:
    """A subclass gives `fit`, which ends in `_adopt`, and `_restore_scorer`.

    Attributes
    ----------
    topics_ : Table
        One row a topic, by id: topic, name, size, share, words, examples and theme.
    labels_ : array of shape (n_texts,)
        Each fitted text's topic id, or -1 for one that was set aside. It isn't saved.
    texts_ : Table
        What `label` gives for the fitted texts. It isn't saved.
    """

    _state: State
    # The name that a saved model goes by, also for a caller's subclass.
    _kind: str
    # The settings that are saved. They only record how the model was fitted.
    _recorded: tuple[str, ...] = ("n_topics", "language", "random_state")

    def predict(self, texts: Texts, *, vectors: Any = None) -> Ints:
        """Each text's topic id, or -1 for an empty text or a non-answer."""
        requests, given = self._read(texts, vectors)
        labels = label_requests(self._state, requests.texts, given, others=False)
        return row_topics(self._state, requests, labels)

    def fit(self, texts: Texts, y: Any = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, texts: Texts, y: Any = None, **settings: Any) -> Ints:
        return self.fit(texts, y, **settings).labels_

    def transform(self, texts: Texts, *, vectors: Any = None) -> Floats:
        """Each text's share of each topic, in the order of `topics_`. Set-aside texts get zeros."""
        requests, given = self._read(texts, vectors)
        shares = np.zeros((len(requests.texts) + 1, len(self._state.topics)), np.float32)
        for part, placed in place_in_parts(self._state, requests.texts, given):
            shares[part] = placed.shares
        return shares[np.maximum(requests.of_row, -1)]

    def label(self, texts: Texts, *, vectors: Any = None) -> Table:
        """One row a text: topic, topic_name, confidence, status and other_topics."""
        requests, given = self._read(texts, vectors)
        labels = label_requests(self._state, requests.texts, given)
        return text_table(self._state, requests, labels, series_index(texts))

    def save(self, path: str | Path) -> None:
        """Write the model as a folder, for `gistmap.load`. It holds a few example texts."""
        data, arrays = pack_state(self._fitted_state())
        settings = {name: getattr(self, name) for name in self._recorded}
        settings = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in settings.items()
        }
        write_saved(path, Saved(self._kind, data | {"settings": settings}, arrays))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array([topic.name for topic in self._fitted_state().topics], object)

    @classmethod
    def _restore(cls, saved: Saved, **settings: Any) -> Self:
        model = cls(**saved.data["settings"])
        model.__dict__.update({name: settings[name] for name in settings if hasattr(model, name)})
        model._adopt(unpack_state(saved.data, saved.arrays, model._restore_scorer(saved)))
        return model

    def _restore_scorer(self, saved: Saved) -> Scorer:
        raise NotImplementedError

    def _adopt(
        self, state: State, labelled: tuple[Requests, Labels] | None = None, index: Any = None
    ) -> Self:
        """Take on a state, and the labels of the texts that it was just fitted on."""
        self._state = state
        self.topics_ = topic_table(state)
        for stale in ("labels_", "texts_", "changes_", "_labelled"):
            self.__dict__.pop(stale, None)
        if labelled is not None:
            self._labelled = labelled
            self.labels_ = row_topics(state, *labelled)
            self.texts_ = text_table(state, *labelled, index)
        return self

    def _successor(
        self, state: State, labelled: tuple[Requests, Labels] | None = None, index: Any = None
    ) -> Self:
        """A new model with this one's settings. This one doesn't change."""
        return copy.copy(self)._adopt(state, labelled, index)

    def _fitted_state(self) -> State:
        if not hasattr(self, "_state"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} isn't fitted. Call fit(texts) first.")
        return self._state

    def _read(self, texts: Texts, vectors: Any) -> tuple[Requests, Floats | None]:
        rows = as_texts(texts)
        requests = self._fitted_state().reading.requests(rows)
        if vectors is None:
            self._check_language(requests.texts)
        return requests, request_vectors(vectors, requests)

    def _check_language(self, texts: list[str]) -> None:
        """Warn if the model's encoder can't serve the texts' language."""


def request_vectors(vectors: Any, requests: Requests) -> Floats | None:
    """The caller's vectors, which come one a row, for each distinct request."""
    if vectors is None:
        return None
    return as_vectors(vectors, len(requests.of_row))[requests.first_rows]


def with_sizes(state: State, requests: Requests, labels: Labels) -> State:
    """Add the labelled rows, copies included, to their clusters' sizes."""
    placed = labels.clusters >= 0
    added = np.bincount(labels.clusters[placed], requests.copies[placed], len(state.clusters.size))
    clusters = replace(state.clusters, size=state.clusters.size + added.astype(np.int64))
    return replace(state, clusters=clusters)

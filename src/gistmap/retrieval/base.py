"""What `Matcher` and `CGNet` share: a thin scikit-learn estimator around an `Index`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from gistmap.feedback import InputError
from gistmap.io.store import write_saved
from gistmap.numerics import Floats
from gistmap.results import Table, TextEstimator
from gistmap.retrieval.corpus import as_ids
from gistmap.retrieval.index import Evidence, Explanation, Index, match_table, plain_evidence
from gistmap.text.inputs import Texts, as_texts, series_index

SomeIndex = TypeVar("SomeIndex", bound=Index)


class BaseMatcher(TextEstimator, TransformerMixin, BaseEstimator, Generic[SomeIndex]):
    """A subclass gives `fit`, which sets `index_`."""

    _index: SomeIndex | None = None

    @property
    def index_(self) -> SomeIndex:
        """All that the matcher has learned. The jobs work on this, without an estimator."""
        if self._index is None:
            name = type(self).__name__
            raise NotFittedError(f"This {name} isn't fitted. Call fit(documents) first.")
        return self._index

    @index_.setter
    def index_(self, index: SomeIndex) -> None:
        self._index = index

    @property
    def language_(self) -> str:
        return self.index_.language

    @property
    def doc_ids_(self) -> list[str]:
        """The documents' ids, in the order of `score`'s columns."""
        return self.index_.corpus.ids

    @property
    def titles_(self) -> list[str | None]:
        return [title or None for title in self.index_.corpus.titles]

    @property
    def documents_(self) -> Sequence[str]:
        """The documents' texts, each read from the index when it is asked for."""
        return self.index_.corpus

    def match(
        self, texts: Texts, top: int | Literal["all"] = 5, ids: Iterable[Any] | None = None
    ) -> Table:
        """Each text's `top` best documents, with a verdict, the evidence and the best passage.

        Rows go by text, then by rank. With `top="all"` every pair gets a row, and the first five
        ranks get evidence. `ids` names the texts: by default a Series' index, or 1, 2, 3…
        """
        return self._ranked(texts, top, ids, plain_evidence)

    def score(self, texts: Texts, y: object = None) -> Floats:
        """A texts × documents array of scores, which compare across texts. None is below 0."""
        return self.index_.score_rows(self.index_.read(as_texts(texts)))

    def transform(self, texts: Texts) -> Floats:
        """The same as `score`."""
        return self.score(texts)

    def predict(self, texts: Texts) -> NDArray[np.object_]:
        """The id of each text's best document."""
        batch = self.index_.read(as_texts(texts))
        best = self.index_.each(batch, lambda _, compared: compared.best(1)[:, 0])
        ids = [self.doc_ids_[each] for block in best for each in block]
        return np.array(ids, dtype=object)[batch.of_row]

    def explain(self, text: str, doc_id: object) -> Explanation:
        """The parts of one score, the word pairs that earned it, and the best passage."""
        given = as_texts(text)
        if len(given) != 1:
            raise InputError(f"explain takes one text, not {len(given):,}.")
        return self.index_.explain_match(given[0], doc_id)

    def save(self, path: str | Path) -> None:
        """Write a folder that `gistmap.load` opens. It holds the documents' whole text."""
        write_saved(path, self.index_.pack())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(self.index_.corpus.ids, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._index is not None

    def _overview(self) -> Table | None:
        if not self.__sklearn_is_fitted__():
            return None
        columns = {"doc_id": self.doc_ids_, "title": pl.Series(self.titles_, dtype=pl.String)}
        return Table(columns | {"passages": np.diff(self.index_.corpus.firsts)}, chart="passages")

    def _ranked(
        self, texts: Texts, top: int | str, ids: Iterable[Any] | None, evidence: Evidence | None
    ) -> Table:
        rows = as_texts(texts)
        names = as_ids(series_index(texts) if ids is None else ids, len(rows), "text")
        matches = self.index_.best_matches(self.index_.read(rows), top, evidence)
        return Table(match_table(matches, names, rows), chart="score")

"""What `Matcher` and `CGNet` share: ranking, explaining and saving."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gistmap.errors import InputError
from gistmap.feedback import stage
from gistmap.files.store import Saved, write_saved
from gistmap.matching.comparison import Comparison, Pair, Reason
from gistmap.matching.explanation import Explanation
from gistmap.matching.shelf import Shelf, as_ids
from gistmap.numerics import Floats, Ints, blocks, largest
from gistmap.results import ShownAsTable, Table
from gistmap.text.inputs import Texts, as_texts, series_index

R = TypeVar("R")
Wording = Callable[[list[Pair]], list[str]]

_TEXTS_A_CHUNK = 2048
_EVIDENCE = 8
_RANKS_WITH_REASONS = 5
_COLUMNS = pl.Schema(
    {
        "text_id": pl.String,
        "doc_id": pl.String,
        "rank": pl.Int64,
        "score": pl.Float64,
        "verdict": pl.String,
        "evidence": pl.String,
        "passage": pl.String,
        "location": pl.String,
    }
)
# Polars builds a column of lists one Series a cell, but splits joined strings at once.
_EVIDENCE_AS_LISTS = pl.col("evidence").str.split("\n").list.slice(1)


class BaseMatcher(ShownAsTable, TransformerMixin, BaseEstimator, ABC):
    """A subclass fits `_shelf`, and says how one text compares with the documents on it."""

    _shelf: Shelf

    @property
    def doc_ids_(self) -> list[str]:
        """The documents' ids, in the order of `score`'s columns."""
        return self._shelf.ids

    @property
    def titles_(self) -> list[str | None]:
        return [title or None for title in self._shelf.titles]

    @property
    def documents_(self) -> Sequence[str]:
        """The documents' texts, each read from the index when it is asked for."""
        return self._shelf

    def match(
        self, texts: Texts, top: int | Literal["all"] = 5, ids: Iterable[Any] | None = None
    ) -> Table:
        """Each text's `top` best documents, with a verdict, the evidence and the best passage.

        Rows go by text, then by rank. With `top="all"` every pair gets a row, and the first five
        ranks get evidence. `ids` names the texts: by default a Series' index, or 1, 2, 3…
        """
        return self._ranked(texts, top, ids, plain_wording)

    def score(self, texts: Texts, y: object = None) -> Floats:
        """A texts × documents array of scores, which compare across texts. None is below 0."""
        given = self._checked(texts)
        scores = np.empty((len(given), len(self._shelf)))
        done = 0
        for block in self._each(given, lambda _, compared: compared.scores):
            scores[done : done + len(block)] = block
            done += len(block)
        return scores

    def transform(self, texts: Texts) -> Floats:
        """The same as `score`."""
        return self.score(texts)

    def predict(self, texts: Texts) -> NDArray[np.object_]:
        """The id of each text's best document."""
        best = self._each(self._checked(texts), lambda _, compared: compared.best(1)[:, 0])
        return np.array([self._shelf.ids[each] for block in best for each in block], dtype=object)

    def explain(self, text: str, doc_id: object) -> Explanation:
        """The parts of one score, the word pairs that earned it, and the best passage."""
        given = self._checked(text)
        if len(given) != 1:
            raise InputError(f"explain takes one text, not {len(given):,}.")
        document = self._shelf.position(doc_id)
        [compared] = self._each(given, lambda _, compared: compared)
        match = np.array([0]), np.array([document])
        [(pairs, passage)] = compared.reasons(*match, None)
        schema = dict(zip(Pair._fields, (pl.String, pl.String, pl.Float64), strict=True))
        return Explanation(
            given[0],
            self._shelf.ids[document],
            float(compared.scores[0, document]),
            compared.verdicts(*match)[0],
            {name: float(values[0, document]) for name, values in compared.parts.items()},
            Table(pl.DataFrame(pairs, schema, orient="row"), chart="earned"),
            *self._quote(passage),
        )

    def save(self, path: str | Path) -> None:
        """Write a folder that `gistmap.load` opens. It holds the documents' whole text."""
        check_is_fitted(self)
        write_saved(path, self._saved())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self._shelf.ids, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_shelf")

    def _overview(self) -> Table | None:
        if not self.__sklearn_is_fitted__():
            return None
        columns = {
            "doc_id": self.doc_ids_,
            "title": pl.Series(self.titles_, dtype=pl.String),
            "passages": np.diff(self._shelf.firsts),
        }
        return Table(columns, chart="passages")

    @abstractmethod
    def _compare(self, texts: list[str], work: Callable[[int, Comparison], R]) -> list[R]:
        """Compare the texts in blocks, and hand `work` each block's start and its comparison."""

    @abstractmethod
    def _saved(self) -> Saved: ...

    @abstractmethod
    def _check_language(self, texts: list[str]) -> None:
        """Warn if the model can't serve the texts' language."""

    def _match_pairs(
        self, texts: Texts, documents: Sequence[Sequence[int]], ids: Iterable[Any] | None = None
    ) -> Table:
        """The rows of `match` for each text and its given documents (positions), best first."""

        def choose(start: int, compared: Comparison) -> list[Ints]:
            lists = (
                np.sort(np.array(each, np.int64))
                for each in documents[start : start + len(compared.scores)]
            )
            return [
                chosen[largest(scores[chosen], len(chosen))]
                for chosen, scores in zip(lists, compared.scores, strict=True)
            ]

        return self._table(texts, ids, choose, len(self._shelf), plain_wording)

    def _ranked(
        self, texts: Texts, top: int | str, ids: Iterable[Any] | None, wording: Wording
    ) -> Table:
        check_is_fitted(self)
        if top == "all":
            count, explained = len(self._shelf), _RANKS_WITH_REASONS
        elif isinstance(top, int | np.integer) and not isinstance(top, bool) and top > 0:
            count = explained = int(top)
        else:
            raise InputError(f"top must be a whole number of 1 or more, or 'all', not {top!r}.")
        return self._table(texts, ids, lambda _, found: list(found.best(count)), explained, wording)

    def _table(
        self,
        texts: Texts,
        ids: Iterable[Any] | None,
        choose: Callable[[int, Comparison], list[Ints]],
        explained: int,
        wording: Wording,
    ) -> Table:
        """`choose` ranks each text's documents, and the first `explained` get their reasons."""
        given = self._checked(texts)
        names = as_ids(series_index(texts) if ids is None else ids, len(given), "text")

        def rows(start: int, compared: Comparison) -> pl.DataFrame:
            chosen = choose(start, compared)
            owners = np.repeat(np.arange(len(chosen)), list(map(len, chosen)))
            documents = np.concatenate(chosen)
            ranks = np.arange(1, len(owners) + 1) - owners.searchsorted(owners)
            told = ranks <= explained
            reasons = compared.reasons(owners[told], documents[told], _EVIDENCE)
            # The matches without a reason take the row of blanks at the end.
            places = np.where(told, told.cumsum() - 1, len(reasons)).tolist()
            cells = self._reason_cells(reasons, wording)
            columns: list[Any] = [
                [names[start + each] for each in owners.tolist()],
                [self._shelf.ids[each] for each in documents.tolist()],
                ranks,
                compared.scores[owners, documents],
                compared.verdicts(owners, documents),
                *([column[place] for place in places] for column in cells),
            ]
            return pl.DataFrame(list(map(pl.Series, _COLUMNS, columns, _COLUMNS.values())))

        table = pl.concat(list(self._each(given, rows)) or [_COLUMNS.to_frame()])
        return Table(table.with_columns(_EVIDENCE_AS_LISTS), chart="score")

    def _reason_cells(
        self, reasons: list[Reason], wording: Wording
    ) -> Iterable[Sequence[str | None]]:
        """The columns evidence, passage and location: a row for each reason, then one of blanks."""
        quote = cache(self._quote)
        rows = [("\n".join(["", *wording(pairs)]), *quote(passage)) for pairs, passage in reasons]
        return zip(*rows, (None, None, None), strict=True)

    def _checked(self, texts: Texts) -> list[str]:
        check_is_fitted(self)
        given = as_texts(texts)
        self._check_language(given)
        return given

    def _each(self, texts: list[str], work: Callable[[int, Comparison], R]) -> Iterator[R]:
        """`_compare`, a chunk of texts at a time so that memory stays bounded."""

        def compare(part: slice) -> list[R]:
            return self._compare(texts[part], lambda at, found: work(part.start + at, found))

        # A text's result may be as long as the shelf.
        size = int(np.clip(2**23 // len(self._shelf), 64, _TEXTS_A_CHUNK))
        with stage("Matching", len(texts)) as advance:
            for part in blocks(len(texts), size):
                yield from compare(part)
                advance(part.stop - part.start)

    def _quote(self, passage: int | None) -> tuple[str | None, str | None]:
        return (None, None) if passage is None else self._shelf.quote(passage)


def plain_wording(pairs: list[Pair]) -> list[str]:
    """Each pair as the text's word, or as "text word → document word"."""
    return [ours if ours == theirs else f"{ours} → {theirs}" for ours, theirs, _ in pairs]

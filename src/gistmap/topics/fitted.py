"""A topic model together with the rows that it has labelled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.encoders import as_vectors
from gistmap.encoders.vectors import TextVectors
from gistmap.feedback import inform
from gistmap.forks import check_fork
from gistmap.numerics import Floats, Ints, by_blocks, unit_rows
from gistmap.text.cleaning import NON_ANSWER, CleanTexts
from gistmap.topics.coding.coder import CodeScorer
from gistmap.topics.coding.lessons import Codes, Lesson
from gistmap.topics.labelling import Labels, in_order, label_texts, no_chances, with_rows
from gistmap.topics.state import NO_CODE, State, text_hash
from gistmap.topics.student import StudentScorer
from gistmap.topics.tables import UNSURE_BELOW


@dataclass(frozen=True)
class Fit:
    """`labels` are those of the distinct texts, and `vectors` theirs, for the run's next stage.

    `coded` holds the lessons of the rows that readers coded, which outrank their texts' labels.
    """

    state: State
    clean: CleanTexts
    labels: Labels
    coded: Mapping[int, Lesson] = field(default_factory=dict)
    vectors: TextVectors | Floats | None = field(default=None, compare=False)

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
        return cls(state, clean, labels, coded, vectors)

    @cached_property
    def row_topics(self) -> Ints:
        """Each row's topic id, or -1 if it has none."""
        clusters = self._by_row.clusters
        return np.where(clusters >= 0, self.state.clusters.topic[clusters.clip(0)], -1)

    @cached_property
    def row_mentions(self) -> sparse.csr_array:
        """Rows × topics: whether the row has the topic, first or not."""
        rows, clusters = self.mentioned
        cells = np.ones(len(rows), bool), (rows, self.state.cluster_columns[clusters])
        return sparse.csr_array(cells, (len(self.clean.of_row), len(self.state.topics)))

    @cached_property
    def mentioned(self) -> tuple[Ints, Ints]:
        """A row and a cluster for each topic of each row, by row and with the main one first."""
        mains, cells = self._by_row.clusters, self._by_row.chances.tocoo()
        scorer = self.state.scorer
        bars = scorer.bars[cells.col] if isinstance(scorer, CodeScorer) else 0.5
        is_further = (cells.data > bars) & ~self.state.clusters.dropped[cells.col]
        further = np.flatnonzero(is_further & (mains[cells.row] >= 0))
        further, placed = further[np.argsort(-cells.data[further], kind="stable")], mains >= 0
        rows = np.r_[np.flatnonzero(placed), cells.row[further]]
        clusters = np.r_[mains[placed], cells.col[further]]
        pairs = rows * len(self.state.topics) + self.state.cluster_columns[clusters]
        firsts = np.unique(pairs, return_index=True)[1]
        firsts = firsts[np.lexsort([firsts, rows[firsts]])]
        return rows[firsts], clusters[firsts]

    @cached_property
    def row_probabilities(self) -> sparse.csr_array | None:
        """Rows × topics. A coded row's are made without its own codes, to show the model's error.

        None for a model that has no such probabilities.
        """
        guesses = {
            row: dict(zip(*each.held_out[1:], strict=True))
            for row, each in self.coded.items()
            if each.held_out
        }
        if not self.state.lessons or (guesses and not any(guesses.values())):
            return None
        return self.state.by_topic(with_rows(self._by_row.chances, guesses))

    @cached_property
    def texts(self) -> pl.DataFrame:
        """One row for each input row: topic, topic_name, confidence, status and other_topics."""
        check_fork()
        state, topics, confidence = self.state, self.row_topics, self._by_row.confidence.round(4)
        statuses = {
            "non-answer": self.clean.of_row == NON_ANSWER,
            "no code": self._by_row.clusters == NO_CODE,
            "empty": topics < 0,
            "excluded": np.isin(topics, state.ids[state.excluded]),
            "unsure": confidence < UNSURE_BELOW,
        }
        status = np.select(list(statuses.values()), range(len(statuses)), len(statuses))
        (rows, clusters), names = self.mentioned, {topic.id: topic.name for topic in state.topics}
        ids = pl.Series(topics, dtype=pl.Int64).replace(-1, None)
        columns = {
            "topic": ids,
            "topic_name": ids.replace_strict(names, return_dtype=pl.String),
            "confidence": pl.Series(confidence, nan_to_null=True),
            "status": pl.Series([*statuses, "ok"])[status],
        }
        every = pl.DataFrame({"index": rows, "id": state.clusters.topic[clusters].astype(np.int64)})
        others = every.group_by("index").agg(other_topics=pl.col("id").slice(1))
        table = pl.DataFrame(columns).with_row_index()
        table = table.join(others, "index", "left", maintain_order="left")
        return table.drop("index").with_columns(pl.col("other_topics").fill_null([]))

    @cached_property
    def _by_row(self) -> Labels:
        state, labels, at = self.state, self.labels, self.clean.of_row.clip(-1)
        clusters, confidence = np.append(labels.clusters, -1), np.append(labels.confidence, np.nan)
        clusters, confidence = clusters[at], confidence[at]
        given = {row: state.live(each.codes) for row, each in self.coded.items()}
        for row, codes in given.items():
            clusters[row] = codes[0] if codes else NO_CODE
            confidence[row] = not (codes and state.clusters.dropped[codes[0]])
        chances = sparse.vstack([labels.chances, no_chances(state, 1)], "csr")[at]
        chances = with_rows(chances, {row: in_order(codes) for row, codes in given.items()})
        return Labels(clusters, confidence, np.zeros(0), chances)

    def unit_vectors(self, positions: Ints) -> Floats:
        """The scorer's vectors of some of the distinct texts, or its student's estimates."""
        texts = [self.clean.texts[each] for each in positions]
        if isinstance(scorer := self.state.scorer, StudentScorer):
            return by_blocks(lambda part: unit_rows(scorer.estimates(texts[part])[0]), len(texts))
        return scorer.vectors(texts, None if self.vectors is None else self.vectors[positions])

    def counted(self, *, afresh: bool = True) -> Self:
        """Give the clusters these rows' counts, or add these to the counts that they have."""
        state, mains, (rows, clusters) = self.state, self._by_row.clusters, self.mentioned
        size = np.bincount(mains[mains >= 0], minlength=len(state.clusters.size))
        size += 0 if afresh else state.clusters.size
        shared: Counter[Codes] = Counter({} if afresh else state.shared)
        is_shared = np.bincount(rows)[rows] > 1
        pairs = zip(rows[is_shared].tolist(), clusters[is_shared].tolist(), strict=True)
        shared.update(tuple(each for _, each in own) for _, own in groupby(pairs, itemgetter(0)))
        state = replace(state, clusters=replace(state.clusters, size=size), shared=shared)
        return replace(self, state=state)

    def edited(self, state: State) -> Self:
        """The same texts after edits, without scoring them again. Confidences are the old ones."""
        clusters = self.labels.clusters.copy()
        for row, text in enumerate(self.clean.texts if state.moves else ()):
            clusters[row] = state.moves.get(text_hash(text), clusters[row])
        coded = {row: each for row, each in self.coded.items() if not state.is_moved(each.text)}
        labels = self.labels._replace(clusters=clusters)
        return replace(self, state=state, labels=labels, coded=coded)


def own_vectors(vectors: Any, clean: CleanTexts) -> Floats | None:
    """The caller's vectors, which come one a row, for each distinct text."""
    return None if vectors is None else as_vectors(vectors, len(clean.of_row))[clean.first_rows]

"""Label texts with a fitted model, and hold a model together with the rows that it has labelled."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from gistmap import numerics
from gistmap.encoders import as_vectors
from gistmap.encoders.encoder import SomeVectors, TextVectors
from gistmap.feedback import inform, stage
from gistmap.numerics import Bools, Floats, Ints
from gistmap.text.cleaning import NON_ANSWER, CleanTexts
from gistmap.text.splitting import clauses
from gistmap.text.words import analyzer, words
from gistmap.topics.coding.coder import CodeScorer
from gistmap.topics.coding.lessons import Codes, Lesson
from gistmap.topics.state import NO_CODE, UNSURE_BELOW, State, best_of_groups, margins, text_hash
from gistmap.topics.student import StudentScorer

_TEXTS_AT_ONCE = 2048
_CLAUSE_CONFIDENCE = 0.3


class Labels(NamedTuple):
    """For each text: its cluster (-1: set aside), confidence, and its topic's lead over the next.

    `chances` is texts × clusters. A text also has the topics of those that are high enough. In a
    model that learned from codes, they are probabilities.
    """

    clusters: Ints
    confidence: Floats
    margin: Floats
    chances: sparse.csr_array


def predict(
    state: State,
    texts: Sequence[str],
    vectors: Floats | TextVectors | None = None,
    *,
    others: bool = False,
    is_rough: bool = False,
) -> tuple[Labels, Floats]:
    """The one rule that assigns a topic. Also gives each text's share of each topic.

    `others` looks for further topics in the clauses. A rough prediction trusts any student.
    """
    scorer = state.scorer
    with numerics.serial_blas():
        if isinstance(scorer, StudentScorer):
            scores = scorer.scores(texts, vectors, is_rough=is_rough)
        elif isinstance(scorer, CodeScorer):
            centred = scorer.vectors(texts, None if vectors is None else vectors[:])
            scores = scorer.score_vectors(texts, centred, by_clauses=others)
        else:
            scores = scorer.scores(texts, None if vectors is None else vectors[:])
    logits, confidence, mixed, optimism, chances, no_code = scores
    columns, rows, dropped = state.cluster_columns, np.arange(len(texts)), state.clusters.dropped
    clusters = logits.argmax(axis=1)
    # A topic is as likely as its best cluster. A sum could favour a topic other than the label.
    # In single precision, the topics' numbering would show in the rounding.
    best = best_of_groups(logits, columns).astype(np.float64)
    shares = numerics.softmax(best).astype(np.float32)
    best[rows, columns[clusters]] -= optimism
    if chances is None:
        confidence = confidence * numerics.softmax(best)[rows, columns[clusters]].astype(np.float32)
        chances = _of_clauses(state, texts, mixed & others & ~np.isnan(confidence))
    margin = margins(np.c_[best, no_code + np.zeros(len(texts))]).astype("f4")
    clusters, settled = scores.clusters, {}
    is_live = (clusters < 0) | ~dropped[clusters.clip(0)]
    confidence = confidence * (is_live & _has_content(state, texts))
    for row, text in enumerate(texts if state.moves or state.lessons else ()):
        if votes := state.votes_on(text):
            # Where the copies of a text were coded differently, the commonest code leads.
            counts = Counter(c for each in votes for c in state.live(each) or [NO_CODE])
            [(first, most)], total = counts.most_common(1), len(votes)
            own = {c: rank * counts[c] / total for c, rank in in_order(counts).items() if c >= 0}
            clusters[row], confidence[row] = first, most / total * (first < 0 or ~dropped[first])
            weights = np.bincount(columns[list(own)], list(own.values()), len(state.topics))
            settled[row], shares[row] = own, weights / (weights.sum() or 1)
    aside = np.isnan(confidence)
    shares[aside], clusters[aside] = 0, -1
    return Labels(clusters, confidence, margin, with_rows(chances, settled)), shares


def predict_in_blocks(
    state: State, texts: Sequence[str], vectors: Floats | TextVectors | None, others: bool = False
) -> Iterator[tuple[slice, Labels, Floats]]:
    with stage("Labelling", len(texts)) as advance:
        for part in numerics.blocks(len(texts), _TEXTS_AT_ONCE):
            if isinstance(vectors, TextVectors):
                own: Floats | TextVectors | None = SomeVectors(vectors, np.r_[part])
            else:
                own = None if vectors is None else vectors[part]
            yield part, *predict(state, texts[part], own, others=others)
            advance(part.stop - part.start)


def label_texts(
    state: State,
    texts: Sequence[str],
    vectors: Floats | TextVectors | None = None,
    *,
    others: bool = True,
) -> Labels:
    """Label in bounded memory. With the caller's own vectors, clauses can't be encoded."""
    others &= not isinstance(vectors, np.ndarray)
    none = np.zeros(0, np.float32)
    found = [Labels(np.zeros(0, int), none, none, no_chances(state, 0))]
    found += [labels for _, labels, _ in predict_in_blocks(state, texts, vectors, others)]
    *columns, chances = zip(*found, strict=True)
    return Labels._make([*map(np.hstack, columns), sparse.vstack(chances, "csr")])


def with_rows(
    matrix: sparse.csr_array, rows: Mapping[int, Mapping[int, float]]
) -> sparse.csr_array:
    """The matrix with some rows replaced, each given as values by column."""
    is_kept = np.ones((matrix.shape[0], 1), np.float32)
    is_kept[list(rows)] = 0
    new = np.fromiter(((row, *cell) for row in rows for cell in rows[row].items()), "i4,i4,f4")
    added = sparse.csr_array((new["f2"], (new["f0"], new["f1"])), matrix.shape)
    return matrix.multiply(is_kept).tocsr() + added


def in_order(clusters: Iterable[int]) -> dict[int, float]:
    """Chances that mark all these clusters, and keep their order."""
    return {each: 1 - at * 1e-6 for at, each in enumerate(dict.fromkeys(clusters))}


def no_chances(state: State, count: int) -> sparse.csr_array:
    return sparse.csr_array((count, len(state.clusters.topic)), dtype=np.float32)


def _of_clauses(state: State, texts: Sequence[str], is_mixed: Bools) -> sparse.csr_array:
    """A text has the found topic of each clause that is sure."""
    language = analyzer(state.language)
    split = {row: clauses(texts[row], language) for row in np.flatnonzero(is_mixed).tolist()}
    owners = [row for row, pieces in split.items() if len(pieces) > 1 for _ in pieces]
    flat = [piece for pieces in split.values() if len(pieces) > 1 for piece in pieces]

    def sure_clusters(part: slice) -> Ints:
        labels, _ = predict(state, flat[part], is_rough=True)
        return np.where(labels.confidence >= _CLAUSE_CONFIDENCE, labels.clusters, -1)

    found: dict[int, list[int]] = {}
    clusters = numerics.by_blocks(sure_clusters, len(flat)) if flat else ()
    for row, cluster in zip(owners, clusters, strict=True):
        found.setdefault(row, []).extend([cluster] if cluster >= 0 else [])
    return with_rows(no_chances(state, len(texts)), {r: in_order(e) for r, e in found.items()})


def _has_content(state: State, texts: Sequence[str]) -> Bools:
    """Stop words name no subject, and an encoder takes all emoji for one unknown word.

    Stop words do tell a model that learned from people, who coded "nothing at all".
    """
    term = str if state.lessons else analyzer(state.language).term

    def has_content(text: str) -> bool:
        found = (word for piece in text.split() for word in words(piece))
        return any(word.lstrip(".")[0].isalnum() and term(word) for word in found)

    return np.fromiter(map(has_content, texts), bool, len(texts))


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
        held = {row: each.held_out for row, each in self.coded.items() if each.held_out}
        guesses = {row: dict(zip(*guess[1:], strict=True)) for row, guess in held.items()}
        if not self.state.lessons or (guesses and not any(guesses.values())):
            return None
        return self.state.by_topic(with_rows(self._by_row.chances, guesses))

    @cached_property
    def texts(self) -> pl.DataFrame:
        """One row for each input row: topic, topic_name, confidence, status and other_topics."""
        numerics.check_fork()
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
        others = every.filter(np.diff(rows, prepend=-1) == 0).group_by("index").agg("id")
        table = pl.DataFrame(columns).with_row_index()
        table = table.join(others, "index", "left", maintain_order="left")
        return table.with_columns(other_topics=pl.col("id").fill_null([])).drop("index", "id")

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
            return numerics.by_blocks(
                lambda part: numerics.unit_rows(scorer.estimates(texts[part])[0]), len(texts)
            )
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

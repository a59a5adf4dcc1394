"""Label texts with a fitted model, and lay the results out as tables."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gistmap.embedding.vectors import TextVectors
from gistmap.feedback import stage
from gistmap.numerics import Bools, Floats, Ints, blocks, serial_blas, softmax
from gistmap.results import Table
from gistmap.text.clauses import clauses
from gistmap.text.cleaning import NON_ANSWER, CleanTexts
from gistmap.text.words import analyzer
from gistmap.topics.state import State, text_hash

_TEXTS_AT_ONCE = 2048
UNSURE_BELOW = 0.5
_CLAUSE_CONFIDENCE = 0.3


class Prediction(NamedTuple):
    """Some texts' clusters (-1: set aside), and their shares of each topic."""

    clusters: Ints
    confidence: Floats
    shares: Floats
    mixed: Bools


class Labels(NamedTuple):
    """For each text: its cluster (-1: set aside), confidence, and other topics if it has any."""

    clusters: Ints
    confidence: Floats
    others: dict[int, list[int]]


def predict(state: State, texts: Sequence[str], vectors: Floats | None = None) -> Prediction:
    """The one rule that assigns a topic."""
    with serial_blas():
        logits, fit, mixed = state.scorer.scores(texts, vectors)
    columns, rows = state.cluster_columns, np.arange(len(texts))
    clusters = logits.argmax(axis=1)
    # A topic is as likely as its best cluster. A sum could favour a topic other than the label.
    order = np.argsort(columns, kind="stable")
    firsts = np.searchsorted(columns[order], np.arange(len(state.topics)))
    best = np.maximum.reduceat(logits[:, order], firsts, axis=1)
    # In single precision, the topics' numbering would show in the rounding.
    shares = softmax(best.astype(np.float64)).astype(np.float32)
    confidence = shares[rows, columns[clusters]] * fit * ~state.clusters.dropped[clusters]
    for row, text in enumerate(texts if state.moves else ()):
        if (moved := state.moves.get(text_hash(text))) is not None:
            clusters[row], mixed[row] = moved, False
            confidence[row] = not state.clusters.dropped[moved]
            shares[row] = np.arange(len(state.topics)) == columns[moved]
    aside = np.isnan(confidence)
    shares[aside] = 0
    return Prediction(np.where(aside, -1, clusters), confidence, shares, mixed & ~aside)


def predict_in_blocks(
    state: State, texts: Sequence[str], vectors: Floats | TextVectors | None
) -> Iterator[tuple[slice, Prediction]]:
    with stage("Labelling", len(texts)) as advance:
        for part in blocks(len(texts), _TEXTS_AT_ONCE):
            yield part, predict(state, texts[part], None if vectors is None else vectors[part])
            advance(part.stop - part.start)


def label_texts(
    state: State,
    texts: Sequence[str],
    vectors: Floats | TextVectors | None = None,
    *,
    others: bool = True,
) -> Labels:
    """Label in bounded memory. With the caller's own vectors, clauses can't be encoded."""
    labels = Labels(np.empty(len(texts), int), np.empty(len(texts), np.float32), {})
    for part, predicted in predict_in_blocks(state, texts, vectors):
        labels.clusters[part], labels.confidence[part] = predicted.clusters, predicted.confidence
        if others and not isinstance(vectors, np.ndarray):
            for row, topics in _other_topics(state, texts[part], predicted):
                labels.others[part.start + row] = topics
    return labels


def _other_topics(
    state: State, texts: Sequence[str], predicted: Prediction
) -> Iterator[tuple[int, list[int]]]:
    """The topics of a text's clauses that are sure, and aren't the text's own."""
    language = analyzer(state.language)
    split = {
        row: clauses(texts[row], language) for row in map(int, np.flatnonzero(predicted.mixed))
    }
    split = {row: pieces for row, pieces in split.items() if len(pieces) > 1}
    if not split:
        return
    flat = [piece for pieces in split.values() for piece in pieces]
    found = (
        topic if confidence >= _CLAUSE_CONFIDENCE else None
        for part in blocks(len(flat), _TEXTS_AT_ONCE)
        for each in [predict(state, flat[part])]
        for topic, confidence in zip(
            state.clusters.topic[each.clusters].tolist(), each.confidence, strict=True
        )
    )
    for row, pieces in split.items():
        own = state.clusters.topic[predicted.clusters[row]]
        topics = dict.fromkeys(islice(found, len(pieces)))
        if others := [topic for topic in topics if topic is not None and topic != own]:
            yield row, others


def row_topics(state: State, clean: CleanTexts, labels: Labels) -> Ints:
    """Each row's topic id, or -1 if it is set aside."""
    topics = np.where(labels.clusters >= 0, state.clusters.topic[labels.clusters], -1)
    return np.append(topics, -1)[np.maximum(clean.of_row, -1)]


def text_table(state: State, clean: CleanTexts, labels: Labels, index: Any = None) -> Table:
    """One row for each input row: topic, topic_name, confidence, status and other_topics."""
    topics = row_topics(state, clean, labels)
    rows = np.maximum(clean.of_row, -1)
    confidence = np.append(labels.confidence, np.nan)[rows].round(4)
    status = np.select(
        [clean.of_row == NON_ANSWER, topics < 0, confidence < UNSURE_BELOW], [3, 2, 1]
    )
    others = pl.Series([[], *labels.others.values()], dtype=pl.List(pl.Int64))
    which_others = np.zeros(len(labels.clusters) + 1, int)
    which_others[list(labels.others)] = np.arange(1, len(others))
    names = pl.Series([*(topic.name for topic in state.topics), None], dtype=pl.String)
    columns = {
        "topic": pl.Series(topics, dtype=pl.Int64).replace(-1, None),
        "topic_name": names[np.where(topics < 0, -1, np.searchsorted(state.ids, topics))],
        "confidence": pl.Series(confidence, nan_to_null=True),
        "status": pl.Series(["ok", "unsure", "empty", "non-answer"])[status],
        "other_topics": others[which_others[rows]],
    }
    return Table(columns, index=index)


def topic_table(state: State, topics_of_rows: Ints | None = None) -> Table:
    """One row a topic, by id. Sizes are the model's own, or those of the given rows."""
    sizes = state.sizes
    if topics_of_rows is not None:
        sizes = np.bincount(topics_of_rows[topics_of_rows >= 0], minlength=state.next_id)[state.ids]
    strings = pl.List(pl.String)
    columns = {
        "topic": state.ids.astype(np.int64),
        "name": [topic.name for topic in state.topics],
        "size": sizes.astype(np.int64),
        "share": (sizes / max(1, sizes.sum())).round(6),
        "words": pl.Series([topic.words for topic in state.topics], dtype=strings),
        "examples": pl.Series([topic.examples for topic in state.topics], dtype=strings),
        "theme": [topic.theme for topic in state.topics],
    }
    return Table(columns, chart="size")

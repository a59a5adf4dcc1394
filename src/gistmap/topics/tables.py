"""A model's labels and topics, by input row and as tables."""

from itertools import chain

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.forks import check_fork
from gistmap.numerics import Floats, Ints
from gistmap.text.cleaning import NON_ANSWER, CleanTexts
from gistmap.topics.labelling import NO_CODE, Labels, other_clusters
from gistmap.topics.state import State

UNSURE_BELOW = 0.5


def row_topics(state: State, clean: CleanTexts, labels: Labels) -> Ints:
    """Each row's topic id, or -1 if it is set aside."""
    topics = np.where(labels.clusters >= 0, state.clusters.topic[labels.clusters], -1)
    return np.append(topics, -1)[np.maximum(clean.of_row, -1)]


def row_mentions(state: State, clean: CleanTexts, labels: Labels) -> sparse.csr_array:
    """Rows × topics: whether the row has the topic, first or not."""
    placed = np.flatnonzero(labels.clusters >= 0)
    further = np.repeat(list(labels.further), list(map(len, labels.further.values())))
    clusters = np.r_[labels.clusters[placed], list(chain(*labels.further.values()))]
    cells = np.r_[placed, further].astype(int), state.cluster_columns[clusters.astype(int)]
    shape = len(labels.clusters) + 1, len(state.topics)
    mentions = sparse.csr_array((np.ones(len(clusters), bool), cells), shape)
    return mentions[np.maximum(clean.of_row, -1)]


def text_table(state: State, clean: CleanTexts, labels: Labels) -> pl.DataFrame:
    """One row for each input row: topic, topic_name, confidence, status and other_topics."""
    check_fork()
    topics = row_topics(state, clean, labels)
    rows = np.maximum(clean.of_row, -1)
    confidence = np.append(labels.confidence, np.nan)[rows].round(4)
    is_excluded = np.isin(topics, state.ids[state.excluded])
    statuses = {
        "non-answer": clean.of_row == NON_ANSWER,
        "no code": np.append(labels.clusters, -1)[rows] == NO_CODE,
        "empty": topics < 0,
        "excluded": is_excluded,
        "unsure": confidence < UNSURE_BELOW,
    }
    status = np.select(list(statuses.values()), range(len(statuses)), len(statuses))
    further = (state.clusters.topic[list(each)].tolist() for each in labels.further.values())
    others = pl.Series([[], *further], dtype=pl.List(pl.Int64))
    which_others = np.zeros(len(labels.clusters) + 1, int)
    which_others[list(labels.further)] = np.arange(1, len(others))
    names = pl.Series([*(topic.name for topic in state.topics), None], dtype=pl.String)
    columns = {
        "topic": pl.Series(topics, dtype=pl.Int64).replace(-1, None),
        "topic_name": names[np.where(topics < 0, -1, np.searchsorted(state.ids, topics))],
        "confidence": pl.Series(confidence, nan_to_null=True),
        "status": pl.Series([*statuses, "ok"])[status],
        "other_topics": others[which_others[rows]],
    }
    return pl.DataFrame(columns)


def topic_shares(state: State, sizes: Ints) -> Floats:
    """An excluded topic's texts count toward no share."""
    counted = sizes * ~state.excluded
    return np.asarray(counted / max(1, counted.sum()))


def topic_table(
    state: State, topics_of_rows: Ints | None = None, mentions: Ints | None = None
) -> pl.DataFrame:
    """One row a topic, by id. Sizes are the model's own, or those of the given rows."""
    if topics_of_rows is None:
        sizes, columns_of = state.sizes, state.cluster_columns
        mentions = sizes.copy()
        for (first, *further), rows in state.shared.items():
            mentions[columns_of[list(other_clusters(state, first, tuple(further)))]] += rows
    else:
        sizes = np.bincount(topics_of_rows[topics_of_rows >= 0], minlength=state.next_id)[state.ids]
    strings = pl.List(pl.String)
    columns = {
        "topic": state.ids.astype(np.int64),
        "name": [topic.name for topic in state.topics],
        "size": sizes.astype(np.int64),
        "share": topic_shares(state, sizes).round(6),
        "words": pl.Series([topic.words for topic in state.topics], dtype=strings),
        "examples": pl.Series([topic.examples for topic in state.topics], dtype=strings),
        "theme": [topic.theme for topic in state.topics],
        "mentions": (sizes if mentions is None else mentions).astype(np.int64),
        "excluded": state.excluded,
        "description": [topic.description for topic in state.topics],
    }
    if any(topic.number for topic in state.topics):
        columns["number"] = [topic.number or None for topic in state.topics]
    return pl.DataFrame(columns)

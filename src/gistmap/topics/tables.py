"""A model's topics as a table."""

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints
from gistmap.topics.state import State

UNSURE_BELOW = 0.5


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
            others = {columns_of[each] for each in further if not state.clusters.dropped[each]}
            mentions[list(others - {columns_of[first]})] += rows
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

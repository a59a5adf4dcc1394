"""Shares over time and by group for plain labels, and how an update changed them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.numerics import Ints
from gistmap.results import Table
from gistmap.survey.comparing import Comparisons, read_groups, read_times
from gistmap.survey.estimates import Coded, Shares, chance_of, holm
from gistmap.survey.tables import Figures, tabulate
from gistmap.text.inputs import as_texts
from gistmap.topics.state import State
from gistmap.topics.tables import topic_table


def shares_over_time(
    labels: Iterable[int | None], dates: Iterable[Any], *, period: str = "auto", order: str = "auto"
) -> Table:
    """One row for each topic and period: texts, total, share, low, high and trend.

    `labels` are topic ids, as in `model.labels_`. `period` is "auto", "hour", "day", "week",
    "month", "quarter" or "year", and `order` ("dmy" or "mdy") settles dates such as 03/04/2025.
    Waves such as "Wave 1" will do for dates. A trend is `rising` or `falling` if the topic's texts
    are later or earlier than the others (a rank test), at a 5% chance of any false call among all
    the topics. Otherwise it is `steady`.
    """
    times = read_times(as_texts(dates, "dates"), "date", period, order)
    trends = _of_labels(labels, Comparisons(times)).trends
    assert trends is not None
    return Table(trends.drop("name", *_OF_SURVEYS), chart="share")


def shares_by_group(labels: Iterable[int | None], groups: Iterable[Any]) -> Table:
    """One row for each topic and group: texts, total, share, low, high and difference.

    The difference from the other groups is `higher`, `lower` or `none`, at a 5% chance of any
    false call in the whole table.
    """
    split = read_groups(list(zip(as_texts(groups, "groups"))), "group")
    table = _of_labels(labels, Comparisons(groups=[split])).groups
    assert table is not None
    return Table(table.drop("name", "by", *_OF_SURVEYS), chart="share")


_OF_SURVEYS = "effective_base", "corrected"


def _of_labels(labels: Iterable[int | None], comparisons: Comparisons) -> Figures:
    try:
        topics = np.array([float(each or -1) for each in as_texts(labels, "labels")]).astype(int)
    except ValueError:
        raise InputError("labels must be topic ids, such as model.labels_.") from None
    for split in comparisons.splits:
        if len(split.kinds) != len(topics):
            raise InputError(
                f"There are {len(topics):,} labels but {count_of(len(split.kinds), split.name)}."
            )
    ids = np.unique(topics[topics >= 0])
    if not len(ids):
        raise InputError("No text has a topic. Pass labels such as model.labels_.")
    names = pl.DataFrame({"topic": ids.astype(np.int64), "name": ids.astype(str)})
    return tabulate(comparisons, main_topics(topics, ids), names)


def main_topics(topics: Ints, ids: Ints) -> Coded:
    """One topic a row, among the sorted `ids`. A row with any other is outside the base."""
    counted = np.isin(topics, ids)
    cells = np.flatnonzero(counted), np.searchsorted(ids, topics[counted])
    return Coded(sparse.csr_array((counted[counted], cells), (len(topics), len(ids))), counted)


def topic_changes(old: State, figures: Figures) -> Table:
    """Each topic's share before an update and among the new texts: new, grew, shrank or steady.

    The old texts are gone, so the test compares the texts that the model counted then and now.
    """
    earlier = topic_table(old).filter(~pl.col("excluded"))
    counts = dict(earlier["topic", "mentions" if old.lessons else "size"].rows())
    now = figures.totals.drop_nulls("topic")
    before = np.array([counts.get(each, 0) for each in now["topic"]]) / max(
        earlier["size"].sum(), 1
    )
    after = now["texts"].to_numpy() / max(figures.base, 1)
    exact = np.zeros(1), np.zeros(1), np.ones(1, bool)
    z = Shares(after, np.array(figures.base), *exact).against(
        Shares(before, np.array(earlier["size"].sum()), *exact)
    )
    changes = np.array(["shrank", "steady", "grew"])[
        1 + np.sign(z).astype(int) * holm(chance_of(z))
    ]
    columns = {
        "before": before.round(6),
        "after": now["share"],
        "change": np.where(now["topic"].to_numpy() >= old.next_id, "new", changes),
    }
    return Table(now["topic", "name"].hstack(pl.DataFrame(columns)), chart="after")


def change_table(old: State, new: State, topics_of_rows: Ints) -> Table:
    coded = main_topics(topics_of_rows, new.ids)
    coded = coded._replace(counted=np.isin(topics_of_rows, new.ids[~new.excluded]))
    return topic_changes(old, tabulate(Comparisons(), coded, topic_table(new)))

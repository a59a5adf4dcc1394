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
from gistmap.rows import as_cells
from gistmap.survey.comparing import Comparisons, read_groups, read_times
from gistmap.survey.estimates import Coded, Shares, is_beyond_chance
from gistmap.survey.tables import Figures, tabulate
from gistmap.text.inputs import as_texts
from gistmap.topics.fitted import Fit
from gistmap.topics.state import State
from gistmap.topics.tables import topic_table

# Plain labels have no names, weights or corrections.
_INNER = ["name", "by", "effective_base", "corrected"]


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
    return _shares(labels, Comparisons(times))


def shares_by_group(labels: Iterable[int | None], groups: Iterable[Any]) -> Table:
    """One row for each topic and group: texts, total, share, low, high and difference.

    The difference from the other groups is `higher`, `lower` or `none`, at a 5% chance of any
    false call in the whole table. A text with a list of tags counts in the group of each.
    """
    split = read_groups([cell.split("\n") for cell in as_cells(groups, "groups")], "group")
    return _shares(labels, Comparisons(groups=[split]))


def _shares(labels: Iterable[int | None], comparisons: Comparisons) -> Table:
    try:
        topics = np.array([float(each or -1) for each in as_texts(labels, "labels")]).astype(int)
    except ValueError:
        raise InputError("labels must be topic ids, such as model.labels_.") from None
    (split,), ids = comparisons.splits, np.unique(topics[topics >= 0])
    if len(split.kinds) != len(topics):
        given = count_of(len(split.kinds), split.name)
        raise InputError(f"There are {len(topics):,} labels but {given}.")
    if not len(ids):
        raise InputError("No text has a topic. Pass labels such as model.labels_.")
    names = pl.DataFrame({"topic": ids.astype(np.int64), "name": ids.astype(str)})
    figures = tabulate(comparisons, main_topics(topics, ids), names)
    cells: Any = figures.trends if comparisons.times else figures.groups
    return Table(cells.drop(_INNER, strict=False), chart="share")


def main_topics(topics: Ints, ids: Ints) -> Coded:
    """One topic a row, among the sorted `ids`. A row with any other is outside the base."""
    counted = np.isin(topics, ids)
    cells = np.flatnonzero(counted), np.searchsorted(ids, topics[counted])
    return Coded(sparse.csr_array((counted[counted], cells), (len(topics), len(ids))), counted)


def topic_changes(old: State, figures: Figures) -> Table:
    """Each topic's share before an update and among the new texts: new, grew, shrank or steady.

    The old texts are gone, so the test compares the texts that the model counted then and now.
    """
    earlier, now = topic_table(old).filter(~pl.col("excluded")), figures.totals.drop_nulls("topic")
    counts = dict(earlier["topic", "mentions" if old.lessons else "size"].rows())
    base = earlier["size"].sum()
    before = np.array([counts.get(each, 0) for each in now["topic"]]) / max(base, 1)
    after = Shares(now["texts"].to_numpy() / max(figures.base, 1), np.array(figures.base))
    z = after.against(Shares(before, np.array(base)))
    changes = np.where(is_beyond_chance(z), np.where(z > 0, "grew", "shrank"), "steady")
    changes = np.where(now["topic"].to_numpy() >= old.next_id, "new", changes)
    table = now.select("topic", "name", before=before.round(6), after="share")
    return Table(table.with_columns(change=pl.Series(changes)), chart="after")


def change_table(old: State, fit: Fit) -> Table:
    """The same for a model that was updated outside a project."""
    marks = fit.row_mentions if old.lessons else main_topics(fit.row_topics, fit.state.ids).marks
    coded = Coded(marks, np.isin(fit.row_topics, fit.state.ids[~fit.state.excluded]))
    return topic_changes(old, tabulate(Comparisons(), coded, topic_table(fit.state)))

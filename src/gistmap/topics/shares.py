"""Each topic's share over time and by group, and whether the differences are real."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from gistmap.errors import InputError, check_choice
from gistmap.feedback import count_of, warn
from gistmap.files import parse_dates
from gistmap.numerics import Bools, Floats, Ints
from gistmap.results import Table
from gistmap.text.inputs import as_texts
from gistmap.topics.state import State

_LEVEL = 0.05
_Z = 1.959964
_MOST_PERIODS = 30
_MOST_GROUPS = 200
_PERIODS = {
    "hour": ("1h", "%Y-%m-%d %H:00"),
    "day": ("1d", "%Y-%m-%d"),
    "week": ("1w", "%G-W%V"),
    "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y-Q%q"),
    "year": ("1y", "%Y"),
}


def shares_over_time(
    labels: Iterable[int | None], dates: Iterable[Any], *, period: str = "auto", order: str = "auto"
) -> Table:
    """One row for each topic and period: texts, total, share, low, high and trend.

    `labels` are topic ids, as in `model.labels_`. `period` is "auto", "hour", "day", "week",
    "month", "quarter" or "year", and `order` ("dmy" or "mdy") settles dates such as 03/04/2025.
    A trend is `rising` or `falling` if the topic's texts are later or earlier than the others (a
    rank-sum test), at a 5% chance of any false call among all the topics. Otherwise `steady`.
    """
    from scipy.stats import norm, rankdata

    check_choice("period", period, ("auto", *_PERIODS))
    is_parsed = isinstance(dates, np.ndarray) and dates.dtype.kind == "M"
    times = np.asarray(dates if is_parsed else parse_dates(as_texts(dates, "dates"), order))
    ids, columns, kept = _topics(labels, ~np.isnat(times), "date")
    moments = pl.Series(times[kept].astype("datetime64[ms]"))
    if period == "auto":
        fitting = (name for name, (step, _) in _PERIODS.items() if _spans_few(moments, step))
        period = next(fitting, "year")
    step, style = _PERIODS[period]
    starts, cells = np.unique(moments.dt.truncate(step).to_numpy(), return_inverse=True)

    ranks = rankdata(moments.to_physical().to_numpy())
    ranks -= ranks.mean()
    sizes, total = np.bincount(columns), len(ranks)
    spread = np.sqrt(ranks.var() * sizes * (total - sizes) / max(total - 1, 1))
    z = np.bincount(columns, ranks) / np.maximum(spread, 1e-12)
    trends = np.where(_holm(2 * norm.sf(abs(z))), np.where(z > 0, "rising", "falling"), "steady")
    names = pl.Series("period", starts).dt.strftime(style)
    table = _share_table(ids, names, _cross(columns, cells))
    return Table(table.with_columns(trend=pl.Series(np.repeat(trends, len(names)))), chart="share")


def shares_by_group(labels: Iterable[int | None], groups: Iterable[Any]) -> Table:
    """One row for each topic and group: texts, total, share, low, high and difference.

    The difference from the other groups is `higher`, `lower` or `none`, by Fisher's exact test at
    a 5% chance of any false call in the whole table.
    """
    values = np.array([each.strip() for each in as_texts(groups, "groups")], object)
    ids, columns, kept = _topics(labels, values != "", "group")
    check_groups(values)
    names, cells = np.unique(values[kept], return_inverse=True)
    counts = _cross(columns, cells)
    # With two groups, the second's tests mirror the first's, and aren't further chances to err.
    differences = _differences(counts, tested=1 if len(names) == 2 else len(names))
    table = _share_table(ids, pl.Series("group", names.tolist()), counts)
    words = np.array(["lower", "none", "higher"])[differences.ravel() + 1]
    return Table(table.with_columns(difference=pl.Series(words)), chart="share")


def check_groups(values: Iterable[str]) -> None:
    count = len({value.strip() for value in values})
    if count > _MOST_GROUPS:
        raise InputError(
            f"There are {count:,} different groups, and at most {_MOST_GROUPS} can be compared. "
            "Choose a column with few values, such as a plan or a region."
        )


def change_table(old: State, new: State, topics_of_rows: Ints) -> Table:
    """Each topic's share before an update and among the new texts: new, grew, shrank or steady."""
    counts = np.zeros((new.next_id, 2), int)
    counts[old.ids, 0] = old.sizes
    counts[:, 1] = np.bincount(topics_of_rows[topics_of_rows >= 0], minlength=new.next_id)
    counts = counts[new.ids]
    shares = (counts / np.maximum(counts.sum(axis=0), 1)).round(6)
    changes = np.array(["grew", "steady", "shrank"])[_differences(counts, tested=1)[:, 0] + 1]
    columns = {
        "topic": new.ids.astype(np.int64),
        "name": [topic.name for topic in new.topics],
        "before": shares[:, 0],
        "after": shares[:, 1],
        "change": np.where(new.ids >= old.next_id, "new", changes),
    }
    return Table(columns, chart="after")


def _topics(labels: Iterable[int | None], known: Bools, what: str) -> tuple[Ints, Ints, Bools]:
    """The topics' ids, each counted row's position among them, and which rows count."""
    try:
        topics = np.array([float(each or -1) for each in as_texts(labels, "labels")]).astype(int)
    except ValueError:
        raise InputError("labels must be topic ids, such as model.labels_.") from None
    if len(topics) != len(known):
        raise InputError(f"There are {len(topics):,} labels but {count_of(len(known), what)}.")
    kept = known & (topics >= 0)
    if not kept.any():
        raise InputError(f"No text that has a topic has a {what}. Choose another column.")
    if lacking := int((~known & (topics >= 0)).sum()):
        warn(f"The shares leave out {count_of(lacking, 'text')} with no {what}.")
    return *np.unique(topics[kept], return_inverse=True), kept


def _spans_few(moments: pl.Series, step: str) -> bool:
    """Whether the bulk of the dates fit in few periods. One stray date shouldn't decide."""
    bulk = moments.sort()[len(moments) // 100 : len(moments) - len(moments) // 100]
    if step == "1h" and (bulk == bulk.dt.truncate("1d")).all():
        return False
    return len(pl.datetime_range(bulk[0], bulk[-1], step, eager=True)) <= _MOST_PERIODS


def _cross(rows: Ints, columns: Ints) -> Ints:
    counts = np.zeros((rows.max() + 1, columns.max() + 1), np.int64)
    np.add.at(counts, (rows, columns), 1)
    return counts


def _share_table(ids: Ints, names: pl.Series, counts: Ints) -> pl.DataFrame:
    """Shares with Wilson's 95% intervals, which stay sensible at 0 and for small totals."""
    texts, totals = counts.ravel(), np.tile(counts.sum(axis=0), len(ids))
    middle = (texts + _Z**2 / 2) / (totals + _Z**2)
    margin = _Z * np.sqrt(texts * (totals - texts) / totals + _Z**2 / 4) / (totals + _Z**2)
    return pl.DataFrame(
        {
            "topic": np.repeat(ids, len(names)).astype(np.int64),
            names.name: names[np.tile(np.arange(len(names)), len(ids))],
            "texts": texts,
            "total": totals,
            "share": (texts / totals).round(6),
            "low": abs((middle - margin).round(6)),
            "high": (middle + margin).round(6),
        }
    )


def _differences(counts: Ints, tested: int) -> Ints:
    """1, -1 or 0 for each cell: whether its column holds more or less of its row than chance."""
    from scipy.stats import hypergeom

    margins = counts.sum(), counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    more, fewer = hypergeom.sf(counts - 1, *margins), hypergeom.cdf(counts, *margins)
    chances = 2 * np.minimum(more, fewer)[:, :tested]
    return np.where(more < fewer, 1, -1) * _holm(chances.ravel()).reshape(chances.shape)


def _holm(chances: Floats) -> Bools:
    """Which p-values Holm's step-down correction calls significant."""
    order = np.argsort(chances)
    significant = np.empty(len(chances), bool)
    passed = chances[order] * np.arange(len(chances), 0, -1) <= _LEVEL
    significant[order] = np.logical_and.accumulate(passed)
    return significant

"""Each topic's share over time and by group, and whether the differences are real."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.errors import InputError, check_choice
from gistmap.feedback import count_of, warn
from gistmap.io import parse_dates
from gistmap.numerics import Bools, Floats, Ints, group_members, group_sums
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


class Mentions(NamedTuple):
    """`matrix` marks the topics of each row, among `ids`. A row with none counts nowhere."""

    ids: Ints
    matrix: sparse.csr_array

    @classmethod
    def of_labels(cls, labels: Iterable[int | None]) -> "Mentions":
        try:
            topics = np.array([float(each or -1) for each in as_texts(labels, "labels")])
        except ValueError:
            raise InputError("labels must be topic ids, such as model.labels_.") from None
        return cls.of_topics(topics.astype(int))

    @classmethod
    def of_topics(cls, topics: Ints) -> "Mentions":
        rows = np.flatnonzero(topics >= 0)
        ids, columns = np.unique(topics[rows], return_inverse=True)
        entries = np.ones(len(rows), bool), (rows, columns)
        return cls(ids, sparse.csr_array(entries, (len(topics), len(ids))))


def shares_over_time(
    labels: Iterable[int | None], dates: Iterable[Any], *, period: str = "auto", order: str = "auto"
) -> Table:
    """One row for each topic and period: texts, total, share, low, high and trend.

    `labels` are topic ids, as in `model.labels_`. `period` is "auto", "hour", "day", "week",
    "month", "quarter" or "year", and `order` ("dmy" or "mdy") settles dates such as 03/04/2025.
    A trend is `rising` or `falling` if the topic's texts are later or earlier than the others (a
    rank-sum test), at a 5% chance of any false call among all the topics. Otherwise `steady`.
    """
    is_parsed = isinstance(dates, np.ndarray) and dates.dtype.kind == "M"
    times = np.asarray(dates if is_parsed else parse_dates(as_texts(dates, "dates"), order))
    return Table(trend_table(Mentions.of_labels(labels), times, period), chart="share")


def trend_table(
    mentions: Mentions, times: Any, period: str, strata: Ints | None = None
) -> pl.DataFrame:
    """With `strata`, a text is ranked only against those of its own group.

    Groups that answer in different months then make no trend. `overall_trend` is the plain test's.
    """
    check_choice("period", period, ("auto", *_PERIODS))
    ids, matrix, kept = _counted(mentions, ~np.isnat(times), "date")
    moments = pl.Series(times[kept].astype("datetime64[ms]"))
    if period == "auto":
        fitting = (name for name, (step, _) in _PERIODS.items() if _spans_few(moments, step))
        period = next(fitting, "year")
    step, style = _PERIODS[period]
    starts, cells = np.unique(moments.dt.truncate(step).to_numpy(), return_inverse=True)
    names = pl.Series("period", starts).dt.strftime(style)
    instants = moments.to_physical().to_numpy()
    tests = {"trend": np.zeros(len(cells), int)}
    if strata is not None:
        tests = {"trend": strata[kept], "overall_trend": tests["trend"]}
    return _share_table(ids, names, matrix, cells).with_columns(
        pl.Series(name, np.repeat(_trends(matrix, instants, groups), len(names)))
        for name, groups in tests.items()
    )


def _trends(matrix: sparse.csr_array, instants: Ints, strata: Ints) -> Any:
    """Van Elteren's test, which with one stratum is Wilcoxon's rank-sum test."""
    from scipy.stats import norm, rankdata

    sums, variances = np.zeros((2, matrix.shape[1]))
    for rows in filter(len, group_members(strata, strata.max() + 1)):
        total, inside = len(rows), matrix[rows]
        ranks, sizes = rankdata(instants[rows]) / (total + 1) - 0.5, inside.sum(axis=0)
        sums += ranks @ inside
        variances += ranks.var() * sizes * (total - sizes) / max(total - 1, 1)
    z = sums / np.maximum(np.sqrt(variances), 1e-6)
    return np.where(holm(2 * norm.sf(abs(z))), np.where(z > 0, "rising", "falling"), "steady")


def shares_by_group(labels: Iterable[int | None], groups: Iterable[Any]) -> Table:
    """One row for each topic and group: texts, total, share, low, high and difference.

    The difference from the other groups is `higher`, `lower` or `none`, by Fisher's exact test at
    a 5% chance of any false call in the whole table.
    """
    values = as_texts(groups, "groups")
    return Table(group_table(Mentions.of_labels(labels), values), chart="share")


def group_table(mentions: Mentions, groups: Iterable[str], what: str = "group") -> pl.DataFrame:
    values = np.array([each.strip() for each in groups], object)
    ids, matrix, kept = _counted(mentions, values != "", what)
    check_groups(values)
    names, cells = np.unique(values[kept], return_inverse=True)
    table = _share_table(ids, pl.Series("group", names.tolist()), matrix, cells)
    counts = table["texts"].to_numpy().reshape(len(ids), -1)
    # With two groups, the second's tests mirror the first's, and aren't further chances to err.
    differences = _differences(counts, np.bincount(cells), 1 if len(names) == 2 else len(names))
    words = np.array(["lower", "none", "higher"])[differences.ravel() + 1]
    return table.with_columns(difference=pl.Series(words))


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
    counts = counts[new.ids] * ~new.excluded[:, None]
    shares = (counts / np.maximum(counts.sum(axis=0), 1)).round(6)
    differences = _differences(counts, counts.sum(axis=0), tested=1)
    changes = np.array(["grew", "steady", "shrank"])[differences[:, 0] + 1]
    columns = {
        "topic": new.ids.astype(np.int64),
        "name": [topic.name for topic in new.topics],
        "before": shares[:, 0],
        "after": shares[:, 1],
        "change": np.where(new.ids >= old.next_id, "new", changes),
    }
    return Table(columns, chart="after")


def _counted(mentions: Mentions, known: Bools, what: str) -> tuple[Ints, sparse.csr_array, Bools]:
    """The rows that have a topic and a known value: their topics' ids, their matrix, and which."""
    ids, matrix = mentions
    if matrix.shape[0] != len(known):
        raise InputError(f"There are {matrix.shape[0]:,} labels but {count_of(len(known), what)}.")
    placed = matrix.sum(axis=1) > 0
    kept = known & placed
    if not kept.any():
        raise InputError(f"No text that has a topic has a {what}. Choose another column.")
    if lacking := int((~known & placed).sum()):
        warn(f"The shares leave out {count_of(lacking, 'text')} with no {what}.")
    matrix = matrix[kept].astype(np.int64)
    used = matrix.sum(axis=0) > 0
    return ids[used], matrix[:, used], kept


def _spans_few(moments: pl.Series, step: str) -> bool:
    """Whether the bulk of the dates fit in few periods. One stray date shouldn't decide."""
    bulk = moments.sort()[len(moments) // 100 : len(moments) - len(moments) // 100]
    if step == "1h" and (bulk == bulk.dt.truncate("1d")).all():
        return False
    return len(pl.datetime_range(bulk[0], bulk[-1], step, eager=True)) <= _MOST_PERIODS


def _share_table(
    ids: Ints, names: pl.Series, matrix: sparse.csr_array, cells: Ints
) -> pl.DataFrame:
    """Shares with Wilson's 95% intervals, which stay sensible at 0 and for small totals."""
    texts = group_sums(matrix, cells).toarray().T.ravel()
    totals = np.tile(np.bincount(cells), len(ids))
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


def _differences(counts: Ints, totals: Ints, tested: int) -> Ints:
    """1, -1 or 0 for each cell: whether its column holds more or less of its row than chance."""
    from scipy.stats import hypergeom

    margins = totals.sum(), counts.sum(axis=1, keepdims=True), totals
    more, fewer = hypergeom.sf(counts - 1, *margins), hypergeom.cdf(counts, *margins)
    chances = 2 * np.minimum(more, fewer)[:, :tested]
    return np.where(more < fewer, 1, -1) * holm(chances.ravel()).reshape(chances.shape)


def holm(chances: Floats) -> Bools:
    """Which p-values Holm's step-down correction calls significant."""
    order = np.argsort(chances)
    significant = np.empty(len(chances), bool)
    passed = chances[order] * np.arange(len(chances), 0, -1) <= _LEVEL
    significant[order] = np.logical_and.accumulate(passed)
    return significant

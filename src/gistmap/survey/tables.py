"""A question's figures as tables: topics, nets, trends, groups and changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.feedback import InputError, count_of, warn
from gistmap.numerics import Bools, Floats, Ints, renumbered
from gistmap.results import Table
from gistmap.rows import as_cells
from gistmap.survey.comparing import Comparisons, Split, read_groups, read_times, spellings
from gistmap.survey.estimates import Coded, Estimator, Shares, estimators, holm, is_beyond_chance
from gistmap.text.inputs import as_texts
from gistmap.topics.labelling import Fit
from gistmap.topics.state import State, topic_table

_MORE_ROWS = 100
_ABOUT = {"topic": pl.Int64, "name": str, "theme": str, "number": str, "excluded": bool}
_MEASURES = {
    "mean_score": "mean_score mean_low mean_high impact impact_low impact_high effect",
    "nps": "nps nps_low nps_high nps_impact nps_impact_low nps_impact_high nps_effect",
}
# Plain labels have no names, weights or corrections.
_INNER = ["name", "by", "effective_base", "corrected"]


def tabulate(comparisons: Comparisons, coded: Coded, topics: pl.DataFrame) -> "Figures":
    """`topics` has a row for each column of the marks: topic, name, and any others of _ABOUT."""
    lines = pl.concat([pl.DataFrame(schema=_ABOUT), topics], how="diagonal_relaxed")[list(_ABOUT)]
    lines = lines.with_columns(pl.col("theme").replace(spellings(lines["theme"].drop_nulls())))
    lines = lines.with_columns(pl.col("theme", "number").replace("", None))
    is_kept = ~lines["excluded"].fill_null(False).to_numpy()
    themes = lines["theme"].filter(is_kept).drop_nulls().unique(maintain_order=True)
    nets = (lines["theme"].to_numpy()[:, None] == themes.to_numpy()) & is_kept[:, None]
    lines = pl.concat([lines, pl.DataFrame({"name": themes, "theme": themes})], how="diagonal")
    # A net counts a row once. The model mostly hesitates within a net, so its chances add up.
    columns = sparse.csr_array(np.hstack([np.diag(is_kept * 1.0), nets]))
    marks, probabilities = (
        None if each is None else (sparse.csr_array(each) @ columns).minimum(1)
        for each in (coded.marks, coded.probabilities)
    )
    weights = np.ones(len(coded.counted)) if comparisons.weights is None else comparisons.weights
    counted = coded.counted & (weights > 0)
    for split in comparisons.splits:
        lacking = int((counted & ~split.placed).sum())
        what = split.name if split.name in ("date", "group") else f"value in {split.name!r}"
        if lacking and lacking == counted.sum():
            raise InputError(f"No text that has a topic has a {what}. Choose another column.")
        if lacking:
            warn(f"The shares leave out {count_of(lacking, 'text')} with no {what}.")
    coded = coded._replace(marks=marks, probabilities=probabilities, counted=counted)
    best, cautious = estimators(coded, weights, [each.kinds for each in comparisons.splits])
    return Figures(comparisons, coded, topics, lines, replace(best, nets=nets), cautious)


@dataclass(frozen=True, eq=False)
class Figures:
    """Every figure of one question. `lines` names the estimates' columns: topics, then nets."""

    comparisons: Comparisons
    coded: Coded
    given: pl.DataFrame
    lines: pl.DataFrame
    best: Estimator
    cautious: Estimator

    def within(self, rows: Bools) -> "Figures":
        """The figures of some of the rows, such as a filter leaves."""
        coded = self.coded._replace(counted=self.coded.counted & rows)
        best, cautious = self.best.among(rows), self.cautious.among(rows)
        return replace(self, coded=coded, best=best, cautious=cautious)

    @property
    def base(self) -> int:
        return int(self.coded.counted.sum())

    @property
    def random_rows(self) -> int:
        """How many rows correct the figures."""
        return len(self.best.errors)

    @cached_property
    def splits(self) -> list[Split]:
        """The periods and each kind of group, without the labels that no row of the base has."""
        return [each.with_any_of(self.coded.counted) for each in self.comparisons.splits]

    @cached_property
    def totals(self) -> pl.DataFrame:
        """The figures of the whole base, with a row for each of `lines`."""
        columns = {"texts": self._texts, **_share_columns(self.best.whole, base=self.base)}
        for measure, numbers in self.comparisons.measures.items():
            means, impacts, _ = self.best.means(numbers)
            means = np.clip(means, np.nanmin(numbers), np.nanmax(numbers))
            found = *means, *impacts, self._verdicts(numbers, "lowers", "none", "raises")
            columns |= zip(_MEASURES[measure].split(), found, strict=True)
        return self.lines.hstack(_frame(columns, (1, len(self.lines))))

    @cached_property
    def topics(self) -> pl.DataFrame:
        return self.given.with_columns(*self.totals.head(len(self.given)).drop(*_ABOUT, "texts"))

    @cached_property
    def nets(self) -> pl.DataFrame | None:
        codes = self.lines.drop_nulls("topic").group_by("theme").agg(codes="name")
        nets = self.totals[len(self.given) :].join(codes, on="theme", maintain_order="left")
        return nets.select("theme", "codes", pl.exclude("codes", *_ABOUT)) if len(nets) else None

    @cached_property
    def overall(self) -> dict[str, float]:
        """The base's mean_score and nps, where they were asked for."""
        return {name: float(each) for name, each in self.averages(self.coded.counted).items()}

    @np.errstate(invalid="ignore")
    def averages(self, members: Any) -> dict[str, Floats]:
        """Likewise for each cell of `members` (cells × rows)."""
        weights = self.best.weights * self.coded.counted
        return {
            name: members @ np.nan_to_num(weights * each) / (members @ (weights * ~np.isnan(each)))
            for name, each in self.comparisons.measures.items()
        }

    @cached_property
    def trends(self) -> pl.DataFrame | None:
        """A trend is a difference in the mean rank of the dates, within groups if there are any.

        That is van Elteren's test: groups that answer in different months then make no trend.
        """
        if not (times := self.comparisons.times):
            return None
        strata = {"trend": np.zeros(len(times.moments), int)}
        for groups in self.comparisons.groups:
            strata.setdefault("overall_trend", strata["trend"])
            strata["trend"] = renumbered(strata["trend"] * (groups.kinds.max() + 1) + groups.kinds)
        moments = np.where(self.coded.counted, times.moments, np.nan)
        rows = _frame({"moment": moments, "weight": self.best.weights, **strata}, moments.shape)
        rank = pl.col("moment").rank() / (pl.col("moment").count() + 1)
        rank -= (rank * pl.col("weight")).sum() / pl.col("weight").filter(rank.is_not_null()).sum()
        ranks = {name: rows.select(rank.over(name))[:, 0].to_numpy() for name in strata}
        found = {name: self._verdicts(ranks[name], "falling", "steady", "rising") for name in ranks}
        return self._cells(self.splits[0], "period", found)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        """Each group is tested against the rows that are in another."""
        tables = []
        for split in self.splits[bool(self.comparisons.times) :]:
            both = self.best.among(split.placed), self.cautious.among(split.placed)
            inside, outside = ([it.shares(split.members, s) for it in both] for s in (False, True))
            z = self._z(inside, outside)
            # With two groups, the second's tests mirror the first's, and aren't further chances.
            is_pair = len(split.labels) == 2 and split.members.nnz == split.placed.sum()
            words = _words(is_beyond_chance(z[:1] if is_pair else z), z, "lower", "none", "higher")
            table = self._cells(split, "group", {"difference": words})
            tables.append(table.with_columns(by=pl.lit(split.name)))
        return pl.concat(tables) if tables else None

    def exceeds(self, split: Split) -> Bools:
        """Labels × labels × lines: whether the first has the higher share, beyond chance."""
        both = self.best.shares(split.members), self.cautious.shares(split.members)
        z = self._z([Shares._make(part[:, None] for part in each) for each in both], both)
        is_tested = np.tri(len(split.labels), k=-1, dtype=bool)[:, :, None]
        called = is_beyond_chance(np.where(is_tested, z, np.nan))
        return (called | called.transpose(1, 0, 2)) & (z > 0)

    @cached_property
    def narrower(self) -> float | None:
        """By what share 100 more random rows would narrow the intervals."""
        whole, left = self.best.whole, int((self.coded.counted & ~self.best.known).sum())
        if not (self.random_rows and left and whole.corrected.all()):
            return None
        more = min(_MORE_ROWS, left)
        scale = self.random_rows / (self.random_rows + more) * (1 - more / left)
        later = whole._replace(coding=whole.coding * scale)
        now, then = (np.subtract(*each.interval()) @ (self._texts > 0) for each in (whole, later))
        return float(1 - then.item() / now.item())

    @cached_property
    def footing(self) -> str:
        """What the figures rest on, in sentences for their reader."""
        said = f"Base: {count_of(self.base, 'answer')}"
        if self.comparisons.weights is not None:
            said += f", weighted (effective base {self.best.whole.effective_base.item():,.0f})"
        random = f"{count_of(self.random_rows, 'answer')} that people coded at random"
        guessed = self.coded.counted & ~self.best.known
        if self.best.whole.corrected.all() and self.random_rows:
            return f"{said}. Figures are corrected for wrong codes, from {random}."
        if self.best.whole.corrected.all():
            return f"{said}. People coded {'nearly all' if guessed.any() else 'them all'}."
        if not self.random_rows:
            return (
                f"{said}. Figures are uncorrected: they allow for chance, but not for wrong codes."
            )
        return (
            f"{said}. Figures are corrected only in part: the {random} don't stand for "
            f"{(guessed & ~self.best.covered).sum():,} others, in waves or groups with too few."
        )

    @property
    def basis(self) -> str:
        """The same, and how to make the figures better."""
        if not self.best.whole.corrected.all():
            return f"{self.footing} To correct them, code 30 or more of the review's random rows."
        gain = f" {_MORE_ROWS} more would make the intervals {self.narrower or 0:.0%} narrower."
        return self.footing + gain * bool(self.narrower)

    @cached_property
    def _texts(self) -> Any:
        return (self.coded.counted @ self.coded.marks).astype(np.int64)

    def _z(self, first: Sequence[Shares], second: Sequence[Shares]) -> Floats:
        """Each side has the best estimate, and a cautious one that must agree if uncorrected."""
        z, check = (one.against(other) for one, other in zip(first, second, strict=True))
        lesser = np.sign(z) * np.minimum(abs(z), abs(check)) * (z * check > 0)
        z = np.where(first[0].corrected & second[0].corrected, z, lesser)
        return np.where(self._texts > 0, z, np.nan)

    def _verdicts(self, numbers: Floats, *words: str) -> Any:
        """A word for each line, as its rows' numbers are below the rest's, level or above."""
        _, (impact, *_), chances = self.best.means(numbers)
        if not self.best.whole.corrected.all():
            _, (other, *_), checks = self.cautious.means(numbers)
            chances = np.maximum(chances, np.where(other * impact > 0, np.fmin(checks, 1), 1))
        return _words(holm(np.where(self._texts > 0, chances, np.nan)), impact, *words)

    def _cells(self, split: Split, label: str, verdicts: dict[str, Any]) -> pl.DataFrame:
        """A row for each topic and label. `verdicts` has one for each line, or labels × lines."""
        shares, members = self.best.shares(split.members), split.members * self.coded.counted
        totals = members.sum(axis=1).astype(np.int64)[:, None]
        columns = {
            "line": np.arange(len(self.lines)),
            label: np.array(split.labels, str)[:, None],
            "texts": (members @ self.coded.marks).toarray().astype(np.int64),
            "total": totals,
        }
        table = _frame(columns | _share_columns(shares, **verdicts), shares.share.shape)
        table = table.filter(pl.col("line").is_in(np.flatnonzero(self._texts[: len(self.given)])))
        return self.lines[table["line"], ["topic", "name"]].hstack(table.drop("line"))


def code_table(text_ids: Sequence[str], names: Sequence[str], coded: Coded) -> pl.DataFrame:
    """text_id and a 0/1 column a code. A row outside the base is blank, to count in no mean."""
    marks = sparse.csr_array(coded.marks).astype(np.int8).T.toarray()
    names = [f"{name} (topic)" if name == "text_id" else name for name in names]
    outside = np.flatnonzero(~coded.counted)
    columns = (pl.Series(*each).scatter(outside, None) for each in zip(names, marks, strict=True))
    return pl.DataFrame([pl.Series("text_id", text_ids, pl.String), *columns])


def _words(is_called: Bools, signs: Floats, *words: str) -> Any:
    return np.array(words)[np.where(is_called, 2 * (signs > 0), 1)]


def _share_columns(shares: Shares, **between: Any) -> dict[str, Any]:
    low, high = shares.interval()
    columns = {"share": np.nan_to_num(shares.share), "low": low, "high": high, **between}
    columns["effective_base"] = shares.effective_base.round(1)
    return columns | {"low_base": shares.is_low, "corrected": shares.corrected}


def _frame(columns: dict[str, Any], shape: tuple[int, ...]) -> pl.DataFrame:
    """Each column is spread to the shape, and read with its first axis changing fastest."""
    cells = {name: np.broadcast_to(each, shape).ravel("F") for name, each in columns.items()}
    frame = pl.DataFrame(cells, nan_to_null=True)
    return frame.with_columns(pl.col(pl.Float64).round(6).replace(0, 0))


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

"""A question's figures as tables: topics, nets, trends and groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.errors import InputError
from gistmap.feedback import count_of, warn
from gistmap.numerics import Bools, Floats, Ints, renumbered
from gistmap.survey.comparing import Comparisons, Split
from gistmap.survey.estimates import Coded, Estimator, Shares, chance_of, holm
from gistmap.survey.sampling import FEWEST_RANDOM, estimators, with_nets

LOW_BASE = 30
_MORE_ROWS = 100


def tabulate(comparisons: Comparisons, coded: Coded, topics: pl.DataFrame) -> "Figures":
    """`topics` has a row for each column of the marks: topic, name, and any theme and excluded."""
    is_kept = ~topics.get_column("excluded", default=pl.Series([False] * len(topics)))
    themes = topics.get_column("theme", default=pl.Series([""] * len(topics))).cast(pl.String)
    themes = themes.replace("", None).set(~is_kept, None)
    lines = topics.select("topic", "name", theme=themes)
    names = themes.drop_nulls().unique(maintain_order=True)
    lines = pl.concat([lines, pl.DataFrame({"name": names, "theme": names})], how="diagonal")
    nets = themes.fill_null("").to_numpy()[:, None] == names.to_numpy()
    coded = with_nets(coded, is_kept.to_numpy(), nets)
    weights = np.ones(len(coded.counted)) if comparisons.weights is None else comparisons.weights
    coded = coded._replace(counted=coded.counted & (weights > 0))
    best, cautious = estimators(coded, weights, [each.kinds for each in comparisons.splits])
    figures = Figures(comparisons, coded, topics, lines, best, cautious)
    for split in comparisons.splits:
        lacking = int((coded.counted & (split.members.sum(axis=0) == 0)).sum())
        what = split.name if split.name in ("date", "group") else f"value in {split.name!r}"
        if lacking and lacking == figures.base:
            raise InputError(f"No text that has a topic has a {what}. Choose another column.")
        if lacking:
            warn(f"The shares leave out {count_of(lacking, 'text')} with no {what}.")
    return figures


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
        best, cautious = (each.among(rows) for each in self._both)
        return replace(self, coded=coded, best=best, cautious=cautious)

    @cached_property
    def base(self) -> int:
        return int(self.coded.counted.sum())

    @cached_property
    def totals(self) -> pl.DataFrame:
        """The figures of the whole base, with a row for each of `lines`."""
        columns = {"texts": (self.coded.counted @ self.coded.marks).astype(np.int64)}
        columns |= _share_columns(self.best.whole, "base", np.array([self.base]))
        for (mean, prefix, impact, effect), numbers in self._measures():
            means = self.best.means(numbers)
            low, high = np.nanmin(numbers), np.nanmax(numbers)
            columns |= {
                mean: np.clip(means.mean, low, high),
                f"{prefix}_low": np.clip(means.mean - means.mean_margin, low, high),
                f"{prefix}_high": np.clip(means.mean + means.mean_margin, low, high),
                impact: means.impact,
                f"{impact}_low": means.impact - means.impact_margin,
                f"{impact}_high": means.impact + means.impact_margin,
                effect: np.array(["lowers", "none", "raises"])[self._direction(numbers) + 1],
            }
        return self.lines.hstack(_frame(columns))

    @cached_property
    def topics(self) -> pl.DataFrame:
        own = self.totals.head(len(self.given)).drop("topic", "name", "theme", "texts")
        return self.given.with_columns(*own)

    @cached_property
    def nets(self) -> pl.DataFrame | None:
        codes = self.lines.drop_nulls("topic").group_by("theme").agg(codes="name")
        nets = self.totals.filter(pl.col("topic").is_null()).drop("topic", "name")
        nets = nets.join(codes, on="theme", maintain_order="left")
        return nets.select("theme", "codes", pl.exclude("theme", "codes")) if len(nets) else None

    @cached_property
    def overall(self) -> dict[str, float]:
        """The base's mean_score and nps, where they were asked for."""
        return {names[0]: self.best.means(each).overall for names, each in self._measures()}

    @property
    def period(self) -> str | None:
        return self.comparisons.times.period if self.comparisons.times else None

    @cached_property
    def trends(self) -> pl.DataFrame | None:
        """A trend is a difference in the mean rank of the dates, within groups if there are any.

        That is van Elteren's test: groups that answer in different months then make no trend.
        """
        if not (times := self.comparisons.times):
            return None
        split = self.filled(times.split)
        strata = {"trend": np.zeros(len(times.moments), int)}
        for groups in self.comparisons.groups:
            strata.setdefault("overall_trend", strata["trend"])
            strata["trend"] = renumbered(strata["trend"] * (groups.kinds.max() + 1) + groups.kinds)
        moments = pl.Series(np.where(self.coded.counted, times.moments, np.nan), nan_to_null=True)
        rank = pl.col("moment").rank() / (pl.col("moment").count() + 1)
        weight = pl.col("weight") * pl.col("moment").is_not_null()
        verdicts = {}
        for name, of_row in strata.items():
            rows = pl.DataFrame({"moment": moments, "of": of_row, "weight": self.best.weights})
            ranks = rows.select((rank - (rank * weight).sum() / weight.sum()).over("of"))
            words = np.array(["falling", "steady", "rising"])
            verdicts[name] = words[self._direction(ranks.to_series().to_numpy()) + 1]
        return self._cells(split, "period", verdicts)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        tables = []
        for split in map(self.filled, self.comparisons.groups):
            # The rest are the rows in any other group.
            placed = split.members.sum(axis=0) > 0
            inside, outside = (
                [each.among(placed).shares(split.members, side) for each in self._both]
                for side in (False, True)
            )
            z = np.where(self._is_used, z_scores(inside, outside), np.nan)
            # With two groups, the second's tests mirror the first's, and aren't further chances.
            is_pair = len(split.labels) == 2 and split.members.nnz == placed.sum()
            signs = np.sign(np.nan_to_num(z)) * holm(chance_of(z[:1] if is_pair else z))
            words = np.array(["lower", "none", "higher"])[signs.astype(int) + 1]
            table = self._cells(split, "group", {"difference": words})
            tables.append(table.with_columns(by=pl.lit(split.name)))
        return pl.concat(tables) if tables else None

    def filled(self, split: Split) -> Split:
        """The split, without the labels that no row of the base has."""
        kept = np.flatnonzero(split.members @ self.coded.counted)
        return split._replace(labels=[split.labels[at] for at in kept], members=split.members[kept])

    def exceeds(self, split: Split) -> Bools:
        """Labels × labels × lines: whether the first has the higher share, beyond chance."""
        both = [each.shares(split.members) for each in self._both]
        count = len(split.labels)
        z = np.array([z_scores([each.cell(at) for each in both], both) for at in range(count)])
        is_tested = np.tri(count, k=-1, dtype=bool)[:, :, None] & self._is_used
        called = holm(chance_of(np.where(is_tested, z, np.nan)))
        return (called | called.transpose(1, 0, 2)) & (z > 0)

    @cached_property
    def random_rows(self) -> int:
        """How many rows correct the figures."""
        return len(self.best.errors)

    @cached_property
    def narrower(self) -> float | None:
        """By what share 100 more random rows would narrow the intervals."""
        whole, left = self.best.whole, int((self.coded.counted & ~self.best.known).sum())
        if not self.random_rows or not whole.corrected.all():
            return None
        more = min(_MORE_ROWS, left)
        scale = self.random_rows / (self.random_rows + more) * (1 - more / left)
        now, then = (
            np.subtract(*each.interval())[:, self._is_used].sum()
            for each in (whole, whole._replace(coding=whole.coding * scale))
        )
        return float(1 - then / now) if now else None

    @cached_property
    def basis(self) -> str:
        """What the figures rest on, in sentences for their reader."""
        whole, said = self.best.whole, f"Base: {count_of(self.base, 'answer')}"
        if name := self.comparisons.weight_name:
            said += f", weighted by {name!r} (effective base {whole.effective_base.item():,.0f})"
        return f"{said}. {self.standing} {self._advice}".strip()

    @cached_property
    def standing(self) -> str:
        """Whether the figures allow for wrong codes."""
        random = f"{count_of(self.random_rows, 'answer')} that people coded at random"
        if not (self.coded.counted & ~self.best.known).any():
            return "People coded them all."
        if self.best.whole.corrected.all():
            return f"Figures allow for wrong codes, by {random}." if self.random_rows else ""
        if not self.random_rows:
            return "Figures are uncorrected: they allow for chance, but not for wrong codes."
        left = int((self.coded.counted & ~self.best.known & ~self.best.covered).sum())
        return (
            f"Figures are corrected only in part: the {random} don't stand for {left:,} others, "
            "from waves or groups with too few coded."
        )

    @property
    def _advice(self) -> str:
        if not self.best.whole.corrected.all():
            return f"To correct them, code {FEWEST_RANDOM} or more of the review's random rows."
        if self.narrower is None:
            return ""
        return f"{_MORE_ROWS} more would make the intervals about {self.narrower:.0%} narrower."

    @property
    def _both(self) -> tuple[Estimator, Estimator]:
        return self.best, self.cautious

    @cached_property
    def _is_used(self) -> Bools:
        return self.coded.counted @ self.coded.marks > 0

    def _measures(self) -> list[tuple[tuple[str, str, str, str], Floats]]:
        """The names of each measure's columns, and its number for each row."""
        if (ratings := self.comparisons.ratings) is None:
            return []
        measures = [(("mean_score", "mean", "impact", "effect"), ratings)]
        if self.comparisons.nps:
            measures.append((("nps", "nps", "nps_impact", "nps_effect"), promoter_points(ratings)))
        return measures

    def _direction(self, numbers: Floats) -> Ints:
        """1, -1 or 0 for each line: whether its rows have higher or lower numbers than the rest."""
        means = self.best.means(numbers)
        chances = means.chance
        if not self.best.whole.corrected.all():
            check = self.cautious.means(numbers)
            is_same = (check.impact * means.impact > 0) & ~np.isnan(check.chance)
            chances = np.maximum(chances, np.where(is_same, check.chance, 1))
        return np.where(
            holm(np.where(self._is_used, chances, np.nan)), np.sign(means.impact), 0
        ).astype(int)

    def _cells(self, split: Split, label: str, verdicts: dict[str, Any]) -> pl.DataFrame:
        """A row for each topic and label. `verdicts` has one for each line, or labels × lines."""
        shares, members = (
            self.best.shares(split.members),
            split.members.multiply(self.coded.counted),
        )
        columns = {
            label: np.array(split.labels, object)[:, None],
            "texts": (members @ self.coded.marks).toarray().astype(np.int64),
            **_share_columns(shares, "total", members.sum(axis=1)),
            **verdicts,
        }
        kept = np.flatnonzero(self._is_used[: len(self.given)])
        cells = {
            name: np.broadcast_to(each, shares.share.shape)[:, kept].T
            for name, each in columns.items()
        }
        table = self.lines[np.repeat(kept, len(split.labels)), ["topic", "name"]].hstack(
            _frame(cells)
        )
        first = ["topic", "name", label, "texts", "total", "share", "low", "high", *verdicts]
        return table.select(*first, pl.exclude(first))


def z_scores(first: Sequence[Shares], second: Sequence[Shares]) -> Floats:
    """Each side has the best estimate and the cautious one, which must agree unless corrected."""
    z, check = (one.against(other) for one, other in zip(first, second, strict=True))
    lesser = np.sign(z) * np.minimum(abs(z), abs(check)) * (z * check > 0)
    return np.where(first[0].corrected & second[0].corrected, z, lesser)


def promoter_points(ratings: Floats) -> Floats:
    """100 for a promoter, -100 for a detractor and else 0, so that NPS is their mean."""
    return np.select([ratings >= 9, ratings >= 7, ratings < 7], [100, 0, -100], np.nan)


def code_table(text_ids: Sequence[str], names: Sequence[str], coded: Coded) -> pl.DataFrame:
    """text_id and a 0/1 column a code. A row outside the base is blank, to count in no mean."""
    marks = sparse.csr_array(coded.marks).astype(np.int8).T.toarray()
    names = [f"{name} (topic)" if name == "text_id" else name for name in names]
    outside = np.flatnonzero(~coded.counted)
    columns = (pl.Series(*each).scatter(outside, None) for each in zip(names, marks, strict=True))
    return pl.DataFrame([pl.Series("text_id", text_ids, pl.String), *columns])


def _share_columns(shares: Shares, base_name: str, bases: Any) -> dict[str, Any]:
    low, high = shares.interval()
    columns = {
        "share": np.nan_to_num(shares.share),
        "low": low,
        "high": high,
        base_name: bases.astype(np.int64)[:, None],
        "effective_base": shares.effective_base.round(1),
        "low_base": shares.effective_base.round(1) < LOW_BASE,
        "corrected": shares.corrected,
    }
    return {name: np.broadcast_to(each, low.shape) for name, each in columns.items()}


def _frame(columns: dict[str, Any]) -> pl.DataFrame:
    def series(name: str, cells: Any) -> pl.Series:
        if cells.dtype.kind == "f":
            return pl.Series(name, cells.round(6) + 0, nan_to_null=True)
        return (
            pl.Series(name, cells.tolist(), pl.String)
            if cells.dtype.kind in "OU"
            else pl.Series(name, cells)
        )

    return pl.DataFrame([series(name, each.ravel()) for name, each in columns.items()])

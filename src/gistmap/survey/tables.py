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
from gistmap.numerics import Bools, Floats, renumbered
from gistmap.survey.comparing import Comparisons, Split
from gistmap.survey.estimates import Coded, Estimator, Shares, chance_of, holm
from gistmap.survey.sampling import FEWEST_RANDOM, estimators, with_nets

_MORE_ROWS = 100
_LINES = pl.DataFrame(
    schema={"topic": int, "name": str, "theme": str, "number": str, "excluded": bool}
)
# The names of each measure's columns: the start of its interval's, its impact and its effect.
_MEASURES = {"mean_score": ("mean", "impact", "effect"), "nps": ("nps", "nps_impact", "nps_effect")}


def tabulate(comparisons: Comparisons, coded: Coded, topics: pl.DataFrame) -> "Figures":
    """`topics` has a row for each column of the marks, with the fields of _LINES that it has."""
    lines = pl.concat(
        [_LINES, topics.select(pl.selectors.by_name(*_LINES.columns, require_all=False))],
        how="diagonal_relaxed",
    )
    lines = lines.with_columns(
        pl.col("theme", "number").replace("", None), pl.col("excluded").fill_null(False)
    )
    themes = lines["theme"].set(lines["excluded"], None)
    names = themes.drop_nulls().unique(maintain_order=True)
    nets = themes.fill_null("").to_numpy()[:, None] == names.to_numpy()
    coded = with_nets(coded, ~lines["excluded"].to_numpy(), nets)
    of_nets = pl.DataFrame({"name": names, "theme": names, "excluded": names.is_null()})
    lines = pl.concat([lines, of_nets], how="diagonal")
    weights = np.ones(len(coded.counted)) if comparisons.weights is None else comparisons.weights
    coded = coded._replace(counted=coded.counted & (weights > 0))
    best, cautious = estimators(coded, weights, [each.kinds for each in comparisons.splits])
    figures = Figures(comparisons, coded, topics, lines, replace(best, nets=nets), cautious)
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
        for mean, numbers in self.measures.items():
            (prefix, impact, effect), means = _MEASURES[mean], self.best.means(numbers)
            low, high = np.nanmin(numbers), np.nanmax(numbers)
            columns |= {
                mean: np.clip(means.mean, low, high),
                f"{prefix}_low": np.clip(means.mean - means.mean_margin, low, high),
                f"{prefix}_high": np.clip(means.mean + means.mean_margin, low, high),
                impact: means.impact,
                f"{impact}_low": means.impact - means.impact_margin,
                f"{impact}_high": means.impact + means.impact_margin,
                effect: self._verdicts(numbers, "lowers", "none", "raises"),
            }
        return self.lines.hstack(_frame(columns))

    @cached_property
    def topics(self) -> pl.DataFrame:
        own = self.totals.head(len(self.given)).drop(*_LINES.columns, "texts")
        return self.given.with_columns(*own)

    @cached_property
    def nets(self) -> pl.DataFrame | None:
        codes = self.lines.drop_nulls("topic").group_by("theme").agg(codes="name")
        nets = self.totals.filter(pl.col("topic").is_null()).drop(
            "topic", "name", "number", "excluded"
        )
        nets = nets.join(codes, on="theme", maintain_order="left")
        return nets.select("theme", "codes", pl.exclude("theme", "codes")) if len(nets) else None

    @cached_property
    def overall(self) -> dict[str, float]:
        """The base's mean_score and nps, where they were asked for."""
        return {name: self.best.means(each).overall for name, each in self.measures.items()}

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
            verdicts[name] = self._verdicts(ranks[:, 0].to_numpy(), "falling", "steady", "rising")
        return self._cells(self.splits[0], "period", verdicts)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        tables = []
        for split in self.splits[bool(self.period) :]:
            # The rest are the rows in any other group.
            placed = split.members.sum(axis=0) > 0
            inside, outside = (
                [each.among(placed).shares(split.members, side) for each in self._both]
                for side in (False, True)
            )
            z = np.where(self._is_used, _z_scores(inside, outside), np.nan)
            # With two groups, the second's tests mirror the first's, and aren't further chances.
            is_pair = len(split.labels) == 2 and split.members.nnz == placed.sum()
            signs = np.sign(np.nan_to_num(z)) * holm(chance_of(z[:1] if is_pair else z))
            words = np.array(["lower", "none", "higher"])[signs.astype(int) + 1]
            table = self._cells(split, "group", {"difference": words})
            tables.append(table.with_columns(by=pl.lit(split.name)))
        return pl.concat(tables) if tables else None

    @cached_property
    def splits(self) -> list[Split]:
        """The periods and each kind of group, without the labels that no row of the base has."""
        return [each.with_any_of(self.coded.counted) for each in self.comparisons.splits]

    def exceeds(self, split: Split) -> Bools:
        """Labels × labels × lines: whether the first has the higher share, beyond chance."""
        both = [each.shares(split.members) for each in self._both]
        count = len(split.labels)
        z = np.array([_z_scores([each.cell(at) for each in both], both) for at in range(count)])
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
        """What the figures rest on, and how to better it, in sentences for their reader."""
        if not self.best.whole.corrected.all():
            return f"{self.footing} To correct them, code {FEWEST_RANDOM} or more random rows."
        if self.narrower is None:
            return self.footing
        gain = f"{_MORE_ROWS} more would make the intervals {self.narrower:.0%} narrower."
        return f"{self.footing} {gain}"

    @cached_property
    def footing(self) -> str:
        """The same without advice, for a client."""
        whole, said = self.best.whole, f"Base: {count_of(self.base, 'answer')}"
        if self.comparisons.weight_name:
            said += f", weighted (effective base {whole.effective_base.item():,.0f})"
        return f"{said}. {self._standing()}"

    def _standing(self) -> str:
        random = f"{count_of(self.random_rows, 'answer')} that people coded at random"
        if not (self.coded.counted & ~self.best.known).any():
            return "People coded them all."
        if self.best.whole.corrected.all():
            by = f"Figures are corrected for wrong codes, from {random}."
            return by if self.random_rows else "People coded nearly all."
        if not self.random_rows:
            return "Figures are uncorrected: they allow for chance, but not for wrong codes."
        left = int((self.coded.counted & ~self.best.known & ~self.best.covered).sum())
        return (
            f"Figures are corrected only in part: the {random} don't stand for {left:,} others, "
            "from waves or groups with too few coded."
        )

    @property
    def _both(self) -> tuple[Estimator, Estimator]:
        return self.best, self.cautious

    @cached_property
    def _is_used(self) -> Bools:
        return self.coded.counted @ self.coded.marks > 0

    @cached_property
    def measures(self) -> dict[str, Floats]:
        """Each row's number for mean_score and nps. A promoter's is 100, a detractor's -100."""
        if (ratings := self.comparisons.ratings) is None:
            return {}
        points = np.select([ratings >= 9, ratings >= 7, ratings < 7], [100, 0, -100], np.nan)
        return {"mean_score": ratings} | ({"nps": points} if self.comparisons.nps else {})

    def _verdicts(self, numbers: Floats, *words: str) -> Any:
        """A word for each line, as its rows' numbers are below the rest's, level or above."""
        means = self.best.means(numbers)
        chances = means.chance
        if not self.best.whole.corrected.all():
            check = self.cautious.means(numbers)
            is_same = (check.impact * means.impact > 0) & ~np.isnan(check.chance)
            chances = np.maximum(chances, np.where(is_same, check.chance, 1))
        is_called = holm(np.where(self._is_used, chances, np.nan))
        return np.array(words)[np.where(is_called, 2 * (means.impact > 0), 1)]

    def _cells(self, split: Split, label: str, verdicts: dict[str, Any]) -> pl.DataFrame:
        """A row for each topic and label. `verdicts` has one for each line, or labels × lines."""
        shares = self.best.shares(split.members)
        members = split.members.multiply(self.coded.counted)
        columns = {
            label: np.array(split.labels, str)[:, None],
            "texts": (members @ self.coded.marks).toarray().astype(np.int64),
            **_share_columns(shares, "total", members.sum(axis=1)),
            **verdicts,
        }
        kept = np.flatnonzero(self._is_used[: len(self.given)])
        cells = {
            name: np.broadcast_to(each, shares.share.shape)[:, kept].T
            for name, each in columns.items()
        }
        names = self.lines[np.repeat(kept, len(split.labels)), ["topic", "name"]]
        first = ["topic", "name", label, "texts", "total", "share", "low", "high", *verdicts]
        return names.hstack(_frame(cells)).select(*first, pl.exclude(first))


def _z_scores(first: Sequence[Shares], second: Sequence[Shares]) -> Floats:
    """Each side has the best estimate and the cautious one, which must agree unless corrected."""
    z, check = (one.against(other) for one, other in zip(first, second, strict=True))
    lesser = np.sign(z) * np.minimum(abs(z), abs(check)) * (z * check > 0)
    return np.where(first[0].corrected & second[0].corrected, z, lesser)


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
        "low_base": shares.is_low,
        "corrected": shares.corrected,
    }
    return {name: np.broadcast_to(each, low.shape) for name, each in columns.items()}


def _frame(columns: dict[str, Any]) -> pl.DataFrame:
    frame = pl.DataFrame({name: each.ravel() for name, each in columns.items()}, nan_to_null=True)
    return frame.with_columns(pl.col(pl.Float64).round(6).replace(0, 0))

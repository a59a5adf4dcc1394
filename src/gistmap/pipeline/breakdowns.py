"""What topics are compared with: dates, groups, a rating and tone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NotRequired, Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gistmap.errors import InputError
from gistmap.io import parse_dates
from gistmap.numerics import Floats, Ints, renumbered
from gistmap.pipeline.rows import Column, Rows
from gistmap.survey.ratings import read_ratings
from gistmap.survey.shares import Mentions, check_groups, group_table, trend_table
from gistmap.topics.fitted import Fit


class Comparing(TypedDict):
    """The keyword arguments that ask for breakdowns. `find_topics` describes them."""

    time: NotRequired[Column | None]
    by: NotRequired[Column | Mapping[str, Column] | None]
    period: NotRequired[str]
    date_order: NotRequired[str]
    score: NotRequired[Column | None]
    tone: NotRequired[bool]


@dataclass(frozen=True)
class Breakdowns:
    """Read and checked before the long work starts. `options` would ask a command for the same."""

    dates: NDArray[np.datetime64] | None
    period: str
    groups: dict[str, list[str]]
    ratings: Floats | None
    rating_name: str | None
    tone: bool
    options: list[str]

    @classmethod
    def read(
        cls,
        rows: Rows,
        *,
        time: Column | None = None,
        by: Column | Mapping[str, Column] | None = None,
        period: str = "auto",
        date_order: str = "auto",
        score: Column | None = None,
        tone: bool = False,
    ) -> Self:
        timing = {"--period": period, "--date-order": date_order}
        for option, value in timing.items():
            if time is None and value != "auto":
                raise InputError(f"{option} needs --time. Leave it out.")
        dates = None if time is None else parse_dates(rows.column(time, "time"), date_order)
        by = _by_name(rows, by)
        groups = {name: rows.column(column, "by") for name, column in by.items()}
        for values in groups.values():
            check_groups(values)
        ratings, name = None, None
        if score is not None:
            name = _name_of(score, "score")
            ratings = read_ratings(rows.column(score, "score"), name)
        named = [("--time", time), *(("--by", each) for each in by.values()), ("--score", score)]
        if isinstance(time, str):
            named += [(option, value) for option, value in timing.items() if value != "auto"]
        options = [
            word for flag, value in named if isinstance(value, str) for word in (flag, value)
        ]
        return cls(
            dates, period, groups, ratings, name, bool(tone), options + ["--tone"] * bool(tone)
        )

    def tables(self, fit: Fit) -> dict[str, pl.DataFrame]:
        """`trends` and `groups`, if they were asked for."""
        if self.dates is None and not self.groups:
            return {}
        mentions, tables = _counted_mentions(fit), {}
        if self.dates is not None:
            tables["trends"] = trend_table(mentions, self.dates, self.period, self._strata())
        if self.groups:
            tables["groups"] = pl.concat(
                group_table(mentions, values, self._what(name)).with_columns(by=pl.lit(name))
                for name, values in self.groups.items()
            )
        names = fit.topics.to_polars()["topic", "name"]
        return {
            name: table.join(names, on="topic", how="left", maintain_order="left").select(
                "topic", "name", pl.exclude("topic", "name")
            )
            for name, table in tables.items()
        }

    def _what(self, name: str) -> str:
        return f"group in {name!r}" if len(self.groups) > 1 else "group"

    def _strata(self) -> Ints | None:
        """Each combination of groups. Rows with no group form one of their own."""
        strata = None
        for values in self.groups.values():
            groups = renumbered(np.array([value.strip() for value in values], object))
            strata = groups if strata is None else renumbered(strata * (groups.max() + 1) + groups)
        return strata


def breakdown_names(comparing: Comparing) -> list[str]:
    """The tables that these arguments will give."""
    asked = {"trends": comparing.get("time"), "groups": comparing.get("by")}
    asked["codes"] = comparing.get("score")
    return [name for name, column in asked.items() if column is not None]


def _by_name(rows: Rows, by: Column | Mapping[str, Column] | None) -> dict[str, Column]:
    if by is None or isinstance(by, Mapping):
        return dict(by or {})
    # A list holds columns' names, or else one value a row.
    if isinstance(by, list | tuple) and rows.file and all(isinstance(each, str) for each in by):
        are_names = len(by) != len(rows.texts) or all(map(rows.file.has, by))
        return {name: name for name in by} if are_names else {"group": by}
    return {_name_of(by, "group"): by}


def _name_of(column: str | Iterable[object], default: str) -> str:
    name = column if isinstance(column, str) else getattr(column, "name", None)
    return name if name and isinstance(name, str) else default


def _counted_mentions(fit: Fit) -> Mentions:
    """Every code, for a model that learned from codes. For any other, a text's first topic."""
    state = fit.state
    counted = ~np.isin(fit.row_topics, state.ids[state.excluded])
    if state.lessons is None:
        return Mentions.of_topics(np.where(counted, fit.row_topics, -1))
    matrix = fit.row_mentions.multiply(counted[:, None]).tocsr()
    return Mentions(state.ids[~state.excluded], matrix[:, ~state.excluded])

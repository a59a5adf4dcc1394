"""The other columns that topics are compared with: dates and groups."""

from dataclasses import dataclass
from typing import NotRequired, Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gistmap.errors import InputError
from gistmap.files import parse_dates
from gistmap.jobs.rows import Column, Rows
from gistmap.numerics import Ints
from gistmap.topics.shares import check_groups, shares_by_group, shares_over_time


class Comparing(TypedDict):
    """The keyword arguments that ask for breakdowns. `find_topics` describes them."""

    time: NotRequired[Column | None]
    by: NotRequired[Column | None]
    period: NotRequired[str]
    date_order: NotRequired[str]


@dataclass(frozen=True)
class Breakdowns:
    """Read and checked before the long work starts."""

    dates: NDArray[np.datetime64] | None
    period: str
    groups: list[str] | None
    group_name: str | None

    @classmethod
    def read(
        cls,
        rows: Rows,
        *,
        time: Column | None = None,
        by: Column | None = None,
        period: str = "auto",
        date_order: str = "auto",
    ) -> Self:
        for option, value in (("--period", period), ("--date-order", date_order)):
            if time is None and value != "auto":
                raise InputError(f"{option} needs --time. Leave it out.")
        dates = None if time is None else parse_dates(rows.column(time, "time"), date_order)
        groups = None if by is None else rows.column(by, "by")
        if groups is not None:
            check_groups(groups)
        return cls(dates, period, groups, by if by is None or isinstance(by, str) else "group")

    def tables(self, topic_of_row: Ints, topics: pl.DataFrame) -> dict[str, pl.DataFrame]:
        tables = {}
        if self.dates is not None:
            tables["trends"] = shares_over_time(topic_of_row, self.dates, period=self.period)
        if self.groups is not None:
            tables["groups"] = shares_by_group(topic_of_row, self.groups)
        return {
            name: table.to_polars()
            .join(topics["topic", "name"], on="topic", how="left", maintain_order="left")
            .select("topic", "name", pl.exclude("topic", "name"))
            for name, table in tables.items()
        }


def breakdown_names(comparing: Comparing) -> list[str]:
    """The tables that these arguments will give."""
    asked = {"trends": comparing.get("time"), "groups": comparing.get("by")}
    return [name for name, column in asked.items() if column is not None]

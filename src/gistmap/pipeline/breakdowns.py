"""What topics are compared with: dates, groups, a rating and tone."""

from dataclasses import dataclass
from typing import Any, NotRequired, Self

import numpy as np
import polars as pl

from gistmap.numerics import Floats
from gistmap.pipeline.rows import Rows
from gistmap.survey import comparing
from gistmap.survey.estimates import Coded
from gistmap.survey.shares import main_topics
from gistmap.survey.tables import tabulate
from gistmap.topics.fitted import Fit


class Comparing(comparing.Comparing):
    tone: NotRequired[bool]


@dataclass(frozen=True)
class Breakdowns:
    comparisons: comparing.Comparisons
    groups: list[str]
    ratings: Floats | None
    rating_name: str | None
    tone: bool
    options: list[str]

    @classmethod
    def read(cls, rows: Rows, *, tone: bool = False, **asked: Any) -> Self:
        read = comparing.Comparisons.read(rows, **asked)
        groups, options = [each.name for each in read.groups], [*read.options, *["--tone"] * tone]
        return cls(read, groups, read.ratings, read.rating_name, bool(tone), options)

    def tables(self, fit: Fit) -> dict[str, pl.DataFrame]:
        """`trends` and `groups`, if they were asked for."""
        if not self.comparisons.splits:
            return {}
        state = fit.state
        counted = np.isin(fit.row_topics, state.ids[~state.excluded])
        marks = fit.row_mentions if state.lessons else main_topics(fit.row_topics, state.ids).marks
        figures = tabulate(self.comparisons, Coded(marks, counted), fit.topics.to_polars())
        tables = {"trends": figures.trends, "groups": figures.groups}
        return {name: table for name, table in tables.items() if table is not None}


def breakdown_names(comparing: Comparing) -> list[str]:
    """The tables that these arguments will give."""
    asked = {"trends": comparing.get("time"), "groups": comparing.get("by")}
    asked["codes"] = comparing.get("score")
    return [name for name, column in asked.items() if column is not None]

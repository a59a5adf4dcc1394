"""The page's data on topics' shares over time and by group."""

from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any

import polars as pl

from gistmap.report.columns import short
from gistmap.report.findings import Findings

_DIRECTIONS = {"rising": 1, "higher": 1, "steady": 0, "none": 0, "falling": -1, "lower": -1}


def describe_trends(findings: Findings) -> dict[str, Any] | None:
    """`empty` has the number of periods without texts that come before each listed one."""
    table = findings.trends
    if table is None or table.is_empty():
        return None
    overall = "overall_trend" if "overall_trend" in table.columns else "trend"
    shares = _shares(
        findings,
        table,
        "period",
        direction=_direction("trend").first(),
        overall=_direction(overall).first(),
    )
    numbers = map(_period_number, shares["labels"])
    empty = [0, *(later - earlier - 1 for earlier, later in pairwise(numbers))]
    return shares | {"empty": empty, "within": " and ".join(findings.trends_within)}


def describe_groups(findings: Findings) -> list[dict[str, Any]]:
    return [
        _shares(findings, table, "group", directions=_direction("difference")) | {"by": by}
        for by, table in findings.groups_by_column.items()
    ]


def _direction(column: str) -> pl.Expr:
    return pl.col(column).replace_strict(_DIRECTIONS)


def _shares(
    findings: Findings, table: pl.DataFrame, label: str, **verdicts: pl.Expr
) -> dict[str, Any]:
    """A list of cells for each topic, since a row for each cell can outweigh all the texts."""
    first = table.filter(pl.col("topic") == pl.col("topic").first())
    cells = table.group_by("topic", maintain_order=True).agg(
        (pl.col("share", "low", "high") * 10_000).round().cast(pl.Int64), **verdicts
    )
    return {
        "labels": first.select(short(label)).to_series().to_list(),
        "totals": first["total"].to_list(),
        "low_bases": (first["total"] < 30).to_list(),
        "left_out": findings.counted_texts - int(first["total"].sum()),
        "topics": cells.to_dicts(),
    }


def _period_number(period: str) -> int:
    """A number that grows by one from each hour, day, week, month, quarter or year to the next."""
    year, _, rest = period.partition("-")
    if not rest:
        return int(year)
    if rest.startswith("Q"):
        return 4 * int(year) + int(rest[1:])
    if rest.startswith("W"):
        return date.fromisoformat(period).toordinal() // 7
    if rest.isdecimal():
        return 12 * int(year) + int(rest)
    step = timedelta(hours=1) if " " in rest else timedelta(days=1)
    return (datetime.fromisoformat(period) - datetime.min) // step

"""Narrow findings to the rows of one segment, period, code, tone or kind."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gistmap.gaps.backlog import Backlog
from gistmap.numerics import Bools
from gistmap.report.findings import Findings
from gistmap.survey import mentions


class Filter(NamedTuple):
    """`rows_of` gives the rows that have the value at a place in `values`."""

    values: list[str]
    rows_of: Callable[[int], Bools]


def filters_of(findings: Findings) -> dict[str, Filter]:
    assert findings.figures is not None and findings.labels is not None
    figures, labels = findings.figures, findings.labels

    filters = {
        split.name: Filter(split.labels, partial(_marked, split.members))
        for split in figures.comparisons.splits
    }
    own = {findings.unit: Filter([*figures.given["name"]], partial(_marked, figures.coded.marks.T))}
    for column in labels.select(pl.col("^(tone|kind)$")).cast(pl.String):
        values = column.drop_nulls().unique().sort().to_list()
        own[column.name] = Filter(values, partial(_rows_with, column, values))
    # The input may have a column with the name of one of ours.
    filters |= {name + " found" * (name in filters): each for name, each in own.items()}
    return {name: each for name, each in filters.items() if each.values[1:]}


def filtered(findings: Findings, chosen: Mapping[str, str]) -> Findings | None:
    """The findings among the rows with these values, estimated anew. None if there are no rows."""
    assert findings.figures is not None and findings.labels is not None
    rows, filters = np.ones(len(findings.texts), bool), filters_of(findings)
    for name, value in chosen.items():
        values, rows_of = filters.get(name, ([], None))
        rows &= rows_of(values.index(value)) if rows_of and value in values else False
    if not (rows & findings.figures.coded.counted).any():
        return None
    figures = findings.figures.within(rows)
    found = replace(findings, figures=figures, shown=rows, total=int(rows.sum()))
    labels, topics = found.shown_labels, figures.given.select("topic")
    topics = topics.join(findings.tables["topics"], on="topic", maintain_order="left")
    topics = topics.with_columns(
        *figures.topics.drop(set(figures.given.columns) - {"share"}),
        size=_count("topic", labels),
        mentions=figures.totals["texts"].head(len(topics)),
        repeated_share=pl.lit(None, pl.Float64),
    )
    if findings.mentions and "negative" in topics.columns:
        said = findings.mentions.table
        said = said.filter(rows[said["row"].to_numpy()])
        weights = figures.comparisons.weights
        topics = topics.with_columns(
            *mentions.topic_tones(said, topics["topic"].to_numpy(), weights)
        )
    tables = {name: table for name, table in findings.tables.items() if name != "changes"}
    if findings.backlog:
        answered = findings.answered.filter(rows)
        documents = tables["documents"].with_columns(
            texts=_count("doc_id", labels.filter(answered))
        )
        tables |= {"documents": documents, "gaps": _gaps_among(findings.backlog, rows)}
    return replace(found, tables={**tables, "topics": topics})


def _marked(marks: Any, at: int) -> Bools:
    return marks[[at]].toarray()[0] > 0


def _rows_with(column: pl.Series, values: list[str], at: int) -> Bools:
    return column.eq_missing(values[at]).to_numpy()


def _count(column: str, labels: pl.DataFrame) -> pl.Expr:
    counts = dict(labels[column].drop_nulls().value_counts().rows())
    return pl.col(column).replace_strict(counts, default=0, return_dtype=pl.Int64)


def _gaps_among(backlog: Backlog, rows: Bools) -> pl.DataFrame:
    """The gaps keep their ranks and checks, which rest on all their tickets."""
    table = backlog.gaps.drop("trend", "mean_score", "change", strict=False)
    tickets = [backlog.tickets(backlog.need(id)) for id in table["id"]]
    tickets = [each[rows[each]] for each in tickets]
    table = table.with_columns(
        texts=pl.Series(map(len, tickets), dtype=pl.Int64),
        people=pl.Series(map(backlog.inbox.count_people, tickets), dtype=pl.Int64),
        examples=pl.Series([backlog.examples(it) if len(it) else [] for it in tickets]),
    )
    return table.filter(pl.col("texts") > 0)

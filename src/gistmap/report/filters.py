"""Narrow findings to the rows of one segment, period, code, tone or kind."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from gistmap.gaps.backlog import Backlog
from gistmap.numerics import Bools, Ints
from gistmap.report.findings import Findings
from gistmap.survey.mentions import topic_tones


def filters_of(findings: Findings) -> dict[str, dict[str, Ints]]:
    """For each filter's name, its values with the positions of their rows."""
    assert findings.figures is not None and findings.labels is not None
    figures = findings.figures
    marked = [(split.name, split.labels, split.members) for split in figures.comparisons.splits]
    marked.append((findings.unit.title(), [*figures.given["name"]], figures.coded.marks.T.tocsr()))
    filters = {
        name: {value: marks[[at]].nonzero()[1] for at, value in enumerate(values)}
        for name, values, marks in marked
    }
    for column in findings.labels.select(pl.col("^(tone|kind)$")).cast(pl.String):
        # The input may have a column with the name of one of ours.
        name = column.name.title() + " found" * (column.name.title() in filters)
        values = column.drop_nulls().unique().sort()
        filters[name] = {value: (column == value).arg_true().to_numpy() for value in values}
    return {name: values for name, values in filters.items() if len(values) > 1}


def filtered(findings: Findings, chosen: Mapping[str, str]) -> Findings | None:
    """The findings among the rows with these values, estimated anew. None if there are no rows."""
    assert findings.figures is not None and findings.labels is not None
    rows, filters = np.ones(len(findings.texts), bool), filters_of(findings)
    for name, value in chosen.items():
        rows &= np.isin(np.arange(len(rows)), filters.get(name, {}).get(value, []))
    if not (figures := findings.figures.within(rows)).base:
        return None
    labels = findings.labels.select(pl.when(pl.Series(rows)).then(pl.all()))
    topics = figures.given.select("topic")
    topics = topics.join(findings.tables["topics"], on="topic", maintain_order="left").with_columns(
        *figures.topics.drop(set(figures.given.columns) - {"share"}),
        size=_count("topic", labels),
        mentions=figures.totals["texts"].head(len(topics)),
        repeated_share=pl.lit(None, pl.Float64),
    )
    if findings.mentions and "negative" in topics.columns:
        said = findings.mentions.table.filter(rows[findings.mentions.table["row"]])
        tones = topic_tones(said, topics["topic"].to_numpy(), figures.comparisons.weights)
        topics = topics.with_columns(*tones)
    tables = {"topics": topics}
    if findings.backlog:
        answers = _count("doc_id", labels.filter(findings.answered))
        tables["documents"] = findings.tables["documents"].with_columns(texts=answers)
        tables["gaps"] = _gaps_among(findings.backlog, rows)
    return replace(findings, figures=figures, labels=labels, total=int(rows.sum()), tables=tables)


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

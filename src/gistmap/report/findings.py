"""What a job ends in, whole or filtered. Its files, its report and the app are made from this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from gistmap.gaps.backlog import Backlog
from gistmap.numerics import Bools, Floats, Ints
from gistmap.retrieval.calibration import ANSWERED
from gistmap.rows import Rows
from gistmap.survey.mentions import Mentions, topic_tones
from gistmap.survey.tables import Figures
from gistmap.topics.coding.review import Outlook
from gistmap.topics.labelling import Fit

_MOST_TOPICS_WITHOUT_THEMES = 20


@dataclass(frozen=True)
class Findings:
    """One question's results. The page has a section for each table that is given.

    source: the input file's name.
    total: the number of all texts, if `texts` is a sample, or of those that a filter has left.
    vectors: gives unit vectors for the texts at some positions. Without it the map goes by words.
    tables, files: what is written, by name. docs/reference.md has the tables' columns.
    question: the tag that decisions on these rows carry.
    labels: the columns that texts.csv adds to the input's. A filter makes the other rows null.
    matches: position (of the text), doc_id, rank, score, verdict, evidence, passage and location.
    review: the texts to read next: position, is_random, and the guess or the passages for each.
    coded: for each text, whether a reader gave its codes. None if the topics weren't taught.
    agreement_errs_low: whether the coded rows came from review, and so are harder than the rest.
    high_is_good: whether high ratings are good ones. None if neither scale nor texts tell.
    """

    kind: Literal["topics", "match", "gaps", "assign"]
    source: str
    texts: Sequence[str]
    language: str
    seed: int
    ids: Sequence[str] | None = None
    vectors: Callable[[list[int]], Floats] | None = None
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    total: int | None = None
    files: Mapping[str, str] = field(default_factory=dict)
    rows: Rows | None = None
    question: str = ""
    wording: str = ""
    fit: Fit | None = None
    backlog: Backlog | None = None
    figures: Figures | None = None
    mentions: Mentions | None = None
    outlook: Outlook | None = None
    labels: pl.DataFrame | None = None
    matches: pl.DataFrame | None = None
    review: pl.DataFrame | None = None
    coded: Sequence[bool] | None = None
    agreement_errs_low: bool = False
    high_is_good: bool | None = None

    @property
    def text_count(self) -> int:
        return self.total or len(self.texts)

    @property
    def unit(self) -> str:
        """A text counts for each of its codes, but only for its first topic."""
        return "topic" if self.coded is None else "code"

    @cached_property
    def ranked_topics(self) -> pl.DataFrame:
        """The topics in the page's order, with the `count` of the texts that their shares count.

        For gaps the most unanswered topics come first, and excluded ones always come last.
        """
        assert self.figures is not None and self.labels is not None
        own = self.figures.totals.drop_nulls("topic").select("topic", "theme", count="texts")
        topics = self.tables["topics"].drop("theme").join(own, on="topic", maintain_order="left")
        topics = topics.with_columns(count=pl.when("excluded").then("size").otherwise("count"))
        if self.kind == "gaps":
            # Texts in other languages are neither answered nor unanswered.
            texts = self.labels.select("topic", self.answered).group_by("topic")
            counts = texts.agg(judged=pl.count("answered"), unanswered=(~pl.col("answered")).sum())
            topics = topics.drop("unanswered").join(counts, "topic", "left", maintain_order="left")
        keys = [~pl.col("excluded"), *["unanswered"] * (self.kind == "gaps"), "share"]
        return topics.sort(keys, descending=True, nulls_last=True, maintain_order=True)

    @cached_property
    def counted_topics(self) -> pl.DataFrame:
        return self.ranked_topics.filter(pl.col("count") > 0, excluded=False)

    @cached_property
    def themes(self) -> pl.DataFrame | None:
        """The nets of people's codes, or the themes of topics too many to lead with, in order."""
        if self.figures is None or self.figures.nets is None:
            return None
        topics, keys = self.counted_topics, ["unanswered", "judged"] * (self.kind == "gaps")
        nets = self.figures.nets.select("theme", "share", "low", "high", count="texts")
        themes = topics.group_by("theme", maintain_order=True).agg("topic", *map(pl.sum, keys))
        themes = themes.join(nets, on="theme", maintain_order="left").rename({"theme": "name"})
        is_many = topics.height > _MOST_TOPICS_WITHOUT_THEMES and 2 < themes.height < topics.height
        if self.unit == "code" or (is_many and "changes" not in self.tables):
            return themes.sort([*keys, "share"], descending=True, maintain_order=True)
        return None

    @cached_property
    def ranked_documents(self) -> pl.DataFrame:
        """doc_id, texts and a name for people to read, the busiest document first."""
        # A bare number would be mistaken for a count.
        untitled = pl.col("doc_id").str.replace(r"^\d+$", "Document $0")
        name = pl.coalesce(pl.col("title").cast(pl.String).replace("", None), untitled)
        documents = self.tables["documents"].select("doc_id", "texts", name=name)
        return documents.sort("texts", descending=True, maintain_order=True)

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """The gaps, each with a `name` and a `standing`: its check, "candidate" or "closed"."""
        is_closed = pl.col("gap").is_null() & (pl.col("check") != "dismissed")
        standing = pl.when(is_closed).then(pl.lit("closed")).otherwise("check")
        standing = standing.replace("unchecked", "candidate")
        return self.tables["gaps"].with_columns(name="title", standing=standing)

    @cached_property
    def answered(self) -> pl.Series:
        """For gaps: whether each text is answered. Null where it was set aside."""
        assert self.labels is not None
        return (self.labels["coverage"].fill_nan(None) >= ANSWERED).alias("answered")

    @cached_property
    def counted_matches(self) -> pl.DataFrame:
        """The pairs that documents' totals count: all assigned ones, or each text's best match."""
        assert self.matches is not None
        is_counted = (pl.col("rank") == 1) & (pl.col("verdict") != "none")
        return self.matches if self.kind == "assign" else self.matches.filter(is_counted)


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

"""What a job hands to the report."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Literal

import polars as pl

from gistmap.numerics import Floats

if TYPE_CHECKING:
    from gistmap.gaps.backlog import Backlog
    from gistmap.rows import Rows
    from gistmap.survey.tables import Figures
    from gistmap.topics.fitted import Fit

LIKELY = 0.7
"""A gap with less certainty is marked as uncertain."""
_MOST_TOPICS_WITHOUT_THEMES = 20


@dataclass(frozen=True)
class Findings:
    """A job's results. The page has a section for each table that is given."""

    kind: Literal["topics", "match", "gaps", "assign"]
    source: str
    """The input file's name."""
    texts: Sequence[str]
    language: str
    seed: int
    total: int | None = None
    """The number of all texts, if `texts` and `matches` hold only an evenly spread sample."""
    ids: Sequence[str] | None = None
    """Each text's id, if the input has ids of its own."""
    vectors: Callable[[list[int]], Floats] | None = None
    """Unit vectors for the texts at the given positions. Without it the map goes by words."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """The tables that are written, by name."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Other files of text to write, by their paths in the folder."""
    rows: "Rows | None" = None
    question: str = ""
    """The tag that decisions on these rows carry."""
    wording: str = ""
    fit: "Fit | None" = None
    backlog: "Backlog | None" = None
    figures: "Figures | None" = None

    labels: pl.DataFrame | None = None
    """One row a text: topic, confidence, status, other_topics and, with `--tone`, tone.

    `gaps` adds coverage (the probability that the text is answered), gap (null unless the text is
    in a listed one) and passage (the one that answers it; null if none does).
    """
    topics: pl.DataFrame | None = None
    """topic, name, description, size, share, mentions, words, examples, theme, excluded,
    repeated_text and repeated_share.

    `gaps` adds coverage, verdict and unanswered. `--score` adds mean_score, mean_low, mean_high,
    impact, impact_low, impact_high and effect. `--tone` adds negative, positive, complaints and
    praise.
    """
    changes: pl.DataFrame | None = None
    """topic, before, after, change."""

    documents: pl.DataFrame | None = None
    """doc_id, title, texts (how many of all the texts it answers, or is assigned)."""
    matches: pl.DataFrame | None = None
    """position (of the text), doc_id, rank, score, verdict, evidence, passage, location.

    An entry of evidence is the document's words, or "the text's words → the document's words".
    """
    gaps: pl.DataFrame | None = None
    """In rank order: gap (from 1), title, texts, certainty, action, examples, and the nearest
    doc_id with its passage, location and missing terms.

    `--since` adds change and texts_before; earlier gaps that aren't among today's come last, with a
    null gap. `--llm-check` adds check and outline.
    """

    trends: pl.DataFrame | None = None
    """topic, period, texts, total, low, high, trend. Every topic has every period, in order.

    If trend was tested within groups, overall_trend has the plain test.
    """
    trends_within: Sequence[str] = ()
    """The columns within whose groups the trends were tested."""
    groups: pl.DataFrame | None = None
    """topic, group, texts, total, low, high, difference, by. Every topic has every group."""
    counts_mentions: bool = False
    """Trends and groups count every code of a text, and not only its first."""
    shows_themes: bool = True
    """False for people's own codes: a frame has its own structure, which found themes miss."""

    coded: Sequence[bool] | None = None
    """For each text, whether a person gave its codes."""
    agreement: pl.DataFrame | None = None
    """name, coded, precision, recall, f1, note: first for all codes together, then for each."""
    agreement_errs_low: bool = False
    """The coded rows came from review, and so are harder than the rest."""
    review: pl.DataFrame | None = None
    """position (of the text) and topics (our guess), the row most worth a check first."""

    score_name: str | None = None
    scores: Sequence[float] | None = None
    """Each text's rating, or NaN."""
    high_is_good: bool | None = None
    """Whether praise goes with high ratings. None if the texts don't tell."""

    @property
    def text_count(self) -> int:
        return self.total or len(self.texts)

    @property
    def is_sample(self) -> bool:
        return self.text_count > len(self.texts)

    @property
    def unit(self) -> str:
        """What the page calls a topic."""
        return "code" if self.counts_mentions else "topic"

    @cached_property
    def is_counted(self) -> pl.Series:
        """Whether each text counts in the shares: it has a topic, which isn't excluded."""
        assert self.labels is not None
        return self.labels["topic"].is_not_null() & (self.labels["status"] != "excluded")

    @property
    def counted_texts(self) -> int:
        return int(self.is_counted.sum())

    @cached_property
    def ranked_topics(self) -> pl.DataFrame:
        """The topics in the page's order, with a `count` of the texts that trends count for each.

        `copies` counts the repeated text. For gaps the most unanswered topics come first, and
        excluded ones always come last.
        """
        assert self.topics is not None
        topics = self.topics.with_columns(count="mentions" if self.counts_mentions else "size")
        if self.counts_mentions:
            topics = topics.with_columns(pl.col("count") - self._excluded_mentions())
        if not self.shows_themes:
            topics = topics.with_columns(theme=pl.lit(None, pl.String))
        if "excluded" not in topics.columns:
            topics = topics.with_columns(excluded=False)
        if "repeated_share" in topics.columns:
            copies = (pl.col("repeated_share") * pl.col("size")).round().cast(pl.Int64)
            topics = topics.with_columns(copies=copies)
        keys = [~pl.col("excluded"), pl.col("count")]
        if self.kind == "gaps":
            topics = topics.with_columns(pl.col("unanswered").fill_null(0))
            keys.insert(1, pl.col("unanswered"))
        return topics.sort(keys, descending=True, maintain_order=True)

    def _excluded_mentions(self) -> pl.Expr:
        """How often each topic is a further one of a text that counts toward no share."""
        assert self.labels is not None
        further = Counter(chain(*self.labels.filter(status="excluded")["other_topics"].to_list()))
        return pl.col("topic").replace_strict(further, default=0, return_dtype=pl.Int64)

    @cached_property
    def counted_topics(self) -> pl.DataFrame:
        return self.ranked_topics.filter(pl.col("count") > 0, excluded=False)

    @cached_property
    def leading_themes(self) -> pl.DataFrame | None:
        """theme (a number), name, topic (a list), count and unanswered, in the page's order.

        None if the topics are few enough to lead with, or are a person's codes.
        """
        if self.topics is None or self.counts_mentions or self.changes is not None:
            return None
        topics = self.counted_topics
        keys = ["unanswered", "count"] if self.kind == "gaps" else ["count"]
        themes = topics.group_by(name="theme", maintain_order=True).agg(pl.sum(*keys), "topic")
        if topics.height <= _MOST_TOPICS_WITHOUT_THEMES or not 2 < themes.height < topics.height:
            return None
        return themes.sort(keys, descending=True, maintain_order=True).with_row_index("theme")

    @cached_property
    def groups_by_column(self) -> dict[str, pl.DataFrame]:
        if self.groups is None or self.groups.is_empty():
            return {}
        return {table["by"][0]: table for table in self.groups.partition_by("by")}

    @cached_property
    def ranked_documents(self) -> pl.DataFrame:
        """doc_id, texts and a name for people to read, the busiest document first."""
        assert self.documents is not None
        # A bare number would be mistaken for a count.
        untitled = pl.col("doc_id").str.replace(r"^\d+$", "Document $0")
        name = pl.coalesce(pl.col("title").cast(pl.String).replace("", None), untitled)
        documents = self.documents.select("doc_id", "texts", name=name)
        return documents.sort("texts", descending=True, maintain_order=True)

    @cached_property
    def judged_gaps(self) -> pl.DataFrame:
        """The gaps, each with a `standing`: likely, uncertain, dismissed, closed or unlisted.

        An unlisted one is an earlier run's gap that is still open, but isn't among today's.
        """
        assert self.gaps is not None
        check, change = (
            pl.col(name) if name in self.gaps.columns else pl.lit("")
            for name in ("check", "change")
        )
        return self.gaps.with_columns(
            standing=pl.when(change == "closed")
            .then(pl.lit("closed"))
            .when(pl.col("gap").is_null())
            .then(pl.lit("unlisted"))
            .when(check == "dismissed")
            .then(pl.lit("dismissed"))
            .when(pl.col("certainty") < LIKELY)
            .then(pl.lit("uncertain"))
            .otherwise(pl.lit("likely"))
        )

    @cached_property
    def answered(self) -> pl.Series:
        """For gaps: whether each text is answered. Null where it was set aside."""
        from gistmap.retrieval.calibration import ANSWERED

        assert self.labels is not None
        return (self.labels["coverage"].fill_nan(None) >= ANSWERED).alias("answered")

    @cached_property
    def counted_matches(self) -> pl.DataFrame:
        """The pairs that documents' totals count: those assigned, or each answered text's best."""
        assert self.matches is not None
        pairs = self.matches.select("position", "doc_id", "rank", "verdict")
        if self.kind == "assign":
            return pairs
        best = pairs.filter(rank=1)
        if self.kind == "gaps":
            return best.filter(self.answered.gather(best["position"]))
        return best.filter(pl.col("verdict") != "none")

    @cached_property
    def ratings(self) -> pl.Series:
        """Each text's rating, or null."""
        return pl.Series("rating", self.scores, pl.Float64).fill_nan(None)

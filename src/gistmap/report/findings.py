"""What a job hands to the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from gistmap.numerics import Floats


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
    labels: pl.DataFrame | None = None
    """One row a text: topic, confidence, status, other_topics.

    `gaps` adds coverage (the probability that the text is answered), gap (null unless the text is
    in a listed one) and passage (the one that answers it; null if none does).
    """
    topics: pl.DataFrame | None = None
    """topic, name, size, share, words, examples, theme.

    `gaps` adds coverage, verdict, unanswered, doc_id (the nearest) and missing (phrases).
    """
    vectors: Callable[[list[int]], Floats] | None = None
    """Unit vectors for the texts at the given positions. Without it the map goes by words."""
    documents: pl.DataFrame | None = None
    """doc_id, title, texts (how many of all the texts it answers, or is assigned)."""
    matches: pl.DataFrame | None = None
    """position (of the text), doc_id, rank, score, verdict, evidence, passage, location.

    An entry of evidence is the document's words, or "the text's words → the document's words".
    """
    trends: pl.DataFrame | None = None
    """topic, period, texts, total, low, high, trend. Every topic has every period, in order."""
    groups: pl.DataFrame | None = None
    """topic, group, texts, total, low, high, difference. Every topic has every group."""
    group_name: str | None = None
    changes: pl.DataFrame | None = None
    """topic, before, after, change."""
    ids: Sequence[str] | None = None
    """Each text's id, if the input has ids of its own."""
    gaps: pl.DataFrame | None = None
    """In rank order: gap (from 1), title, texts, certainty, action, examples, and the nearest
    doc_id with its passage, location and missing terms.

    `--since` adds change and texts_before; closed gaps come last, with a null gap. `--llm-check`
    adds check and outline.
    """
    documents_source: str | None = None
    """The documents' file or folder name."""
    options: Sequence[str] = ()
    """The flags and values that read and compare these texts, as in ["--by", "plan"]. No paths.

    The page adds them to the commands that it shows.
    """
    agreement: pl.DataFrame | None = None
    """name, coded, precision, recall, f1: first for all codes together, then in topic order."""
    agreement_errs_low: bool = False
    """The coded rows came from review, and so are harder than the rest."""
    review: pl.DataFrame | None = None
    """position (of the text) and topics (our guess), the row most worth a check first."""
    coded: Sequence[bool] | None = None
    """For each text, whether a person gave its codes."""
    counts_mentions: bool = False
    """Trends and groups count every code of a text, and not only its first."""
    score_name: str | None = None
    scores: Sequence[float] | None = None
    """Each text's rating, or NaN."""
    high_is_good: bool | None = None
    """Whether praise goes with high ratings. None if the texts don't tell."""
    trends_within: Sequence[str] = ()
    """The columns within whose groups the trends were tested."""

    @property
    def text_count(self) -> int:
        return self.total or len(self.texts)

    @property
    def is_sample(self) -> bool:
        return self.text_count > len(self.texts)

    @cached_property
    def ranked_topics(self) -> pl.DataFrame:
        """The topics in the page's order: by unanswered texts for gaps, else by size."""
        assert self.topics is not None
        if self.kind != "gaps":
            return self.topics.sort("size", descending=True, maintain_order=True)
        topics = self.topics.with_columns(pl.col("unanswered").fill_null(0))
        return topics.sort("unanswered", "size", descending=True, maintain_order=True)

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
    def answered(self) -> pl.Series:
        """For gaps: whether each text is answered. Null where it was set aside."""
        from gistmap.gaps.coverage import ANSWERED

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

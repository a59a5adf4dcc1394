"""What a job ends in. Its files, its report and the app are all made from this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import polars as pl

from gistmap.numerics import Bools, Floats

if TYPE_CHECKING:
    from gistmap.gaps.backlog import Backlog
    from gistmap.rows import Rows
    from gistmap.survey.mentions import Mentions
    from gistmap.survey.tables import Figures
    from gistmap.topics.coding.review import Outlook
    from gistmap.topics.fitted import Fit

_MOST_TOPICS_WITHOUT_THEMES = 20


@dataclass(frozen=True)
class Findings:
    """One question's results. The page has a section for each table that is given."""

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
    """The tables that are written, by name. docs/reference.md has their columns."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Other files of text to write, by their paths in the folder."""
    rows: "Rows | None" = None
    question: str = ""
    """The tag that decisions on these rows carry."""
    wording: str = ""
    fit: "Fit | None" = None
    backlog: "Backlog | None" = None
    figures: "Figures | None" = None
    mentions: "Mentions | None" = None
    outlook: "Outlook | None" = None
    backlog: "Backlog | None" = None

    labels: pl.DataFrame | None = None
    """The columns that texts.csv adds to the input's."""
    matches: pl.DataFrame | None = None
    """position (of the text), doc_id, rank, score, verdict, evidence, passage, location.

    An entry of evidence is the document's words, or "the text's words → the document's words".
    """
    review: pl.DataFrame | None = None
    """The texts to read next: position, is_random, and the guess or the passages for each."""
    coded: Sequence[bool] | None = None
    """For each text, whether a reader gave its codes. None if the topics were found, not taught."""
    agreement_errs_low: bool = False
    """The coded rows came from review, and so are harder than the rest."""
    high_is_good: bool | None = None
    """Whether high ratings are good ones. None if neither the scale nor the texts tell."""
    shown: Bools | None = None
    """The rows that a filter has left."""

    @property
    def text_count(self) -> int:
        return self.total or len(self.texts)

    @property
    def is_sample(self) -> bool:
        return self.text_count > len(self.texts)

    @property
    def counts_mentions(self) -> bool:
        """Whether a text counts for each of its codes, and not only for its first topic."""
        return self.coded is not None

    @property
    def unit(self) -> str:
        """What the page calls a topic."""
        return "code" if self.counts_mentions else "topic"

    @property
    def counted_texts(self) -> int:
        return self.figures.base if self.figures else self.text_count

    @cached_property
    def shown_labels(self) -> pl.DataFrame:
        assert self.labels is not None
        return self.labels if self.shown is None else self.labels.filter(self.shown)

    @cached_property
    def ranked_topics(self) -> pl.DataFrame:
        """The topics in the page's order, with the `count` of the texts that their shares count.

        `copies` counts the repeated text. For gaps the most unanswered topics come first, and
        excluded ones always come last.
        """
        assert self.figures is not None and self.labels is not None
        own = self.figures.totals.drop_nulls("topic").select("topic", "theme", count="texts")
        topics = self.tables["topics"].drop("theme").join(own, on="topic", maintain_order="left")
        topics = topics.with_columns(
            count=pl.when("excluded").then("size").otherwise("count"),
            copies=(pl.col("repeated_share") * pl.col("size")).round().cast(pl.Int64),
        )
        if self.kind == "gaps":
            # Texts in other languages are neither answered nor unanswered.
            texts = self.labels.select("topic", self.answered).filter(
                True if self.shown is None else self.shown
            )
            counts = texts.group_by("topic").agg(
                judged=pl.count("answered"), unanswered=(~pl.col("answered")).sum()
            )
            topics = topics.drop("unanswered").join(counts, "topic", "left", maintain_order="left")
        keys = [~pl.col("excluded"), *["unanswered"] * (self.kind == "gaps"), "share"]
        return topics.sort(keys, descending=True, nulls_last=True, maintain_order=True)

    @cached_property
    def counted_topics(self) -> pl.DataFrame:
        return self.ranked_topics.filter(pl.col("count") > 0, excluded=False)

    @cached_property
    def themes(self) -> pl.DataFrame | None:
        """name, topic (a list), count, share, low, high and unanswered, in the page's order.

        These are the nets of people's codes, or the themes of topics too many to lead with.
        """
        if self.figures is None or self.figures.nets is None:
            return None
        topics, keys = self.counted_topics, ["unanswered", "judged"] * (self.kind == "gaps")
        nets = self.figures.nets.select("theme", "share", "low", "high", count="texts")
        themes = topics.group_by("theme", maintain_order=True).agg("topic", *map(pl.sum, keys))
        themes = themes.join(nets, on="theme", maintain_order="left").rename({"theme": "name"})
        is_many = topics.height > _MOST_TOPICS_WITHOUT_THEMES and 2 < themes.height < topics.height
        if not (self.counts_mentions or (is_many and "changes" not in self.tables)):
            return None
        return themes.sort([*keys, "share"], descending=True, maintain_order=True)

    @cached_property
    def groups_by_column(self) -> dict[str, pl.DataFrame]:
        groups = self.figures.groups if self.figures else None
        return {} if groups is None else {it["by"][0]: it for it in groups.partition_by("by")}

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
        """The gaps, each with a `standing`: confirmed, candidate, dismissed or closed."""
        check = pl.col("check")
        is_closed = pl.col("gap").is_null() & (check != "dismissed")
        standing = pl.when(is_closed).then(pl.lit("closed")).otherwise(check)
        return self.tables["gaps"].with_columns(standing=standing.replace("unchecked", "candidate"))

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
            counts = self.answered if self.shown is None else self.answered & pl.Series(self.shown)
            return best.filter(counts.gather(best["position"]))
        return best.filter(pl.col("verdict") != "none")

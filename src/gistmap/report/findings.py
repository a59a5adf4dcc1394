"""What a command hands to the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from gistmap.numerics import Floats


@dataclass(frozen=True)
class Findings:
    """A command's results as plain data. The page has a section for each table that is given."""

    kind: Literal["topics", "match", "gaps", "assign"]
    source: str
    """The input file's name."""
    texts: Sequence[str]
    language: str
    seed: int
    threads: int
    total: int | None = None
    """The number of all texts, if `texts` and `matches` hold only an evenly spread sample."""
    labels: pl.DataFrame | None = None
    """One row a text: topic, confidence, status, other_topics. `gaps` adds coverage."""
    topics: pl.DataFrame | None = None
    """topic, name, size, share, words, examples, theme.

    `gaps` adds coverage, verdict, unanswered, doc_id (the nearest) and missing (phrases).
    """
    vectors: Callable[[Sequence[int]], Floats] | None = None
    """Unit vectors for the texts at the given positions. Without it there is no map."""
    documents: pl.DataFrame | None = None
    """doc_id, title, texts (how many it answers, or is assigned)."""
    matches: pl.DataFrame | None = None
    """position (of the text), doc_id, rank, score, verdict, evidence, passage, location."""
    trends: pl.DataFrame | None = None
    """topic, period, texts, total, share, low, high, trend. Rows are in time order."""
    groups: pl.DataFrame | None = None
    """topic, group, texts, total, share, low, high, difference."""
    group_name: str | None = None
    changes: pl.DataFrame | None = None
    """topic, name, before, after, change."""

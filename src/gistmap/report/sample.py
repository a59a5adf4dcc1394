"""Choose the texts that the page can hold."""

from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.report.columns import clipped, location
from gistmap.report.findings import Findings

MOST_TEXTS = 100_000
MOST_MATCHES = 45_000
RANKS = 3
_KEPT_OF_EACH = 10
_MOST_KEPT = 2_000
"""Any more chosen by island would distort the islands' sizes on the map."""
# What a row's numbers, and a match's evidence, take in the page's JSON.
_TEXT_BYTES = 32
_MATCH_BYTES = 90
_NO_MATCHES = pl.Schema(
    {
        "position": pl.Int64(),
        "doc_id": pl.String(),
        "rank": pl.Int64(),
        "score": pl.Float64(),
        "verdict": pl.String(),
        "evidence": pl.List(pl.String),
        "passage": pl.String(),
        "location": pl.String(),
    }
)


class PageSample(NamedTuple):
    texts: pl.DataFrame
    """position, island, id, text and draw, in input order. The lowest draws are a sample too."""
    matches: pl.DataFrame
    """The texts' matches, by text and rank."""


def draw_sample(findings: Findings, room: int) -> PageSample:
    """All the texts if they fit in `room` bytes.

    Otherwise a few of each island and of each gap, and then any.
    """
    order = np.random.default_rng(findings.seed).permutation(len(findings.texts))
    matches = _listed_matches(findings)
    islands = _islands(findings)
    strata = pl.DataFrame({"position": order, "island": islands.gather(order)})
    if findings.labels is not None and "gap" in findings.labels.columns:
        strata = strata.with_columns(findings.labels["gap"].gather(order))
    stratum = strata.columns[1:]
    kept = min(_KEPT_OF_EACH, _MOST_KEPT // max(strata.n_unique(stratum), 1))
    texts = (
        strata.sort(pl.int_range(pl.len()).over(stratum) >= kept, maintain_order=True)
        .head(MOST_TEXTS)
        .with_row_index("draw")
    )
    positions = texts["position"].to_list()
    ids = None if findings.ids is None else pl.Series([findings.ids[at] for at in positions])
    texts = texts.with_columns(
        text=pl.Series([findings.texts[at] for at in positions], dtype=pl.String),
        id=pl.lit(ids, pl.String),
    ).with_columns(clipped(pl.col("id", "text")))
    matches = matches.join(texts.select("position", "draw"), on="position").sort("draw", "rank")
    fits = pl.col("draw") < _how_many_fit(texts, matches, room)
    return PageSample(
        texts.filter(fits).sort("position"), matches.filter(fits).sort("position", "rank")
    )


def _listed_matches(findings: Findings) -> pl.DataFrame:
    if findings.matches is None:
        return _NO_MATCHES.to_frame()
    matches = findings.matches.select(_NO_MATCHES.names()).cast(_NO_MATCHES)
    if findings.labels is not None and "passage" in findings.labels.columns:
        # An answered text is shown with the passage that the tables give for it.
        proof = pl.lit(findings.labels["passage"].cast(pl.String)).gather("position")
        differs = (pl.col("rank") == 1) & (proof != pl.col("passage"))
        matches = matches.with_columns(
            passage=pl.when(differs).then(proof).otherwise("passage"),
            location=pl.when(differs).then(None).otherwise("location"),
        )
    matches = matches.with_columns(clipped(pl.col("passage")), location())
    return matches if findings.kind == "assign" else matches.filter(pl.col("rank") <= RANKS)


def _islands(findings: Findings) -> pl.Series:
    """Each text's topic or, without topics, its best document. Null where it has none."""
    if findings.labels is not None:
        return findings.labels["topic"].cast(pl.Int64)
    best = findings.counted_matches.filter(rank=1).cast({"position": pl.Int64})
    everyone = pl.DataFrame({"position": np.arange(len(findings.texts))})
    return everyone.join(best, on="position", how="left", maintain_order="left")["doc_id"]


def _how_many_fit(texts: pl.DataFrame, matches: pl.DataFrame, room: int) -> int:
    # Passages and documents are stored once, so the first text to need one pays for it.
    new_passage = pl.struct("passage", "location").is_first_distinct()
    new_document = pl.col("doc_id").is_first_distinct()
    match_bytes = matches.select(
        _MATCH_BYTES
        + new_passage * (_bytes("passage") + _bytes("location"))
        + new_document * (_bytes("doc_id") + 200)
    ).to_series()
    draws, count = matches["draw"].to_numpy(), texts.height
    text_bytes = texts.select(_bytes("text")).to_series().to_numpy()
    costs = _TEXT_BYTES + text_bytes + texts.select(_bytes("id")).to_series().to_numpy()
    costs = costs + np.bincount(draws, match_bytes.to_numpy(), count)
    pairs = np.bincount(draws, minlength=count)
    return max(1, int(((costs.cumsum() <= room) & (pairs.cumsum() <= MOST_MATCHES)).sum()))


def _bytes(column: str) -> pl.Expr:
    """A string's size in the page, where some characters take an escape of up to six bytes."""
    text = pl.col(column).fill_null("")
    return (text.str.len_bytes() + 5 * text.str.count_matches(r'[<\\"\x00-\x1f]')).cast(pl.Int64)

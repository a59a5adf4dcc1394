"""Choose the texts that the page can hold."""

from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.report.findings import Findings

MOST_TEXTS = 100_000
MOST_MATCHES = 45_000
LONGEST_TEXT = 2_000
LONGEST_NAME = 150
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
    """position, island, text and draw, in input order. The lowest draws are a sample too."""
    matches: pl.DataFrame
    """The texts' matches, by text and rank."""


def draw_sample(findings: Findings, room: int) -> PageSample:
    """All the texts if they fit in `room` bytes; else a few of each island, and then any."""
    order = np.random.default_rng(findings.seed).permutation(len(findings.texts))
    matches = _listed_matches(findings)
    islands = _islands(findings)
    kept = min(_KEPT_OF_EACH, _MOST_KEPT // max(islands.n_unique(), 1))
    texts = (
        pl.DataFrame({"position": order, "island": islands.gather(order)})
        .sort(pl.int_range(pl.len()).over("island") >= kept, maintain_order=True)
        .head(MOST_TEXTS)
        .with_row_index("draw")
    )
    written = pl.Series("text", [findings.texts[at] for at in texts["position"]], pl.String)
    texts = texts.with_columns(written).with_columns(clipped(pl.col("text")))
    matches = matches.join(texts.select("position", "draw"), on="position").sort("draw", "rank")
    fits = pl.col("draw") < _how_many_fit(texts, matches, room)
    return PageSample(
        texts.filter(fits).sort("position"), matches.filter(fits).sort("position", "rank")
    )


def clipped(text: pl.Expr, most: int = LONGEST_TEXT) -> pl.Expr:
    return pl.when(text.str.len_chars() > most).then(text.str.head(most) + "…").otherwise(text)


def _listed_matches(findings: Findings) -> pl.DataFrame:
    if findings.matches is None:
        return _NO_MATCHES.to_frame()
    matches = findings.matches.select(_NO_MATCHES.names()).cast(_NO_MATCHES)
    matches = matches.with_columns(clipped(pl.col("passage")), clipped(pl.col("location")))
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
        + new_passage * (2 * _bytes("passage") + _bytes("location"))
        + new_document * (_bytes("doc_id") + 200)
    ).to_series()
    draws, count = matches["draw"].to_numpy(), texts.height
    text_bytes = texts.select(_bytes("text")).to_series().to_numpy()
    # A matched text also carries the offsets of its evidence.
    costs = _TEXT_BYTES + text_bytes * (1.7 if matches.height else 1)
    costs = costs + np.bincount(draws, match_bytes.to_numpy(), count)
    pairs = np.bincount(draws, minlength=count)
    return max(1, int(((costs.cumsum() <= room) & (pairs.cumsum() <= MOST_MATCHES)).sum()))


def _bytes(column: str) -> pl.Expr:
    """A string's size in the page, where some characters take an escape of up to six bytes."""
    text = pl.col(column).fill_null("")
    return (text.str.len_bytes() + 5 * text.str.count_matches(r'[<\\"\x00-\x1f]')).cast(pl.Int64)

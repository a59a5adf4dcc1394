"""Label or match chunks of texts as they arrive, and keep only a bounded summary."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl

from gistmap.files import TextFile, with_results
from gistmap.numerics import blocks

ROWS_A_CHUNK = 50_000
_MATCHES_A_CHUNK = 100_000
_SAMPLED_TEXTS = 10_000
_SAMPLED_RANKS = 5

Sink = Callable[[pl.DataFrame], object]


@dataclass
class Tally:
    """What a run saw. Tallies add up to the same whole however the rows were divided.

    statuses: how many texts got each status, or each verdict at rank 1.
    winners: how many texts each topic or document got.
    sample: some texts' best matches, with the columns `row` and `text` too.
    """

    statuses: Counter[str] = field(default_factory=Counter)
    winners: Counter[Any] = field(default_factory=Counter)
    sample: pl.DataFrame | None = None

    def __iadd__(self, other: Self) -> Self:
        self.statuses.update(other.statuses)
        self.winners.update(other.winners)
        if samples := [each for each in (self.sample, other.sample) if each is not None]:
            # The rows with the smallest hashes are a fair sample, in whatever order they come.
            drawn = pl.col("row").hash().rank("dense") <= _SAMPLED_TEXTS
            self.sample = pl.concat(samples).filter(drawn).sort("row", "rank")
        return self


def label_chunks(model: Any, chunks: Iterable[TextFile], write: Sink) -> Tally:
    tally = Tally()
    for chunk in chunks:
        labels = model.label(chunk.texts).to_polars()
        write(with_results(chunk, labels))
        tally += Tally(Counter(labels["status"]), Counter(labels["topic"].drop_nulls()))
    return tally


def match_chunks(matcher: Any, chunks: Iterable[TextFile], write: Sink, **settings: Any) -> Tally:
    """`settings` are those of `match`."""
    ranks = len(matcher.doc_ids_)
    ranks = ranks if settings["top"] == "all" else min(ranks, settings["top"])
    tally = Tally()
    for chunk in chunks:
        for part in blocks(len(chunk.texts), 1 + _MATCHES_A_CHUNK // ranks):
            texts = chunk.texts[part]
            matches = matcher.match(texts, ids=chunk.ids[part], **settings).to_polars()
            write(matches)
            best = matches.filter(rank=1)
            position = pl.int_range(pl.len()) // ranks
            sample = matches.with_columns(
                row=position + chunk.start + part.start,
                text=pl.lit(pl.Series(texts)).gather(position),
            ).filter(pl.col("rank") <= _SAMPLED_RANKS)
            answered = best.filter(pl.col("verdict") != "none")["doc_id"]
            tally += Tally(Counter(best["verdict"]), Counter(answered), sample)
    return tally

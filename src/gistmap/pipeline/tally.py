"""The bounded summary that a streaming job keeps."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import polars as pl

_SAMPLED_TEXTS = 10_000


@dataclass
class Tally:
    """What a run saw. Tallies add up to the same whole however the rows were divided.

    statuses: how many texts got each status, or each verdict at rank 1.
    winners: how many texts each topic or document got.
    sample: some texts' best matches, with the columns `row`, `text` and `text_id` too.
    """

    statuses: Counter[str] = field(default_factory=Counter)
    winners: Counter[int | str] = field(default_factory=Counter)
    sample: pl.DataFrame | None = None

    def __iadd__(self, other: Self) -> Self:
        self.statuses.update(other.statuses)
        self.winners.update(other.winners)
        if samples := [each for each in (self.sample, other.sample) if each is not None]:
            # The rows with the smallest hashes are a fair sample, in whatever order they come.
            drawn = pl.col("row").hash().rank("dense") <= _SAMPLED_TEXTS
            self.sample = pl.concat(samples).filter(drawn).sort("row", "rank")
        return self

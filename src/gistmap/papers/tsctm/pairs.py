"""A text's positive partners: its augmented views, and texts that share its metadata."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.numerics import Ints
from gistmap.text.inputs import as_texts


@dataclass(frozen=True)
class Pairs:
    """View v of text i is row (1 + v) · `texts` + i. `tags` is texts × shared metadata values."""

    texts: int
    views: int = 0
    tags: sparse.csr_array | None = None

    def rows(self, batch: Ints, random: np.random.Generator) -> Ints:
        """The batch, then each of its views, then a partner by metadata for each text."""
        rows = [batch + view * self.texts for view in range(1 + self.views)]
        if self.tags is not None:
            rows.append(self._partners(self.tags, batch, random))
        return np.concatenate(rows)

    def _partners(self, tags: sparse.csr_array, batch: Ints, random: np.random.Generator) -> Ints:
        """Another text with one of the same values, or the text itself if there is none."""
        partners = batch.copy()
        tagged = tags.indptr[batch + 1] > tags.indptr[batch]
        texts, holders = batch[tagged], self._holders
        values = tags.indices[random.integers(tags.indptr[texts], tags.indptr[texts + 1])]
        # Draw among all holders but the last, who stands in when a text draws itself.
        last = holders.indptr[values + 1] - 1
        drawn = holders.indices[random.integers(holders.indptr[values], last)]
        partners[tagged] = np.where(drawn == texts, holders.indices[last], drawn)
        return partners

    @cached_property
    def _holders(self) -> sparse.csc_array:
        return sparse.csc_array(self.tags)


def read_metadata(metadata: Any, rows: int) -> list[list[str]]:
    """Each row's values. A cell holds one value, a list of them, or nothing."""
    if isinstance(metadata, str | dict) or not isinstance(metadata, Iterable):
        raise InputError(
            f"metadata must be a column with one value a text, not this {type(metadata).__name__}."
        )
    if hasattr(metadata, "columns"):
        raise InputError("metadata is a whole table. Pick one column, such as the author's.")
    cells = [
        as_texts(cell if isinstance(cell, Iterable) else [cell], "Each cell of metadata")
        for cell in metadata
    ]
    if len(cells) != rows:
        raise InputError(
            f"metadata has {len(cells):,} values for {rows:,} texts. Give one for each text, "
            "with None where there is none."
        )
    return [[value.strip() for value in cell if value.strip()] for cell in cells]


def shared_tags(values: list[list[str]], text_of_row: Ints, texts: int) -> sparse.csr_array | None:
    """Which texts hold each value that pairs some of them, but not all. Row -1 is no text."""
    holders: dict[str, set[int]] = {}
    for cell, text in zip(values, text_of_row.tolist(), strict=True):
        for value in cell if text >= 0 else ():
            holders.setdefault(value, set()).add(text)
    groups = [sorted(group) for _, group in sorted(holders.items()) if 1 < len(group) < texts]
    if not groups:
        warn("The metadata is unused: each of its values belongs to one text, or to all of them.")
        return None
    members, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
    shape = texts, len(groups)
    return sparse.csc_array((np.ones(len(members), bool), members, starts), shape).tocsr()

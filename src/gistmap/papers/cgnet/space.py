"""Texts as weighted sets of concepts and phrases (Eq. 2 and 6), and the flow between two."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings
from gistmap.numerics import Floats, Ints, largest
from gistmap.papers.cgnet.phrases import PhraseFinder
from gistmap.papers.cgnet.transport import best_flow


class Bag(NamedTuple):
    """A text's items, ascending, with their capacities and the phrase that speaks for each.

    Item k is concept k, and item κ + p is phrase p, which belongs to no concept.
    """

    items: Ints
    capacities: Floats
    phrases: Ints


class Weighting(NamedTuple):
    """The settings that turn counts into capacities, named as in `CGNet`."""

    threshold: float
    capacities: str
    normalize_capacities: bool


class PhraseSpace:
    """All that CGNet has learned. `directions` has a unit vector for each item."""

    def __init__(self, arrays: Arrays, finder: PhraseFinder, weighting: Weighting) -> None:
        self.finder, self.weighting = finder, weighting
        self.phrases = list(PackedStrings("space.phrases", arrays))
        self.idf: Floats = arrays["space.idf"]
        self.directions: Floats = arrays["space.directions"]
        self.probabilities: Floats = arrays["space.probabilities"]
        self.members = self.probabilities >= weighting.threshold
        self.assigned = np.asarray(self.members.any(axis=1))

    def read(self, text: str) -> Bag:
        counts = Counter(map(self._numbers.get, self.finder.find(text)))
        counts.pop(None, None)
        phrases = np.fromiter(counts, np.int64, len(counts))
        order = phrases.argsort()
        return self.bag(phrases[order], np.fromiter(counts.values(), float, len(counts))[order])

    def known_share(self, text: str) -> float:
        found = self.finder.find(text)
        return sum(map(self._numbers.__contains__, found)) / (len(found) or 1)

    def bag(self, phrases: Ints, counts: Floats) -> Bag:
        """Eq. 6, for a text's distinct phrases in ascending order.

        A concept weighs the mean TF-IDF of those of its phrases that the text holds. With
        `capacities="sum"` it weighs their total, so that joining a concept costs a phrase nothing.
        """
        weights = counts.astype(np.float64) * self.idf[phrases]
        grouped = self.assigned[phrases]
        members = self.members[phrases[grouped]]
        concepts = np.flatnonzero(members.any(axis=0))
        shares = members[:, concepts] * weights[grouped, None]
        heaviest = phrases[grouped][shares.argmax(axis=0)] if len(concepts) else phrases[:0]
        divisors = 1 if self.weighting.capacities == "sum" else (shares > 0).sum(axis=0)
        capacities = np.append(shares.sum(axis=0) / divisors, weights[~grouped])
        if self.weighting.capacities == "ones":
            capacities = np.ones_like(capacities)
        if self.weighting.normalize_capacities:
            capacities /= capacities.sum()
        items = np.append(concepts, self.members.shape[1] + phrases[~grouped])
        return Bag(items, capacities, np.append(heaviest, phrases[~grouped]))

    def phrases_of(self, concept: int) -> list[str]:
        """The concept's phrases, the likeliest first."""
        order = largest(self.probabilities[:, concept], int(self.members[:, concept].sum()))
        return [self.phrases[each] for each in order]

    def cosines(self, ours: Bag, theirs: Bag) -> Floats:
        return self.directions[ours.items] @ self.directions[theirs.items].T

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phrase: number for number, phrase in enumerate(self.phrases)}


def earnings(cosines: Floats, ours: Bag, theirs: Bag) -> Floats:
    """Flow × cosine for each pair of items, under the best flow. The sum is Eq. 7's Ψ."""
    return best_flow(cosines, ours.capacities, theirs.capacities) * cosines


def pack_bags(bags: Sequence[Bag]) -> Arrays:
    columns = zip(Bag._fields, zip(*bags, strict=True), strict=True)
    return {
        "bags.starts": np.cumsum([0, *(len(bag.items) for bag in bags)], dtype=np.int64),
        **{f"bags.{name}": np.concatenate(column) for name, column in columns},
    }


def unpack_bags(arrays: Arrays) -> list[Bag]:
    return [
        Bag(*(arrays[f"bags.{name}"][start:end] for name in Bag._fields))
        for start, end in pairwise(arrays["bags.starts"].tolist())
    ]

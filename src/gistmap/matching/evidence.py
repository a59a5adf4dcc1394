"""Put what a text's edges earned into the words and phrases that a reader would point at."""

from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter

import numpy as np

from gistmap.matching.comparison import Pair
from gistmap.matching.flow import Edges, starts_of
from gistmap.matching.index import Library
from gistmap.matching.query import Queries
from gistmap.numerics import Floats, Ints
from gistmap.text.words import is_unspaced

_LONGEST_PHRASE = 4

# The source, the target and the earnings of each edge that earned anything in one match.
Earned = list[tuple[int, int, float]]


def earning_edges(edges: Edges, texts: Ints, by_edge: Floats) -> Iterator[Earned]:
    """Split `Earnings.by_edge` by match."""
    firsts = starts_of(np.diff(edges.firsts)[texts])
    kept = np.flatnonzero(by_edge > 0)
    bounds = kept.searchsorted(firsts)
    numbers = kept + np.repeat(edges.firsts[texts] - firsts[:-1], np.diff(bounds))
    columns = (edges.sources[numbers], edges.targets[numbers], by_edge[kept])
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return (rows[start:end] for start, end in pairwise(bounds.tolist()))


class Evidence:
    """Words the matches of some queries. `most` is as in `Comparison.reasons`."""

    def __init__(self, library: Library, queries: Queries, most: int | None) -> None:
        self._library, self._most, self._words = library, most, queries.words
        self._places: list[int] = queries.places.tolist()
        self._terms: list[int] = queries.terms.tolist()
        self._first_steps: list[int] = queries.first_steps.tolist()

    def pairs(
        self, singles: Earned, doubles: Earned, quoted: Earned, document: int, passage: int
    ) -> list[Pair]:
        """A run of terms that the document also has side by side is one phrase.

        It takes over what its terms earned, so the pairs still sum to all that was earned.
        `quoted` is what the passage earned: of a few pairs, those that it shows come first.
        """
        terms = self._terms
        same = {step: value for step, target, value in singles if terms[step] == target}
        # Once a word has met itself, the related words that it also met are mostly noise.
        hidden = same if self._most else ()
        found = [
            (step, step, target, value)
            for step, target, value in singles
            if terms[step] != target and step not in hidden
        ]
        for first, last, value in _runs(doubles):
            value += sum(same.pop(step, 0) for step in self._first_steps[first : last + 1])
            found.append((first, last, -1, value))
        found += [(step, step, -1, value) for step, value in same.items()]
        found.sort(key=itemgetter(3), reverse=True)
        if self._most:
            shown = {target for _, target, _ in quoted}
            found.sort(key=lambda each: not shown.issuperset(self._met(*each[:3])))

        pairs = []
        for first, last, target, value in found[: self._most]:
            ours = theirs = _joined(self._words[self._places[first] : self._places[last] + 1])
            if target >= 0 or self._most is None:
                met = self._met(first, last, target)
                theirs = _joined([self._library.spelling(term, document, passage) for term in met])
            pairs.append(Pair(ours, theirs, value))
        return pairs

    def _met(self, first: int, last: int, target: int) -> list[int]:
        return [target] if target >= 0 else self._terms[first : last + 1]


def _runs(doubles: Earned) -> list[tuple[int, int, float]]:
    """Chain the pairs that overlap into runs: the first step, the last, and their earnings."""
    runs: list[tuple[int, int, float]] = []
    for step, _, value in doubles:
        if runs and runs[-1][1] == step and step - runs[-1][0] + 1 < _LONGEST_PHRASE:
            runs[-1] = (runs[-1][0], step + 1, runs[-1][2] + value)
        else:
            runs.append((step, step + 1, value))
    return runs


def _joined(written: list[str]) -> str:
    if len(written) == 1:
        return written[0]
    return ("" if all(map(is_unspaced, written)) else " ").join(written)

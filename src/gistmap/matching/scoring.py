"""The default score of one text against every document, and the reasons for it."""

from typing import NamedTuple

import numpy as np

from gistmap.matching.comparison import Comparison, Pair, Reason
from gistmap.matching.flow import greedy_flow
from gistmap.matching.index import WordIndex
from gistmap.matching.query import Query
from gistmap.matching.shelf import Shelf
from gistmap.matching.verdict import relevance
from gistmap.numerics import Floats, Ints, kernel
from gistmap.text.words import Analyzer, words

_FLOW = 0.5
_PAIRS = 0.6
_THEME = 0.25
_PASSAGES = 0.6


class Library(NamedTuple):
    shelf: Shelf
    index: WordIndex
    analyzer: Analyzer


class DefaultComparison(Comparison):
    """.5·Flow(document) + .5·Flow(best window) + .6·Pairs + .25·Theme + .6·Passages.

    `themes` holds the text's theme cosine with each document, and `cosines` its encoder cosine
    with each passage, or is None without an encoder.
    """

    def __init__(
        self, library: Library, query: Query, themes: Floats, cosines: Floats | None
    ) -> None:
        self._library, self.query = library, query
        self._cosines = cosines
        index, count = library.index, len(library.shelf)
        in_windows = greedy_flow(query.edges, index.windows, 0, index.first_windows[-1])[0]
        self._best_windows = _best_of_groups(in_windows, index.first_windows)
        parts = {
            "words": _FLOW * greedy_flow(query.edges, index.documents, 0, count)[0],
            "window": _FLOW * in_windows[self._best_windows],
            "pairs": _PAIRS * greedy_flow(query.pairs, index.pairs, 0, count)[0],
            "theme": _THEME * np.maximum(themes, 0, dtype=np.float64),
        }
        self.closest: Floats | None = None
        if cosines is not None:
            self.closest, mean = _best_cosines(cosines, library.shelf.firsts)
            parts["passages"] = _PASSAGES * mean
        super().__init__(parts)

    def relevance(self, documents: Ints) -> Floats:
        closest = None if self.closest is None else self.closest[documents]
        flow = self.parts["words"][documents] + self.parts["window"][documents]
        return relevance(flow, closest, len(self.query.terms))

    def reasons(self, documents: Ints, most: int | None) -> list[Reason]:
        shelf, index, _ = self._library
        edges = self.query.edges
        earned = np.zeros((len(documents), len(edges.values)))
        passages = np.full(len(documents), -1)
        for row, document in enumerate(documents.tolist()):
            window, (first, last) = (
                self._best_windows[document],
                shelf.firsts[document : document + 2],
            )
            earned[row] = greedy_flow(edges, index.documents, document, document + 1)[1]
            earned[row] += greedy_flow(edges, index.windows, window, window + 1)[1]
            fit = greedy_flow(edges, index.passages, first, last)[0]
            if self._cosines is not None:
                fit += self._cosines[first:last]
            best = fit.argmax()
            if fit[best] > 0:
                passages[row] = first + best
        orders = np.argsort(-earned, kind="stable")[:, :most]
        earned = np.take_along_axis(earned, orders, axis=1)
        sources, targets = edges.sources[orders], edges.targets[orders]
        as_is = (self.query.terms[sources] == targets) & (most is not None)
        columns = (each.tolist() for each in (sources, targets, _FLOW * earned, as_is))
        written, reasons = self.query.written, []
        for document, passage, *found in zip(documents, passages.tolist(), *columns, strict=True):
            pairs = [
                Pair(
                    written[source],
                    written[source] if same else self._spelling(target, document, passage),
                    value,
                )
                for source, target, value, same in zip(*found, strict=True)
                if value > 0
            ]
            reasons.append(Reason(pairs, passage if passage >= 0 else None))
        return reasons

    def _spelling(self, term: int, document: int, passage: int) -> str:
        """The term as the document writes it: in the given passage, or else where it first does."""
        shelf, index, analyzer = self._library
        holders = index.passages.units[
            index.passages.starts[term] : index.passages.starts[term + 1]
        ]
        if passage not in holders:
            passage = holders[holders.searchsorted(shelf.firsts[document])]
        stem = index.vocabulary[term]
        return next(word for word in words(shelf.passages[passage]) if analyzer.term(word) == stem)


@kernel
def _best_of_groups(values: Floats, firsts: Ints) -> Ints:
    best = np.zeros(len(firsts) - 1, np.int64)
    for group in range(len(best)):
        leader = firsts[group]
        for member in range(firsts[group] + 1, firsts[group + 1]):
            if values[member] > values[leader]:
                leader = member
        best[group] = leader
    return best


@kernel
def _best_cosines(cosines: Floats, firsts: Ints) -> tuple[Floats, Floats]:
    """Each document's highest cosine, and the mean of its three highest. None is below 0."""
    highest, mean = np.zeros(len(firsts) - 1), np.zeros(len(firsts) - 1)
    for document in range(len(mean)):
        best = second = third = 0.0
        for passage in range(firsts[document], firsts[document + 1]):
            third = max(third, min(second, cosines[passage]))
            second = max(second, min(best, cosines[passage]))
            best = max(best, cosines[passage])
        highest[document] = best
        mean[document] = (best + second + third) / min(3, firsts[document + 1] - firsts[document])
    return highest, mean

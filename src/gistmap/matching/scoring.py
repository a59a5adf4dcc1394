"""The default score of one text against every document, and the reasons for it."""

from typing import NamedTuple

import numpy as np

from gistmap.matching.comparison import Comparison, Pair, Reason
from gistmap.matching.flow import Edges, greedy_flow
from gistmap.matching.index import WordIndex
from gistmap.matching.postings import Postings
from gistmap.matching.query import Query
from gistmap.matching.shelf import Shelf
from gistmap.matching.verdict import relevance
from gistmap.numerics import Floats, Ints, kernel
from gistmap.text.words import Analyzer, words

_FLOW = 0.5
_PAIRS = 0.6
_THEME = 0.25
_PASSAGES = 0.6
_BEST_PASSAGES = 3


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
        self._cosines = np.zeros(0, np.float32) if cosines is None else cosines
        index, count = library.index, len(library.shelf)
        in_windows = greedy_flow(query.edges, index.windows, 0, index.first_windows[-1])[0]
        in_best_window, self._best_windows = _best_of_groups(in_windows, index.first_windows)
        parts = {
            "words": _FLOW * greedy_flow(query.edges, index.documents, 0, count)[0],
            "window": _FLOW * in_best_window,
            "pairs": _PAIRS * greedy_flow(query.pairs, index.pairs, 0, count)[0],
            "theme": _THEME * np.maximum(themes, 0, dtype=np.float64),
        }
        self.closest: Floats | None = None
        if cosines is not None:
            self.closest, mean = _best_cosines(cosines, library.shelf.firsts, _BEST_PASSAGES)
            parts["passages"] = _PASSAGES * mean
        super().__init__(parts)

    def relevance(self, documents: Ints) -> Floats:
        closest = None if self.closest is None else self.closest[documents]
        flow = self.parts["words"][documents] + self.parts["window"][documents]
        return relevance(flow, closest, len(self.query.terms))

    def reasons(self, documents: Ints, most: int | None) -> list[Reason]:
        shelf, index, _ = self._library
        edges = self.query.edges
        earned, orders, passages = _trace(
            edges,
            (index.documents, index.windows, index.passages),
            documents,
            self._best_windows,
            shelf.firsts,
            self._cosines,
            len(edges.values) if most is None else most,
        )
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
def _best_of_groups(values: Floats, firsts: Ints) -> tuple[Floats, Ints]:
    best = firsts[:-1].copy()
    for group in range(len(best)):
        for member in range(firsts[group] + 1, firsts[group + 1]):
            if values[member] > values[best[group]]:
                best[group] = member
    return values[best], best


@kernel
def _best_cosines(cosines: Floats, firsts: Ints, count: int) -> tuple[Floats, Floats]:
    """Each document's highest cosine, and the mean of its `count` highest. None is below 0."""
    highest, mean, best = np.zeros(len(firsts) - 1), np.zeros(len(firsts) - 1), np.zeros(count)
    for document in range(len(mean)):
        best[:] = 0
        for cosine in cosines[firsts[document] : firsts[document + 1]]:
            if cosine > best[-1]:
                for place in range(count):
                    if cosine > best[place]:
                        best[place], cosine = cosine, best[place]
        highest[document] = best[0]
        mean[document] = best.sum() / min(count, firsts[document + 1] - firsts[document])
    return highest, mean


@kernel
def _trace(
    edges: Edges,
    postings: tuple[Postings, Postings, Postings],
    documents: Ints,
    best_windows: Ints,
    first_passages: Ints,
    cosines: Floats,
    most: int,
) -> tuple[Floats, Ints, Ints]:
    """For each document: what its `most` best edges earn, those edges, and its best passage."""
    in_documents, in_windows, in_passages = postings
    most = min(most, len(edges.values))
    earned, orders = np.zeros((len(documents), most)), np.zeros((len(documents), most), np.int64)
    passages = np.full(len(documents), -1)
    for row, document in enumerate(documents):
        by_edge = greedy_flow(edges, in_documents, document, document + 1)[1]
        live = np.flatnonzero(by_edge)
        few = Edges(edges.sources[live], edges.targets[live], edges.values[live])
        window = best_windows[document]
        by_edge += greedy_flow(edges, in_windows, window, window + 1)[1]
        orders[row] = np.argsort(-by_edge, kind="mergesort")[:most]
        earned[row] = by_edge[orders[row]]

        first, last = first_passages[document], first_passages[document + 1]
        fit = greedy_flow(few, in_passages, first, last)[0]
        if len(cosines):
            fit += cosines[first:last]
        if fit.max() > 0:
            passages[row] = first + fit.argmax()
    return earned, orders, passages

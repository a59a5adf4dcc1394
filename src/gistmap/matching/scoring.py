"""The default score of texts against every document, and the reasons for it."""

import numpy as np

from gistmap.matching import verdict
from gistmap.matching.comparison import Comparison, Reason
from gistmap.matching.evidence import EarningsByEdge, evidence
from gistmap.matching.flow import Edges, greedy_flow, held_share
from gistmap.matching.index import IndexedShelf
from gistmap.matching.postings import Postings
from gistmap.matching.query import Queries
from gistmap.numerics import Floats, Ints, kernel, steady_product

_FLOW = 0.5
_PAIRS = 0.6
_THEME = 0.25
_PASSAGES = 0.6


class DefaultComparison(Comparison):
    """.5·Flow(document) + .5·Flow(best window) + .6·Pairs + .25·Theme + .6·Passages.

    `cosines` is texts × passages, or None without an encoder. Build this under `serial_blas`.
    """

    def __init__(self, indexed: IndexedShelf, queries: Queries, cosines: Floats | None) -> None:
        self._indexed, self._queries, self._cosines = indexed, queries, cosines
        shelf, index = indexed.shelf, indexed.index
        in_windows = _flow(queries.edges, index.windows, index.first_windows[-1])
        self._windows = _best_of_groups(in_windows, index.first_windows)
        themes = steady_product(queries.themes, index.themes.T)
        parts = {
            "words": _FLOW * _flow(queries.edges, index.documents, len(shelf)),
            "window": _FLOW * np.take_along_axis(in_windows, self._windows, axis=1),
            "pairs": _PAIRS * _flow(queries.pairs, index.pairs, len(shelf)),
            "theme": _THEME * np.maximum(themes, 0, dtype=np.float64),
        }
        self._closest: Floats | None = None
        if cosines is not None:
            self._closest, mean = _best_cosines(cosines, shelf.firsts)
            parts["passages"] = _PASSAGES * mean
        super().__init__(parts)

    def relevance(self, texts: Ints, documents: Ints) -> Floats:
        index, queries, match = self._indexed.index, self._queries, (texts, documents)
        lengths = queries.lengths[texts]
        if self._closest is None:
            fit = queries.usage[texts], queries.coherence[texts], index.first_windows[-1]
            likely = verdict.by_words(self.scores[match], lengths, *fit)
        else:
            flows = self.parts["words"][match] + self.parts["window"][match]
            n_passages = len(self._indexed.shelf.passages)
            likely = verdict.by_meaning(self._closest[match], flows, lengths, n_passages)
        held = held_share(queries.edges, index.windows, texts, self._windows[match])
        return np.maximum(likely, verdict.by_containment(held, lengths))

    def reasons(self, texts: Ints, documents: Ints, most: int | None) -> list[Reason]:
        index, edges, pairs = self._indexed.index, self._queries.edges, self._queries.pairs

        def earnings(edges: Edges, postings: Postings, units: Ints) -> Floats:
            return greedy_flow(edges, postings, texts, units, units + 1).by_edge

        passages = self._best_passages(texts, documents)
        whole = earnings(edges, index.documents, documents)
        window = earnings(edges, index.windows, self._windows[texts, documents])
        matches = EarningsByEdge(
            np.array(texts, np.int64),
            np.array(documents, np.int64),
            passages,
            _FLOW * (whole + window),
            _PAIRS * earnings(pairs, index.pairs, documents),
            earnings(edges, index.passages, passages),
        )
        found = evidence(self._indexed, self._queries, matches, most)
        return [
            Reason(each, passage if passage >= 0 else None)
            for each, passage in zip(found, passages.tolist(), strict=True)
        ]

    def _best_passages(self, texts: Ints, documents: Ints) -> Ints:
        """The passage with the greatest flow plus cosine in each match, or −1 if none has any."""
        shelf, index = self._indexed.shelf, self._indexed.index
        begins, ends = shelf.firsts[documents], shelf.firsts[documents + 1]
        fits, firsts, _, _ = greedy_flow(self._queries.edges, index.passages, texts, begins, ends)
        passages = np.repeat(begins - firsts[:-1], ends - begins) + np.arange(len(fits))
        if self._cosines is not None:
            fits += self._cosines[np.repeat(texts, ends - begins), passages]
        firsts.flags.writeable = False
        [best] = _best_of_groups(fits[None], firsts)
        return np.where(fits[best] > 0, passages[best], -1)


def _flow(edges: Edges, postings: Postings, n_units: int) -> Floats:
    """Texts × units."""
    texts = np.arange(len(edges.firsts) - 1)
    earnings = greedy_flow(edges, postings, texts, 0 * texts, np.full(len(texts), n_units))
    return earnings.by_unit.reshape(len(texts), n_units)


@kernel
def _best_of_groups(values: Floats, firsts: Ints) -> Ints:
    """Rows × groups: the column of the greatest value. Groups of columns start at `firsts`."""
    best = np.zeros((len(values), len(firsts) - 1), np.int64)
    for row in range(len(values)):
        for group in range(len(firsts) - 1):
            leader = firsts[group]
            for member in range(firsts[group] + 1, firsts[group + 1]):
                if values[row, member] > values[row, leader]:
                    leader = member
            best[row, group] = leader
    return best


@kernel
def _best_cosines(cosines: Floats, firsts: Ints) -> tuple[Floats, Floats]:
    """Each document's highest cosine, and the mean of its three highest. None is below 0."""
    shape = (len(cosines), len(firsts) - 1)
    highest, mean = np.zeros(shape), np.zeros(shape)
    for text in range(len(cosines)):
        for document in range(len(firsts) - 1):
            best = second = third = 0.0
            for cosine in cosines[text, firsts[document] : firsts[document + 1]]:
                third = max(third, min(second, cosine))
                second = max(second, min(best, cosine))
                best = max(best, cosine)
            highest[text, document] = best
            count = min(3, firsts[document + 1] - firsts[document])
            mean[text, document] = (best + second + third) / count
    return highest, mean

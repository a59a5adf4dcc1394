"""A text, prepared to be scored against a word index."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from gistmap.matching.flow import Edges
from gistmap.matching.index import WordIndex, pair_keys
from gistmap.matching.postings import rarity
from gistmap.matching.related import Related
from gistmap.numerics import Floats, Ints, kernel, unit_rows
from gistmap.text.words import Analyzer, words


class Query(NamedTuple):
    """Source `i` of the edges is the text's i-th distinct term, first written as `written[i]`."""

    written: list[str]
    terms: Ints
    weights: Floats
    edges: Edges
    pairs: Edges
    theme: Floats


def prepare(text: str, index: WordIndex, analyzer: Analyzer) -> Query:
    """Weigh the text's terms by √tf·idf. Those that no document has keep their share, unmatched."""
    every_word = words(text)
    stems = list(map(analyzer.term, every_word))
    counts = Counter(stems)
    counts.pop("", None)
    first_written = dict(zip(reversed(stems), reversed(every_word), strict=True))
    numbers = {stem: index.numbers.get(stem, -1) for stem in counts}
    terms = np.array(list(numbers.values()), np.int32)
    sequence = np.array([numbers[stem] for stem in stems if stem], np.int32)
    frequencies = np.array(list(counts.values()), np.float32)

    idf = rarity(_frequency(index.documents.starts, terms), len(index.themes))
    weights = np.sqrt(frequencies) * idf
    weights /= weights.sum()
    known = weights[terms >= 0].sum()
    return Query(
        [first_written[stem] for stem in counts],
        terms,
        weights,
        _edges(terms, weights, index.related),
        _pair_edges(sequence, index, known),
        known * _theme(terms, (1 + np.log(frequencies)) * idf, index),
    )


def _frequency(starts: Ints, numbers: Ints) -> Ints:
    """In how many documents each is. An unseen one (−1) counts as rare as the rarest."""
    return np.where(numbers >= 0, starts[numbers + 1] - starts[numbers], 1)


def _pair_edges(sequence: Ints, index: WordIndex, total: float) -> Edges:
    """Adjacent pairs that some document has, with weights ∝ tf·idf that sum to `total`."""
    known = sequence >= 0
    keys = pair_keys(sequence, len(index.idf))[known[:-1] & known[1:]]
    keys, counts = np.unique(keys, return_counts=True)
    numbers = index.pair_keys.searchsorted(keys)
    found = index.pair_keys[numbers] == keys
    numbers = numbers[found]
    weights = counts[found] * rarity(_frequency(index.pairs.starts, numbers), len(index.themes))
    each = np.arange(len(numbers))
    return Edges(each, numbers, weights * (total / (weights.sum() or 1)), each)


def _theme(terms: Ints, weights: Floats, index: WordIndex) -> Floats:
    rows = index.theme_rows[terms[terms >= 0]]
    return unit_rows(weights[terms >= 0][rows >= 0] @ index.theme_basis[rows[rows >= 0]])


def _edges(terms: Ints, weights: Floats, related: Related) -> Edges:
    order = np.argsort(-weights, kind="stable")
    order = order[terms[order] >= 0]
    most = len(order) + (related.starts[terms[order] + 1] - related.starts[terms[order]]).sum()
    edges = Edges(*(np.empty(most, kind) for kind in (np.int64, np.int64, np.float64, np.int64)))
    size = _link(order, terms, weights, related, edges)
    return Edges(*(array[:size] for array in edges))


@kernel
def _link(order: Ints, terms: Ints, weights: Floats, related: Related, edges: Edges) -> int:
    """Write the edges of each source in `order`: to itself, then to its related terms.

    Capacities are below 1, so a term's match with itself takes all there is. Edges from other
    terms into it would carry nothing, and are left out. Returns the number written.
    """
    sources, targets, values, leaders = edges
    # For each term: −1 if the text has it, else 1 + the first edge into it, or 0.
    marks, size = np.zeros(len(related.starts), np.int64), 0
    for source in order:
        marks[terms[source]] = -1
    for source in order:
        term = terms[source]
        sources[size], targets[size], values[size], leaders[size] = (
            source,
            term,
            weights[source],
            size,
        )
        size += 1
        for link in range(related.starts[term], related.starts[term + 1]):
            target = related.terms[link]
            if marks[target] >= 0:
                marks[target] = marks[target] or size + 1
                sources[size], targets[size], leaders[size] = source, target, marks[target] - 1
                values[size] = weights[source] * related.gains[link]
                size += 1
    return size

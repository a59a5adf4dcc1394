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
        Edges(*_edges(terms, weights, index.related)),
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
    numbers, counts = _look_up(keys, index.pair_keys)
    weights = counts * rarity(_frequency(index.pairs.starts, numbers), len(index.themes))
    weights *= total / (weights.sum() or 1)
    return Edges(np.arange(len(numbers), dtype=np.int32), numbers, weights)


def _theme(terms: Ints, weights: Floats, index: WordIndex) -> Floats:
    rows = index.theme_rows[terms[terms >= 0]]
    return unit_rows(weights[terms >= 0][rows >= 0] @ index.theme_basis[rows[rows >= 0]])


@kernel
def _look_up(keys: Ints, known: Ints) -> tuple[Ints, Floats]:
    """The positions in `known` of the distinct keys that it has, and how often each key occurs."""
    numbers, counts, size = np.empty(len(keys), np.int32), np.zeros(len(keys), np.float32), 0
    for key in np.sort(keys):
        number = np.searchsorted(known, key)
        if number < len(known) and known[number] == key:
            size += size == 0 or numbers[size - 1] != number
            numbers[size - 1] = number
            counts[size - 1] += 1
    return numbers[:size], counts[:size]


@kernel
def _edges(terms: Ints, weights: Floats, related: Related) -> tuple[Ints, Ints, Floats]:
    """The heaviest term first: to itself, then to its related terms, the best first.

    Capacities are below 1, so a term's match with itself takes all there is. Edges from other
    terms into it would carry nothing, and are left out.
    """
    own = set(terms)
    found = []
    for source in np.argsort(-weights, kind="mergesort"):
        term = terms[source]
        if term >= 0:
            found.append((source, term, weights[source]))
            for link in range(related.starts[term], related.starts[term + 1]):
                if related.terms[link] not in own:
                    value = weights[source] * related.gains[link]
                    found.append((source, related.terms[link], value))
    return (
        np.array([edge[0] for edge in found], np.int32),
        np.array([edge[1] for edge in found], np.int32),
        np.array([edge[2] for edge in found], np.float32),
    )

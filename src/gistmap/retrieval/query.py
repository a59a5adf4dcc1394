"""Texts, prepared to be scored against a lexical index."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, unit_rows
from gistmap.retrieval.flow import Edges, as_edges, starts_of
from gistmap.retrieval.lexical import IndexedCorpus, LexicalIndex, pair_keys
from gistmap.text.terms import idf_of
from gistmap.text.words import Analyzer

# In a corpus of one page, an unknown word would otherwise seem almost as usual as a known one.
_PRIOR_WINDOWS = 10
# A few texts say little about what all share.
_PRIOR_TEXTS = 50
_SAMPLED_TEXTS = 5000
_RARE_ENOUGH = 3.0
_LEAST_DAMPING = 0.4


class Queries(NamedTuple):
    """All the texts' terms in one sequence: step `s` is `terms[s]`, written `words[places[s]]`.

    An edge's source is the step at which its text first has that term, or that pair of terms.
    `first_steps` leads from any step to that one, and text `t` has the steps from `starts[t]`.
    `weights` has a term's share of its text at its first step.

    For each text, `lengths` counts its distinct terms, `usage` is the mean log share of the windows
    that hold them, and `coherence` is how much of the text lies along the corpus's LSA directions.
    """

    words: list[str]
    places: Ints
    terms: Ints
    first_steps: Ints
    starts: Ints
    weights: Floats
    edges: Edges
    pairs: Edges
    lsa_vectors: Floats
    word_counts: Ints
    lengths: Ints
    usage: Floats
    coherence: Floats


class _Bags(NamedTuple):
    """Each text's distinct terms, by text and then by falling weight."""

    texts: Ints
    steps: Ints
    terms: Ints
    tf_idf: Floats
    weights: Floats


def prepare(texts: list[str], indexed: IndexedCorpus) -> Queries:
    """Weigh each text's terms by √tf·idf. One that no document has keeps its share, unmatched."""
    index, analyzer = indexed.index, indexed.analyzer
    split = [analyzer.known_words(text, index.numbers) for text in texts]
    every_word = list(chain.from_iterable(split))
    numbers = _numbers(every_word, index, analyzer)
    places = np.flatnonzero(numbers >= 0)
    terms = numbers[places]
    owners = np.repeat(np.arange(len(texts)), list(map(len, split)))[places]

    damping = [indexed.damping.get(analyzer.term(every_word[each]), 1) for each in places.tolist()]
    bags, first_steps = _bags(terms, owners, np.array(damping, float), index)
    known = _Bags._make(column[bags.terms < len(index.idf)] for column in bags)
    known_shares = np.bincount(known.texts, known.weights, len(texts)).astype(float)
    lengths = np.bincount(bags.texts, minlength=len(texts))
    lsa_vectors = _lsa_vectors(known, index, len(texts))
    norms = np.sqrt(np.bincount(bags.texts, np.square(bags.tf_idf), len(texts)))
    return Queries(
        every_word,
        places,
        terms,
        first_steps,
        owners.searchsorted(np.arange(len(texts) + 1)),
        np.bincount(bags.steps, bags.weights, len(terms)).astype(float),
        _edges(known, index, len(texts)),
        _pair_edges(terms, owners, index, known_shares),
        unit_rows(lsa_vectors) * known_shares[:, None].astype(np.float32),
        np.array(list(map(len, split))),
        lengths,
        np.bincount(bags.texts, _usage(bags.terms, index), len(texts)) / np.maximum(lengths, 1),
        np.linalg.norm(lsa_vectors, axis=1) / np.maximum(norms, 1e-9),
    )


def term_weights(written: list[str], indexed: IndexedCorpus) -> Floats:
    """For words' tokens. The encoder has weighed them already, so the idf counts for less."""
    damping = [indexed.damping.get(indexed.analyzer.term(word), 1) for word in written]
    return (
        np.sqrt(_idf(_numbers(written, indexed.index, indexed.analyzer), indexed.index)) * damping
    )


def learn_damping(texts: list[str], analyzer: Analyzer) -> dict[str, float]:
    """A factor under 1 for each term that many texts use, such as the product's name.

    It has a floor, since such a term may also be what the texts are all about.
    """
    sample = texts[:: 1 + len(texts) // _SAMPLED_TEXTS]
    counts = Counter(term for text in sample for term in set(analyzer.terms(text)))
    idf = np.log((len(sample) + _PRIOR_TEXTS) / np.array(list(counts.values()), float))
    factors = np.sqrt(np.clip(idf / _RARE_ENOUGH, _LEAST_DAMPING**2, 1)).round(3).tolist()
    return {term: each for term, each in sorted(zip(counts, factors, strict=True)) if each < 1}


def _idf(terms: Ints, index: LexicalIndex) -> Floats:
    """An unknown term counts as rare as the rarest."""
    idf = np.full(len(terms), idf_of(np.array(1), len(index.lsa_vectors)))
    known = terms < len(index.idf)
    idf[known] = index.idf[terms[known]]
    return idf


def _numbers(written: list[str], index: LexicalIndex, analyzer: Analyzer) -> Ints:
    """Each word's term: −1 for a stop word, and a number past the index's for an unknown one."""
    stems = {word: analyzer.term(word) for word in dict.fromkeys(written)}
    by_stem = {
        stem: index.numbers.get(stem, unknown) if stem else -1
        for unknown, stem in enumerate(stems.values(), len(index.idf))
    }
    by_word = {word: by_stem[stem] for word, stem in stems.items()}
    return np.fromiter(map(by_word.__getitem__, written), np.int64, len(written))


def _bags(terms: Ints, owners: Ints, damping: Floats, index: LexicalIndex) -> tuple[_Bags, Ints]:
    keys = owners * (terms.max(initial=0) + 1) + terms
    _, steps, copies, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    idf = _idf(terms[steps], index) * damping[steps]
    weights = np.sqrt(counts) * idf
    order = np.lexsort((steps, -weights, owners[steps]))
    texts, weights = owners[steps[order]], weights[order]
    weights /= np.bincount(texts, weights)[texts]
    tf_idf = ((1 + np.log(counts)) * idf)[order]
    return _Bags(texts, steps[order], terms[steps[order]], tf_idf, weights), steps[copies]


def _edges(bags: _Bags, index: LexicalIndex, n_texts: int) -> Edges:
    """From each term to itself, and then to its related terms."""
    starts, targets, gains = index.related
    counts = starts[bags.terms + 1] - starts[bags.terms]
    rows = np.repeat(np.arange(len(counts)), counts)
    links = (starts[bags.terms] - starts_of(counts)[:-1])[rows] + np.arange(len(rows))
    # Capacities are below 1, so a term's match with itself takes all there is. Edges from the
    # text's other terms into it would carry nothing.
    keys = bags.texts * len(starts)
    free = ~np.isin(keys[rows] + targets[links], keys + bags.terms, kind="sort")
    rows, links = np.append(np.arange(len(counts)), rows[free]), links[free]
    order = np.argsort(rows, kind="stable")
    return as_edges(
        bags.texts[rows[order]],
        bags.steps[rows[order]],
        np.append(bags.terms, targets[links])[order],
        (bags.weights[rows] * np.append(np.ones(len(counts)), gains[links]))[order],
        n_texts,
    )


def _pair_edges(terms: Ints, owners: Ints, index: LexicalIndex, totals: Floats) -> Edges:
    """Adjacent pairs that some document has, in reading order. Their tf·idf sums to `totals`."""
    known, keys = terms < len(index.idf), pair_keys(terms, len(index.idf))
    steps = np.flatnonzero(known[:-1] & known[1:] & (owners[:-1] == owners[1:]))
    numbers = index.pair_keys.searchsorted(keys[steps])
    found = index.pair_keys[numbers] == keys[steps]
    steps, numbers = steps[found], numbers[found]
    _, firsts, counts = np.unique(
        owners[steps] * len(index.pair_keys) + numbers, return_index=True, return_counts=True
    )
    order = firsts.argsort()
    steps, numbers, counts = steps[firsts[order]], numbers[firsts[order]], counts[order]
    texts, starts = owners[steps], index.pairs.starts
    weights = counts * idf_of(starts[numbers + 1] - starts[numbers], len(index.lsa_vectors))
    weights *= totals[texts] / np.bincount(texts, weights)[texts]
    return as_edges(texts, steps, numbers, weights, len(totals))


def _lsa_vectors(bags: _Bags, index: LexicalIndex, n_texts: int) -> Floats:
    rows = index.lsa_rows[bags.terms]
    firsts = bags.texts[rows >= 0].searchsorted(np.arange(n_texts + 1))
    entries = (bags.tf_idf[rows >= 0].astype(np.float32), rows[rows >= 0], firsts)
    lsa_vectors: Floats = (
        sparse.csr_array(entries, (n_texts, len(index.lsa_basis))) @ index.lsa_basis
    )
    return lsa_vectors


def _usage(terms: Ints, index: LexicalIndex) -> Floats:
    starts = index.windows.starts
    spread = starts.take(terms + 1, mode="clip") - starts.take(terms, mode="clip")
    return np.log((spread + 0.5) / (index.first_windows[-1] + _PRIOR_WINDOWS))

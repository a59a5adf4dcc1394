"""The lexical index: all that the default score knows of the documents without an encoder."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import hypot, log
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from gistmap.io.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import Floats, Ints, group_sums, largest, main_directions, unit_rows
from gistmap.retrieval.corpus import Corpus
from gistmap.text.words import Analyzer, idf_of, inverse_frequency, term_sequences, tf_idf, words

_K1, _B = 2.0, 0.9
# What a term, or a pair of terms, gains on its BM25 weight by standing in a title or heading.
_IN_HEADING = 0.05
_LSA_RANK = 100
_LSA_TERMS = 30_000
# A few texts say little about what all share, so they count as if among this many more.
_PRIOR_TEXTS = 50
# In a corpus of one page, an unknown word would otherwise seem almost as usual as a known one.
_PRIOR_PASSAGES = 30
_SAMPLED_TEXTS = 5000
_RARE_ENOUGH = 3.0
_LEAST_DAMPING = 0.4
_CSR_PARTS = ("data", "indices", "indptr")


class Queries(NamedTuple):
    """Some texts, prepared for one index.

    words: each text's words, as written.
    shares: each text's terms, with shares by √tf · idf that sum to 1. A term that no document has
        keeps its share, which lowers the scores of a text on another subject.
    terms, pairs: texts × the index's terms, and × its pairs of adjacent terms. In both, a row sums
        to the share of the text's terms that the index has.
    lsa: each text's direction in the LSA space, with that share as its length.
    coherence: how much of each text's TF-IDF vector lies in that space.
    """

    words: list[list[str]]
    shares: list[dict[str, float]]
    terms: sparse.csr_array
    pairs: sparse.csr_array
    lsa: Floats
    coherence: Floats


@dataclass(frozen=True)
class LexicalIndex:
    """BM25 weights of terms in passages and of pairs in documents, and the documents' LSA vectors.

    All of it is `arrays`, so a saved index is used as it lies on disk. `damping` lowers the weight
    of each term that many of the texts use.
    """

    corpus: Corpus
    analyzer: Analyzer
    arrays: Arrays
    damping: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def build(cls, corpus: Corpus, analyzer: Analyzer, seed: int) -> Self:
        """Call this under `serial_blas`."""
        total, owners = len(corpus.passages), corpus.owners
        # The first half of the rows are the passages, and the second half their headings.
        written = [*corpus.in_contexts(), *map(" ".join, corpus.headings())]
        sequences = term_sequences(written, analyzer)
        counts = sequences.counts()
        rows, keys = _pair_keys(sequences.ids, sequences.starts, counts.shape[1])
        # The last key is above every real one, so that a search always lands on a key.
        keys, columns = np.unique(np.append(keys, counts.shape[1] ** 2), return_inverse=True)
        units = np.append(owners, owners + len(corpus))[rows]
        shape = 2 * len(corpus), len(keys)
        pairs = sparse.csr_array((np.ones(len(rows), np.float32), (units, columns[:-1])), shape)

        in_documents = group_sums(counts[:total], owners, len(corpus))
        idf = inverse_frequency(in_documents)
        common = np.sort(largest(-idf, _LSA_TERMS))
        weighted = tf_idf(in_documents[:, common], idf[common])
        basis, _ = main_directions(weighted, _LSA_RANK, seed)
        arrays = {
            **pack_strings("vocabulary", sequences.vocabulary),
            **_postings("terms", counts[:total], counts[total:]),
            **_postings("pairs", pairs[: len(corpus)], pairs[len(corpus) :]),
            "idf": idf,
            "pair_keys": keys,
            "lsa_terms": common,
            "lsa_basis": basis,
            "lsa_vectors": unit_rows(weighted @ basis),
        }
        return cls(corpus, analyzer, {f"lexical.{name}": each for name, each in arrays.items()})

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each term's number."""
        terms = PackedStrings("lexical.vocabulary", self.arrays)
        return {term: number for number, term in enumerate(terms)}

    @cached_property
    def terms(self) -> sparse.csr_array:
        """Terms × passages."""
        return self._matrix("terms", len(self.corpus.passages))

    @cached_property
    def pairs(self) -> sparse.csr_array:
        """Pairs × documents."""
        return self._matrix("pairs", len(self.corpus))

    def idf(self, term: str) -> float:
        """A term that no document has counts as rare as the rarest."""
        if term in self.numbers:
            return float(self.arrays["lexical.idf"][self.numbers[term]])
        return float(idf_of(np.array(1), len(self.corpus)))

    def prepare(self, texts: Sequence[str]) -> Queries:
        written = [self.analyzer.known_words(text, self.numbers) for text in texts]
        sequences = [list(filter(None, map(self.analyzer.term, each))) for each in written]
        shares = list(map(self._shares, sequences))
        ids = np.array([self.numbers.get(term, -1) for each in shares for term in each], "i4")
        rows = np.repeat(np.arange(len(texts), dtype="i4"), list(map(len, shares)))
        weights, held = np.array([it for each in shares for it in each.values()], "f4"), ids >= 0
        shape = len(texts), len(self.numbers)
        terms = sparse.csr_array((weights[held], (rows[held], ids[held])), shape)
        known = terms.sum(axis=1)[:, None]
        pairs = self._pair_weights(sequences)
        pairs = sparse.csr_array(pairs * (known / np.maximum(pairs.sum(axis=1), 1e-9)[:, None]))
        lsa = terms[:, self.arrays["lexical.lsa_terms"]] @ self.arrays["lexical.lsa_basis"]
        lengths = [hypot(*each.values()) or 1 for each in shares]
        coherence = np.linalg.norm(lsa, axis=1) / lengths
        return Queries(written, shares, terms, pairs, unit_rows(lsa) * known, coherence)

    def usage(self, terms: Collection[str]) -> float:
        """How usual some terms are here: the mean log share of the passages that hold them."""
        total = len(self.corpus.passages) + _PRIOR_PASSAGES
        return fmean([log((len(self.holders(term)) + 0.5) / total) for term in terms or [""]])

    def pair_number(self, first: str, second: str) -> int | None:
        """The number of two terms that some document has side by side."""
        if first not in self.numbers or second not in self.numbers:
            return None
        keys = self.arrays["lexical.pair_keys"]
        key = self.numbers[first] * len(self.numbers) + self.numbers[second]
        return number if keys[number := int(keys.searchsorted(key))] == key else None

    def holders(self, term: str) -> Ints:
        """The passages that hold a term, in order."""
        number = self.numbers.get(term)
        entries = slice(0) if number is None else slice(*self.terms.indptr[number : number + 2])
        return self.terms.indices[entries]

    def spelling(self, term: str, document: int) -> str | None:
        """The term as the document first writes it, if it does."""
        holders = self.holders(term)
        # A key of another type would make NumPy convert all the holders.
        bounds = self.corpus.firsts[document : document + 2].astype(holders.dtype)
        for passage in holders[slice(*holders.searchsorted(bounds))][:1].tolist():
            written = words(self.corpus.in_context(passage))
            return next((word for word in written if self.analyzer.term(word) == term), None)
        return None

    def _shares(self, terms: list[str]) -> dict[str, float]:
        weights = {
            term: count**0.5 * self.idf(term) * self.damping.get(term, 1)
            for term, count in Counter(terms).items()
        }
        total = sum(weights.values())
        return {term: weight / total for term, weight in weights.items()}

    def _pair_weights(self, sequences: list[list[str]]) -> sparse.csr_array:
        ids = np.array([self.numbers.get(term, -1) for each in sequences for term in each], int)
        rows, wanted = _pair_keys(ids, np.cumsum([0, *map(len, sequences)]), len(self.numbers))
        keys, starts = self.arrays["lexical.pair_keys"], self.pairs.indptr
        is_known = keys[numbers := keys.searchsorted(wanted)] == wanted
        rows, numbers = rows[is_known].astype(np.int32), numbers[is_known].astype(np.int32)
        idf = idf_of(starts[numbers + 1] - starts[numbers], len(self.corpus))
        return sparse.csr_array((idf, (rows, numbers)), (len(sequences), len(keys)))

    def _matrix(self, name: str, width: int) -> sparse.csr_array:
        data, indices, starts = (self.arrays[f"lexical.{name}.{part}"] for part in _CSR_PARTS)
        return sparse.csr_array((data, indices, starts), (len(starts) - 1, width))


def learn_damping(texts: list[str], analyzer: Analyzer) -> dict[str, float]:
    """A factor under 1 for each term that many texts use, such as the product's name.

    It has a floor, since such a term may also be what the texts are all about.
    """
    sample = texts[:: 1 + len(texts) // _SAMPLED_TEXTS]
    counts = Counter(term for text in sample for term in set(analyzer.terms(text)))
    idf = np.log((len(sample) + _PRIOR_TEXTS) / np.array(list(counts.values()), float))
    factors = np.sqrt(np.clip(idf / _RARE_ENOUGH, _LEAST_DAMPING**2, 1)).round(3).tolist()
    return {term: each for term, each in sorted(zip(counts, factors, strict=True)) if each < 1}


def _postings(name: str, counts: sparse.csr_array, in_headings: sparse.csr_array) -> Arrays:
    """From units × terms to terms × units, with BM25's tf / (tf + k₁ (1 − b + b · length))."""
    lengths, weights = counts.sum(axis=1), counts.copy()
    half = _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1))
    weights.data /= weights.data + np.repeat(half, np.diff(weights.indptr))
    found = (weights + _IN_HEADING * in_headings.sign()).T.tocsr()
    # SciPy would copy the postings at every product with a query of another type.
    kinds = np.float32, np.int32, np.int32
    return {
        f"{name}.{part}": getattr(found, part).astype(kind)
        for part, kind in zip(_CSR_PARTS, kinds, strict=True)
    }


def _pair_keys(terms: Ints, starts: Ints, n_terms: int) -> tuple[Ints, Ints]:
    """For each two adjacent terms (−1: unknown): their sequence, and one number for the two."""
    rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    inside = (rows[:-1] == rows[1:]) & (np.minimum(terms[:-1], terms[1:]) >= 0)
    return rows[1:][inside], (terms[:-1].astype(np.int64) * n_terms + terms[1:])[inside]

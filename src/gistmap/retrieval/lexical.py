"""The lexical index: everything that the default score knows without an encoder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.numerics import Floats, Ints, read_only, unit_rows
from gistmap.retrieval import lsa
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.postings import Postings, as_postings, count_terms
from gistmap.text.terms import idf_of, term_sequences, tf_idf
from gistmap.text.words import Analyzer, words

_LSA_RANK = 100


class LexicalIndex:
    """Posting lists of terms in documents, windows and passages, and of adjacent pairs of terms.

    All of it is arrays, so a saved index is used as it lies on disk.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = {name: array for name, array in arrays.items() if name.startswith("lexical.")}
        self.vocabulary = PackedStrings("lexical.vocabulary", arrays)
        self.idf: Floats = self._read("idf")
        self.documents = self._read_all("documents", Postings)
        self.windows = self._read_all("windows", Postings)
        self.passages = self._read_all("passages", Postings)
        self.pairs = self._read_all("pairs", Postings)
        self.related = self._read_all("related", lsa.Related)
        self.pair_keys: Ints = self._read("pair_keys")
        self.first_windows: Ints = self._read("first_windows")
        self.lsa_rows: Ints = self._read("lsa_rows")
        self.lsa_basis: Floats = self._read("lsa_basis")
        self.lsa_vectors: Floats = self._read("lsa_vectors")

    @classmethod
    def build(cls, corpus: Corpus, analyzer: Analyzer, seed: int, threads: int) -> Self:
        """Call this under `serial_blas`."""
        terms, bounds, vocabulary = term_sequences(corpus.indexed_texts(), analyzer)
        starts, n_terms = bounds[corpus.firsts], len(vocabulary)
        first_windows, begins, ends = lsa.windows(starts)
        in_documents = count_terms(terms, starts[:-1], starts[1:], n_terms)
        in_windows = count_terms(terms, begins, ends, n_terms)
        idf = idf_of(np.diff(in_documents.indptr), len(corpus))

        common = lsa.common_terms(in_windows)
        sample = in_windows[:, common].tocsr()[lsa.sample_of_windows(len(begins), len(corpus))]
        directions, strengths = lsa.term_directions(sample, idf[common], seed)
        linked = slice(None if len(begins) >= lsa.WINDOWS_FOR_RELATED else 0)
        basis = np.ascontiguousarray(directions[:, :_LSA_RANK])
        lsa_rows = np.full(n_terms, -1, np.int32)
        lsa_rows[common] = np.arange(len(common))
        pair_keys, in_pairs = _count_pairs(terms, starts, n_terms)
        groups: dict[str, Postings | lsa.Related] = {
            "documents": as_postings(in_documents),
            "windows": as_postings(in_windows),
            "passages": as_postings(count_terms(terms, bounds[:-1], bounds[1:], n_terms)),
            "pairs": as_postings(in_pairs),
            "related": lsa.find_related(
                (directions * strengths)[linked], common[linked], idf, threads
            ),
        }
        arrays = {
            **pack_strings("vocabulary", vocabulary),
            **{
                f"{name}.{field}": array
                for name, group in groups.items()
                for field, array in group._asdict().items()
            },
            "idf": idf,
            "pair_keys": pair_keys,
            "first_windows": first_windows,
            "lsa_rows": lsa_rows,
            "lsa_basis": basis,
            "lsa_vectors": unit_rows(tf_idf(in_documents[:, common].tocsr(), idf[common]) @ basis),
        }
        return cls({f"lexical.{name}": array for name, array in arrays.items()})

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each term's number."""
        return {term: number for number, term in enumerate(self.vocabulary)}

    def _read(self, name: str) -> Any:
        return read_only(self.arrays[f"lexical.{name}"])

    def _read_all(self, name: str, group: Any) -> Any:
        return group._make(self._read(f"{name}.{field}") for field in group._fields)


@dataclass(frozen=True)
class IndexedCorpus:
    """The documents, their index, and the analyzer that made its terms.

    `damping` lowers the weight of each term that many of the texts use.
    """

    corpus: Corpus
    index: LexicalIndex
    analyzer: Analyzer
    damping: Mapping[str, float]

    def spelling(self, term: int, document: int = 0, passage: int = -1) -> str:
        """The term as the passage writes it, or else as it first stands from the document on."""
        starts, units, _ = self.index.passages
        holders = units[starts[term] : starts[term + 1]]
        # A key of another type would make NumPy convert all the holders.
        if holders.take(holders.searchsorted(np.int32(passage)), mode="clip") != passage:
            passage = holders[holders.searchsorted(np.int32(self.corpus.firsts[document]))]
        stem, written = self.index.vocabulary[term], words(self.corpus.indexed_text(passage))
        return next(word for word in written if self.analyzer.term(word) == stem)

    def spelling_in(self, stem: str, document: int) -> str | None:
        """The term as the document first writes it, if it does."""
        term, (starts, units, _) = self.index.numbers.get(stem), self.index.documents
        if term is None:
            return None
        holders = units[starts[term] : starts[term + 1]]
        is_held = holders.take(holders.searchsorted(np.int32(document)), mode="clip") == document
        return self.spelling(term, document) if is_held else None


def pair_keys(terms: Ints, n_terms: int) -> Ints:
    """One number for each term and the term after it."""
    return terms[:-1].astype(np.int64) * n_terms + terms[1:]


def _count_pairs(terms: Ints, starts: Ints, n_terms: int) -> tuple[Ints, sparse.csc_array]:
    # The last key is above every real one, so that a search always lands on a key.
    keys, numbers = np.unique(np.append(pair_keys(terms, n_terms), n_terms**2), return_inverse=True)
    # A document's last term pairs with nothing.
    ends = np.maximum(starts[:-1], starts[1:] - 1)
    return keys, count_terms(numbers.astype(np.int32), starts[:-1], ends, len(keys))

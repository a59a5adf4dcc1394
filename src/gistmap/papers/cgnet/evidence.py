"""Group the words of a match's evidence by the concepts that CGNet's learner finds."""

from collections import defaultdict
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from gistmap.encoders import Encoder
from gistmap.numerics import Ints, group_members, largest, serial_blas, unit_rows
from gistmap.papers.cgnet.concepts import Training, learn_concepts, prepared
from gistmap.retrieval.comparison import Pair
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.lexical import IndexedCorpus
from gistmap.retrieval.ranking import EvidenceFormat, plain_evidence

_MOST_TERMS = 2500
_MOST_CONCEPTS = 200
_TERMS_A_CONCEPT = 10
_STEPS = 120
_WORDS_A_NAME = 3
# A job asks again for each chunk of its texts.
_LEARNED = WeakKeyDictionary[DefaultIndex, EvidenceFormat]()


def concept_evidence(index: DefaultIndex) -> EvidenceFormat:
    if index not in _LEARNED:
        _LEARNED[index] = ConceptEvidence(index.indexed, index.encoder, index.seed)
    return _LEARNED[index]


class ConceptEvidence:
    """Writes evidence as "card/payment/bank: debit card, charged". Other words follow."""

    def __init__(self, indexed: IndexedCorpus, encoder: Encoder | None, seed: int) -> None:
        self._analyzer = indexed.analyzer
        self._names: dict[str, str] = {}
        index = indexed.index
        spread = np.where(index.lsa_rows >= 0, np.diff(index.passages.starts), 0)
        terms = largest(spread, min(_MOST_TERMS, int(np.count_nonzero(spread))))
        count = min(_MOST_CONCEPTS, len(terms) // _TERMS_A_CONCEPT)
        if count < 2:
            return
        words = [indexed.analyzer.fold(indexed.spelling(term)) for term in terms.tolist()]
        vectors = (
            encoder.encode(words, "words") if encoder else index.lsa_basis[index.lsa_rows[terms]]
        )
        with serial_blas():
            training = Training(n_concepts=count, max_steps=_STEPS)
            vectors = prepared(unit_rows(vectors))
            concepts = learn_concepts(vectors, _holdings(indexed, terms), training, seed)
        for members in group_members(concepts.labels(), count):
            if len(members) > 1:
                name = "/".join(words[each] for each in members[:_WORDS_A_NAME])
                self._names.update((index.vocabulary[terms[each]], name) for each in members)

    def __call__(self, pairs: list[Pair]) -> list[str]:
        groups: dict[str, list[str]] = defaultdict(list)
        others: list[str] = []
        for pair, written in zip(pairs, plain_evidence(pairs), strict=True):
            # An English phrase ends with the word that says what it is.
            terms = reversed(self._analyzer.terms(pair.document_word))
            name = next(filter(None, map(self._names.get, terms)), None)
            (groups[name] if name else others).append(written)
        return [*(f"{name}: {', '.join(group)}" for name, group in groups.items()), *others]


def _holdings(indexed: IndexedCorpus, terms: Ints) -> sparse.csr_array:
    """Windows × terms. A window is a small document, which keeps the learner's steps quick."""
    starts, units, weights = indexed.index.windows
    shape = (indexed.index.first_windows[-1], len(starts) - 1)
    return sparse.csc_array((weights, units, starts), shape)[:, terms].tocsr()

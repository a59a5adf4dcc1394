"""Group the words of a match's evidence by the concepts that CGNet's learner finds."""

from collections import defaultdict
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from gistmap.numerics import group_members, largest, serial_blas, unit_rows
from gistmap.papers.cgnet.concepts import Training, learn_concepts, prepared
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.index import Evidence, Pair, plain_evidence
from gistmap.text.words import Analyzer

_MOST_TERMS = 2500
_MOST_CONCEPTS = 200
_TERMS_A_CONCEPT = 10
_STEPS = 120
_WORDS_A_NAME = 3
# A job asks again for each chunk of its texts.
_LEARNED = WeakKeyDictionary[DefaultIndex, Evidence]()


def concept_evidence(index: DefaultIndex) -> Evidence:
    """Writes evidence as "card/payment/bank: debit card, charged". Other words follow."""
    if index not in _LEARNED:
        _LEARNED[index] = partial(_grouped, _concept_names(index), index.lexical.analyzer)
    return _LEARNED[index]


def _concept_names(index: DefaultIndex) -> dict[str, str]:
    """The name of each common term's concept, if it has one."""
    lexical, vocabulary = index.lexical, list(index.lexical.numbers)
    in_lsa = lexical.arrays["lexical.lsa_terms"]
    common = largest(np.diff(lexical.terms.indptr)[in_lsa], _MOST_TERMS)
    terms = [vocabulary[each] for each in in_lsa[common]]
    count = min(_MOST_CONCEPTS, len(terms) // _TERMS_A_CONCEPT)
    if count < 2:
        return {}
    spelt = (
        lexical.spelling(term, index.corpus.owners[lexical.holders(term)[0]]) for term in terms
    )
    words = [lexical.analyzer.fold(word or term) for word, term in zip(spelt, terms, strict=True)]
    basis = lexical.arrays["lexical.lsa_basis"]
    vectors = index.encoder.encode(words, "words") if index.encoder else basis[common]
    # Passages stand in for documents, which keeps the learner's steps quick.
    holdings = lexical.terms[in_lsa[common]].T.tocsr()
    with serial_blas():
        training = Training(n_concepts=count, max_steps=_STEPS)
        concepts = learn_concepts(prepared(unit_rows(vectors)), holdings, training, index.seed)
    groups = [members for members in group_members(concepts.labels(), count) if len(members) > 1]
    return {terms[at]: "/".join(words[it] for it in g[:_WORDS_A_NAME]) for g in groups for at in g}


def _grouped(names: dict[str, str], analyzer: Analyzer, pairs: list[Pair]) -> list[str]:
    groups: dict[str, list[str]] = defaultdict(list)
    others: list[str] = []
    for pair, written in zip(pairs, plain_evidence(pairs), strict=True):
        # An English phrase ends with the word that says what it is.
        terms = reversed(analyzer.terms(pair.document_word))
        name = next(filter(None, map(names.get, terms)), None)
        (groups[name] if name else others).append(written)
    return [*(f"{name}: {', '.join(group)}" for name, group in groups.items()), *others]

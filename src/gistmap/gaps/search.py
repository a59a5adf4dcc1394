"""Search the documents for a reader's own words. It needs no encoder and no index."""

from collections import Counter
from functools import lru_cache
from math import log
from typing import Any

import numpy as np

from gistmap.retrieval.corpus import Corpus
from gistmap.text.words import analyzer

_K1, _B = 1.2, 0.75


def search_documents(
    corpus: Corpus, words: str, language: str, count: int = 5
) -> list[dict[str, Any]]:
    """The best passage of each of the best documents, by BM25: doc_id, title, passage, location."""
    passages, lengths = _term_counts(corpus, language)
    scores = np.zeros(len(passages))
    for term in set(analyzer(language).terms(words)):
        uses = np.array([each[term] for each in passages])
        rarity = log((len(passages) + 1) / (np.count_nonzero(uses) + 0.5))
        scores += rarity * uses / (uses + _K1 * (1 - _B + _B * lengths))
    best: dict[int, int] = {}
    for passage in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)].tolist():
        best.setdefault(int(corpus.firsts.searchsorted(passage, "right")) - 1, passage)
    return [
        {"doc_id": corpus.ids[document], "title": corpus.title(document)}
        | dict(zip(("passage", "location"), corpus.quote(passage), strict=True))
        for document, passage in list(best.items())[:count]
    ]


@lru_cache(1)
def _term_counts(corpus: Corpus, language: str) -> tuple[list[Counter[str]], Any]:
    """Each passage's terms, with those of its title and heading, and its length over the mean."""
    terms = analyzer(language).terms
    counts = [Counter(terms(corpus.in_context(at))) for at in range(len(corpus.passages))]
    lengths = np.array([each.total() for each in counts])
    return counts, lengths / max(lengths.mean(), 1)

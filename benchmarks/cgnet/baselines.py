"""The paper's baselines. Each takes a set, and returns the score of a query and a document.

WMD, WRD and DSHT get the word vectors that CGNet gets, for the set's 20,000 commonest words.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.cgnet.bert import bert_vectors
from benchmarks.matching_sets import MatchSet
from gistmap.encoders import Resources, choose_encoder
from gistmap.numerics import unit_rows
from gistmap.papers.cgnet.concepts import spread
from gistmap.papers.cgnet.space import PhraseFinder
from gistmap.papers.cgnet.transport import best_flow

Scorer = Callable[[int, int], float]
_WORDS = 20_000
_HIDDEN_TOPICS = 10


def tf_idf(corpus: MatchSet, sublinear: bool = False) -> Scorer:
    weights = TfidfVectorizer(sublinear_tf=sublinear).fit(corpus.documents + corpus.queries)
    scores = weights.transform(corpus.queries) @ weights.transform(corpus.documents).T
    return scores.toarray().item


def bert(corpus: MatchSet, tokens: int) -> Scorer:
    return (bert_vectors(corpus.queries, tokens) @ bert_vectors(corpus.documents, tokens).T).item


def wmd(corpus: MatchSet) -> Scorer:
    """Word mover's distance, between unit vectors weighted by their counts, as 1 − distance / 2."""
    return _mover(corpus, lambda _, counts: counts, lambda cos: 1 - np.sqrt(1 - cos) / np.sqrt(2))


def wrd(corpus: MatchSet) -> Scorer:
    """Word rotator's distance: a word weighs its vector's length, and moving costs 1 − cosine."""
    return _mover(
        corpus,
        lambda vectors, counts: counts * np.linalg.norm(vectors, axis=1),
        lambda cos: (1 + cos) / 2,
    )


def dsht(corpus: MatchSet) -> Scorer:
    """How well the document's main directions, its hidden topics, reconstruct the query's words."""
    read = _reader(corpus, lambda word: len(word) > 1 and not any(map(str.isdigit, word)))

    @cache
    def hidden_topics(document: int) -> tuple[np.ndarray, np.ndarray]:
        vectors, counts = read(corpus.documents[document])
        squares, directions = np.linalg.eigh(vectors.T @ (counts[:, None] * vectors))
        kept = squares[-_HIDDEN_TOPICS:]
        return directions[:, -_HIDDEN_TOPICS:].copy(), kept / (kept.sum() or 1)

    def score(query: int, document: int) -> float:
        vectors, counts = read(corpus.queries[query])
        topics, weights = hidden_topics(document)
        return counts @ np.square(unit_rows(vectors) @ topics) @ weights / (counts.sum() or 1)

    return score


def _mover(corpus: MatchSet, mass: Callable, closeness: Callable) -> Scorer:
    """Both sides weigh 1 and closeness isn't negative, so the best flow moves all the mass."""
    read = _reader(corpus)

    @lru_cache(maxsize=64)
    def side(text: str) -> tuple[np.ndarray, np.ndarray]:
        vectors, counts = read(text)
        masses = mass(vectors, counts).astype(float)
        return unit_rows(vectors), masses / masses.sum()

    def score(query: int, document: int) -> float:
        ours, supplies = side(corpus.queries[query])
        theirs, capacities = side(corpus.documents[document])
        values = closeness(np.clip(ours @ theirs.T, -1, 1))
        return (best_flow(values, supplies, capacities) * values).sum()

    return score


def _reader(corpus: MatchSet, keep: Callable[[str], bool] = bool) -> Callable:
    """A function from a text to the vectors of its distinct known words, and their counts."""
    find = PhraseFinder("words", (1, 1), "en").find
    counts = {text: Counter(find(text)) for text in corpus.documents + corpus.queries}
    totals = Counter(word for each in counts.values() for word in each.elements())
    words = [word for word, _ in totals.most_common(_WORDS)]
    vectors = spread(choose_encoder("auto", False, Resources()).encode(words, "words"), 3)
    numbers = {word: number for number, word in enumerate(words) if keep(word)}

    def read(text: str) -> tuple[np.ndarray, np.ndarray]:
        known = {numbers[word]: count for word, count in counts[text].items() if word in numbers}
        return vectors[list(known)], np.array(list(known.values()), np.float32)

    return read

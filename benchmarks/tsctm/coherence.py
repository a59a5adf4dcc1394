"""Coherence against texts and vectors from outside the set, and word lists that check it."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.common import read_columns
from benchmarks.tsctm.corpora import SETS
from benchmarks.tsctm.measures import TOP_WORDS
from gistmap import GistmapWarning, metrics
from gistmap.encoders import Resources, choose_encoder
from gistmap.metrics import agreement, associations, pair_mean
from gistmap.papers.cgnet.concepts import prepared
from gistmap.text.words import analyzer, words

OTHER_CORPORA = [*SETS, "banking77", "tweets-100k"]
# A word's chance of being drawn, from the words' counts.
CONTROLS = {
    "random words": np.ones_like,
    "random, by frequency": lambda totals: totals,
    "random rare words": lambda totals: 1.0 * (totals <= np.quantile(totals, 0.25)),
}


@cache
def _stem(word):
    return analyzer("en").term(word) or word


def reference_texts(data: Path, corpus, file: Path | None):
    """The stems of each line of the `file`, or else of each text of the other English corpora."""
    if file:
        with file.open(encoding="utf-8") as lines:
            yield from ([_stem(word) for word in words(line)] for line in lines)
        return
    for name in OTHER_CORPORA:
        if name != corpus.name:
            yield from _stemmed(data, name)


@cache
def _stemmed(data, name):
    return [[_stem(word) for word in words(text)] for text in read_columns(data, name)["text"]]


def coherence(corpus, models, reference):
    """Each measure of each model, which is a list of topics. The `reference` is read once.

    NPMI shares C_V's window of 110 words, which holds a short text whole.
    """
    topics = [topic for model in models for topic in model]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GistmapWarning)  # Of words that the reference lacks.
        outside = associations([list(map(_stem, topic)) for topic in topics], reference, 110)
    vectors = _word_vectors(corpus.vocabulary.entries)
    by_topic = {
        "cv": map(agreement, outside),
        "npmi": map(pair_mean, outside),
        "vectors": (metrics.embedding_coherence([topic], vectors) for topic in topics),
    }
    ends = np.cumsum([len(model) for model in models[:-1]], dtype=int)
    parts = {name: np.split(np.array(list(values)), ends) for name, values in by_topic.items()}
    return [{name: parts[name][at].mean() for name in parts} for at in range(len(models))]


def _word_vectors(vocabulary):
    vectors = choose_encoder("auto", False, Resources()).encode(vocabulary, "words")
    return dict(zip(vocabulary, prepared(vectors, 0), strict=True))


def controls(corpus, topics, seed):
    """Lists of words that mean nothing, which a sound measure puts below every model."""
    entries, totals = corpus.vocabulary.entries, corpus.counts.sum(axis=0).astype(float)
    random = np.random.default_rng(seed)

    def draw(weights):
        return " ".join(random.choice(entries, TOP_WORDS, replace=False, p=weights / weights.sum()))

    return {name: [draw(weigh(totals)) for _ in range(topics)] for name, weigh in CONTROLS.items()}

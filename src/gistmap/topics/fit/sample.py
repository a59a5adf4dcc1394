"""The texts that a model is fitted on, with their graph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.feedback import inform
from gistmap.numerics import Floats, Ints, unit_rows
from gistmap.text.terms import inverse_frequency, term_sequences, tf_idf
from gistmap.text.words import analyzer
from gistmap.topics.fit.graph import nearest_neighbours, random_walk, smooth

MOST_TEXTS = 40_000
_DIMENSIONS = 128


class Sample(NamedTuple):
    """Distinct texts, their unit vectors, and the graph as a random walk.

    `smoothed` holds the vectors averaged over the graph, along the main `directions` only.
    """

    texts: list[str]
    vectors: Floats
    walk: sparse.csr_array
    smoothed: Floats
    directions: Floats


def choose_rows(total: int, seed: int) -> Ints:
    """All the rows, or a random sample when an exact graph of them would take too long."""
    if total <= MOST_TEXTS:
        return np.arange(total)
    inform(f"Finding topics in {MOST_TEXTS:,} of the {total:,} distinct texts, then labelling all.")
    return np.sort(np.random.default_rng(seed).choice(total, MOST_TEXTS, replace=False))


def term_counts(texts: Sequence[str], language: str) -> tuple[sparse.csr_array, list[str]]:
    sequences = term_sequences(texts, analyzer(language))
    return sequences.counts(), sequences.vocabulary


def graph_sample(
    texts: list[str], vectors: Floats, counts: sparse.csr_array, word_share: float, threads: int
) -> Sample:
    """Build the graph and smooth over it. Few texts get fewer neighbours and rounds."""
    # The main directions give topics as good as all of them do, in half the time.
    directions = np.eye(vectors.shape[1], dtype=vectors.dtype)
    if len(directions) > _DIMENSIONS:
        directions = np.ascontiguousarray(np.linalg.eigh(vectors.T @ vectors)[1][:, -_DIMENSIONS:])
    reduced, size = vectors @ directions, len(texts)
    scale = np.log([10, 40, 300, 1000, 8000])
    count = round(np.interp(np.log(size), scale, [1, 3, 8, 8, 15]))
    rounds = round(np.interp(np.log(size), scale, [0, 1, 3, 3, 8]))
    if size == 1:
        walk = sparse.eye_array(1, dtype=np.float32, format="csr")
    else:
        words = tf_idf(counts, inverse_frequency(counts))
        walk = random_walk(
            nearest_neighbours(unit_rows(reduced), words, word_share, count, threads)
        )
    return Sample(texts, vectors, walk, unit_rows(smooth(reduced, walk, rounds)), directions)

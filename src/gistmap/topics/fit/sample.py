"""The texts that a model is fitted on, and the graph that joins each to its nearest neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.feedback import inform, stage
from gistmap.numerics import Floats, Ints, blocks, kernel, map_blocks, map_threads, unit_rows
from gistmap.text.terms import inverse_frequency, term_sequences, tf_idf
from gistmap.text.words import analyzer

MOST_TEXTS = 40_000
_DIMENSIONS = 128
_BLOCK = 256
_TILE = 2048
_RUN = 64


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


def nearest_neighbours(
    vectors: Floats, words: sparse.csr_array, word_share: float, count: int, threads: int
) -> Ints:
    """Each row's `count` nearest other rows, nearest first, by a blend of two cosines.

    `vectors` and `words` (TF-IDF) have unit rows. The search is exact.
    """
    size, weighted = len(vectors), words * np.float32(word_share / (1 - word_share))
    tiles = [(tile, sparse.csr_array(weighted[tile].T)) for tile in blocks(size, _TILE)]
    neighbours = np.empty((size, count), np.int32)

    def search(part: slice) -> int:
        best = np.full(neighbours[part].shape, -np.inf, np.float32)
        for tile, postings in tiles:
            _keep_nearest(
                vectors[part] @ vectors[tile].T,
                (part.start, tile.start),
                (words.indptr, words.indices, words.data),
                (postings.indptr, postings.indices, postings.data),
                best,
                neighbours[part],
            )
        return len(best)

    with stage("Finding neighbours", size) as advance:
        for done in map_threads(search, blocks(size, _BLOCK), threads):
            advance(done)
    return neighbours


@kernel
def _keep_nearest(
    cosines: Floats,
    corner: tuple[int, int],
    words: tuple[Ints, Ints, Floats],
    postings: tuple[Ints, Ints, Floats],
    best_scores: Floats,
    nearest: Ints,
) -> None:
    """Merge one tile of the table of cosines, which starts at `corner`, into its rows' best."""
    first, first_other = corner
    starts, terms, weights = words
    posting_starts, holders, posting_weights = postings
    for row in range(len(cosines)):
        scores, best = cosines[row], best_scores[row]
        for entry in range(starts[first + row], starts[first + row + 1]):
            for other in range(posting_starts[terms[entry]], posting_starts[terms[entry] + 1]):
                scores[holders[other]] += weights[entry] * posting_weights[other]
        for start in range(0, len(scores), _RUN):
            # Most runs hold no neighbour, and counting tells that in vector instructions.
            run, floor, above = scores[start : start + _RUN], best[-1], np.int32(0)
            for at in range(len(run)):
                above += np.int32(run[at] > floor)
            for other in range(start, start + len(run) if above else 0):
                if scores[other] > best[-1] and first_other + other != first + row:
                    place = len(best) - 1
                    while place > 0 and best[place - 1] < scores[other]:
                        best[place], nearest[row, place] = best[place - 1], nearest[row, place - 1]
                        place -= 1
                    best[place], nearest[row, place] = scores[other], first_other + other


def random_walk(neighbours: Ints) -> sparse.csr_array:
    """The symmetrised graph, with rank r weighted 1/log₂(r + 1), as rows that sum to 1."""
    size, count = neighbours.shape
    weights = np.tile(1 / np.log2(np.arange(2, count + 2, dtype=np.float32)), size)
    graph = sparse.csr_array(
        (weights, neighbours.ravel(), np.arange(size + 1) * count), shape=(size, size)
    )
    graph = graph + graph.T
    return sparse.csr_array(sparse.diags_array(1 / graph.sum(axis=1)) @ graph)


def smooth(values: Floats, walk: sparse.csr_array, rounds: int) -> Floats:
    """Replace each row by the mean of its neighbours' rows, `rounds` times."""
    smoothed = np.empty(values.shape, np.result_type(values, walk.dtype))

    def smooth_columns(strip: slice) -> None:
        columns = values[:, strip]
        for _ in range(rounds):
            columns = walk @ columns
        smoothed[:, strip] = columns

    map_blocks(smooth_columns, blocks(values.shape[1], 32))
    return smoothed

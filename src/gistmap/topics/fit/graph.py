"""The graph that joins each text to its nearest neighbours."""

import numpy as np
from scipy import sparse

from gistmap.feedback import stage
from gistmap.numerics import Floats, Ints, blocks, kernel, map_blocks, map_threads

_BLOCK = 256
_TILE = 2048
_RUN = 64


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

"""What a corpus says about its own terms: their vectors, and which stand in for which."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, blocks, kernel, main_directions, map_threads, unit_rows
from gistmap.text.terms import tf_idf

WINDOW = 200
STRIDE = 100
RANK = 200
_LEAST_SEEN = 3
_MOST_TERMS = 30_000
_LEAST_COSINE = 0.6
_MOST_RELATED = 30


class Related(NamedTuple):
    """Term `t` may flow into `terms[starts[t]:starts[t + 1]]` for these gains, the best first."""

    starts: Ints
    terms: Ints
    gains: Floats


def windows(starts: Ints) -> tuple[Ints, Ints, Ints]:
    """Overlapping windows over the sequences between `starts`.

    Returns the number of each sequence's first window (then the total), and where the windows
    begin and end. Every sequence has one at least.
    """
    counts = np.maximum(1, -(-(np.diff(starts) - WINDOW + STRIDE) // STRIDE))
    firsts = np.concatenate([[0], np.cumsum(counts)])
    owners = np.repeat(np.arange(len(counts)), counts)
    begins = starts[owners] + STRIDE * (np.arange(firsts[-1]) - firsts[owners])
    return firsts, begins, np.minimum(begins + WINDOW, starts[owners + 1])


def common_terms(sequence: Ints, n_terms: int) -> Ints:
    """The terms seen often enough to get a vector, in ascending order."""
    seen = np.bincount(sequence, minlength=n_terms)
    commonest = np.argsort(-seen, kind="stable")[:_MOST_TERMS]
    return np.sort(commonest[seen[commonest] >= _LEAST_SEEN])


def term_directions(counts: sparse.sparray, idf: Floats, seed: int) -> tuple[Floats, Floats]:
    """V and Σ of the TF-IDF matrix of windows × terms. The rows of VΣ are the terms' vectors."""
    return main_directions(tf_idf(sparse.csr_array(counts), idf), RANK, seed)


def find_related(vectors: Floats, terms: Ints, idf: Floats, threads: int) -> Related:
    """Link the `terms` whose `vectors` are close: gain = (cos − .6) / .4 · min(1, idfⱼ / idfᵢ)."""
    vectors = unit_rows(vectors)

    def close_pairs(part: slice) -> tuple[Ints, Ints, Floats]:
        # Cosines are symmetric, so each block looks only at itself and what follows.
        rows, columns, cosines = _above(vectors[part] @ vectors[part.start :].T, _LEAST_COSINE)
        return rows + part.start, columns + part.start, cosines

    found = list(map_threads(close_pairs, blocks(len(terms), 256) or [slice(0, 0)], threads))
    rows, columns, cosines = (np.concatenate(each) for each in zip(*found, strict=True))
    sources, targets = terms[np.append(rows, columns)], terms[np.append(columns, rows)]
    gains = np.minimum(1, (np.tile(cosines, 2) - _LEAST_COSINE) / (1 - _LEAST_COSINE))
    gains *= np.minimum(1, idf[targets] / idf[sources])
    links = sparse.csr_array((gains, (sources, targets)), shape=(len(idf), len(idf)))
    return Related(*_best_of_rows(links.indptr, links.indices, links.data, _MOST_RELATED))


@kernel
def _above(cosines: Floats, least: float) -> tuple[Ints, Ints, Floats]:
    """The entries to the right of the diagonal that exceed `least`."""
    found = [
        (row, column)
        for row in range(cosines.shape[0])
        for column in range(row + 1, cosines.shape[1])
        if cosines[row, column] > least
    ]
    return (
        np.array([row for row, _ in found], np.int32),
        np.array([column for _, column in found], np.int32),
        np.array([cosines[row, column] for row, column in found], np.float32),
    )


@kernel
def _best_of_rows(
    starts: Ints, columns: Ints, values: Floats, most: int
) -> tuple[Ints, Ints, Floats]:
    kept_starts = np.zeros(len(starts), np.int64)
    kept_starts[1:] = np.cumsum(np.minimum(starts[1:] - starts[:-1], most))
    kept = np.empty(kept_starts[-1], np.int64)
    for row in range(len(starts) - 1):
        order = np.argsort(-values[starts[row] : starts[row + 1]], kind="mergesort")
        kept[kept_starts[row] : kept_starts[row + 1]] = starts[row] + order[:most]
    return kept_starts, columns[kept].astype(np.int32), values[kept].astype(np.float32)

"""What a corpus says about its own terms: their vectors, and which stand in for which."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, blocks, main_directions, map_threads, unit_rows
from gistmap.text.terms import tf_idf

WINDOW = 200
STRIDE = 100
RANK = 128
# With few windows for the rank, any two words of one window get the same vector.
WINDOWS_FOR_RELATED = 400
_PLENTY_OF_WINDOWS = 4000
_MOST_TERMS = 30_000
_LEAST_COSINE = 0.6
_LEAST_GAIN = 0.25
_MOST_RELATED = 4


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


def sample_of_windows(n_windows: int, n_documents: int) -> slice:
    """The windows to learn from. In long documents, half of them hold nearly all the text."""
    return slice(None, None, 2 if n_windows > max(_PLENTY_OF_WINDOWS, 4 * n_documents) else 1)


def common_terms(in_windows: sparse.csc_array) -> Ints:
    """The terms seen widely enough to get a vector, in ascending order."""
    spread = np.diff(in_windows.indptr)
    count = in_windows.shape[0]
    least = np.clip(count // 500, 4, 10) if count >= WINDOWS_FOR_RELATED else 1
    commonest = np.argsort(-spread, kind="stable")[:_MOST_TERMS]
    return np.sort(commonest[spread[commonest] >= least])


def term_directions(counts: sparse.sparray, idf: Floats, seed: int) -> tuple[Floats, Floats]:
    """V and Σ of the TF-IDF matrix of windows × terms. The rows of VΣ are the terms' vectors."""
    return main_directions(tf_idf(sparse.csr_array(counts), idf), RANK, seed)


def find_related(vectors: Floats, terms: Ints, idf: Floats, threads: int) -> Related:
    """Link the `terms` whose `vectors` are close: gain = (cos − .6) / .4 · min(1, idfⱼ / idfᵢ)."""
    vectors = unit_rows(vectors)
    useful = _LEAST_COSINE + _LEAST_GAIN * (1 - _LEAST_COSINE)

    def close_pairs(part: slice) -> tuple[Ints, Ints, Floats]:
        # Cosines are symmetric, so each block looks only at itself and what follows.
        cosines = vectors[part] @ vectors[part.start :].T
        rows, columns = np.divmod(np.flatnonzero(cosines > useful), cosines.shape[1] or 1)
        rows, columns = rows[rows < columns], columns[rows < columns]
        return rows + part.start, columns + part.start, cosines[rows, columns]

    found = list(map_threads(close_pairs, blocks(len(terms), 256) or [slice(0, 0)], threads))
    rows, columns, cosines = (np.concatenate(each) for each in zip(*found, strict=True))
    sources, targets = terms[np.append(rows, columns)], terms[np.append(columns, rows)]
    gains = np.minimum(1, (np.tile(cosines, 2) - _LEAST_COSINE) / (1 - _LEAST_COSINE))
    gains *= np.minimum(1, idf[targets] / idf[sources])

    # Gains lie in (0, 1], so this one key sorts by source, then by descending gain.
    order = np.argsort(2.0 * sources - gains.astype(np.float64), kind="stable")
    counts = np.bincount(sources, minlength=len(idf))
    ranks = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    kept = order[(ranks < _MOST_RELATED) & (gains[order] > _LEAST_GAIN)]
    starts = np.concatenate([[0], np.bincount(sources[kept], minlength=len(idf)).cumsum()])
    return Related(starts, targets[kept].astype(np.int32), gains[kept])

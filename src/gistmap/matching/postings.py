"""For each term, the units that hold it. A unit is a document, a window or a passage."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, kernel

_SATURATION = 2.0
_LENGTH_SHARE = 0.9


class Postings(NamedTuple):
    """Term `t` is in `units[starts[t]:starts[t + 1]]`, which ascend, with these capacities."""

    starts: Ints
    units: Ints
    capacities: Floats


def count_terms(terms: Ints, begins: Ints, ends: Ints, n_terms: int) -> sparse.csc_array:
    """A units × terms matrix of counts, where unit `u` is `terms[begins[u]:ends[u]]`."""
    return sparse.csc_array(_count(terms, begins, ends, n_terms), shape=(len(begins), n_terms))


def as_postings(counts: sparse.csc_array) -> Postings:
    """Turn counts into capacities: tf / (tf + 2·(.1 + .9·length / mean length))."""
    lengths = np.bincount(counts.indices, counts.data, counts.shape[0])
    half = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * lengths / (lengths.mean() or 1))
    return Postings(
        counts.indptr.astype(np.int64),
        counts.indices.astype(np.int32),
        counts.data / (counts.data + half.astype(np.float32)[counts.indices]),
    )


def rarity(frequency: Ints, total: int) -> Floats:
    return np.log1p((total - frequency + 0.5) / (frequency + 0.5)).astype(np.float32)


@kernel
def _count(terms: Ints, begins: Ints, ends: Ints, n_terms: int) -> tuple[Floats, Ints, Ints]:
    starts = np.zeros(n_terms + 1, np.int64)
    latest = np.full(n_terms, -1, np.int32)
    for unit in range(len(begins)):
        for term in terms[begins[unit] : ends[unit]]:
            starts[term + 1] += latest[term] != unit
            latest[term] = unit
    starts = np.cumsum(starts)

    counts, units = np.zeros(starts[-1], np.float32), np.empty(starts[-1], np.int32)
    entries = starts[:-1] - 1
    latest[:] = -1
    for unit in range(len(begins)):
        for term in terms[begins[unit] : ends[unit]]:
            entries[term] += latest[term] != unit
            latest[term] = units[entries[term]] = unit
            counts[entries[term]] += 1
    return counts, units, starts

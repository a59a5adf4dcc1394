"""For each term, the units that hold it. A unit is a document, a window or a passage."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, kernel

_SATURATION = 2.0
_LENGTH_SHARE = 0.9


class Postings(NamedTuple):
    """Term `t` is in `units[starts[t]:starts[t + 1]]`, in order, with its BM25 `weights`."""

    starts: Ints
    units: Ints
    weights: Floats


def count_terms(terms: Ints, begins: Ints, ends: Ints, n_terms: int) -> sparse.csc_array:
    """A units × terms matrix of counts, where unit `u` is `terms[begins[u]:ends[u]]`."""
    starts = np.concatenate([[0], _frequencies(terms, begins, ends, n_terms).cumsum()])
    counts, units = np.zeros(starts[-1], np.float32), np.full(starts[-1], -1, np.int32)
    _fill(terms, begins, ends, starts[:-1].copy(), units, counts)
    return sparse.csc_array((counts, units, starts), shape=(len(begins), n_terms))


def as_postings(counts: sparse.csc_array) -> Postings:
    """Turn counts into BM25 term weights: tf / (tf + 2·(.1 + .9·length / mean length))."""
    lengths = np.bincount(counts.indices, counts.data, counts.shape[0])
    half = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * lengths / (lengths.mean() or 1))
    return Postings(
        counts.indptr.astype(np.int64),
        counts.indices.astype(np.int32),
        counts.data / (counts.data + half.astype(np.float32)[counts.indices]),
    )


@kernel
def _frequencies(terms: Ints, begins: Ints, ends: Ints, n_terms: int) -> Ints:
    frequencies, seen_until = np.zeros(n_terms, np.int64), np.zeros(n_terms, np.int64)
    for unit in range(len(begins)):
        for position in range(begins[unit], ends[unit]):
            frequencies[terms[position]] += seen_until[terms[position]] <= unit
            seen_until[terms[position]] = unit + 1
    return frequencies


@kernel
def _fill(
    terms: Ints, begins: Ints, ends: Ints, entries: Ints, units: Ints, counts: Floats
) -> None:
    """`entries` starts at each term's first entry, and moves on as new units come."""
    for unit in range(len(begins)):
        for position in range(begins[unit], ends[unit]):
            term = terms[position]
            entries[term] += 0 <= units[entries[term]] < unit
            units[entries[term]] = unit
            counts[entries[term]] += 1

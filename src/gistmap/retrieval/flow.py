"""The flow problem behind both matchers (Eq. 7 of the CGNet paper).

    maximise Σ fᵢⱼ·vᵢⱼ   subject to   Σⱼ fᵢⱼ ≤ supplyᵢ,   Σᵢ fᵢⱼ ≤ capacityⱼ,   f ≥ 0

Sources i are a text's terms, and targets j a document's. `cgnet.simplex` solves one pair.
`greedy_flow` comes close, for every document at once, when the edges are few.
"""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints, kernel
from gistmap.retrieval.postings import Postings


class Edges(NamedTuple):
    """The pairs (i, j) that are worth vᵢⱼ > 0, in the order to fill them.

    Text `t` has the edges `firsts[t]` to `firsts[t + 1]` − 1, and a source's edges are adjacent.
    Edges of one text into one target have the first of them as their leader; a lone edge has −1.
    """

    firsts: Ints
    sources: Ints
    targets: Ints
    values: Floats
    leaders: Ints


class Contributions(NamedTuple):
    """What each unit and each edge earned in some problems, one problem after another."""

    by_unit: Floats
    unit_firsts: Ints
    by_edge: Floats
    edge_firsts: Ints


def as_edges(texts: Ints, sources: Ints, targets: Ints, values: Floats, n_texts: int) -> Edges:
    """Edges from their columns, which go by text."""
    keys = targets.astype(np.int64) * n_texts + texts
    _, firsts, groups, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    return Edges(
        texts.searchsorted(np.arange(n_texts + 1)),
        sources.astype(np.int64),
        targets.astype(np.int64),
        values.astype(np.float64),
        np.where(sizes > 1, firsts, -1)[groups],
    )


def greedy_flow(
    edges: Edges, postings: Postings, texts: Ints, begins: Ints, ends: Ints
) -> Contributions:
    """Fill each edge in turn as far as it goes. Supplies are 1.

    Problem `p` holds `texts[p]` against each of the units `begins[p]` to `ends[p]` − 1.
    """
    unit_firsts = starts_of(ends - begins)
    edge_firsts = starts_of(edges.firsts[texts + 1] - edges.firsts[texts])
    contributions = Contributions(
        np.zeros(unit_firsts[-1]), unit_firsts, np.zeros(edge_firsts[-1]), edge_firsts
    )
    _solve(edges, postings, texts.astype(np.int64), begins.astype(np.int64), contributions)
    return contributions


def starts_of(lengths: Ints) -> Ints:
    """Where each of some consecutive stretches starts, and then where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


# The kernels of this package keep to plain loops: each NumPy routine that Numba has to compile
# adds a second or more to a user's first run.
@kernel
def _solve(
    edges: Edges, postings: Postings, texts: Ints, begins: Ints, contributions: Contributions
) -> None:
    firsts, sources, targets, values, leaders = edges
    starts, units, capacities = postings
    for problem in range(len(texts)):
        first, last = firsts[texts[problem]], firsts[texts[problem] + 1]
        by_unit = contributions.by_unit[
            contributions.unit_firsts[problem] : contributions.unit_firsts[problem + 1]
        ]
        lowest, width = begins[problem], len(by_unit)
        # Edges into one target draw on the same capacities, so they share a stretch of `taken`.
        stretches, size = np.zeros(last - first, np.int64), 0
        for edge in range(first, last):
            if leaders[edge] == edge:
                stretches[edge - first] = size
                size += min(width, starts[targets[edge] + 1] - starts[targets[edge]])
        taken = np.zeros(size)
        # The n-th source fills each unit's level from n − 1 up to n, so none needs resetting.
        levels, full = np.zeros(width), 0.0
        for edge in range(first, last):
            full += edge == first or sources[edge] != sources[edge - 1]
            begin = _search(units, starts[targets[edge]], starts[targets[edge] + 1], lowest)
            end = _search(
                units, begin, min(begin + width, starts[targets[edge] + 1]), lowest + width
            )
            shared, value, sent = leaders[edge] >= 0, values[edge], 0.0
            shift = stretches[leaders[edge] - first] - begin if shared else 0
            # Unsigned positions spare Numba its check for negative ones.
            for entry in range(np.uint64(begin), np.uint64(end)):
                unit = np.uint64(units[entry] - lowest)
                level = max(levels[unit], full - 1)
                if shared:
                    slot = np.uint64(np.int64(entry) + shift)
                    amount = max(0.0, min(full - level, capacities[entry] - taken[slot]))
                    taken[slot] += amount
                else:
                    amount = min(full - level, capacities[entry])
                levels[unit] = level + amount
                by_unit[unit] += value * amount
                sent += amount
            contributions.by_edge[contributions.edge_firsts[problem] + edge - first] = value * sent


@kernel
def held_share(edges: Edges, postings: Postings, texts: Ints, among: Ints) -> Floats:
    """For each text and its unit: the worth of the sources whose first target the unit has."""
    firsts, sources, targets, values, _ = edges
    starts, units, _ = postings
    held = np.zeros(len(texts))
    for match in range(len(texts)):
        for edge in range(firsts[texts[match]], firsts[texts[match] + 1]):
            if edge == firsts[texts[match]] or sources[edge] != sources[edge - 1]:
                end = starts[targets[edge] + 1]
                entry = _search(units, starts[targets[edge]], end, among[match])
                if entry < end and units[entry] == among[match]:
                    held[match] += values[edge]
    return held


@kernel
def _search(units: Ints, begin: int, end: int, unit: int) -> int:
    """The first position in the range whose unit is `unit` or above."""
    while begin < end:
        middle = (begin + end) // 2
        if units[middle] < unit:
            begin = middle + 1
        else:
            end = middle
    return begin

"""The flow problem behind both matchers (Eq. 7 of the CGNet paper).

    maximise Σ fᵢⱼ·vᵢⱼ   subject to   Σⱼ fᵢⱼ ≤ supplyᵢ,   Σᵢ fᵢⱼ ≤ capacityⱼ,   f ≥ 0

Sources i are a text's terms, and targets j a document's. `exact_flow` solves one pair.
`greedy_flow` comes close, for every document at once, when the edges are few.
"""

from typing import NamedTuple

import numpy as np

from gistmap.matching.postings import Postings
from gistmap.numerics import Floats, Ints, kernel


class Edges(NamedTuple):
    """The pairs (i, j) that are worth vᵢⱼ > 0, in the order to fill them.

    A source's edges are adjacent. `leaders` holds, for each edge, the first into the same target.
    """

    sources: Ints
    targets: Ints
    values: Floats
    leaders: Ints


# The kernels of this package keep to plain loops: each NumPy routine that Numba has to compile
# adds a second or more to a user's first run.
@kernel
def greedy_flow(edges: Edges, postings: Postings, first: int, last: int) -> tuple[Floats, Floats]:
    """Fill each edge in turn as far as it goes, in units `first` to `last` − 1. Supplies are 1.

    Returns what each unit earns, and what each edge earns over all of those units.
    """
    sources, targets, values, leaders = edges
    starts, units, capacities = postings
    # Edges into one target draw on the same capacities, so they share a stretch of `taken`.
    begins, stretches, size = np.zeros(len(targets), np.int64), np.zeros(len(targets), np.int64), 0
    for edge in range(len(targets)):
        if leaders[edge] == edge:
            begin, end = starts[targets[edge]], starts[targets[edge] + 1]
            begins[edge] = _first_from(units, begin, end, first) if first else begin
            stretches[edge] = size
            size += min(end - begins[edge], last - first)

    by_unit, by_edge, taken = np.zeros(last - first), np.zeros(len(targets)), np.zeros(size)
    sent, sender = np.zeros(last - first), np.zeros(last - first, np.int64)
    for edge in range(len(targets)):
        source, value, earned = sources[edge], values[edge], 0.0
        begin, stretch = begins[leaders[edge]], stretches[leaders[edge]]
        for step in range(starts[targets[edge] + 1] - begin):
            unit = units[begin + step] - first
            if unit >= last - first:
                break
            before = sent[unit] * (sender[unit] == source)
            amount = min(1 - before, capacities[begin + step] - taken[stretch + step])
            sender[unit], sent[unit] = source, before + amount
            taken[stretch + step] += amount
            by_unit[unit] += value * amount
            earned += value * amount
        by_edge[edge] = earned
    return by_unit, by_edge


@kernel
def _first_from(units: Ints, begin: int, end: int, unit: int) -> int:
    while begin < end:
        middle = (begin + end) // 2
        if units[middle] < unit:
            begin = middle + 1
        else:
            end = middle
    return begin


def exact_flow(values: Floats, supplies: Floats, capacities: Floats) -> Floats:
    """The best flow f, as a sources × targets array."""
    # Importing POT imports PyTorch wherever that is installed, so only CGNet pays for it.
    import ot

    rows, columns = values.shape
    if rows == 0 or columns == 0:
        return np.zeros(values.shape)
    # A free source and a free target take up the slack, which makes this a transport problem.
    costs = np.full((rows + 1, columns + 1), float(values.max(initial=0)))
    costs[:rows, :columns] -= np.maximum(values, 0)
    given = np.append(supplies.astype(np.float64), capacities.sum(dtype=np.float64))
    wanted = np.append(capacities.astype(np.float64), supplies.sum(dtype=np.float64))
    flow = ot.emd(given, wanted, costs, numItermax=10**9, center_dual=False, check_marginals=False)
    return np.where(values > 0, flow[:rows, :columns], 0)

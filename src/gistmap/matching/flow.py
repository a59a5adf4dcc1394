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
    """The pairs (i, j) that are worth vᵢⱼ > 0, in the order to fill them. A source's are adjacent."""

    sources: Ints
    targets: Ints
    values: Floats


@kernel
def greedy_flow(edges: Edges, postings: Postings, first: int, last: int) -> tuple[Floats, Floats]:
    """Fill each edge in turn as far as it goes, in units `first` to `last` − 1. Supplies are 1.

    Returns what each unit earns, and what each edge earns over all of those units.
    """
    sources, targets, values = edges
    starts, units, capacities = postings
    by_unit, by_edge = np.zeros(last - first), np.zeros(len(targets))
    begins, ends = starts[targets], starts[targets + 1]
    for edge in range(len(targets)):
        holders = units[begins[edge] : ends[edge]]
        if len(holders) and holders[-1] >= last:
            ends[edge] = begins[edge] + np.searchsorted(holders, last)
        if len(holders) and holders[0] < first:
            begins[edge] += np.searchsorted(holders, first)

    # Edges into one target draw on the same capacities, so they share a stretch of `taken`.
    stretches, size, previous = np.empty(len(targets), np.int64), 0, -1
    for edge in np.argsort(targets):
        if previous >= 0 and targets[edge] == targets[previous]:
            stretches[edge] = stretches[previous]
        else:
            stretches[edge] = size
            size += ends[edge] - begins[edge]
        previous = edge
    taken = np.zeros(size, np.float32)

    sent, sender = np.zeros(last - first, np.float32), np.full(last - first, -1, np.int32)
    for edge in range(len(targets)):
        source, value, earned = sources[edge], values[edge], 0.0
        shift = stretches[edge] - begins[edge]
        for entry in range(begins[edge], ends[edge]):
            unit = units[entry] - first
            before = sent[unit] if sender[unit] == source else np.float32(0)
            amount = min(np.float32(1) - before, capacities[entry] - taken[entry + shift])
            sender[unit], sent[unit] = source, before + amount
            taken[entry + shift] += amount
            by_unit[unit] += value * amount
            earned += value * amount
        by_edge[edge] = earned
    return by_unit, by_edge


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

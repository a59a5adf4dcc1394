"""The exact solution of the flow problem in Eq. 7.

    maximise Σ fᵢⱼ·vᵢⱼ   subject to   Σⱼ fᵢⱼ ≤ supplyᵢ,   Σᵢ fᵢⱼ ≤ capacityⱼ,   f ≥ 0

Each target starts at the source that values it most, after that source's price. An overloaded
source then hands targets on along the cheapest chain of sources that ends at one with room, and
prices rise so that every target stays with its best source. Once loads balance, that proves the
flow optimal. The search runs over the sources alone, which is why few of them make it quick.
"""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import Bools, Floats, Ints, kernel

_ROUNDING = 1e-13
# Far more than any problem needs, so that no rounding can make the search endless.
_MOVES_A_TARGET = 100
_GUESS_ROUNDS = 5
_GUESS_EPSILON = 0.03


class _Holdings(NamedTuple):
    """Source i holds `targets[i, :counts[i]]`. Of those, `cheapest[i, k]` loses the least value,
    `losses[i, k]`, by moving to source k."""

    targets: Ints
    counts: Ints
    cheapest: Ints
    losses: Floats


def best_flow(values: Floats, supplies: Floats, capacities: Floats) -> Floats:
    """Sources × targets, for values of at most 1 and positive supplies and capacities."""
    rows, columns = values.shape
    if rows > columns:
        return best_flow(values.T, capacities, supplies).T
    if rows == 0:
        return np.zeros(values.shape)
    # A worthless source or target takes up the difference between the two sides.
    total, spare = supplies.sum(), supplies.sum() - capacities.sum()
    supplies = np.append(supplies, [-spare] if -spare > _ROUNDING * total else [])
    capacities = np.append(capacities, [spare] if spare > _ROUNDING * total else [])
    worth = np.zeros((len(capacities), len(supplies)))
    worth[:columns, :rows] = np.maximum(values.T, 0)

    prices = _guess_prices(worth, supplies, capacities)
    owners = (worth - prices).argmax(axis=1)
    flow = np.zeros(worth.shape)
    flow[np.arange(len(owners)), owners] = capacities
    square = (len(supplies), len(supplies))
    targets, counts = np.empty(worth.shape[::-1], np.int64), np.zeros(len(supplies), np.int64)
    holdings = _Holdings(targets, counts, np.full(square, -1), np.full(square, np.inf))
    excess = flow.sum(axis=0) - supplies
    if not _balance(worth, flow, owners, excess, prices, holdings, _ROUNDING * total):
        raise RuntimeError("The search for the best flow didn't end.")
    return np.where(values > 0, flow[:columns, :rows].T, 0)


def _guess_prices(worth: Floats, supplies: Floats, capacities: Floats) -> Floats:
    """Any prices lead to the optimum. A few rounds of Sinkhorn's save two thirds of the moves."""
    gibbs, scales = np.exp(worth / _GUESS_EPSILON), np.ones(len(supplies))
    for _ in range(_GUESS_ROUNDS):
        scales = supplies / ((capacities / (gibbs @ scales)) @ gibbs)
    return -_GUESS_EPSILON * np.log(scales)


@kernel
def _balance(
    worth: Floats,
    flow: Floats,
    owners: Ints,
    excess: Floats,
    prices: Floats,
    holdings: _Holdings,
    rounding: float,
) -> bool:
    """Change `flow` (targets × sources) until no source has an excess, or give up."""
    for target in range(len(owners)):
        _take(worth, holdings, owners[target], target)
    size, moves_left = len(excess), _MOVES_A_TARGET * len(owners)
    costs, before, reached = np.zeros(size), np.zeros(size, np.int64), np.zeros(size, np.bool_)
    for start in range(size):
        while excess[start] > rounding:
            end = _find_room(start, excess, prices, holdings.losses, costs, before, reached)
            if end < 0:
                break
            moves_left -= 1
            if moves_left < 0:
                return False
            amount, taker = min(excess[start], -excess[end]), end
            while taker != start:
                giver = before[taker]
                amount, taker = min(amount, flow[holdings.cheapest[giver, taker], giver]), giver
            excess[start] -= amount
            excess[end] += amount
            taker = end
            while taker != start:
                giver = before[taker]
                target = holdings.cheapest[giver, taker]
                if flow[target, taker] == 0:
                    _take(worth, holdings, taker, target)
                flow[target, taker] += amount
                flow[target, giver] -= amount
                if flow[target, giver] == 0:
                    _give_up(worth, holdings, giver, target)
                taker = giver
    return True


@kernel
def _find_room(
    start: int,
    excess: Floats,
    prices: Floats,
    losses: Floats,
    costs: Floats,
    before: Ints,
    reached: Bools,
) -> int:
    """Dijkstra's search for the nearest source with room, or −1 if the excess is mere rounding.

    Writes the way back into `before`, and raises the prices of the full sources that it passed.
    """
    for source in range(len(excess)):
        costs[source], reached[source] = np.inf, False
    costs[start], current = 0, start
    while excess[current] >= 0:
        reached[current] = True
        nearest, least, so_far = -1, np.inf, costs[current] - prices[current]
        for source in range(len(excess)):
            if not reached[source]:
                cost = so_far + losses[current, source] + prices[source]
                # Rounding alone mustn't choose a detour. Handing one target on twice costs the
                # same, but moves only the middle source's share, which may be next to nothing.
                if cost < costs[source] - _ROUNDING:
                    costs[source], before[source] = cost, current
                if costs[source] < least:
                    nearest, least = source, costs[source]
        if nearest < 0:
            return -1
        current = nearest
    for source in range(len(excess)):
        if reached[source]:
            prices[source] += costs[current] - costs[source]
    return current


@kernel
def _take(worth: Floats, holdings: _Holdings, source: int, target: int) -> None:
    targets, counts, cheapest, losses = holdings
    targets[source, counts[source]] = target
    counts[source] += 1
    for other in range(len(counts)):
        loss = worth[target, source] - worth[target, other]
        if loss < losses[source, other]:
            cheapest[source, other], losses[source, other] = target, loss


@kernel
def _give_up(worth: Floats, holdings: _Holdings, source: int, target: int) -> None:
    targets, counts, cheapest, losses = holdings
    counts[source] -= 1
    for place in range(counts[source]):
        if targets[source, place] == target:
            targets[source, place] = targets[source, counts[source]]
    for other in range(len(counts)):
        if cheapest[source, other] == target:
            best, least = -1, np.inf
            for place in range(counts[source]):
                held = targets[source, place]
                if worth[held, source] - worth[held, other] < least:
                    best, least = held, worth[held, source] - worth[held, other]
            cheapest[source, other], losses[source, other] = best, least

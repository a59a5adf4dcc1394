"""The exact flow of `matching.flow` for one pair of texts, by the network simplex method.

Besides the sources and the targets there is a root, which takes unused supply and fills unused
capacity, at no value. The flow always lies on a spanning tree, at first the star around the root.
Each node has a price: 0 for the root, and such that the two ends of a tree arc add up to its value.
An arc that is worth more than its ends' prices enters the tree, and pushes flow round the cycle
that it closes until another arc runs empty and leaves. When no such arc is left, the prices prove
the flow optimal.
"""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints, kernel

# A smaller gain than this, in units of the largest value, may be mere rounding.
_ROUNDING = 1e-12


class _Tree(NamedTuple):
    """By node: the sources, then the targets, then the root.

    `flows` and `values` are those of the arc between a node and its parent. That arc points up
    from a source, and down to a target. A node's children are a doubly linked list, ended by −1.
    """

    parents: Ints
    depths: Ints
    first_children: Ints
    next_siblings: Ints
    previous_siblings: Ints
    flows: Floats
    values: Floats
    prices: Floats


def exact_flow(values: Floats, supplies: Floats, capacities: Floats) -> Floats:
    """The best flow, as a sources × targets array. Supplies and capacities are positive."""
    rows, columns = values.shape
    if rows > columns:
        # The best of a long row of arcs gains more, which saves pivots.
        return exact_flow(values.T, capacities, supplies).T
    root = rows + columns
    flows = np.concatenate([supplies, capacities, [0]], dtype=np.float64)
    tree = _Tree._make([*np.full((5, root + 1), -1, np.int32), flows, *np.zeros((2, root + 1))])
    tolerance = _ROUNDING * float(values.max(initial=0))
    _solve(np.ascontiguousarray(values, np.float64), tree, tolerance)
    nodes = np.flatnonzero((tree.parents[:root] != root) & (tree.values[:root] > 0))
    sources, targets = np.sort([nodes, tree.parents[nodes]], axis=0)
    flow = np.zeros(values.shape)
    flow[sources, targets - rows] = flows[nodes]
    return flow


@kernel
def _solve(values: Floats, tree: _Tree, tolerance: float) -> None:
    """Go through the sources in turn, and let the best arc of each enter."""
    rows, columns = values.shape
    root, prices = rows + columns, tree.prices
    for node in range(root):
        _attach(tree, node, root)
        tree.depths[node] = 0
    target_prices, worthless = prices[rows:root], np.zeros(columns)
    row = fruitless = 0
    while fruitless <= rows:
        # The root takes its turn after the last source, and is each source's further target.
        tail = row if row < rows else root
        worth, price = values[row] if row < rows else worthless, prices[tail]
        best, head, value = -price, root, 0.0
        for column in range(columns):
            gain = worth[column] - target_prices[column] - price
            if gain > best:
                best, head, value = gain, rows + column, worth[column]
        if best > tolerance:
            _pivot(tree, rows, tail, head, value)
            fruitless = 0
        else:
            fruitless += 1
        row = row + 1 if row < rows else 0


@kernel
def _pivot(tree: _Tree, sources: int, tail: int, head: int, value: float) -> None:
    """Let the arc from `tail` to `head` enter the tree."""
    parents, depths, flows, values = tree.parents, tree.depths, tree.flows, tree.values
    # Flow runs down from the cycle's apex to the tail, and up from the head. Of the arcs that
    # run empty first, the last on that way leaves, which rules out cycling (Cunningham's rule).
    down, up, down_least, up_least, down_leaving, up_leaving = tail, head, np.inf, np.inf, -1, -1
    while down != up:
        if depths[down] >= depths[up]:
            if down < sources and flows[down] < down_least:
                down_least, down_leaving = flows[down], down
            down = parents[down]
        else:
            if up >= sources and flows[up] <= up_least:
                up_least, up_leaving = flows[up], up
            up = parents[up]
    apex, amount = up, min(down_least, up_least)
    for node, change in ((tail, -amount), (head, amount)):
        while node != apex:
            flows[node] += change if node < sources else -change
            node = parents[node]

    # The subtree that is cut off now hangs from the new arc, so the path between turns round.
    top, parent, leaving = (
        (head, tail, up_leaving) if up_least <= down_least else (tail, head, down_leaving)
    )
    node = top
    while parent != leaving:
        above = parents[node]
        _detach(tree, node)
        _attach(tree, node, parent)
        flows[node], amount = amount, flows[node]
        values[node], value = value, values[node]
        parent, node = node, above
    _reprice(tree, top)


@kernel
def _reprice(tree: _Tree, top: int) -> None:
    """Set the depths and prices of a subtree, parents first."""
    parents, depths, first_children, next_siblings, _, _, values, prices = tree
    node = top
    while True:
        depths[node] = depths[parents[node]] + 1
        prices[node] = values[node] - prices[parents[node]]
        if first_children[node] >= 0:
            node = first_children[node]
            continue
        while node != top and next_siblings[node] < 0:
            node = parents[node]
        if node == top:
            return
        node = next_siblings[node]


@kernel
def _attach(tree: _Tree, node: int, parent: int) -> None:
    after = tree.first_children[parent]
    tree.parents[node], tree.first_children[parent] = parent, node
    tree.previous_siblings[node], tree.next_siblings[node] = -1, after
    if after >= 0:
        tree.previous_siblings[after] = node


@kernel
def _detach(tree: _Tree, node: int) -> None:
    before, after = tree.previous_siblings[node], tree.next_siblings[node]
    if before >= 0:
        tree.next_siblings[before] = after
    else:
        tree.first_children[tree.parents[node]] = after
    if after >= 0:
        tree.previous_siblings[after] = before

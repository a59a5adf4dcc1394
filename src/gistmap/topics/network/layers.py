"""Small pieces that the encoder, the decoder and the losses share."""

from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from gistmap.numerics import Floats, Ints

Weights = dict[str, Floats]

VARIANCE_FLOOR = 1e-5
# Past this, softplus is a straight line, and the exponential would slow down on subnormal numbers.
_BEND = 30


def xavier(rows: int, columns: int, random: np.random.Generator, dtype: DTypeLike) -> Floats:
    bound = np.sqrt(6 / (rows + columns))
    return random.uniform(-bound, bound, (rows, columns)).astype(dtype)


def softplus(values: Floats) -> tuple[Floats, Floats]:
    """ln(1 + eˣ), and its slope."""
    slope = np.exp(values.clip(-_BEND, _BEND))
    result = np.maximum(np.log1p(slope), values)
    slope /= slope + 1
    return result, slope


def row_dots(left: Floats, right: Floats) -> Floats:
    return cast(Floats, np.einsum("ij,ij->i", left, right))


def column_dots(left: Floats, right: Floats) -> Floats:
    return cast(Floats, np.einsum("ij,ij->j", left, right))


def group_sums(rows: Floats, groups: Ints, count: int) -> Floats:
    """Add up the rows of each group. `groups` numbers each row's group, below `count`."""
    if count * rows.shape[1] <= 100 * 100:
        # For narrow rows, a dense product costs less than setting up a sparse one.
        members = np.zeros((count, len(rows)), rows.dtype)
        members[groups, np.arange(len(rows))] = 1
        return members @ rows
    from scipy import sparse

    ones, starts = np.ones(len(rows), rows.dtype), np.arange(len(rows) + 1)
    return cast(Floats, sparse.csc_array((ones, groups, starts), (count, len(rows))) @ rows)


def softmax_backward(shares: Floats, gradient: Floats) -> Floats:
    """Carry a gradient from `shares = softmax(scores)` back to the scores."""
    return shares * (gradient - row_dots(shares, gradient)[:, None])

"""Small pieces that the encoder, the decoder and the losses share."""

import numpy as np
from numpy.typing import DTypeLike

from gistmap.numerics import Floats, row_dots

Weights = dict[str, Floats]

VARIANCE_FLOOR = 1e-5
# Past this, softplus is a straight line, and the exponential would slow down on subnormal numbers.
_BEND = 30


def xavier(rows: int, columns: int, random: np.random.Generator, dtype: DTypeLike) -> Floats:
    bound = np.sqrt(6 / (rows + columns))
    return random.uniform(-bound, bound, (rows, columns)).astype(dtype)


def softplus(values: Floats) -> tuple[Floats, Floats]:
    """ln(1 + eˣ), and its slope."""
    slope = values.clip(-_BEND, _BEND)
    np.exp(slope, out=slope)
    result = slope + 1
    slope /= result
    # log1p would keep more digits of a result near zero, but takes six times as long.
    np.log(result, out=result)
    return np.maximum(result, values, out=result), slope


def softmax_backward(shares: Floats, gradient: Floats) -> Floats:
    """Carry a gradient from `shares = softmax(scores)` back to the scores."""
    return shares * (gradient - row_dots(shares, gradient)[:, None])

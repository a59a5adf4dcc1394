"""The Adam optimiser (Kingma and Ba, 2014), with the usual constants."""

from collections.abc import Mapping

import numpy as np

from gistmap.numerics import Floats, kernel

_MEAN_DECAY = 0.9
_SQUARE_DECAY = 0.999
_FLOOR = 1e-8


class Adam:
    """Moves `weights` in place. `rate` may be changed between steps."""

    def __init__(self, weights: Mapping[str, Floats], rate: float) -> None:
        self.rate = rate
        self._weights = weights
        self._moments: dict[str, tuple[Floats, Floats]] = {}
        self._steps = 0

    def step(self, gradients: Mapping[str, Floats]) -> None:
        self._steps += 1
        # Both moments are kept as plain decayed sums. Their scales and bias corrections go into
        # the step size and the floor, which saves passes over the arrays.
        mean_scale = (1 - _MEAN_DECAY) / (1 - _MEAN_DECAY**self._steps)
        root_scale = ((1 - _SQUARE_DECAY) / (1 - _SQUARE_DECAY**self._steps)) ** 0.5
        size, floor = self.rate * mean_scale / root_scale, _FLOOR / root_scale
        for name, gradient in gradients.items():
            weight = self._weights[name]
            flat = weight.ravel()
            if name not in self._moments:
                self._moments[name] = np.zeros_like(flat), np.zeros_like(flat)
            constants = np.array([_MEAN_DECAY, _SQUARE_DECAY, size, floor], weight.dtype)
            _update(flat, gradient.ravel(), *self._moments[name], constants)
            if not weight.flags.c_contiguous:
                weight[...] = flat.reshape(weight.shape)


@kernel
def _update(
    weight: Floats, gradient: Floats, total: Floats, squares: Floats, constants: Floats
) -> None:
    mean_decay, square_decay, size, floor = constants
    for i in range(len(weight)):
        total[i] = mean_decay * total[i] + gradient[i]
        squares[i] = square_decay * squares[i] + gradient[i] * gradient[i]
        # Unlike `/`, np.divide has no check for zero, so the loop can use vector instructions.
        weight[i] -= size * np.divide(total[i], np.sqrt(squares[i]) + floor)

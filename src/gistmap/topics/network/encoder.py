"""The network that turns a text's counts or sentence vector into its representation h."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from gistmap.io.store import Arrays
from gistmap.numerics import Floats, Ints, blocks, column_dots, steady_product
from gistmap.topics.network.layers import VARIANCE_FLOOR, Weights, softplus, xavier

# A dense array or a SciPy CSR array, with one row a text.
Features = Any

_ROWS_AT_ONCE = 2048


class Trace(NamedTuple):
    """What `forward` leaves for `backward`."""

    inputs: list[Features]
    slopes: list[Floats]
    standardised: Floats | None = None
    scale: Floats | None = None


class Network:
    """Linear layers with softplus between them, then optionally a batch normalisation.

    `weights` is the whole state: `matrix0`, `bias0`, `matrix1` and so on. The normalisation's
    scale is frozen at 1, and the last bias is added after it, since it would cancel one added
    before. A network that normalises also holds the `mean` and `variance` that `infer` uses.
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._last = sum(name.startswith("matrix") for name in weights) - 1

    @classmethod
    def create(
        cls,
        sizes: Sequence[int],
        random: np.random.Generator,
        *,
        normalise: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> Self:
        """A network with Xavier's weights. `sizes` runs from the input's width to the output's."""
        weights: Weights = {}
        for layer, (rows, columns) in enumerate(pairwise(sizes)):
            weights[f"matrix{layer}"] = xavier(rows, columns, random, dtype)
            weights[f"bias{layer}"] = np.zeros(columns, dtype)
        if normalise:
            weights["mean"] = np.zeros(sizes[-1], dtype)
            weights["variance"] = np.ones(sizes[-1], dtype)
        return cls(weights)

    def pack(self) -> Arrays:
        return {f"network.{name}": array for name, array in self.weights.items()}

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        own = (name for name in arrays if name.startswith("network."))
        return cls({name.removeprefix("network."): np.array(arrays[name]) for name in own})

    def forward(self, batch: Features) -> tuple[Floats, Trace]:
        """The training pass: h, normalised by the batch's own statistics."""
        inputs, slopes = [batch], []
        for layer in range(self._last):
            values = inputs[-1] @ self.weights[f"matrix{layer}"]
            values += self.weights[f"bias{layer}"]
            values, slope = softplus(values)
            inputs.append(values)
            slopes.append(slope)
        values = inputs[-1] @ self.weights[f"matrix{self._last}"]
        bias = self.weights[f"bias{self._last}"]
        if "mean" not in self.weights:
            return values + bias, Trace(inputs, slopes)
        values -= values.mean(axis=0)
        scale = 1 / np.sqrt(column_dots(values, values) / len(values) + VARIANCE_FLOOR)
        values *= scale
        return values + bias, Trace(inputs, slopes, values, scale)

    def backward(self, trace: Trace, gradient: Floats) -> Weights:
        """Each weight's gradient, given the gradient at h."""
        shift = gradient.sum(axis=0)
        gradients = {f"bias{self._last}": shift}
        if trace.standardised is not None and trace.scale is not None:
            stretch = column_dots(gradient, trace.standardised)
            gradient = gradient - (shift + trace.standardised * stretch) / len(gradient)
            gradient *= trace.scale
        for layer in range(self._last, -1, -1):
            gradients[f"matrix{layer}"] = trace.inputs[layer].T @ gradient
            if layer:
                gradient = gradient @ self.weights[f"matrix{layer}"].T
                gradient *= trace.slopes[layer - 1]
                gradients[f"bias{layer - 1}"] = gradient.sum(axis=0)
        return gradients

    def calibrate(self, inputs: Features) -> None:
        """After training, fix the normalisation's statistics at those of all the inputs.

        A running average over the last batches would estimate the same figures, with noise and lag.
        """
        if "mean" in self.weights:
            values = self._last_product(inputs)
            self.weights["mean"] = values.mean(axis=0, dtype=np.float64).astype(values.dtype)
            self.weights["variance"] = values.var(axis=0, dtype=np.float64).astype(values.dtype)

    def infer(self, inputs: Features) -> Floats:
        """h for any number of rows. A row's result doesn't depend on the other rows."""
        values = self._last_product(inputs)
        if "mean" in self.weights:
            values -= self.weights["mean"]
            values /= np.sqrt(self.weights["variance"] + VARIANCE_FLOOR)
        values += self.weights[f"bias{self._last}"]
        return values

    def with_outputs(self, order: Ints) -> Self:
        """The same network, with its outputs in another order."""
        last = {f"matrix{self._last}", f"bias{self._last}", "mean", "variance"} & set(self.weights)
        moved = {name: np.ascontiguousarray(self.weights[name][..., order]) for name in last}
        return type(self)(self.weights | moved)

    def _last_product(self, inputs: Features) -> Floats:
        final = self.weights[f"matrix{self._last}"]
        products = np.empty((inputs.shape[0], final.shape[1]), final.dtype)
        for part in blocks(inputs.shape[0], _ROWS_AT_ONCE):
            values = inputs[part]
            for layer in range(self._last):
                values = _steady(values, self.weights[f"matrix{layer}"])
                values, _ = softplus(values + self.weights[f"bias{layer}"])
            products[part] = _steady(values, final)
        return products


def _steady(rows: Features, matrix: Floats) -> Any:
    # A sparse product already works through one row at a time.
    return steady_product(rows, matrix) if isinstance(rows, np.ndarray) else rows @ matrix

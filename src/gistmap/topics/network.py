"""TSCTM's encoder network and contrastive loss (Wu, Luu and Dong, EMNLP 2022), with gradients.

The default topic model trains them too. Each part keeps the dtype of its weights, and each loss
returns its value and its gradient at h. Call them under `serial_blas`, so that the thread count
can't change a result.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from gistmap import numerics
from gistmap.io.store import Arrays
from gistmap.numerics import Floats, Ints

# A dense array or a SciPy CSR array, with one row a text.
Features = Any

_ROWS_AT_ONCE = 2048
Weights = dict[str, Floats]

VARIANCE_FLOOR = 1e-5
# Past this, softplus is a straight line, and the exponential would slow down on subnormal numbers.
_BEND = 30
Ablation = Literal["traditional", "no-negatives", "no-positives", "no-contrast"]

# Keeps the logarithm finite for a row that has no negative in its batch.
_EMPTY_SUM = 1e-10
# The similarity matrix is worked through in strips that stay in the processor's cache.
_STRIP = 128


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
        scale = 1 / np.sqrt(numerics.column_dots(values, values) / len(values) + VARIANCE_FLOOR)
        values *= scale
        return values + bias, Trace(inputs, slopes, values, scale)

    def backward(self, trace: Trace, gradient: Floats) -> Weights:
        """Each weight's gradient, given the gradient at h."""
        shift = gradient.sum(axis=0)
        gradients = {f"bias{self._last}": shift}
        if trace.standardised is not None and trace.scale is not None:
            stretch = numerics.column_dots(gradient, trace.standardised)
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
        for part in numerics.blocks(inputs.shape[0], _ROWS_AT_ONCE):
            values = inputs[part]
            for layer in range(self._last):
                values = _steady(values, self.weights[f"matrix{layer}"])
                values, _ = softplus(values + self.weights[f"bias{layer}"])
            products[part] = _steady(values, final)
        return products


def _steady(rows: Features, matrix: Floats) -> Any:
    # A sparse product already works through one row at a time.
    return numerics.steady_product(rows, matrix) if isinstance(rows, np.ndarray) else rows @ matrix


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
    return shares * (gradient - numerics.row_dots(shares, gradient)[:, None])


def contrastive_loss(
    h: Floats,
    codes: Ints,
    *,
    temperature: float,
    original_weight: float = 0.0,
    ablation: Ablation | None = None,
) -> tuple[float, Floats]:
    """The topic-semantic contrastive loss: Eq. 5, or Eq. 8 when there are views.

    `codes` has one entry for each of the batch's B texts. `h` holds their B rows, then B more for
    each augmented view, in the same order. Views take their original's code. With g = cos / τ and
    Dᵢ = Σ exp g(i, j) over the rows j of another code, row i costs

        Eq. 5:  ln Dᵢ − mean g(i, rows of its code, itself included)
        Eq. 8:  ln Dᵢ − mean g(i, its other views)
                + `original_weight` · (ln Dᵢ − mean g(i, other rows of its code))

    The loss is the sum over rows, divided by B. The ablations drop ln D, the means or both, or
    ("traditional") ignore the codes: only views are positives, and D holds every other row.
    """
    if ablation == "no-contrast":
        return 0.0, np.zeros_like(h)
    n_texts, n_views = len(codes), len(h) // len(codes)
    lengths = np.maximum(np.sqrt(numerics.row_dots(h, h)), 1e-12)[:, None]
    units = h / lengths
    texts, topics = np.tile(np.arange(n_texts), n_views), np.tile(codes, n_views)
    positives: list[tuple[Ints, float]]
    if ablation == "traditional":
        positives, topics = [(texts, 1.0)], np.arange(len(h))
    elif n_views == 1:
        positives = [(topics, 1.0)]
    else:
        positives = [(texts, 1.0), (topics, original_weight)]

    loss, gradient = 0.0, np.zeros_like(h)
    if ablation != "no-positives":
        for groups, weight in positives:
            closeness, slope = _closeness(units, groups, with_self=n_views == 1)
            loss -= weight / temperature * closeness
            gradient -= weight / temperature * slope
    if ablation != "no-negatives":
        weight = sum(weight for _, weight in positives)
        negatives, slope = _negatives_term(units, topics, temperature)
        loss += weight * negatives
        gradient += weight * slope
    gradient -= units * numerics.row_dots(units, gradient)[:, None]
    gradient /= lengths * n_texts
    return loss / n_texts, gradient


def _closeness(units: Floats, groups: Ints, *, with_self: bool) -> tuple[float, Floats]:
    """Σᵢ mean cos(i, rows of its group), and the gradient along the sphere.

    A group's cosines add up to the squared length of its sum, so no pair is ever formed.
    """
    sizes = np.bincount(groups).astype(units.dtype)
    sums = numerics.group_sums(units, groups, len(sizes))
    selves = 0 if with_self else 1
    partners = np.maximum(sizes - selves, 1)
    total = ((numerics.row_dots(sums, sums) - selves * sizes) / partners).sum()
    sums *= 2 / partners[:, None]
    return float(total), sums[groups]


def _negatives_term(units: Floats, groups: Ints, temperature: float) -> tuple[float, Floats]:
    """Σᵢ ln Dᵢ, where Dᵢ = Σ exp(cos / τ) over the rows of other groups, and its gradient."""
    # The matrix is symmetric, so each strip starts at the diagonal and serves both triangles.
    strips = numerics.blocks(len(units), _STRIP)
    scaled, ones = units / temperature, np.ones(len(units), units.dtype)
    groups = groups.astype(np.min_scalar_type(groups.max()))
    sums, terms = np.full(len(units), _EMPTY_SUM, units.dtype), []
    for strip in strips:
        onward, height = slice(strip.start, None), strip.stop - strip.start
        term = scaled[strip] @ units[onward].T
        term -= 1 / temperature
        np.exp(term, out=term)
        np.copyto(term, 0, where=groups[strip, None] == groups[onward])
        sums[strip] += term @ ones[onward]
        sums[strip.stop :] += ones[strip] @ term[:, height:]
        terms.append(term)
    shares, gradient = 1 / sums, np.zeros_like(units)
    for strip, term in zip(strips, terms, strict=True):
        onward, height = slice(strip.start, None), strip.stop - strip.start
        term *= shares[strip, None] + shares[onward]
        gradient[strip] += term @ scaled[onward]
        gradient[strip.stop :] += term[:, height:].T @ scaled[strip]
    return float(np.log(sums).sum()) + len(units) / temperature, gradient


def label_loss(h: Floats, labels: Ints) -> tuple[float, Floats]:
    """The mean cross-entropy of softmax(h) with known labels, such as clusters."""
    gradient = numerics.softmax(h)
    chosen = np.arange(len(h)), labels
    loss = -float(np.log(np.maximum(gradient[chosen], 1e-30)).mean())
    gradient[chosen] -= 1
    gradient /= len(h)
    return loss, gradient

"""Losses on the representations h. Each returns its value and its gradient at h."""

from typing import Literal

import numpy as np

from gistmap.numerics import Floats, Ints, blocks, group_sums, row_dots, softmax

Ablation = Literal["traditional", "no-negatives", "no-positives", "no-contrast"]

# Keeps the logarithm finite for a row that has no negative in its batch.
_EMPTY_SUM = 1e-10
# The similarity matrix is worked through in strips that stay in the processor's cache.
_STRIP = 128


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
    lengths = np.maximum(np.sqrt(row_dots(h, h)), 1e-12)[:, None]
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
    gradient -= units * row_dots(units, gradient)[:, None]
    gradient /= lengths * n_texts
    return loss / n_texts, gradient


def _closeness(units: Floats, groups: Ints, *, with_self: bool) -> tuple[float, Floats]:
    """Σᵢ mean cos(i, rows of its group), and the gradient along the sphere.

    A group's cosines add up to the squared length of its sum, so no pair is ever formed.
    """
    sizes = np.bincount(groups).astype(units.dtype)
    sums = group_sums(units, groups, len(sizes))
    selves = 0 if with_self else 1
    partners = np.maximum(sizes - selves, 1)
    total = ((row_dots(sums, sums) - selves * sizes) / partners).sum()
    sums *= 2 / partners[:, None]
    return float(total), sums[groups]


def _negatives_term(units: Floats, groups: Ints, temperature: float) -> tuple[float, Floats]:
    """Σᵢ ln Dᵢ, where Dᵢ = Σ exp(cos / τ) over the rows of other groups, and its gradient."""
    # The matrix is symmetric, so each strip starts at the diagonal and serves both triangles.
    strips = blocks(len(units), _STRIP)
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
    gradient = softmax(h)
    chosen = np.arange(len(h)), labels
    loss = -float(np.log(np.maximum(gradient[chosen], 1e-30)).mean())
    gradient[chosen] -= 1
    gradient /= len(h)
    return loss, gradient

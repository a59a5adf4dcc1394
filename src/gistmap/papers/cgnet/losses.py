"""CGNet's three losses (Eq. 3 to 5).

Each takes squared distances, and returns its value and its derivative by those distances.
`centroid_gradient` turns such a derivative into one by the centroids.
"""

from typing import cast

import numpy as np

from gistmap.numerics import Floats, row_dots

MARGIN = 1.0  # μ
NEAREST_PHRASES = 5  # τ
_SINKHORN_ROUNDS = 100
# Keeps Sinkhorn's scalings finite when vectors aren't normalised. Unit vectors never reach it.
_LARGEST_EXPONENT = 200

Loss = tuple[float, Floats]


def squared_distances(points: Floats, centroids: Floats) -> Floats:
    """A points × centroids array of ‖p − c‖²."""
    distances = points @ (-2 * centroids.T)
    distances += row_dots(points, points)[:, None]
    distances += row_dots(centroids, centroids)
    return np.maximum(distances, 0, out=distances)


def centroid_gradient(slopes: Floats, points: Floats, centroids: Floats) -> Floats:
    """The gradient of Σ slopes·‖p − c‖² by the centroids."""
    return cast(Floats, 2 * (slopes.sum(axis=0)[:, None] * centroids - slopes.T @ points))


def sinkhorn(distances: Floats, epsilon: float, tolerance: float = 1e-3) -> Loss:
    """One document's term of Eq. 3: the cost of moving its phrases onto its concepts.

    That is min ⟨π, distances⟩ + ε·KL(π ‖ uniform), over plans π with uniform marginals. The
    derivative of a minimum is its plan, so nothing has to be traced back through the iterations.
    """
    rows, columns = distances.shape
    # Shifting a row or a column leaves the plan as it is, and keeps the kernel from underflowing.
    row_shifts = distances.min(axis=1)
    shifted = distances - row_shifts[:, None]
    column_shifts = shifted.min(axis=0)
    exponents = np.minimum((shifted - column_shifts) / epsilon, _LARGEST_EXPONENT)
    gibbs = np.exp(-exponents, dtype=np.float64) / distances.size
    right = np.ones(columns)
    for _ in range(_SINKHORN_ROUNDS):
        left = 1 / (rows * (gibbs @ right))
        before, right = right, 1 / (columns * (left @ gibbs))
        if np.abs(before / right - 1).mean() < tolerance:
            break
    potentials = epsilon * (np.log(left).mean() + np.log(right).mean())
    value = potentials + row_shifts.mean() + column_shifts.mean()
    return float(value), left[:, None] * gibbs * right


def squared_error(distances: Floats) -> Loss:
    """The ablation of Eq. 3: the mean squared distance from a phrase to its nearest concept."""
    slopes = np.zeros_like(distances)
    slopes[np.arange(len(distances)), distances.argmin(axis=1)] = 1 / len(distances)
    return float(distances.min(axis=1).mean()), slopes


def divergence(between: Floats) -> Loss:
    """Eq. 4, from the distances between centroids: Σ max(0, μ − distance) over the pairs.

    A pair's slope stands in both of its cells, as each moves one of its two centroids.
    """
    too_close = (between < MARGIN) & ~np.eye(len(between), dtype=bool)
    return float((MARGIN - between[too_close]).sum() / 2), -too_close.astype(between.dtype)


def evidence(distances: Floats) -> Loss:
    """Eq. 5: the sum of a concept's distances to its τ nearest phrases, averaged over concepts."""
    count, concepts = min(NEAREST_PHRASES, len(distances)), distances.shape[1]
    nearest = np.argpartition(distances.T, count - 1, axis=1)[:, :count].T
    slopes = np.zeros_like(distances)
    np.put_along_axis(slopes, nearest, 1 / concepts, axis=0)
    return float(np.take_along_axis(distances, nearest, axis=0).sum() / concepts), slopes

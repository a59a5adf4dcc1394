"""Learn concepts from any word or phrase vectors (section 3.2 of the CGNet paper).

Each of the three losses (Eq. 3 to 5) takes squared distances, and returns its value and its
derivative by those. `centroid_gradient` turns such a derivative into one by the centroids.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from gistmap.adam import Adam
from gistmap.feedback import InputError, count_of, stage, warn
from gistmap.numerics import Floats, Ints, blocks, row_dots, softmax, unit_rows

DOCUMENTS_A_BATCH = 8
MARGIN = 1.0  # μ
NEAREST_PHRASES = 5  # τ
_SINKHORN_ROUNDS = 100
# Keeps Sinkhorn's scalings finite when vectors aren't normalised. Unit vectors never reach it.
_LARGEST_EXPONENT = 200

Loss = tuple[float, Floats]


class Training(NamedTuple):
    """The settings of `learn_concepts`. `CGNet` has a parameter of each name, and explains it."""

    n_concepts: int = 100
    threshold: float = 0.8
    sharpness: float = 30.0
    reconstruction: str = "sinkhorn"
    divergence_weight: float = 1.0
    evidence_weight: float = 1.0
    exact_evidence: bool = False
    sinkhorn_epsilon: float = 0.1
    init_scale: float = 0.5
    learning_rate: float = 0.005
    epochs: int = 100
    max_steps: int | None = 200


class Concepts(NamedTuple):
    """Concepts × dimensions, Eq. 1's phrases × concepts, and the loss at each step."""

    centroids: Floats
    probabilities: Floats
    losses: Floats

    def labels(self, threshold: float = Training().threshold) -> Ints:
        """Each phrase's likeliest concept, or −1 if that falls short of the threshold."""
        sure = self.probabilities.max(axis=1) >= threshold
        return np.where(sure, self.probabilities.argmax(axis=1), -1)


def spread(vectors: Floats, components: int) -> Floats:
    """Centre the vectors and take out their main directions, which all words share.

    At most a quarter of the directions go, so that a few vectors keep their differences.
    """
    centred = vectors - vectors.mean(axis=0)
    count = min(components, min(centred.shape) // 4)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]
    return centred - (centred @ directions) @ directions.T


def prepared(vectors: Floats, components: int = 3) -> Floats:
    """Vectors at the scale that the default `Training` expects: spread, and of length 1."""
    return unit_rows(spread(vectors, components))


def assignment(distances: Floats, sharpness: float) -> Floats:
    """Eq. 1: s ∝ (1 + ‖p − c‖²)^−sharpness. The paper's α = 1 is a sharpness of 1."""
    return softmax(-sharpness * np.log1p(distances))


def learn_concepts(
    vectors: Floats, documents: sparse.csr_array, training: Training, seed: int
) -> Concepts:
    """Fit centroids to the `vectors` (phrases × dimensions). Call this under `serial_blas`.

    A row of `documents` has an entry for each phrase that a document holds. There must be as many
    phrases as concepts.
    """
    random = np.random.default_rng(seed)
    starts = random.choice(len(vectors), training.n_concepts, replace=False)
    centroids = training.init_scale * vectors[starts]
    optimiser = Adam({"centroids": centroids}, training.learning_rate)
    holdings = [each for each in np.split(documents.indices, documents.indptr[1:-1]) if len(each)]
    steps_an_epoch = -(-len(holdings) // DOCUMENTS_A_BATCH)
    steps = training.epochs * steps_an_epoch
    steps = min(steps, training.max_steps or steps)
    everything: Ints = np.arange(len(vectors))
    evidence_phrases = everything
    history = np.zeros(steps)
    with stage("Learning concepts", steps) as advance:
        for step, batch in enumerate(islice(_batches(holdings, random), steps)):
            # Searching the whole vocabulary at every step would make an epoch's time grow faster
            # than the corpus. In between, last step's nearest phrases and the batch's compete.
            whole = training.exact_evidence or step % steps_an_epoch == 0
            active = everything if whole else np.unique(np.concatenate([evidence_phrases, *batch]))
            rows = [np.searchsorted(active, each) for each in batch]
            history[step], gradient, nearest = objective(centroids, vectors[active], rows, training)
            evidence_phrases = active[nearest]
            optimiser.step({"centroids": gradient})
            advance(1)
    distances = squared_distances(vectors, centroids)
    return Concepts(centroids, assignment(distances, training.sharpness), history)


def objective(
    centroids: Floats, vectors: Floats, batch: Sequence[Ints], training: Training
) -> tuple[float, Floats, Ints]:
    """Lr + λd·Ld/κ + λe·Le, its gradient by the centroids, and the phrases that Le chose.

    `batch` lists each document's rows of `vectors`.
    """
    distances = squared_distances(vectors, centroids)
    value, slopes = evidence(distances)
    evidence_phrases = np.flatnonzero(slopes.any(axis=1))
    value *= training.evidence_weight
    slopes *= training.evidence_weight

    belongs = assignment(distances, training.sharpness) >= training.threshold
    transport = partial(sinkhorn, epsilon=training.sinkhorn_epsilon)
    reconstruction = transport if training.reconstruction == "sinkhorn" else squared_error
    for rows in batch:
        # Eq. 2. Without a concept, a document has no term in Eq. 3.
        concepts = np.flatnonzero(belongs[rows].any(axis=0))
        if len(concepts):
            cells = np.ix_(rows, concepts)
            cost, plan = reconstruction(distances[cells])
            value += cost / len(batch)
            slopes[cells] += plan / len(batch)
    gradient = centroid_gradient(slopes, vectors, centroids)

    weight = training.divergence_weight / len(centroids)
    crowding, pushes = divergence(squared_distances(centroids, centroids))
    gradient += weight * centroid_gradient(pushes, centroids, centroids)
    return value + weight * crowding, gradient, evidence_phrases


def _batches(holdings: list[Ints], random: np.random.Generator) -> Iterator[list[Ints]]:
    while True:
        order = random.permutation(len(holdings))
        for part in blocks(len(order), DOCUMENTS_A_BATCH):
            yield [holdings[each] for each in order[part]]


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


def fit_concepts(vectors: Floats, counts: Any, settings: dict[str, Any]) -> Concepts:
    """`learn_concepts` by `CGNet`'s settings, with no more concepts than the phrases allow."""
    training = Training._make(settings[name] for name in Training._fields)
    if training.n_concepts > (room := len(vectors) // NEAREST_PHRASES):
        # A lone concept would take every phrase, and make all texts alike.
        room = room if room > 1 else 0
        warn(
            f"Learning {count_of(room, 'concept')} instead of {training.n_concepts:,}: each needs "
            f"{NEAREST_PHRASES} phrases, and the texts hold {len(vectors):,}."
        )
        training = training._replace(n_concepts=room)
    if training.n_concepts == 0:
        return Concepts(vectors[:0], vectors[:, :0], np.zeros(0))
    concepts = learn_concepts(vectors, counts, training, settings["random_state"])
    if (highest := concepts.probabilities.max()) < training.threshold:
        raise InputError(
            f"No phrase belongs to a concept: the highest probability is {highest:.3f}, below the "
            f"threshold of {training.threshold:g}. Raise sharpness (now {training.sharpness:g}), "
            "lower threshold, or ask for fewer concepts."
        )
    return concepts

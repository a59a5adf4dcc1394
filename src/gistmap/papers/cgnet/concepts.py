"""Learn concepts from any word or phrase vectors (section 3.2 of the CGNet paper)."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.adam import Adam
from gistmap.feedback import stage
from gistmap.numerics import Floats, Ints, blocks, softmax, unit_rows
from gistmap.papers.cgnet import losses

DOCUMENTS_A_BATCH = 8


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
    distances = losses.squared_distances(vectors, centroids)
    return Concepts(centroids, assignment(distances, training.sharpness), history)


def objective(
    centroids: Floats, vectors: Floats, batch: Sequence[Ints], training: Training
) -> tuple[float, Floats, Ints]:
    """Lr + λd·Ld/κ + λe·Le, its gradient by the centroids, and the phrases that Le chose.

    `batch` lists each document's rows of `vectors`.
    """
    distances = losses.squared_distances(vectors, centroids)
    value, slopes = losses.evidence(distances)
    evidence_phrases = np.flatnonzero(slopes.any(axis=1))
    value *= training.evidence_weight
    slopes *= training.evidence_weight

    belongs = assignment(distances, training.sharpness) >= training.threshold
    for rows in batch:
        # Eq. 2. Without a concept, a document has no term in Eq. 3.
        concepts = np.flatnonzero(belongs[rows].any(axis=0))
        if len(concepts):
            cells = np.ix_(rows, concepts)
            cost, plan = (
                losses.sinkhorn(distances[cells], training.sinkhorn_epsilon)
                if training.reconstruction == "sinkhorn"
                else losses.squared_error(distances[cells])
            )
            value += cost / len(batch)
            slopes[cells] += plan / len(batch)
    gradient = losses.centroid_gradient(slopes, vectors, centroids)

    weight = training.divergence_weight / len(centroids)
    divergence, pushes = losses.divergence(losses.squared_distances(centroids, centroids))
    gradient += weight * losses.centroid_gradient(pushes, centroids, centroids)
    return value + weight * divergence, gradient, evidence_phrases


def _batches(holdings: list[Ints], random: np.random.Generator) -> Iterator[list[Ints]]:
    while True:
        order = random.permutation(len(holdings))
        for part in blocks(len(order), DOCUMENTS_A_BATCH):
            yield [holdings[each] for each in order[part]]

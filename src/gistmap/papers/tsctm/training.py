"""TSCTM's whole objective (Eq. 7 and Eq. 9), and the two schedules that minimise it."""

from collections.abc import Iterator
from itertools import islice
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from gistmap.adam import Adam
from gistmap.feedback import stage
from gistmap.numerics import Ints, serial_blas, softmax
from gistmap.papers.tsctm.pairs import Pairs
from gistmap.topics.network import Network, Quantiser, WordDecoder, contrastive_loss
from gistmap.topics.network.layers import Weights, softmax_backward
from gistmap.topics.network.losses import Ablation

_HIDDEN = 100


class Schedule(NamedTuple):
    """`epochs` passes, but no fewer than `min_steps` steps."""

    batch: int
    rate: float
    epochs: int
    min_steps: int = 0


class Contrast(NamedTuple):
    """τ, λ_TSC and λ_original."""

    temperature: float
    weight: float
    original_weight: float


SCHEDULES = {"paper": Schedule(128, 0.002, 200), "fast": Schedule(512, 0.02, 30, 700)}
# The paper gives none of these; they are the settings of the authors' code.
WITHOUT_VIEWS = Contrast(0.5, 1, 0)
WITH_VIEWS = Contrast(0.07, 3, 0.001)


class Autoencoder:
    """Counts → h → θ → the nearest code vector → words."""

    def __init__(
        self, words: int, topics: int, random: np.random.Generator, dtype: DTypeLike = np.float32
    ) -> None:
        self.network = Network.create((words, _HIDDEN, _HIDDEN, topics), random, dtype=dtype)
        self.quantiser = Quantiser(topics, dtype)
        self.decoder = WordDecoder(topics, words, random, dtype)
        self.weights = self.network.weights | self.quantiser.weights | self.decoder.weights

    def loss(
        self,
        counts: sparse.csr_array,
        views: int,
        ablation: Ablation | None = None,
        paper_loss: bool = False,
    ) -> tuple[float, Weights]:
        """The loss and its gradients. `counts` holds a batch's texts, then each of its `views`.

        Eq. 6 is averaged over a text and its views, as in the authors' code, which sets λ_TSC.
        With `paper_loss` it is summed, as Eq. 9 is printed, and its norms aren't squared.
        """
        scale = 1 + views if paper_loss else 1
        contrast = WITH_VIEWS if views else WITHOUT_VIEWS
        h, trace = self.network.forward(counts)
        theta = softmax(h)
        codes = self.quantiser.codes(theta)
        distance, at_theta, of_codebook = self.quantiser.loss(theta, codes, squared=not paper_loss)
        reconstruction, at_codes, of_decoder = self.decoder.loss(
            self.weights["codebook"], codes, counts
        )
        # A view is decoded from its own code, but is contrasted under its original's.
        contrastive, at_h = contrastive_loss(
            h,
            codes[: len(h) // (1 + views)],
            temperature=contrast.temperature,
            original_weight=contrast.original_weight,
            ablation=ablation,
        )
        # The quantiser has no slope, so the decoder's gradient passes straight through to θ.
        at_h = contrast.weight * at_h + scale * softmax_backward(theta, at_theta + at_codes)
        gradients = of_codebook | of_decoder
        if scale > 1:
            gradients = {name: scale * gradient for name, gradient in gradients.items()}
        gradients |= self.network.backward(trace, at_h)
        return scale * (reconstruction + distance) + contrast.weight * contrastive, gradients


def train(
    counts: sparse.csr_array,
    topics: int,
    schedule: Schedule,
    seed: int,
    pairs: Pairs | None = None,
    ablation: Ablation | None = None,
    paper_loss: bool = False,
) -> Autoencoder:
    """`counts` holds the texts, then each augmented view of them."""
    pairs = pairs or Pairs(counts.shape[0])
    random = np.random.default_rng(seed)
    model = Autoencoder(counts.shape[1], topics, random)
    steps = max(schedule.min_steps, schedule.epochs * ceil(pairs.texts / schedule.batch))
    optimiser = Adam(model.weights, schedule.rate, compiled=True)
    with serial_blas(), stage("Training", steps) as advance:
        for batch in islice(_batches(pairs.texts, schedule.batch, random), steps):
            rows = pairs.rows(batch, random)
            views = len(rows) // len(batch) - 1
            _, gradients = model.loss(counts[rows], views, ablation, paper_loss)
            optimiser.step(gradients)
            advance(1)
        model.network.calibrate(counts[: pairs.texts])
    return model


def _batches(texts: int, size: int, random: np.random.Generator) -> Iterator[Ints]:
    """Epoch after epoch. Batches are even, since a tiny last one would upset the normalisation."""
    while True:
        yield from np.array_split(random.permutation(texts), ceil(texts / size))

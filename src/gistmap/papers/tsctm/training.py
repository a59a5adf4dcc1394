"""TSCTM's whole objective (Eq. 7 and Eq. 9), its positive pairs, and its two schedules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from gistmap.adam import Adam
from gistmap.errors import InputError
from gistmap.feedback import stage, warn
from gistmap.numerics import Ints, serial_blas, softmax
from gistmap.papers.tsctm.decoder import Quantiser, WordDecoder
from gistmap.text.inputs import as_texts
from gistmap.topics.network import (
    Ablation,
    Network,
    Weights,
    contrastive_loss,
    softmax_backward,
)

_HIDDEN = 100


@dataclass(frozen=True)
class Pairs:
    """View v of text i is row (1 + v) · `texts` + i. `tags` is texts × shared metadata values."""

    texts: int
    views: int = 0
    tags: sparse.csr_array | None = None

    def rows(self, batch: Ints, random: np.random.Generator) -> Ints:
        """The batch, then each of its views, then a partner by metadata for each text."""
        rows = [batch + view * self.texts for view in range(1 + self.views)]
        if self.tags is not None:
            rows.append(self._partners(self.tags, batch, random))
        return np.concatenate(rows)

    def _partners(self, tags: sparse.csr_array, batch: Ints, random: np.random.Generator) -> Ints:
        """Another text with one of the same values, or the text itself if there is none."""
        partners = batch.copy()
        tagged = tags.indptr[batch + 1] > tags.indptr[batch]
        texts, holders = batch[tagged], self._holders
        values = tags.indices[random.integers(tags.indptr[texts], tags.indptr[texts + 1])]
        # Draw among all holders but the last, who stands in when a text draws itself.
        last = holders.indptr[values + 1] - 1
        drawn = holders.indices[random.integers(holders.indptr[values], last)]
        partners[tagged] = np.where(drawn == texts, holders.indices[last], drawn)
        return partners

    @cached_property
    def _holders(self) -> sparse.csc_array:
        return sparse.csc_array(self.tags)


def read_metadata(metadata: Any, rows: int) -> list[list[str]]:
    """Each row's values. A cell holds one value, a list of them, or nothing."""
    if isinstance(metadata, str | dict) or not isinstance(metadata, Iterable):
        raise InputError(
            f"metadata must be a column with one value a text, not this {type(metadata).__name__}."
        )
    if hasattr(metadata, "columns"):
        raise InputError("metadata is a whole table. Pick one column, such as the author's.")
    cells = [
        as_texts(cell if isinstance(cell, Iterable) else [cell], "Each cell of metadata")
        for cell in metadata
    ]
    if len(cells) != rows:
        raise InputError(
            f"metadata has {len(cells):,} values for {rows:,} texts. Give one for each text, "
            "with None where there is none."
        )
    return [[value.strip() for value in cell if value.strip()] for cell in cells]


def shared_tags(values: list[list[str]], text_of_row: Ints, texts: int) -> sparse.csr_array | None:
    """Which texts hold each value that pairs some of them, but not all. Row -1 is no text."""
    holders: dict[str, set[int]] = {}
    for cell, text in zip(values, text_of_row.tolist(), strict=True):
        for value in cell if text >= 0 else ():
            holders.setdefault(value, set()).add(text)
    groups = [sorted(group) for _, group in sorted(holders.items()) if 1 < len(group) < texts]
    if not groups:
        warn("The metadata is unused: each of its values belongs to one text, or to all of them.")
        return None
    members, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
    shape = texts, len(groups)
    return sparse.csc_array((np.ones(len(members), bool), members, starts), shape).tocsr()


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

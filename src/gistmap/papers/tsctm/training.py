"""TSCTM's quantiser (Eq. 1 and 2), word decoder, whole loss (Eq. 6 to 9) and training."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from gistmap import numerics
from gistmap.adam import Adam
from gistmap.feedback import InputError, stage, warn
from gistmap.numerics import Floats, Ints
from gistmap.text.inputs import as_texts
from gistmap.topics import network
from gistmap.topics.network import Ablation, Network, Weights

COMMITMENT = 0.1
# A CSR matrix's indptr, indices and data.
_Counts = tuple[Ints, Ints, Floats]
_HIDDEN = 100


class Quantiser:
    """K learned vectors, which start as the corners of the simplex."""

    def __init__(self, size: int, dtype: DTypeLike = np.float32) -> None:
        self.weights: Weights = {"codebook": np.eye(size, dtype=dtype)}

    def codes(self, theta: Floats) -> Ints:
        """The number of each row's nearest vector."""
        codebook = self.weights["codebook"]
        nearness = theta @ codebook.T
        nearness -= numerics.row_dots(codebook, codebook) / 2
        return np.asarray(nearness.argmax(axis=1))

    def loss(
        self, theta: Floats, codes: Ints, *, squared: bool = True
    ) -> tuple[float, Floats, Weights]:
        """The mean of ‖sg(θ) − e‖² + .1 ‖sg(e) − θ‖², and its gradients at θ and at the codebook.

        sg stops the gradient, so the first term moves only the vectors, and the second only θ.
        The squares are VQ-VAE's and the authors' code's. Eq. 6 is printed without them.
        """
        codebook = self.weights["codebook"]
        gaps = theta - codebook[codes]
        distances = numerics.row_dots(gaps, gaps)
        if squared:
            gaps *= 2 / len(theta)
        else:
            distances = np.sqrt(distances)
            gaps = numerics.unit_rows(gaps) / len(theta)
        loss = (1 + COMMITMENT) * float(distances.mean())
        return (
            loss,
            COMMITMENT * gaps,
            {"codebook": -numerics.group_sums(gaps, codes, len(codebook))},
        )


class WordDecoder:
    """softmax(batch normalisation(e β)), where e is a text's code vector and β is topics × words.

    Texts with the same code get the same word distribution. So each distinct code is decoded
    once, and weighs in the batch's statistics by its number of texts. The loss and the gradients
    are exactly those of decoding every text.
    """

    def __init__(
        self, topics: int, words: int, random: np.random.Generator, dtype: DTypeLike = np.float32
    ) -> None:
        self.weights: Weights = {
            "topic_words": network.xavier(topics, words, random, dtype),
            "word_bias": np.zeros(words, dtype),
        }

    def loss(
        self, codebook: Floats, codes: Ints, counts: sparse.csr_array
    ) -> tuple[float, Floats, Weights]:
        """The texts' mean negative log-likelihood, and two gradients.

        The first is at each text's code vector, and passes straight through the quantiser to θ.
        The second is at the decoder's weights.
        """
        beta, n_texts = self.weights["topic_words"], len(codes)
        sizes = np.bincount(codes)
        used, rows = np.flatnonzero(sizes), np.cumsum(sizes > 0)[codes] - 1
        shares = (sizes[used] / n_texts).astype(beta.dtype)
        # The layer is linear, so centring the code vectors centres its output.
        vectors = codebook[used] - shares @ codebook[used]
        both = np.empty((2, len(used), beta.shape[1]), beta.dtype)
        chances, scores = both
        np.matmul(vectors, beta, out=scores)
        scale = _standardise(scores, shares, self.weights["word_bias"], chances)
        chances -= chances.max(axis=1, keepdims=True)

        amounts = counts.indptr, counts.indices, (counts.data / n_texts).astype(beta.dtype)
        loss, lengths, errors, at_vectors = _read_texts(amounts, rows, chances, beta, scale)
        np.exp(chances, out=chances)
        totals, code_lengths = chances.sum(axis=1), np.bincount(rows, lengths)
        loss += code_lengths @ np.log(totals)

        weights = (code_lengths / totals).astype(beta.dtype)
        shift = _carry_back(errors, chances, scores, weights, shares, scale)
        expected, given_back = np.split(both.reshape(-1, beta.shape[1]) @ beta.T, 2)
        at_vectors += expected[rows] * (lengths / totals[rows])[:, None]
        at_vectors -= given_back[rows] / n_texts
        return float(loss), at_vectors, {"topic_words": vectors.T @ errors, "word_bias": shift}


@numerics.kernel
def _standardise(scores: Floats, shares: Floats, bias: Floats, logits: Floats) -> Any:
    """Give each word's centred `scores` variance 1, fill `logits`, and return the words' scales."""
    scale = np.full_like(bias, network.VARIANCE_FLOOR)
    for code in range(len(shares)):
        share = shares[code]
        for word in range(len(bias)):
            scale[word] += share * scores[code, word] * scores[code, word]
    scale = np.reciprocal(np.sqrt(scale))
    for code in range(len(shares)):
        for word in range(len(bias)):
            scores[code, word] *= scale[word]
            logits[code, word] = scores[code, word] + bias[word]
    return scale


@numerics.kernel
def _read_texts(counts: _Counts, rows: Ints, logits: Floats, beta: Floats, scale: Floats) -> Any:
    """All that depends on the texts' own words, in one pass over them.

    That is each text's length, and the counts' part of the loss, of the gradient at the logits
    and of the gradient at the code vectors.
    """
    starts, words, amounts = counts
    loss, lengths = 0.0, np.zeros(len(rows), beta.dtype)
    errors, at_vectors = np.zeros_like(logits), np.zeros((len(rows), len(beta)), beta.dtype)
    for text, code in enumerate(rows):
        for entry in range(starts[text], starts[text + 1]):
            word, amount = words[entry], amounts[entry]
            loss -= amount * logits[code, word]
            lengths[text] += amount
            errors[code, word] -= amount
            amount *= scale[word]
            for topic in range(len(beta)):
                at_vectors[text, topic] -= amount * beta[topic, word]
    return loss, lengths, errors, at_vectors


@numerics.kernel
def _carry_back(
    errors: Floats, chances: Floats, scores: Floats, weights: Floats, shares: Floats, scale: Floats
) -> Any:
    """Finish `errors`, take it back through the normalisation, and return the bias's gradient.

    Through the batch's statistics, each text gives back a part that depends on its code only.
    That part replaces `scores`. It and `chances` are left multiplied by the words' scales.
    """
    shift, stretch = np.zeros_like(scale), np.zeros_like(scale)
    for code in range(len(shares)):
        weight = weights[code]
        for word in range(len(scale)):
            errors[code, word] += weight * chances[code, word]
            shift[word] += errors[code, word]
            stretch[word] += errors[code, word] * scores[code, word]
    for code in range(len(shares)):
        share = shares[code]
        for word in range(len(scale)):
            scores[code, word] = (scores[code, word] * stretch[word] + shift[word]) * scale[word]
        for word in range(len(scale)):
            errors[code, word] = errors[code, word] * scale[word] - share * scores[code, word]
        for word in range(len(scale)):
            chances[code, word] *= scale[word]
    return shift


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
        theta = numerics.softmax(h)
        codes = self.quantiser.codes(theta)
        distance, at_theta, of_codebook = self.quantiser.loss(theta, codes, squared=not paper_loss)
        reconstruction, at_codes, of_decoder = self.decoder.loss(
            self.weights["codebook"], codes, counts
        )
        # A view is decoded from its own code, but is contrasted under its original's.
        contrastive, at_h = network.contrastive_loss(
            h,
            codes[: len(h) // (1 + views)],
            temperature=contrast.temperature,
            original_weight=contrast.original_weight,
            ablation=ablation,
        )
        # The quantiser has no slope, so the decoder's gradient passes straight through to θ.
        at_h = contrast.weight * at_h + scale * network.softmax_backward(theta, at_theta + at_codes)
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
    # Batches are even, since a tiny last one would upset the normalisation.
    batches = ceil(pairs.texts / schedule.batch)
    steps = max(schedule.min_steps, schedule.epochs * batches)
    epochs = (np.array_split(random.permutation(pairs.texts), batches) for _ in range(steps))
    optimiser = Adam(model.weights, schedule.rate)
    with numerics.serial_blas(), stage("Training", steps) as advance:
        for batch in islice(chain.from_iterable(epochs), steps):
            rows = pairs.rows(batch, random)
            views = len(rows) // len(batch) - 1
            _, gradients = model.loss(counts[rows], views, ablation, paper_loss)
            optimiser.step(gradients)
            advance(1)
        model.network.calibrate(counts[: pairs.texts])
    return model

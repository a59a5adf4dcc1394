"""The quantiser (Eq. 1 and Eq. 2) and the word decoder, with the gradients of Eq. 6."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from gistmap.numerics import Floats, Ints, group_sums, kernel, row_dots, unit_rows
from gistmap.topics.network import VARIANCE_FLOOR, Weights, xavier

COMMITMENT = 0.1
# A CSR matrix's indptr, indices and data.
_Counts = tuple[Ints, Ints, Floats]


class Quantiser:
    """K learned vectors, which start as the corners of the simplex."""

    def __init__(self, size: int, dtype: DTypeLike = np.float32) -> None:
        self.weights: Weights = {"codebook": np.eye(size, dtype=dtype)}

    def codes(self, theta: Floats) -> Ints:
        """The number of each row's nearest vector."""
        codebook = self.weights["codebook"]
        nearness = theta @ codebook.T
        nearness -= row_dots(codebook, codebook) / 2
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
        distances = row_dots(gaps, gaps)
        if squared:
            gaps *= 2 / len(theta)
        else:
            distances = np.sqrt(distances)
            gaps = unit_rows(gaps) / len(theta)
        loss = (1 + COMMITMENT) * float(distances.mean())
        return loss, COMMITMENT * gaps, {"codebook": -group_sums(gaps, codes, len(codebook))}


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
            "topic_words": xavier(topics, words, random, dtype),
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


@kernel
def _standardise(scores: Floats, shares: Floats, bias: Floats, logits: Floats) -> Any:
    """Give each word's centred `scores` variance 1, fill `logits`, and return the words' scales."""
    scale = np.full_like(bias, VARIANCE_FLOOR)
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


@kernel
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


@kernel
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

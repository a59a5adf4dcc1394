"""The word decoder: the reconstruction term of Eq. 6."""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from gistmap.numerics import Floats, Ints
from gistmap.topics.network.layers import VARIANCE_FLOOR, Weights, column_dots, xavier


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
        used, rows, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        shares = (sizes / n_texts).astype(beta.dtype)
        # The layer is linear, so centring the code vectors centres its output.
        vectors = codebook[used] - shares @ codebook[used]
        scores = vectors @ beta
        scale = 1 / np.sqrt(shares @ np.square(scores) + VARIANCE_FLOOR)
        scores *= scale
        chances = scores + self.weights["word_bias"]
        chances -= chances.max(axis=1, keepdims=True)

        texts = np.repeat(np.arange(n_texts), np.diff(counts.indptr))
        seen, amounts = rows[texts] * beta.shape[1] + counts.indices, counts.data / n_texts
        lengths = np.bincount(texts, amounts, n_texts).astype(beta.dtype)
        code_lengths = np.bincount(rows, lengths).astype(beta.dtype)
        loss = -(amounts @ chances.ravel()[seen])
        np.exp(chances, out=chances)
        totals = chances.sum(axis=1)
        loss += code_lengths @ np.log(totals)

        # A text's gradient at the softmax's input is its length × its code's chances − its counts.
        errors = chances * (code_lengths / totals)[:, None]
        np.subtract.at(errors.ravel(), seen, amounts)
        shift, stretch = errors.sum(axis=0), column_dots(errors, scores)
        # Through the batch's statistics, each text gives back a part that depends on its code only.
        scores *= stretch
        scores += shift
        scaled = np.multiply(beta.T, scale[:, None], order="C")
        at_vectors = (chances @ scaled)[rows] * (lengths / totals[rows])[:, None]
        at_vectors -= (counts @ scaled + (scores @ scaled)[rows]) / n_texts
        scores *= shares[:, None]
        errors -= scores
        errors *= scale
        return float(loss), at_vectors, {"topic_words": vectors.T @ errors, "word_bias": shift}

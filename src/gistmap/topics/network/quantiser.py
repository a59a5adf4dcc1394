"""Vector quantisation of topic distributions: Eq. 1, Eq. 2 and the last two terms of Eq. 6."""

import numpy as np
from numpy.typing import DTypeLike

from gistmap.numerics import Floats, Ints, group_sums, row_dots, unit_rows
from gistmap.topics.network.layers import Weights

COMMITMENT = 0.1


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

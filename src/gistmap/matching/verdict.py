"""Whether a document is about a text at all, which a rank can't tell."""

import numpy as np

from gistmap.numerics import Floats


def relevance(flow: Floats, cosine: Floats | None, n_terms: int) -> Floats:
    if cosine is None:
        return np.clip(2 * flow, 0, 1)
    return np.clip(0.6 * cosine + 0.6 * flow, 0, 1)

"""The last layer's state of each token, for matching word to word."""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints


class Tokens(NamedTuple):
    """Text i has the tokens from `starts[i]` up to `starts[i + 1]`.

    `spans` holds each token's first character in its text, and the one after its last. Its state
    is `states * scales[:, None]`, with `states` in int8.
    """

    starts: Ints
    ids: Ints
    spans: Ints
    states: Ints
    scales: Floats


def quantise_states(states: Floats) -> tuple[Ints, Floats]:
    """Round to int8, with a scale for each token."""
    scales = np.abs(states).max(axis=-1) / np.float32(127) + np.float32(1e-20)
    return np.rint(states / scales[..., None]).astype(np.int8), scales

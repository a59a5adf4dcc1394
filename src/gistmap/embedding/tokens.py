"""The last layer's state of each token, for matching word to word."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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


def pack_tokens(tokens: Tokens) -> list[bytes]:
    """An entry of the cache for each text: the states' width, then a record for each token."""
    width = tokens.states.shape[1]
    records = np.empty(len(tokens.ids), _record(width))
    for name in Tokens._fields[1:]:
        records[name] = getattr(tokens, name)
    header = width.to_bytes(4, "little")
    return [header + part.tobytes() for part in np.split(records, tokens.starts[1:-1])]


def join_tokens(entries: Sequence[bytes], rows: Sequence[int]) -> Tokens:
    """The tokens of the entries at `rows`, in that order."""
    record = _record(int.from_bytes(entries[0][:4], "little"))
    parts = [memoryview(entries[row])[4:] for row in rows]
    records = np.frombuffer(b"".join(parts), record)
    starts = np.cumsum([0, *map(len, parts)]) // record.itemsize
    return Tokens(starts, *(records[name].copy() for name in Tokens._fields[1:]))


def _record(width: int) -> np.dtype[Any]:
    return np.dtype(
        [("ids", "<i4"), ("spans", "<i4", 2), ("states", "i1", width), ("scales", "<f4")]
    )

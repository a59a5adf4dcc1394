"""The weights of a BERT or an MPNet, whichever file they come from."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from gistmap.numerics import Floats, Ints

# Without VNNI, a processor adds two products of bytes in 16 bits. Larger weights would overflow.
LARGEST_WEIGHT = 64
# Each design's names for the queries, keys, values, their mix, and the norm that follows.
_ATTENTION = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}


class Dense(NamedTuple):
    """The layer `rows @ (matrix * scales) + bias`, with an int8 matrix."""

    matrix: Ints
    scales: Floats
    bias: Floats


class Norm(NamedTuple):
    gain: Floats
    shift: Floats
    epsilon: np.float32


class Layer(NamedTuple):
    """`attend` gives the queries, keys and values side by side."""

    attend: Dense
    mix: Dense
    mixed_norm: Norm
    widen: Dense
    narrow: Dense
    last_norm: Norm


class Table(NamedTuple):
    """Row i stands for `(codes[i] - zero) * scale`."""

    codes: Any
    scale: Any = 1
    zero: Any = 0

    def rows(self, which: Any) -> Floats:
        return (self.codes[which].astype(np.float32) - self.zero) * self.scale


class Weights(NamedTuple):
    """`distances` is MPNet's bias of attention, by head, for each bucket of distances."""

    words: Table
    places: Floats
    first_norm: Norm
    layers: list[Layer]
    heads: int
    distances: Floats | None


class Source(Protocol):
    """Finds weights by their names in PyTorch, or raises LookupError or ValueError."""

    def array(self, name: str) -> Floats: ...
    def table(self, name: str) -> Table: ...
    def dense(self, name: str) -> Dense: ...


def is_known(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in _ATTENTION
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def gather(source: Source, config: Mapping[str, Any]) -> Weights:
    def norm(name: str) -> Norm:
        gain, shift = source.array(f"{name}.weight"), source.array(f"{name}.bias")
        return Norm(gain, shift, np.float32(config["layer_norm_eps"]))

    def layer(name: str) -> Layer:
        *products, after = (f"{name}.attention.{part}" for part in _ATTENTION[config["model_type"]])
        *parts, mix = map(source.dense, products)
        return Layer(
            Dense(*map(np.hstack, zip(*parts, strict=True))),
            mix,
            norm(after),
            source.dense(f"{name}.intermediate.dense"),
            source.dense(f"{name}.output.dense"),
            norm(f"{name}.output.LayerNorm"),
        )

    places, distances = source.table("embeddings.position_embeddings").rows(slice(None)), None
    if config["model_type"] == "bert":
        places += source.table("embeddings.token_type_embeddings").rows(0)
    else:
        # MPNet numbers its positions from 2.
        places = places[2:]
        distances = source.table("encoder.relative_attention_bias").rows(slice(None)).T
    return Weights(
        source.table("embeddings.word_embeddings"),
        places,
        norm("embeddings.LayerNorm"),
        [layer(f"encoder.layer.{number}") for number in range(config["num_hidden_layers"])],
        config["num_attention_heads"],
        distances,
    )

"""The weights of a BERT, a DistilBERT or an MPNet, whichever file they come from."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from gistmap.numerics import Floats, Ints

# Without VNNI, a processor adds two products of bytes in 16 bits. Larger weights would overflow.
LARGEST_WEIGHT = 64
# Each design's names for a layer's queries, keys and values, and then the rest of `LayerWeights`.
_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
_LAYER_PARTS = {
    "bert": "attention.self.query attention.self.key attention.self.value "
    f"attention.output.dense attention.output.LayerNorm {_FEED_FORWARD}",
    "mpnet": "attention.attn.q attention.attn.k attention.attn.v "
    f"attention.attn.o attention.LayerNorm {_FEED_FORWARD}",
    "distilbert": "attention.q_lin attention.k_lin attention.v_lin "
    "attention.out_lin sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
}


class QuantisedLinear(NamedTuple):
    """The layer `rows @ (matrix * scales) + bias`, with an int8 matrix."""

    matrix: Ints
    scales: Floats
    bias: Floats


class LayerNorm(NamedTuple):
    weight: Floats
    bias: Floats
    epsilon: np.float32


class LayerWeights(NamedTuple):
    """`query_key_value` gives the queries, keys and values side by side."""

    query_key_value: QuantisedLinear
    attention_output: QuantisedLinear
    attention_norm: LayerNorm
    intermediate: QuantisedLinear
    output: QuantisedLinear
    output_norm: LayerNorm


class EmbeddingTable(NamedTuple):
    """Row i stands for `(codes[i] - zero) * scale`."""

    codes: Any
    scale: Any = 1
    zero: Any = 0

    def rows(self, which: Any) -> Floats:
        return (as_float32(self.codes[which]) - self.zero) * self.scale


class BertWeights(NamedTuple):
    """`relative_attention_bias` is MPNet's: by head, for each bucket of distances."""

    word_embeddings: EmbeddingTable
    position_embeddings: Floats
    embedding_norm: LayerNorm
    layers: list[LayerWeights]
    heads: int
    relative_attention_bias: Floats | None


class WeightReader(Protocol):
    """Finds weights by their names in PyTorch, or raises LookupError or ValueError."""

    def array(self, name: str) -> Floats: ...
    def table(self, name: str) -> EmbeddingTable: ...
    def linear(self, name: str) -> QuantisedLinear: ...


def as_float32(array: Any) -> Floats:
    """A copy in float32. bfloat16 is that type's upper half, and is read as uint16."""
    if array.dtype == np.uint16:
        return (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float32)


def is_known(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in _LAYER_PARTS
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def layer_count(config: Mapping[str, Any]) -> int:
    return int(config.get("n_layers") or config["num_hidden_layers"])


def gather(reader: WeightReader, config: Mapping[str, Any]) -> BertWeights:
    design = config["model_type"]

    def norm(name: str) -> LayerNorm:
        weight, bias = reader.array(f"{name}.weight"), reader.array(f"{name}.bias")
        return LayerNorm(weight, bias, np.float32(config.get("layer_norm_eps", 1e-12)))

    def layer(number: int) -> LayerWeights:
        stack = "transformer" if design == "distilbert" else "encoder"
        names = [f"{stack}.layer.{number}.{part}" for part in _LAYER_PARTS[design].split()]
        *projections, attention_output, attention_norm, intermediate, output, output_norm = names
        return LayerWeights(
            QuantisedLinear(*map(np.hstack, zip(*map(reader.linear, projections), strict=True))),
            reader.linear(attention_output),
            norm(attention_norm),
            reader.linear(intermediate),
            reader.linear(output),
            norm(output_norm),
        )

    position_embeddings = reader.table("embeddings.position_embeddings").rows(slice(None))
    relative_attention_bias = None
    if design == "bert":
        position_embeddings += reader.table("embeddings.token_type_embeddings").rows(0)
    elif design == "mpnet":
        # MPNet numbers its positions from 2.
        position_embeddings = position_embeddings[2:]
        relative_attention_bias = (
            reader.table("encoder.relative_attention_bias").rows(slice(None)).T
        )
    return BertWeights(
        reader.table("embeddings.word_embeddings"),
        position_embeddings,
        norm("embeddings.LayerNorm"),
        [layer(number) for number in range(layer_count(config))],
        config.get("n_heads") or config["num_attention_heads"],
        relative_attention_bias,
    )

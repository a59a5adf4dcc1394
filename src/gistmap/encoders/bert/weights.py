"""The weights of a BERT, a DistilBERT or an MPNet, from an int8 export or from safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from gistmap.encoders.bert.onnx_files import as_array, read_graph
from gistmap.io.store import mapped, tensors_in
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


def gather(reader: "_Export | _Checkpoint", config: Mapping[str, Any]) -> BertWeights:
    """A reader finds weights by their names in PyTorch, or raises LookupError or ValueError."""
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


def read_weights(path: Path, config: Mapping[str, Any]) -> BertWeights | None:
    """The weights, or None unless both the model's design and the file's layout are known here."""
    if not is_known(config):
        return None
    try:
        if path.suffix == ".onnx":
            return gather(_Export(path, layer_count(config)), config)
        return gather(_Checkpoint(path, config["model_type"]), config)
    except (LookupError, ValueError, DecodeError):
        return None


def can_round(path: Path, config: Mapping[str, Any]) -> bool:
    """Whether a safetensors file looks right for `read_weights`. Only its index is read."""
    try:
        return _Checkpoint(path, config["model_type"]).array("embeddings.LayerNorm.bias").size > 0
    except (LookupError, ValueError):
        return False


class _Export:
    def __init__(self, path: Path, layers: int) -> None:
        graph = read_graph(path)
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        # The export renames the matrices, but names each product after its layer.
        self._matrices = {
            ".".join(node.name.split("/")[1:-1]): node.input[1].removesuffix("_quantized")
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }
        if graph.output[0].name != "last_hidden_state" or len(self._matrices) != 6 * layers:
            raise ValueError("The graph does more or less than its layers.")

    def array(self, name: str) -> Any:
        return as_array(self._tensors[name])

    def table(self, name: str) -> EmbeddingTable:
        return self._quantised(f"{name}.weight")

    def linear(self, name: str) -> QuantisedLinear:
        matrix, scales, zeros = self._quantised(self._matrices[name])
        largest = max(int(matrix.max()), -int(matrix.min()))
        if matrix.dtype != np.int8 or zeros.any() or largest > LARGEST_WEIGHT:
            raise ValueError("The weights aren't signed, and of seven bits.")
        bias = self.array(f"{name}.bias")
        return QuantisedLinear(matrix, scales * np.ones_like(bias), bias)

    def _quantised(self, name: str) -> EmbeddingTable:
        return EmbeddingTable(
            *(self.array(f"{name}_{end}") for end in ("quantized", "scale", "zero_point"))
        )


class _Checkpoint:
    def __init__(self, path: Path, design: str) -> None:
        self._path, self._design = path, design

    def array(self, name: str) -> Floats:
        return as_float32(self._view(name))

    def table(self, name: str) -> EmbeddingTable:
        return EmbeddingTable(self._view(f"{name}.weight"))

    def linear(self, name: str) -> QuantisedLinear:
        matrix = self.array(f"{name}.weight")
        scales = np.abs(matrix).max(axis=1) / np.float32(LARGEST_WEIGHT) + np.float32(1e-20)
        matrix /= scales[:, None]
        return QuantisedLinear(
            np.rint(matrix).astype(np.int8).T, scales, self.array(f"{name}.bias")
        )

    def _view(self, name: str) -> Any:
        # With a mapping for each array, the pages of those that were rounded are let go.
        with self._path.open("rb") as file:
            tensors = tensors_in(mapped(file))
        # A model that was saved with a task's head has its design before each name.
        return tensors[name if name in tensors else f"{self._design}.{name}"]

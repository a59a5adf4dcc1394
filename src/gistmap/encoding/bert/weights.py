"""A BERT's weights, taken from its int8 export."""

from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from gistmap.encoding.bert.onnx_files import as_array, read_graph
from gistmap.encoding.sources import ModelFiles
from gistmap.numerics import Floats, Ints

# Without VNNI, a processor adds two products of bytes in 16 bits. Larger weights would overflow.
_LARGEST_WEIGHT = 64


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


class Embeddings(NamedTuple):
    """A token starts as `words[id] * word_scale + places[position]`."""

    words: Ints
    word_scale: np.float32
    places: Floats
    norm: Norm


class Weights(NamedTuple):
    embeddings: Embeddings
    layers: list[Layer]
    heads: int


def read_weights(files: ModelFiles) -> Weights | None:
    """The weights, or None unless the model is a plain BERT, exported in the usual way."""
    config = files.settings("config.json")
    design = [config.get(key) for key in ("model_type", "hidden_act", "position_embedding_type")]
    if design not in (["bert", "gelu", "absolute"], ["bert", "gelu", None]):
        return None
    try:
        export = _Export(read_graph(files.weights), np.float32(config["layer_norm_eps"]))
        layers = export.layers(config["num_hidden_layers"])
        return Weights(export.embeddings(), layers, config["num_attention_heads"])
    except (LookupError, ValueError, DecodeError):
        return None


class _Export:
    """Finds weights by their names in PyTorch. Raises LookupError or ValueError if it can't."""

    def __init__(self, graph: Any, epsilon: np.float32) -> None:
        if graph.output[0].name != "last_hidden_state":
            raise ValueError("The graph does more than encode tokens.")
        self._epsilon = epsilon
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        # The export renames the matrices, but names each product after its layer.
        self._matrices = {
            ".".join(node.name.split("/")[1:-1]): node.input[1].removesuffix("_quantized")
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }

    def embeddings(self) -> Embeddings:
        words, scale, zero = self._quantised("embeddings.word_embeddings.weight")
        places = self._table("position") + self._table("token_type")[0] - zero * scale
        return Embeddings(words, np.float32(scale.item()), places, self._norm("embeddings"))

    def layers(self, count: int) -> list[Layer]:
        if len(self._matrices) != 6 * count:
            raise ValueError("The graph holds other products than those of the layers.")
        return [self._layer(f"encoder.layer.{number}") for number in range(count)]

    def _layer(self, name: str) -> Layer:
        parts = [self._dense(f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        return Layer(
            Dense(*map(np.hstack, zip(*parts, strict=True))),
            self._dense(f"{name}.attention.output.dense"),
            self._norm(f"{name}.attention.output"),
            self._dense(f"{name}.intermediate.dense"),
            self._dense(f"{name}.output.dense"),
            self._norm(f"{name}.output"),
        )

    def _table(self, name: str) -> Floats:
        codes, scale, zero = self._quantised(f"embeddings.{name}_embeddings.weight")
        return (codes.astype(np.float32) - zero) * scale

    def _dense(self, name: str) -> Dense:
        matrix, scales, zeros = self._quantised(self._matrices[name])
        largest = max(int(matrix.max()), -int(matrix.min()))
        if matrix.dtype != np.int8 or zeros.any() or largest > _LARGEST_WEIGHT:
            raise ValueError("The weights aren't signed, and of seven bits.")
        bias = self._array(f"{name}.bias")
        return Dense(matrix, scales * np.ones_like(bias), bias)

    def _norm(self, name: str) -> Norm:
        gain, shift = (self._array(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return Norm(gain, shift, self._epsilon)

    def _quantised(self, name: str) -> list[Any]:
        return [self._array(f"{name}_{part}") for part in ("quantized", "scale", "zero_point")]

    def _array(self, name: str) -> Any:
        return as_array(self._tensors[name])

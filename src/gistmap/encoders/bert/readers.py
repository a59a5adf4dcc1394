"""Take weights from an int8 export, or round them from safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from gistmap.encoders.bert.onnx_files import as_array, read_graph
from gistmap.encoders.bert.weights import (
    LARGEST_WEIGHT,
    BertWeights,
    EmbeddingTable,
    QuantisedLinear,
    as_float32,
    gather,
    is_known,
    layer_count,
)
from gistmap.io.store import mapped, tensors_in
from gistmap.numerics import Floats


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
        return (
            is_known(config)
            and _Checkpoint(path, config["model_type"]).array("embeddings.LayerNorm.bias").size > 0
        )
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

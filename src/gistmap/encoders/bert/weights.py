"""Read a model's weights by their names in PyTorch, from an int8 export or from safetensors.

A reader raises LookupError or ValueError if the file isn't laid out as expected.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gistmap.encoders.bert.onnx_files import as_array, read_graph
from gistmap.io.store import mapped, tensors_in
from gistmap.numerics import Floats, Ints

# Without VNNI, a processor adds two products of bytes in 16 bits. Larger weights would overflow.
_LARGEST_WEIGHT = 64


class Quantised(NamedTuple):
    """Row i of a table stands for `(codes[i] - zero) * scale`."""

    codes: Any
    scale: Any = 1
    zero: Any = 0

    def rows(self, which: Any = slice(None)) -> Floats:
        return (_as_float32(self.codes[which]) - self.zero) * self.scale


class Export:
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

    def array(self, name: str) -> Floats:
        return as_array(self._tensors[name])

    def table(self, name: str) -> Quantised:
        ends = "quantized", "scale", "zero_point"
        return Quantised(*(self.array(f"{name}_{end}") for end in ends))

    def linear(self, name: str) -> tuple[Ints, Floats, Floats]:
        """The layer `rows @ (matrix * scales) + bias`, with an int8 matrix."""
        matrix, scales, zeros = self.table(self._matrices[name])
        largest = max(int(matrix.max()), -int(matrix.min()))
        if matrix.dtype != np.int8 or zeros.any() or largest > _LARGEST_WEIGHT:
            raise ValueError("The weights aren't signed, and of seven bits.")
        bias = self.array(f"{name}.bias")
        return matrix, scales * np.ones_like(bias), bias


class Checkpoint:
    def __init__(self, path: Path, design: str) -> None:
        self._path, self._design = path, design

    def array(self, name: str) -> Floats:
        if self._design == "modernbert" and name.endswith(".bias"):
            return np.zeros(len(self.table(name.replace(".bias", ".weight")).codes), np.float32)
        return _as_float32(self.table(name).codes)

    def table(self, name: str) -> Quantised:
        # With a mapping for each array, the pages of those that were rounded are let go.
        with self._path.open("rb") as file:
            tensors = tensors_in(mapped(file))
        # A model that was saved with a task's head has its design before each name.
        return Quantised(tensors[name if name in tensors else f"{self._design}.{name}"])

    def linear(self, name: str) -> tuple[Ints, Floats, Floats]:
        matrix = self.array(f"{name}.weight")
        scales = np.abs(matrix).max(axis=1) / np.float32(_LARGEST_WEIGHT) + np.float32(1e-20)
        matrix /= scales[:, None]
        return np.rint(matrix).astype(np.int8).T, scales, self.array(f"{name}.bias")


def _as_float32(array: Any) -> Floats:
    """A copy in float32. bfloat16 is that type's upper half, and is read as uint16."""
    if array.dtype == np.uint16:
        return (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float32)

"""The weights of a BERT, DistilBERT, MPNet or ModernBERT, from an int8 export or safetensors.

The designs differ in their weights' names, and in how they treat positions. A reader raises
LookupError or ValueError if the file isn't laid out as expected.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gistmap.encoders.onnx import as_array, read_graph
from gistmap.io.store import mapped, tensors_in
from gistmap.numerics import Floats, Ints

Config = Mapping[str, Any]

# Attention's memory grows with the square of a window: at this length, 200 MB for 12 heads.
LONGEST_WINDOW = 2048
_AHEAD = np.arange(1 - LONGEST_WINDOW, LONGEST_WINDOW)
_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
# A layer's prefix; its queries, keys and values; and the three products after those, with the norm
# that follows each half of the layer.
_LAYER_PARTS = {
    "bert": "encoder.layer attention.self.query attention.self.key attention.self.value "
    f"attention.output.dense attention.output.LayerNorm {_FEED_FORWARD}",
    "mpnet": "encoder.layer attention.attn.q attention.attn.k attention.attn.v "
    f"attention.attn.o attention.LayerNorm {_FEED_FORWARD}",
    "distilbert": "transformer.layer attention.q_lin attention.k_lin attention.v_lin "
    "attention.out_lin sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    "modernbert": "layers attn.Wqkv attn.Wo mlp_norm mlp.Wi mlp.Wo",
}
# Without VNNI, a processor adds two products of bytes in 16 bits. Larger weights would overflow.
_LARGEST_WEIGHT = 64


def is_known(config: Config) -> bool:
    if config.get("model_type") == "modernbert":
        has_biases = any(map(config.get, ("norm_bias", "attention_bias", "mlp_bias")))
        return config.get("hidden_activation") == "gelu" and not has_biases
    return (
        config.get("model_type") in _LAYER_PARTS
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def embedding_names(config: Config) -> tuple[str, str]:
    """The tokens' table, and the norm after it."""
    if config["model_type"] == "modernbert":
        return "embeddings.tok_embeddings.weight", "embeddings.norm"
    return "embeddings.word_embeddings.weight", "embeddings.LayerNorm"


def layer_names(config: Config) -> list[list[str]]:
    stack, *parts = _LAYER_PARTS[config["model_type"]].split()
    count = config.get("n_layers") or config["num_hidden_layers"]
    layers = [[f"{stack}.{number}.{part}" for part in parts] for number in range(count)]
    if config["model_type"] == "modernbert":
        # It normalises before each half, so what follows a layer is the next one's first norm.
        for number, names in enumerate(layers, 1):
            names.append(f"layers.{number}.attn_norm" if number < count else "final_norm")
    return layers


def mpnet_bias(by_bucket: Floats) -> Floats:
    """Distances fall in 16 buckets a direction, exact up to 8 and then two an octave."""
    far = np.minimum(2 + 2 * np.log2(np.maximum(abs(_AHEAD), 1)), 15).astype(int)
    return _by_pair(by_bucket.T[:, np.where(abs(_AHEAD) < 8, abs(_AHEAD), far) + 16 * (_AHEAD > 0)])


def modernbert_attention(config: Config, layer: int, size: int) -> tuple[Floats | None, Floats]:
    """The bias that confines a local layer to its window, and the rotary positions' cos and sin."""
    is_global = layer % config.get("global_attn_every_n_layers", 3) == 0
    kind = "full_attention" if is_global else "sliding_attention"
    # Version 5 of transformers writes these settings in another way.
    kind = config["layer_types"][layer] if "layer_types" in config else kind
    older = config.get("global_rope_theta" if kind == "full_attention" else "local_rope_theta")
    theta = older or config["rope_parameters"][kind]["rope_theta"]
    angles = np.outer(np.arange(LONGEST_WINDOW), float(theta) ** (-np.arange(0, size, 2) / size))
    outside = np.where(abs(_AHEAD) > config["local_attention"] // 2, -1e9, 0)[None]
    bias = None if kind == "full_attention" else _by_pair(outside.astype(np.float32))
    return bias, np.array([np.cos(angles), np.sin(angles)], np.float32)


def _by_pair(by_distance: Floats) -> Floats:
    """A view by head, query and key."""
    return sliding_window_view(np.ascontiguousarray(by_distance), LONGEST_WINDOW, axis=1)[:, ::-1]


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
        products = (node for node in graph.node if node.op_type == "MatMulInteger")
        self._matrices = {".".join(node.name.split("/")[1:-1]): node.input[1] for node in products}
        if graph.output[0].name != "last_hidden_state" or len(self._matrices) != 6 * layers:
            raise ValueError("The graph does more or less than its layers.")

    def array(self, name: str) -> Floats:
        return as_array(self._tensors[name])

    def table(self, name: str) -> Quantised:
        ends = "quantized", "scale", "zero_point"
        return Quantised(*(self.array(f"{name}_{end}") for end in ends))

    def linear(self, name: str) -> tuple[Ints, Floats, Floats]:
        """The layer `rows @ (matrix * scales) + bias`, with an int8 matrix."""
        matrix, scales, zeros = self.table(self._matrices[name].removesuffix("_quantized"))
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

"""The forward pass."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gistmap.encoders.bert import kernels, weights
from gistmap.encoders.bert.weights import Checkpoint, Export
from gistmap.encoders.onnx import make_model, start_session
from gistmap.numerics import Floats, Ints

Reader = Export | Checkpoint


class Bert:
    """Token ids in, a state for each token out. Several threads may call it at once.

    Raises LookupError or ValueError if the file doesn't hold the model that `config` describes.
    """

    def __init__(self, path: Path, config: weights.Config) -> None:
        design, layers = config["model_type"], weights.layer_names(config)
        reader = Export(path, len(layers)) if path.suffix == ".onnx" else Checkpoint(path, design)
        table, norm = weights.embedding_names(config)
        self._embeddings, self._norm = reader.table(table), _norm(reader, norm, config)
        self._layers = [_Layer(reader, config, *each) for each in enumerate(layers)]
        self._positions = np.zeros((1, 1), np.float32)
        if design != "modernbert":
            # MPNet numbers its positions from 2.
            used = slice(2 * (design == "mpnet"), None)
            self._positions = reader.table("embeddings.position_embeddings.weight").rows(used)
        if design == "bert":
            self._positions += reader.table("embeddings.token_type_embeddings.weight").rows(0)

    def __call__(self, ids: Ints) -> Floats:
        states = self._embeddings.rows(ids) + self._positions[: ids.shape[1]]
        stream = normalised = states.reshape(ids.size, -1)
        codes, ranges = np.empty(stream.shape, np.uint8), np.empty((ids.size, 2), np.float32)
        kernels.layer_norm(stream, *self._norm, codes, ranges)
        for layer in self._layers:
            normalised = layer(stream, codes, ranges, *ids.shape)
        return normalised.reshape(states.shape)


class _Layer:
    def __init__(
        self, reader: Reader, config: weights.Config, number: int, names: list[str]
    ) -> None:
        *projections, attention_output, attention_norm, intermediate, output, output_norm = names
        self._query_key_value = _Linear(reader, *projections)
        self._attention_output = _Linear(reader, attention_output)
        self._intermediate, self._output = _Linear(reader, intermediate), _Linear(reader, output)
        self._norms = [_norm(reader, name, config) for name in (attention_norm, output_norm)]
        self._heads = config.get("n_heads") or config["num_attention_heads"]
        self._size = self._query_key_value.width // self._heads
        self._query_key_value.terms[:, : self._query_key_value.width] /= np.sqrt(self._size)
        self._bias, self._rotation = None, np.zeros((2, 0, 0), np.float32)
        self._is_pre_norm = config["model_type"] == "modernbert"
        if self._is_pre_norm:
            self._bias, self._rotation = weights.modernbert_attention(config, number, self._size)
        elif config["model_type"] == "mpnet":
            by_bucket = reader.table("encoder.relative_attention_bias.weight").rows()
            self._bias = weights.mpnet_bias(by_bucket)
        self._attention = _attention_session(self._bias is not None)

    def __call__(self, stream: Floats, codes: Ints, ranges: Floats, texts: int, length: int) -> Any:
        """Add to the residual `stream` in place. Its norm is returned, and left in the codes."""
        queries, keys, values = np.empty((3, texts, self._heads, length, self._size), np.float32)
        keys = keys.reshape(texts, self._heads, self._size, length)
        given = {"queries": queries, "keys": keys, "values": values}
        kernels.split_heads(*self._query_key_value(codes), ranges, self._rotation, *given.values())
        if self._bias is not None:
            given["bias"] = np.ascontiguousarray(self._bias[:, :length, :length])
        kernels.merge_heads(self._attention.run(None, given)[0], codes, ranges)
        self._add(self._attention_output(codes), self._norms[0], stream, codes, ranges)
        activated = np.empty((len(codes), self._output.width), np.uint8)
        kernels.gelu(*self._intermediate(codes), ranges, activated)
        return self._add(self._output(activated), self._norms[1], stream, codes, ranges)

    def _add(self, product: Any, norm: Any, stream: Floats, codes: Ints, ranges: Floats) -> Floats:
        kernels.add_residual(product[0], product[1], ranges, stream)
        normalised = stream.copy() if self._is_pre_norm else stream
        kernels.layer_norm(normalised, norm[0], norm[1], norm[2], codes, ranges)
        return normalised


class _Linear:
    """Multiplies codes by some layers' matrices, side by side, in whole numbers."""

    def __init__(self, reader: Reader, *names: str) -> None:
        matrix, scales, bias = map(np.hstack, zip(*map(reader.linear, names), strict=True))
        self.width = len(matrix)
        self.terms = np.array([scales, scales * matrix.sum(axis=0, dtype=np.int32), bias], "f4")
        steps = [("product", "MatMulInteger", "codes", "matrix")]
        model = make_model(steps, {"codes": np.uint8}, np.int32, {"matrix": matrix})
        self._session = start_session(model)

    def __call__(self, codes: Ints) -> tuple[Ints, Floats]:
        return self._session.run(None, {"codes": codes})[0], self.terms


def _norm(reader: Reader, name: str, config: weights.Config) -> tuple[Floats, Floats, np.float32]:
    epsilon = config.get("norm_eps") or config.get("layer_norm_eps", 1e-12)
    return reader.array(f"{name}.weight"), reader.array(f"{name}.bias"), np.float32(epsilon)


@cache
def _attention_session(has_bias: bool) -> Any:
    steps = [
        ("scores", "MatMul", "queries", "keys"),
        *[("biased", "Add", "scores", "bias")] * has_bias,
        ("probabilities", "Softmax", "biased" if has_bias else "scores"),
        ("attended", "MatMul", "probabilities", "values"),
    ]
    inputs = dict.fromkeys(["queries", "keys", "values", *["bias"] * has_bias], np.float32)
    return start_session(make_model(steps, inputs, np.float32, {}))

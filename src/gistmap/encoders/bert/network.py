"""The forward pass."""

import numpy as np

from gistmap.encoders.bert import kernels
from gistmap.encoders.bert.onnx_files import make_model
from gistmap.encoders.bert.weights import BertWeights, LayerWeights, QuantisedLinear
from gistmap.encoders.sessions import start_session
from gistmap.numerics import Floats, Ints


class Bert:
    """Token ids in, a state for each token out. Several threads may call it at once."""

    def __init__(self, weights: BertWeights) -> None:
        self._word_embeddings = weights.word_embeddings
        self._position_embeddings = weights.position_embeddings
        self._embedding_norm = weights.embedding_norm
        attention = _Attention(weights.relative_attention_bias, len(weights.position_embeddings))
        self._layers = [_Layer(layer, weights.heads, attention) for layer in weights.layers]

    def __call__(self, ids: Ints) -> Floats:
        states: Floats = self._word_embeddings.rows(ids) + self._position_embeddings[: ids.shape[1]]
        rows = states.reshape(ids.size, -1)
        codes, ranges = np.empty(rows.shape, np.uint8), np.empty((ids.size, 2), np.float32)
        kernels.layer_norm(rows, *self._embedding_norm, codes, ranges)
        for layer in self._layers:
            layer.self_attention(rows, codes, ranges, *ids.shape)
            layer.feed_forward(rows, codes, ranges)
        return states


class _Attention:
    def __init__(self, relative_bias: Floats | None, longest: int) -> None:
        inputs = dict.fromkeys(("queries", "keys", "values"), np.float32)
        steps: list[tuple[str, ...]] = [("scores", "MatMul", "queries", "keys")]
        self._bias = None
        if relative_bias is not None:
            self._bias = relative_bias[:, _relative_position_buckets(longest)]
            inputs["bias"] = np.float32
            steps.append(("biased", "Add", "scores", "bias"))
        steps += [
            ("probabilities", "Softmax", steps[-1][0]),
            ("attended", "MatMul", "probabilities", "values"),
        ]
        self._session = start_session(make_model(steps, inputs, np.float32, {}))

    def __call__(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        given, length = {"queries": queries, "keys": keys, "values": values}, queries.shape[2]
        if self._bias is not None:
            given["bias"] = np.ascontiguousarray(self._bias[:, :length, :length])
        return self._session.run(None, given)[0]


def _relative_position_buckets(length: int) -> Ints:
    """For each two positions: 16 buckets a direction, exact up to 8 and then two an octave."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    far = np.minimum(2 + 2 * np.log2(np.maximum(abs(ahead), 1)), 15).astype(int)
    return np.where(abs(ahead) < 8, abs(ahead), far) + 16 * (ahead > 0)


class _Layer:
    """Each half changes the tokens' states in place, with their codes and ranges."""

    def __init__(self, layer: LayerWeights, heads: int, attention: _Attention) -> None:
        width = len(layer.query_key_value.matrix)
        self._heads, self._size, self._attention = heads, width // heads, attention
        self._query_key_value = _Linear(layer.query_key_value)
        self._query_key_value.terms[:, :width] /= np.sqrt(self._size)
        self._attention_output = _Linear(layer.attention_output)
        self._intermediate, self._output = _Linear(layer.intermediate), _Linear(layer.output)
        self._attention_norm, self._output_norm = layer.attention_norm, layer.output_norm

    def self_attention(
        self, states: Floats, codes: Ints, ranges: Floats, texts: int, length: int
    ) -> None:
        queries, keys, values = np.empty((3, texts, self._heads, length, self._size), np.float32)
        keys = keys.reshape(texts, self._heads, self._size, length)
        kernels.split_heads(*self._query_key_value(codes), ranges, queries, keys, values)
        kernels.merge_heads(self._attention(queries, keys, values), codes, ranges)
        kernels.add_residual(*self._attention_output(codes), ranges, states)
        kernels.layer_norm(states, *self._attention_norm, codes, ranges)

    def feed_forward(self, states: Floats, codes: Ints, ranges: Floats) -> None:
        product, terms = self._intermediate(codes)
        activated = np.empty(product.shape, np.uint8)
        kernels.gelu(product, terms, ranges, activated)
        kernels.add_residual(*self._output(activated), ranges, states)
        kernels.layer_norm(states, *self._output_norm, codes, ranges)


class _Linear:
    """Multiplies codes by a matrix. The sums are whole numbers, so no batch changes them."""

    def __init__(self, linear: QuantisedLinear) -> None:
        matrix, scales, bias = linear
        self.terms = np.array([scales, scales * matrix.sum(axis=0, dtype=np.int32), bias], "f4")
        steps = [("product", "MatMulInteger", "codes", "matrix")]
        model = make_model(steps, {"codes": np.uint8}, np.int32, {"matrix": matrix})
        self._session = start_session(model)

    def __call__(self, codes: Ints) -> tuple[Ints, Floats]:
        return self._session.run(None, {"codes": codes})[0], self.terms

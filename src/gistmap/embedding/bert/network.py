"""The forward pass."""

import numpy as np

from gistmap.embedding.bert import kernels
from gistmap.embedding.bert.onnx_files import make_model
from gistmap.embedding.bert.weights import Dense, Layer, Weights
from gistmap.embedding.sessions import start_session
from gistmap.numerics import Floats, Ints


class Bert:
    """Token ids in, a state for each token out. Several threads may call it at once."""

    def __init__(self, weights: Weights) -> None:
        self._words, self._places, self._norm = weights.words, weights.places, weights.first_norm
        attention = _Attention(weights.distances, len(weights.places))
        self._layers = [_Layer(layer, weights.heads, attention) for layer in weights.layers]

    def __call__(self, ids: Ints) -> Floats:
        states: Floats = self._words.rows(ids) + self._places[: ids.shape[1]]
        rows = states.reshape(ids.size, -1)
        codes, ranges = np.empty(rows.shape, np.uint8), np.empty((ids.size, 2), np.float32)
        kernels.normalise(rows, *self._norm, codes, ranges)
        for layer in self._layers:
            layer.attend(rows, codes, ranges, *ids.shape)
            layer.transform(rows, codes, ranges)
        return states


class _Attention:
    def __init__(self, distances: Floats | None, longest: int) -> None:
        inputs = dict.fromkeys(("queries", "keys", "values"), np.float32)
        steps: list[tuple[str, ...]] = [("scores", "MatMul", "queries", "keys")]
        self._bias = None
        if distances is not None:
            self._bias, inputs["bias"] = distances[:, _buckets(longest)], np.float32
            steps.append(("biased", "Add", "scores", "bias"))
        steps += [("shares", "Softmax", steps[-1][0]), ("attended", "MatMul", "shares", "values")]
        self._session = start_session(make_model(steps, inputs, np.float32, {}))

    def __call__(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        given, length = {"queries": queries, "keys": keys, "values": values}, queries.shape[2]
        if self._bias is not None:
            given["bias"] = np.ascontiguousarray(self._bias[:, :length, :length])
        return self._session.run(None, given)[0]


def _buckets(length: int) -> Ints:
    """For each two positions: 16 buckets a direction, exact up to 8 and then two an octave."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    far = np.minimum(2 + 2 * np.log2(np.maximum(abs(ahead), 1)), 15).astype(int)
    return np.where(abs(ahead) < 8, abs(ahead), far) + 16 * (ahead > 0)


class _Layer:
    """Each half changes the tokens' states in place, with their codes and ranges."""

    def __init__(self, layer: Layer, heads: int, attention: _Attention) -> None:
        width = len(layer.attend.matrix)
        self._heads, self._size, self._attention = heads, width // heads, attention
        self._attend, self._mix = _Product(layer.attend), _Product(layer.mix)
        self._attend.terms[:, :width] /= np.sqrt(self._size)
        self._widen, self._narrow = _Product(layer.widen), _Product(layer.narrow)
        self._mixed_norm, self._last_norm = layer.mixed_norm, layer.last_norm

    def attend(self, states: Floats, codes: Ints, ranges: Floats, texts: int, length: int) -> None:
        queries, keys, values = np.empty((3, texts, self._heads, length, self._size), np.float32)
        keys = keys.reshape(texts, self._heads, self._size, length)
        kernels.split_heads(*self._attend(codes), ranges, queries, keys, values)
        kernels.join_heads(self._attention(queries, keys, values), codes, ranges)
        kernels.add_to_states(*self._mix(codes), ranges, states)
        kernels.normalise(states, *self._mixed_norm, codes, ranges)

    def transform(self, states: Floats, codes: Ints, ranges: Floats) -> None:
        product, terms = self._widen(codes)
        wide = np.empty(product.shape, np.uint8)
        kernels.activate(product, terms, ranges, wide)
        kernels.add_to_states(*self._narrow(wide), ranges, states)
        kernels.normalise(states, *self._last_norm, codes, ranges)


class _Product:
    """Multiplies codes by a matrix. The sums are whole numbers, so no batch changes them."""

    def __init__(self, dense: Dense) -> None:
        matrix, scales, bias = dense
        self.terms = np.array([scales, scales * matrix.sum(axis=0, dtype=np.int32), bias], "f4")
        steps = [("product", "MatMulInteger", "codes", "matrix")]
        model = make_model(steps, {"codes": np.uint8}, np.int32, {"matrix": matrix})
        self._session = start_session(model)

    def __call__(self, codes: Ints) -> tuple[Ints, Floats]:
        return self._session.run(None, {"codes": codes})[0], self.terms

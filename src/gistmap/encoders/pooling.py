"""From the tokens' states to a text's vector: the modules that follow a model's transformer."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gistmap.encoders.bert.weights import as_float32
from gistmap.encoders.settings import read_settings
from gistmap.errors import InputError
from gistmap.io.tensors import tensors_in
from gistmap.numerics import Floats, steady_product, unit_rows

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
# Where a model without modules.json may keep its pooling.
USUAL_POOLER = f"1_Pooling/{_CONFIG}"
_FILES = {"Pooling": [_CONFIG], "Dense": [_CONFIG, _WEIGHTS]}
# Each takes states by text, token and number, and the tokens' positions from 1.
_MODES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "cls": lambda states, _: states[:, 0],
    "max": lambda states, _: states.max(axis=1),
    "mean": lambda states, _: states.mean(axis=1),
    "mean_sqrt_len": lambda states, _: states.sum(axis=1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states, at: (states * at[:, None]).sum(axis=1) / at.sum(),
    "lasttoken": lambda states, _: states[:, -1],
}


def _gelu(rows: Floats) -> Floats:
    from scipy.special import ndtr

    return rows * ndtr(rows)


_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": lambda rows: rows,
    "Tanh": np.tanh,
    "ReLU": lambda rows: np.maximum(rows, 0),
    "Sigmoid": lambda rows: (1 + np.tanh(rows / 2)) / 2,
    "GELU": _gelu,
}


class _Module(NamedTuple):
    kind: str
    folder: Path

    @property
    def config(self) -> Any:
        return read_settings(self.folder / _CONFIG)

    @property
    def activation(self) -> str:
        return str(self.config.get("activation_function", "Tanh")).rpartition(".")[2]


class Pooling:
    """The modules that a folder's modules.json lists. Without that file, the mean."""

    def __init__(self, folder: Path, *, truncates: bool = True) -> None:
        self._folder, self._truncates = folder, truncates
        modules = [
            _Module(each["type"].rpartition(".")[2], folder / each.get("path", ""))
            for each in read_settings(folder / "modules.json")
        ]
        self.is_declared = bool(modules)
        self.is_named = self.is_declared or (folder / USUAL_POOLER).is_file()
        # A static model has a vector for each token, whatever its context.
        self.is_static = any(each.kind == "StaticEmbedding" for each in modules)
        self._listed = [each for each in modules if each.kind in _FILES]
        self._pooler = next(
            (each for each in modules if each.kind == "Pooling"),
            _Module("Pooling", (folder / USUAL_POOLER).parent),
        )
        self._after = [each for each in modules[1:] if each != self._pooler]
        # Every vector is normalised in the end.
        while self._after and self._after[-1].kind == "Normalize":
            self._after.pop()
        self.has_layers = bool(self._after)

    def files(self) -> list[str]:
        """What the listed modules read."""
        paths = (each.folder / file for each in self._listed for file in _FILES[each.kind])
        return [Path(os.path.relpath(path, self._folder)).as_posix() for path in paths]

    def unsupported(self) -> str | None:
        """A part that only sentence-transformers can run, if there is one."""
        for mode in set(self._modes()) - set(_MODES):
            return f"its pooling by {mode}"
        for module in self._after:
            if module.kind not in ("Dense", "Normalize"):
                return f"its {module.kind} module"
            if module.kind == "Dense":
                if not (module.folder / _WEIGHTS).is_file():
                    return f"its Dense module without {module.folder.name}/{_WEIGHTS}"
                if module.config.get("module_input_name") not in (None, "sentence_embedding"):
                    return "its Dense module on each token"
                if module.activation not in _ACTIVATIONS:
                    return f"its activation {module.activation}"
        return None

    def describe(self) -> str:
        """A few words that change with anything here that changes a vector."""
        parts = ["+".join(self._modes())]
        if not self._pooler.config.get("include_prompt", True):
            parts.append("without the prompt")
        for module in self._after:
            paths = (module.folder / file for file in _FILES.get(module.kind, []))
            content = b"".join(path.read_bytes() for path in paths if path.is_file())
            parts.append(f"{module.kind} {zlib.crc32(content):08x}" if content else module.kind)
        if width := self._truncation():
            parts.append(f"cut to {width}")
        return ", ".join(parts)

    def load(self) -> Callable[[Floats, int], Floats]:
        """A function of a batch's states and its prompt's length. The vectors have any length."""
        modes, width = self._modes(), self._truncation()
        layers = [_dense(each) if each.kind == "Dense" else unit_rows for each in self._after]
        include_prompt = self._pooler.config.get("include_prompt", True)

        def pool(states: Floats, prompt_length: int) -> Floats:
            first = 0 if include_prompt else min(prompt_length, states.shape[1] - 1)
            if modes == ["mean"] and not layers:
                # The sum has the mean's direction, with one rounding less.
                return np.add.reduce(states[:, first:], axis=1)[:, :width]
            positions = np.arange(first + 1, states.shape[1] + 1, dtype=np.float32)
            vectors = np.hstack([_MODES[mode](states[:, first:], positions) for mode in modes])
            for layer in layers:
                vectors = layer(vectors)
            return vectors[:, :width]

        return pool

    def _modes(self) -> list[str]:
        config = self._pooler.config
        # Before version 6, sentence-transformers had a switch for each mode, joined in this order.
        switched = [_mode(key) for key, on in config.items() if "mode_" in key and on]
        switched.sort(key=lambda mode: [*_MODES, mode].index(mode))
        named = config.get("pooling_mode") or switched or "mean"
        return [_mode(each) for each in ([named] if isinstance(named, str) else named)]

    def _truncation(self) -> int | None:
        settings = read_settings(self._folder / "config_sentence_transformers.json")
        return settings.get("truncate_dim") if self._truncates else None


def _mode(name: str) -> str:
    return name.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")


def _dense(module: _Module) -> Callable[[Floats], Floats]:
    path = module.folder / _WEIGHTS
    try:
        arrays = {name: as_float32(each) for name, each in tensors_in(path.read_bytes()).items()}
        matrix = np.ascontiguousarray(arrays["linear.weight"].T)
    except (LookupError, ValueError):
        raise InputError(f"{path} is damaged. Delete it and fetch it again.") from None
    bias, projection = arrays.get("linear.bias", 0), arrays.get("residual.weight")
    activation, has_residual = _ACTIVATIONS[module.activation], module.config.get("use_residual")

    def layer(rows: Floats) -> Floats:
        if rows.shape[1] != len(matrix):
            raise InputError(f"{path} doesn't fit the model's other files. Fetch them all again.")
        found = activation(steady_product(rows, matrix) + bias)
        if has_residual:
            return found + (rows if projection is None else steady_product(rows, projection.T))
        return found

    return layer

"""From the tokens' states to a text's vector: the modules that follow a model's transformer."""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gistmap.encoders.settings import read_settings
from gistmap.numerics import Floats

# Where a model without modules.json may keep its pooling.
USUAL_POOLER = "1_Pooling/config.json"
_FILES = {"Pooling": ["config.json"], "Normalize": [], "StaticEmbedding": [], "Transformer": []}
_FILES_OF_A_LAYER = ["config.json", "model.safetensors"]
_MODES: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[:, 0],
    # The sum has the mean's direction, with one rounding less.
    "mean": lambda states: np.add.reduce(states, axis=1),
    "lasttoken": lambda states: states[:, -1],
}


class Pooling:
    """The modules that a folder's modules.json lists. Without that file, the mean.

    description: a few words that change with anything here that changes a vector.
    files: what the modules read.
    is_plain: whether it runs here. Anything else is left to sentence-transformers.
    is_static: whether the model has one vector for each token, whatever its context.
    """

    def __init__(self, folder: Path) -> None:
        listed = read_settings(folder / "modules.json")
        paths = [(each["type"].rpartition(".")[2], each.get("path", "")) for each in listed]
        self.files = [
            Path(path, file).as_posix()
            for kind, path in paths
            for file in _FILES.get(kind, _FILES_OF_A_LAYER)
        ]
        pooler = next((f"{path}/config.json" for kind, path in paths if kind == "Pooling"), None)
        config = read_settings(folder / (pooler or USUAL_POOLER))
        # Before version 6, sentence-transformers had a switch for each mode.
        switched = [key for key, is_on in config.items() if "mode_" in key and is_on]
        named = config.get("pooling_mode") or switched or "mean"
        parts = ["+".join(map(_mode, [named] if isinstance(named, str) else named))]
        if not config.get("include_prompt", True):
            parts.append("without the prompt")
        for kind, path in paths:
            if kind not in _FILES:
                held = filter(Path.is_file, (folder / path / file for file in _FILES_OF_A_LAYER))
                parts.append(f"{kind} {zlib.crc32(b''.join(map(Path.read_bytes, held))):08x}")
        self.description = ", ".join(parts)
        self.is_plain = self.description in _MODES
        self.is_declared, self.is_named = bool(paths), bool(paths or config)
        self.is_static = any(kind == "StaticEmbedding" for kind, _ in paths)

    def __call__(self, states: Floats) -> Floats:
        """`states` is by text, token and number. The vectors have any length."""
        return _MODES[self.description](states)


def _mode(name: str) -> str:
    return name.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")

"""Find an encoder's files, in a local folder or on the model hub."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from gistmap.errors import InputError
from gistmap.feedback import inform

# "rounded" is safetensors rounded to int8 as they load, and "torch" is the same file in float32,
# run through sentence-transformers.
_WEIGHTS = {
    "int8": ["onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx"],
    "float32": ["onnx/model.onnx"],
    "rounded": ["model.safetensors"],
    "torch": ["model.safetensors"],
}
_EXPORTS = ("int8", "float32")
_TOKENIZER = "tokenizer.json"
_SETTINGS = ["config.json", "sentence_bert_config.json", "1_Pooling/config.json", "modules.json"]


class ModelFiles(NamedTuple):
    name: str
    revision: str
    precision: str
    folder: Path
    weights: Path

    @property
    def tokenizer(self) -> Path:
        return self.folder / _TOKENIZER

    def settings(self, file: str) -> Any:
        return _read_settings(self.folder / file)


def locate(name: str, precisions: list[str], revision: str | None = None) -> ModelFiles:
    """The model's files in the first of `precisions` to be had. The hub is asked only once."""
    if not find_spec("sentence_transformers"):
        precisions = [precision for precision in precisions if precision != "torch"]
    if Path(name).is_dir():
        return _in_folder(Path(name), precisions)
    from huggingface_hub.errors import HFValidationError

    # What was fetched before is used at once if it is the first choice, or if no export is there.
    first = list(takewhile(_EXPORTS.__contains__, precisions)) or precisions[:1]
    try:
        files = (
            _on_hub(name, first[:1], revision, download=False)
            or _on_hub(name, first, revision, download=True)
            or _on_hub(name, precisions[len(first) :], revision, download=False)
            or _on_hub(name, precisions[len(first) :], revision, download=True)
        )
    except HFValidationError:
        raise InputError(
            f"The encoder {name!r} is neither a folder nor a model's name on the hub "
            "(such as Xenova/all-MiniLM-L6-v2)."
        ) from None
    if files is None:
        raise _unavailable(name, revision, "torch" in precisions)
    return files


def _in_folder(folder: Path, precisions: list[str]) -> ModelFiles:
    found = [
        (precision, path)
        for precision in precisions
        for file in _WEIGHTS[precision]
        for path in (folder / file, folder / Path(file).name)
        if path.is_file() and _can_run(precision, folder, path)
    ]
    if not found or not (folder / _TOKENIZER).is_file():
        raise InputError(
            f"The encoder folder {folder} must hold {_TOKENIZER}, and model_quantized.onnx or "
            "model.onnx (directly or in onnx/), or model.safetensors with its config.json. "
            "Any design but a BERT or MPNet with plain pooling needs the 'torch' extra."
        )
    precision, weights = found[0]
    with weights.open("rb") as file:
        revision = file_digest(file, "sha256").hexdigest()[:40]
    return ModelFiles(str(folder.resolve()), revision, precision, folder, weights)


def _on_hub(
    name: str, precisions: list[str], revision: str | None, *, download: bool
) -> ModelFiles | None:
    for precision in precisions:
        for file in _WEIGHTS[precision]:
            weights = _fetch(name, file, revision, download)
            if weights is None:
                continue
            folder = weights.parents[file.count("/")]
            # The tokeniser comes last, so having it means that no download was cut short.
            if download and not (folder / _TOKENIZER).is_file():
                for other in [*_SETTINGS, _TOKENIZER]:
                    _fetch(name, other, folder.name, download)
                inform(f"Fetched the encoder {name}. Later runs need no network.")
            if (folder / _TOKENIZER).is_file() and _can_run(precision, folder, weights):
                return ModelFiles(name, folder.name, precision, folder, weights)
    return None


def _fetch(name: str, file: str, revision: str | None, download: bool) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    cached = try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    # Anything else but None is the hub's remembered answer that the file doesn't exist.
    if cached is not None or not download:
        return None
    try:
        with _quiet_hub():
            return Path(hf_hub_download(name, file, revision=revision))
    except HFValidationError:
        raise
    except Exception:
        # Refusals, time-outs and offline mode share no base class, and all have one remedy.
        return None


@contextmanager
def _quiet_hub() -> Iterator[None]:
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def pooling_of(folder: Path) -> str:
    """How a model pools its tokens: "mean", "cls", or some other way."""
    settings = _read_settings(folder / "1_Pooling/config.json")
    chosen = [key.split("_", 2)[2] for key in settings if "mode_" in key and settings[key]]
    name = settings.get("pooling_mode") or " ".join(chosen) or "mean"
    return str(name).removesuffix("_tokens").removesuffix("_token")


def _can_run(precision: str, folder: Path, weights: Path) -> bool:
    """Only sentence-transformers pools in other ways, or runs dense layers after pooling."""
    if precision == "torch":
        return True
    has_dense = any("Dense" in each["type"] for each in _read_settings(folder / "modules.json"))
    if has_dense or pooling_of(folder) not in ("mean", "cls"):
        return False
    if precision in _EXPORTS:
        return True
    from gistmap.embedding.bert.readers import can_round

    return can_round(weights, _read_settings(folder / "config.json"))


def _read_settings(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and fetch it again.") from None


def _unavailable(name: str, revision: str | None, tried_torch: bool) -> InputError:
    ways = [
        "check the name and the connection to huggingface.co, and that HF_HUB_OFFLINE isn't set",
        "download the model elsewhere, and pass its folder as --encoder",
        *(
            []
            if tried_torch
            else ['for a model of an unusual design, install the extra: pip install ".[torch]"']
        ),
        "fit with --encoder none, which needs no model but knows no synonyms or translations",
    ]
    wanted = f"{name} at revision {revision}" if revision else name
    return InputError(
        f"Couldn't fetch the encoder {wanted}. The ways out:" + "".join(f"\n- {w}" for w in ways)
    )

"""Run a transformer on batches of token ids, through ONNX Runtime or PyTorch."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from gistmap.encoders.bert.weights import is_known
from gistmap.encoders.onnx import CPU, GPU, load_onnxruntime, start_session
from gistmap.encoders.sources import ModelFiles
from gistmap.feedback import InputError, listing
from gistmap.numerics import Floats, Ints

_INPUTS: dict[str, Callable[[Ints], Ints]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}
# A static model takes all the texts' tokens in one row, and where each text starts.
_FLAT_INPUTS: dict[str, Callable[[Ints], Ints]] = {
    "input_ids": np.ravel,
    "offsets": lambda ids: np.arange(0, ids.size, ids.shape[1]),
}
# Each length's last batch is filled up, so larger ones would waste more than they gain.
_BATCH_TOKENS = {"cpu": 256, "cuda": 2048}
_INPUT_TYPES = {"tensor(int32)": np.int32, "tensor(float)": np.float32, "tensor(bool)": np.bool_}


class Runtime(Protocol):
    batch_tokens: int
    # Whether a row's rounding depends on the batch's shape, as with floats.
    needs_full_batches: bool
    # Whether a token's state ignores its context. Such a model takes no special tokens.
    is_static: bool

    def __call__(self, ids: Ints, prompt_length: int) -> tuple[Floats, Floats]:
        """A vector for each row of `ids`, and a state for each token. No row is padded."""


def start_runtime(files: ModelFiles, device: str) -> Runtime:
    if files.precision in ("int8", "rounded") and is_known(files.settings("config.json")):
        with suppress(LookupError, ValueError):
            return _Bert(files)
    if files.precision == "rounded":
        raise InputError(f"{files.weights} doesn't fit its config.json. Fetch both again.")
    return (_Torch if files.precision == "torch" else _Onnx)(files, device)


def check_gpu() -> None:
    if GPU not in load_onnxruntime().get_available_providers():
        raise InputError(
            "--device cuda needs ONNX Runtime's GPU build and an NVIDIA GPU. Run "
            "`pip uninstall onnxruntime onnxruntime-gpu`, then "
            '`pip install "onnxruntime-gpu[cuda,cudnn]"`, or use --device cpu.'
        )


class _Bert:
    batch_tokens = 320
    needs_full_batches = is_static = False

    def __init__(self, files: ModelFiles) -> None:
        from gistmap.encoders.bert.network import Bert

        self._network = Bert(files.weights, files.settings("config.json"))
        self._pool = files.pooling

    def __call__(self, ids: Ints, prompt_length: int) -> tuple[Floats, Floats]:
        states = self._network(ids)
        return self._pool(states), states


class _Onnx:
    needs_full_batches = True

    def __init__(self, files: ModelFiles, device: str) -> None:
        provider = GPU if device == "cuda" else CPU
        try:
            self._session = start_session(files.weights, provider)
        except Exception as error:
            # ONNX Runtime's errors derive from Exception alone.
            raise InputError(
                f"Couldn't load {files.weights} ({error}). Delete it and fetch it again."
            ) from None
        # ONNX Runtime falls back to the CPU on its own when the GPU doesn't start.
        if provider not in self._session.get_providers():
            raise InputError(
                "No GPU could be started. Check its driver, and add CUDA's libraries with "
                '`pip install "onnxruntime-gpu[cuda,cudnn]"`, or use --device cpu.'
            )
        self._path, pooling = files.weights, files.pooling
        self._types = {each.name: each.type for each in self._session.get_inputs()}
        self._inputs = _FLAT_INPUTS if "offsets" in self._types else _INPUTS
        if unknown := [name for name in self._types if name not in self._inputs]:
            raise InputError(
                f"{files.weights} takes the inputs {listing(unknown)}, which no text encoder does. "
                "Export the model for feature extraction."
            )
        outputs = [each.name for each in self._session.get_outputs()]
        if outputs == ["logits"]:
            raise InputError(
                f"{files.weights} gives logits, not vectors. Choose a sentence encoder, "
                "or export this model for feature extraction."
            )
        states = [name for name in outputs if name in ("last_hidden_state", "token_embeddings")]
        self._outputs = states[:1] or outputs[:1]
        if "sentence_embedding" in outputs and not (pooling.is_declared and states):
            # An export may pool by itself, and then be the only record of how.
            self._outputs = [*states[:1], "sentence_embedding"]
        self._pool = pooling
        self.is_static = pooling.is_static or "offsets" in self._types
        # int8 takes one scale for a whole batch, which would tie a vector to its neighbours.
        self.batch_tokens = 1 if files.precision == "int8" else _BATCH_TOKENS[device]

    def __call__(self, ids: Ints, prompt_length: int) -> tuple[Floats, Floats]:
        outputs = self._run(ids)
        states, vectors = outputs[0], outputs[-1]
        if vectors.ndim == 3:
            return self._pool(states), states
        if self.is_static:
            return vectors, self._run(ids.reshape(-1, 1))[-1].reshape(*ids.shape, -1)
        if states.ndim == 2:
            # The export shows only its pooled vector, which then stands for each token.
            states = np.repeat(vectors[:, None], ids.shape[1], axis=1)
        return vectors, states

    def _run(self, ids: Ints) -> list[Floats]:
        given: dict[str, Any] = {
            name: self._inputs[name](ids).astype(_INPUT_TYPES.get(kind, np.int64))
            for name, kind in self._types.items()
        }
        try:
            outputs = self._session.run(self._outputs, given)
        except Exception as error:
            raise InputError(
                f"Couldn't run {self._path} ({error}). It must take any number of texts and of "
                "tokens, from the tokenizer.json that came with it."
            ) from None
        return [np.asarray(each, np.float32) for each in outputs]


class _Torch:
    needs_full_batches = True

    def __init__(self, files: ModelFiles, device: str) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            # Given a name, it would ask the hub about each file, though all are at hand.
            self._model: Any = SentenceTransformer(
                str(files.folder), device=device, local_files_only=True
            )
            self._model.float().eval()
        except (OSError, ValueError, TypeError, ImportError) as error:
            raise InputError(f"Couldn't load the encoder {files.name} ({error}).") from None
        self.is_static = files.pooling.is_static
        self.batch_tokens = _BATCH_TOKENS[device]

    def __call__(self, ids: Ints, prompt_length: int) -> tuple[Floats, Floats]:
        import torch

        # Each worker is one thread, as with ONNX, so that rounding ignores the thread count.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                found = self._run(ids, prompt_length)
                vectors = found["sentence_embedding"]
                if self.is_static:
                    alone = self._run(ids.reshape(-1, 1), 0)["sentence_embedding"]
                    found["token_embeddings"] = alone.reshape(*ids.shape, -1)
                return np.asarray(vectors.cpu()), np.asarray(found["token_embeddings"].cpu())
        finally:
            torch.set_num_threads(threads)

    def _run(self, ids: Ints, prompt_length: int) -> Any:
        import torch

        inputs = _FLAT_INPUTS if self.is_static else _INPUTS
        given = {
            name: torch.from_numpy(make(ids)).to(self._model.device)
            for name, make in inputs.items()
            if name not in ("token_type_ids", "position_ids")
        }
        return self._model(given | {"prompt_length": prompt_length})

"""Run a transformer on batches of token ids, through ONNX Runtime or PyTorch."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from gistmap.embedding.sessions import CPU, GPU, start_session
from gistmap.embedding.sources import ModelFiles, pooling_of
from gistmap.errors import InputError
from gistmap.numerics import Floats, Ints


class Runtime(Protocol):
    batch_tokens: int
    # Whether a row's rounding depends on the batch's shape, as with floats.
    needs_full_batches: bool

    def __call__(self, ids: Ints) -> tuple[Floats, Floats]:
        """A vector for each row of `ids`, and a state for each token. No row is padded."""


def start_runtime(files: ModelFiles, device: str) -> Runtime:
    if files.precision in ("int8", "rounded"):
        from gistmap.embedding.bert.readers import read_weights

        if weights := read_weights(files.weights, files.settings("config.json")):
            return _Bert(files, weights)
    if files.precision == "rounded":
        raise InputError(f"{files.weights} doesn't fit its config.json. Fetch both again.")
    return (_Torch if files.precision == "torch" else _Onnx)(files, device)


def check_gpu() -> None:
    import onnxruntime

    if GPU not in onnxruntime.get_available_providers():
        raise InputError(
            "--device cuda needs ONNX Runtime's GPU build and an NVIDIA GPU. Run "
            "`pip uninstall onnxruntime` and `pip install onnxruntime-gpu`, or use --device cpu."
        )


def _pooling(files: ModelFiles) -> Callable[[Floats], Floats]:
    """From the tokens' states to a vector for each text, of any length."""
    if pooling_of(files.folder) == "cls":
        return lambda states: states[:, 0]
    return lambda states: np.add.reduce(states, axis=1)


class _Bert:
    batch_tokens = 320
    needs_full_batches = False

    def __init__(self, files: ModelFiles, weights: Any) -> None:
        from gistmap.embedding.bert.network import Bert

        self._network, self._pool = Bert(weights), _pooling(files)

    def __call__(self, ids: Ints) -> tuple[Floats, Floats]:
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
            raise InputError("No GPU could be started. Check its driver, or use --device cpu.")
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._output = [self._session.get_outputs()[0].name]
        self._pool = _pooling(files)
        # int8 takes one scale for a whole batch, which would tie a vector to its neighbours.
        self.batch_tokens = 1 if files.precision == "int8" else 8192 if device == "cuda" else 256

    def __call__(self, ids: Ints) -> tuple[Floats, Floats]:
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states: Floats = self._session.run(
            self._output, {name: given[name] for name in self._inputs}
        )[0]
        if states.ndim == 2:
            # The export shows only its pooled vector, which then stands for each token.
            return states, np.repeat(states[:, None], ids.shape[1], axis=1)
        return self._pool(states), states


class _Torch:
    needs_full_batches = True

    def __init__(self, files: ModelFiles, device: str) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        local = files.name == str(files.folder.resolve())
        try:
            self._model: Any = SentenceTransformer(
                files.name, device=device, revision=None if local else files.revision
            ).eval()
        except (OSError, ValueError) as error:
            raise InputError(f"Couldn't load the encoder {files.name} ({error}).") from None
        self.batch_tokens = 8192 if device == "cuda" else 256

    def __call__(self, ids: Ints) -> tuple[Floats, Floats]:
        import torch

        # Each worker is one thread, as with ONNX, so that rounding ignores the thread count.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                tokens = torch.from_numpy(ids).to(self._model.device)
                given = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
                found = self._model(given)
                vectors, states = found["sentence_embedding"], found["token_embeddings"]
                return np.asarray(vectors.float().cpu()), np.asarray(states.float().cpu())
        finally:
            torch.set_num_threads(threads)

"""Run a transformer on batches of token ids, through ONNX Runtime or PyTorch."""

from typing import Any, Protocol

import numpy as np

from gistmap.encoding.sources import ModelFiles
from gistmap.errors import InputError
from gistmap.numerics import Floats, Ints


class Runtime(Protocol):
    batch_tokens: int

    def __call__(self, ids: Ints) -> Floats:
        """One vector for each row of `ids`. Rows have equal lengths, so none is padded."""


def start_runtime(files: ModelFiles, device: str) -> Runtime:
    return (_Torch if files.precision == "torch" else _Onnx)(files, device)


def check_gpu() -> None:
    import onnxruntime

    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise InputError(
            "--device cuda needs ONNX Runtime's GPU build and an NVIDIA GPU. Run "
            "`pip uninstall onnxruntime` and `pip install onnxruntime-gpu`, or use --device cpu."
        )


class _Onnx:
    def __init__(self, files: ModelFiles, device: str) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        provider = "CUDAExecutionProvider" if device == "cuda" else "CPUExecutionProvider"
        try:
            self._session = onnxruntime.InferenceSession(files.weights, options, [provider])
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
        pooling = files.settings("1_Pooling/config.json")
        self._first_token = (
            pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        )
        # int8 takes one scale for a whole batch, which would tie a vector to its neighbours.
        self.batch_tokens = 1 if files.precision == "int8" else 8192 if device == "cuda" else 256

    def __call__(self, ids: Ints) -> Floats:
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states: Floats = self._session.run(
            self._output, {name: given[name] for name in self._inputs}
        )[0]
        if states.ndim == 2:
            return states
        return states[:, 0] if self._first_token else np.add.reduce(states, axis=1)


class _Torch:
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

    def __call__(self, ids: Ints) -> Floats:
        import torch

        # Each worker is one thread, as with ONNX, so that rounding ignores the thread count.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                tokens = torch.from_numpy(ids).to(self._model.device)
                given = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
                return np.asarray(self._model(given)["sentence_embedding"].float().cpu())
        finally:
            torch.set_num_threads(threads)

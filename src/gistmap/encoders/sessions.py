"""Start ONNX Runtime on a model."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

CPU, GPU = "CPUExecutionProvider", "CUDAExecutionProvider"


def load_onnxruntime() -> Any:
    """Import it with its telemetry off, which also keeps it from leaving a device id on disk."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def start_session(model: Path | bytes, provider: str = CPU) -> Any:
    """A session that computes on its caller's thread, so that rounding ignores the thread count."""
    onnxruntime = load_onnxruntime()
    if provider == GPU:
        # CUDA and cuDNN from pip lie where the system's loader doesn't look.
        onnxruntime.preload_dlls()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    _share_an_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    session = onnxruntime.InferenceSession(model, options, [provider])
    # It keeps the model's bytes only to start again on another provider, which would be silent.
    session.disable_fallback()
    session._model_bytes = None
    return session


@cache
def _share_an_arena() -> None:
    """With an arena each, or with none, an encoder's many small sessions hold 100 MB more."""
    ort = load_onnxruntime()
    where = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    # The caller's program may have registered one already, which serves as well.
    with suppress(RuntimeError):
        ort.create_and_register_allocator(where, ort.OrtArenaCfg(0, -1, -1, -1))

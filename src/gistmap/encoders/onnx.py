"""Start ONNX Runtime, read an ONNX file's weights, and make small graphs.

The `onnx` package takes most of a second to import, so the few fields needed are declared here.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

CPU, GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
# Each message's fields, by their numbers in onnx.proto. A star marks a list.
_MESSAGES = {
    "Model": {1: "int64 ir_version", 7: "Graph graph", 8: "Opset *opset_import"},
    "Opset": {2: "int64 version"},
    "Graph": {1: "Node *node", 5: "Tensor *initializer", 11: "Value *input", 12: "Value *output"},
    "Node": {1: "string *input", 2: "string *output", 3: "string name", 4: "string op_type"},
    "Value": {1: "string name", 2: "Type type"},
    "Type": {1: "TensorType tensor_type"},
    "TensorType": {1: "int32 elem_type"},
    "Tensor": {
        1: "int64 *dims",
        2: "int32 data_type",
        4: "float *float_data",
        5: "int32 *int32_data",
        8: "string name",
        9: "bytes raw_data",
        13: "Pair *external_data",
    },
    "Pair": {1: "string key", 2: "string value"},
}
_TYPES = {1: "<f4", 2: "u1", 3: "i1", 6: "<i4"}
_CODES = {np.dtype(kind): code for code, kind in _TYPES.items()}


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


def read_graph(path: Path) -> Any:
    try:
        return _model_class().FromString(path.read_bytes()).graph
    except DecodeError as error:
        raise ValueError(error) from None


def external_files(path: Path) -> list[str]:
    """The files that hold a graph's tensors. A damaged graph is reported when it is run."""
    with suppress(ValueError):
        pairs = (pair for tensor in read_graph(path).initializer for pair in tensor.external_data)
        return sorted({pair.value for pair in pairs if pair.key == "location"})
    return []


def as_array(tensor: Any) -> NDArray[Any]:
    kind, raw = _TYPES[tensor.data_type], tensor.raw_data
    listed = tensor.float_data or tensor.int32_data
    return (np.frombuffer(raw, kind) if raw else np.array(listed, kind)).reshape(tensor.dims)


def make_model(
    steps: Sequence[tuple[str, ...]],
    inputs: Mapping[str, type],
    output: type,
    constants: Mapping[str, NDArray[Any]],
) -> bytes:
    """A model whose steps are (result, operator, *inputs). The last result is its output."""

    def value(name: str, kind: type) -> dict[str, Any]:
        return {"name": name, "type": {"tensor_type": {"elem_type": _CODES[np.dtype(kind)]}}}

    graph = {
        "node": [{"output": [made], "op_type": op, "input": given} for made, op, *given in steps],
        "input": [value(*each) for each in inputs.items()],
        "output": [value(steps[-1][0], output)],
        "initializer": [
            {"name": name, "dims": a.shape, "data_type": _CODES[a.dtype], "raw_data": a.tobytes()}
            for name, a in constants.items()
        ],
    }
    model = _model_class()(ir_version=8, opset_import=[{"version": 17}], graph=graph)
    return bytes(model.SerializeToString())


@cache
def _model_class() -> Any:
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="onnx.proto")
    for message, fields in _MESSAGES.items():
        declared = file.message_type.add(name=message).field
        for number, text in fields.items():
            kind, name = text.split()
            field = declared.add(name=name.lstrip("*"), number=number)
            field.label = Field.LABEL_REPEATED if "*" in name else Field.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = Field.TYPE_MESSAGE, kind
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))

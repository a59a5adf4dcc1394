"""Read a safetensors file in place. The library's own loader copies every array."""

import json
import mmap
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_KINDS = {"F": "f", "I": "i", "U": "u"}


def mapped(file: IO[bytes]) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def tensors_in(content: bytes | mmap.mmap) -> dict[str, NDArray[Any]]:
    """Read-only views of the arrays. The layout is a length, a JSON index, then the data."""
    start = 8 + int.from_bytes(content[:8], "little")
    data = np.frombuffer(content, np.uint8)[start:]
    return {
        name: data[slice(*entry["data_offsets"])]
        .view(_type(entry["dtype"]))
        .reshape(entry["shape"])
        for name, entry in json.loads(content[8:start]).items()
        if name != "__metadata__"
    }


def _type(name: str) -> str:
    # NumPy has no bfloat16, so those arrays come as their bits.
    return {"BOOL": "?", "BF16": "<u2"}.get(name) or f"<{_KINDS[name[0]]}{int(name[1:]) // 8}"

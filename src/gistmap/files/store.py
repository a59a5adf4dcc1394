"""The format of saved models and indexes: a folder of JSON and safetensors, with a version."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from gistmap.errors import InputError

FORMAT = 1
_HEADER = "gistmap.json"
_ARRAYS = "arrays.safetensors"

Arrays = Mapping[str, NDArray[Any]]


class Saved(NamedTuple):
    """What a folder holds. `kind` names the class that can read `data` and `arrays`."""

    kind: str
    data: dict[str, Any]
    arrays: Arrays


def is_saved(path: str | Path) -> bool:
    return (Path(path) / _HEADER).is_file()


def write_saved(path: str | Path, saved: Saved) -> None:
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}
    save_file(arrays, folder / _ARRAYS)
    header = {"format": FORMAT, "kind": saved.kind, "data": saved.data}
    (folder / _HEADER).write_text(json.dumps(header), encoding="utf-8")


@contextmanager
def read_saved(path: str | Path) -> Iterator[Saved]:
    """Open a saved folder. Build the object inside the block, so that damage gets one message."""
    folder = Path(path)
    try:
        header = json.loads((folder / _HEADER).read_text(encoding="utf-8"))
        yield Saved(header["kind"], header["data"], load_file(folder / _ARRAYS))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise InputError(f"{folder} is damaged ({error}).") from error


def pack_strings(name: str, strings: Iterable[str]) -> dict[str, NDArray[Any]]:
    """Strings as two arrays, for lists too long to parse as JSON at every load."""
    encoded = [string.encode() for string in strings]
    return {
        f"{name}.bytes": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}.starts": np.cumsum([0, *map(len, encoded)], dtype=np.int64),
    }


class PackedStrings(Sequence[str]):
    """The strings that `pack_strings` stored, each decoded when it is asked for."""

    def __init__(self, name: str, arrays: Arrays) -> None:
        self._bytes = arrays[f"{name}.bytes"]
        self._starts = arrays[f"{name}.starts"]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, key: Any) -> Any:
        position = range(len(self))[key]
        if isinstance(position, range):
            return [self[each] for each in position]
        return self._bytes[self._starts[position] : self._starts[position + 1]].tobytes().decode()

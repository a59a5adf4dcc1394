"""The format of saved models and indexes: a folder of JSON and safetensors, with a version."""

import json
import mmap
import operator
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save, save_file

from gistmap.feedback import InputError
from gistmap.io.output.atomic import InputPaths, existing, publish, recover, staged, write_errors
from gistmap.io.source import as_path, not_found

FORMAT = 3
SAVED_FILES = _HEADER, _ARRAYS = "gistmap.json", "arrays.safetensors"
# NumPy has no bfloat16, so those arrays come as their bits.
_TYPES = {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)}
_TYPES |= {"BOOL": "?", "BF16": "<u2"}

Arrays = Mapping[str, NDArray[Any]]


class Saved(NamedTuple):
    """What a folder holds. `kind` names the class that can read `data` and `arrays`."""

    kind: str
    data: dict[str, Any]
    arrays: Arrays
    format: int = FORMAT


def is_saved(path: str | Path) -> bool:
    """Whether the folder holds a saved object, once any write that was killed there is undone."""
    folder = as_path(path)
    recover(folder.resolve().parent, folder)
    return (folder / _HEADER).is_file()


def is_model_file(path: Path) -> bool:
    """Whether it is part of a saved folder, whole or not. Anyone might name a file gistmap.json."""
    is_named = path.name in SAVED_FILES and is_saved(path.parent)
    return is_named and (path.with_name(_ARRAYS).exists() or saved_kind(path.parent) is not None)


def saved_kind(path: str | Path) -> str | None:
    """The name of the class that a folder holds, or None if that can't be read."""
    try:
        return _read_header(as_path(path)).get("kind")
    except InputError:
        return None


def dumps(saved: Saved) -> tuple[str, bytes]:
    """The header as JSON and the arrays as safetensors, to keep somewhere else than in a folder."""
    header = {"format": saved.format, "kind": saved.kind, "data": saved.data}
    return json.dumps(header), save(_contiguous(saved.arrays))


def loads(header_json: str, arrays: bytes) -> Saved:
    """What `dumps` was given. The arrays are read-only views of the bytes."""
    return Saved(arrays=tensors_in(arrays), **json.loads(header_json))


def write_saved(path: str | Path, saved: Saved, *, inputs: InputPaths = ()) -> None:
    """Write the folder whole or not at all. An earlier model is replaced, and other files stay."""
    folder = as_path(path)
    recover(folder.resolve().parent, folder)
    old = existing(folder / name for name in SAVED_FILES)
    if folder.is_file() or not all(map(is_model_file, old)):
        raise InputError(f"gistmap didn't write {[*old, folder][0]}. Save to another folder.")
    with staged(folder) as new, write_errors(folder):
        new.mkdir()
        try:
            save_file(_contiguous(saved.arrays), new / _ARRAYS)
        except SafetensorError as error:
            raise OSError(error) if "os error" in str(error) else error from None
        with (new / _ARRAYS).open("rb") as file, mapped(file) as content:
            sums = _checksums(saved.kind, saved.data, content)
        header = {"format": FORMAT, "kind": saved.kind, "checksums": sums, "data": saved.data}
        (new / _HEADER).write_text(json.dumps(header), encoding="utf-8")
        # safetensors makes its file private, and a model is often shared.
        shutil.copymode(new / _HEADER, new / _ARRAYS)
        publish(new, folder, inputs, dict.fromkeys(old))


@contextmanager
def read_saved(path: str | Path) -> Iterator[Saved]:
    """Open a saved folder. Build the object inside the block, so that damage gets one message."""
    header = _read_header(folder := as_path(path))
    if not (arrays := folder / _ARRAYS).is_file():
        raise _broken(folder, "incomplete", f"{_ARRAYS} is missing")
    try:
        if arrays.stat().st_size < header["checksums"]["bytes"]:
            raise _broken(folder, "cut off", f"{_ARRAYS} ends early")
        with arrays.open("rb") as file:
            # Windows can't replace a mapped file, as saving a model over itself must.
            content = file.read() if os.name == "nt" else mapped(file)
        if _checksums(header["kind"], header["data"], content) != header["checksums"]:
            raise _broken(folder, "damaged", "it doesn't match its checksums")
        yield Saved(header["kind"], header["data"], tensors_in(content), header["format"])
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise _broken(folder, "damaged", f"{type(error).__name__}: {error}") from error


def mapped(file: IO[bytes]) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def tensors_in(content: bytes | mmap.mmap) -> dict[str, NDArray[Any]]:
    """Read-only views of the arrays. safetensors' own loader would copy each.

    The layout is a length, a JSON index, then the data.
    """
    start = 8 + int.from_bytes(content[:8], "little")
    data = np.frombuffer(content, np.uint8)[start:]
    return {
        name: data[slice(*it["data_offsets"])].view(_TYPES[it["dtype"]]).reshape(it["shape"])
        for name, it in json.loads(content[8:start]).items()
        if name != "__metadata__"
    }


def _read_header(folder: Path) -> dict[str, Any]:
    if not is_saved(folder):
        raise _not_saved(folder)
    try:
        header = json.loads(content := (folder / _HEADER).read_bytes())
        if (version := operator.index(header["format"])) < 1:
            raise ValueError(version)
    except OSError as error:
        raise InputError(f"{folder / _HEADER} can't be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        if content.count(b"{") > content.count(b"}") or not content.rstrip().endswith(b"}"):
            raise _broken(folder, "cut off", f"{_HEADER} ends early") from error
        raise _broken(folder, "damaged", f"{_HEADER} isn't JSON that names a format") from error
    if version > FORMAT:
        raise InputError(f"{folder} is in a newer format ({version}). Upgrade gistmap to read it.")
    return header


def _contiguous(arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}


def _checksums(kind: str, data: object, content: bytes | mmap.mmap) -> dict[str, int]:
    """Of arrays over 256 MB, 256 evenly spread MB are checked, so that they open quickly."""
    last, arrays = (len(content) - 1) >> 20, 0
    for piece in sorted({last * step // 255 for step in range(256)}):
        arrays = zlib.crc32(content[piece << 20 : (piece + 1) << 20], arrays)
    header = zlib.crc32(json.dumps([kind, data]).encode())
    return {"bytes": len(content), "arrays": arrays, "data": header}


def _not_saved(path: Path) -> InputError:
    if not path.exists():
        return not_found(path)
    if (path / _ARRAYS).exists():
        return _broken(path, "incomplete", f"{_HEADER} is missing")
    near = next(filter(is_saved, (path / "model", path.parent)), None)
    hint = f"Did you mean {near}?" if near else "`gistmap topics` and `gistmap index` write one."
    return InputError(f"{path} isn't a saved model or index, a folder with {_HEADER}. {hint}")


def _broken(folder: Path, state: str, detail: str) -> InputError:
    return InputError(f"{folder} is {state} ({detail}). Copy it again, or build it anew.")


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

    def __iter__(self) -> Iterator[str]:
        data = self._bytes.tobytes()
        return (data[start:end].decode() for start, end in pairwise(self._starts.tolist()))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(position := range(len(self))[key], range):
            return [self[each] for each in position]
        return self._bytes[self._starts[position] : self._starts[position + 1]].tobytes().decode()

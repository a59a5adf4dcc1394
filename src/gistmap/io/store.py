"""The format of saved models and indexes: a folder of JSON and safetensors, with a version."""

import json
import mmap
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save, save_file

from gistmap.errors import InputError
from gistmap.io.output.atomic import (
    InputPaths,
    move_all,
    narrowest_mode,
    recover,
    restrict,
    scratch_folder,
    write_errors,
)
from gistmap.io.source import as_path, not_found
from gistmap.io.tensors import mapped, tensors_in

FORMAT = 3
_HEADER = "gistmap.json"
_ARRAYS = "arrays.safetensors"
SAVED_FILES = (_ARRAYS, _HEADER)
# A file of up to 256 pieces is checked whole. Of a larger one 256 are, so that it opens quickly.
_PIECE_BYTES = 1 << 20
_PIECES = 256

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


def is_our_folder(folder: Path) -> bool:
    """Whether gistmap saved this folder, whole or not. Anyone might name a file gistmap.json."""
    return is_saved(folder) and ((folder / _ARRAYS).exists() or saved_kind(folder) is not None)


def saved_kind(path: str | Path) -> str | None:
    """The name of the class that a folder holds, or None if that can't be read."""
    try:
        return str(_read_header(as_path(path))["kind"])
    except (InputError, KeyError):
        return None


def write_saved(path: str | Path, saved: Saved, *, inputs: InputPaths = ()) -> None:
    """Write the folder whole or not at all. An earlier model is replaced, and other files stay."""
    folder = as_path(path)
    if folder.is_file():
        raise InputError(
            f"{folder} is a file, and a model is saved as a folder. Choose a new name."
        )
    is_ours = is_our_folder(folder)
    present = [name for name in SAVED_FILES if (folder / name).exists()]
    if present and not is_ours:
        raise InputError(f"gistmap didn't write {folder / present[0]}. Save to another folder.")
    with scratch_folder(folder.resolve()) as scratch:
        new = scratch / "new"
        with write_errors(folder):
            new.mkdir()
            _write(new, saved)
        restrict(new, folder, narrowest_mode(inputs))
        if not folder.exists():
            move_all([(new, folder.resolve())])
            return
        old = [(folder / name, scratch / name) for name in present]
        move_all([*reversed(old), *((new / name, folder / name) for name in SAVED_FILES)])


def dumps(saved: Saved) -> tuple[str, bytes]:
    """The header as JSON and the arrays as safetensors, to keep somewhere else than in a folder."""
    header = {"format": saved.format, "kind": saved.kind, "data": saved.data}
    return json.dumps(header), save(_contiguous(saved.arrays))


def loads(header_json: str, arrays: bytes) -> Saved:
    """What `dumps` was given. The arrays are read-only views of the bytes."""
    header = json.loads(header_json)
    return Saved(header["kind"], header["data"], tensors_in(arrays), header["format"])


def _contiguous(arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}


def _write(folder: Path, saved: Saved) -> None:
    try:
        save_file(_contiguous(saved.arrays), folder / _ARRAYS)
    except SafetensorError as error:
        if "os error" in str(error):
            raise OSError(str(error)) from error
        raise
    with (folder / _ARRAYS).open("rb") as file, mapped(file) as content:
        sums = {"bytes": len(content), "arrays": _checksum(content)}
    sums["data"] = _data_checksum(saved.kind, saved.data)
    header = {"format": FORMAT, "kind": saved.kind, "checksums": sums, "data": saved.data}
    (folder / _HEADER).write_text(json.dumps(header), encoding="utf-8")
    # safetensors makes its file private, and a model is often shared.
    shutil.copymode(folder / _HEADER, folder / _ARRAYS)


@contextmanager
def read_saved(path: str | Path) -> Iterator[Saved]:
    """Open a saved folder. Build the object inside the block, so that damage gets one message."""
    folder = as_path(path)
    header = _read_header(folder)
    try:
        kind, data, sums = header["kind"], header["data"], header["checksums"]
        if _data_checksum(kind, data) != sums["data"]:
            raise _broken(folder, "damaged", f"{_HEADER} doesn't match its checksum")
        yield Saved(kind, data, _read_arrays(folder, sums), header["format"])
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise _broken(folder, "damaged", f"{type(error).__name__}: {error}") from error


def _read_header(folder: Path) -> dict[str, Any]:
    if not is_saved(folder):
        raise _not_saved(folder)
    try:
        text = (folder / _HEADER).read_text(encoding="utf-8-sig")
        header = json.loads(text)
        version = header["format"]
        is_newer = version > FORMAT
    except OSError as error:
        raise InputError(f"{folder / _HEADER} can't be read: {error.strerror}.") from error
    except json.JSONDecodeError as error:
        if text.count("{") > text.count("}") or not text.rstrip().endswith("}"):
            raise _broken(folder, "cut off", f"{_HEADER} ends early") from error
        raise _broken(folder, "damaged", f"{_HEADER} isn't valid JSON") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _broken(folder, "damaged", f"{_HEADER} names no format") from error
    if is_newer:
        raise InputError(
            f"{folder} was saved in a newer format ({version}) than this version of gistmap "
            f"reads ({FORMAT}). Upgrade gistmap."
        )
    if version not in range(1, FORMAT + 1):
        raise _broken(folder, "damaged", f"there is no format {version}")
    return dict(header)


def _read_arrays(folder: Path, sums: Mapping[str, int]) -> Arrays:
    """Read-only views of the file, which the system loads as they are used."""
    path = folder / _ARRAYS
    if not path.is_file():
        raise _broken(folder, "incomplete", f"{_ARRAYS} is missing")
    if (size := path.stat().st_size) < sums["bytes"]:
        raise _broken(folder, "cut off", f"{_ARRAYS} has {size:,} of its {sums['bytes']:,} bytes")
    with path.open("rb") as file:
        # Windows can't replace a mapped file, as saving a model over itself must.
        content = file.read() if os.name == "nt" else mapped(file)
    if size != sums["bytes"] or _checksum(content) != sums["arrays"]:
        raise _broken(folder, "damaged", f"{_ARRAYS} doesn't match its checksum")
    return tensors_in(content)


def _checksum(content: bytes | mmap.mmap) -> int:
    last = (len(content) - 1) // _PIECE_BYTES
    checksum = 0
    for piece in sorted({last * step // (_PIECES - 1) for step in range(_PIECES)}):
        checksum = zlib.crc32(content[piece * _PIECE_BYTES : (piece + 1) * _PIECE_BYTES], checksum)
    return checksum


def _data_checksum(kind: str, data: object) -> int:
    return zlib.crc32(json.dumps([kind, data]).encode())


def _not_saved(path: Path) -> InputError:
    if not path.exists():
        return not_found(path)
    for near in (path / "model", path.parent):
        if is_saved(near):
            return InputError(f"{path} isn't a saved model or index. Did you mean {near}?")
    if (path / _ARRAYS).exists():
        return _broken(path, "incomplete", f"{_HEADER} is missing")
    return InputError(
        f"{path} isn't a saved model or index, which is a folder with a file {_HEADER}. "
        "`gistmap topics` and `gistmap index` write one."
    )


def _broken(folder: Path, state: str, detail: str) -> InputError:
    return InputError(f"{folder} is {state} ({detail}). Copy it again, or build it anew.")

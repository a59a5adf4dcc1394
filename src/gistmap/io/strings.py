"""Strings in a saved folder's arrays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gistmap.io.store import Arrays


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

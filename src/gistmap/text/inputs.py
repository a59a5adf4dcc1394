"""Turn whatever a caller passes as texts into a list of strings."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gistmap.feedback import InputError
from gistmap.io.source import encodable

Texts = str | Iterable[Any]


def as_texts(texts: Texts, name: str = "texts") -> list[str]:
    """Read texts by position. A missing value becomes "", and a number becomes its digits."""
    if isinstance(texts, str):
        return [_as_text(texts)]
    if hasattr(texts, "text_columns"):
        raise InputError(f"{name} is a whole file from read_texts. Pass its .texts.")
    if hasattr(texts, "columns"):
        example = "text" if "text" in texts.columns else next(iter(texts.columns), "text")
        raise InputError(
            f"{name} is a whole table. Pick its text column, as in table[{example!r}]."
        )
    if isinstance(texts, np.ndarray) and texts.ndim == 2 and texts.shape[1] == 1:
        texts = texts[:, 0]
    is_flat = isinstance(texts, Iterable) and len(getattr(texts, "shape", [0])) == 1
    if not is_flat or isinstance(texts, bytes | Mapping):
        raise InputError(
            f"{name} must be a list, a one-dimensional array or a column of strings, "
            f"not this {type(texts).__name__}."
        )
    return [_as_text(value) for value in texts]


def as_collection(texts: Texts) -> list[str]:
    """`as_texts` for the texts to fit on."""
    refuse_path(texts, "texts", "gistmap.read_texts(path).texts")
    return as_texts(texts)


def refuse_path(given: object, name: str, remedy: str) -> None:
    """A lone string is one text, unless it names a file or a folder, which was surely meant."""
    first = given[0] if isinstance(given, list) and given else given
    # Unlike Path.exists, this takes a string of any length.
    is_there = isinstance(given, str) and os.path.exists(given)  # noqa: PTH110
    if is_there or isinstance(first, os.PathLike):
        raise InputError(f"{name} must be texts, not the path {first!s:.60}. Pass {remedy}.")


def series_index(texts: object) -> Any:
    """The index of a pandas Series, or None for any other kind of texts."""
    return getattr(texts, "index", None) if hasattr(texts, "iloc") else None


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return encodable(str(value))
    if isinstance(value, bytes | list | tuple | dict | set | np.ndarray):
        raise InputError(
            f"Each text must be one string, but one is a {type(value).__name__}: "
            f"{value!r:.60}. Decode bytes, and join lists of words."
        )
    # Comparing pandas' missing value gives no truth value, so it is known by its type.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return str(value)

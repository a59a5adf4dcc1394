"""Open whatever gistmap saved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gistmap
from gistmap.errors import InputError
from gistmap.files.store import read_saved

_KINDS = ("TopicModel", "TSCTM", "Matcher", "CGNet")


def load(
    path: str | Path,
    *,
    encoder: Any = "auto",
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
) -> Any:
    """Open a saved topic model or index.

    `encoder` is needed only if the model was fitted with your own, or if its encoder's folder has
    moved. The other settings are those of the estimators.
    """
    return restore(path, {}, encoder=encoder, n_jobs=n_jobs, cache=cache, device=device)


def restore(path: str | Path, classes: Mapping[str, Any], **settings: Any) -> Any:
    """`classes` stand in for the public ones of the same names."""
    with read_saved(path) as saved:
        if saved.kind not in _KINDS:
            raise InputError(
                f"{path} holds a {saved.kind!r}, which this gistmap doesn't know. Upgrade gistmap."
            )
        return (classes.get(saved.kind) or getattr(gistmap, saved.kind))._restore(saved, **settings)

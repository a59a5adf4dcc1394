"""Open whatever gistmap saved."""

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
    with read_saved(path) as saved:
        if saved.kind not in _KINDS:
            raise InputError(
                f"{path} holds a {saved.kind!r}, which this gistmap doesn't know. Upgrade gistmap."
            )
        return getattr(gistmap, saved.kind)._restore(
            saved, encoder=encoder, n_jobs=n_jobs, cache=cache, device=device
        )

"""Refuse to work in a forked process whose Polars has lost its threads, where it would hang."""

import os
import threading
from functools import cache

import polars as pl

from gistmap.feedback import InputError

_IMPORTED_BY = os.getpid()
_PATIENCE = 5


def check_fork() -> None:
    if os.getpid() != _IMPORTED_BY and not _polars_answers(os.getpid()):
        raise InputError(
            "This process was forked from one that had used Polars, whose threads don't survive a "
            'fork. Spawn your workers instead, as with multiprocessing.get_context("spawn").'
        )


@cache
def _polars_answers(process: int) -> bool:
    """A fork from before its threads started is harmless, and only trying tells which this is."""
    frame = pl.DataFrame({"a": [0, 1], "b": [0, 1]})
    probe = threading.Thread(target=lambda: frame[[1, 0]], daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()

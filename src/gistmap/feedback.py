"""How the library speaks while it works: guesses, warnings and progress bars."""

import inspect
import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack

from gistmap.errors import for_caller

log = logging.getLogger("gistmap")
show_progress: ContextVar[bool] = ContextVar("show_progress", default=True)
_held_warnings: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


class GistmapWarning(UserWarning):
    """Something was skipped or changed, or the result deserves less trust than usual."""


def inform(message: str) -> None:
    """Announce a guess or a choice in one line. `--quiet` hides these."""
    log.info(for_caller(message))


def warn(message: str) -> None:
    """Say that something was skipped or changed. `--quiet` doesn't hide these."""
    if (held := _held_warnings.get()) is not None:
        held.append(message)
    else:
        # Point at the caller's own line, not at one of ours.
        files = (frame.f_code.co_filename for frame, _ in walk_stack(inspect.currentframe()))
        inside = takewhile(lambda file: file.startswith(str(Path(__file__).parent)), files)
        warnings.warn(for_caller(message), GistmapWarning, stacklevel=1 + len(list(inside)))


@contextmanager
def holding_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings instead of showing them, for a worker to send back."""
    held: list[str] = []
    token = _held_warnings.set(held)
    try:
        yield held
    finally:
        _held_warnings.reset(token)


@contextmanager
def stage(name: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Run one step of a job, and yield a function that counts finished work.

    A bar appears in terminals and notebooks once the step has taken a second. The step's time is
    logged at debug level, where the speed benchmark reads it.
    """
    # In a notebook without widgets, the import warns of their absence.
    if "tqdm.auto" not in sys.modules:
        with warnings.catch_warnings(action="ignore"):
            import_module("tqdm.auto")
    from tqdm.auto import tqdm

    start = time.perf_counter()
    shown = total is not None and show_progress.get()
    with tqdm(
        desc=name, total=total, delay=1, leave=False, unit="", disable=None if shown else True
    ) as bar:
        yield bar.update
    log.debug("%s took %.3f s", name, time.perf_counter() - start)


def count_of(number: int, noun: str) -> str:
    """Write "1 text" or "1,200 texts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

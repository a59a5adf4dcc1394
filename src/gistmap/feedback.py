"""How the library speaks while it works: notices and progress, shown or handed to a listener."""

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
from typing import Any, Literal, NamedTuple

from gistmap.errors import for_caller


class Notice(NamedTuple):
    """A guess or a choice ("info"), or something that was skipped or changed ("warning")."""

    level: Literal["info", "warning"]
    message: str


class Progress(NamedTuple):
    """How much of a stage is done. A stage that can't count its work has no `total`."""

    stage: str
    done: int
    total: int | None


class Cancelled(BaseException):
    """A listener raises this to stop the work. Like Ctrl-C, it leaves no partial output."""


class GistmapWarning(UserWarning):
    """Something was skipped or changed, or the result deserves less trust than usual."""


Listener = Callable[[Notice | Progress], object]

log = logging.getLogger("gistmap")
show_progress: ContextVar[bool] = ContextVar("show_progress", default=True)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Hand this thread's notices and progress to `listener`, instead of showing them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def inform(message: str) -> None:
    """Announce a guess or a choice in one line. `--quiet` hides these."""
    if listener := _listener.get():
        listener(Notice("info", message))
    else:
        log.info(for_caller(message))


def warn(message: str) -> None:
    """Say that something was skipped or changed. `--quiet` doesn't hide these."""
    if listener := _listener.get():
        listener(Notice("warning", message))
    else:
        # Point at the caller's own line, not at one of ours.
        files = (frame.f_code.co_filename for frame, _ in walk_stack(inspect.currentframe()))
        inside = takewhile(lambda file: file.startswith(str(Path(__file__).parent)), files)
        warnings.warn(for_caller(message), GistmapWarning, stacklevel=1 + len(list(inside)))


@contextmanager
def stage(name: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Run one step of a job, and yield a function that counts finished work.

    The step's time is logged at debug level, where the speed benchmark reads it.
    """
    start, listener, done = time.perf_counter(), _listener.get(), 0

    def report(count: int) -> None:
        nonlocal done
        done += count
        if listener:
            listener(Progress(name, done, total))

    if listener or total is None or not show_progress.get():
        report(0)
        yield report
    else:
        with _bar(name, total) as bar:
            yield bar.update
    log.debug("%s took %.3f s", name, time.perf_counter() - start)


def _bar(name: str, total: int) -> Any:
    """It appears in terminals and notebooks once the step has taken a second."""
    # In a notebook without widgets, the import warns of their absence.
    if "tqdm.auto" not in sys.modules:
        with warnings.catch_warnings(action="ignore"):
            import_module("tqdm.auto")
    from tqdm.auto import tqdm

    return tqdm(desc=name, total=total, delay=1, leave=False, unit="", disable=None)


def count_of(number: int, noun: str) -> str:
    """Write "1 text" or "1,200 texts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

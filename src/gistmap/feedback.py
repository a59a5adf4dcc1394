"""How the library speaks: errors that blame the input, notices, and progress."""

import inspect
import logging
import re
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice, takewhile
from numbers import Integral
from pathlib import Path
from traceback import walk_stack
from typing import Literal, NamedTuple

in_command: ContextVar[bool] = ContextVar("in_command", default=False)

# Messages are written with the commands' flags. These are the arguments that stand for them.
_ARGUMENTS = {
    "--doc-column": "column",
    "--doc-id": "id",
    "--no-mask": "mask",
    "--out": "folder",
    "--seed": "random_state",
    "--threads": "n_jobs",
    "--topics": "n_topics",
}
_ALIKE = """
by by-folder capacity codebook coded column concepts conflicts date-order device encoder encoding
exclude format header id include keep-non-answers language llm-check llm-model llm-url min-load
model per-text period quality score separator sheet since time tone author confirm llm-budget nps
question role scale slides thread weight where
"""
_ARGUMENTS |= {f"--{name}": name.replace("-", "_") for name in _ALIKE.split()}
_VALUES = "none|best|draft|exact|multilingual|cpu|cuda|dmy|mdy|csv|parquet"
_FLAG = re.compile(rf"(?<![\w-])('?)({'|'.join(_ARGUMENTS)})(?![\w-])(?: ({_VALUES})\b)?\1")


class InputError(ValueError):
    """The caller's data or options can't be used. The message names the cause and the fix."""

    def __str__(self) -> str:
        return for_caller(super().__str__())

    @property
    def flags(self) -> set[str]:
        """The flags that the message points to."""
        return {flag for _, flag, _ in _FLAG.findall(super().__str__())}


class NoRows(InputError):
    """A table is empty, which is no fault in one part among many."""


def for_caller(message: str) -> str:
    """In Python, "--by-folder" becomes "`by_folder`", and "--id none" becomes "id='none'"."""

    def as_argument(found: re.Match[str]) -> str:
        name, value = _ARGUMENTS[found[2]], found[3]
        # --quality best is an encoder in Python, and its other values are a setting of their own.
        name = "encoder" if value == "best" else name
        return f"{name}={value!r}" if value else f"`{name}`"

    return message if in_command.get() else _FLAG.sub(as_argument, message)


def check_count(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int, or refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of {minimum} or more, not {value!r}.")
    return int(value)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 99)}, not {value!r}.")


def listing(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values for a message: "'a', 'b' and 3 more"."""
    rest = iter(values)
    shown = ", ".join(repr(value) for value in islice(rest, most))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the '{extra}' extra. "
        f'In gistmap\'s source folder, run: pip install ".[{extra}]"'
    )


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
        # In a notebook without widgets, the import warns of their absence.
        with warnings.catch_warnings(action="ignore"):
            from tqdm.auto import tqdm
        with tqdm(desc=name, total=total, delay=1, leave=False, unit="", disable=None) as bar:
            yield bar.update
    log.debug("%s took %.3f s", name, time.perf_counter() - start)


def count_of(number: int, noun: str) -> str:
    """Write "1 text" or "1,200 texts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""The one error that blames the input, and the checks that every estimator shares."""

import re
from collections.abc import Collection, Iterable
from contextvars import ContextVar
from itertools import islice
from numbers import Integral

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

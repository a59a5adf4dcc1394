"""The one error that blames the input, and the checks that every estimator shares."""

from collections.abc import Collection, Iterable
from itertools import islice
from numbers import Integral


class InputError(ValueError):
    """The caller's data or options can't be used. The message names the cause and the fix."""


class NoRows(InputError):
    """A table is empty, which is no fault in one part among many."""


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

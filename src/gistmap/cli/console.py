"""What the terminal shows: notices on standard error, and a short result on standard output."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TextIO

from gistmap.feedback import GistmapWarning, log, show_progress

_SHOWN_ROWS = 15
_SHARES = ("share", "low", "high", "before", "after")
# Escape sequences could redraw the terminal, and direction overrides could disguise a line.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(message: str) -> None:
    print(_inert(message, sys.stderr), file=sys.stderr)


class _Notices(logging.Handler):
    """Says each thing once, though a job that works in chunks may come upon it many times."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        self.once(record.getMessage())

    def once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)


@contextmanager
def showing_notices(*, quiet: bool) -> Iterator[None]:
    """Show the library's notices as plain lines. Warnings show even when `quiet`."""
    notices, level = _Notices(), log.level
    progress = show_progress.set(not quiet)
    if not quiet:
        log.addHandler(notices)
        log.setLevel(min(level or logging.INFO, logging.INFO))
    try:
        with warnings.catch_warnings(action="always", category=GistmapWarning):
            warnings.showwarning = lambda message, *_, **__: notices.once(f"Warning: {message}")
            yield
    finally:
        log.removeHandler(notices)
        log.setLevel(level)
        show_progress.reset(progress)


def show_result(headline: str, rows: Sequence[Mapping[str, object]] = (), total: int = 0) -> None:
    """Print a sentence, and the first rows of a table that has `total` in all."""
    if not show_progress.get():
        return
    total = total or len(rows)
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    print(_inert(headline, sys.stdout))
    shown = rows[:_SHOWN_ROWS]
    if not shown:
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name, value in shown[0].items():
        fixed = isinstance(value, int | float)
        table.add_column(name, justify="right" if fixed else "left", no_wrap=fixed, overflow="fold")
    for row in shown:
        table.add_row(*(Text(_inert(_cell(*cell), sys.stdout)) for cell in row.items()))
    print()
    Console(width=None if sys.stdout.isatty() else 120).print(table)
    if total > len(shown):
        print(f"and {total - len(shown):,} more")


def _cell(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if name in _SHARES else f"{value:.2f}"
    text = ", ".join(value[:5]) if isinstance(value, list) else "" if value is None else str(value)
    text = " ".join(text.split())
    return text if len(text) <= 60 else text[:57] + "..."


def _inert(text: str, stream: TextIO) -> str:
    """Text that any terminal can print, and none will act on."""
    encoding = stream.encoding or "utf-8"
    return _CONTROLS.sub(" ", text).encode(encoding, "replace").decode(encoding)

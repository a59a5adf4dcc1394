"""What a caller may say about a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from gistmap.io.tables.names import name_key

HeaderOption = Literal["auto", "none"] | str | int | None
Where = str | Sequence[str] | Mapping[str, object] | None


class FileOptions(TypedDict, total=False):
    """The keyword arguments that `read_texts`, `read_chunks` and `read_documents` share."""

    column: str | Sequence[str] | None
    id: str | None
    sheet: str | int | None
    encoding: str | None
    separator: str | None
    header: HeaderOption


class TableOptions(FileOptions, total=False):
    """The keyword arguments of `read_texts` and `read_chunks`."""

    thread: str | None
    author: str | None
    role: str | None
    where: Where


@dataclass(frozen=True)
class ReadRequest:
    """What the caller says about a file.

    `columns` are names that it expects to find there. If they are `required`, a row that has none
    of them is no header.
    """

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: HeaderOption = "auto"
    columns: tuple[str, ...] = ()
    required: bool = False

    @property
    def flags(self) -> list[str]:
        """What would tell a command the same of the file."""
        names = ("sheet", "encoding", "separator", "header")
        return as_flags({f"--{name}": getattr(self, name) for name in names})

    @property
    def wanted(self) -> set[str]:
        return {name_key(name) for name in self.columns if not name.isdecimal()}


def as_flags(options: Mapping[str, object]) -> list[str]:
    """The words that give a command these options. Those at their defaults are left out."""
    words = []
    for flag, value in options.items():
        if value is True:
            words.append(flag)
        elif value is not False and value not in (None, "auto"):
            for each in value if isinstance(value, list | tuple) else [value]:
                words += flag, str(each)
    return words


def as_list(value: str | Sequence[str] | None) -> list[str]:
    """An option that takes one value or several."""
    return [value] if isinstance(value, str) else list(value or ())

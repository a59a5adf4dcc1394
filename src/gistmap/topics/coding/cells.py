"""Read the codes that people wrote in a column."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.text.inputs import as_texts
from gistmap.topics.coding.lessons import Codes

_MOST_CODES = 1000
_SEVERAL = (list, tuple, set, np.ndarray)
_SEPARATOR = re.compile(r"([|;\n])")
_WHOLE = re.compile(r"(?<=\d)\.0$")


class CodedRows(NamedTuple):
    """Each row's codes, as positions among the known names followed by the `new` ones."""

    codes: list[Codes]
    new: list[str]


def as_cells(codes: Iterable[Any], count: int) -> list[str]:
    """One cell for each of `count` texts. A row may also be given as a list of names."""
    if isinstance(codes, str | bytes) or not isinstance(codes, Iterable):
        raise InputError(f"codes must hold a value for each text, not be {codes!r:.60}.")
    if hasattr(codes, "columns") or (hasattr(codes, "values") and not hasattr(codes, "dtype")):
        raise InputError("codes must be one list or column, with a value for each text.")
    rows = (row.to_list() if hasattr(row, "to_list") else row for row in codes)
    cells = as_texts(
        ["|".join(as_texts(row)) if isinstance(row, _SEVERAL) else row for row in rows]
    )
    if len(cells) != count:
        raise InputError(
            f"codes has {count_of(len(cells), 'value')} for {count_of(count, 'text')}. "
            "Give one for each, and None or a blank for a text to code."
        )
    return cells


def read_codes(cells: Sequence[str], known: Sequence[str]) -> CodedRows:
    """Names are separated by `|`, `;` or line breaks. Case and spacing don't matter."""
    numbers = {_key(name): number for number, name in enumerate(known)}
    longest = max((len(_SEPARATOR.split(name)) for name in known), default=1)
    names = {cell: _names(cell, numbers, longest) for cell in dict.fromkeys(cells)}
    spellings = Counter(name for cell in cells for name in names[cell])
    new: list[str] = []
    # The commonest code comes first, in its commonest spelling.
    for name, _ in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        if _key(name) not in numbers:
            numbers[_key(name)] = len(known) + len(new)
            new.append(name)
    if len(new) > _MOST_CODES:
        raise InputError(
            f"The codes hold {len(new):,} different names, such as {new[-1]!r:.60}, and at most "
            f"{_MOST_CODES:,} can be learned. Check that --coded names the column of codes."
        )
    _announce(new, known, spellings)
    codes = {
        cell: tuple(dict.fromkeys(numbers[_key(name)] for name in found))
        for cell, found in names.items()
    }
    return CodedRows([codes[cell] for cell in cells], new)


def _names(cell: str, known: dict[str, int], longest: int) -> list[str]:
    """A known name stays whole, even if it holds a separator."""
    pieces, names, start = _SEPARATOR.split(cell), [], 0
    while start < len(pieces):
        spans = ("".join(pieces[start : start + size]) for size in range(longest, 1, -2))
        name = next((span for span in spans if _key(span) in known), pieces[start])
        start += len(_SEPARATOR.split(name)) + 1
        # Spreadsheets and pandas can turn the code 3 into 3.0.
        name = " ".join(name.split())
        names.append(_WHOLE.sub("", name) if name.replace(".", "", 1).isdecimal() else name)
    return list(filter(None, names))


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").replace("’", "'").casefold().split())


def _announce(new: list[str], known: Sequence[str], counts: Counter[str]) -> None:
    if known and new:
        inform(f"Adding {count_of(len(new), 'new code')}: {listing(new)}.")
    others = {_key(name): name for name in known}
    for name in new:
        key = _key(name)
        # A slip of the keys is rare, and "Ward 11" is no slip for "Ward 12".
        is_rare = counts[name] <= max(2, counts.total() // 1000)
        near = get_close_matches(key, others, 1, 0.85) if known or is_rare else []
        if near and re.findall(r"\d+", key) == re.findall(r"\d+", near[0]):
            warn(
                f"{name!r} ({count_of(counts[name], 'row')}) becomes a code of its own. "
                f"If it is a misspelling of {others[near[0]]!r}, correct it and run again."
            )
        elif "," in key and all(_key(part) in others for part in key.split(",")):
            warn(f"{name!r} becomes one code. To give several, separate them by | or ;.")
        others[key] = name

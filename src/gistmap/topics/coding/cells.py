"""Read the codes that people wrote in one column or several."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from difflib import get_close_matches
from itertools import chain

from gistmap.feedback import InputError, count_of, inform, listing, warn

NO_CODE = "no code"

_MOST_CODES = 1000
_SEPARATOR = re.compile(r"([|;；\n])")
_COMMA = re.compile(r"([,，、])")
_WHOLE = re.compile(r"^(-?\d+)\.0$")
_NO_CODE = frozenset({NO_CODE, "no codes", "none", "(none)", "(no code)"})
# What R, pandas, Excel, SPSS and Qualtrics write for an empty cell.
_MISSING = frozenset({"", "na", "n/a", "nan", "<na>", "#n/a", "null", "#null!", ".", "-", "-99"})
_TICKED = frozenset({"1", "x", "yes", "y", "true", "checked", "selected"})
_UNTICKED = frozenset({"0", "no", "n", "false", "unchecked", "not selected"})
_MOST_WITHOUT_CODE = 0.2

Columns = Mapping[str, Sequence[str]]
# Each row's codes by name: None if it is uncoded, and [] if a person said that none fits.
Names = list[list[str] | None]


def code_key(name: str) -> str:
    """Two names with one key are one code: case, spacing and Unicode form don't matter."""
    plain = unicodedata.normalize("NFKC", name).replace("_", " ").replace("’", "'")
    return _WHOLE.sub(r"\1", " ".join(plain.casefold().split()))


def read_coded(columns: Columns, known: Sequence[str], aliases: Mapping[str, str]) -> Names:
    """A column holds names, or else ticks for the code that it is named after.

    Each code is spelt as in `known`, or else as most rows spell it. `aliases` maps other ways to
    write a known code, such as its number in a codebook, to its name.
    """
    spelt = {code_key(alias): name for alias, name in aliases.items()}
    spelt |= {code_key(name): name for name in known}
    rows = (_ticked if _are_ticks(columns, spelt) else _written)(columns, spelt)
    spellings = Counter(name for row in rows for name in row or ())
    new: list[str] = []
    for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
        if code_key(name) not in spelt:
            spelt[code_key(name)] = name
            new.append(name)
    if len(new) > _MOST_CODES:
        raise InputError(
            f"The codes hold {len(new):,} different names, such as {new[-1]!r:.60}, and at most "
            f"{_MOST_CODES:,} can be learned. Check that --coded names the column of codes."
        )
    _announce(new, known, spellings)
    names = {name: spelt[code_key(name)] for name in spellings}
    return [row and list(dict.fromkeys(map(names.__getitem__, row))) for row in rows]


def _are_ticks(columns: Columns, known: Container[str]) -> bool:
    values = {code_key(cell) for cells in columns.values() for cell in set(cells)} - _MISSING
    if len(columns) > 1:
        return values <= _TICKED | _UNTICKED
    # In a lone column, "yes" and "no" may well be the codes.
    return values == {"0", "1"} and "1" not in known


def _ticked(columns: Columns, known: Mapping[str, str]) -> Names:
    # "theme/Price" and "theme/Staff" are "Price" and "Staff", but "Q5_1" says more than "1".
    first, *others = columns
    starts = [first[: mark.end()] for mark in re.finditer(r"[/:_.=-]", first) if others]
    shared = max((s for s in starts if all(c.startswith(s) for c in others)), key=len, default="")
    names = []
    for column in columns:
        short = column.removeprefix(shared).strip()
        is_name = code_key(short) in known or any(map(str.isalpha, short))
        names.append(short if is_name and code_key(column) not in known else column)
    keys = {cell: code_key(cell) for cells in columns.values() for cell in set(cells)}
    rows = [
        None
        if all(keys[cell] in _MISSING for cell in cells)
        else [name for name, cell in zip(names, cells, strict=True) if keys[cell] in _TICKED]
        for cells in zip(*columns.values(), strict=True)
    ]
    unticked = rows.count([])
    if len(columns) > 1 and None not in rows and unticked > _MOST_WITHOUT_CODE * len(rows):
        inform(
            f"Taking the {count_of(unticked, 'row')} with 0 for every code as uncoded. If some "
            "were read and fit no code, keep their zeros and leave the others blank."
        )
        return [row or None for row in rows]
    return rows


def _written(columns: Columns, known: Mapping[str, str]) -> Names:
    cells = {cell for column in columns.values() for cell in column}
    longest = max((len(_SEPARATOR.split(name)) for name in known), default=1)
    pieces = {cell: _split(cell, _SEPARATOR, known, longest) for cell in cells}
    parts = _at_commas({piece for each in pieces.values() for piece in each}, known)
    # Beside a first code, a 0 fills the columns that a row doesn't need.
    missing = (_MISSING | {"0"} if len(columns) > 1 else _MISSING) - known.keys()
    names = {
        cell: [name for piece in each for name in parts[piece] if code_key(name) not in missing]
        for cell, each in pieces.items()
    }
    words = _NO_CODE - known.keys()
    nothing = {name for each in names.values() for name in each if code_key(name) in words}
    rows = ([*chain(*map(names.__getitem__, row))] for row in zip(*columns.values(), strict=True))
    return [[name for name in row if name not in nothing] if row else None for row in rows]


def _at_commas(pieces: set[str], known: Mapping[str, str]) -> dict[str, list[str]]:
    """A comma separates numbers, and names that also stand alone. Any other is part of a name."""
    alone = {*known, *(code_key(piece) for piece in pieces if not _COMMA.search(piece))}
    parts: dict[str, list[str]] = {}
    partly: dict[str, list[str]] = {}
    # A name with a comma in it must be known before the lists that hold it.
    for piece in sorted(pieces, key=lambda piece: (len(piece), piece)):
        names = _split(piece, _COMMA, alone, longest=9)
        are_codes = [code_key(name) in alone or name.isdecimal() for name in names]
        parts[piece] = names if all(are_codes) else [piece]
        if not any(are_codes):
            alone.add(code_key(piece))
        elif not all(are_codes):
            partly[piece] = names
    # Where commas plainly separate codes, they also set off one that never stands alone.
    return parts | partly if any(len(names) > 1 for names in parts.values()) else parts


def _split(cell: str, separator: re.Pattern[str], known: Container[str], longest: int) -> list[str]:
    """A known name stays whole, even if it holds a separator. `longest` counts its pieces."""
    pieces, names, start = separator.split(cell), [], 0
    while start < len(pieces):
        spans = ("".join(pieces[start : start + size]) for size in range(longest, 1, -2))
        name = next((span for span in spans if code_key(span) in known), pieces[start])
        start += len(separator.split(name)) + 1
        # Spreadsheets and pandas can turn the code 3 into 3.0.
        names.append(_WHOLE.sub(r"\1", " ".join(unicodedata.normalize("NFC", name).split())))
    return list(filter(None, names))


def _announce(new: list[str], known: Sequence[str], counts: Counter[str]) -> None:
    if known and new:
        inform(f"Adding {count_of(len(new), 'new code')}: {listing(new)}.")
    others = {code_key(name): name for name in known}
    for name in new:
        key = code_key(name)
        # A slip of the keys is rare, and "Ward 11" is no slip for "Ward 12".
        is_rare = counts[name] <= max(2, counts.total() // 1000)
        near = get_close_matches(key, others, 1, 0.85) if known or is_rare else []
        if near and re.findall(r"\d+", key) == re.findall(r"\d+", near[0]):
            warn(
                f"{name!r} ({count_of(counts[name], 'row')}) becomes a code of its own. "
                f"If it is a misspelling of {others[near[0]]!r}, correct it and run again."
            )
        others[key] = name

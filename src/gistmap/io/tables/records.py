"""Read JSON and JSON Lines as a table."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.feedback import inform
from gistmap.io import limits
from gistmap.io.charsets import encodable
from gistmap.io.tables.cells import is_known_name, share
from gistmap.io.tables.grids import tables_of_rows
from gistmap.io.tables.names import free_name, unique_names
from gistmap.io.tables.rich_text import as_plain
from gistmap.io.tables.table import ReadRequest, TableFile, value_text

NumberedRecords = Iterable[tuple[int, dict[str, Any]]]

_BATCH = 20_000
_TYPES: dict[type, Any] = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64}
_SPACE = re.compile(r"(?>(?:\s|//[^\n]*)*)")


def _number(written: str) -> float | str:
    """A float, unless that would change the digits: 1e5 and 1.50 stay as they were written."""
    value = float(written)
    if repr(value) == written or Decimal(repr(value)).as_tuple() == Decimal(written).as_tuple():
        return value
    return written


_decoder = partial(
    json.JSONDecoder,
    parse_float=_number,
    parse_constant=lambda name: None if name == "NaN" else name,
    strict=False,
)
_DECODER, _RICH_TEXT_DECODER = _decoder(), _decoder(object_hook=as_plain)


def json_layout(start: str, suffix: str) -> str | None:
    """Tell from a file's first lines whether it is JSON with a value a line, other JSON, or not."""
    lines = [line for line in re.split(r"[\r\n]+", start, maxsplit=5)[:5] if line.strip()]
    claimed = suffix in (".json", ".jsonl", ".ndjson")
    opening = r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|\[\s*"|"[^"\n]*"\s*[,\]]))'
    if not lines or not (claimed or re.match(opening, start)):
        return None
    if not claimed and _quotes_json(lines[0].strip()):
        return None
    if len(lines) == 1:
        return "lines" if suffix in (".jsonl", ".ndjson") and lines[0][0] != "[" else "whole"
    try:
        _DECODER.decode(lines[0])
    except (ValueError, RecursionError):
        return "whole"
    return "whole" if lines[0].lstrip().startswith("[") else "lines"


def _quotes_json(line: str) -> bool:
    """Whether a text merely starts with a JSON value, as one that quotes an error message may."""
    try:
        end = _DECODER.raw_decode(line)[1]
    except (ValueError, RecursionError, ArithmeticError):
        return False
    return re.match(r"[\s,.:;-]*\w", line[end:]) is not None


def read_json_lines(name: str, blocks: Callable[[], Iterable[bytes]]) -> Iterator[TableFile]:
    """`blocks` is called twice, since any line may bring a new column or change a column's type."""

    def records() -> NumberedRecords:
        lines = (line for block in blocks() for line in block.splitlines())
        for number, line in enumerate(lines, 1):
            for value in _values(name, line.decode().removeprefix("\ufeff"), number):
                yield number, flattened(value, name)

    return _tables(name, records, "line")


def read_json(name: str, text: str, options: ReadRequest) -> Iterator[TableFile]:
    values = list(_values(name, text, 1))
    items = _items(name, values[0]) if len(values) == 1 else values
    if items and all(isinstance(item, list) for item in items):
        _check_depth(items, name, 0)
        rows = [[encodable(value_text(cell) or "") for cell in item] for item in items]
        return tables_of_rows(name, rows, 1, options)
    records = [(number, flattened(item, name)) for number, item in enumerate(items, 1)]
    return _tables(name, lambda: records, "record")


def _values(name: str, text: str, line: int) -> Iterator[Any]:
    position, decoder = 0, _RICH_TEXT_DECODER if '"doc"' in text else _DECODER
    while (position := _skip_space(text, position)) < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
        except RecursionError:
            raise limits.too_deep(name) from None
        except (ValueError, ArithmeticError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise InputError(
                f"{name}, line {line:,}, isn't valid JSON ({getattr(error, 'msg', error)}). "
                "Mend it there, or export the file again if it is cut off."
            ) from error
        yield value


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _items(name: str, value: Any) -> list[Any]:
    """The rows of one JSON value, in the shapes that web services and pandas give."""
    if not isinstance(value, dict) or not value:
        return value if isinstance(value, list) else [value]
    members = list(value.values())
    names, rows = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(rows, list) and {*map(type, rows)} <= {list}:
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if lists := dict(_record_lists(value)):
        key = max(lists, key=lambda key: (key != "schema.fields", len(lists[key])))
        if not isinstance(value.get("text"), str):
            others = listing(each for each in lists if each not in (key, "schema.fields"))
            left_out = f", and not those under {others}" if others else ""
            inform(f"{name}: reading the records under {key!r}{left_out}.")
            return lists[key]
    if all(isinstance(each, list) and len(each) == len(members[0]) for each in members):
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    if all(isinstance(each, dict) for each in members):
        if "text" in value or all(key.isdecimal() for key in members[0]):
            keys = dict.fromkeys(key for each in members for key in each)
            return [{column: value[column].get(key) for column in value} for key in keys]
        return [{"id": key, **each} for key, each in value.items()]
    texts = [each for each in members if isinstance(each, list) and each]
    if len(texts) == 1 and "text" not in value:
        return texts[0]
    is_record = any(map(is_known_name, value))
    if len(value) > 1 and not is_record and share(" " in str(it) for it in members) > 0.5:
        return [{"id": key, "text": each} for key, each in value.items()]
    return [value]


def _record_lists(value: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, each in value.items():
        if isinstance(each, list) and each and all(isinstance(item, dict) for item in each):
            yield path + key, each
        elif isinstance(each, dict) and path.count(".") < 3:
            yield from _record_lists(each, f"{path}{key}.")


def flattened(record: Any, name: str, prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """One level of keys: {"fields": {"summary": …}} gets the column `fields.summary`."""
    if not isinstance(record, dict):
        record = {"text": record}
    if depth > limits.NESTING:
        raise limits.too_deep(name)
    flat: dict[str, Any] = {}
    for key, nested in record.items():
        value = _as_shown(key, nested) if isinstance(nested, list | dict) else nested
        # {"a.b": 1} and {"a": {"b": 2}} ask for the same column.
        if isinstance(value, dict) and value:
            for path, each in flattened(value, name, f"{prefix}{key}.", depth + 1).items():
                flat[free_name(path, flat) if path in flat else path] = each
            continue
        if isinstance(value, list):
            _check_depth(value, name, depth)
        path = prefix + key
        flat[free_name(path, flat) if path in flat else path] = value
    return flat


def _as_shown(key: str, value: list[Any] | dict[str, Any]) -> Any:
    """One value for ServiceNow's pair of them, and one text for Telegram's styled pieces."""
    if isinstance(value, dict):
        if "display_value" in value and value.keys() <= {"display_value", "value", "link"}:
            # A date is shown in the user's own order of day and month.
            is_date = re.match(r"\d{4}-\d\d-\d\d", str(value.get("value")))
            return value["value" if is_date else "display_value"]
    elif key in ("text", "content") and dict in map(type, value):
        pieces = [it.get("text") if isinstance(it, dict) and "type" in it else it for it in value]
        if all(isinstance(piece, str) for piece in pieces):
            return "".join(map(str, pieces))
    return value


def _check_depth(value: Any, name: str, depth: int) -> None:
    if depth >= limits.NESTING:
        raise limits.too_deep(name)
    for each in value.values() if isinstance(value, dict) else value:
        if isinstance(each, list | dict):
            _check_depth(each, name, depth + 1)


def _tables(name: str, records: Callable[[], NumberedRecords], unit: str) -> Iterator[TableFile]:
    kinds: dict[str, set[Any]] = defaultdict(set)
    for _, record in records():
        for key, value in record.items():
            kinds[key].add(_kind(value))
        limits.check_width(name, len(kinds))
    types = {key: _column_type(found - {None}) for key, found in kinds.items()}
    names, rest = unique_names(encodable(key) for key in types), iter(records())
    while types and (batch := list(islice(rest, _BATCH))):
        columns = (_column([each.get(key) for _, each in batch], types[key]) for key in types)
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        yield TableFile(name, frame, pl.Series([number for number, _ in batch]), unit)


def _kind(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, list):
        return list if all(isinstance(each, str) for each in value) else str
    return str if type(value) is int and abs(value) >= 2**63 else type(value)


def _column_type(kinds: set[Any]) -> Any:
    """A column keeps its type if it has just one. Any other is text, so that no value changes."""
    if kinds == {list}:
        return pl.List(pl.String)
    return _TYPES.get(kinds.pop(), pl.String) if len(kinds) == 1 else pl.String


def _column(values: list[Any], kind: Any) -> pl.Series:
    if kind == pl.String:
        values = [text and encodable(text) for text in map(value_text, values)]
    elif kind == pl.List:
        values = [value and list(map(encodable, value)) for value in values]
    return pl.Series(values=values, dtype=kind)

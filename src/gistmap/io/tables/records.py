"""Read JSON and JSON Lines as a table."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import accumulate, islice
from typing import Any

import polars as pl

from gistmap.feedback import InputError, inform, listing
from gistmap.io import limits
from gistmap.io.source import encodable
from gistmap.io.tables import grids, table
from gistmap.io.tables.columns import share
from gistmap.io.tables.table import ReadRequest, TableFile

Numbered = Iterable[tuple[int, Any]]

_BATCH = 20_000
_UNLESS_NAN = {"Infinity": "Infinity", "-Infinity": "-Infinity"}.get
_TYPES: dict[type, Any] = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, list: list[str]}
_CONTENT = re.compile(r"(?>(?:\s|//[^\n]*)*)(?=.)")
_NOT_BRACKETS = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"?|[^][{}"]+')


def _number(written: str) -> float | str:
    """A float, unless that would change the digits: 1e5 and 1.50 stay as they were written."""
    shown = repr(value := float(written))
    is_same = shown == written or Decimal(shown).as_tuple() == Decimal(written).as_tuple()
    return value if is_same else written


_decoder = partial(json.JSONDecoder, parse_float=_number, parse_constant=_UNLESS_NAN, strict=False)
_DECODER, _RICH_TEXT_DECODER = _decoder(), _decoder(object_hook=table.as_plain)


def json_layout(start: str, suffix: str) -> str | None:
    """Tell from a file's start whether it is JSON with a value a line, other JSON, or neither."""
    is_claimed = suffix in (".json", ".jsonl", ".ndjson")
    if not is_claimed and not re.match(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*[{[]?\s*")', start):
        return None
    line, *others = re.split(r"[\r\n]+", start.strip(), maxsplit=1)
    if is_claimed and not others:
        return "lines" if suffix != ".json" and line[:1] != "[" else "whole"
    try:
        value, end = _DECODER.raw_decode(line)
    except (ValueError, RecursionError, ArithmeticError):
        return "whole" if is_claimed or re.match(r'\{|\[\s*([{[]|$|"[^"]*",)', line) else None
    # A text may start with a JSON value, as one that quotes an error message does.
    if not is_claimed and re.match(r"[\s,.:;-]*\w", line[end:]):
        return None
    return "lines" if others and not isinstance(value, list) else "whole"


def read_json_lines(name: str, *passes: Iterable[bytes]) -> Iterator[TableFile]:
    """It takes two passes, since any line may bring a new column or change a column's type."""

    def records(blocks: Iterable[bytes]) -> Numbered:
        for number, line in enumerate((it for block in blocks for it in block.splitlines()), 1):
            for value in _values(name, line.decode().removeprefix("\ufeff"), number):
                yield number, value

    return _tables(name, records(passes[0]), records(passes[1]), "line")


def read_json(name: str, text: str, request: ReadRequest) -> Iterator[TableFile]:
    values = list(_values(name, text, 1))
    items = _items(name, values[0]) if len(values) == 1 else values
    if items and all(isinstance(item, list) for item in items):
        rows = [[encodable(table.value_text(cell) or "") for cell in item] for item in items]
        return grids.of_rows(name, rows, 1, request)
    return _tables(name, enumerate(items, 1), enumerate(items, 1), "record")


def _values(name: str, text: str, line: int) -> Iterator[Any]:
    if text.count("[") + text.count("{") > limits.NESTING:
        depths = accumulate(1 if it in "[{" else -1 for it in _NOT_BRACKETS.sub("", text))
        if any(depth > limits.NESTING for depth in depths):
            raise limits.past(name, f"on nesting, {limits.NESTING} levels", "Flatten it")
    position, decoder = 0, _RICH_TEXT_DECODER if '"doc"' in text else _DECODER
    while found := _CONTENT.match(text, position):
        try:
            value, position = decoder.raw_decode(text, found.end())
        except (ValueError, ArithmeticError) as error:
            line += getattr(error, "lineno", 1) - 1
            problem = f"{name}, line {line:,}, isn't valid JSON ({getattr(error, 'msg', error)})"
            raise InputError(f"{problem}. Mend it there, or export the file again.") from error
        yield value


def _items(name: str, value: Any) -> list[Any]:
    """The rows of one JSON value, in the shapes that web services and pandas give."""
    if not isinstance(value, dict) or not value or isinstance(value.get("text"), str):
        return value if isinstance(value, list) else [value]
    match value:
        case {"columns": [*names], "data": [[*_], *_] as rows}:
            return [names, *rows]
    if lists := dict(_record_lists(value)):
        key = max(lists, key=lambda key: len(lists[key]))
        left_out = f", and not those under {listing(sorted({*lists} - {key}))}" * (len(lists) > 1)
        inform(f"{name}: reading the records under {key!r}{left_out}.")
        return lists[key]
    members = list(value.values())
    if all(isinstance(each, list) and len(each) == len(members[0]) for each in members):
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    if all(isinstance(each, dict) for each in members):
        if "text" in value or all(key.isdecimal() for key in members[0]):
            keys = dict.fromkeys(key for each in members for key in each)
            return [{column: value[column].get(key) for column in value} for key in keys]
        return [{"id": key, **each} for key, each in value.items()]
    if len(texts := [each for each in members if isinstance(each, list) and each]) == 1:
        return texts[0]
    are_texts = len(members) > 1 and share(" " in str(each) for each in members) > 0.5
    if are_texts and not any(map(table.is_name, value)):
        return [{"id": key, "text": each} for key, each in value.items()]
    return [value]


def _record_lists(value: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, each in value.items():
        if isinstance(each, list) and each and all(isinstance(item, dict) for item in each):
            yield path + key, each
        elif isinstance(each, dict) and key != "schema" and path.count(".") < 3:
            yield from _record_lists(each, f"{path}{key}.")


def flattened(record: Any, prefix: str = "") -> dict[str, Any]:
    """One level of keys: {"fields": {"summary": …}} gets the column `fields.summary`."""
    flat: dict[str, Any] = {}
    for key, nested in record.items() if isinstance(record, dict) else [("text", record)]:
        value = _as_shown(key, nested) if isinstance(nested, list | dict) else nested
        path = prefix + key
        inner = flattened(value, f"{path}.") if isinstance(value, dict) and value else {path: value}
        for path, each in inner.items():
            # {"a.b": 1} and {"a": {"b": 2}} ask for the same column.
            flat[table.free_name(path, flat) if path in flat else path] = each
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


def _tables(name: str, records: Numbered, again: Numbered, unit: str) -> Iterator[TableFile]:
    kinds: dict[str, set[Any]] = defaultdict(set)
    for _, record in records:
        for key, value in flattened(record).items():
            kinds[key].add(_kind(value))
        limits.check_span(name, 1, len(kinds))
    names, rest = (
        table.unique_names(map(encodable, kinds)),
        ((at, flattened(it)) for at, it in again),
    )
    while kinds and (batch := list(islice(rest, _BATCH))):
        columns = (_column([it.get(key) for _, it in batch], kinds[key]) for key in kinds)
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        yield TableFile(name, frame, pl.Series([number for number, _ in batch]), unit)


def _kind(value: Any) -> Any:
    if isinstance(value, list):
        return list if all(isinstance(each, str) for each in value) else str
    return str if type(value) is int and abs(value) >= 2**63 else type(value)


def _column(values: list[Any], kinds: set[Any]) -> pl.Series:
    """A column keeps its type if it has just one. Any other is text, so that no value changes."""
    kind, *others = kinds - {type(None)} or {str}
    if others or kind not in _TYPES:
        values = [text and encodable(text) for text in map(table.value_text, values)]
        return pl.Series(values, dtype=pl.String)
    if kind is list:
        values = [value and list(map(encodable, value)) for value in values]
    return pl.Series(values, dtype=_TYPES[kind])

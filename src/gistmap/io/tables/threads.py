"""Turn conversations into one row a thread: its subject, and the customer's opening words.

The messages are the table's rows, or a list in a cell of each ticket's row.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import polars as pl

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.io.tables.cells import share, word_count
from gistmap.io.tables.dates import sort_keys
from gistmap.io.tables.names import matching, name_key, without_mark
from gistmap.io.tables.records import flattened
from gistmap.io.tables.rich_text import literal
from gistmap.io.tables.roles import (
    Message,
    Side,
    is_private,
    named_side,
    role_of,
    sides_by_author,
    sides_by_role,
)
from gistmap.io.tables.table import TableFile, as_text, value_text

LATER = pl.List(pl.Struct({"author": pl.String, "is_staff": pl.Boolean, "text": pl.String}))

# Patterns for the letters and digits of a column's name, the likeliest first.
_OF_MESSAGE = "(?:message|comment|reply|post)?"
_THREAD = [r"(ticket|conversation|thread|case|chat)(id|no|number|ts)", "thread|conversation"]
_SUBJECT = [r"(ticket|thread|case|fields)?(subject|title|summary)|shortdescription|betreff"]
_BODY = ["body", "text|content|message|comment", "(html|plain)body|body(text|html)|value"]
_WHO = "(author|sender|from|user|createdby|requester|reporter)"
_AUTHOR = [f"{_WHO}(login|name|displayname|email|emailaddress)?", f"{_WHO}id"]
_ROLE = [f"{_OF_MESSAGE}{_WHO}?role|{_WHO}type|speaker|direction|(is)?(inbound|incoming|staff)"]
_PRIVACY = [f"{_OF_MESSAGE}(is|jsd)?(public|private|internal|visibility|type|parttype)(note)?"]
_ORDER = [
    f"{_OF_MESSAGE}(created|sent|posted|date|time|ts)(at|on|date|time|stamp|utc)*",
    ".*(created|date|time).*",
    f"{_OF_MESSAGE}(seq|sequence|position|order|index|turn|number|id)",
]
# An opening of fewer words is a greeting, and the request follows the staff's first answer.
_FEWEST_WORDS = 4


class Threads(NamedTuple):
    table: TableFile
    author_column: str | None
    later: pl.Series


def subject_column(table: TableFile) -> str | None:
    return _named(table.frame.columns, _SUBJECT)


def nested_column(table: TableFile) -> str | None:
    """The column whose cells are lists of messages, such as each ticket's `comments`."""
    for column in table.frame.head(1000).select(pl.col(pl.String), pl.selectors.list()):
        cells = as_text(column).drop_nulls()
        for cell in cells.filter(cells.str.contains(r"""^\s*\[\s*\{\s*["']"""))[:1]:
            first = _records(cell)[:1]
            if first and _named(first[0], _BODY[:1] if _is_not_talk(column.name) else _BODY):
                return column.name
    return None


def warn_of_threads(table: TableFile) -> None:
    """Say so if the rows seem to be messages, which would each count as a request."""
    if column := _named(table.frame.columns, _THREAD):
        ids = as_text(table.frame[column]).drop_nulls()
        if ids.n_unique() < len(ids):
            warn(
                f"The ids in {without_mark(column)!r} repeat, so the rows of {table.name} seem to "
                "be messages, and each reply counts as a text. For one text a conversation, name "
                "that column with --thread."
            )


def with_thread_ids(table: TableFile, thread: str, id_column: str | None) -> TableFile:
    """Give every message its thread's id, and the cells that its thread states only once."""
    ids = as_text(table.frame[thread]).str.strip_chars().replace("", None)
    if ids.has_nulls() and ids[0] is not None and ids.drop_nulls().is_unique().all():
        inform(f"{table.name}: a row with no {thread!r} belongs to the thread above it.")
        ids = ids.forward_fill()
    elif ids.has_nulls():
        # In a chat, a message that starts a thread names none, and the replies name its id.
        if own := id_column or _named(table.frame.columns, ["ts"]):
            ids = ids.fill_null(as_text(table.frame[own]))
        ids = ids.fill_null(f"{table.unit} " + table.lines.cast(pl.String))
    frame = table.frame.with_columns(ids.alias(thread))
    is_first = ids.is_first_distinct()
    once = [it.name for it in frame if it.has_nulls() and it.filter(~is_first).is_null().all()]
    stated = pl.selectors.by_name(once).forward_fill().over(pl.selectors.by_name(thread))
    return replace(table, frame=frame.with_columns(stated))


def threads_of_rows(
    table: TableFile, columns: list[str], thread: str, author: str | None, role: str | None
) -> Threads:
    """One row for each value of the column `thread`, in the order of their first rows."""
    names = [name for name in table.frame.columns if name not in (thread, *columns)]
    author = table.find(author)[0] if author else _named(names, _AUTHOR)
    role = table.find(role)[0] if role else _role_column(table, names)
    groups: dict[str, list[int]] = defaultdict(list)
    for row, key in enumerate(table.frame[thread]):
        groups[key].append(row)
    rows = list(groups.values())
    cells = {name: table.joined([name]) for name in columns}
    subjects = [name for name in columns if _is_subject(name, cells[name], rows)]
    subjects = subjects[: len(columns) - 1]
    bodies = [name for name in columns if name not in subjects]
    blank = [""] * table.frame.height
    authors, roles = (table.joined([name]) if name else blank for name in (author, role))
    roles = [role_of(role or "", each.strip()) for each in roles]
    for name in _all_named(names, _PRIVACY):
        marks = [is_private(name, each) for each in table.joined([name])]
        if not all(marks):
            roles = ["note" if mark else each for mark, each in zip(marks, roles, strict=True)]
    messages = [
        Message(row, authors[row].strip(), roles[row], tuple(cells[name][row] for name in bodies))
        for row in range(table.frame.height)
    ]
    threads = _in_order(table, names, [[messages[row] for row in each] for each in rows])
    sides = sides_by_role(threads, table.name) if role else sides_by_author(threads)
    if not role:
        who = f"the first {author!r}" if author else "the first message"
        inform(f"{table.name}: taking {who} of a thread for its customer (--role overrides this).")
    openings, later = _split(table.name, threads, sides)
    firsts = [(opening or each)[0].row for opening, each in zip(openings, threads, strict=True)]
    texts = {name: _words_of(openings, at) for at, name in enumerate(bodies)}
    for name in subjects:
        found = (next(filter(None, (cells[name][it.row] for it in each)), None) for each in threads)
        texts[name] = [it if opening else None for it, opening in zip(found, openings, strict=True)]
    inform(
        f"{table.name}: {count_of(len(messages), 'message')} in {count_of(len(rows), 'thread')}."
    )
    frame = _with_texts(table.frame[firsts], texts)
    return Threads(replace(table, frame=frame, lines=table.lines[firsts]), author, later)


def threads_of_cells(
    table: TableFile, columns: list[str], nested: str, author: str | None, role: str | None
) -> Threads:
    """The ticket's own text opens its thread, and its comments follow."""
    lists = [_records(cell) for cell in as_text(table.frame[nested])]
    keys = list(dict.fromkeys(key for records in lists for each in records for key in each))
    author_keys = _keys_for(author, keys, nested, table) or _all_named(keys, _AUTHOR)
    role_key = next(iter(_keys_for(role, keys, nested, table) or _all_named(keys, _ROLE)), "")
    body_keys, privacy = _all_named(keys, _BODY), _all_named(keys, _PRIVACY)
    names = table.frame.columns
    asker = table.find(author)[0] if author and table.has(author) else _named(names, _AUTHOR)
    own = [name for name in columns if name not in (nested, subject_column(table))]
    blank = [""] * len(lists)
    askers, texts = (table.joined(it) if it else blank for it in ([asker] if asker else [], own))
    order = _named(keys, _ORDER[:2]) or ""
    times = iter(sort_keys([each.get(order, "") for records in lists for each in records]) or ())
    threads = []
    for row, records in enumerate(lists):
        thread = [Message(row, askers[row], "customer", ("",))] if texts[row].strip() else []
        for record in sorted(records, key=lambda _: next(times, 0)):
            who, body = (
                next(filter(None, map(record.get, it)), "") for it in (author_keys, body_keys)
            )
            is_note = any(is_private(key, record.get(key, "")) for key in privacy)
            said = "note" if is_note else role_of(role_key, record.get(role_key, ""))
            # Help desks repeat the ticket's description as its first comment.
            if thread[:1] and body.strip() == texts[row].strip():
                thread[0] = thread[0]._replace(author=who or askers[row])
            else:
                thread.append(Message(row, who, said, (body,)))
        threads.append(thread)
    sides = sides_by_role(threads, table.name) if role_key else sides_by_author(threads)
    openings, later = _split(table.name, threads, sides, whole=[bool(it.strip()) for it in texts])
    inform(f"{table.name}: reading the messages in {nested!r} as each row's conversation.")
    found = {nested: _words_of(openings, 0)} if nested in columns else {}
    if not asker and author_keys:
        asker = f"{nested}.{author_keys[0]}"
        found[asker] = [opening[0].author or None if opening else None for opening in openings]
    return Threads(replace(table, frame=_with_texts(table.frame, found)), asker, later)


def _split(
    name: str, threads: list[list[Message]], sides: list[list[Side]], whole: Sequence[bool] = ()
) -> tuple[list[list[Message]], pl.Series]:
    """Each thread's opening messages, and its others. One that is `whole` has only one opening."""
    openings, later = [], []
    for number, (thread, their_sides) in enumerate(zip(threads, sides, strict=True)):
        opening: list[Message] = []
        others, words, is_open = [], 0.0, True
        for message, side in zip(thread, their_sides, strict=True):
            text = "\n".join(filter(None, message.cells))
            if side == "note":
                continue
            if (
                is_open
                and side == "customer"
                and message.author == (opening or [message])[0].author
            ):
                opening.append(message)
                words += word_count(text)
                is_open = not (whole and whole[number])
            elif text.strip():
                others.append({"author": message.author, "is_staff": side == "staff", "text": text})
                is_open = is_open and words < _FEWEST_WORDS
        openings.append(opening)
        later.append(others)
    if notes := sum(each.count("note") for each in sides):
        inform(f"{name}: left out {notes:,} of the messages, as private notes or automatic ones.")
    if silent := sum(bool(thread and not it) for thread, it in zip(threads, openings, strict=True)):
        warn(f"No customer wrote in {count_of(silent, 'thread')} of {name}. They count as empty.")
    return openings, pl.Series("later", later, LATER)


def _in_order(
    table: TableFile, names: list[str], threads: list[list[Message]]
) -> list[list[Message]]:
    """Each thread from its earliest message on, by time, or else by a number that counts them."""
    steps = [(a.row, b.row) for thread in threads for a, b in pairwise(thread)]
    keys = []
    for name in _all_named(names, _ORDER):
        key = sort_keys(table.joined([name]))
        if key and any(key[a] != key[b] for a, b in steps):
            keys.append(key)
    if keys:
        is_backward = (
            sum((keys[0][a] > keys[0][b]) - (keys[0][a] < keys[0][b]) for a, b in steps) > 0
        )
    else:
        # With nothing to sort by, the newest come first if a customer ends every conversation
        # and staff open most.
        ends = [(named_side(it[0].role), named_side(it[-1].role)) for it in threads if it[1:]]
        is_backward = all(last == "customer" for _, last in ends)
        is_backward &= len(ends) > 2 and share(first == "staff" for first, _ in ends) > 0.5
        if is_backward:
            inform(f"{table.name}: taking the last row of a thread for its first message.")
    return [
        sorted(each[::-1] if is_backward else each, key=lambda it: [key[it.row] for key in keys])
        for each in threads
    ]


def _is_subject(name: str, cells: list[str], threads: list[list[int]]) -> bool:
    """Whether the column says one thing of a whole thread."""
    several = [rows for rows in threads if rows[1:]]
    is_constant = share(len({cells[row] for row in rows} - {""}) < 2 for rows in several) > 0.9
    return bool(_named([name], _SUBJECT)) or (is_constant and not _named([name], _BODY))


def _role_column(table: TableFile, names: list[str]) -> str | None:
    """A column that is named like roles, if it holds one: in a survey a `role` is a job."""
    for name in _all_named(names, _ROLE):
        if any(named_side(role_of(name, value)) for value in set(table.joined([name]))):
            return name
    return None


def _is_not_talk(name: str) -> bool:
    return not re.search("comment|message|conversation|repl|thread|post|part", name_key(name))


def _keys_for(name: str | None, keys: list[str], nested: str, table: TableFile) -> list[str]:
    """The keys of the comments that an option names: `author` is also `author.name`."""
    if name is None:
        return []
    name = name.removeprefix(f"{nested}.")
    found = matching(name, keys, {}) or [key for key in keys if key.startswith(f"{name}.")]
    if not found and not table.has(name):
        raise InputError(
            f"{table.name} has no column {name!r}, and its {nested!r} have no such key. "
            f"Their keys are {listing(keys, 20)}."
        )
    return _all_named(found, _AUTHOR) or found


def _records(cell: str | None) -> list[dict[str, str]]:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        records: Iterable[dict[str, Any]] = (flattened(it, "") for it in literal(cell or "[]"))
        return [{key: value_text(it) or "" for key, it in each.items()} for each in records]
    return [{"body": cell or ""}]


def _words_of(openings: list[list[Message]], at: int) -> list[str | None]:
    said = (dict.fromkeys(it.cells[at] for it in each if it.cells[at]) for each in openings)
    return ["\n".join(each) or None for each in said]


def _with_texts(frame: pl.DataFrame, texts: dict[str, list[str | None]]) -> pl.DataFrame:
    return frame.with_columns(pl.Series(name, cells, pl.String) for name, cells in texts.items())


def _named(names: Iterable[str], patterns: Sequence[str]) -> str | None:
    return next(iter(_all_named(names, patterns)), None)


def _all_named(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    keys = {name: name_key(name) for name in names}
    found = (name for pattern in patterns for name in keys if re.fullmatch(pattern, keys[name]))
    return list(dict.fromkeys(found))

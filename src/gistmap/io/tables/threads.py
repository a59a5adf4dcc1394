"""Turn conversations into one row a thread: its subject, and the customer's opening words.

The messages are the table's rows, or a list in a cell of each ticket's row.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, compress, pairwise
from typing import Any, NamedTuple

import polars as pl

from gistmap.errors import InputError
from gistmap.feedback import count_of, inform, warn
from gistmap.io.tables.cells import share, word_count
from gistmap.io.tables.columns import choose_text_columns, free_text_columns
from gistmap.io.tables.dates import sort_keys
from gistmap.io.tables.names import name_key, without_mark
from gistmap.io.tables.records import flattened
from gistmap.io.tables.rich_text import literal
from gistmap.io.tables.roles import (
    Message,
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
_WHO = "(fields|source)?(author|sender|from|user|createdby|requester|reporter)"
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
# Stands for the row of a message that is the ticket's own text, and its whole opening.
_TICKET = -1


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
            is_talk = re.search("(?i)comment|message|conversation|repl|thread|post", column.name)
            if first and _named(first[0], _BODY if is_talk else _BODY[:1]):
                return column.name
    return None


def message_columns(table: TableFile, id_column: str | None, nested: str | None) -> list[str]:
    """The subject, if there is one, and the columns of the messages."""
    subject = list(filter(None, [subject_column(table)]))
    rest = replace(table, frame=table.frame.drop(*subject, *filter(None, [nested])))
    texts = free_text_columns(rest)
    if nested:
        own = [name for name in texts if name_key(name).endswith(("description", "body", "text"))]
        return [*subject, *own[:1], nested]
    return [*subject, *choose_text_columns(rest, id_column, False)] if texts else []


def conversation_columns(table: TableFile) -> dict[str, str]:
    """If the table holds conversations, its columns of "thread", "author", "role" and "text"."""
    thread, nested = _repeated_thread(table), nested_column(table)
    found = {
        thread: "thread",
        _author_column(table, None): "author",
        _role_column(table, None): "role",
    }
    uses = {name: use for name, use in found.items() if name and thread}
    with suppress(InputError):
        uses |= dict.fromkeys(
            message_columns(table, thread, nested) if thread or nested else (), "text"
        )
    return uses


def warn_of_threads(table: TableFile) -> None:
    if column := _repeated_thread(table):
        warn(
            f"The ids in {without_mark(column)!r} repeat, so the rows of {table.name} seem to be "
            "messages, and each reply counts as a text. For one text a conversation, name that "
            "column with --thread."
        )


def _repeated_thread(table: TableFile) -> str | None:
    column = _named(table.frame.columns, _THREAD)
    return (
        column
        if column and as_text(table.frame[column]).drop_nulls().is_duplicated().any()
        else None
    )


def with_thread_ids(
    table: TableFile, thread: str, id_column: str | None, texts: list[str]
) -> TableFile:
    """Give every message its thread's id, and the cells that its thread states only once."""
    ids = as_text(table.frame[thread]).str.normalize("NFKC").str.strip_chars()
    # R and pandas write a missing id as a word, and pandas then writes 7 as 7.0.
    ids = ids.replace(["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None"], None)
    ids = ids.str.replace(r"^(\d+)\.0$", "$1")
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
    once = [it.name for it in frame.drop(texts) if it.filter(~is_first).is_null().all()]
    stated = pl.selectors.by_name(once).forward_fill().over(pl.selectors.by_name(thread))
    return replace(table, frame=frame.with_columns(stated))


def threads_of_rows(
    table: TableFile, columns: list[str], thread: str, author: str | None, role: str | None
) -> Threads:
    """One row for each value of the column `thread`, in the order of their first rows."""
    groups: dict[str, list[int]] = defaultdict(list)
    for row, key in enumerate(table.frame[thread]):
        groups[key].append(row)
    rows = list(groups.values())
    cells = {name: table.joined([name]) for name in columns}
    subjects = [name for name in columns if _is_subject(name, cells[name], rows)]
    del subjects[len(columns) - 1 :]
    bodies = [name for name in columns if name not in subjects]
    others = replace(table, frame=table.frame.drop(*columns))
    author, role = _author_column(others, author), _role_column(others, role)
    threads = _threads(others, rows, [cells[name] for name in bodies], author, role)
    openings, later = _split(table.name, threads, by_role=bool(role))
    texts = {name: _words_of(openings, at) for at, name in enumerate(bodies)}
    for name in subjects:
        found = (next(filter(None, (cells[name][it.row] for it in each)), None) for each in threads)
        texts[name] = [it if opening else None for it, opening in zip(found, openings, strict=True)]
    inform(f"{table.name}: {table.frame.height:,} messages in {count_of(len(rows), 'thread')}.")
    firsts = [(opening or each)[0].row for opening, each in zip(openings, threads, strict=True)]
    frame = _with_texts(table.frame[firsts], texts)
    return Threads(replace(table, frame=frame, lines=table.lines[firsts]), author, later)


def threads_of_cells(
    table: TableFile, columns: list[str], nested: str, author: str | None, role: str | None
) -> Threads:
    """The ticket's own text opens its thread, and its comments follow."""
    lists = [_records(cell) for cell in as_text(table.frame[nested])]
    frame = pl.DataFrame([each for records in lists for each in records], infer_schema_length=None)
    comments = TableFile(f"{table.name}'s {nested!r}", frame)
    body = _named(frame.columns, _BODY)
    rows = [range(*span) for span in pairwise(accumulate(map(len, lists), initial=0))]
    # An option may name a column of the tickets, or a key of their comments.
    of_ticket = author if author and table.has(author) else None
    asker = _author_column(table, of_ticket)
    author, role = (it and it.removeprefix(f"{nested}.") for it in (author, role))
    author = _author_column(comments, None if of_ticket else author)
    role = _role_column(comments, None if role and table.has(role) else role)
    threads = _threads(comments, rows, [comments.joined([body] if body else [])], author, role)
    texts = table.joined([name for name in columns if name not in (nested, subject_column(table))])
    askers = table.joined([asker] if asker else [])
    for thread, text, who in zip(threads, texts, askers, strict=True):
        # Help desks repeat the ticket's description as its first comment.
        if thread and thread[0].cells[0].strip() == text.strip():
            who = thread.pop(0).author
        if text.strip():
            thread.insert(0, Message(_TICKET, who, "customer", ("",)))
    openings, later = _split(table.name, threads, by_role=bool(role))
    inform(f"{table.name}: reading the messages in {nested!r} as each row's conversation.")
    found = {nested: _words_of(openings, 0)} if nested in columns else {}
    if author and not asker:
        asker = f"{nested}.{author}"
        found[asker] = [opening[0].author or None if opening else None for opening in openings]
    return Threads(replace(table, frame=_with_texts(table.frame, found)), asker, later)


def _threads(
    table: TableFile,
    rows: Sequence[Sequence[int]],
    bodies: list[list[str]],
    author: str | None,
    role: str | None,
) -> list[list[Message]]:
    """The messages in each thread's rows, in order."""
    authors, roles = (table.joined([name] if name else []) for name in (author, role))
    roles = [role_of(role or "", each.strip()) for each in roles]
    for name in _all_named(table.frame.columns, _PRIVACY):
        marks = [is_private(name, each) for each in table.joined([name])]
        for row in () if all(marks) else compress(range(len(marks)), marks):
            roles[row] = roles[row] if named_side(roles[row]) == "customer" else "note"
    cells = list(zip(*bodies, strict=True))
    threads = [[Message(at, authors[at].strip(), roles[at], cells[at]) for at in it] for it in rows]
    return _in_order(table, threads)


def _split(
    name: str, threads: list[list[Message]], by_role: bool
) -> tuple[list[list[Message]], pl.Series]:
    """Each thread's opening messages, and its others."""
    if not by_role:
        inform(f"{name}: whoever opens a thread is taken for its customer (--role overrides this).")
    sides = sides_by_role(threads, name) if by_role else sides_by_author(threads)
    openings, later = [], []
    for thread, their_sides in zip(threads, sides, strict=True):
        opening: list[Message] = []
        others, words, is_open = [], 0.0, True
        for message, side in zip(thread, their_sides, strict=True):
            text = "\n".join(filter(None, message.cells))
            is_same = message.author == (opening or [message])[0].author
            if is_open and side == "customer" and is_same:
                opening.append(message)
                words += word_count(text)
                is_open = message.row != _TICKET
            elif text.strip() and side != "note":
                others.append({"author": message.author, "is_staff": side == "staff", "text": text})
                is_open = is_open and words < _FEWEST_WORDS
        openings.append(opening)
        later.append(others)
    if notes := sum(each.count("note") for each in sides):
        inform(f"{name}: left out {notes:,} of the messages, as private notes or automatic ones.")
    if silent := sum(bool(thread and not it) for thread, it in zip(threads, openings, strict=True)):
        warn(f"No customer wrote in {count_of(silent, 'thread')} of {name}. They count as empty.")
    return openings, pl.Series("later", later, LATER)


def _in_order(table: TableFile, threads: list[list[Message]]) -> list[list[Message]]:
    """Each thread from its earliest message on, by time, or else by a number that counts them."""
    steps = [(a.row, b.row) for thread in threads for a, b in pairwise(thread)]
    found = (sort_keys(table.joined([name])) for name in _all_named(table.frame.columns, _ORDER))
    keys = [key for key in found if key and any(key[a] != key[b] for a, b in steps)]
    if keys:
        is_backward = (
            share(keys[0][a] > keys[0][b] for a, b in steps if keys[0][a] != keys[0][b]) > 0.5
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


def _author_column(table: TableFile, name: str | None) -> str | None:
    """In JSON, the name `author` also finds `author.name`."""
    inner = [each for each in table.frame.columns if each.startswith(f"{name}.")]
    if name and (table.has(name) or not inner):
        return table.find(name)[0]
    return _named(inner or table.frame.columns, _AUTHOR) or next(iter(inner), None)


def _role_column(table: TableFile, name: str | None) -> str | None:
    """By default a column that is named like roles, if it holds one: a `role` may be a job."""
    for each in table.find(name) if name else _all_named(table.frame.columns, _ROLE):
        if name or any(named_side(role_of(each, value)) for value in set(table.joined([each]))):
            return each
    return None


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

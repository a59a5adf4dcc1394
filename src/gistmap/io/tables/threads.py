"""Turn conversations into one row a thread: its subject, and the customer's opening words.

The messages are the table's rows, or a list in a cell of each ticket's row.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, chain, compress, pairwise
from math import inf

import polars as pl

from gistmap.feedback import InputError, count_of, inform, listing, warn
from gistmap.io.tables.columns import choose_text_columns, free_text_columns, share, word_count
from gistmap.io.tables.dates import readings
from gistmap.io.tables.records import flattened
from gistmap.io.tables.table import TableFile, as_text, literal, name_key, value_text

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
# A role's side. A "note" is private or automatic. The first that fits counts, so "customer
# support" is staff. "user" and "member" are missing because help desks use them for either side.
_SIDES = {
    "note": "note notes private system bot chatbot automation automated auto trigger noreply",
    "staff": """agent staff admin administrator support operator team teammate moderator employee
        assistant assignee technician engineer advisor rep representative service helpdesk internal
        maintainer collaborator outbound outgoing out sent manager specialist care
        mitarbeiter agente conseiller""",
    "customer": """customer client end enduser requester requestor reporter contact visitor guest
        caller asker consumer patient external inbound incoming in received kunde cliente""",
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# An opening of fewer words is a greeting, and the request follows the staff's first answer.
_FEWEST_WORDS = 4


@dataclass
class Message:
    """`row` is -1 for a ticket's own text, which is its whole opening. `role` becomes a side."""

    row: int
    author: str
    role: str
    text: str


Thread = list[Message]
# One row a conversation, the column of its author, and each row's later messages.
Conversations = tuple[TableFile, str | None, pl.Series]


def nested_column(table: TableFile) -> str | None:
    """The column whose cells are lists of messages, such as each ticket's `comments`."""
    for column in table.frame.head(1000).select(pl.col(pl.String), pl.selectors.list()):
        cells = as_text(column)
        for cell in cells.filter(cells.str.contains(r"""^\s*\[\s*\{\s*["']"""))[:1]:
            is_talk = re.search("(?i)comment|message|conversation|repl|thread|post", column.name)
            if _named(_records(cell)[0], _BODY if is_talk else _BODY[:1]):
                return column.name
    return None


def message_columns(table: TableFile, id_column: str | None, nested: str | None) -> list[str]:
    """The subject, if there is one, and the columns of the messages."""
    subject = _named(table.frame.columns, _SUBJECT)[:1]
    rest = replace(table, frame=table.frame.drop(*subject, *filter(None, [nested])))
    texts = free_text_columns(rest)
    if subject and texts:
        inform(f"{table.name}: each text starts with its {table.worded(subject[0])!r}.")
    if nested:
        return [*subject, *_named(texts, [".*(description|body|text)"])[:1], nested]
    return [*subject, *choose_text_columns(rest, id_column, False)] if texts else []


def conversation_columns(table: TableFile) -> dict[str, str]:
    """If the table holds conversations, its columns of "thread", "author", "role" and "text"."""
    thread, nested = repeated_thread(table), nested_column(table)
    found = {thread: "thread", _author_column(table): "author", _role_column(table): "role"}
    uses = {name: use for name, use in found.items() if name and thread}
    if thread or nested:
        with suppress(InputError):
            uses |= dict.fromkeys(message_columns(table, thread, nested), "text")
    return uses


def repeated_thread(table: TableFile) -> str | None:
    """The column that is named like the id of a conversation, if its values repeat."""
    columns = map(table.frame.get_column, _named(table.frame.columns, _THREAD)[:1])
    return next((it.name for it in columns if as_text(it).drop_nulls().is_duplicated().any()), None)


def with_thread_ids(table: TableFile, thread: str, id: str | None, texts: list[str]) -> TableFile:
    """Give every message its thread's id, and the cells that its thread states only once."""
    ids = as_text(table.frame[thread]).str.normalize("NFKC").str.strip_chars()
    # R and pandas write a missing id as a word, and pandas then writes 7 as 7.0.
    ids = ids.replace(["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None"], None)
    ids = ids.str.replace(r"^(\d+)\.0$", "$1")
    if ids.has_nulls() and ids[0] is not None and ids.drop_nulls().is_unique().all():
        inform(f"{table.name}: a row with no {thread!r} belongs to the thread above it.")
        ids = ids.forward_fill()
    # In a chat, a message that starts a thread names none, and the replies name its id.
    for own in [id] if id else _named(table.frame.columns, ["ts"]):
        ids = ids.fill_null(as_text(table.frame[own]))
    ids = ids.fill_null(f"{table.unit} " + table.lines.cast(pl.String))
    frame = table.frame.with_columns(ids.alias(thread))
    once = [it.name for it in frame.drop(texts).filter(~ids.is_first_distinct()) if it.count() == 0]
    stated = pl.selectors.by_name(once).forward_fill().over(pl.selectors.by_name(thread))
    return replace(table, frame=frame.with_columns(stated))


def of_rows(
    table: TableFile, columns: list[str], thread: str, author: str | None, role: str | None
) -> Conversations:
    """Join the rows with the same `thread`. One column holds their words, the others a subject."""
    worded = [name for name in columns if not _named([name], _SUBJECT)] or columns
    body = [*_named(worded, _BODY), worded[-1]][0]
    others = replace(table, frame=table.frame.drop(columns))
    author, role = _author_column(others, author), _role_column(others, role)
    rows = table.frame[thread].alias("key").to_frame().with_row_index()
    groups = rows.group_by("key", maintain_order=True).all()["index"].to_list()
    threads = _in_order(others, _messages(others, table.joined([body]), author, role), groups)
    openings, later = _split(table.name, threads, bool(role))
    inform(f"{table.name}: {table.frame.height:,} messages in {count_of(len(groups), 'thread')}.")
    pairs, texts = list(zip(openings, threads, strict=True)), [_said(body, openings)]
    for name in set(columns) - {body}:
        cells = table.joined([name])
        stated = ([cells[it.row] for it in each if opening] for opening, each in pairs)
        texts.append(pl.Series(name, [next(filter(None, it), None) for it in stated], pl.String))
    firsts = [(opening or each)[0].row for opening, each in pairs]
    frame = table.frame[firsts].with_columns(texts)
    return replace(table, frame=frame, lines=table.lines[firsts]), author, later


def of_cells(
    table: TableFile, columns: list[str], nested: str, author: str | None, role: str | None
) -> Conversations:
    """Read the comments in the column `nested`. The ticket's own text opens its thread."""
    lists = [_records(cell) for cell in as_text(table.frame[nested])]
    frame = pl.DataFrame([each for records in lists for each in records], infer_schema_length=None)
    comments = TableFile(f"{table.name}'s {nested!r}", frame)
    # An option may name a column of the tickets, or a key of their comments.
    keys = {it: it.removeprefix(f"{nested}.") for it in (author, role) if it and not table.has(it)}
    asker = _author_column(table, None if author in keys else author)
    author = _author_column(comments, keys.get(author or ""))
    role = _role_column(comments, keys.get(role or ""))
    messages = _messages(comments, comments.joined(_named(frame.columns, _BODY)[:1]), author, role)
    groups = [range(*span) for span in pairwise(accumulate(map(len, lists), initial=0))]
    threads, askers = _in_order(comments, messages, groups), table.joined([asker])
    texts = table.joined([it for it in columns if it != nested and not _named([it], _SUBJECT)])
    for thread, text, who in zip(threads, texts, askers, strict=True):
        # Help desks repeat the ticket's description as its first comment.
        if thread and thread[0].text.strip() == text.strip():
            who = thread.pop(0).author
        if text.strip():
            thread.insert(0, Message(-1, who, "customer", ""))
    openings, later = _split(table.name, threads, bool(role))
    inform(f"{table.name}: reading the messages in {nested!r} as each row's conversation.")
    found = [_said(nested, openings)] if nested in columns else []
    if author and not asker:
        people = [opening[0].author or None if opening else None for opening in openings]
        found.append(pl.Series(asker := f"{nested}.{author}", people, pl.String))
    return replace(table, frame=table.frame.with_columns(found)), asker, later


def _messages(table: TableFile, texts: list[str], author: str | None, role: str | None) -> Thread:
    cells = enumerate(zip(table.joined([author]), table.joined([role]), texts, strict=True))
    messages = [Message(at, who.strip(), _role(role, it), text) for at, (who, it, text) in cells]
    for name in _named(table.frame.columns, _PRIVACY):
        marks = [_is_private(name, each.strip().lower()) for each in table.joined([name])]
        for it in () if all(marks) else compress(messages, marks):
            it.role = it.role if _side(it.role) == "customer" else "note"
    return messages


def _in_order(table: TableFile, messages: Thread, groups: Sequence[Sequence[int]]) -> list[Thread]:
    """Each group's messages by time, or else by a number that counts them."""
    steps = [pair for rows in groups for pair in pairwise(rows)]
    found = (_sort_keys(table.joined([name])) for name in _named(table.frame.columns, _ORDER))
    keys = [key for key in found if key and any(key[a] != key[b] for a, b in steps)]
    # In a file that runs from the newest message down, so do messages of the same time.
    if keys and share(keys[0][a] > keys[0][b] for a, b in steps if keys[0][a] != keys[0][b]) > 0.5:
        groups = [rows[::-1] for rows in groups]
    groups = [sorted(rows, key=lambda at: [key[at] for key in keys]) for rows in groups]
    return [[messages[at] for at in rows] for rows in groups]


def _sort_keys(cells: list[str]) -> list[float]:
    """Numbers that put dates, or numbers, in order, with blanks last. Empty for anything else."""
    distinct = {cell for cell in cells if cell.strip()}
    try:
        keys = {cell: float(cell) for cell in distinct}
    except ValueError:
        both = {cell: readings(cell.strip()) for cell in distinct}
        side = any(mdy and not dmy for dmy, mdy in both.values())
        keys = {cell: (day - day.min).total_seconds() for cell in both if (day := both[cell][side])}
    return [keys.get(cell, inf) for cell in cells] if len(keys) > 0.9 * len(distinct) else []


def _split(name: str, threads: list[Thread], has_roles: bool) -> tuple[list[Thread], pl.Series]:
    """Each thread's opening messages, and its others."""
    (_take_sides_by_role if has_roles else _take_sides_by_author)(name, threads)
    openings: list[Thread] = [[] for _ in threads]
    later: list[list[tuple[str, bool, str]]] = [[] for _ in threads]
    for thread, opening, others in zip(threads, openings, later, strict=True):
        is_open = True
        for it in thread:
            if is_open and it.role == "customer" and it.author == (opening or [it])[0].author:
                opening.append(it)
                is_open = it.row >= 0
            elif it.text.strip() and it.role != "note":
                others.append((it.author, it.role == "staff", it.text))
                is_open = is_open and sum(word_count(it.text) for it in opening) < _FEWEST_WORDS
    if notes := sum(it.role == "note" for thread in threads for it in thread):
        inform(f"{name}: left out {notes:,} of the messages, as private notes or automatic ones.")
    if silent := sum(map(bool, threads)) - sum(map(bool, openings)):
        warn(f"No customer wrote in {count_of(silent, 'thread')} of {name}. They count as empty.")
    return openings, pl.Series("later", later, LATER)


def _take_sides_by_role(name: str, threads: list[Thread]) -> None:
    """A role of unknown name is a customer's if it opens most of the threads that it writes in."""
    opened, present = _counts([[it.role for it in thread] for thread in threads])
    sides = {role: _side(role) for role in present}
    if "staff" in sides.values():
        sides |= {role: "customer" for role in sides if role.lower() == "user"}
    unknown = sorted((role for role in sides if not sides[role]), key=lambda role: -opened[role])
    for role in unknown:
        asks = 2 * opened[role] > present[role] or "customer" not in sides.values()
        sides[role] = "customer" if asks else "staff"
    customers = listing(role for role in sides if sides[role] == "customer") or "nobody"
    inform(f"{name}: taking {customers} for customers, and the other roles for staff.")
    for message in chain.from_iterable(threads):
        message.role = sides[message.role]


def _take_sides_by_author(name: str, threads: list[Thread]) -> None:
    """The customer is the first to write, unless they mostly answer in other people's threads."""
    inform(f"{name}: whoever opens a thread is taken for its customer (--role overrides this).")
    opened, present = _counts([[it.author for it in thread] for thread in threads])
    regulars = {it for it in present if present[it] - opened[it] > max(opened[it], 1)}
    # A column that never changes within a thread names its requester, not each message's author.
    has_authors = present.total() > len(threads)
    for said in ([it for it in thread if it.role != "note"] for thread in threads):
        first = min(said, key=lambda it: it.author in regulars, default=Message(-1, "", "", ""))
        for it in said:
            asks = it is first or (has_authors and it.author and it.author == first.author)
            it.role = "customer" if asks else "staff"


def _counts(threads: list[list[str]]) -> tuple[Counter[str], Counter[str]]:
    """How many threads each name opens, and how many it writes in."""
    people = [[it for it in thread if _side(it) != "note"] for thread in threads]
    opened = Counter(thread[0] for thread in people if thread)
    return opened, Counter(name for thread in threads for name in dict.fromkeys(thread))


@cache
def _side(role: str) -> str:
    words = set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", role).lower()))
    return next((side for side, known in _SIDES.items() if words & set(known.split())), "")


def _role(column: str | None, value: str) -> str:
    """A role in words: "false" in a column `is_staff` is a customer."""
    if (flag := _TRUTH.get(value.strip().lower())) is None or not (side := _side(column or "")):
        return value.strip()
    return side if flag else "staff" if side == "customer" else "customer"


def _is_private(column: str, value: str) -> bool:
    """Whether a cell such as `public` = false or `visibility` = internal marks a private note."""
    if flag := re.search("public|private|internal", column.lower()):
        return _TRUTH.get(value) == (flag[0] != "public")
    return value in ("note", "private", "internal", "private note", "internal note")


def _author_column(table: TableFile, name: str | None = None) -> str | None:
    """In JSON, the name `author` also finds `author.name`."""
    inner = [each for each in table.frame.columns if each.startswith(f"{name}.")]
    if name and (table.has(name) or not inner):
        return table.find(name)[0]
    return next(iter(_named(inner or table.frame.columns, _AUTHOR) or inner), None)


def _role_column(table: TableFile, name: str | None = None) -> str | None:
    """By default a column that is named like roles, if it holds one: a `role` may be a job."""
    names = _named(table.frame.columns, _ROLE)
    found = (it for it in names if any(_side(_role(it, cell)) for cell in set(table.joined([it]))))
    return table.find(name)[0] if name else next(found, None)


def _records(cell: str | None) -> list[dict[str, str]]:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        records = map(flattened, literal(cell or "[]"))
        return [{key: value_text(it) or "" for key, it in each.items()} for each in records]
    return [{"body": cell or ""}]


def _said(column: str, openings: list[Thread]) -> pl.Series:
    texts = (dict.fromkeys(it.text for it in opening if it.text) for opening in openings)
    return pl.Series(column, ["\n".join(each) or None for each in texts], pl.String)


def _named(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    keys = {name: name_key(name) for name in names}
    found = (name for pattern in patterns for name in keys if re.fullmatch(pattern, keys[name]))
    return list(dict.fromkeys(found))

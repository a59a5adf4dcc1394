"""Turn what a reader says, in a table or in plain arguments, into decisions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gistmap.decisions import Decision, Source
from gistmap.errors import InputError, listing
from gistmap.gaps.backlog import Backlog
from gistmap.gaps.inbox import Inbox
from gistmap.gaps.judging import KINDS, VERDICTS
from gistmap.io import TableFile

# What people type instead, and what spreadsheets make of it.
_SPELLINGS = {
    **dict.fromkeys(["y", "true", "1"], "yes"),
    **dict.fromkeys(["n", "false", "0"], "no"),
    **dict.fromkeys(["p", "partial", "partially"], "partly"),
    **dict.fromkeys(["feature", "feature request"], "request"),
    "spam": "other",
}


def verdict(
    inbox: Inbox,
    key: int,
    answered: str | None = None,
    kind: str | None = None,
    doc_id: str | None = None,
    source: Source = "person",
    lacks: str | None = None,
) -> list[Decision]:
    """A reader's word on one ticket. With nothing said, the ticket is skipped.

    `doc_id` is the article that answers it, wholly or partly. `lacks` is what the documents would
    have to say. A verdict notes the documents' edition, since a later one may outdate it.
    """
    if key not in inbox.row_of_key:
        raise InputError(f"No ticket has the key {key}.")
    values: dict[str, object] = {}
    answered = answered and _choice("answered", answered, tuple(VERDICTS))
    if doc_id and answered != "no":
        values["article"] = inbox.corpus.ids[inbox.corpus.position(doc_id)]
    if answered:
        more = {"doc_id": values.get("article")} if answered == "yes" else {"lacks": lacks}
        said = {"verdict": answered, "edition": inbox.edition} | more
        values["answered"] = {name: each for name, each in said.items() if each not in (None, "")}
    if kind:
        values["kind"] = _choice("kind", kind, KINDS)
    return [Decision(name, key, each, source) for name, each in (values or {"skipped": 1}).items()]


def from_table(
    table: TableFile, keys: Sequence[int | None], inbox: Inbox, source: Source = "person"
) -> list[Decision]:
    """Read a filled review, whose rows have these keys. A blank above a filled row is a skip."""
    names = ("answered", "kind", "doc_id", "passage", "lacks")
    rows = zip(table.column("text_id"), *(_cells(table, name) for name in names), strict=True)
    found, pending = list[Decision](), list[Decision]()
    for row, (text_id, answered, kind, doc_id, passage, lacks) in enumerate(rows):
        with _at(table, row):
            # A row that still has the article of its passage names no other.
            if not answered and passage and doc_id in inbox.corpus.ids:
                article = inbox.corpus[inbox.corpus.position(doc_id)]
                doc_id *= letters(passage) not in letters(article)
            if (key := keys[row]) is None:
                raise InputError(f"No ticket of this project has the text_id {text_id!r}.")
            pending += verdict(inbox, key, answered, kind, doc_id, source, lacks)
            if answered or kind or doc_id:
                found, pending = found + pending, []
    if not found:
        raise InputError(
            f"{table.name} holds no verdict. Fill in `answered` ({', '.join(VERDICTS)}) or `kind` "
            f"({', '.join(KINDS)}) in at least one row."
        )
    return found


def gap_edit(
    backlog: Backlog,
    gap_id: object,
    title: str | None = None,
    action: str | None = None,
    source: Source = "person",
) -> list[Decision]:
    """Rename a gap, or `dismiss`, `restore` or `merge ID` it. `restore` also undoes a merge."""
    need, words = backlog.need(gap_id).id, (action or "").casefold().split()
    value: dict[str, object] = {"title": " ".join(title.split())} if title and title.strip() else {}
    if len(words) == 2 and words[0] == "merge" and words[1] != str(gap_id):
        value |= {"action": "merge", "into": backlog.need(words[1]).id}
    elif words in (["dismiss"], ["restore"]):
        value["action"] = words[0]
    elif words:
        raise InputError(f"`action` must be dismiss, restore or merge OTHER_ID, not {action!r}.")
    subject = int(str(gap_id)) if words == ["restore"] else need
    return [Decision("gap", subject, value, source)] if value else []


def edits_from_table(
    table: TableFile, inbox: Inbox, log: Sequence[Decision], source: Source = "person"
) -> list[Decision]:
    """Read a table of edits, which may be gaps.csv itself with some cells changed."""
    rows = zip(table.column("id"), _cells(table, "title"), _cells(table, "action"), strict=True)
    backlog, found = Backlog(inbox, log), []
    for row, (written, title, action) in enumerate(rows):
        gap_id = written.strip().removesuffix(".0")
        action *= action not in ("check", "write", "extend")
        if title or action:
            with _at(table, row):
                changed = title * (title != backlog.need(gap_id).title)
                found += gap_edit(backlog, gap_id, changed, action, source)
    if not found:
        raise InputError(
            f"{table.name} changes nothing. Give a gap's `id` a new `title`, or an `action`: "
            "dismiss, restore or merge ID."
        )
    return found


def _cells(table: TableFile, name: str) -> list[str]:
    cells = table.column(name) if table.has(name) else [""] * table.frame.height
    return [cell.strip() for cell in cells]


def _choice(name: str, written: str, choices: tuple[str, ...]) -> str:
    plain = written.strip().casefold().removesuffix(".0").rstrip(".")
    if (found := _SPELLINGS.get(plain, plain)) not in choices:
        raise InputError(f"`{name}` must be one of {listing(choices, 9)}, not {written!r}.")
    return found


def letters(text: str) -> str:
    """What is left of a quotation whatever a spreadsheet or a model did to it."""
    return "".join(filter(str.isalnum, text.casefold()))


@contextmanager
def _at(table: TableFile, row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{table.where(row)}: {error}") from None

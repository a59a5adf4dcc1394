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
_COMPARED_CHARACTERS = 200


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
    if key < 0 or key not in inbox.row_of_key:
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
    found, skipped = list[Decision](), list[Decision]()
    for row, (text_id, answered, kind, doc_id, passage, lacks) in enumerate(rows):
        with _at(table, row):
            if not answered and _is_offered(inbox, doc_id, passage):
                doc_id = ""
            if (key := keys[row]) is None:
                if answered or kind or doc_id:
                    raise InputError(f"No ticket of this project has the text_id {text_id!r}.")
            elif answered or kind or doc_id:
                found += skipped + verdict(inbox, key, answered, kind, doc_id, source, lacks)
                skipped = []
            else:
                skipped += verdict(inbox, key, source=source)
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
    need, values = backlog.need(gap_id).id, list[tuple[int, dict[str, object]]]()
    if title and title.strip():
        values.append((need, {"title": " ".join(title.split())}))
    match (action or "").casefold().split():
        case []:
            pass
        case ["dismiss"]:
            values.append((need, {"action": "dismiss"}))
        case ["restore"]:
            values.append((int(str(gap_id)), {"action": "restore"}))
        case ["merge", other] | ["merge", "into" | "with", other]:
            if other == str(gap_id):
                raise InputError(f"Gap {gap_id} can't be merged into itself.")
            values.append((need, {"action": "merge", "into": backlog.need(other).id}))
        case _:
            raise InputError(f"`action` must be dismiss, restore or merge ID, not {action!r}.")
    return [Decision("gap", subject, value, source) for subject, value in values]


def edits_from_table(
    table: TableFile, inbox: Inbox, log: Sequence[Decision], source: Source = "person"
) -> list[Decision]:
    """Read a table of edits, which may be gaps.csv itself with some cells changed."""
    rows = zip(table.column("id"), _cells(table, "title"), _cells(table, "action"), strict=True)
    backlog, found = Backlog(inbox, log), []
    for row, (written, title, action) in enumerate(rows):
        gap_id = written.strip().removesuffix(".0")
        if action in ("check", "write", "extend"):
            action = ""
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


def _is_offered(inbox: Inbox, doc_id: str, passage: str) -> bool:
    """Whether a row still has the article that its passage is from, so that nobody changed it."""
    if not (doc_id and passage):
        return False
    quoted = "".join(filter(str.isalnum, passage[:_COMPARED_CHARACTERS]))
    written = (inbox.corpus[at] for at, each in enumerate(inbox.corpus.ids) if each == doc_id)
    return any(quoted in "".join(filter(str.isalnum, text)) for text in written)


@contextmanager
def _at(table: TableFile, row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{table.where(row)}: {error}") from None

"""Tell a conversation's customers from its staff, by the words that help desks use."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from gistmap.errors import listing
from gistmap.feedback import inform

# A "note" is a private note or an automatic message: neither a request nor a reply to one.
Side = Literal["customer", "staff", "note"]

# The first that fits counts, so "customer support" is staff. "user" and "member" are missing
# because help desks use them for either side.
_WORDS: dict[Side, str] = {
    "note": "note notes private system bot chatbot automation automated auto trigger noreply",
    "staff": """agent staff admin administrator support operator team teammate moderator employee
        assistant assignee technician engineer advisor rep representative service helpdesk internal
        maintainer collaborator outbound outgoing out sent manager specialist care
        mitarbeiter agente conseiller""",
    "customer": """customer client end enduser requester requestor reporter contact visitor guest
        caller asker consumer patient external inbound incoming in received kunde cliente""",
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Message(NamedTuple):
    """`cells` holds its words, in each column that messages are written in."""

    row: int
    author: str
    role: str
    cells: tuple[str, ...]


def role_of(column: str, value: str) -> str:
    """A role in words: "false" in a column `is_staff` is a customer."""
    flag, side = _TRUTH.get(value.lower()), named_side(column)
    if flag is None or side is None:
        return value
    return side if flag else "staff" if side == "customer" else "customer"


def is_private(column: str, value: str) -> bool:
    """Whether a cell such as `public` = false or `visibility` = internal marks a private note."""
    name, value = " ".join(_words(column.rpartition(".")[2])), value.strip().lower()
    if re.fullmatch(r"(\w+ )?(public|private|internal)( note| comment)?", name):
        return _TRUTH.get(value) == ("public" not in name)
    return value in ("note", "private", "internal", "private note", "internal note")


@cache
def named_side(role: str) -> Side | None:
    words = set(_words(role))
    return next((side for side, known in _WORDS.items() if words & set(known.split())), None)


def sides_by_role(threads: Sequence[Sequence[Message]], name: str) -> list[list[Side]]:
    """A role of unknown name is a customer's if it opens most of the threads that it writes in."""
    opened, present = _counts([[it.role for it in thread] for thread in threads])
    sides = {role: named_side(role) for role in present}
    if "staff" in sides.values():
        sides |= {role: "customer" for role in sides if role.lower() == "user"}
    unknown = [role for role, side in sides.items() if side is None]
    if unknown and "customer" not in sides.values():
        sides[max(unknown, key=lambda role: opened[role])] = "customer"
    known: dict[str, Side] = {
        role: side or ("customer" if 2 * opened[role] > present[role] else "staff")
        for role, side in sides.items()
    }
    customers, staff = (
        listing(role for role in known if known[role] == side) or "nobody"
        for side in ("customer", "staff")
    )
    inform(f"{name}: taking {customers} for customers, and {staff} for staff.")
    return [[known[it.role] for it in thread] for thread in threads]


def sides_by_author(threads: Sequence[Sequence[Message]]) -> list[list[Side]]:
    """The customer is the first to write, unless they mostly answer in other people's threads."""
    opened, present = _counts([[it.author for it in thread] for thread in threads])

    def is_regular(author: str) -> bool:
        return present[author] - opened[author] > max(opened[author], 1)

    # A column that never changes within a thread names its requester, not each message's author.
    has_authors = present.total() > len(threads)

    def sides(thread: Sequence[Message]) -> list[Side]:
        people = [it.author for it in thread if it.role != "note"]
        asker = min(people, key=is_regular, default="")
        found: list[Side] = []
        for it in thread:
            asks = it.author == asker and ((asker and has_authors) or "customer" not in found)
            found.append("note" if it.role == "note" else "customer" if asks else "staff")
        return found

    return list(map(sides, threads))


def _counts(threads: list[list[str]]) -> tuple[Counter[str], Counter[str]]:
    """How many threads each name opens, and how many it writes in."""
    people = [[it for it in thread if named_side(it) != "note"] for thread in threads]
    opened = Counter(thread[0] for thread in people if thread)
    return opened, Counter(name for thread in threads for name in dict.fromkeys(thread))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())

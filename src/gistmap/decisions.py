"""What a reader said: a code, a verdict or an edit. A project logs these, and stages apply them."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

import numpy as np

from gistmap.numerics import Ints

Source = Literal["person", "agent", "model"]
_RANKS: dict[Source, int] = {"model": 0, "agent": 1, "person": 2}


class Decision(NamedTuple):
    """One entry of a project's log. docs/architecture.md lists each kind's subject and value.

    subject: the lasting key of a row, the id of a gap, or None for the project as a whole.
    value: anything that JSON can hold.
    is_random: whether the row was drawn at random, so that it may correct a figure.
    question: which of a survey's open questions it is about, or "" if there is only one.
    """

    kind: str
    subject: int | None
    value: Any
    source: Source = "person"
    is_random: bool = False
    question: str = ""


def outranks(later: Decision, earlier: Decision) -> bool:
    return _RANKS[later.source] >= _RANKS[earlier.source]


def weakest_first(decisions: Iterable[Decision], kind: str) -> list[Decision]:
    """Those of this kind, in the order in which each outranks all before it."""
    return sorted((it for it in decisions if it.kind == kind), key=lambda it: _RANKS[it.source])


def standing(decisions: Iterable[Decision], kind: str) -> dict[int, Decision]:
    """Each subject's last decision of this kind. A model's never overrules a person's."""
    found: dict[int, Decision] = {}
    for each in weakest_first(decisions, kind):
        if each.subject is not None:
            is_random = each.is_random or found.get(each.subject, each).is_random
            found[each.subject] = each._replace(is_random=is_random)
    return found


def random_order(keys: Ints, seed: int) -> Ints:
    """The rows' positions in a random order, which rows added later don't disturb.

    Any start of it is a simple random sample, however many reviews it is spread over.
    """
    salt = int.from_bytes(blake2b(str(seed).encode(), digest_size=8).digest())
    # SplitMix64's finaliser.
    mixed = keys.astype(np.uint64) + np.uint64(salt)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.argsort(mixed)

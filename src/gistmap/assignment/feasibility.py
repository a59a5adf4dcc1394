"""What an assignment is asked for, and the checks that it can be done."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from gistmap.errors import InputError, check_count, listing
from gistmap.feedback import count_of
from gistmap.numerics import Bools, Ints

Capacity = int | Mapping[Any, int] | Sequence[int]
Conflicts = Iterable[tuple[Any, Any]]


class AssignmentRequest(NamedTuple):
    """A request that can be met. `barred` holds the conflicts' rows and columns."""

    texts: list[str]
    documents: list[str]
    per_text: int
    capacities: Ints
    min_load: int
    barred: tuple[Ints, Ints]

    @property
    def min_loads(self) -> Ints:
        """A document with no capacity is left out, and so owes no load."""
        return self.min_load * (self.capacities > 0)


def checked_request(
    texts: list[str],
    documents: list[str],
    per_text: int,
    capacity: Capacity,
    min_load: int,
    conflicts: Conflicts,
) -> AssignmentRequest:
    """Refuse a request that no scores would let `assign` meet."""
    request = AssignmentRequest(
        texts,
        documents,
        check_count("per_text", per_text),
        _capacities(capacity, documents, len(texts)),
        check_count("min_load", min_load, 0),
        _barred(conflicts, texts, documents),
    )
    _check_totals(request)
    if len(request.barred[0]):
        _check_conflicts(request)
    return request


def _capacities(capacity: Capacity, documents: list[str], texts: int) -> Ints:
    """Each document's capacity. A document takes a text only once, so none exceeds `texts`."""
    if isinstance(capacity, str) or not isinstance(capacity, Iterable):
        return np.full(len(documents), min(check_count("capacity", capacity, 0), texts))
    if hasattr(capacity, "items"):
        given = dict(capacity.items())
        by_place = dict(
            zip(_positions(given, documents, "capacities", "document"), given.values(), strict=True)
        )
        if missing := [name for at, name in enumerate(documents) if at not in by_place]:
            raise InputError(
                f"No capacity is given for {listing(missing, 10)}. Give one for each document; "
                "0 leaves it out."
            )
        numbers = [by_place[at] for at in range(len(documents))]
    elif len(numbers := list(capacity)) != len(documents):
        raise InputError(
            f"capacity has {count_of(len(numbers), 'number')} for "
            f"{count_of(len(documents), 'document')}. Give one for each, or one for all."
        )
    return np.array(
        [
            min(check_count(f"The capacity of {name!r}", number, 0), texts)
            for name, number in zip(documents, numbers, strict=True)
        ]
    )


def _barred(conflicts: Conflicts, texts: list[str], documents: list[str]) -> tuple[Ints, Ints]:
    pairs = []
    for pair in conflicts:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"A conflict must be a pair (text id, document id), not {pair!r}.")
        pairs.append(tuple(pair))
    rows = _positions((text for text, _ in pairs), texts, "conflicts", "text")
    columns = _positions((document for _, document in pairs), documents, "conflicts", "document")
    return np.array(rows, np.int64), np.array(columns, np.int64)


def _positions(named: Iterable[Any], ids: list[str], source: str, noun: str) -> list[int]:
    # A name copied from a file's on macOS has its accents as separate characters.
    places = {normalize(form, name): at for form in ("NFC", "NFD") for at, name in enumerate(ids)}
    places |= {name: at for at, name in enumerate(ids)}
    names = list(map(str, named))
    if unknown := [name for name in dict.fromkeys(names) if name not in places]:
        raise InputError(
            f"The {source} name ids that no {noun} has: {listing(unknown, 10)}. "
            f"The {noun}s' ids are {listing(ids, 3)}."
        )
    return [places[name] for name in names]


def _check_totals(request: AssignmentRequest) -> None:
    """Without conflicts, a request that passes these counts can be met."""
    texts, documents, per_text, capacities, min_load, _ = request
    needed, offered = len(texts) * per_text, int(capacities.sum())
    demand = f"{needed:,} places ({count_of(len(texts), 'text')} × {per_text:,})"
    if per_text > (available := int(np.count_nonzero(capacities))):
        raise InputError(
            f"Each text needs {count_of(per_text, 'document')}, but only {available:,} of "
            f"{len(documents):,} can take any. That is {demand} against a total capacity of "
            f"{offered:,}. Lower --per-text, or add documents or capacity."
        )
    if offered < needed:
        once = ", each taking a text only once" * bool(capacities.max() == len(texts))
        raise InputError(
            f"Too little capacity: the texts need {demand}, but the documents offer "
            f"{offered:,}{once}. Raise --capacity, or lower --per-text."
        )
    if min_load * available > needed:
        raise InputError(
            f"The minimum load needs {min_load * available:,} places "
            f"({count_of(available, 'document')} × {min_load:,}), but the texts fill only "
            f"{demand}. Lower --min-load, or raise --per-text."
        )
    if len(small := np.flatnonzero(capacities < request.min_loads)):
        raise InputError(
            f"The minimum load of {min_load:,} is above the capacity of "
            f"{listing(documents[at] for at in small)} (as low as {capacities[small].min():,}). "
            "Lower --min-load, or raise --capacity."
        )


def _check_conflicts(request: AssignmentRequest) -> None:
    """If the texts can all be served, and the minimum loads too, both can at once.

    That is the Mendelsohn–Dulmage theorem. Texts without a conflict are alike, and share a row.
    """
    texts, documents, per_text, capacities, min_load, (rows, columns) = request
    named, rows = np.unique(rows, return_inverse=True)
    sizes = np.append(np.ones(len(named), np.int32), np.int32(len(texts) - len(named)))
    links = np.repeat(sizes[:, None], len(documents), axis=1)
    links[rows, columns] = 0
    if shortfall := _shortfall(sizes * per_text, links, capacities):
        group, needed, offered = shortfall
        others = set(range(len(texts))).difference(named.tolist()) if group[-1] else ()
        names = [texts[at] for at in [*named[group[:-1]], *sorted(others)]]
        raise InputError(
            f"The conflicts leave too little capacity for {count_of(len(names), 'text')} "
            f"({listing(names)}): {needed:,} needed, {offered:,} to be had. Remove conflicts, "
            "raise --capacity, or lower --per-text."
        )
    if min_load and (shortfall := _shortfall(request.min_loads, links.T, sizes * per_text)):
        group, needed, offered = shortfall
        names = [documents[at] for at in np.flatnonzero(group)]
        raise InputError(
            f"The conflicts leave too few texts for the minimum load of "
            f"{count_of(len(names), 'document')} ({listing(names)}): {needed:,} needed, "
            f"{offered:,} to be had. Remove conflicts, or lower --min-load."
        )


def _shortfall(needs: Ints, links: Ints, offers: Ints) -> tuple[Bools, int, int] | None:
    """A group of rows that needs more than the columns can give it, with both amounts.

    Such a group is what the source still reaches after a maximum flow.
    """
    rows, columns = links.shape
    steps = sparse.block_diag([sparse.csr_array(x) for x in (needs[None], links, offers[:, None])])
    # The nodes are the source, the rows, the columns and the sink, in that order.
    size = rows + columns + 2
    network = sparse.csr_array((steps.data, (steps.row, steps.col + 1)), (size, size), np.int32)
    found = maximum_flow(network, 0, size - 1)
    if found.flow_value == needs.sum():
        return None
    reached = breadth_first_order(network > found.flow, 0, return_predecessors=False)
    group = np.isin(np.arange(1, rows + 1), reached)
    return group, int(needs[group].sum()), int(np.minimum(links[group].sum(0), offers).sum())

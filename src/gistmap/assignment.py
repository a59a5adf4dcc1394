"""Give each text its documents for the greatest total score.

    maximise Σ sᵢⱼ·xᵢⱼ   subject to   Σⱼ xᵢⱼ = per_text,   min_load ≤ Σᵢ xᵢⱼ ≤ capacityⱼ,
                                      0 ≤ xᵢⱼ ≤ 1,   xᵢⱼ = 0 for a conflict

The constraints are those of a network, so the linear programme has a whole-numbered optimum.
HiGHS solves it over a few candidate pairs. Its prices then show which other pairs could raise the
total; those join, until none is left, which proves the result best over all pairs.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from gistmap.feedback import InputError, check_count, count_of, listing, stage
from gistmap.numerics import Bools, Floats, Ints, serial_blas
from gistmap.results import Table
from gistmap.retrieval.corpus import as_ids
from gistmap.text.inputs import series_index

# On scores scaled to run from 0 to 1.
_TOLERANCE = 1e-9
_MAGNIFIED = 1e3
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


# The dual variables, of texts and of documents. A pair's surplus is its gain less their prices.
_Prices = tuple[Floats, Floats]


def assign(
    scores: ArrayLike,
    per_text: int,
    capacity: Capacity,
    *,
    min_load: int = 0,
    conflicts: Conflicts = (),
    text_ids: Iterable[Any] | None = None,
    doc_ids: Iterable[Any] | None = None,
) -> Table:
    """Give each text `per_text` different documents, so that the total score is greatest.

    Parameters
    ----------
    scores : a texts × documents array, such as `Matcher.score` returns.
    capacity : the most texts that a document takes. One number for all, a mapping from each
        document's id, or a number for each column.
    min_load : the fewest texts that every document takes, unless its capacity is 0.
    conflicts : pairs (text id, document id) that may not be assigned.
    text_ids, doc_ids : names for the rows and columns; by default a data frame's own, or 1, 2, 3…

    Returns the columns `text_id`, `doc_id` and `score`, by text and then best first.
    """
    values = _as_scores(scores)
    text_ids = series_index(scores) if text_ids is None else text_ids
    doc_ids = getattr(scores, "columns", None) if doc_ids is None else doc_ids
    texts = as_ids(text_ids, values.shape[0], "text")
    documents = as_ids(doc_ids, values.shape[1], "document")
    request = checked_request(texts, documents, per_text, capacity, min_load, conflicts)
    with stage("Assigning"), serial_blas():
        rows, columns = _best_pairs(values, request)
    order = np.lexsort((columns, -values[rows, columns], rows))
    rows, columns = rows[order], columns[order]
    pairs = {"text_id": [texts[at] for at in rows], "doc_id": [documents[at] for at in columns]}
    return Table({**pairs, "score": values[rows, columns]}, chart="score")


def _as_scores(scores: ArrayLike) -> Floats:
    try:
        values = np.asarray(scores, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must be a texts × documents array of numbers: {error}") from None
    if values.ndim != 2 or not values.size:
        raise InputError(
            "scores must have a row for each text and a column for each document, not the shape "
            f"{values.shape}."
        )
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(
            f"scores[{row}, {column}] is {values[row, column]}. Give finite scores, and list "
            "pairs to avoid in conflicts."
        )
    return values


def _best_pairs(scores: Floats, request: AssignmentRequest) -> tuple[Ints, Ints]:
    gains = scores - scores.min()
    gains /= gains.max() or 1
    # No chain of swaps is long enough to make up for this, so a conflict is never chosen.
    gains[request.barred] = -min(gains.shape) - 1
    candidates = _any_assignment(request)
    random = np.random.default_rng(0)
    surplus, prices = _rough_surplus(gains, request)
    wanted = _promising(surplus, request.per_text, random)
    while True:
        candidates |= wanted
        rows, columns = np.nonzero(candidates)
        chosen, prices = _solve(gains[rows, columns], rows, columns, prices, request)
        surplus = gains - prices[0][:, None]
        surplus -= prices[1]
        surplus[candidates] = -np.inf
        if surplus.max() <= _TOLERANCE:
            return rows[chosen], columns[chosen]
        wanted = _promising(surplus, request.per_text, random)


def _any_assignment(request: AssignmentRequest) -> Bools:
    """Share out the most even loads round-robin, without regard to scores or conflicts."""
    texts, capacities = len(request.texts), request.capacities
    needed = texts * request.per_text
    level = bisect_left(range(texts + 1), needed, key=lambda top: capacities.clip(max=top).sum())
    loads = capacities.clip(max=level)
    loads[np.flatnonzero(loads == level)[: loads.sum() - needed]] -= 1
    dealt = np.zeros((texts, len(capacities)), np.bool_)
    dealt[np.arange(needed) % texts, np.repeat(np.arange(len(loads)), loads)] = True
    return dealt


def _rough_surplus(gains: Floats, request: AssignmentRequest) -> tuple[Floats, _Prices]:
    """The gains less rough prices, from Sinkhorn's scaling of an ever less blurred assignment.

    Where all texts favour the same documents, this saves the solver dozens of rounds.
    """
    text_prices = gains.max(axis=1)
    surplus = (gains - text_prices[:, None]).astype(np.float32)
    prices = np.zeros(len(request.documents))
    least, most = np.log(request.min_loads + 1e-6), np.log(request.capacities + 1e-6)
    for blur in np.geomspace(0.2, 1e-5, 30).tolist():
        shares = 1 / (1 + np.exp((surplus / -blur).clip(-40, 40)))
        rises = np.zeros(len(prices))
        for _ in range(20):
            scales = request.per_text / (shares @ np.exp(-rises, dtype=np.float32))
            loads = np.log(scales @ shares)
            # A price is positive at full capacity, negative at the minimum load, and 0 between.
            rises = np.clip(-prices / blur, loads - most, loads - least).clip(-10, 10)
        prices += blur * rises
        text_prices -= blur * np.log(scales)
        surplus += blur * np.log(scales)[:, None]
        surplus -= (blur * rises).astype(np.float32)
    return surplus, (text_prices, prices)


def _promising(values: Floats, per_text: int, random: np.random.Generator) -> Bools:
    """The best few pairs of each text and of each document."""
    # Noise spreads equal values, which would otherwise all favour the same few documents.
    values = values + random.random(values.shape, np.float32) * (_TOLERANCE / 10)
    best = np.zeros(values.shape, np.bool_)
    texts, documents = values.shape
    for axis, count in ((1, per_text + 2), (0, texts * per_text // documents + 2)):
        count = min(count, values.shape[axis])
        top = np.argpartition(values, -count, axis).take(range(-count, 0), axis)
        np.put_along_axis(best, top, True, axis)
    return best


def _solve(
    gains: Floats, rows: Ints, columns: Ints, start: _Prices, request: AssignmentRequest
) -> tuple[Bools, _Prices]:
    """The best choice among these pairs, and its prices."""
    texts, documents, pairs = len(request.texts), len(request.documents), len(gains)
    # A variable for each pair, then one for each document's load.
    constraints = np.r_[rows, texts + columns, texts + np.arange(documents)]
    variables = np.r_[:pairs, : pairs + documents]
    sums = sparse.csc_array(
        (np.repeat([1.0, -1.0], [2 * pairs, documents]), (constraints, variables))
    )
    # SciPy takes no starting point, but costs less the last prices have the same optimum, and let
    # the dual simplex go on from those prices. They are magnified because HiGHS perturbs each by
    # about a millionth, which would swamp the differences between documents that are near-copies.
    costs = np.append(start[0][rows] + start[1][columns] - gains, -start[1])
    lowest = np.append(np.zeros(pairs), request.min_loads)
    result = scipy.optimize.linprog(
        _MAGNIFIED * costs,
        A_eq=sums,
        b_eq=np.repeat([request.per_text, 0], [texts, documents]),
        bounds=np.column_stack([lowest, np.append(np.ones(pairs), request.capacities)]),
        method="highs-ds",
        options={"dual_feasibility_tolerance": _MAGNIFIED * _TOLERANCE, "presolve": False},
    )
    if not result.success:
        raise RuntimeError(f"The solver failed on a request that can be met: {result.message}")
    prices = np.concatenate(start) - result.eqlin.marginals / _MAGNIFIED
    return result.x[:pairs] > 0.5, (prices[:texts], prices[texts:])


def checked_request(
    texts: list[str],
    documents: list[str],
    per_text: int,
    capacity: Capacity,
    min_load: int,
    conflicts: Conflicts,
) -> AssignmentRequest:
    """Refuse a request that no scores would let `assign` meet."""
    per_text, min_load = check_count("per_text", per_text), check_count("min_load", min_load, 0)
    capacities = _capacities(capacity, documents, len(texts))
    barred = _barred(conflicts, texts, documents)
    request = AssignmentRequest(texts, documents, per_text, capacities, min_load, barred)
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
        places = _positions(given, documents, "capacities", "document")
        by_place = dict(zip(places, given.values(), strict=True))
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
    named = zip(documents, numbers, strict=True)
    return np.array([min(check_count(f"The capacity of {it!r}", n, 0), texts) for it, n in named])


def _barred(conflicts: Conflicts, texts: list[str], documents: list[str]) -> tuple[Ints, Ints]:
    for pair in (pairs := list(conflicts)):
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"A conflict must be a pair (text id, document id), not {pair!r}.")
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

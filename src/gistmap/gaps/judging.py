"""Apply what readers and staff said of some tickets, let similar ones follow, and settle needs."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmap.decisions import Decision, standing
from gistmap.gaps.inbox import FEWEST_PEOPLE, Inbox
from gistmap.numerics import Bools, Floats, Ints, by_blocks, group_members, serial_blas
from gistmap.retrieval.calibration import ANSWERED, probability

# What each verdict makes of a ticket's coverage.
VERDICTS = {"yes": 1.0, "partly": 0.4, "no": 0.0}
# An article can help with the first two. The others are counted apart.
KINDS = ("question", "problem", "bug", "request", "account", "other")
PASSAGES = 5
# Verdicts settle a need once one side leads by two, or by one when no more are to be read.
_LEAD, FEWEST_READ, _MOST_READ = 2, 3, 5

_MOST_EXAMPLES = 2000
# A verdict says this much of its whole need, and of the whole inbox, beside similar tickets.
_SAME_NEED, _SAME_INBOX = 0.7, 0.03
# What an example's article gains, as a share of the usual best score, and in log-odds.
_ARTICLE_GAIN, _ARTICLE_ODDS = 0.7, 3.0
_READER_NOISE, _KIND_NOISE = 0.7, 0.2
# Staff also link general advice. So a link counts for little, unless a ticket that is this alike
# got the same one.
_LINK_NOISE, _REPEATED_LINK_NOISE, _ALIKE = 10.0, 2.0, 0.45
# Losing a question costs more than keeping a bug, so a guess must be clear to set a ticket aside.
_LEAST_KIND, _KIND_MARGIN = 0.35, 0.05
# What is left of the worth of a need that may be spam, until a reader confirms it.
_SPAM_WORTH = 0.05


class Judged(NamedTuple):
    """An entry for each row, with its five best documents. Strings are "" where nothing is known.

    `is_kept` says whether an article could help, and `said` has the values of the verdicts. The
    last two are by id: the last edits of each gap, and the id that each has been merged into.
    """

    coverage: Floats
    documents: Ints
    passages: Ints
    scores: Floats
    verdicts: NDArray[Any]
    kinds: NDArray[Any]
    told_kinds: NDArray[Any]
    is_kept: Bools
    sources: NDArray[Any]
    said: dict[int, dict[str, Any]]
    edits: list[dict[str, Any]]
    merged: Ints

    def nearest(self, rows: Ints) -> tuple[int, int]:
        """The document that suits these rows best on average, and the passage they match most."""
        # Any other document counts as the last of a row's five.
        leads = self.scores[rows] - self.scores[rows, -1:] + 1e-6
        document = int(np.bincount(self.documents[rows].ravel(), leads.ravel()).argmax())
        own = self.documents[rows] == document
        return document, int(np.bincount(self.passages[rows][own], leads[own]).argmax())


def judge(inbox: Inbox, decisions: Sequence[Decision]) -> Judged:
    places = dict(zip(inbox.corpus.ids, count()))

    def holds(decision: Decision) -> bool:
        """A "yes" lapses with its article, and another verdict if a new passage answers."""
        row, value = inbox.row_of_key.get(decision.subject), decision.value
        if row is None or decision.kind != "answered":
            return row is not None
        if value["verdict"] == "yes":
            return "doc_id" not in value or value["doc_id"] in places
        return not (inbox.new_in[row] > value["edition"] and inbox.odds[row] >= 0)

    held = list(filter(holds, decisions))
    said, kinds, articles = (
        {inbox.row_of_key[key]: each for key, each in standing(held, kind).items()}
        for kind in ("answered", "kind", "article")
    )
    verdicts, told, sources = np.full((3, len(inbox.keys)), "", object)
    verdicts[list(said)] = [each.value["verdict"] for each in said.values()]
    told[list(kinds)] = [each.value for each in kinds.values()]
    for row, each in (articles | kinds | said).items():
        sources[row] = each.source
    chosen = {row: places[each.value] for row, each in articles.items() if each.value in places}
    edits, merged = _edits(inbox, decisions)
    with serial_blas():
        *best, support = _ranked(inbox, {r: d for r, d in chosen.items() if verdicts[r] != "no"})
        coverage, read = probability(inbox.odds + _ARTICLE_ODDS * support), np.array([*said], int)
        given = np.array([VERDICTS[each] for each in verdicts[read]])
        errors = np.nan_to_num(given - coverage[read])[:, None]
        coverage += _follow(inbox, read, errors, _READER_NOISE, merged[inbox.need_ids])[:, 0]
        guessed = np.where(told != "", told, _kinds(inbox, told, verdicts))
    coverage = coverage.clip(0.001, 0.999)
    coverage[read] = given
    is_kept, values = ~np.isin(guessed, KINDS[2:]), {row: each.value for row, each in said.items()}
    return Judged(coverage, *best, verdicts, guessed, told, is_kept, sources, values, edits, merged)


def _edits(inbox: Inbox, decisions: Sequence[Decision]) -> tuple[list[dict[str, Any]], Ints]:
    edits: list[dict[str, Any]] = [{} for _ in range(len(inbox.memory["needs"]) + 1)]
    for each in decisions:
        if each.kind == "gap" and each.subject:
            edits[each.subject] |= each.value
    merged = np.arange(len(edits))
    for need, edit in enumerate(edits):
        if edit.get("action") == "merge":
            merged[merged == merged[need]] = merged[edit["into"]]
    return edits, merged


def _follow(
    inbox: Inbox, rows: Ints, values: Floats, noise: Floats | float, needs: Ints | None = None
) -> Floats:
    """Kernel ridge regression from the values of some rows to all.

    The kernel is near 0 for unrelated texts, so an example moves only those that resemble it.
    """
    rows, values = rows[-_MOST_EXAMPLES:], values[-_MOST_EXAMPLES:]
    examples = inbox.vectors[rows].T

    def kernel(part: Ints | slice) -> Floats:
        alike: Floats = np.expm1(2 * (inbox.vectors[part] @ examples)) / np.float32(np.expm1(2))
        if needs is not None:
            is_same = (needs[part, None] == needs[rows]) & (needs[rows] > 0)
            alike += _SAME_INBOX + _SAME_NEED * is_same
        return alike

    weights = np.linalg.solve(kernel(rows) + noise * np.eye(len(rows)), values).astype(np.float32)
    return by_blocks(lambda part: kernel(part) @ weights, len(inbox.keys))


def _ranked(inbox: Inbox, chosen: dict[int, int]) -> tuple[Ints, Ints, Floats, Floats]:
    """Each row's five documents, passages and scores, once links and `chosen` articles count.

    Also gives how far such examples speak for those documents, from 0 to 1.
    """
    links = [(row, each) for row, each in inbox.links.tolist() if row not in chosen]
    pairs = np.array([*links, *chosen.items()], int).reshape(-1, 2)[-_MOST_EXAMPLES:]
    (rows, at), (named, column) = (np.unique(each, return_inverse=True) for each in pairs.T)
    # The last column stays empty, for the documents that no example names.
    targets, vectors = np.zeros((len(rows), len(named) + 1), np.float32), inbox.vectors[rows]
    targets[at, column] = 1
    is_repeated = ((vectors @ vectors.T >= _ALIKE) & (targets @ targets.T > 0)).sum(axis=1) > 1
    noise = np.where(is_repeated, _REPEATED_LINK_NOISE, _LINK_NOISE)
    votes = _follow(inbox, rows, targets, np.where(np.isin(rows, [*chosen]), _READER_NOISE, noise))
    documents, passages, scores = inbox.documents.copy(), inbox.passages.copy(), inbox.scores
    # The article with the most votes takes the last place, if retrieval didn't keep it.
    favourite = np.append(named, 0)[votes.argmax(axis=1)]
    favourite[list(chosen)] = list(chosen.values())
    is_new = (documents != favourite[:, None]).all(axis=1) & (votes.max(axis=1) > 0)
    documents[is_new, -1] = favourite[is_new]
    passages[is_new, -1] = inbox.corpus.firsts[favourite[is_new]]
    columns = np.full(len(inbox.corpus), len(named))
    columns[named] = np.arange(len(named))
    votes = np.take_along_axis(votes, columns[documents], 1)
    scores = scores + _ARTICLE_GAIN * scores[:, 0].mean() * votes
    for row, document in chosen.items():
        scores[row, documents[row] == document] = scores[row].max() + 1e-3
    order = np.argsort(-scores, kind="stable")[:, :PASSAGES]
    documents, passages, scores, votes = (
        np.take_along_axis(each, order, 1) for each in (documents, passages, scores, votes)
    )
    return documents, passages, scores, votes.sum(axis=1).clip(0, 1)


def _kinds(inbox: Inbox, told: NDArray[Any], verdicts: NDArray[Any]) -> NDArray[Any]:
    """A guess at each row's kind. A verdict without a kind is an example of a ticket to keep."""
    if not (told != "").any():
        return told
    rows, names = np.flatnonzero((told != "") | (verdicts != "")), np.array(["", *KINDS], object)
    targets, kept = (told[rows, None] == names).astype(float), 3
    # A reader who marks only the spam hasn't said that most tickets are spam.
    usual = np.minimum(targets.mean(axis=0), targets[:, :kept].sum(axis=1).mean())
    chances = usual + _follow(inbox, rows, targets - usual, _KIND_NOISE)
    keep, aside = chances[:, :kept].sum(axis=1), chances[:, kept:].max(axis=1)
    is_aside = (aside >= np.maximum(keep + _KIND_MARGIN, _LEAST_KIND)) & (verdicts == "")
    best = np.where(is_aside, kept + chances[:, kept:].argmax(1), chances[:, :kept].argmax(1))
    return np.where(inbox.is_ticket & (is_aside | (keep >= _LEAST_KIND)), names[best], "")


class Need(NamedTuple):
    """`rows` are the tickets that an article could help, and `asking` those that count as its gap.

    `certainty` is the share of them that is unanswered, and `worth` about how many people that is.
    `to_read` is how many more verdicts it takes, at least, to settle the need. `parts` is what the
    memory has on it, and on those merged into it.
    """

    id: int
    title: str
    parts: list[dict[str, Any]]
    rows: Ints
    asking: Ints
    certainty: float
    worth: float
    verdicts: Counter[str]
    to_read: int
    check: str
    is_closed: bool
    is_listed: bool


def standing_needs(inbox: Inbox, judged: Judged) -> list[Need]:
    """All needs: the confirmed, then the unchecked, the dismissed and the closed."""
    members = enumerate(group_members(judged.merged[inbox.need_ids], len(judged.merged)))
    needs = [_need(inbox, judged, need, rows) for need, rows in members if need and len(rows)]
    # Many people with a doubtful gap count for less than a few with a sure one.
    needs.sort(key=lambda each: -each.worth * each.certainty**2)
    checks = ["confirmed", "unchecked", "dismissed"]
    return sorted(needs, key=lambda each: (each.is_closed, checks.index(each.check)))


def _need(inbox: Inbox, judged: Judged, need: int, every: Ints) -> Need:
    kept, edit = every[judged.is_kept[every]], judged.edits[need]
    rows = kept if len(kept) else every
    others = (each for each in np.flatnonzero(judged.merged == need) if each != need)
    parts = [inbox.memory["needs"][str(each)] for each in (need, *others)]
    # Each person counts once.
    _, person, tickets = np.unique(inbox.people[rows], return_inverse=True, return_counts=True)
    certainty = 1 - float(np.average(judged.coverage[rows], weights=1 / tickets[person]))
    read = kept[judged.verdicts[kept] != ""]
    verdicts = Counter(dict(zip(inbox.people[read], judged.verdicts[read], strict=True)).values())
    lead = verdicts.total() - 2 * verdicts["yes"]
    is_done = verdicts.total() >= min(_MOST_READ, len(tickets))
    check = "unchecked" if abs(lead) < _LEAD and not is_done else "dismissed"
    check = "confirmed" if check == "dismissed" and lead > 0 else check
    # Readers found these tickets to be bugs, say, and too few others are left.
    is_emptied = inbox.count_people(kept) < min(FEWEST_PEOPLE, inbox.count_people(every))
    if is_emptied or edit.get("action") == "dismiss":
        check = "dismissed"
    if check == "dismissed" and edit.get("action") == "restore":
        check = "unchecked"
    found_in = min(each.get("edition", np.inf) for each in parts)
    is_closed = check != "dismissed" and _is_met(inbox, judged, rows, found_in)
    lacking, is_open = (
        rows[judged.coverage[rows] < ANSWERED],
        check != "dismissed" and not is_closed,
    )
    is_candidate = certainty >= ANSWERED and inbox.count_people(lacking) >= FEWEST_PEOPLE
    is_found = is_candidate if check == "unchecked" else (judged.sources[every] != "").any()
    # A need that seems to be answered gets one reading at a time.
    most = FEWEST_READ if certainty >= ANSWERED or lead > 0 else 1
    to_read = np.clip(max(_LEAD - abs(lead), FEWEST_READ - verdicts.total()), 0, most)
    weight = _SPAM_WORTH if parts[0].get("may_be_spam") and check != "confirmed" else 1
    return Need(
        id=need,
        title=edit.get("title") or parts[0]["title"],
        parts=parts,
        rows=rows,
        asking=lacking if len(lacking) and is_open else rows,
        certainty=certainty,
        worth=len(tickets) * certainty * weight,
        verdicts=verdicts,
        to_read=int(to_read) if is_open and not is_done else 0,
        check="unchecked" if is_closed else check,
        is_closed=is_closed,
        is_listed=bool(is_found or edit or len(parts) > 1 or found_in < np.inf),
    )


def _is_met(inbox: Inbox, judged: Judged, rows: Ints, since: float) -> bool:
    """Whether passages after that edition answer half these rows, and no readers have objected."""
    met = rows[inbox.new_in[rows] > since]
    objections = sum(
        judged.verdicts[row] != "yes" and judged.said[row]["edition"] >= inbox.new_in[row]
        for row in met.tolist()
        if row in judged.said
    )
    return bool(2 * len(met) >= len(rows) and inbox.odds[met].mean() >= 0 and objections < _LEAD)

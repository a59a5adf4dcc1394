"""Apply what readers and staff said of some tickets, let similar ones follow, and settle needs."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from gistmap.decisions import Decision, outranks, standing, weakest_first
from gistmap.gaps.inbox import FEWEST_PEOPLE, Inbox
from gistmap.numerics import Floats, Ints, by_blocks, serial_blas
from gistmap.retrieval.calibration import ANSWERED

# What each verdict makes of a ticket's coverage.
VERDICTS = {"yes": 1.0, "partly": 0.3, "no": 0.0}
# An article can help with the first two. The others are counted apart.
KINDS = ("question", "problem", "bug", "request", "account", "other")
PASSAGES = 5
# Verdicts settle a need once one side leads by two, or by one when no more are to be read. A
# need of many people is more varied, and takes one more to confirm.
_LEAD, FEWEST_READ, _MOST_READ, _MANY_PEOPLE = 2, 3, 5, 10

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
# It must owe this much, over the root of the examples' number, to those that resemble the ticket.
_LEAST_KIND, _KIND_EVIDENCE = 0.35, 0.28
# What is left of the worth of a need that may be spam, until a reader confirms it.
_SPAM_WORTH = 0.05


class Judged:
    """What the decisions make of each row. Strings are "" where nothing is known.

    A row has its `coverage`, its five best `documents` with their `passages` and `scores`, and its
    kind, with `is_kept` if an article could help. Readers gave `verdicts`, `told_kinds`, `sources`
    and, by row, the values `said`. By id, a gap has its `edits` and the gap it is `merged` into.
    """

    def __init__(self, inbox: Inbox, decisions: Sequence[Decision]) -> None:
        self._inbox, self._places = inbox, dict(zip(inbox.corpus.ids, count()))
        held = list(filter(self._holds, decisions))
        said, kinds, articles = (
            {inbox.row_of_key[key]: each for key, each in standing(held, kind).items()}
            for kind in ("answered", "kind", "article")
        )
        # Setting a ticket aside would void its verdict.
        kinds = {
            r: it
            for r, it in kinds.items()
            if it.value in KINDS[:2] or outranks(it, said.get(r, it))
        }
        self.said = {row: each.value for row, each in said.items()}
        self.verdicts, self.told_kinds, self.sources = np.full((3, len(inbox.keys)), "", object)
        self.verdicts[list(said)] = [each["verdict"] for each in self.said.values()]
        self.told_kinds[list(kinds)] = [each.value for each in kinds.values()]
        for row, each in (articles | kinds | said).items():
            self.sources[row] = each.source
        self._apply_edits(decisions)
        usable = {row: it.value for row, it in articles.items() if self.verdicts[row] != "no"}
        chosen = {row: self._places[it] for row, it in usable.items() if it in self._places}
        read, needs = np.array([*said], int), self.merged[inbox.need_ids]
        given = np.array([VERDICTS[each] for each in self.verdicts[read]])
        with serial_blas():
            prior = expit(inbox.odds + _ARTICLE_ODDS * self._rank(chosen))
            errors = np.nan_to_num(given - prior[read])[:, None]
            moved = _follow(inbox, read, errors, _READER_NOISE, needs)[:, 0]
            self.kinds = np.where(self.told_kinds != "", self.told_kinds, self._guess_kinds())
        self.coverage = (prior + moved).clip(0.001, 0.999)
        self.is_kept = ~np.isin(self.kinds, KINDS[2:])
        self.coverage[read] = given

    def nearest(self, rows: Ints) -> tuple[int, int]:
        """The document that suits these rows best on average, and the passage they match most."""
        # Any other document counts as the last of a row's five.
        leads = self.scores[rows] - self.scores[rows, -1:] + 1e-6
        document = int(np.bincount(self.documents[rows].ravel(), leads.ravel()).argmax())
        own = self.documents[rows] == document
        return document, int(np.bincount(self.passages[rows][own], leads[own]).argmax())

    def _holds(self, decision: Decision) -> bool:
        """A "yes" lapses with its article, and another verdict if a new passage answers."""
        row, value = self._inbox.row_of_key.get(decision.subject), decision.value
        if row is None or decision.kind != "answered":
            return row is not None
        if value["verdict"] == "yes":
            return "doc_id" not in value or value["doc_id"] in self._places
        return not (self._inbox.new_in[row] > value["edition"] and self._inbox.odds[row] >= 0)

    def _apply_edits(self, decisions: Sequence[Decision]) -> None:
        self.merged = merged = np.arange(len(self._inbox.memory["needs"]) + 1)
        self.edits = [dict[str, Any]() for _ in merged]
        for each in weakest_first(decisions, "gap"):
            self.edits[each.subject or 0] |= each.value
        for need, edit in enumerate(self.edits):
            if edit.get("action") == "merge":
                merged[merged == merged[need]] = merged[edit["into"]]

    def _rank(self, chosen: dict[int, int]) -> Floats:
        """Rank the documents anew, with links and `chosen` articles as examples.

        Returns how far the examples speak for each row's five, from 0 to 1.
        """
        inbox = self._inbox
        links = [(row, each) for row, each in inbox.links.tolist() if row not in chosen]
        answers = [(row, each) for row, each in chosen.items() if self.verdicts[row] != "partly"]
        pairs = np.array(links + answers, int).reshape(-1, 2)[-_MOST_EXAMPLES:]
        (rows, at), (named, column) = (np.unique(each, return_inverse=True) for each in pairs.T)
        # The last column stays empty, for the documents that no example names.
        targets, vectors = np.zeros((len(rows), len(named) + 1), np.float32), inbox.vectors[rows]
        targets[at, column] = 1
        is_repeated = ((vectors @ vectors.T >= _ALIKE) & (targets @ targets.T > 0)).sum(axis=1) > 1
        noise = np.where(is_repeated, _REPEATED_LINK_NOISE, _LINK_NOISE)
        noise[np.isin(rows, [*chosen])] = _READER_NOISE
        votes = _follow(inbox, rows, targets, noise)
        # The article with the most votes takes the last place, if retrieval didn't keep it.
        favourite = np.where(votes.max(axis=1) > 0, np.append(named, 0)[votes.argmax(axis=1)], -1)
        favourite[list(chosen)] = list(chosen.values())
        documents, passages = inbox.documents.copy(), inbox.passages.copy()
        is_new = (documents != favourite[:, None]).all(axis=1) & (favourite >= 0)
        documents[is_new, -1] = favourite[is_new]
        passages[is_new, -1] = inbox.corpus.firsts[favourite[is_new]]
        columns = np.where(np.isin(documents, named), named.searchsorted(documents), -1)
        votes = np.take_along_axis(votes, columns, 1)
        scores = inbox.scores + _ARTICLE_GAIN * inbox.scores[:, 0].mean() * votes
        for row, document in chosen.items():
            scores[row, documents[row] == document] = scores[row].max() + 1e-3
        best = np.arange(len(scores))[:, None], np.argsort(-scores, kind="stable")[:, :PASSAGES]
        self.documents, self.passages, self.scores = documents[best], passages[best], scores[best]
        return np.clip(votes[best].sum(axis=1), 0, 1)

    def _guess_kinds(self) -> NDArray[Any]:
        """A verdict without a kind is an example of a ticket to keep."""
        told, has_verdict = self.told_kinds, self.verdicts != ""
        names = np.array(["", *KINDS], object)
        if not (told != "").any():
            return np.full_like(told, "")
        rows, kept = np.flatnonzero((told != "") | has_verdict), 3
        targets = (told[rows, None] == names).astype(float)
        # A reader who marks only the spam hasn't said that most tickets are spam.
        usual = np.minimum(targets.mean(axis=0), targets[:, :kept].sum(axis=1).mean())
        chances = usual + _follow(self._inbox, rows, targets - usual, _KIND_NOISE)
        keep, aside = chances[:, :kept].sum(axis=1), chances[:, kept:].max(axis=1)
        is_alike = (chances - usual)[:, kept:].max(axis=1) >= _KIND_EVIDENCE / len(rows) ** 0.5
        is_aside = (aside >= np.maximum(keep, _LEAST_KIND)) & is_alike & ~has_verdict
        best = np.where(is_aside, kept + chances[:, kept:].argmax(1), chances[:, :kept].argmax(1))
        return np.where(self._inbox.is_ticket & (is_aside | (keep >= _LEAST_KIND)), names[best], "")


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


class Need:
    """Where a need stands, given `every` row of it and of the needs that were merged into it.

    `rows` are those that an article could help, and `asking` those that count as its gap.
    `certainty` is the share of them that is unanswered, and `worth` about how many people that is.
    `to_read` is how many more verdicts it takes to settle it. `parts` are its memory entries.
    """

    def __init__(self, inbox: Inbox, judged: Judged, need: int, every: Ints) -> None:
        kept, edit = every[judged.is_kept[every]], judged.edits[need]
        self.id, self.rows = need, kept if len(kept) else every
        ids = dict.fromkeys([need, *np.flatnonzero(judged.merged == need).tolist()])
        self.parts: list[dict[str, Any]] = [inbox.memory["needs"][str(each)] for each in ids]
        self.title: str = edit.get("title") or self.parts[0]["title"]
        # Each person counts once.
        _, _, who, tickets = np.unique_all(inbox.people[self.rows])
        self.certainty = 1 - float(np.average(judged.coverage[self.rows], weights=1 / tickets[who]))
        self.verdicts = Counter(judged.verdicts[inbox.one_each(kept[judged.verdicts[kept] != ""])])
        read, lead = self.verdicts.total(), self.verdicts.total() - 2 * self.verdicts["yes"]
        is_done = read >= min(_MOST_READ, len(tickets))
        short = _LEAD + (lead > 0 and len(tickets) >= _MANY_PEOPLE) - abs(lead)
        is_settled = is_done or short <= 0
        check = "unchecked" if not is_settled else "confirmed" if lead > 0 else "dismissed"
        # Readers found these tickets to be bugs, say, and too few others are left.
        is_emptied = inbox.count_people(kept) < min(FEWEST_PEOPLE, inbox.count_people(every))
        if is_emptied or check == "dismissed" or edit.get("action") == "dismiss":
            check = "unchecked" if edit.get("action") == "restore" else "dismissed"
        found_in = min(each.get("edition", np.inf) for each in self.parts)
        self.is_closed = check != "dismissed" and _is_met(inbox, judged, self.rows, found_in)
        self.is_open = check != "dismissed" and not self.is_closed
        self.check = "unchecked" if self.is_closed else check
        lacking = self.rows[judged.coverage[self.rows] < ANSWERED]
        is_likely = self.certainty >= ANSWERED
        self.asking = lacking if len(lacking) and self.is_open else self.rows
        is_candidate = is_likely and inbox.count_people(lacking) >= FEWEST_PEOPLE
        is_found = is_candidate if check == "unchecked" else (judged.sources[every] != "").any()
        self.is_listed = bool(is_found or edit or len(ids) > 1 or found_in < np.inf)
        # A need that seems to be answered gets one reading at a time.
        most = (FEWEST_READ if is_likely or lead > 0 else 1) * (self.is_open and not is_done)
        self.to_read = int(np.clip(max(short, FEWEST_READ - read), 0, most))
        may_be_spam = self.parts[0].get("may_be_spam") and check != "confirmed"
        self.worth = len(tickets) * self.certainty * (_SPAM_WORTH if may_be_spam else 1)

    def order(self) -> tuple[bool, int, float]:
        """Many people with a doubtful gap count for less than a few with a sure one."""
        check = ["confirmed", "unchecked", "dismissed"].index(self.check)
        return self.is_closed, check, -self.worth * self.certainty**2


def _is_met(inbox: Inbox, judged: Judged, rows: Ints, since: float) -> bool:
    """Whether passages after that edition answer half these rows, and no readers have objected."""
    met = rows[inbox.new_in[rows] > since]
    doubted = (row for row in met.tolist() if judged.verdicts[row] not in ("", "yes"))
    objections = sum(judged.said[row]["edition"] >= inbox.new_in[row] for row in doubted)
    return bool(2 * len(met) >= len(rows) and inbox.odds[met].mean() >= 0 and objections < _LEAD)

"""The quick stage: from an inbox and its decisions to what to write, and what to read next."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gistmap.decisions import Decision, random_order, standing
from gistmap.feedback import InputError, listing
from gistmap.gaps.inbox import Inbox
from gistmap.gaps.judging import FEWEST_READ, KINDS, Judged, Need
from gistmap.numerics import Bools, Floats, Ints, group_members, unit_rows, varied
from gistmap.retrieval.calibration import ANSWERED

_REVIEW_ROWS, _RANDOM_EVERY, _FEWEST_RANDOM = 50, 5, 5
# A start of the random order is a sample if nearly all of it was read. New tickets thin it out.
_NEARLY_ALL = 0.8
# Many gaps are tested at once, so a trend must reach p < .01.
_Z, _TREND_Z = 1.96, 2.58
_SHOWN, _MOST_COMPARED = 5, 200
_TYPES: dict[str, Any] = {
    **dict.fromkeys(["gap", "id", "texts", "people", "checked", "texts_before"], pl.Int64),
    **dict.fromkeys(["certainty", "mean_score"], pl.Float64),
    **dict.fromkeys(["missing", "examples", "outline"], pl.List(pl.String)),
    "gaps": pl.List(pl.Int64),
}
_QUESTIONS = 8
_MARKUP = re.compile(r"[\\`*_\[\]<>|~]|^[#+-]|&(?=#?\w+;)")
_ADVICE = {
    "check": "This is only a candidate. Check its tickets before you write.",
    "write": "Readers confirmed this gap. Write a new article.",
    "extend": "Readers found this partly answered. Extend the nearest article.",
    None: "This gap is closed or dismissed.",
}


class Share(NamedTuple):
    """The share of tickets that aren't fully answered, its 95% interval, and its checks."""

    share: float
    low: float
    high: float
    checks: int


class Backlog:
    """Its tables are made as they are asked for. docs/gaps.md describes their columns.

    `dates` (in any unit) and `ratings` have a number or NaN for each ticket.
    """

    def __init__(
        self,
        inbox: Inbox,
        decisions: Sequence[Decision],
        dates: Floats | None = None,
        ratings: Floats | None = None,
    ) -> None:
        self.inbox, self._has_dates, self._ratings = inbox, dates is not None, ratings
        times = pl.Series(dates, dtype=pl.Float64).fill_nan(None).rank()
        self._lateness = (times - (times.mean() or 0)) / (times.std() or 1)
        self.judged = judged = Judged(inbox, decisions)
        members = enumerate(group_members(judged.merged[inbox.need_ids], len(judged.merged)))
        needs = (Need(inbox, judged, need, rows) for need, rows in members if need and len(rows))
        self.needs = sorted(needs, key=Need.order)
        self.listed = [need for need in self.needs if need.is_listed]
        ranked = (each.id for each in self.listed if len(self.tickets(each)) and not each.is_closed)
        self._ranks = {need: rank for rank, need in enumerate(ranked, 1)}
        self._is_read = (judged.verdicts != "") | ((judged.told_kinds != "") & ~judged.is_kept)
        self._is_skipped = np.isin(inbox.keys, [*standing(decisions, "skipped")]) & ~self._is_read
        order = random_order(inbox.keys, inbox.seed)
        self._random_order = order[inbox.is_ticket[order]]
        # These are the tickets in other languages.
        self.set_aside = sum(bool(inbox.texts[row]) for row in np.flatnonzero(np.isnan(inbox.odds)))

    def need(self, need_id: object) -> Need:
        """The need of this id, or the one that it was merged into."""
        now = {str(each): into for each, into in enumerate(self.judged.merged)}.get(str(need_id))
        for need in self.needs:
            if need.id == now:
                return need
        ids = listing(sorted(need.id for need in self.listed), 10)
        raise InputError(f"No gap has the id {need_id!r}. Use gaps.csv's `id`, not `gap`: {ids}.")

    def tickets(self, need: Need) -> Ints:
        return need.asking[self.inbox.keys[need.asking] >= 0]

    def examples(self, rows: Ints, count: int = _SHOWN) -> list[str]:
        """What some typical rows ask, each on one line. A dash follows a subject."""
        asks = dict.fromkeys(self.inbox.quotes[row] for row in self._typical(rows, count))
        return [" ".join(re.sub(r"\b\n", " – ", text).split()) for text in asks]

    def passages(self, row: int) -> list[dict[str, Any]]:
        """The five passages that a reader judges a ticket by."""
        return list(map(self.inbox.corpus.cite, self.judged.passages[row].tolist()))

    @cached_property
    def memory(self) -> dict[str, Any]:
        """What the next run needs. A gap that was listed once stays on the list."""
        needs = deepcopy(self.inbox.memory["needs"])
        for need in self.listed:
            needs[str(need.id)].setdefault("edition", self.inbox.edition)
            needs[str(need.id)]["texts"] = len(self.tickets(need))
        return self.inbox.memory | {"needs": needs}

    @cached_property
    def gaps(self) -> pl.DataFrame:
        columns = "gap title texts certainty action doc_id passage missing examples location id"
        columns += " people check checked answer outline" + " trend" * self._has_dates
        columns += " mean_score" * (self._ratings is not None)
        columns += " change texts_before" * (not self.inbox.is_first_run)
        table = _table(map(self.gap, self.listed), columns)
        return table.sort("gap", nulls_last=True, maintain_order=True)

    def gap(self, need: Need) -> dict[str, Any]:
        """A need's row of `gaps`, with all its `replies`."""
        corpus, tickets = self.inbox.corpus, self.tickets(need)
        document, best = self.judged.nearest(need.asking)
        (passage, location), written = corpus.quote(best), corpus[document].casefold()
        missing, replies = (
            list(dict.fromkeys(chain(*(part[name] for part in need.parts))))
            for name in ("missing", "replies")
        )
        action = "check" if need.is_open else None
        if need.check == "confirmed":
            action = "extend" if need.verdicts["partly"] >= need.verdicts["no"] else "write"
        before = [part["texts"] for part in need.parts if "texts" in part]
        rated = np.zeros(0) if self._ratings is None else self._ratings[tickets]
        return {
            "gap": self._ranks.get(need.id),
            "title": need.title,
            "texts": len(tickets),
            "certainty": round(need.certainty, 2),
            "action": action,
            "doc_id": corpus.ids[document],
            "passage": passage,
            "missing": [each for each in missing if each.casefold() not in written][:_SHOWN],
            "examples": self.examples(need.asking),
            "location": location,
            "id": need.id,
            "people": self.inbox.count_people(tickets),
            "check": need.check,
            "checked": int((self.judged.sources[need.rows] != "").sum()),
            "answer": replies[0] if replies else None,
            "replies": replies,
            "outline": self._lacks(need.rows),
            "trend": self._trend(tickets) if self._has_dates else None,
            "mean_score": round(float(np.nanmean(rated)), 2) if np.isfinite(rated).any() else None,
            "change": ("open" if action else "closed") if before else action and "new",
            "texts_before": sum(before) if before else None,
        }

    @cached_property
    def texts(self) -> pl.DataFrame:
        inbox, judged, ranks = self.inbox, self.judged, np.zeros(len(self.inbox.keys), np.int64)
        for need in self.listed:
            ranks[need.asking] = self._ranks.get(need.id, 0)
        quoted, places = np.unique(judged.passages[:, 0], return_inverse=True)
        columns = {
            "coverage": pl.Series(judged.coverage, dtype=pl.Float64).fill_nan(None),
            "doc_id": pl.Series(inbox.corpus.ids)[judged.documents[:, 0]],
            "gap": pl.Series(ranks).replace(0, None),
            "passage": pl.Series([inbox.corpus.quote(each)[0] for each in quoted])[places],
            "kind": judged.kinds.tolist(),
            "checked": judged.sources.tolist(),
            "answered": judged.verdicts.tolist(),
        }
        table = pl.DataFrame(columns).with_columns(
            pl.when(pl.Series(inbox.texts) != "").then("doc_id"),
            pl.when(pl.col("coverage") >= ANSWERED).then("passage"),
            pl.col("kind", "checked", "answered").replace("", None),
        )
        return table.filter(inbox.keys >= 0)

    @cached_property
    def fixes(self) -> pl.DataFrame:
        """The articles that readers found to answer only partly, the most asked about first."""
        judged, corpus, found = self.judged, self.inbox.corpus, []
        partly = np.flatnonzero((judged.verdicts == "partly") & judged.is_kept)
        for document in np.unique(judged.documents[partly, 0]).tolist():
            read = partly[judged.documents[partly, 0] == document]
            ids = judged.merged[self.inbox.need_ids[read]]
            gaps = self.gaps.filter(pl.col("id").is_in(ids), check="confirmed")
            rows = np.unique(np.hstack([read, *map(self.tickets, map(self.need, gaps["id"]))]))
            missing = list(dict.fromkeys(chain(self._lacks(read), *gaps["missing"])))[:_SHOWN]
            counts = len(rows), self.inbox.count_people(rows), gaps["id"].to_list()
            article = corpus.ids[document], corpus.title(document)
            found.append((*article, *counts, missing, self.examples(read)))
        table = _table(found, "doc_id title texts people gaps missing examples")
        return table.sort("people", descending=True, maintain_order=True)

    @cached_property
    def kinds(self) -> pl.DataFrame:
        every, told = Counter[str](self.judged.kinds), Counter[str](self.judged.told_kinds)
        return _table(((k, every[k], told[k]) for k in KINDS if every[k]), "kind texts checked")

    @cached_property
    def review(self) -> pl.DataFrame:
        """The tickets to read next. Any start of it has its fifth that is drawn at random.

        The others are a few varied tickets of each leading need that isn't settled, and then the
        least certain tickets. Skipped ones come back only when no others are left.
        """
        unread, judged = self.inbox.is_ticket & ~self._is_read, self.judged
        is_open, order = unread & ~self._is_skipped, self._random_order
        drawn = order[is_open[order]][: _REVIEW_ROWS // _RANDOM_EVERY]
        is_open[drawn] = unread[drawn] = False
        leading = sorted(self.needs, key=lambda need: -need.worth)
        unsure = np.lexsort((abs(judged.coverage - 0.5), ~judged.is_kept, ~is_open))
        chosen = chain.from_iterable(self._to_read(need, is_open) for need in leading)
        room = _REVIEW_ROWS - len(drawn)
        rows = list(dict.fromkeys([*islice(chosen, room), *unsure[unread[unsure]][:room]]))[:room]
        for at, row in enumerate(drawn):
            rows.insert(_RANDOM_EVERY * (at + 1) - 1, row)
        fields = dict.fromkeys(["doc_id", "title", "passage", "location"], pl.String)
        columns = {
            "position": np.array(rows, int),
            "is_random": np.isin(rows, drawn),
            "gap_id": pl.Series(judged.merged[self.inbox.need_ids[rows]]).replace(0, None),
            "passages": pl.Series(list(map(self.passages, rows)), dtype=pl.List(pl.Struct(fields))),
        }
        first = pl.col("passages").list.first().struct.field("doc_id", "passage")
        return pl.DataFrame(columns).with_columns(first)

    @cached_property
    def share(self) -> Share | None:
        """Among the tickets that an article could help, with Wilson's interval."""
        order, judged = self._random_order, self.judged
        is_seen = (self._is_read | self._is_skipped)[order]
        # Beyond the sample, only tickets that were picked for their need have been read.
        sample = order[: np.append(0, np.cumsum(is_seen - _NEARLY_ALL)).argmax()]
        verdicts = judged.verdicts[sample[judged.is_kept[sample] & (judged.verdicts[sample] != "")]]
        if (count := len(verdicts)) < _FEWEST_RANDOM:
            return None
        share = float(np.mean(verdicts != "yes"))
        z = _Z * (1 - int(self._is_read[sample].sum()) / len(order)) ** 0.5
        middle = (count * share + z**2 / 2) / (count + z**2)
        margin = z * (count * share * (1 - share) + z**2 / 4) ** 0.5 / (count + z**2)
        return Share(share, max(middle - margin, 0), min(middle + margin, 1), count)

    def _to_read(self, need: Need, is_open: Bools) -> Iterable[int]:
        """Typical tickets by people who haven't been heard, the unanswered ones if they suffice."""
        # A reader who skipped several of a need's tickets can't judge that need.
        if not need.to_read or self._is_skipped[need.rows].sum() >= FEWEST_READ:
            return ()
        heard = self.inbox.people[need.rows[self._is_read[need.rows]]]
        lacking, every = (
            rows[is_open[rows] & ~np.isin(self.inbox.people[rows], heard)]
            for rows in (need.asking, need.rows)
        )
        return self._typical(lacking if len(lacking) >= need.to_read else every, need.to_read)

    def _typical(self, rows: Ints, count: int) -> Ints:
        """Typical rows of these, by different people, that aren't paraphrases of one another."""
        rows = self.inbox.one_each(rows)[:: 1 + len(rows) // _MOST_COMPARED]
        vectors = self.inbox.vectors[rows]
        return rows[varied(vectors, unit_rows(vectors.sum(axis=0)), count)]

    def _lacks(self, rows: Ints) -> list[str]:
        """What readers said that the documents would have to say."""
        said = (self.judged.said.get(row, {}).get("lacks") for row in rows.tolist())
        return list(dict.fromkeys(filter(None, said)))

    def _trend(self, tickets: Ints) -> str:
        """A rank-sum test of whether these people came later than the inbox's others."""
        lateness = self._lateness[self.inbox.one_each(tickets)]
        z = lateness.sum() / max(lateness.count(), 1) ** 0.5
        return "rising" if z > _TREND_Z else "falling" if z < -_TREND_Z else "steady"


def _table(rows: Iterable[Any], columns: str) -> pl.DataFrame:
    schema = {name: _TYPES.get(name, pl.String) for name in columns.split()}
    return pl.DataFrame(list(rows), schema, orient="row")


def gap_brief(backlog: Backlog, gap_id: object, text_ids: Sequence[str]) -> str:
    """As Markdown. `text_ids` has the id of each ticket."""
    need, corpus = backlog.need(gap_id), backlog.inbox.corpus
    gap, said = backlog.gap(need), [f"{n} {verdict}" for verdict, n in need.verdicts.most_common()]
    gap |= {"verdicts": ", ".join(said), "mean rating": gap["mean_score"]}
    facts = ("id", "people", "trend", "mean rating", "verdicts")
    title = corpus.title(corpus.position(gap["doc_id"]))
    nearest = _plain(f"{title} ({gap['doc_id']})" if title else gap["doc_id"])
    words = [f"These words of the tickets: {', '.join(gap['missing'])}"] * bool(gap["missing"])
    sections = {
        "Questions to answer": _items(backlog.examples(need.asking, _QUESTIONS)),
        "What staff replied": _items(gap["replies"]),
        "The nearest article": f"{nearest}\n\n> {_plain(gap['passage'])}",
        "What it lacks": _items(gap["outline"] + words),
        "Tickets": ", ".join(_plain(text_ids[row]) for row in backlog.tickets(need)),
    }
    parts = [
        f"# {_plain(need.title)}",
        f"**{_ADVICE[gap['action']]}**",
        _items(f"{name.capitalize()}: {gap[name]}" for name in facts if gap[name]),
        *(f"## {heading}\n\n{body}" for heading, body in sections.items() if body),
    ]
    return "\n\n".join(parts) + "\n"


def _items(texts: Iterable[str]) -> str:
    return "\n".join(f"- {_plain(text)}" for text in texts)


def _plain(text: str) -> str:
    """On one line, and escaped, so that a ticket can bring no link, image or tag into the brief."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))

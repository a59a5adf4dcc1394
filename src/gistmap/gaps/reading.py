"""The slow stage: match and group the tickets, and describe their needs."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import chain, compress, count
from typing import Any

import numpy as np
from scipy.special import expit

from gistmap.feedback import count_of, inform, listing, stage, warn
from gistmap.gaps import coverage
from gistmap.gaps.coverage import Replies
from gistmap.gaps.inbox import FEWEST_PEOPLE, Inbox
from gistmap.gaps.judging import Judged
from gistmap.gaps.needs import NeedSpace, find_needs
from gistmap.numerics import Bools, Floats, Ints, group_members, serial_blas, unit_rows
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.index import Batch
from gistmap.text.cleaning import CleanTexts
from gistmap.text.languages import language_name, language_of

_MOST_DESCRIBED = 200
# A need may be spam if its best scores are under this share of the usual. The second holds if staff
# reply to most tickets, but to none of these.
_REMOTE, _REMOTE_AND_IGNORED = 0.25, 0.6
# Under this share of known passages and this cosine of the tickets' means, it is another product.
_SAME_DOCUMENTS, _SAME_TICKETS = 0.05, 0.5


def read_inbox(
    index: DefaultIndex,
    batch: Batch,
    keys: Ints,
    language: str,
    authors: Sequence[str] = (),
    replies: Sequence[Sequence[str]] = (),
    memory: Mapping[str, Any] | None = None,
) -> Inbox:
    """`replies` are each row's messages from staff, as written. `memory` is the last backlog's."""
    known = {"editions": [], "needs": {}, "examples": [], **deepcopy(memory or {})}
    texts = [*batch.texts, *known["examples"]]
    of_row = np.append(batch.of_row, np.arange(len(batch.texts), len(texts))).clip(-1)
    keys = np.append(keys, -1 - np.arange(len(known["examples"])))
    # Documents are ranked by the whole ticket, and judged by what it asks.
    prose = list(map(coverage.without_pasted, texts))
    asks = list(map(coverage.asked, prose))
    quotes = [
        ask if kept == text else coverage.asked(coverage.without_pasted(text, is_quote=True))
        for text, kept, ask in zip(texts, prose, asks, strict=True)
    ]
    others = sorted({*asks, *texts}.difference(batch.texts))
    further = index.batch(CleanTexts(others, np.arange(len(others))), hold_all=True)
    found, raw = coverage.retrieve(index, batch, further), None
    places = dict(zip(chain(batch.texts, others), count()))
    wholes, parts = (np.array([places[text] for text in each]) for each in (texts, asks))
    if batch.vectors and further.vectors:
        raw = np.vstack([batch.vectors[:], *([further.vectors[:]] if others else [])])
        # A pasted log would outweigh the words in the whole ticket's vector.
        is_prose = np.array(list(map(len, prose))) >= 0.95 * np.array(list(map(len, texts)))
        raw = unit_rows(raw[parts] + is_prose[:, None] * raw[wholes])
    with stage("Finding needs"), serial_blas():
        space = NeedSpace(index, asks, raw, language)
        whole, part = ({k: v[rows] for k, v in found.items()} for rows in (wholes[of_row], parts))
        told, vectors = Replies(replies, index, space), space.centred(space.raw)
        odds = coverage.with_neighbours(index, part, vectors)[of_row]
        texts, asks, quotes = (
            [each[at] * (at >= 0) for at in of_row.tolist()] for each in (texts, asks, quotes)
        )
        titles = (whole["title"] + part["title"][of_row]) / 2
        odds = coverage.with_clues(odds, texts, titles, told.closeness(whole["documents"][:, 0]))
        odds[(of_row < 0) | _in_other_languages(index, asks, language)] = np.nan
        new_in, people = _editions(index.corpus, known), dict[object, int]()
        # A row without an author counts as a person of its own.
        names = [*(author.strip().casefold() for author in authors), *[""] * len(keys)]
        inbox = Inbox(
            corpus=index.corpus,
            seed=index.seed,
            is_first_run=not memory,
            memory=known,
            keys=keys,
            people=np.array([people.setdefault(names[at] or at, at) for at in range(len(keys))]),
            texts=texts,
            quotes=quotes,
            vectors=vectors[of_row],
            odds=odds,
            need_ids=np.zeros(len(keys), np.int64),
            **{name: whole[name] for name in ("documents", "scores", "passages")},
            evidence=whole["evidence"].tolist(),
            new_in=new_in[whole["passages"][:, 0]],
            links=coverage.linked_documents(replies, index.corpus),
        )
        if inbox.edition and np.mean(new_in < inbox.edition) < _SAME_DOCUMENTS:
            _check_product(space.raw[of_row], keys <= known.get("last_key", -1))
        known["last_key"] = int(keys.max())
        if inbox.is_ticket.any():
            _assign_needs(inbox, of_row)
            _describe_needs(inbox, asks, space, told, np.flatnonzero(list(map(len, replies))))
    return inbox


def _in_other_languages(index: DefaultIndex, asks: list[str], language: str) -> Bools:
    """An encoder of one language would group the other tickets by their language alone."""
    if index.encoder and index.encoder.multilingual:
        return np.zeros(len(asks), bool)
    codes = [language_of(text) or language for text in asks]
    is_other = ~np.isin(codes, [language, index.language])
    if counts := Counter(compress(codes, is_other)):
        names = ", ".join(language_name(code) for code, _ in counts.most_common(3))
        warn(
            f"Set {count_of(counts.total(), 'ticket')} in other languages aside ({names}"
            f"{' and more' * (len(counts) > 3)}). With --encoder multilingual they join the rest."
        )
    return is_other


def _editions(corpus: Corpus, memory: dict[str, Any]) -> Ints:
    """Each passage's edition. If any is new, the memory gains an edition."""
    digests, editions = list(map(_digest, corpus.passages)), memory["editions"]
    # Gaps that come from tables know only some quoted passages, and the documents' ids.
    if old := memory.pop("known", None):
        is_old = np.repeat(np.isin(corpus.ids, old["documents"]), np.diff(corpus.firsts))
        editions.append([*map(_digest, old["passages"]), *compress(digests, is_old)])
    if new := set(digests).difference(*editions):
        editions.append(sorted(new))
    first_seen = {digest: at for at, edition in enumerate(editions) for digest in edition}
    return np.array([first_seen[digest] for digest in digests])


def _digest(passage: str) -> int:
    return zlib.crc32(" ".join(passage.split()).encode())


def _check_product(vectors: Floats, is_old: Bools) -> None:
    old, new = (unit_rows(vectors[each].sum(axis=0)) for each in (is_old, ~is_old))
    if not is_old.all() and old @ new < _SAME_TICKETS:
        warn(
            "The earlier run looks like another product's: it shares no documents with this one, "
            "and its tickets are unlike these. Its gaps are in this list too. To start over, leave "
            "--since out, or give --fresh."
        )


def _assign_needs(inbox: Inbox, of_row: Ints) -> None:
    """A ticket stays in the need that it once joined, so that what readers said of it holds."""
    needs, rows = inbox.memory["needs"], np.flatnonzero(~np.isnan(inbox.odds))
    joined = {key: int(need) for need, each in needs.items() for key in each["keys"]}
    # Copies of a text are grouped as one.
    _, firsts, copy_of = np.unique(of_row[rows], return_index=True, return_inverse=True)
    ids = np.zeros(len(firsts) + 1, int)
    np.maximum.at(ids, copy_of, [joined.get(key, 0) for key in inbox.keys[rows].tolist()])
    (old, earlier), chances = np.unique(ids, return_inverse=True), expit(inbox.odds)
    groups: Ints = earlier[:-1] - 1
    # Without new tickets, the needs stay just as they were.
    if inbox.memory.get("grouped") != len(rows):
        groups = find_needs(inbox.vectors[rows[firsts]], chances[rows[firsts]], groups)
    inbox.memory["grouped"] = len(rows)
    members = [rows[each] for each in group_members(groups[copy_of], groups.max() + 1)]
    new = [each for each in members[len(old) - 1 :] if inbox.count_people(each) >= FEWEST_PEOPLE]
    new.sort(key=lambda each: (chances[each].mean() - 1) * inbox.count_people(each))
    for need, own in chain(zip(old[1:], members, strict=False), enumerate(new, len(needs) + 1)):
        inbox.need_ids[own] = need
        needs.setdefault(str(need), {})["keys"] = inbox.keys[own].tolist()


def _describe_needs(
    inbox: Inbox, said: list[str], space: NeedSpace, told: Replies, replied: Ints
) -> None:
    judged, usual = Judged(inbox, []), np.median((best := inbox.scores[:, 0])[inbox.is_ticket])
    members, unnamed = group_members(inbox.need_ids, len(inbox.memory["needs"]) + 1)[1:], []
    for need, rows in zip(inbox.memory["needs"].values(), members, strict=True):
        if len(rows):
            voices = inbox.one_each(rows)[:: 1 + len(rows) // _MOST_DESCRIBED]
            asks, centroid = [said[at] for at in voices], inbox.vectors[voices].sum(axis=0)
            centroid = unit_rows(centroid)
            is_ignored = 2 * len(replied) > len(inbox.keys) and not np.isin(rows, replied).any()
            least = usual * (_REMOTE_AND_IGNORED if is_ignored else _REMOTE)
            # One reply to a later spammer shouldn't put the need at the top.
            need["may_be_spam"] = need.get("may_be_spam") or bool(best[rows].mean() < least)
            need["missing"] = space.missing(asks, centroid, judged.nearest(rows)[0])
            # A reply that links an article has its answer there.
            need["replies"] = told.typical(np.setdiff1d(rows, inbox.links[:, 0]), centroid)
            # A gap keeps the title that it was listed with.
            unnamed += [(need, asks, centroid)] * ("edition" not in need)
    titles = space.titles([each[1] for each in unnamed], np.array([each[2] for each in unnamed]))
    for (need, *_), title in zip(unnamed, titles, strict=True):
        need["title"] = title
    if spam := [it["title"] for it in inbox.memory["needs"].values() if it.get("may_be_spam")]:
        inform(f"These needs may be spam, and come last until confirmed: {listing(spam)}.")
    if len(inbox.links):
        inform(f"Learned from {count_of(len(inbox.links), 'link')} to articles in staff's replies.")

"""All that a run learns of its tickets and documents before any reader has spoken."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from gistmap.io.store import PackedStrings, Saved, pack_strings
from gistmap.numerics import Bools, Floats, Ints
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.lexical import LexicalIndex
from gistmap.text.words import analyzer

FEWEST_PEOPLE = 3
_STRINGS = ("texts", "quotes", "evidence")
_FOUND = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Inbox:
    """Decisions change nothing in here, so a project keeps it until the next run.

    Each row has a key, a number for its author, a clean text ("" if none), a quote from it, a unit
    vector, the log-odds that it is answered (NaN if it can't be judged), and its need's id or 0. It
    has its best `documents` with their `scores` and `passages`, and for the first of them the
    `evidence`, a phrase a line, and the edition that the passage is `new_in`. Each change to the
    documents makes an edition. `links` holds a row and a document for each link in a reply.

    `memory` goes from run to run:
        editions: for each, the checksums of the passages that were new in it.
        needs: by id, a need's keys, title, missing phrases, replies, and whether it may be spam.
            One that was listed has its count of `texts` then, and the `edition` it was found in.
        examples: texts that stand for the tickets of an earlier release's gaps. They are the last
            rows, with keys from −1 down.
        last_key, grouped: the highest key, and the number of rows that were grouped.
    """

    corpus: Corpus
    seed: int
    is_first_run: bool
    memory: dict[str, Any]
    keys: Ints
    people: Ints
    texts: list[str]
    quotes: list[str]
    vectors: Floats
    odds: Floats
    need_ids: Ints
    documents: Ints
    scores: Floats
    passages: Ints
    evidence: list[str]
    new_in: Ints
    links: Ints

    @property
    def edition(self) -> int:
        return len(self.memory["editions"]) - 1

    @cached_property
    def row_of_key(self) -> dict[int | None, int]:
        return {key: row for row, key in enumerate(self.keys.tolist())}

    @cached_property
    def is_ticket(self) -> Bools:
        """Whether a row is a ticket with words, in a language that the encoder knows."""
        return (self.keys >= 0) & ~np.isnan(self.odds)

    def count_people(self, rows: Ints) -> int:
        return len(set(self.people[rows[self.keys[rows] >= 0]].tolist()))

    def one_each(self, rows: Ints) -> Ints:
        """One of these rows for each person, chosen and ordered by text rather than by position."""
        ordered = np.array(sorted(rows.tolist(), key=self.texts.__getitem__), int)
        return ordered[np.sort(np.unique(self.people[ordered], return_index=True)[1])]

    def pack(self) -> Saved:
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        data = {name: own.pop(name) for name in ("seed", "is_first_run", "memory")}
        arrays = dict(own.pop("corpus").arrays)
        for name in _STRINGS:
            arrays |= pack_strings(name, own.pop(name))
        return Saved("Inbox", data, arrays | own)

    @classmethod
    def unpack(cls, saved: Saved) -> Self:
        own: dict[str, Any] = {name: list(PackedStrings(name, saved.arrays)) for name in _STRINGS}
        own |= {name: array for name, array in saved.arrays.items() if "." not in name}
        return cls(corpus=Corpus(saved.arrays), **saved.data, **own)


def search_documents(corpus: Corpus, words: str, language: str) -> list[dict[str, Any]]:
    """The best passage of each of the best documents, by BM25: doc_id, title, passage, location."""
    lexical = _lexical_index(corpus, language)
    [scores] = (lexical.prepare([words]).terms @ lexical.terms).toarray()
    best: dict[int, int] = {}
    for passage in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)].tolist():
        best.setdefault(int(corpus.owners[passage]), passage)
    return list(map(corpus.cite, [*best.values()][:_FOUND]))


@lru_cache(1)
def _lexical_index(corpus: Corpus, language: str) -> LexicalIndex:
    return LexicalIndex.build(corpus, analyzer(language), seed=0)

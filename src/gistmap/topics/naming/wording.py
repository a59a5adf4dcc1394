"""Count the words and phrases of each cluster: the raw material of names."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.numerics import Bools, Ints, group_members, group_sums, largest
from gistmap.text.words import Analyzer
from gistmap.topics.naming.grammar import Kind, Phrase, find_phrases
from gistmap.topics.naming.ngrams import WordStream, find_ngrams
from gistmap.topics.naming.tagging import tag_texts

_PHRASES_A_CLUSTER = 60
_FEW_TEXTS = 50
_SMALL_CLUSTER = 10
# Tagging is slow, and a text's opening mostly says what it is about.
_TAGGED_OF_A_TEXT = 500
_TAGGED_IN_ALL = 300_000
_LEAST_WHOLE = 0.15


@dataclass(frozen=True)
class Wording:
    """`counts[c, e]` of cluster c's distinct texts hold `entries[e]`, spelt as most texts do.

    `kinds` holds each entry's `Kind`. English has whole phrases; other languages, and models of
    format 1, have n-grams.
    """

    entries: list[str]
    kinds: Ints
    counts: sparse.csr_array

    def plus(self, other: Self) -> Self:
        """The sum of both counts. `other` has the same clusters, and maybe more after them."""
        numbers: dict[tuple[str, int], int] = {}
        own, columns = (
            np.array([numbers.setdefault(key, len(numbers)) for key in each.keys], int)
            for each in (self, other)
        )
        old, new = self.counts.tocoo(), other.counts.tocoo()
        cells = np.r_[old.row, new.row], np.r_[own[old.col], columns[new.col]]
        counts = sparse.csr_array((np.r_[old.data, new.data], cells), (new.shape[0], len(numbers)))
        kinds = np.array([kind for _, kind in numbers], np.int8)
        return type(self)([entry for entry, _ in numbers], kinds, counts)

    @property
    def is_word(self) -> Bools:
        return self.kinds == Kind.WORD

    @property
    def keys(self) -> list[tuple[str, int]]:
        return list(zip(self.entries, self.kinds.tolist(), strict=True))

    def pack(self) -> Arrays:
        parts = {f"wording.{name}": getattr(self.counts, name) for name in _CSR_PARTS}
        return {**parts, "wording.kinds": self.kinds, **pack_strings("wording", self.entries)}

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        entries = list(PackedStrings("wording", arrays))
        data, indices, starts = (np.array(arrays[f"wording.{name}"]) for name in _CSR_PARTS)
        counts = sparse.csr_array((data, indices, starts), (len(starts) - 1, len(entries)))
        counts.check_format()
        kinds = arrays["wording.kinds" if "wording.kinds" in arrays else "wording.is_word"]
        return cls(entries, np.array(kinds, np.int8), counts)


_CSR_PARTS = ("data", "indices", "indptr")


def count_wording(texts: Sequence[str], clusters: Ints, count: int, analyzer: Analyzer) -> Wording:
    """Count each cluster's words, and its commonest phrases. Cluster -1 isn't counted."""
    stream = WordStream(texts, analyzer)
    words, holders = stream.content_words()
    if analyzer.language == "en":
        phrases, kinds, counts = _count_whole_phrases(texts, clusters, count)
    else:
        phrases, counts = _count_ngrams(stream, clusters, count)
        kinds = [Kind.N_GRAM] * len(phrases)
    return Wording(
        words + phrases,
        np.array([Kind.WORD] * len(words) + kinds, np.int8),
        sparse.csr_array(
            sparse.hstack([group_sums(holders, clusters, count), counts]), dtype=np.int32
        ),
    )


def _count_ngrams(
    stream: WordStream, clusters: Ints, count: int
) -> tuple[list[str], sparse.csr_array]:
    holders, spans = find_ngrams(stream)
    counts = sparse.csr_array(group_sums(holders, clusters, count))
    kept = _commonest(counts, np.full(count, stream.text_count <= _FEW_TEXTS))
    return [stream.spelt(*span) for span in spans[kept].tolist()], counts[:, kept]


def _count_whole_phrases(
    texts: Sequence[str], clusters: Ints, count: int
) -> tuple[list[str], list[Kind], sparse.csr_array]:
    """Count in an even sample of each cluster, and scale the counts up."""
    step = 1 + sum(min(len(text), _TAGGED_OF_A_TEXT) for text in texts) // _TAGGED_IN_ALL
    members = group_members(clusters, count)
    rows = np.concatenate([each[::step] for each in members])
    numbers: dict[tuple[Kind, tuple[str, ...]], int] = {}
    uses: Counter[Phrase] = Counter()
    columns: list[int] = []
    starts = [0]
    for tagged in tag_texts([_opening(texts[row]) for row in rows]):
        found = list(find_phrases(tagged))
        uses.update(found)
        columns += {numbers.setdefault(phrase[:2], len(numbers)) for phrase in found}
        starts.append(len(columns))
    holders = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(numbers)))
    counts = sparse.csr_array(group_sums(holders, clusters[rows], count))
    sizes = np.array(list(map(len, members)))
    kept = _commonest(counts, (sizes <= _SMALL_CLUSTER * step) | (len(texts) <= _FEW_TEXTS))
    scales = sizes / np.maximum(np.bincount(clusters[rows], minlength=count), 1)
    scaled = np.round(counts.data * np.repeat(scales, np.diff(counts.indptr)))
    # A phrase seen once may be all there is of it.
    counts.data = np.where(counts.sum(axis=0)[counts.indices] > 1, scaled, 1)
    usual = _usual_wordings(uses)
    meanings = list(numbers)
    kept = kept[[meanings[each] in usual for each in kept.tolist()]]
    shown = [usual[meanings[each]] for each in kept.tolist()]
    return [each.text for each in shown], [each.kind for each in shown], counts[:, kept]


def _usual_wordings(uses: Counter[Phrase]) -> dict[tuple[Kind, tuple[str, ...]], Phrase]:
    """Each meaning's commonest wording. "size mattress" has none, as it hardly stands alone."""
    usual, surplus = {}, defaultdict[object, float](float)
    for phrase in sorted(uses, key=lambda each: uses[each] * _preference(each)):
        count = uses[phrase]
        surplus[phrase[:2]] += count * ((not phrase.is_part) - _LEAST_WHOLE)
        if not phrase.is_part:
            usual[phrase[:2]] = phrase
    return {meaning: phrase for meaning, phrase in usual.items() if surplus[meaning] > 0}


def _preference(phrase: Phrase) -> int:
    """A heading says "exchange rates" or "placing an order" if a fair share of the texts do."""
    if phrase.kind == Kind.NOUN_PHRASE:
        return 3 if phrase.text.endswith("s") else 1
    if phrase.kind == Kind.CLAUSE:
        return 3 if "s not " in phrase.text else 1
    has_article = " a " in phrase.text or " an " in phrase.text
    return 3 if phrase.kind == Kind.VERB_PHRASE and has_article else 1


def _opening(text: str) -> str:
    return text if len(text) <= _TAGGED_OF_A_TEXT else text[:_TAGGED_OF_A_TEXT].rpartition(" ")[0]


def _commonest(counts: sparse.csr_array, is_small: Bools) -> Ints:
    """The columns that are among some cluster's commonest.

    A phrase must repeat, but among few texts none does, and any is a better name than none.
    """
    overall = counts.sum(axis=0)[counts.indices]
    allowed = (overall > 1) | np.repeat(is_small, np.diff(counts.indptr))
    merit = (counts.data + 0.001 * np.minimum(overall, 99)) * allowed
    chosen = np.concatenate(
        [
            start + largest(merit[start:end], _PHRASES_A_CLUSTER)
            for start, end in pairwise(counts.indptr)
        ]
    )
    return np.unique(counts.indices[chosen[merit[chosen] > 0]])

"""Count the words and phrases of each cluster: the raw material of names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap.files.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import Bools, Ints, group_sums, largest
from gistmap.text.words import Analyzer, is_unspaced, words

# Phrases don't cross punctuation, and a mention is nobody's subject.
_BREAK = re.compile(
    r"[.,;:!?]+(?:\s|$)|(?<!\w)@\w*|[\n()\[\]\"“”…|，。：；！？、《》（）]| - |#(?=\w)"
)
_LONGEST_PHRASE = 5
_MOST_TERMS = 3
_PHRASES_A_CLUSTER = 60
_NEGATIONS = ("not", "no", "never", "cannot", "cant", "wont", "nicht", "kein", "keine", "pas", "不")
_PARTICLES = ("up", "in", "out", "off", "down")
# These join two thoughts, or start a new one, so no name runs across them.
_JOINERS = "and but or if so because when while that which who what why how where please then as"
_SUBJECTS = "i i'm i've i'd we you it it's there"
_CONNECTIVES = frozenset(f"{_JOINERS} {_SUBJECTS}".split())


@dataclass(frozen=True)
class Wording:
    """`counts[c, e]` of cluster c's distinct texts hold `entries[e]`, spelt as most texts do.

    The entries that `is_word` marks are single words, and the others phrases.
    """

    entries: list[str]
    is_word: Bools
    counts: sparse.csr_array

    def plus(self, other: Self) -> Self:
        """The sum of both counts. `other` has the same clusters, and maybe more after them."""
        numbers = {entry: number for number, entry in enumerate(self.entries)}
        columns = np.array([numbers.setdefault(each, len(numbers)) for each in other.entries], int)
        is_word = np.zeros(len(numbers), bool)
        is_word[columns], is_word[: len(self.entries)] = other.is_word, self.is_word
        old, new = self.counts.tocoo(), other.counts.tocoo()
        cells = np.r_[old.row, new.row], np.r_[old.col, columns[new.col]]
        counts = sparse.csr_array((np.r_[old.data, new.data], cells), (new.shape[0], len(numbers)))
        return type(self)(list(numbers), is_word, counts)

    def pack(self) -> Arrays:
        parts = {f"wording.{name}": getattr(self.counts, name) for name in _CSR_PARTS}
        return {**parts, "wording.is_word": self.is_word, **pack_strings("wording", self.entries)}

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        entries = list(PackedStrings("wording", arrays))
        data, indices, starts = (np.array(arrays[f"wording.{name}"]) for name in _CSR_PARTS)
        counts = sparse.csr_array((data, indices, starts), (len(starts) - 1, len(entries)))
        counts.check_format()
        return cls(entries, np.array(arrays["wording.is_word"]), counts)


_CSR_PARTS = ("data", "indices", "indptr")


def count_wording(texts: Sequence[str], clusters: Ints, count: int, analyzer: Analyzer) -> Wording:
    """Count each cluster's words, and its commonest phrases of two or three terms."""
    stream = _Stream(texts, analyzer)
    content = np.flatnonzero(stream.terms[stream.ids] > 0)
    used, columns = np.unique(stream.ids[content], return_inverse=True)
    word_counts = group_sums(stream.holders(content, columns, len(used)), clusters, count)
    phrases, phrase_counts = _count_phrases(stream, clusters, count)
    return Wording(
        [stream.spellings[each] for each in used] + phrases,
        np.arange(len(used) + len(phrases)) < len(used),
        sparse.csr_array(sparse.hstack([word_counts, phrase_counts]), dtype=np.int32),
    )


class _Stream:
    """All the texts' words in a row, as numbers. Word 0 stands for punctuation."""

    def __init__(self, texts: Sequence[str], analyzer: Analyzer) -> None:
        forms: dict[str, int] = defaultdict(lambda: len(forms), {"": 0})
        by_text = [
            [forms[word] for piece in _BREAK.split(text) for word in (*words(piece), "")]
            for text in texts
        ]
        self._forms = np.fromiter(chain.from_iterable(by_text), np.int64)
        self._written = list(forms)
        numbers: dict[str, int] = {}
        of_form = np.array(
            [numbers.setdefault(analyzer.fold(word), len(numbers)) for word in forms]
        )
        self.ids = of_form[self._forms]
        self.text = np.repeat(np.arange(len(texts)), list(map(len, by_text)))
        self.text_count = len(texts)
        self.folded = list(numbers)
        # Lower case wins unless it is rare, since any word can start a sentence or be shouted.
        inside = np.bincount(self._forms[1:][self._forms[:-1] > 0], minlength=len(forms))
        inside *= [5 if word.islower() else 1 for word in forms]
        self.spellings = self.folded.copy()
        for form in np.argsort(inside, kind="stable").tolist():
            if inside[form] or not self._written[form].istitle():
                self.spellings[of_form[form]] = self._written[form]
        stems = {"": 0}
        self.terms = np.array(
            [stems.setdefault(_naming_term(word, analyzer), len(stems)) for word in self.folded]
        )

    def marks(self, chosen: Any) -> Bools:
        """Which positions hold a word for which `chosen` is true."""
        return np.array(list(map(chosen, self.folded)), bool)[self.ids]

    def holders(self, positions: Ints, columns: Ints, width: int) -> sparse.csr_array:
        """A texts × columns matrix with a 1 wherever a text holds that column's entry."""
        cells = self.text[positions], columns
        matrix = sparse.csr_array(
            (np.ones(len(columns), np.int32), cells), (self.text_count, width)
        )
        matrix.data[:] = 1
        return matrix

    def spelt(self, start: int, end: int) -> str:
        if self.folded[self.ids[start - 1]] == "how":
            start -= 1
        found = [self.spellings[each] for each in self.ids[start:end]]
        as_written = [self._written[each] for each in self._forms[start:end]]
        # "new" is mostly in lower case, but not in "New York".
        if found[-1].istitle() and all(map(str.istitle, as_written)):
            found = as_written
        return ("" if all(map(is_unspaced, found)) else " ").join(found)


def _naming_term(word: str, analyzer: Analyzer) -> str:
    """Amounts and years name no topic, though codes such as 404 and E1042 can."""
    number = word.replace(",", "").replace(".", "")
    if number.isdigit() and (number != word or len(word) != 3 or word.endswith("00")):
        return ""
    return analyzer.term(word)


def _count_phrases(stream: _Stream, clusters: Ints, count: int) -> tuple[list[str], Any]:
    starts, ends, meanings, wordings = _find_phrases(stream)
    _, columns = np.unique(meanings, return_inverse=True)
    holders = stream.holders(starts, columns, columns.max(initial=-1) + 1)
    counts = sparse.csr_array(group_sums(holders, clusters, count))
    overall = counts.sum(axis=0)
    # Among few texts no phrase repeats, and any is a better name than none.
    floor = 2 if stream.text_count > 50 else 1
    merit = (counts.data + 0.001 * np.minimum(overall, 99)[counts.indices]) * (
        overall[counts.indices] >= floor
    )
    chosen = np.concatenate(
        [
            start + largest(merit[start:end], _PHRASES_A_CLUSTER)
            for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True)
        ]
    )
    kept = np.unique(counts.indices[chosen[merit[chosen] > 0]])
    # Each meaning is shown in its commonest wording, and in its shortest among equals.
    _, firsts, uses = np.unique(wordings, return_index=True, return_counts=True)
    firsts = firsts[np.lexsort((starts[firsts] - ends[firsts], uses))]
    shown = np.zeros(len(overall), int)
    shown[columns[firsts]] = firsts
    return [stream.spelt(starts[each], ends[each]) for each in shown[kept]], counts[:, kept]


def _find_phrases(stream: _Stream) -> tuple[Ints, Ints, Ints, Ints]:
    """Runs from one term to another: starts, ends, and hashes of their terms and of their words.

    A negation counts among the terms' hash, so "card not working" isn't "card is working".
    """
    ids, terms = stream.ids, stream.terms[stream.ids]
    stops = (ids == 0) | stream.marks(_CONNECTIVES.__contains__)
    negations = stream.marks(lambda word: word in _NEGATIONS or word.endswith("n't"))
    particles = _attached_particles(stream)
    starts = np.flatnonzero(terms > 0)
    meanings, wordings, found = terms[starts], ids[starts], np.ones(len(starts), int)
    runs = []
    for length in range(2, _LONGEST_PHRASE + 1):
        last = starts + length - 1
        found = found + (terms[last] > 0)
        meanings = np.where(terms[last] > 0, meanings * 1_000_003 + terms[last], meanings)
        meanings = np.where(negations[last] | particles[last], meanings * 31 - 1, meanings)
        wordings = wordings * 1_000_003 + ids[last]
        going = ~stops[last] & (found <= _MOST_TERMS)
        starts, last, meanings, wordings, found = (
            each[going] for each in (starts, last, meanings, wordings, found)
        )
        whole = ((terms[last] > 0) & ~particles[last + 1]) | particles[last]
        runs.append([each[whole] for each in (starts, last + 1, meanings, wordings)])
    starts, ends, meanings, wordings = map(np.concatenate, zip(*runs, strict=True))
    return starts, ends, meanings, wordings


def _attached_particles(stream: _Stream) -> Bools:
    """Where a word such as "up" belongs to the term before it, as in "top up" or "log in"."""
    terms = stream.terms[stream.ids]
    attached = np.zeros(len(terms), bool)
    uses = np.bincount(terms)
    for particle in _PARTICLES:
        positions = np.flatnonzero(stream.marks(particle.__eq__)[1:] & (terms[:-1] > 0)) + 1
        before = terms[positions - 1]
        together = np.bincount(before, minlength=len(uses))[before]
        attached[positions] = (together >= 3) & (together >= 0.5 * uses[before])
    return attached

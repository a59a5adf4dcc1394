"""Find the words and n-grams of texts in any language."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from gistmap.numerics import Bools, Ints
from gistmap.text.words import Analyzer, is_unspaced, words

# Phrases don't cross punctuation, and a mention is nobody's subject.
_BREAK = re.compile(
    r"[.,;:!?]+(?:\s|$)|(?<!\w)@\w*|[\n()\[\]\"“”…|，。：；！？、《》（）]| - |#(?=\w)"
)
_LONGEST_PHRASE = 5
_MOST_TERMS = 3
_NEGATIONS = ("not", "no", "never", "cannot", "cant", "wont", "nicht", "kein", "keine", "pas", "不")
_PARTICLES = ("up", "in", "out", "off", "down")
# These join two thoughts, or start a new one, so no name runs across them.
_JOINERS = "and but or if so because when while that which who what why how where please then as"
_SUBJECTS = "i i'm i've i'd we you it it's there"
_CONNECTIVES = frozenset(f"{_JOINERS} {_SUBJECTS}".split())


class WordStream:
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

    def content_words(self) -> tuple[list[str], sparse.csr_array]:
        """The words that aren't stop words, and which texts hold them."""
        content = np.flatnonzero(self.terms[self.ids] > 0)
        used, columns = np.unique(self.ids[content], return_inverse=True)
        return [self.spellings[each] for each in used], self.holders(content, columns, len(used))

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


def find_ngrams(stream: WordStream) -> tuple[sparse.csr_array, Ints]:
    """Which texts hold which runs of two or three terms, and a start and an end for each run."""
    starts, ends, meanings, wordings = _find_runs(stream)
    _, columns = np.unique(meanings, return_inverse=True)
    holders = stream.holders(starts, columns, columns.max(initial=-1) + 1)
    # Each meaning is shown in its commonest wording, and in its shortest among equals.
    _, firsts, uses = np.unique(wordings, return_index=True, return_counts=True)
    firsts = firsts[np.lexsort((starts[firsts] - ends[firsts], uses))]
    shown = np.zeros(holders.shape[1], int)
    shown[columns[firsts]] = firsts
    return holders, np.c_[starts[shown], ends[shown]]


def _find_runs(stream: WordStream) -> tuple[Ints, Ints, Ints, Ints]:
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


def _attached_particles(stream: WordStream) -> Bools:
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

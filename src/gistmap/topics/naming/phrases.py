"""Measure how well words and phrases describe a group of clusters, by the counts alone."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, group_members, group_sums, largest
from gistmap.text.words import Analyzer, is_unspaced
from gistmap.topics.naming.grammar import Kind
from gistmap.topics.naming.lexicon import BLAME, PRAISE
from gistmap.topics.naming.wording import Wording

WORD_COUNT = 15
_CANDIDATES = 80
_SHORTLIST = 5
# An n-gram names a group only if this share of its texts hold it. In a broad group, where even the
# leading word is rare, an n-gram more likely speaks for one corner, and a list of words is fairer.
_LEAST_SUPPORT = 0.035
_LEAST_SUPPORT_IF_BROAD = 0.1
_BROAD_BELOW = 0.25
# A phrase that is this often part of one longer phrase is a fragment of it.
_FRAGMENT = 0.7
# A name may praise if this share of the texts do, and nearly none blame; and the reverse.
_LEAST_TONE = 0.6
_PUREST_TONE = 0.9


class Candidate(NamedTuple):
    """A possible name.

    support: the share of the group's texts that hold it.
    coverage: the share that hold its rarest term.
    overlap: how well its terms match the group's salient ones, up to 1.
    """

    text: str
    kind: Kind
    terms: frozenset[str] = frozenset()
    support: float = 0
    coverage: float = 0
    overlap: float = 0


class TermIndex:
    """A `Wording` by term. `sizes` are the clusters' numbers of distinct texts."""

    def __init__(self, wording: Wording, sizes: Ints, analyzer: Analyzer) -> None:
        self.wording, self.sizes = wording, sizes
        words = np.flatnonzero(wording.is_word)
        self.numbers: dict[str, int] = {}
        terms = [analyzer.term(wording.entries[each]) for each in words]
        of_word = np.array([self.numbers.setdefault(t, len(self.numbers)) for t in terms], int)
        self.forms = [words[each] for each in group_members(of_word, len(self.numbers))]
        self.term_counts = sparse.csr_array(group_sums(wording.counts[:, words].T, of_word).T)
        self.overall = self.term_counts.sum(axis=0)
        # A lone Chinese character or an emoji rarely says enough.
        self.clarity = np.array([0.35 if len(term) == 1 else 1 for term in self.numbers])
        self.terms_in = cache(lambda text: frozenset(self.numbers.keys() & analyzer.terms(text)))


class Profile:
    """What a group of clusters talks about."""

    def __init__(self, vocabulary: TermIndex, members: Ints) -> None:
        self._vocabulary, self._entries = vocabulary, vocabulary.wording.entries
        self.size = max(1, int(vocabulary.sizes[members].sum()))
        self._held, self._support = _summed(vocabulary.wording.counts, members, self.size)
        terms, shares = _summed(vocabulary.term_counts, members, self.size)
        others = vocabulary.sizes.sum() - self.size
        outside = (vocabulary.overall[terms] - shares * self.size + 1) / (others + 20)
        shares = np.minimum(shares, 1)
        # A term's share of the texts, times the log of how much commoner it is than outside.
        salience = shares * np.maximum(np.log(shares / (outside + 0.002)), 0.05)
        salience *= vocabulary.clarity[terms]
        self._leading = terms[largest(salience, WORD_COUNT)].tolist()
        self._shares = dict(zip(terms.tolist(), shares.tolist(), strict=True))
        own = shares * self.size / vocabulary.overall[terms]
        self._own = dict(zip(terms.tolist(), own.tolist(), strict=True))
        weights = np.sqrt(salience / salience.max(initial=1e-9))
        self._weights = dict(zip(terms.tolist(), weights.tolist(), strict=True))
        self._support_of = dict(zip(self._held.tolist(), self._support.tolist(), strict=True))

    @property
    def words(self) -> list[str]:
        """The most salient terms, each as it is most often written."""
        return [self._entries[self._usual_form(term)] for term in self._leading]

    def whole_phrases(self) -> list[Candidate]:
        """The commonest whole phrases that are fair in tone, and aren't part of a longer one."""
        tones = {each.text: each.support for each in self._commonest(Kind.TONE)}
        least = max(_LEAST_TONE, _PUREST_TONE * sum(tones.values()))
        unfair = [
            words
            for tone, words in (("praise", PRAISE), ("blame", BLAME))
            if tones.get(tone, 0) < least
        ]
        nouns = self._commonest(Kind.NOUN_PHRASE)
        others = self._commonest(Kind.LINKED, Kind.VERB_PHRASE, Kind.CLAUSE, Kind.SENTENCE)
        return [
            each
            for each in (*_without_fragments(nouns), *others)
            if each.terms and all(words.isdisjoint(each.text.lower().split()) for words in unfair)
        ]

    def n_grams(self) -> list[Candidate]:
        """N-grams that are common in the group and made of its salient terms, best first.

        Each one's `overlap` is its merit as a share of the best's.
        """
        if not self._leading:
            return []
        leading = self._support_of[self._usual_form(self._leading[0])]
        least = _LEAST_SUPPORT_IF_BROAD if leading < _BROAD_BELOW else _LEAST_SUPPORT
        common = [each for each in self._commonest(Kind.N_GRAM) if each.support >= least]
        ranked = []
        for each in _without_fragments(common):
            merit = sum(weight - 0.2 for weight in self._weights_of(each.terms))
            padding = max(0, each.text.count(" ") + 1 - len(each.terms))
            ranked.append((merit * each.support**0.25 * 0.93**padding, each))
        ranked.sort(key=lambda pair: (pair[0], pair[1].text), reverse=True)
        return [
            each._replace(overlap=merit / ranked[0][0])
            for merit, each in ranked[:_SHORTLIST]
            if merit >= 0.3 * leading**0.25
        ]

    def word_lists(self) -> list[str]:
        """The first two words with each other one. "top" is shown as "top up" where it is that."""
        usual = {
            self._vocabulary.numbers[min(each.terms)]: each
            for each in self._commonest(Kind.N_GRAM)[::-1]
            if len(each.terms) == 1
        }
        spelt = []
        for term in self._leading:
            word = self._usual_form(term)
            is_usual = term in usual and usual[term].support > 0.6 * self._support_of[word]
            spelt.append(usual[term].text if is_usual else self._entries[word])
        spelt = [each for each in spelt if len(each) > 1] or spelt
        lists = [[*spelt[:2], last] for last in spelt[2:]] or [spelt]
        return [
            ("、" if all(map(is_unspaced, each)) else ", ").join(each) for each in lists if each
        ]

    def ownership(self, term: str) -> float:
        """Of all the texts that hold a term, the share that are in this group."""
        return self._own.get(self._vocabulary.numbers[term], 0)

    def _overlap(self, terms: frozenset[str]) -> float:
        """Salient terms add to it, with diminishing returns, and others take from it."""
        weights = self._weights_of(terms)
        return (sum(weights) - 0.25 * len(weights)) / max(1, len(weights)) ** 0.5

    def _weights_of(self, terms: frozenset[str]) -> list[float]:
        # Sorted, so that a sum's rounding doesn't depend on the strings' hashes.
        return sorted(self._weights.get(self._vocabulary.numbers[term], 0) for term in terms)

    def _usual_form(self, term: int) -> int:
        return max(self._vocabulary.forms[term].tolist(), key=lambda e: self._support_of.get(e, 0))

    def _commonest(self, *kinds: Kind) -> list[Candidate]:
        vocabulary = self._vocabulary
        fitting = np.flatnonzero(np.isin(vocabulary.wording.kinds[self._held], kinds))
        found = []
        for entry in self._held[fitting[largest(self._support[fitting], _CANDIDATES)]].tolist():
            text, kind = self._entries[entry], Kind(vocabulary.wording.kinds[entry])
            terms, support = vocabulary.terms_in(text), self._support_of[entry]
            shares = (self._shares.get(vocabulary.numbers[term], 0) for term in terms)
            coverage = max(support, min(shares, default=0))
            found.append(Candidate(text, kind, terms, support, coverage, self._overlap(terms)))
        return found


def _summed(counts: sparse.csr_array, rows: Ints, size: int) -> tuple[Ints, Floats]:
    """The columns that these rows use, and their sums over `size`."""
    part = counts[rows]
    columns, places = np.unique(part.indices, return_inverse=True)
    return columns, np.bincount(places, part.data, len(columns)) / size


def _without_fragments(commonest_first: list[Candidate]) -> list[Candidate]:
    """Drop "side" where it is mostly the start of "side effects"."""

    def is_fragment(part: Candidate) -> bool:
        for whole in commonest_first:
            if whole.support < _FRAGMENT * part.support:
                break
            if part.terms < whole.terms or (
                part.kind == Kind.N_GRAM and part.text in whole.text != part.text
            ):
                return True
        return False

    return [each for each in commonest_first if not is_fragment(each)]

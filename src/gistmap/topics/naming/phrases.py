"""Measure how well words and phrases describe a group of clusters, by the counts alone."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Ints, group_members, group_sums, largest
from gistmap.text.stopwords import is_english_word
from gistmap.text.words import Analyzer
from gistmap.topics.naming.grammar import Kind
from gistmap.topics.naming.lexicon import BLAME, PRAISE
from gistmap.topics.naming.wording import Wording

WORD_COUNT = 15
_CANDIDATES = 80
# A phrase that is this often part of one longer phrase is a fragment of it.
_FRAGMENT = 0.7
# A name may praise if this share of the texts do, and nearly none blame; and the reverse.
_LEAST_TONE = 0.6
_PUREST_TONE = 0.9


class Candidate(NamedTuple):
    """A possible name.

    terms: its terms' numbers.
    support: the share of the group's texts that hold it.
    coverage: the share that hold its rarest term.
    overlap: how well its terms match the group's salient ones, up to 1.
    """

    text: str
    kind: Kind
    terms: frozenset[int]
    support: float
    coverage: float
    overlap: float = 0


class TermIndex:
    """A `Wording` by term. `sizes` are the clusters' numbers of distinct texts."""

    def __init__(self, wording: Wording, sizes: Ints, analyzer: Analyzer) -> None:
        self.wording, self.sizes, self.analyzer = wording, sizes, analyzer
        words = np.flatnonzero(wording.kinds == Kind.WORD)
        numbers: dict[str, int] = {}
        terms = [analyzer.term(wording.entries[each]) for each in words]
        of_word = np.array([numbers.setdefault(term, len(numbers)) for term in terms], int)
        self.forms = [words[each] for each in group_members(of_word, len(numbers))]
        self.term_counts = sparse.csr_array(group_sums(wording.counts[:, words].T, of_word).T)
        self.overall = self.term_counts.sum(axis=0)
        # A lone Chinese character or an emoji rarely says enough.
        self.clarity = np.array([0.35 if len(term) == 1 else 1 for term in numbers])
        self.terms_in = cache(
            lambda text: frozenset(numbers[t] for t in analyzer.terms(text) if t in numbers)
        )


class Profile:
    """What a group of clusters talks about.

    `words` are its most salient terms, each as it is most often written. `ownership` has, of all
    the texts that hold a term, the share that are in this group.
    """

    def __init__(self, vocabulary: TermIndex, members: Ints) -> None:
        self._vocabulary, entries = vocabulary, vocabulary.wording.entries
        self.size = max(1, int(vocabulary.sizes[members].sum()))
        self._support = vocabulary.wording.counts[members].sum(axis=0) / self.size
        counts, overall = vocabulary.term_counts[members].sum(axis=0), vocabulary.overall
        self._shares = shares = np.minimum(counts / self.size, 1)
        self.ownership = counts / np.maximum(overall, 1)
        outside = (overall - counts + 1) / (vocabulary.sizes.sum() - self.size + 20)
        # A term's share of the texts, times the log of how much commoner it is than outside.
        lift = np.log(np.maximum(shares, 1e-9) / (outside + 0.002))
        salience = shares * np.maximum(lift, 0.05) * vocabulary.clarity
        self._weights = np.sqrt(salience / salience.max(initial=1e-9))

        def usual_form(term: int) -> str:
            return entries[max(vocabulary.forms[term], key=self._support.__getitem__)]

        # A word that one text alone has may be its writer's name, or a secret.
        is_common = overall > 1
        if self.size == 1:
            for term in np.flatnonzero(counts).tolist():
                is_common[term] |= is_english_word(usual_form(term).lower())
        self._is_common, self._is_shared = is_common, counts > 1
        leading = largest(salience * is_common, min(WORD_COUNT, np.sum(is_common & (counts > 0))))
        self.words = list(map(usual_form, leading))

    def may_name(self, text: str) -> bool:
        """Whether none of its words is one text's alone."""
        return all(self._is_common[term] for term in self._vocabulary.terms_in(text))

    def phrases(self) -> list[Candidate]:
        """The commonest phrases that are fair in tone, and aren't part of a longer one.

        If two of the group's texts use all the words of some, only those count.
        """
        tones = {each.text: each.support for each in self._commonest(Kind.TONE)}
        least = max(_LEAST_TONE, _PUREST_TONE * sum(tones.values()))
        fair = {"", *(tone for tone, support in tones.items() if support >= least)}

        def usable(*kinds: Kind) -> list[Candidate]:
            found = (each for each in self._commonest(*kinds) if tone_of(each.text) in fair)
            return [each for each in found if each.terms and self.may_name(each.text)]

        nouns = usable(Kind.NOUN_PHRASE)
        # "side" is mostly the start of "side effects".
        whole = [
            part
            for part in nouns
            if not any(
                e.support >= _FRAGMENT * part.support and part.terms < e.terms for e in nouns
            )
        ]
        whole += usable(Kind.LINKED, Kind.VERB_PHRASE, Kind.CLAUSE, Kind.SENTENCE)
        return [each for each in whole if self._is_shared[list(each.terms)].all()] or whole

    def _commonest(self, *kinds: Kind) -> list[Candidate]:
        wording, found = self._vocabulary.wording, []
        fitting = np.flatnonzero(np.isin(wording.kinds, kinds) & (self._support > 0))
        for entry in fitting[largest(self._support[fitting], _CANDIDATES)].tolist():
            text, support = wording.entries[entry], self._support[entry]
            terms = self._vocabulary.terms_in(text)
            coverage = max(support, min((self._shares[term] for term in terms), default=0))
            # Salient terms add to the overlap, with diminishing returns, and others take from it.
            overlap = sum(self._weights[term] - 0.25 for term in terms) / max(1, len(terms)) ** 0.5
            kind = Kind(wording.kinds[entry])
            found.append(Candidate(text, kind, terms, support, coverage, overlap))
        return found


def tone_of(phrase: str) -> str:
    """Whether a phrase is of "praise", "blame" or neither. "staff not helpful" blames."""
    words = phrase.lower().split()
    if BLAME.isdisjoint(words) and PRAISE.isdisjoint(words):
        return ""
    return "praise" if BLAME.isdisjoint(words) and "not" not in words else "blame"

"""Choose a group of clusters' words, and a phrase to name it by."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, group_sums, largest
from gistmap.text.words import Analyzer, is_unspaced
from gistmap.topics.naming.wording import Wording

WORD_COUNT = 15
_CANDIDATES = 80
_SHORTLIST = 5
# A phrase names a group only if this share of its texts hold it. In a broad group, where even the
# leading word is rare, a phrase more likely speaks for one corner, and a list of words is fairer.
_LEAST_SUPPORT = 0.035
_LEAST_SUPPORT_IF_BROAD = 0.1
_BROAD_BELOW = 0.25


class Name(NamedTuple):
    """A possible name. `merit` runs from 0 to 1, by the word counts alone."""

    text: str
    merit: float


class Namer:
    def __init__(self, wording: Wording, sizes: Ints, analyzer: Analyzer) -> None:
        self._counts, self._sizes = wording.counts, sizes
        self._entries = wording.entries
        self._words = np.flatnonzero(wording.is_word)
        self._phrases = np.flatnonzero(~wording.is_word)
        self._numbers: dict[str, int] = {}
        self._word_terms = np.array(
            [
                self._numbers.setdefault(analyzer.term(wording.entries[each]), len(self._numbers))
                for each in self._words
            ],
            int,
        )
        self._term_counts = sparse.csr_array(
            group_sums(wording.counts[:, self._words].T, self._word_terms).T
        )
        self._overall = self._term_counts.sum(axis=0)
        self._terms_in = cache(lambda entry: self._find_terms(entry, analyzer))
        # A lone Chinese character or an emoji rarely says enough.
        self._clarity = np.array([0.35 if len(term) == 1 else 1 for term in self._numbers])

    def describe(self, members: Ints) -> tuple[list[str], list[Name], list[str]]:
        """The group's words as written, the phrases that could name it, and lists that could."""
        texts = max(1, int(self._sizes[members].sum()))
        support = self._counts[members].sum(axis=0) / texts
        salience = self._salience(members, texts)
        words = self._top_words(salience, support)
        if not words:
            return [], [], []
        common = self._phrases[largest(support[self._phrases], _CANDIDATES)]
        return (
            [self._entries[each] for each in words],
            self._phrase_names(common, salience, support, words[0]),
            self._list_names(common, support, words),
        )

    def _salience(self, members: Ints, texts: int) -> Floats:
        """Each term's share of the texts, times the log of how much commoner it is than outside."""
        inside = self._term_counts[members].sum(axis=0)
        others = self._sizes.sum() - texts
        share = np.minimum(inside / texts, 1)
        outside = (self._overall - inside + 1) / (others + 20)
        salience = share * np.maximum(np.log(np.maximum(share, 1e-9) / (outside + 0.002)), 0.05)
        return salience * self._clarity

    def _top_words(self, salience: Floats, support: Floats) -> list[int]:
        words = []
        for term in largest(salience, WORD_COUNT):
            if salience[term] > 0:
                forms = self._words[self._word_terms == term]
                words.append(int(forms[support[forms].argmax()]))
        return words

    def _phrase_names(
        self, common: Ints, salience: Floats, support: Floats, leading: int
    ) -> list[Name]:
        """Phrases that are common in the group and made of its salient terms, best first."""
        is_broad = support[leading] < _BROAD_BELOW
        least = _LEAST_SUPPORT_IF_BROAD if is_broad else _LEAST_SUPPORT
        phrases = {self._entries[each]: each for each in common if support[each] >= least}
        weights = np.sqrt(salience / salience.max())
        ranked = []
        for text, entry in phrases.items():
            terms = self._terms_in(entry)
            # "long does a transfer" is only ever the start of "long does a transfer take".
            wholes = (support[each] for other, each in phrases.items() if text in other != text)
            if terms and max(wholes, default=0) < 0.7 * support[entry]:
                merit = (weights[terms] - 0.2).sum() * support[entry] ** 0.25
                ranked.append((merit * 0.93 ** max(0, text.count(" ") + 1 - len(terms)), text))
        ranked.sort(reverse=True)
        floor = 0.3 * support[leading] ** 0.25
        return [
            Name(text, merit / ranked[0][0])
            for merit, text in ranked[:_SHORTLIST]
            if merit >= floor
        ]

    def _list_names(self, common: Ints, support: Floats, words: list[int]) -> list[str]:
        """The first two words with each other one. "top" is shown as "top up" where it is that."""
        usual = {
            self._terms_in(each)[0]: each for each in common[::-1] if len(self._terms_in(each)) == 1
        }
        spelt = []
        for word in words:
            # Out of its text, a word may split differently, so its term is looked up.
            phrase = usual.get(int(self._word_terms[self._words.searchsorted(word)]), word)
            spelt.append(self._entries[phrase if support[phrase] > 0.6 * support[word] else word])
        spelt = [each for each in spelt if len(each) > 1] or spelt
        return [_listed([*spelt[:2], last]) for last in spelt[2:]] or [_listed(spelt)]

    def _find_terms(self, entry: int, analyzer: Analyzer) -> list[int]:
        terms = analyzer.terms(self._entries[entry])
        return sorted({self._numbers[term] for term in terms if term in self._numbers})


def _listed(parts: list[str]) -> str:
    return ("、" if parts and all(map(is_unspaced, parts)) else ", ").join(parts)

"""Choose a group of clusters' words, and a phrase to name it by."""

from collections.abc import Collection
from functools import cache

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, group_sums, largest
from gistmap.text.words import Analyzer, is_unspaced
from gistmap.topics.state import Clusters

WORD_COUNT = 15
_CANDIDATES = 80
# Below this share of its texts, no one phrase speaks for a group, and a list of words is fairer.
_LEAST_SUPPORT = 0.035


class Namer:
    def __init__(self, clusters: Clusters, analyzer: Analyzer) -> None:
        wording = clusters.wording
        self._clusters = clusters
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

    def describe(self, members: Ints, taken: Collection[str]) -> tuple[str, list[str]]:
        """A name that isn't in `taken` (casefolded), and the words, as written."""
        texts = max(1, int(self._clusters.distinct[members].sum()))
        counts = self._clusters.wording.counts[members].sum(axis=0)
        salience = self._salience(members, texts)
        words = self._top_words(salience, counts)
        names = self._phrase_names(salience, counts / texts, words) + self._list_names(words)
        name = next((each for each in names if each.casefold() not in taken), "")
        return name, [self._entries[each] for each in words]

    def theme_name(self, members: Ints, taken: Collection[str]) -> str:
        """A theme spans several subjects, so a list of words names it better than a phrase."""
        counts = self._clusters.wording.counts[members].sum(axis=0)
        texts = max(1, int(self._clusters.distinct[members].sum()))
        names = self._list_names(self._top_words(self._salience(members, texts), counts))
        return next((each for each in names if each.casefold() not in taken), "")

    def _salience(self, members: Ints, texts: int) -> Floats:
        """Each term's share of the texts, times the log of how much commoner it is than outside."""
        inside = self._term_counts[members].sum(axis=0)
        others = self._clusters.distinct.sum() - texts
        share = np.minimum(inside / texts, 1)
        outside = (self._overall - inside + 1) / (others + 20)
        salience = share * np.maximum(np.log(np.maximum(share, 1e-9) / (outside + 0.002)), 0.05)
        return salience * self._clarity  # type: ignore[no-any-return]

    def _top_words(self, salience: Floats, counts: Ints) -> list[int]:
        words = []
        for term in largest(salience, WORD_COUNT):
            if salience[term] > 0:
                forms = self._words[self._word_terms == term]
                words.append(int(forms[counts[forms].argmax()]))
        return words

    def _phrase_names(self, salience: Floats, support: Floats, words: list[int]) -> list[str]:
        """Phrases that are common in the group and made of its salient terms, best first."""
        if not words:
            return []
        leading = int(salience.argmax())
        weights = np.sqrt(salience / salience.max())
        ranked = []
        for entry in self._phrases[largest(support[self._phrases], _CANDIDATES)]:
            terms = self._terms_in(entry)
            if support[entry] >= _LEAST_SUPPORT and terms:
                merit = (weights[terms] - 0.2).sum() * support[entry] ** 0.25
                name = self._entries[entry]
                merit *= 0.93 ** max(0, name.count(" ") + 1 - len(terms))
                if leading not in terms:
                    merit, name = 0.8 * merit, _listed([self._entries[words[0]], name])
                ranked.append((merit, name))
        floor = 0.45 * support[words[0]] ** 0.25
        return [name for merit, name in sorted(ranked, reverse=True)[:3] if merit >= floor]

    def _list_names(self, words: list[int]) -> list[str]:
        spelt = [self._entries[each] for each in words]
        return [_listed([*spelt[:2], last]) for last in spelt[2:]] or [_listed(spelt)]

    def _find_terms(self, entry: int, analyzer: Analyzer) -> list[int]:
        terms = analyzer.terms(self._entries[entry])
        return sorted({self._numbers[term] for term in terms if term in self._numbers})


def _listed(parts: list[str]) -> str:
    return ("、" if parts and all(map(is_unspaced, parts)) else ", ").join(parts)

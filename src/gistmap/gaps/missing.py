"""The words and phrases that some texts turn on, and that a document never uses."""

import re
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from gistmap.gaps.coverage import Coverage
from gistmap.gaps.usage import TermUsage
from gistmap.numerics import Floats, Ints, unit_rows
from gistmap.text.words import tokens

_MOST = 5
_MOST_ENCODED = 15
_MOST_TEXTS = 300
_LONGEST_PHRASE = 3
_BETWEEN_WORDS = re.compile("[ -]?")
# A typo or a name stands in one text.
_FEWEST_TEXTS = 2
_LEAST_SHARE = 0.05
# Filler is far in meaning from the texts that hold it. A phrase's cosine with them must reach
# the first of these if few of the texts hold it, and the second if all do.
_LEAST_COSINES = (0.35, 0.1)
# A word is shown in its phrase if this share of its texts have that phrase.
_USUAL = 0.6

_Terms = tuple[str, ...]


class _Use(NamedTuple):
    """The distinct texts that hold some adjacent terms, and the ways that they write them."""

    texts: set[int]
    spellings: Counter[str]

    @property
    def spelling(self) -> str:
        return max(sorted(self.spellings), key=self.spellings.__getitem__)


class MissingTerms:
    def __init__(self, coverage: Coverage, usage: TermUsage) -> None:
        self._coverage, self._usage, self._analyzer = coverage, usage, usage.analyzer
        # Across languages every word would be missing.
        self._is_comparable = usage.analyzer.language == coverage.index.language
        self._passages_of = cache(self._passage_terms)

    def find(self, members: Ints, document: int) -> list[str]:
        """Each as the texts write it. A phrase is missing if no one passage has all its terms."""
        if not self._is_comparable or not len(members):
            return []
        sample = members[:: 1 + len(members) // _MOST_TEXTS]
        texts = [self._coverage.batch.texts[each] for each in sample]
        specific = self._usage.specific(texts, len(members))
        fewest = max(min(_FEWEST_TEXTS, len(sample)), _LEAST_SHARE * len(sample))
        lacking = {
            terms: use
            for terms, use in self._uses(sample).items()
            # Otherwise the verb of "select Natural mode" would be taken along.
            if len(use.texts) >= fewest and terms[0] in specific
            if not any(held.issuperset(terms) for held in self._passages_of(document))
        }
        return self._best(_whole_phrases(lacking), len(sample))

    def _best(self, uses: dict[_Terms, _Use], total: int) -> list[str]:
        """Rank the phrases by how many of the `total` texts hold them, and how near those are."""
        common = sorted(uses, key=lambda terms: (-len(uses[terms].texts), terms))[:_MOST_ENCODED]
        if not common:
            return []
        needs = self._coverage.needs
        written = [uses[terms].spelling for terms in common]
        holders = [np.array(sorted(uses[terms].texts)) for terms in common]
        centres: Floats = unit_rows(np.array([needs[each].sum(axis=0) for each in holders]))
        cosines = (needs.of_phrases(written) * centres).sum(axis=1)
        shares = np.array(list(map(len, holders))) / total
        least = np.interp(shares, [0, 1], _LEAST_COSINES)
        found: dict[_Terms, str] = {}
        for at in np.argsort(-cosines * np.sqrt(shares), kind="stable"):
            if cosines[at] >= least[at] and not any(_repeats(common[at], each) for each in found):
                found[common[at]] = written[at]
        return list(found.values())[:_MOST]

    def _uses(self, texts: Ints) -> dict[_Terms, _Use]:
        """Every term, and every run of terms that no stop word or punctuation breaks."""
        uses = defaultdict[_Terms, _Use](lambda: _Use(set(), Counter()))
        for position in texts.tolist():
            text = self._coverage.batch.texts[position]
            terms, starts, last_end = list[str](), list[int](), 0
            for word, start, end in tokens(text):
                term = self._analyzer.term(word)
                if not term or not _BETWEEN_WORDS.fullmatch(text, last_end, start):
                    terms, starts = [], []
                if term:
                    terms.append(term)
                    starts.append(start)
                for length in range(1, min(len(terms), _LONGEST_PHRASE) + 1):
                    use = uses[tuple(terms[-length:])]
                    use.texts.add(position)
                    use.spellings[text[starts[-length] : end]] += 1
                last_end = end
        return dict(uses)

    def _passage_terms(self, document: int) -> list[set[str]]:
        shelf = self._coverage.index.corpus
        passages = range(*shelf.firsts[document : document + 2])
        return [set(self._analyzer.terms(shelf.in_context(each))) for each in passages]


def _whole_phrases(lacking: dict[_Terms, _Use]) -> dict[_Terms, _Use]:
    """Keep "side effects" for "side" if that is its usual phrase, and otherwise "side" alone."""
    dropped = set()
    for terms, use in lacking.items():
        parts = {terms[1:], terms[:-1], *zip(terms)} & lacking.keys() - {terms}
        usual = {part for part in parts if len(use.texts) > _USUAL * len(lacking[part].texts)}
        dropped |= usual or ({terms} if parts else set())
    return {terms: use for terms, use in lacking.items() if terms not in dropped}


def _repeats(terms: _Terms, earlier: _Terms) -> bool:
    """Two phrases may share one word, as "Film mode" and "Movie mode" do."""
    return terms[:1] == earlier or len(set(terms) & set(earlier)) >= min(2, len(terms))

"""The terms that some texts turn on, and that a document never uses."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise

from gistmap.gaps.coverage import Coverage
from gistmap.text.words import analyzer, words

_MOST = 5
_MOST_TEXTS = 300
_SAMPLED_TEXTS = 5000
# A typo or a name stands in one text.
_FEWEST_TEXTS = 2
_LEAST_SHARE = 0.15
# The encoder gives filler little weight, and texts on any subject use it.
_LEAST_WEIGHT = 0.12
_LEAST_SPECIFICITY = 0.25


class MissingTerms:
    def __init__(self, coverage: Coverage, language: str) -> None:
        self._coverage, self._analyzer = coverage, analyzer(language)
        # Across languages every word would be missing.
        self._is_comparable = language == coverage.index.language
        self._terms_of = cache(self._document_terms)

    def find(self, members: Sequence[int], document: int) -> list[str]:
        """Each as the texts write it, in the phrase that it usually comes in, if any."""
        if not self._is_comparable:
            return []
        step = 1 + len(members) // _MOST_TEXTS
        members = members[::step]
        term, weights = self._analyzer.term, defaultdict[str, list[float]](list)
        for each in members:
            unmet = {term(word): weight for word, weight in self._coverage.own.unmet[each].items()}
            for stem in unmet.keys() - self._terms_of(document):
                weights[stem].append(unmet[stem])
        fewest = max(min(_FEWEST_TEXTS, len(members)), _LEAST_SHARE * len(members))
        texts = [self._coverage.batch.texts[each] for each in members]
        specific = {
            stem
            for stem, count in self._count(texts).items()
            if count * step >= _LEAST_SPECIFICITY * self._uses.get(stem, 0)
        }
        chosen = [
            stem
            for stem, found in sorted(weights.items(), key=lambda item: (-sum(item[1]), item[0]))
            if len(found) >= fewest
            and sum(found) >= _LEAST_WEIGHT * len(found)
            and stem in specific
        ]
        return self._as_written(chosen, specific, texts)

    @cached_property
    def _uses(self) -> dict[str, int]:
        """About how many of all the texts hold each term."""
        texts = self._coverage.batch.texts
        step = 1 + len(texts) // _SAMPLED_TEXTS
        return {stem: count * step for stem, count in self._count(texts[::step]).items()}

    def _count(self, texts: list[str]) -> Counter[str]:
        return Counter(stem for text in texts for stem in set(self._analyzer.terms(text)))

    def _as_written(self, stems: list[str], specific: set[str], texts: list[str]) -> list[str]:
        spellings = defaultdict[tuple[str, ...], Counter[str]](Counter)
        for written in map(words, texts):
            for phrase in [*zip(written), *pairwise(written)]:
                if all(terms := tuple(map(self._analyzer.term, phrase))):
                    spellings[terms][" ".join(phrase)] += 1
        found, said = [], set[str]()
        for stem in stems:
            if stem not in said and (stem,) in spellings:
                uses = spellings[stem,].total()
                usual = [
                    terms
                    for terms, counts in spellings.items()
                    if stem in terms and terms[0] in specific and said.isdisjoint(terms)
                    if counts.total() > 0.6 * uses
                ]
                terms = max(usual, key=lambda terms: (len(terms), spellings[terms].total()))
                found.append(spellings[terms].most_common(1)[0][0])
                said.update(terms)
        return found[:_MOST]

    def _document_terms(self, document: int) -> set[str]:
        shelf = self._coverage.index.shelf
        return set(self._analyzer.terms(f"{shelf.titles[document]}\n{shelf[document]}"))

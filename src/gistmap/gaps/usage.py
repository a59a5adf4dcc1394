"""Which terms set some texts apart from the rest of their collection."""

from collections import Counter
from collections.abc import Sequence

from gistmap.text.words import analyzer

_SAMPLED_TEXTS = 5000
# Of all the texts that hold a term, the share that must be among these. Any text may hold filler.
_LEAST_SHARE = 0.25


class TermUsage:
    """About how many of a collection's distinct texts hold each term."""

    def __init__(self, texts: Sequence[str], language: str) -> None:
        self.analyzer = analyzer(language)
        self._overall = self._counts(texts[:: 1 + len(texts) // _SAMPLED_TEXTS], len(texts))

    def specific(self, sample: Sequence[str], total: int) -> set[str]:
        """The terms that are specific to `total` texts, of which these are a sample."""
        counts = self._counts(sample, total).items()
        return {term for term, own in counts if own >= _LEAST_SHARE * self._overall.get(term, 0)}

    def _counts(self, sample: Sequence[str], total: int) -> dict[str, float]:
        counts = Counter(term for text in sample for term in set(self.analyzer.terms(text)))
        return {term: count * total / len(sample) for term, count in counts.items()}

"""A fitted CGNet, its score of a text against every document, and the reasons for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gistmap.feedback import stage, warn
from gistmap.io.store import Saved
from gistmap.numerics import Floats, Ints, largest, map_threads, serial_blas
from gistmap.papers.cgnet.space import (
    Bag,
    PhraseFinder,
    PhraseSpace,
    Weighting,
    earnings,
    unpack_bags,
)
from gistmap.retrieval.calibration import VERDICTS
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.index import Batch, Comparison, Index, Pair, R, Reason
from gistmap.text.cleaning import Cleaner
from gistmap.text.languages import detect_language

# The shares of a text that a document must hold for a weak match, and for a strong one.
_LEVELS = (0.35, 0.6)


class BagCorpus:
    """The documents, as bags. A passage's bag is made when it is first a candidate to quote."""

    def __init__(self, corpus: Corpus, space: PhraseSpace, bags: Sequence[Bag]) -> None:
        self.corpus, self.space, self.bags = corpus, space, bags
        self._passage_bags: dict[int, Bag] = {}

    def best_passage(self, document: int, earned: Floats) -> int | None:
        """The passage whose items earned the most, given what each of the document's earned."""
        by_item = np.zeros(len(self.space.directions))
        by_item[self.bags[document].items] = earned
        passages = range(*self.corpus.firsts[document : document + 2])
        bags = map(self._bag, passages)
        # A concept holds many phrases, so a passage that dwells on it beats one that touches it.
        totals = np.array([by_item[bag.items] @ np.sqrt(bag.capacities) for bag in bags])
        return passages[totals.argmax()] if totals.any() else None

    def _bag(self, passage: int) -> Bag:
        if passage not in self._passage_bags:
            self._passage_bags[passage] = self.space.read(self.corpus.passages[passage])
        return self._passage_bags[passage]


class FlowComparison(Comparison):
    """One text's Eq. 7 with each document, split into what its concepts and its phrases earn."""

    def __init__(self, library: BagCorpus, text: str) -> None:
        self._library, self._text = library, text
        self._bag = library.space.read(text)
        self._cosines = library.space.directions[self._bag.items] @ library.space.directions.T
        earned = np.array([self._earnings(bag).sum(axis=1) for bag in library.bags])
        is_concept = self._bag.items < library.space.members.shape[1]
        super().__init__(
            {
                "concepts": earned[:, is_concept].sum(axis=1),
                "phrases": earned[:, ~is_concept].sum(axis=1),
            }
        )

    def verdicts(self, texts: Ints, documents: Ints) -> list[str]:
        """By the share of the text that a document holds, or any document that outranks it.

        Ψ can't serve, since any two phrases have some cosine, and all of a text flows somewhere.
        """
        bag, bags, [scores] = self._bag, self._library.bags, self.scores
        known = self._library.space.known_share(self._text)
        shares = bag.capacities * known / (bag.capacities.sum() or 1)
        ahead = np.flatnonzero(scores >= scores[documents].min(initial=np.inf)).tolist()
        held = np.array([shares[np.isin(bag.items, bags[each].items)].sum() for each in ahead])
        least = [held[scores[ahead] >= scores[each]].min() for each in documents]
        return [VERDICTS[level] for level in np.searchsorted(_LEVELS, least, "right")]

    def reasons(self, texts: Ints, documents: Ints, most: int | None) -> list[Reason]:
        return [self._reason(document, most) for document in documents.tolist()]

    def _reason(self, document: int, most: int | None) -> Reason:
        theirs, phrases = self._library.bags[document], self._library.space.phrases
        earned = self._earnings(theirs)
        rows, columns = np.nonzero(earned)
        values = earned[rows, columns]
        pairs = [
            Pair(
                phrases[self._bag.phrases[rows[each]]],
                phrases[theirs.phrases[columns[each]]],
                float(values[each]),
            )
            for each in largest(values, most or len(values))
        ]
        return Reason(pairs, self._library.best_passage(document, earned.sum(axis=0)))

    def _earnings(self, theirs: Bag) -> Floats:
        return earnings(self._cosines[:, theirs.items], self._bag, theirs)


@dataclass(frozen=True, eq=False, kw_only=True)
class ConceptIndex(Index):
    """The phrases' vectors are saved, so no encoder or file of vectors is needed again."""

    saved: Saved
    bags: BagCorpus

    @classmethod
    def unpack(cls, saved: Saved, threads: int) -> Self:
        settings, language = saved.data["settings"], saved.data["languages"][0]
        space = PhraseSpace(saved.arrays, phrase_finder(settings, language), weighting(settings))
        corpus = Corpus(saved.arrays)
        return cls(
            corpus=corpus,
            language=language,
            seed=settings["random_state"],
            threads=threads,
            cleaner=Cleaner.unpack(saved.data["cleaner"]),
            saved=saved,
            bags=BagCorpus(corpus, space, unpack_bags(saved.arrays)),
        )

    def pack(self) -> Saved:
        return self.saved._replace(data=self.saved.data | {"cleaner": self.cleaner.pack()})

    def check_language(self, texts: list[str]) -> None:
        found = detect_language(texts[:: 1 + len(texts) // 50])
        if found.multilingual and found.code not in self.saved.data["languages"]:
            warn(
                "Many texts are in a language that CGNet wasn't fitted on, and it knows only the "
                "phrases that it has seen. Fit it with these texts too: fit(documents, texts=...)."
            )

    def _compare(self, batch: Batch, chunk: slice, work: Callable[[int, Comparison], R]) -> list[R]:
        def compare(position: int) -> R:
            return work(position, FlowComparison(self.bags, batch.texts[position]))

        # A chunk of texts can take minutes here, so it gets a bar of its own.
        positions, results = range(chunk.start, chunk.stop), []
        with stage("Solving flows", len(positions)) as advance, serial_blas():
            for result in map_threads(compare, positions, self.threads):
                results.append(result)
                advance(1)
        return results


def phrase_finder(settings: dict[str, Any], language: str) -> PhraseFinder:
    return PhraseFinder(settings["phrases"], tuple(settings["ngram_range"]), language)


def weighting(settings: dict[str, Any]) -> Weighting:
    return Weighting._make(settings[name] for name in Weighting._fields)

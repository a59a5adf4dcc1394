"""A fitted CGNet: a text's weighted concepts (Eq. 2 and 6), and its flow to each document."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress, count, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from gistmap.feedback import InputError, count_of, missing_extra, stage, warn
from gistmap.io.store import Arrays, PackedStrings, Saved
from gistmap.numerics import Bools, Floats, Ints, largest, map_threads, serial_blas
from gistmap.papers.cgnet.transport import best_flow
from gistmap.retrieval.calibration import VERDICTS
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.index import Batch, Comparison, Index, Pair, R, Reason
from gistmap.text.cleaning import Cleaner
from gistmap.text.languages import detect_language
from gistmap.text.words import TermSequences, analyzer, tokens, words

KINDS = ("words", "ngrams", "noun_phrases")
# Over one letter a word: any adjectives and nouns, then a noun.
_NOUN_PHRASE = re.compile(r"[JN]*N")
PAPER_MIN_COUNT = 10
# The shares of a text that a document must hold for a weak match, and for a strong one.
_LEVELS = (0.35, 0.6)


class PhraseFinder(NamedTuple):
    """Phrases are in lower case, with one space between words, and aren't stemmed."""

    kind: str
    ngram_range: tuple[int, int]
    language: str

    def find(self, text: str) -> list[str]:
        """The text's phrases in reading order. None begins or ends with a stop word."""
        if self.kind == "words":
            return list(compress(*self._folded(words(text))))
        find = self._ngrams if self.kind == "ngrams" else self._noun_phrases
        return [phrase for run in _unbroken_runs(text) for phrase in find(run)]

    def _ngrams(self, run: list[str]) -> Iterator[str]:
        folded, content = self._folded(run)
        shortest, longest = self.ngram_range
        for start in range(len(run)):
            if content[start]:
                for end in range(start + shortest, min(start + longest, len(run)) + 1):
                    if content[end - 1]:
                        yield " ".join(folded[start:end])

    def _noun_phrases(self, run: list[str]) -> Iterator[str]:
        folded, content = self._folded(run)
        tags = _tagger().find_tags(run)
        letters = "".join(
            tag[0] if word else "-" for word, (_, tag) in zip(content, tags, strict=True)
        )
        return (" ".join(folded[slice(*each.span())]) for each in _NOUN_PHRASE.finditer(letters))

    def _folded(self, run: list[str]) -> tuple[list[str], list[str]]:
        """The words in lower case, and their terms, which are empty for stop words."""
        rules = analyzer(self.language)
        return list(map(rules.fold, run)), list(map(rules.term, run))


def _unbroken_runs(text: str) -> Iterator[list[str]]:
    """The stretches of words that no punctuation or line break interrupts. Hyphens don't."""
    run: list[str] = []
    done = 0
    for word, start, end in tokens(text):
        if run and text[done:start].strip(" \t\xa0-"):
            yield run
            run = []
        run.append(word)
        done = end
    yield run


@cache
def _tagger() -> Any:
    """TextBlob's part-of-speech tagger, whose lexicon comes with the package."""
    try:
        from textblob.en import parser
    except ImportError as error:
        raise missing_extra("nouns", "Finding noun phrases") from error
    # The lexicon loads on first use, and threads must not see it half read.
    parser.find_tags(["word"])
    return parser


def phrase_sequences(texts: Iterable[str], finder: PhraseFinder) -> TermSequences:
    """Every phrase of the texts, numbered by first appearance."""
    numbering: defaultdict[str, int] = defaultdict(count().__next__)
    numbers, starts = array("i"), [0]
    for text in texts:
        numbers.extend(map(numbering.__getitem__, finder.find(text)))
        starts.append(len(numbers))
    return TermSequences(np.asarray(numbers, np.int32), np.array(starts), list(numbering))


def keep_phrases(corpus: TermSequences, kept: Bools) -> TermSequences:
    positions = np.flatnonzero(kept[corpus.ids])
    ids = (kept.cumsum(dtype=np.int32) - 1)[corpus.ids[positions]]
    vocabulary = [corpus.vocabulary[each] for each in np.flatnonzero(kept)]
    return TermSequences(ids, np.searchsorted(positions, corpus.starts), vocabulary)


def within_limits(
    corpus: TermSequences, min_count: int | None, max_df: float, wanted: int
) -> TermSequences:
    """Keep phrases seen `min_count` times or more, and in no more than `max_df` of the texts.

    Without a `min_count`, take the paper's, or the highest that leaves `wanted` phrases.
    """
    size, n_texts = len(corpus.vocabulary), len(corpus.starts) - 1
    totals = np.bincount(corpus.ids, minlength=size)
    narrow = np.bincount(corpus.counts().indices, minlength=size) <= max_df * n_texts
    least = min_count
    if least is None:
        enough = (n for n in range(PAPER_MIN_COUNT, 1, -1) if (totals[narrow] >= n).sum() >= wanted)
        least = next(enough, 1)
    kept = narrow & (totals >= least)
    if not kept.any():
        raise InputError(
            f"CGNet found no phrase that occurs {count_of(least, 'time')} or more, and in at most "
            f"{max_df:.0%} of the {count_of(n_texts, 'text')}. Give it more texts, lower min_count "
            "or raise max_df. The default matcher has no such limits."
        )
    if min_count is None and least < PAPER_MIN_COUNT:
        warn(
            f"Too few phrases occur {PAPER_MIN_COUNT} times, as CGNet's paper asks, so this keeps "
            f"those that occur {count_of(least, 'time')} or more. min_count overrides that."
        )
    return keep_phrases(corpus, kept)


class Bag(NamedTuple):
    """A text's items, ascending, with their capacities and the phrase that speaks for each.

    Item k is concept k, and item κ + p is phrase p, which belongs to no concept.
    """

    items: Ints
    capacities: Floats
    phrases: Ints


class PhraseSpace:
    """All that CGNet has learned. `directions` has a unit vector for each item."""

    def __init__(self, arrays: Arrays, finder: PhraseFinder, settings: dict[str, Any]) -> None:
        self.finder, self._settings = finder, settings
        self.phrases = list(PackedStrings("space.phrases", arrays))
        self.idf: Floats = arrays["space.idf"]
        self.directions: Floats = arrays["space.directions"]
        self.probabilities: Floats = arrays["space.probabilities"]
        self.members = self.probabilities >= settings["threshold"]
        self.assigned = np.asarray(self.members.any(axis=1))

    def read(self, text: str) -> Bag:
        counts = Counter(map(self._numbers.get, self.finder.find(text)))
        counts.pop(None, None)
        phrases = np.fromiter(counts, np.int64, len(counts))
        order = phrases.argsort()
        return self.bag(phrases[order], np.fromiter(counts.values(), float, len(counts))[order])

    def known_share(self, text: str) -> float:
        found = self.finder.find(text)
        return sum(map(self._numbers.__contains__, found)) / (len(found) or 1)

    def bag(self, phrases: Ints, counts: Floats) -> Bag:
        """Eq. 6, for a text's distinct phrases in ascending order.

        A concept weighs the mean TF-IDF of those of its phrases that the text holds. With
        `capacities="sum"` it weighs their total, so that joining a concept costs a phrase nothing.
        """
        weights = counts.astype(np.float64) * self.idf[phrases]
        grouped = self.assigned[phrases]
        members = self.members[phrases[grouped]]
        concepts = np.flatnonzero(members.any(axis=0))
        shares = members[:, concepts] * weights[grouped, None]
        heaviest = phrases[grouped][shares.argmax(axis=0)] if len(concepts) else phrases[:0]
        divisors = 1 if self._settings["capacities"] == "sum" else (shares > 0).sum(axis=0)
        capacities = np.append(shares.sum(axis=0) / divisors, weights[~grouped])
        if self._settings["capacities"] == "ones":
            capacities = np.ones_like(capacities)
        if self._settings["normalize_capacities"]:
            capacities /= capacities.sum()
        items = np.append(concepts, self.members.shape[1] + phrases[~grouped])
        return Bag(items, capacities, np.append(heaviest, phrases[~grouped]))

    def phrases_of(self, concept: int) -> list[str]:
        """The concept's phrases, the likeliest first."""
        order = largest(self.probabilities[:, concept], int(self.members[:, concept].sum()))
        return [self.phrases[each] for each in order]

    def cosines(self, ours: Bag, theirs: Bag) -> Floats:
        return self.directions[ours.items] @ self.directions[theirs.items].T

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phrase: number for number, phrase in enumerate(self.phrases)}


def earnings(cosines: Floats, ours: Bag, theirs: Bag) -> Floats:
    """Flow × cosine for each pair of items, under the best flow. The sum is Eq. 7's Ψ."""
    return best_flow(cosines, ours.capacities, theirs.capacities) * cosines


def pack_bags(bags: Sequence[Bag]) -> Arrays:
    columns = zip(Bag._fields, zip(*bags, strict=True), strict=True)
    return {
        "bags.starts": np.cumsum([0, *(len(bag.items) for bag in bags)], dtype=np.int64),
        **{f"bags.{name}": np.concatenate(column) for name, column in columns},
    }


def unpack_bags(arrays: Arrays) -> list[Bag]:
    return [
        Bag(*(arrays[f"bags.{name}"][start:end] for name in Bag._fields))
        for start, end in pairwise(arrays["bags.starts"].tolist())
    ]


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
        parts = {"concepts": is_concept, "phrases": ~is_concept}
        super().__init__({name: earned[:, own].sum(axis=1) for name, own in parts.items()})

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
        cells = zip(self._bag.phrases[rows], theirs.phrases[columns], values.tolist(), strict=True)
        pairs = [Pair(phrases[ours], phrases[other], value) for ours, other, value in cells]
        pairs = sorted(pairs, key=lambda pair: -pair.earned)[:most]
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
        space = PhraseSpace(saved.arrays, phrase_finder(settings, language), settings)
        corpus = Corpus(saved.arrays)
        bags, cleaner = BagCorpus(corpus, space, unpack_bags(saved.arrays)), saved.data["cleaner"]
        common = corpus, language, settings["random_state"], threads, Cleaner.unpack(cleaner)
        return cls(*common, saved=saved, bags=bags)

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

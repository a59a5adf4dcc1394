"""A text's phrases, its weighted set of concepts (Eq. 2 and 6), and the flow between two."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, count, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from gistmap.feedback import InputError, count_of, missing_extra, warn
from gistmap.io.store import Arrays, PackedStrings
from gistmap.numerics import Bools, Floats, Ints, largest
from gistmap.papers.cgnet.transport import best_flow
from gistmap.text.terms import TermSequences
from gistmap.text.words import analyzer, tokens, words

KINDS = ("words", "ngrams", "noun_phrases")
# Over one letter a word: any adjectives and nouns, then a noun.
_NOUN_PHRASE = re.compile(r"[JN]*N")
_REMEMBERED_PIECES = 300_000
PAPER_MIN_COUNT = 10


class PhraseFinder(NamedTuple):
    """Phrases are in lower case, with one space between words, and aren't stemmed."""

    kind: str
    ngram_range: tuple[int, int]
    language: str

    def find(self, text: str) -> list[str]:
        """The text's phrases in reading order. None begins or ends with a stop word."""
        if self.kind == "words":
            pieces = map(_content_words, repeat(self.language), text.split())
            return list(chain.from_iterable(pieces))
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


@lru_cache(_REMEMBERED_PIECES)
def _content_words(language: str, piece: str) -> tuple[str, ...]:
    """The words of what stands between two spaces. Texts repeat these, so they are remembered."""
    rules = analyzer(language)
    return tuple(rules.fold(word) for word in words(piece) if rules.term(word))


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
    return TermSequences(
        (kept.cumsum(dtype=np.int32) - 1)[corpus.ids[positions]],
        np.searchsorted(positions, corpus.starts),
        [corpus.vocabulary[each] for each in np.flatnonzero(kept)],
    )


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


class Weighting(NamedTuple):
    """The settings that turn counts into capacities, named as in `CGNet`."""

    threshold: float
    capacities: str
    normalize_capacities: bool


class PhraseSpace:
    """All that CGNet has learned. `directions` has a unit vector for each item."""

    def __init__(self, arrays: Arrays, finder: PhraseFinder, weighting: Weighting) -> None:
        self.finder, self.weighting = finder, weighting
        self.phrases = list(PackedStrings("space.phrases", arrays))
        self.idf: Floats = arrays["space.idf"]
        self.directions: Floats = arrays["space.directions"]
        self.probabilities: Floats = arrays["space.probabilities"]
        self.members = self.probabilities >= weighting.threshold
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
        divisors = 1 if self.weighting.capacities == "sum" else (shares > 0).sum(axis=0)
        capacities = np.append(shares.sum(axis=0) / divisors, weights[~grouped])
        if self.weighting.capacities == "ones":
            capacities = np.ones_like(capacities)
        if self.weighting.normalize_capacities:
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

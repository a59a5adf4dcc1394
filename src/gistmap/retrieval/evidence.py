"""The few words that decided a match, as the document has them."""

import re
from collections.abc import Sequence
from functools import cache
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from gistmap.retrieval.comparison import Pair
from gistmap.retrieval.lexical import IndexedCorpus
from gistmap.retrieval.reranker import WordMatch
from gistmap.text.words import words

_WEIGHTIEST_WORDS = 12
_LONGEST_PHRASE = 4
# Between two words of a phrase there may be a hyphen, or a short word such as "of" or "your".
_LINK = re.compile(r"[ -]?| [^\W\dA-Z_]{1,4} ")
_PARAPHRASE = 0.4
# Shares of the best evidence's merit.
_LEAST_MERIT = 0.25
_ELSEWHERE = 0.5


class _Passage(NamedTuple):
    """A passage's content words: each one's term, and where it starts and ends in the text."""

    text: str
    terms: list[str]
    starts: list[int]
    ends: list[int]


class EvidenceFinder:
    """Reads each passage once, however many matches quote it."""

    def __init__(self, indexed: IndexedCorpus) -> None:
        self._indexed = indexed
        self._read = cache(self._read_passage)
        self._spelling = cache(indexed.spelling_in)

    def find(
        self, asked: Sequence[WordMatch], document: int, passage: int, most: int
    ) -> list[Pair]:
        """Phrases of the passage, paraphrases in it, and words from elsewhere in the document."""
        term, read = self._indexed.analyzer.term, self._read(passage)
        present, merits = set(read.terms), dict[str, float]()
        paraphrases, elsewhere = dict[str, Pair](), dict[str, float]()
        weightiest = nlargest(_WEIGHTIEST_WORDS, asked, key=attrgetter("weight"))
        # Function words of another language lean on a neighbour, so each partner is met once.
        for word in sorted(weightiest, key=attrgetter("cosine"), reverse=True):
            own, merit = term(word.word), word.weight * word.cosine
            if own in present:
                merits[own] = merits.get(own, 0) + merit
            elif word.partner and word.cosine >= _PARAPHRASE:
                paraphrases.setdefault(term(word.partner), Pair(word.word, word.partner, merit))
            else:
                elsewhere[own] = _ELSEWHERE * merit
        # A word that only leans on a shared one, as a product's name does on "site", adds nothing.
        found = [pair for partner, pair in paraphrases.items() if partner not in merits]
        found += _phrases(read, merits)
        least = _LEAST_MERIT * max((pair.earned for pair in found), default=0)
        # Spelling a word means reading another passage, so that is done only where it may show.
        for own, merit in elsewhere.items():
            is_shown = merit >= least and sum(pair.earned > merit for pair in found) < most
            if is_shown and (spelling := self._spelling(own, document)):
                found.append(Pair(spelling, spelling, merit))
        return [
            pair for pair in nlargest(most, found, attrgetter("earned")) if pair.earned >= least
        ]

    def _read_passage(self, passage: int) -> _Passage:
        read, end = _Passage(self._indexed.corpus.in_context(passage), [], [], []), 0
        written = words(read.text)
        for word, term in zip(written, map(self._indexed.analyzer.term, written), strict=True):
            start = read.text.find(word, end)
            end = start + len(word)
            if term:
                read.terms.append(term)
                read.starts.append(start)
                read.ends.append(end)
        return read


def _phrases(passage: _Passage, merits: dict[str, float]) -> list[Pair]:
    """Runs of shared words, from the one of most merit down. No term is shown twice."""
    text, terms, starts, ends = passage
    runs: list[list[int]] = []
    for at in [at for at, term in enumerate(terms) if term in merits]:
        run = runs[-1] if runs else [-2]
        follows = run[-1] == at - 1 and len(run) < _LONGEST_PHRASE
        if follows and _LINK.fullmatch(text, ends[at - 1], starts[at]):
            run.append(at)
        else:
            runs.append([at])
    found, left = [], dict(merits)
    for run in sorted(
        runs, key=lambda run: -sum({terms[at]: merits[terms[at]] for at in run}.values())
    ):
        if fresh := [at for at in run if terms[at] in left]:
            last = max({terms[at]: at for at in reversed(fresh)}.values())
            phrase = text[starts[fresh[0]] : ends[last]]
            found.append(Pair(phrase, phrase, sum(left.pop(terms[at], 0) for at in fresh)))
    return found

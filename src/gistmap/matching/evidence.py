"""The few words that decided a match, as the document has them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from gistmap.matching.close_reading import WordMatch
from gistmap.matching.comparison import Pair
from gistmap.matching.index import IndexedShelf
from gistmap.text.words import tokens

_LONGEST_PHRASE = 4
# Between two words of a phrase there may be a hyphen, or a short word such as "of" or "your".
_LONGEST_LINK = 6
_PARAPHRASE = 0.4
# Shares of the best evidence's merit.
_LEAST_MERIT = 0.25
_ELSEWHERE = 0.5


class _Place(NamedTuple):
    """A content word of a passage. It is `linked` if it may continue a phrase."""

    term: str
    start: int
    end: int
    linked: bool


class EvidenceFinder:
    """Reads each passage once, however many matches quote it."""

    def __init__(self, indexed: IndexedShelf) -> None:
        self._indexed = indexed
        self._read = cache(self._read_passage)

    def find(
        self, words: Sequence[WordMatch], document: int, passage: int, most: int
    ) -> list[Pair]:
        """Phrases of the passage, paraphrases in it, and words from elsewhere in the document."""
        term = self._indexed.analyzer.term
        text, places, positions = self._read(passage)
        merits: dict[str, float] = {}
        found = []
        met: set[str] = set()
        # Function words of another language lean on a neighbour, so each partner is met once.
        for word in sorted(words, key=lambda each: -each.cosine):
            own = term(word.word)
            if own in positions:
                merits[own] = merits.get(own, 0) + word.weight * word.cosine
            elif word.cosine >= _PARAPHRASE and word.partner and term(word.partner) not in met:
                met.add(term(word.partner))
                found.append(Pair(word.word, word.partner, word.weight * word.cosine))
            elif spelling := self._indexed.spelling_in(own, document):
                found.append(Pair(spelling, spelling, _ELSEWHERE * word.weight * word.cosine))
        # A word that only leans on a shared one, as "wix" does on "site", adds nothing.
        found = [pair for pair in found if term(pair.document_word) not in merits]
        while merits:
            merit, first, last = max(
                (_phrase(places, start, merits) for each in merits for start in positions[each]),
                key=lambda phrase: (phrase[0], phrase[1] - phrase[2], -phrase[1]),
            )
            phrase = text[places[first].start : places[last].end]
            found.append(Pair(phrase, phrase, merit))
            for place in places[first : last + 1]:
                del merits[place.term]
        found.sort(key=lambda pair: -pair.earned)
        return [pair for pair in found[:most] if pair.earned >= _LEAST_MERIT * found[0].earned]

    def _read_passage(self, passage: int) -> tuple[str, list[_Place], dict[str, list[int]]]:
        text, term = self._indexed.shelf.in_context(passage), self._indexed.analyzer.term
        places: list[_Place] = []
        positions: dict[str, list[int]] = {}
        for word, start, end in tokens(text):
            if found := term(word):
                link = text[places[-1].end : start] if places else "."
                letters = link.replace("-", "").replace(" ", "")
                linked = len(link) <= _LONGEST_LINK and link.count(" ") <= 2
                linked &= not letters or (letters.isalpha() and letters.islower())
                positions.setdefault(found, []).append(len(places))
                places.append(_Place(found, start, end, linked))
        return text, places, positions


def _phrase(places: list[_Place], first: int, merits: dict[str, float]) -> tuple[float, int, int]:
    """The run of shared words that starts at `first`: its merit, and its first and last place."""
    terms = [places[first].term]
    for place in places[first + 1 : first + _LONGEST_PHRASE]:
        if not place.linked or place.term not in merits or place.term in terms:
            break
        terms.append(place.term)
    return sum(merits[each] for each in sorted(terms)), first, first + len(terms) - 1

"""Split a text where it may turn to another subject."""

import re
from functools import cache

from gistmap.text.sentences import sentences
from gistmap.text.words import Analyzer

_JOINING_WORDS = {
    "en": "and|but|also|plus",
    "de": "und|aber|außerdem",
    "es": "y|pero|además",
    "fr": "et|mais",
    "it": "e|ma|inoltre",
    "nl": "en|maar",
    "pt": "e|mas",
    "ru": "и|но",
}
_FEWEST_TERMS = 2


def clauses(text: str, analyzer: Analyzer) -> list[str]:
    """The text's sentences, split again at "and" and "but". Scraps of one term are left out."""
    split = _conjunctions(analyzer.language).split
    pieces = [piece for start, end in sentences(text) for piece in split(text[start:end]) if piece]
    if len(pieces) == 1:
        return pieces
    return [piece for piece in pieces if len(analyzer.terms(piece)) >= _FEWEST_TERMS]


@cache
def _conjunctions(language: str) -> re.Pattern[str]:
    words = _JOINING_WORDS.get(language, _JOINING_WORDS["en"])
    return re.compile(rf"(?:^|,? )(?:{words}),? |; |，(?:而且|但是|另外|还有)", re.IGNORECASE)

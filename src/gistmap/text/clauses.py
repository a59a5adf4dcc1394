"""Split a text where it may turn to another subject."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from gistmap.text.sentences import sentences, trimmed
from gistmap.text.words import Analyzer, words

# The words that add to what came before, and those that contrast with it.
_JOINING_WORDS = {
    "en": (
        "and|also|plus|&",
        "(?<!nothing )but|however|although|though|whereas|except|despite|(?<! a )while|(?<=, )yet",
    ),
    "de": ("und|außerdem", "aber|jedoch|obwohl"),
    "es": ("y|además", "pero|aunque"),
    "fr": ("et", "mais|cependant"),
    "it": ("e|inoltre", "ma|però"),
    "nl": ("en", "maar|hoewel"),
    "pt": ("e", "mas|porém"),
    "ru": ("и", "но|однако"),
}
_FEWEST_TERMS = 2


class Clause(NamedTuple):
    """`text[start:end]`. It `continues` the last one unless a sentence or a contrast starts it."""

    start: int
    end: int
    continues: bool


# The same texts are split again after each decision.
@lru_cache(20_000)
def split_clauses(text: str, analyzer: Analyzer, at_commas: bool = True) -> Sequence[Clause]:
    """The text's sentences, split again at "and", "but" and commas. Each has a content word."""
    joints, found = _joints(analyzer.language, at_commas), []
    for offset, end in sentences(text):
        start, continues = offset, False
        for joint in (*joints.finditer(text[offset:end]), None):
            stop = offset + joint.start() if joint else end
            if any(map(analyzer.term, words(text[start:stop]))):
                found.append(Clause(*trimmed(text, start, stop), continues))
                continues = True
            if joint:
                start, continues = offset + joint.end(), continues and not joint["contrast"]
    return found


def clauses(text: str, analyzer: Analyzer) -> list[str]:
    """The clauses that say enough to have a topic of their own."""
    pieces = [text[start:end] for start, end, _ in split_clauses(text, analyzer, at_commas=False)]
    if len(pieces) == 1:
        return pieces
    return [piece for piece in pieces if len(analyzer.terms(piece)) >= _FEWEST_TERMS]


@cache
def _joints(language: str, at_commas: bool) -> re.Pattern[str]:
    adding, contrasting = _JOINING_WORDS.get(language, _JOINING_WORDS["en"])
    commas = r"|, |[，、]| [-–—/+] |(?<=[a-z]{2})[,/](?=[a-z]{2})" if at_commas else ""
    return re.compile(
        rf"(?P<contrast>(?:^|[,;]? )(?:{contrasting}),? |; |，(?:但是|不过))"
        rf"|(?:^|,? )(?:{adding}),? |，(?:而且|另外|还有){commas}",
        re.IGNORECASE,
    )

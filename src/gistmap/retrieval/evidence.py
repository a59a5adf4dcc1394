"""The few words that decided a match, as the document has them."""

from collections.abc import Sequence
from functools import lru_cache
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from gistmap.numerics import blocks
from gistmap.retrieval.index import Pair
from gistmap.retrieval.lexical import LexicalIndex
from gistmap.text.words import Analyzer, ContentWord, content_words, runs

_WEIGHTIEST_WORDS = 12
_LONGEST_PHRASE = 4
# The cosine from which two different words count as a paraphrase.
_PARAPHRASE = 0.4
# Evidence needs this share of the best evidence's merit.
_LEAST_MERIT = 0.25
# A word that stands outside the quoted passage keeps this share of its merit.
_ELSEWHERE = 0.5


class WordMatch(NamedTuple):
    """A word of the text, its share of the text's weight, and its closest word in a passage."""

    word: str
    weight: float
    partner: str
    cosine: float


def find_evidence(
    lexical: LexicalIndex, asked: Sequence[WordMatch], document: int, passage: int, most: int
) -> list[Pair]:
    """Phrases of the passage, paraphrases in it, and words from elsewhere in the document."""
    term, text = lexical.analyzer.term, lexical.corpus.in_context(passage)
    content, present = _read(text, lexical.analyzer)
    merits, elsewhere, paraphrases = dict[str, float](), dict[str, float](), dict[str, Pair]()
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
    found += _phrases(text, [word for word in content if word.term in merits], merits)
    least = _LEAST_MERIT * max((pair.earned for pair in found), default=0)
    # Spelling a word means reading another passage, so that is done only where it may show.
    for own, merit in elsewhere.items():
        is_shown = merit >= least and sum(pair.earned > merit for pair in found) < most
        if is_shown and (spelling := lexical.spelling(own, document)):
            found.append(Pair(spelling, spelling, merit))
    best = nlargest(most, found, attrgetter("earned"))
    return [pair for pair in best if pair.earned >= least]


@lru_cache(1000)
def _read(text: str, analyzer: Analyzer) -> tuple[list[ContentWord], set[str]]:
    """Many matches quote the same passage."""
    content = content_words(text, analyzer)
    return content, {word.term for word in content}


def _phrases(text: str, shared: list[ContentWord], merits: dict[str, float]) -> list[Pair]:
    """Runs of shared words, from the one of most merit down. No term is shown twice."""
    pieces = [run[part] for run in runs(text, shared) for part in blocks(len(run), _LONGEST_PHRASE)]
    pieces.sort(key=lambda run: -sum({word.term: merits[word.term] for word in run}.values()))
    found, left = [], dict(merits)
    for run in pieces:
        if fresh := {word.term: word for word in reversed(run) if word.term in left}.values():
            phrase = text[min(word.start for word in fresh) : max(word.end for word in fresh)]
            found.append(Pair(phrase, phrase, sum(left.pop(word.term) for word in fresh)))
    return found

"""Give each gap a title that its article could have.

A gap is named as a topic is. But its texts may each ask about one of several things, and that name
is then one of them: "selecting Natural mode" for all the picture modes. In English such a name
gives way to a wider title, made of the texts' noun phrases.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np

from gistmap.gaps.coverage import Coverage
from gistmap.gaps.grouping import Gap
from gistmap.gaps.usage import TermUsage
from gistmap.numerics import Floats
from gistmap.text.words import analyzer
from gistmap.topics.naming.choosing import Meanings
from gistmap.topics.naming.grammar import Kind, find_phrases
from gistmap.topics.naming.groups import name_groups
from gistmap.topics.naming.lexicon import english_lexicon
from gistmap.topics.naming.tagging import Tagged, tag_texts

_MOST_TEXTS = 200
_TAGGED_CHARACTERS = 500
_MOST_NOUNS = 8
_MOST_WORDS = 4
# Shares of a gap's texts: those that a title should speak for, and that each half of a pair must.
_WIDE = 0.6
_HALF_A_PAIR = 0.2
# Cosines. A short phrase lies further from the texts than a long one, so a wide title may too.
_TOLERANCE = 0.2
_SYNONYMS = 0.65

_Encode = Callable[[Sequence[str]], Floats]


class _Noun(NamedTuple):
    """A noun phrase in its commonest wording, and the places of the texts that hold it."""

    text: str
    lemmas: tuple[str, ...]
    holders: frozenset[int]


def gap_titles(coverage: Coverage, gaps: list[Gap], usage: TermUsage) -> list[str]:
    if not gaps:
        return []
    texts, encode = coverage.batch.texts, coverage.needs.of_phrases
    samples = [gap.members[:: 1 + len(gap.members) // _MOST_TEXTS] for gap in gaps]
    groups = [[texts[each] for each in sample] for sample in samples]
    centroids = np.array([gap.centroid for gap in gaps])
    meanings = Meanings(encode, centroids) if coverage.index.encoder else None
    titles = name_groups(groups, texts, usage.analyzer.language, meanings)
    if usage.analyzer.language != "en":
        return titles
    tagged = tag_texts([text[:_TAGGED_CHARACTERS] for text in chain(*groups)])
    for at, (gap, group) in enumerate(zip(gaps, groups, strict=True)):
        nouns = _noun_phrases(list(islice(tagged, len(group))))
        if _is_narrow(titles[at], group, nouns):
            specific = usage.specific(group, len(gap.members))
            wider = _wider(titles[at], nouns, specific, len(group), gap.centroid, encode)
            titles[at] = next((each for each in wider if each not in titles), titles[at])
    return titles


def _wider(
    name: str, nouns: list[_Noun], specific: set[str], total: int, centroid: Floats, encode: _Encode
) -> Iterator[str]:
    """Titles that most of the `total` texts hold, from the best down."""
    yield from _kinds_of_one_thing(name, nouns, total, encode)
    own = [each for each in nouns if specific.intersection(_terms(each.text))][:_MOST_NOUNS]
    alone = [each.text for each in own if each.lemmas[1:] and len(each.holders) >= _WIDE * total]
    for title in chain(alone, _pairs(own, total, encode)):
        narrow, wide = (encode([name, title]) * centroid).sum(axis=1)
        if wide >= narrow - _TOLERANCE:
            yield title


def _noun_phrases(texts: Sequence[Tagged]) -> list[_Noun]:
    """From the one that most texts hold down, and the longer first."""
    holders = defaultdict[tuple[str, ...], set[int]](set)
    wordings = defaultdict[tuple[str, ...], Counter[str]](Counter)
    for at, text in enumerate(texts):
        for phrase in find_phrases(text):
            if phrase.kind == Kind.NOUN_PHRASE:
                holders[phrase.meaning].add(at)
                # "hub connection" is no phrase where it only stands in "Smart Hub connection test".
                if not phrase.is_part:
                    wordings[phrase.meaning][phrase.text] += 1
    found = (
        _Noun(max(sorted(counts), key=counts.__getitem__), lemmas, frozenset(holders[lemmas]))
        for lemmas, counts in wordings.items()
    )
    return sorted(found, key=lambda each: (-len(each.holders), -len(each.lemmas), each.text))


def _is_narrow(name: str, texts: list[str], nouns: list[_Noun]) -> bool:
    """Whether few texts hold all the nouns of the name, or of either of its halves."""
    known = {term for each in nouns for term in _terms(each.text)}
    halves = [known.intersection(_terms(half)) for half in re.split(" and | or ", name)]
    holding = sum(any(half.issubset(_terms(text)) for half in halves) for text in texts)
    return holding < _WIDE * len(texts)


def _kinds_of_one_thing(
    name: str, nouns: list[_Noun], total: int, encode: _Encode
) -> Iterator[str]:
    """Such as "Natural, Dynamic and other modes", for a name that holds one of those kinds."""
    phrases = [each for each in nouns if len(each.lemmas) == len(each.text.split()) == 2]
    plurals = english_lexicon().plurals
    for first in (each for each in phrases if each.text.lower() in name.lower()):
        head = first.lemmas[1]
        others = [each for each in phrases if each.lemmas[1] == head and each != first]
        holders = first.holders.union(*(each.holders for each in others))
        is_wide = len(others) > 1 and len(holders) >= _WIDE * total
        if is_wide and head in plurals and _differ(first, others[0], encode):
            kinds = ", ".join(each.text.split()[0] for each in (first, others[0]))
            yield f"{kinds} and other {plurals[head][0]}"


def _pairs(nouns: list[_Noun], total: int, encode: _Encode) -> Iterator[str]:
    """Such as "color and contrast", where a text mostly asks about one or the other."""
    pairs = [
        (first, second)
        for first, second in combinations(nouns, 2)
        if len(first.holders | second.holders) >= _WIDE * total
        and len(second.holders) > max(1, _HALF_A_PAIR * total)
        and len(second.holders) > 3 * len(first.holders & second.holders)
        and len(first.lemmas + second.lemmas) <= _MOST_WORDS
        and set(first.lemmas).isdisjoint(second.lemmas)
    ]
    for first, second in sorted(pairs, key=lambda pair: -len(pair[0].holders | pair[1].holders)):
        if _differ(first, second, encode):
            yield f"{first.text} and {second.text}"


def _differ(first: _Noun, second: _Noun, encode: _Encode) -> bool:
    """A title on "child seats" speaks for "infant seats" already."""
    return bool(encode([first.text, second.text]).prod(axis=0).sum() < _SYNONYMS)


def _terms(text: str) -> list[str]:
    return analyzer("en").terms(text)

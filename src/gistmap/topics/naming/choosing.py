"""Choose distinct names for groups, from their phrases, pairs of those, and general headings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, combinations, count
from math import log
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, largest, serial_blas, steady_product, unit_rows
from gistmap.text.wordlists import listed_phrases
from gistmap.text.words import is_unspaced
from gistmap.topics.naming.grammar import Kind
from gistmap.topics.naming.phrases import Candidate, Profile, TermIndex, tone_of

# Encoding the candidates is what takes the time, so many groups get fewer each.
_ENCODED_IN_ALL = 700
_FEWEST_ENCODED, _MOST_ENCODED = 3, 12
_MOST_JOINED = 10
HEADINGS = listed_phrases("headings")
# The rest are on the scale of a cosine.
_KIND_COSTS = {Kind.LINKED: 0.05, Kind.VERB_PHRASE: 0.02, Kind.SENTENCE: 0.16}
_PAIR_COST = 0.085
_SYNONYMS = 0.72
_HEADING_COST = 0.19
_LEAST_COSINE = 0.22
_MAIN_WORDS, _NEAR_A_WORD = 6, 0.35
_CLEAR_LEAD = 0.2


class Meanings(NamedTuple):
    """An encoder of phrases, and the centres of all topics in its space. All have length 1."""

    encode: Callable[[Sequence[str]], Floats]
    centres: Floats


class Group(NamedTuple):
    """A topic, or a theme of several. `topics` are rows of `Meanings.centres`.

    A theme has the `words` of each of its topics.
    """

    profile: Profile
    examples: Sequence[str]
    topics: Sequence[int]
    words: Sequence[Sequence[str]] = ()

    @property
    def is_theme(self) -> bool:
        return len(self.topics) > 1


def choose_names(
    groups: Mapping[int, Group],
    vocabulary: TermIndex,
    meanings: Meanings | None,
    taken: Sequence[str] = (),
) -> dict[int, str]:
    """Name each group unlike the others and `taken`.

    Counts can't tell that "electric bikes" says more than "charge level". An encoder can, by
    which of the two lies nearer to the group's texts.
    """
    length = int(np.clip(_ENCODED_IN_ALL // max(1, len(groups)), _FEWEST_ENCODED, _MOST_ENCODED))
    shortlists = {key: _shortlist(group, length) for key, group in groups.items()}
    ranker = _Ranker(vocabulary, meanings, chain(*shortlists.values()))
    ranked = {key: ranker.ranked(groups[key], shortlists[key]) for key in groups}
    used: set[object] = {each.casefold() for each in taken}
    used |= set(filter(None, map(vocabulary.terms_in, taken)))
    names = {}
    # A name that two groups want goes to the one that it suits better.
    for key in sorted(groups, key=lambda key: -ranked[key][0][0] if ranked[key] else np.inf):
        # "card fees" beside "fees for cards" would tell a reader nothing.
        unused = (text for _, text in ranked[key] if vocabulary.terms_in(text) not in used)
        fresh = (text for text in unused if ranker.is_grounded(groups[key], text))
        offered = chain(fresh, _last_resorts(groups[key]))
        names[key] = name = next(each for each in offered if each.casefold() not in used)
        used |= {name.casefold(), vocabulary.terms_in(name) or name.casefold()}
    return names


def _shortlist(group: Group, length: int) -> list[Candidate]:
    """The best phrases by the counts, and some more noun phrases that could be joined."""
    phrases = group.profile.phrases()
    phrases.sort(key=lambda each: -_by_counts(each.overlap) - _prior(each, group))
    nouns = [each for each in phrases if each.kind == Kind.NOUN_PHRASE]
    best = (nouns if group.is_theme else phrases)[:length]
    nouns.sort(key=lambda each: -each.overlap * each.support**0.5)
    return list(dict.fromkeys(best + nouns[: length if group.is_theme else length // 2]))


def _by_counts(overlap: float) -> float:
    """A guess at a phrase's cosine with its group."""
    return 0.3 + 0.4 * overlap


def _prior(phrase: Candidate, group: Group) -> float:
    """What speaks for a phrase, beside its meaning: that many texts say it, and it reads well."""
    words = phrase.text.split()
    if group.is_theme:
        return 0.04 * log(phrase.coverage) + 0.015 * log(phrase.support) - 0.01 * len(words)
    prior = 0.025 * log(phrase.support) + 0.055 * log(phrase.coverage)
    # It speaks for one corner of the group.
    prior += 0.07 * min(0, log(phrase.coverage / 0.12))
    # A phrase that only one text holds may be a slip of the writer's or the tagger's.
    prior -= 0.06 * (phrase.support * group.profile.size < 1.5)
    prior -= _KIND_COSTS.get(phrase.kind, 0) + 0.03 * (words[0] == "getting")
    if len(words) == len(phrase.terms) == 1:
        # One word is enough only if other topics don't use it.
        return prior - 0.31 + 0.23 * float(group.profile.ownership[min(phrase.terms)])
    return prior - 0.03 * max(0, len(words) - 3)


class _Ranker:
    """Ranks a group's candidates, with an encoder or without."""

    def __init__(
        self, vocabulary: TermIndex, meanings: Meanings | None, candidates: Iterable[Candidate]
    ) -> None:
        self._terms_in, self._is_english = vocabulary.terms_in, vocabulary.analyzer.language == "en"
        own = [each.text for each in candidates]
        self._meanings = meanings if own else None
        self._headings = HEADINGS if self._is_english and self._meanings else []
        self._rows = {text: row for row, text in enumerate(dict.fromkeys(self._headings + own))}
        if self._meanings:
            self._vectors = self._meanings.encode(list(self._rows))
            with serial_blas():
                self._cosines = steady_product(self._vectors, self._meanings.centres.T)

    def ranked(self, group: Group, shortlist: list[Candidate]) -> list[tuple[float, str]]:
        """Names with their scores, the best first."""
        own = ((self._fit(group, e.overlap, e.text) + _prior(e, group), e.text) for e in shortlist)
        found = [*own, *self._joint(group, shortlist)]
        cost = _HEADING_COST * (0.4 if group.is_theme else 1)
        headings = self._nearest_headings(group.topics) if shortlist else []
        found += [(self._fit(group, 0, each) - cost, each) for each in headings]
        return sorted(found, key=lambda each: -each[0])

    def is_grounded(self, group: Group, name: str) -> bool:
        """A heading must be near one of the group's main words, or vague texts get "religion"."""
        parts = {name, *re.split(", | and ", name)} if group.is_theme else {name}
        rows = [self._rows[each] for each in self._headings if each in parts]
        words = [w for each in group.words or [group.profile.words] for w in each[:_MAIN_WORDS]]
        if not (self._meanings and rows and words):
            return True
        # Any lone word is near a general one, along the direction that all the headings share.
        general = unit_rows(self._vectors[: len(self._headings)].mean(axis=0))
        own, headings = (
            unit_rows(each - (each * general).sum(axis=1, keepdims=True) * general)
            for each in (self._meanings.encode(words), self._vectors[rows])
        )
        return all((own * each).sum(axis=1).max() >= _NEAR_A_WORD for each in headings)

    def _nearest_headings(self, topics: Sequence[int]) -> list[str]:
        """The headings that suit all of these topics best."""
        if not self._headings:
            return []
        cosines = self._cosines[: len(self._headings), topics].min(axis=1)
        return [HEADINGS[each] for each in largest(cosines, 3) if cosines[each] > _LEAST_COSINE]

    def _fit(self, group: Group, overlap: float, *parts: str) -> float:
        """How well a name of these parts suits the group.

        Each of a theme's topics counts its nearest part. A topic counts the parts' mean, less
        something if that suits another topic nearly as well. Parts must be near some topic of the
        group, and no two may be synonyms, as "email" and "mail" are.
        """
        if not self._meanings:
            return _by_counts(overlap)
        rows = [self._rows[part] for part in parts]
        near, vectors = self._cosines[rows][:, group.topics], self._vectors[rows]
        likeness = [(a * b).sum() for a, b in combinations(vectors, 2)]
        if likeness and (max(likeness) >= _SYNONYMS or near.max(axis=1).min() <= _LEAST_COSINE):
            return -np.inf
        if group.is_theme:
            return float(near.max(axis=0).mean())
        length = np.sqrt(np.square(vectors.sum(axis=0)).sum())
        cosines = self._cosines[rows].sum(axis=0) / max(length, 1e-6)
        own, cosines[group.topics[0]] = cosines[group.topics[0]], -1
        return float(own - 0.4 * max(0, cosines.max() + _CLEAR_LEAD - own))

    def _joint(self, group: Group, shortlist: list[Candidate]) -> Iterator[tuple[float, str]]:
        """Names such as "X and Y", of noun phrases of which none speaks for most of the group."""
        nouns = [
            each
            for each in sorted(shortlist, key=lambda each: -each.support)
            if each.kind == Kind.NOUN_PHRASE and not tone_of(each.text)
            if each.support * group.profile.size > 1.5 and (group.is_theme or each.coverage < 0.6)
        ][:_MOST_JOINED]
        if group.is_theme:
            nearest = chain(*(self._nearest_headings([t]) for t in group.topics[:_MOST_JOINED]))
            general = [each for each in dict.fromkeys(nearest) if " and " not in each]
            # A heading counts as a phrase that a fair share of the texts hold.
            for each in general[: _MOST_JOINED // 2]:
                nouns.append(Candidate(each, Kind.NOUN_PHRASE, self._terms_in(each), 0.05, 0.1))
        for parts in chain(combinations(nouns, 2), combinations(nouns * group.is_theme, 3)):
            text = _joined(parts, self._is_english)
            if text and (group.is_theme or parts[-1].support >= 0.2 * parts[0].support):
                coverages, overlap = [e.coverage for e in parts], sum(e.overlap for e in parts)
                coverage = min(1, sum(coverages) if group.is_theme else 1.5 * min(coverages))
                support = min(1, 1.5 * parts[-1].support)
                joint = Candidate(text, Kind.NOUN_PHRASE, frozenset(), support, coverage)
                fit = self._fit(group, 0.6 * overlap, *(each.text for each in parts))
                cost = _PAIR_COST * (0.7 * (len(parts) - 1) if group.is_theme else 1)
                if fit > -np.inf:
                    yield fit + _prior(joint, group) - cost, text


def _joined(parts: Sequence[Candidate], is_english: bool) -> str:
    """Such as "food and drink" or "lost and stolen cards"; nothing if it would repeat a word."""
    # "exchange rates and fees" could be read as "exchange fees".
    words = sorted((each.text.split() for each in parts), key=len)
    if is_english and list(map(len, words)) == [2, 2] and words[0][1] == words[1][1]:
        return f"{words[0][0]} and {' '.join(words[1])}"
    if sum(map(len, words)) > 4 or any(a.terms & b.terms for a, b in combinations(parts, 2)):
        return ""
    *firsts, last = map(" ".join, words)
    return f"{_listed(firsts)} and {last}" if is_english else _listed([*firsts, last])


def _listed(items: Sequence[str]) -> str:
    return ("、" if all(map(is_unspaced, items)) else ", ").join(items)


def _last_resorts(group: Group) -> Iterator[str]:
    """Names for a group with no phrase, or one whose phrases all name others."""
    words = [w for w in group.profile.words if group.profile.may_name(w) and not tone_of(w)]
    if words:
        yield from [_listed([*words[:2], last]) for last in words[2:]] or [_listed(words)]
    first = next(filter(group.profile.may_name, group.examples), "")
    name = shorten(first, 40, placeholder="") or first[:40] or "unnamed"
    yield from chain([name], (f"{name} ({number})" for number in count(2)))

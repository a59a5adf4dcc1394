"""The words of a topic that a document never uses."""

from collections.abc import Collection

import numpy as np

from gistmap.numerics import largest
from gistmap.text.words import analyzer
from gistmap.topics.state import State, Topic

_MOST = 6
_LEAST_SHARE = 0.1
_PHRASES_TRIED = 40


def missing_phrases(state: State, topic: Topic, known_terms: Collection[str]) -> list[str]:
    """The topic's words that aren't known, each in the phrase that it usually comes in, if any."""
    language, wording = analyzer(state.language), state.clusters.wording
    members = state.clusters.of(topic.id)
    counts, texts = wording.counts[members].sum(axis=0), state.clusters.distinct[members].sum()
    uses = {wording.entries[each]: counts[each] for each in np.flatnonzero(counts)}
    common = largest(counts * ~wording.is_word, _PHRASES_TRIED)
    phrases = [wording.entries[each] for each in common if counts[each] > 1]
    found: list[str] = []
    said = set(known_terms)
    for word in topic.words:
        term = language.term(word)
        if term in said or (found and uses.get(word, 0) < _LEAST_SHARE * texts):
            continue
        usual = (
            phrase
            for phrase in phrases
            if 3 * uses[phrase] >= uses.get(word, 0) and term in language.terms(phrase)
        )
        found.append(next(usual, word))
        said.update(language.terms(found[-1]))
    return found[:_MOST]

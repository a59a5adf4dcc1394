"""Give clusters their examples, and topics their names, words, examples and themes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, zip_longest
from textwrap import shorten

import numpy as np

from gistmap.feedback import stage
from gistmap.numerics import (
    Floats,
    Ints,
    group_means,
    group_members,
    group_sums,
    largest,
    unit_rows,
)
from gistmap.text.words import analyzer
from gistmap.topics.fit.tree import build_tree
from gistmap.topics.naming.phrases import Name, Namer
from gistmap.topics.naming.wording import count_wording
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.state import Clusters, State, Topic, text_hash

_CLUSTER_EXAMPLES = 4
_TOPIC_EXAMPLES = 5
_COUNTS_SAY = 0.2


def summarise_clusters(
    texts: Sequence[str],
    members: Ints,
    topics: Ints,
    vectors: Floats,
    positions: Floats,
    language: str,
) -> Clusters:
    """Summarise the clusters that `members` puts distinct texts in (-1: none). Sizes start at 0."""
    total = len(topics)
    centroids = group_means(vectors, members, total)
    examples = [
        [texts[each] for each in inside[_varied(vectors[inside], centroid)]]
        for inside, centroid in zip(group_members(members, total), centroids, strict=True)
    ]
    with stage("Counting words"):
        wording = count_wording(texts, members, total, analyzer(language))
    distinct = np.bincount(members[members >= 0], minlength=total)
    dropped, size = np.zeros(total, bool), np.zeros(total, np.int64)
    return Clusters(topics, dropped, size, distinct, positions, examples, wording)


def _varied(vectors: Floats, centroid: Floats) -> Ints:
    """A few typical rows that aren't paraphrases of one another (maximal marginal relevance)."""
    typical = vectors @ centroid
    # The least typical half would offer variety, but often by being off the subject.
    candidates = largest(typical, min(40, max(2, len(typical) // 2)))
    typical, overlap = typical[candidates], np.zeros(len(candidates))
    chosen = []
    for _ in range(min(_CLUSTER_EXAMPLES, len(candidates))):
        best = candidates[(typical - 0.6 * overlap).argmax()]
        chosen.append(best)
        overlap = np.maximum(overlap, vectors[candidates] @ vectors[best])
        overlap[candidates == best] = np.inf
    return np.array(chosen, int)


def describe_topics(state: State, topics: Iterable[Topic]) -> State:
    """The state with these topics, each with fresh words, examples and theme.

    A topic that has a name keeps it. No two get the same name, since an edit would merge them.
    """
    with stage("Naming topics"):
        state = replace(state, topics=tuple(sorted(topics, key=lambda topic: topic.id)))
        namer = Namer(state.clusters.wording, state.clusters.distinct, analyzer(state.language))
        found = {topic.id: namer.describe(state.clusters.of(topic.id)) for topic in state.topics}
        names = _ranked_names(state, {t.id: found[t.id][1:] for t in state.topics if not t.name})
        taken = {topic.name.casefold() for topic in state.topics}
        done = {}
        for column in np.argsort(-state.sizes, kind="stable"):
            topic = state.topics[column]
            members = state.clusters.of(topic.id)
            words = state.scorer.words(members) or found[topic.id][0]
            examples = _examples(state, members)
            name = topic.name or first_free(chain(names[topic.id], last_resorts(examples)), taken)
            done[topic.id] = replace(topic, name=name, words=words, examples=examples)
        themes = _themes(state, namer, done)
        return replace(
            state,
            topics=tuple(
                topic if topic.own_theme else replace(topic, theme=themes[topic.id])
                for _, topic in sorted(done.items())
            ),
            next_id=max(state.next_id, max(done) + 1),
        )


def _examples(state: State, members: Ints) -> list[str]:
    """Each cluster's best example in turn, from the largest cluster down."""
    ordered = members[np.argsort(-state.clusters.distinct[members], kind="stable")]
    turns = chain(*zip_longest(*(state.clusters.examples[each] for each in ordered)))
    found = [
        text for text in turns if text and not (state.moves and text_hash(text) in state.moves)
    ]
    return [" ".join(text.split()) for text in found[:_TOPIC_EXAMPLES]]


def _ranked_names(
    state: State, choices: Mapping[int, tuple[list[Name], list[str]]]
) -> dict[int, list[str]]:
    """Order each topic's phrases and lists of words, best first.

    Counts can't tell that "electric bikes" says more than "going to be charged". An encoder can,
    by which of the two lies nearer to the topic's texts.
    """
    shortlists = {
        topic: [*phrases, Name(lists[0], 0)] if phrases else []
        for topic, (phrases, lists) in choices.items()
    }
    scorer = state.scorer
    texts = [name.text for names in shortlists.values() for name in names]
    if texts and isinstance(scorer, NetworkScorer) and scorer.space.reads_any_text:
        vectors = dict(zip(texts, scorer.vectors(texts), strict=True))
        for topic, names in shortlists.items():
            members = state.clusters.of(topic)
            centre = unit_rows(
                (state.clusters.distinct[members, None] * scorer.centroids[members]).sum(0)
            )
            merits = {
                name: (vectors[name.text] * centre).sum() + _COUNTS_SAY * name.merit
                for name in names
            }
            names.sort(key=merits.__getitem__, reverse=True)
    return {
        topic: [*(name.text for name in names), *choices[topic][1]]
        for topic, names in shortlists.items()
    }


def last_resorts(examples: list[str]) -> Iterator[str]:
    """Names for a topic of stop words alone, or one whose words all name others."""
    first = examples[0] if examples else "unused topic"
    name = shorten(first, 40, placeholder="") or first[:40]
    return chain([name], (f"{name} ({number})" for number in count(2)))


def first_free(names: Iterable[str], taken: set[str]) -> str:
    name = next(each for each in names if each.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _themes(state: State, namer: Namer, topics: Mapping[int, Topic]) -> dict[int, str]:
    """Cut the tree above the topics into a few named themes."""
    clusters = state.clusters
    columns = np.where(clusters.dropped, -1, state.cluster_columns)
    weights = np.maximum(clusters.distinct, 1)
    totals = group_sums(weights, columns, len(topics))
    sums = group_sums(clusters.positions * weights[:, None], columns, len(topics))
    parents = build_tree(sums / totals[:, None], totals).cut(round(1.3 * np.sqrt(len(topics))))
    themes: dict[int, str] = {}
    taken: set[str] = set()
    for children in group_members(parents, parents.max() + 1):
        ids = state.ids[children].tolist()
        # A theme spans several subjects, so a list of words names it better than a phrase.
        lists = namer.describe(np.flatnonzero(np.isin(columns, children)))[2] if ids[1:] else []
        name = first_free(chain(lists, [topics[ids[0]].name], last_resorts(["other"])), taken)
        themes |= dict.fromkeys(ids, name)
    return themes

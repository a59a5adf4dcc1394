"""Give clusters their examples, and topics their names, words, examples and themes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, zip_longest
from textwrap import shorten

import numpy as np

from gistmap.feedback import stage
from gistmap.numerics import Floats, Ints, group_means, group_members, group_sums, largest
from gistmap.text.words import analyzer
from gistmap.topics.naming import Namer
from gistmap.topics.state import Clusters, State, Topic, text_hash
from gistmap.topics.tree import build_tree
from gistmap.topics.wording import count_wording

_CLUSTER_EXAMPLES = 4
_TOPIC_EXAMPLES = 5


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
    candidates = largest(typical, 40)
    typical, overlap = typical[candidates], np.zeros(len(candidates))
    chosen = []
    for _ in range(min(_CLUSTER_EXAMPLES, len(candidates))):
        best = candidates[(typical - 0.6 * overlap).argmax()]
        chosen.append(best)
        overlap = np.maximum(overlap, vectors[candidates] @ vectors[best])
        overlap[candidates == best] = np.inf
    return np.array(chosen, int)


def described(state: State, topics: Iterable[Topic]) -> State:
    """The state with these topics, each with fresh words, examples and theme.

    A topic that has a name keeps it. No two get the same name, since an edit would merge them.
    """
    with stage("Naming topics"):
        state = replace(state, topics=tuple(sorted(topics, key=lambda topic: topic.id)))
        namer = Namer(state.clusters, analyzer(state.reading.language))
        taken = {topic.name.casefold() for topic in state.topics} | {""}
        done = {}
        for column in np.argsort(-state.sizes, kind="stable"):
            topic = state.topics[column]
            members = state.clusters.of(topic.id)
            name, words = namer.describe(members, taken)
            words = state.scorer.words(members) or words
            examples = _examples(state, members)
            name = topic.name or name or _last_resort(words, examples, taken)
            taken.add(name.casefold())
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


def _last_resort(words: list[str], examples: list[str], taken: set[str]) -> str:
    """A name for a topic of stop words alone, or one whose words all name others."""
    name = ", ".join(words[:3]) or (examples and shorten(examples[0], 40, placeholder="…")) or "…"
    if name == "…":
        name = examples[0][:40] if examples else "unused topic"
    numbered = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(each for each in numbered if each.casefold() not in taken)


def _themes(state: State, namer: Namer, topics: Mapping[int, Topic]) -> dict[int, str]:
    """Cut the tree above the topics into a few named themes."""
    clusters = state.clusters
    columns = np.where(clusters.dropped, -1, state.cluster_columns)
    weights = np.maximum(clusters.distinct, 1)
    totals = group_sums(weights, columns, len(topics))
    sums = group_sums(clusters.positions * weights[:, None], columns, len(topics))
    parents = build_tree(sums / totals[:, None], totals).cut(round(1.3 * np.sqrt(len(topics))))
    themes: dict[int, str] = {}
    for children in group_members(parents, parents.max() + 1):
        ids = state.ids[children].tolist()
        name = topics[ids[0]].name
        if len(ids) > 1:
            taken = {each.casefold() for each in themes.values()}
            members = np.flatnonzero(np.isin(columns, children))
            name = namer.theme_name(members, taken) or name
        themes |= dict.fromkeys(ids, name)
    return themes

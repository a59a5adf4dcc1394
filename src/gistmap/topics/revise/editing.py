"""Rename, merge, split, drop and recut topics, and move single texts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gistmap.errors import InputError, check_count, listing
from gistmap.feedback import count_of, inform
from gistmap.numerics import Ints, group_members, serial_blas
from gistmap.text.inputs import as_texts
from gistmap.topics.coding.cells import code_key
from gistmap.topics.fit.clustering import build_tree
from gistmap.topics.labelling import predict
from gistmap.topics.naming.describing import describe_topics
from gistmap.topics.state import State, Topic, text_hash


class Edits(NamedTuple):
    """The arguments of `edit`."""

    rename: Mapping[int, str] | None = None
    merge: Iterable[Sequence[int]] = ()
    split: Mapping[int, int] | Iterable[int] = ()
    drop: Iterable[int] = ()
    move: Mapping[str, int] | None = None
    themes: Mapping[int, str] | None = None
    exclude: Iterable[int] = ()
    include: Iterable[int] = ()
    n_topics: int | None = None


def checked(edits: Edits, state: State) -> Edits:
    """The edits as plain dicts and lists, once they are known to fit the model."""
    rename, merge, split, drop, move, themes, exclude, include, n_topics = edits
    for name, value in (("rename", rename), ("move", move), ("themes", themes)):
        if value is not None and not isinstance(value, Mapping):
            raise InputError(f"{name} takes a dict, not this {type(value).__name__}.")
    for name, ids in (("split", split), ("drop", drop), ("exclude", exclude), ("include", include)):
        if not isinstance(ids, Iterable):
            raise InputError(f"{name} takes a list of topic ids, as in {name}=[3], not {ids!r}.")
    rename, move, themes, drop = rename or {}, move or {}, themes or {}, list(drop)
    parts = dict(split) if isinstance(split, Mapping) else dict.fromkeys(split, 2)
    groups = [list(group) if isinstance(group, Iterable) else [] for group in merge]
    if not all(groups):
        raise InputError("merge takes lists of topic ids, as in merge=[[3, 7], [2, 5, 9]].")
    merged = [each for group in groups for each in group]
    exclude, include = list(exclude), list(include)
    _check_ids(
        state, [*rename, *themes, *parts, *drop, *move.values(), *merged, *exclude, *include]
    )
    if both := [each for each in exclude if each in include]:
        raise InputError(f"Topic {listing(both)} can't be both excluded and included.")
    if both := [each for each in drop if each in (*merged, *parts, *move.values())]:
        raise InputError(f"Topic {listing(both)} can't be both dropped and kept. Choose one edit.")
    return Edits(rename, groups, parts, drop, move, themes, exclude, include, n_topics)


def apply_edits(state: State, edits: Edits) -> State:
    edits = checked(edits, state)
    with serial_blas():
        edited = restructured(moved(state, edits.move or {}), edits)
        if edited.excluded.all():
            raise InputError("That would exclude every topic. Keep at least one.")
        return describe_topics(edited, edited.topics)


def restructured(before: State, edits: Edits) -> State:
    """Apply checked edits, but for the moves. A split or a recut leaves topics unnamed."""
    state = _relabelled(before, edits.rename or {}, edits.themes or {})
    state = _excluding(state, set(edits.exclude), set(edits.include))
    for topic, count in edits.split.items() if isinstance(edits.split, Mapping) else ():
        state = _split(state, topic, check_count(f"The number of parts of {topic}", count, 2))
    state = _merged(state, [*map(list, edits.merge), *_namesakes(state, list(edits.drop))])
    state = _dropped(state, list(edits.drop))
    if edits.n_topics is not None:
        state = _recut(state, check_count("n_topics", edits.n_topics))
    return with_former_names(before, state)


def with_former_names(before: State, after: State) -> State:
    """Each old topic's names pass to the topic that now has its id, or else most of its texts."""
    topics = {topic.id: topic for topic in after.topics}
    for old in before.topics:
        members = np.flatnonzero((before.clusters.topic == old.id) & ~after.clusters.dropped)
        if len(members):
            held = np.bincount(after.clusters.topic[members], after.clusters.size[members] + 1)
            heir = topics.get(old.id) or topics[int(held.argmax())]
            names = dict.fromkeys([*heir.former_names, *old.aliases, old.name])
            former = [name for name in names if name not in (heir.name, heir.number)]
            topics[heir.id] = replace(heir, former_names=former)
    return replace(after, topics=tuple(topics.values()))


def _check_ids(state: State, ids: Iterable[object]) -> None:
    known = state.ids.tolist()
    if unknown := [each for each in ids if each not in known]:
        raise InputError(
            f"The model has no topic {listing(unknown)}. Its ids: {listing(known, 20)}."
        )


def moved(state: State, move: Mapping[str, int]) -> State:
    """Point each text at the best cluster of its new topic, so that it follows later edits."""
    if not move:
        return state
    clean = state.cleaner.clean(as_texts(list(move)))
    targets = dict(zip(clean.of_row.tolist(), move.values(), strict=True))
    now = predict(state, clean.texts)[0].clusters
    if aside := [
        text for text, row in zip(move, clean.of_row, strict=True) if row < 0 or now[row] < 0
    ]:
        raise InputError(f"{listing(aside)} can't be moved: it is empty, or a non-answer.")
    logits = state.scorer.scores(clean.texts).logits
    moves, size = dict(state.moves), state.clusters.size.copy()
    for row, topic in targets.items():
        if state.clusters.topic[now[row]] != topic:
            members = state.clusters.of(topic)
            cluster = int(members[logits[row, members].argmax()])
            moves[text_hash(clean.texts[row])] = cluster
            size[now[row]] = max(0, size[now[row]] - 1)
            size[cluster] += 1
    return replace(state, moves=moves, clusters=replace(state.clusters, size=size))


def _relabelled(state: State, names: Mapping[int, str], themes: Mapping[int, str]) -> State:
    for topic, name in (*names.items(), *themes.items()):
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Topic {topic} needs a name that isn't blank, not {name!r}.")
    topics = []
    for each in state.topics:
        if names.get(each.id, each.name) != each.name:
            each = replace(each, name=names[each.id], own_name=True)
        if themes.get(each.id, each.theme) != each.theme:
            each = replace(each, theme=themes[each.id], own_theme=True)
        topics.append(each)
    return replace(state, topics=tuple(topics))


def _excluding(state: State, exclude: set[int], include: set[int]) -> State:
    excluded = (set(state.ids[state.excluded].tolist()) | exclude) - include
    topics = tuple(replace(each, excluded=each.id in excluded) for each in state.topics)
    return replace(state, topics=topics)


def _namesakes(state: State, drop: Sequence[int]) -> list[list[int]]:
    """The topics that share a name, the largest first."""
    by_name: dict[str, list[int]] = {}
    for column in np.argsort(-state.sizes, kind="stable"):
        topic = state.topics[column]
        if topic.name and topic.id not in drop:
            by_name.setdefault(code_key(topic.name), []).append(topic.id)
    return [ids for ids in by_name.values() if len(ids) > 1]


def _merged(state: State, groups: list[list[int]]) -> State:
    into = np.arange(state.next_id)
    for group in groups:
        into[np.isin(into, into[group])] = into[group[0]]
    topics = {topic.id: topic for topic in state.topics if into[topic.id] == topic.id}
    for topic in state.topics:
        kept = topics[into[topic.id]]
        if topic.id != kept.id:
            if topic.own_name and not kept.own_name:
                topics[kept.id] = replace(kept, name=topic.name, own_name=True)
            inform(f"Merged topic {topic.id} into topic {kept.id}.")
    clusters = replace(state.clusters, topic=into[state.clusters.topic])
    return replace(state, clusters=clusters, topics=tuple(topics.values()))


def _split(state: State, topic: int, count: int) -> State:
    members = state.clusters.of(topic)
    if len(members) < count:
        raise InputError(
            f"Topic {topic} has {count_of(len(members), 'fine cluster')}, so it can't split in "
            f"{count}. Move single texts, or fit again with more topics."
        )
    tree = build_tree(state.clusters.positions[members], state.clusters.distinct[members])
    groups = state.cluster_columns
    groups[members] = len(state.topics) + tree.cut(count)
    return _regrouped(state, groups[~state.clusters.dropped])


def _recut(state: State, count: int) -> State:
    clusters, live = state.clusters, np.flatnonzero(~state.clusters.dropped)
    if count > len(live):
        raise InputError(
            f"This model can be recut into {count_of(len(live), 'topic')} at most, not {count}. "
            "For more, fit again with that number."
        )
    tree = build_tree(clusters.positions[live], clusters.distinct[live], clusters.topic[live])
    return _regrouped(state, tree.cut(count))


def _regrouped(state: State, groups: Ints) -> State:
    """Make each group of the clusters that aren't dropped a topic.

    An old topic's id passes to the group with most of its texts. Its name does too, if the group
    is unchanged or a person chose the name. Of several, one that a person named comes first.
    """
    clusters, live = state.clusters, np.flatnonzero(~state.clusters.dropped)
    old = {topic.id: topic for topic in state.topics}
    excluded = state.ids[state.excluded]
    found = [live[each] for each in group_members(groups, groups.max() + 1) if len(each)]
    ids, topics, next_id = clusters.topic.copy(), [], state.next_id
    for members in sorted(found, key=lambda members: -clusters.size[members].sum()):
        shares = np.bincount(clusters.topic[members], clusters.size[members] + 1e-3)
        held = np.flatnonzero(shares).tolist()
        parent = max(held, key=lambda id: (id in old and old[id].own_name, shares[id]))
        topic = old.pop(parent, None)
        if topic is None:
            topic, next_id = Topic(next_id, excluded=parent in excluded), next_id + 1
        elif not topic.own_name and not np.array_equal(members, clusters.of(topic.id)):
            topic = replace(topic, name="")
        ids[members] = topic.id
        topics.append(topic)
    return with_dropped_reassigned(
        replace(
            state,
            clusters=replace(clusters, topic=ids),
            topics=tuple(sorted(topics, key=lambda topic: topic.id)),
            next_id=next_id,
        )
    )


def _dropped(state: State, drop: Sequence[int]) -> State:
    topics = tuple(topic for topic in state.topics if topic.id not in drop)
    if not topics:
        raise InputError("That would drop every topic. Keep at least one.")
    dropped = state.clusters.dropped | np.isin(state.clusters.topic, drop)
    return with_dropped_reassigned(
        replace(state, topics=topics, clusters=replace(state.clusters, dropped=dropped))
    )


def with_dropped_reassigned(state: State) -> State:
    """Give each dropped cluster the topic of the nearest one that isn't."""
    clusters = state.clusters
    live = np.flatnonzero(~clusters.dropped)
    nearest = (clusters.positions[clusters.dropped] @ clusters.positions[live].T).argmax(axis=1)
    topic = clusters.topic.copy()
    topic[clusters.dropped] = topic[live[nearest]]
    return replace(state, clusters=replace(clusters, topic=topic))

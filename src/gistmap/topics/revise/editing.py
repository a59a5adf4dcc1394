"""Rename, merge, split, drop and recut topics, and move single texts, by arguments or a file."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from gistmap.feedback import InputError, check_count, count_of, inform, listing
from gistmap.io import TableFile
from gistmap.numerics import Ints, group_members, serial_blas
from gistmap.text.inputs import as_texts
from gistmap.topics.coding.teaching import code_key
from gistmap.topics.fit.clustering import build_tree
from gistmap.topics.labelling import predict
from gistmap.topics.naming.describing import describe_topics
from gistmap.topics.state import State, Topic, text_hash

_COLUMNS = ("topic", "name", "action", "text", "theme")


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
    for name, value in edits._asdict().items():
        if name in ("rename", "move", "themes") and not isinstance(value or {}, Mapping):
            raise InputError(f"{name} takes a dict, not this {type(value).__name__}.")
        if name in ("split", "drop", "exclude", "include") and not isinstance(value, Iterable):
            raise InputError(f"{name} takes a list of topic ids, as in {name}=[3], not {value!r}.")
    rename, move, themes = edits.rename or {}, edits.move or {}, edits.themes or {}
    drop, exclude, include = list(edits.drop), list(edits.exclude), list(edits.include)
    split = edits.split if isinstance(edits.split, Mapping) else dict.fromkeys(edits.split, 2)
    merge = [list(group) if isinstance(group, Iterable) else [] for group in edits.merge]
    if not all(merge):
        raise InputError("merge takes lists of topic ids, as in merge=[[3, 7], [2, 5, 9]].")
    ids, kept = state.ids.tolist(), [*split, *move.values(), *chain(*merge)]
    if wrong := [e for e in (*rename, *themes, *drop, *kept, *exclude, *include) if e not in ids]:
        raise InputError(f"The model has no topic {listing(wrong)}. Its ids: {listing(ids, 20)}.")
    if both := [each for each in exclude if each in include]:
        raise InputError(f"Topic {listing(both)} can't be both excluded and included.")
    if both := [each for each in drop if each in kept]:
        raise InputError(f"Topic {listing(both)} can't be both dropped and kept. Choose one edit.")
    for topic, name in (*rename.items(), *themes.items()):
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Topic {topic} needs a name that isn't blank, not {name!r}.")
    return Edits(rename, merge, split, drop, move, themes, exclude, include, edits.n_topics)


def apply_edits(state: State, edits: Edits) -> State:
    edits = checked(edits, state)
    with serial_blas():
        return describe_topics(restructured(moved(state, edits.move or {}), edits))


def restructured(before: State, edits: Edits) -> State:
    """Apply checked edits, but for the moves. A split or a recut leaves topics unnamed."""
    state = replace(before, topics=tuple(_relabelled(topic, edits) for topic in before.topics))
    for topic, parts in edits.split.items() if isinstance(edits.split, Mapping) else ():
        state = _split(state, topic, check_count(f"The number of parts of {topic}", parts, 2))
    drop = list(edits.drop)
    state = _merged(state, [*edits.merge, *_namesakes(state, drop)])
    state = regrouped(state, np.where(np.isin(state.clusters.topic, drop), -1, state.clusters.live))
    if edits.n_topics is not None:
        state = _recut(state, check_count("n_topics", edits.n_topics))
    if state.excluded.all():
        raise InputError("That would exclude every topic. Keep at least one.")
    return with_former_names(before, state)


def regrouped(state: State, ids: Ints) -> State:
    """Give each cluster the topic with that id, which may be new. -1 drops it for the nearest."""
    clusters, dropped, ids = state.clusters, ids < 0, ids.copy()
    if dropped.all():
        raise InputError("That would drop every topic. Keep at least one.")
    old, topics = {topic.id: topic for topic in state.topics}, {}
    for id, parent in sorted(zip(ids[~dropped].tolist(), clusters.topic[~dropped], strict=True)):
        topics[id] = old.get(id) or Topic(id, excluded=old[parent].excluded)
    nearest = (clusters.positions[dropped] @ clusters.positions[~dropped].T).argmax(axis=1)
    ids[dropped] = ids[~dropped][nearest]
    clusters = replace(clusters, topic=ids, dropped=dropped)
    next_id = max(state.next_id, max(topics) + 1)
    return replace(state, clusters=clusters, topics=tuple(topics.values()), next_id=next_id)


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


def moved(state: State, move: Mapping[str, int]) -> State:
    """Point each text at the best cluster of its new topic, so that it follows later edits."""
    if not move:
        return state
    clean = state.cleaner.clean(as_texts(list(move)))
    now = np.append(predict(state, clean.texts)[0].clusters, -1)
    if aside := [t for t, at in zip(move, clean.of_row.clip(-1), strict=True) if now[at] < 0]:
        raise InputError(f"{listing(aside)} can't be moved: it is empty, or a non-answer.")
    with serial_blas():
        logits = state.scorer.scores(clean.texts).logits
    moves, size = dict(state.moves), state.clusters.size.copy()
    for row, topic in dict(zip(clean.of_row.tolist(), move.values(), strict=True)).items():
        cluster = max(state.clusters.of(topic).tolist(), key=logits[row].__getitem__)
        moves[text_hash(clean.texts[row])] = cluster
        size[now[row]] = max(0, size[now[row]] - 1)
        size[cluster] += 1
    return replace(state, moves=moves, clusters=replace(state.clusters, size=size))


def _relabelled(topic: Topic, edits: Edits) -> Topic:
    if (name := (edits.rename or {}).get(topic.id, topic.name)) != topic.name:
        topic = replace(topic, name=name, own_name=True)
    if (theme := (edits.themes or {}).get(topic.id, topic.theme)) != topic.theme:
        topic = replace(topic, theme=theme, own_theme=True)
    is_excluded = (topic.excluded or topic.id in edits.exclude) and topic.id not in edits.include
    return replace(topic, excluded=is_excluded)


def _namesakes(state: State, drop: Sequence[int]) -> list[list[int]]:
    """The ids of the topics with each name, the largest first."""
    by_name: dict[str, list[int]] = {}
    for topic in map(state.topics.__getitem__, np.argsort(-state.sizes, kind="stable")):
        if topic.name and topic.id not in drop:
            by_name.setdefault(code_key(topic.name), []).append(topic.id)
    return list(by_name.values())


def _merged(state: State, groups: list[Sequence[int]]) -> State:
    into, topics = np.arange(state.next_id), {topic.id: topic for topic in state.topics}
    for group in groups:
        if known := [id for id in group if id in topics]:
            into[np.isin(into, into[known])] = into[known[0]]
    for topic in state.topics:
        if (kept := topics[into[topic.id]]).id != topic.id:
            if topic.own_name and not kept.own_name:
                topics[kept.id] = replace(kept, name=topic.name, own_name=True)
            inform(f"Merged topic {topic.id} into topic {kept.id}.")
    ids = np.append(into, -1)[state.clusters.live]
    return regrouped(replace(state, topics=tuple(topics.values())), ids)


def _split(state: State, topic: int, parts: int) -> State:
    members = state.clusters.of(topic)
    if len(members) < parts:
        raise InputError(
            f"Topic {topic} has {count_of(len(members), 'fine cluster')}, so it can't split in "
            f"{parts}. Move single texts, or fit again with more topics."
        )
    tree = build_tree(state.clusters.positions[members], state.clusters.distinct[members])
    return _as_topics(state, members, tree.cut(parts))


def _recut(state: State, wanted: int) -> State:
    clusters, live = state.clusters, np.flatnonzero(~state.clusters.dropped)
    if wanted > len(live):
        raise InputError(
            f"This model can be recut into {count_of(len(live), 'topic')} at most, not {wanted}. "
            "For more, fit again with that number."
        )
    tree = build_tree(clusters.positions[live], clusters.distinct[live], clusters.topic[live])
    return _as_topics(state, live, tree.cut(wanted))


def _as_topics(state: State, chosen: Ints, groups: Ints) -> State:
    """Make each group of the `chosen` clusters a topic.

    An old topic's id passes to the group with most of its texts. Its name does too, if the group
    is unchanged or a person chose the name. Of several, one that a person named comes first.
    """
    clusters, ids, new_ids = state.clusters, state.clusters.live, count(state.next_id)
    topics = {topic.id: topic for topic in state.topics}
    free, found = dict(topics), [chosen[each] for each in group_members(groups, groups.max() + 1)]
    for members in sorted(found, key=lambda members: -clusters.size[members].sum()):
        shares = np.bincount(clusters.topic[members], clusters.size[members] + 1e-3)
        held = np.flatnonzero(shares).tolist()
        id = max(held, key=lambda id: (id in free and free[id].own_name, shares[id]))
        parent = free.pop(id, None)
        ids[members] = id if parent else next(new_ids)
        if parent and not parent.own_name and not np.array_equal(members, clusters.of(id)):
            topics[id] = replace(parent, name="")
    return regrouped(replace(state, topics=tuple(topics.values())), ids)


def edits_of(table: TableFile, ids: Collection[int]) -> Edits:
    """Each row has a `topic`, and a `name`, `theme` or `action` for it, or a `text` to move to it.

    Other columns are ignored, so an edited topics.csv or texts.csv will do.
    """
    # In a texts.csv, a `name`, `action` or `theme` is a column of the user's own input.
    is_labelled = table.has("topic_name") and table.has("status")
    used = list(filter(table.has, ("topic", "text") if is_labelled else _COLUMNS))
    if "topic" not in used or len(used) < 2:
        raise InputError(
            f"{table.name} holds labelled texts. To move them, call their column `text`."
            if is_labelled
            else f"{table.name} needs a `topic` column, and one of {listing(_COLUMNS[1:])}."
        )
    edits = Edits({}, [], {}, [], {}, {}, [], [])
    columns = [table.column(name) if name in used else table.joined([]) for name in _COLUMNS]
    for row, cells in enumerate(zip(*columns, strict=True)):
        try:
            # The rows that texts.csv sets aside have no topic.
            if "".join(cells[: 1 if table.has("status") else 4]).strip():
                _add(edits._asdict(), cells, ids)
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error} Nothing was changed.") from None
    return edits


def _add(edits: dict[str, Any], cells: tuple[str, ...], ids: Collection[int]) -> None:
    topic, (name, action, text, theme) = _topic_id(cells[0], ids), cells[1:]
    action = " ".join(action.lower().split())
    if text.strip():
        if action not in ("", "move"):
            raise InputError(f"a line with a `text` only moves it. Give {action!r} its own line.")
        edits["move"][text] = topic
        return
    for kind, value in (("rename", name.strip()), ("themes", theme.strip())):
        if value and edits[kind].setdefault(topic, value) != value:
            raise InputError(f"an earlier line gives topic {topic} {edits[kind][topic]!r}.")
    if action in ("drop", "exclude", "include"):
        edits[action].append(topic)
    elif found := re.fullmatch(r"merge (?:into |with )?(\d+)", action):
        edits["merge"].append([_topic_id(found[1], ids), topic])
    elif found := re.fullmatch(r"split(?: (?:into )?(\d{1,6}))?", action):
        edits["split"][topic] = int(found[1] or 2)
    elif action not in ("", "rename", "keep"):
        raise InputError(
            f"{action!r} is no action. Use drop, split, split N, merge ID, exclude or include."
        )


def _topic_id(cell: str, ids: Collection[int]) -> int:
    # Spreadsheets and pandas can turn 3 into 3.0.
    number = cell.strip().removesuffix(".0")
    if not (number.isdecimal() and len(number) < 10 and int(number) in ids):
        raise InputError(f"the model has no topic {cell!r}. Its ids: {listing(ids, 20)}.")
    return int(number)

"""Apply a project's decisions, in their order, to its topics as they were first fitted.

Edits change the map from fine clusters to topics, and codes are looked up by the names of their
time. Only at the end does the model learn, once, from the codes that still stand.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from gistmap.decisions import Decision, outranks
from gistmap.feedback import InputError, listening
from gistmap.numerics import Ints, serial_blas
from gistmap.text.cleaning import NON_ANSWER
from gistmap.topics.coding import teaching
from gistmap.topics.coding.lessons import Lesson, Lessons
from gistmap.topics.coding.teaching import code_key
from gistmap.topics.naming.describing import describe_topics
from gistmap.topics.revise import editing
from gistmap.topics.revise.editing import Edits, restructured
from gistmap.topics.state import State, text_hash

KINDS = ("codes", "column", "example", "edit")


class _Said(NamedTuple):
    """A decision on a text, with the clusters that each of its codes then had."""

    decision: Decision
    text: str
    id: str
    codes: list[Ints]


def replay(
    base: State,
    decisions: Iterable[Decision],
    rows: Mapping[int, tuple[str, str]],
    ids: MutableMapping[str, int],
    inherited: Iterable[Lesson] = (),
) -> State:
    """`rows` has the text and id of each row that was decided on, by its key.

    `ids` keeps those that decisions took, so that a code has the same one whatever is undone.
    `inherited` are lessons that came with the model, and hold unless a decision replaces them.
    """
    played = _Replay(replace(base, next_id=max([base.next_id - 1, *ids.values()]) + 1), ids)
    # What these steps announce was said when the decisions were made.
    with listening(lambda _: None):
        for each in decisions:
            if each.kind == "edit":
                played.edit(each.value)
            elif each.subject is None:
                played.code(each, each.value["text"], "", each.value["codes"])
            else:
                played.code(each, *rows.get(each.subject, ("", "")), each.value)
        lessons = played.lessons(inherited)
        state = played.without_unused_codes(lessons)
    is_grown = len(state.clusters.topic) > len(base.clusters.topic)
    if is_grown or _summary(state, lessons) != _summary(state, base.lessons or ()):
        state = teaching.taught(state, lessons)
    targets = {text: state.clusters.topic[each[0]] for text, each in played.moves.items()}
    state = editing.moved(state, targets)
    return describe_topics(state) if played.is_edited and not state.is_outdated else state


def teach_more(
    state: State,
    rows: Sequence[str],
    names: Sequence[list[str] | None],
    ids: Sequence[str] | None,
    reviewed: bool,
) -> State:
    """Add to a model's lessons. Each replaces that of its row, or without `ids` of its text."""
    _, clean, usable = teaching.with_coded_answers(
        state.cleaner, state.cleaner.clean(rows), rows, names
    )
    state.scorer.check_language(clean.texts)
    decisions = [Decision("codes" if reviewed else "column", row, names[row]) for row in usable]
    known = {row: (rows[row], ids[row] if ids else "") for row in usable}
    return describe_topics(replay(state, decisions, known, {}, state.lessons or ()))


def edit_record(before: State, edits: Edits, after: State, base_clusters: int) -> dict[str, Any]:
    """An edit as the log holds it. `base_clusters` counts those that no decision added.

    A split or a recut is kept by its outcome, since later texts would make it come out otherwise.
    """
    edits = editing.checked(edits, before)._replace(split={}, n_topics=None)
    with listening(lambda _: None):
        plain = restructured(before, edits)
    changed = np.flatnonzero(plain.clusters.topic != after.clusters.topic)
    given = {name: value for name, value in edits._asdict().items() if value}
    record = {k: list(it.items()) if isinstance(it, Mapping) else it for k, it in given.items()}
    if len(changed):
        pairs = np.c_[changed, after.clusters.topic[changed]]
        record["clusters"] = pairs[changed < base_clusters].tolist()
        added = changed[changed >= base_clusters]
        record["codes"] = np.c_[plain.clusters.topic[added], after.clusters.topic[added]].tolist()
        record |= naming_record(plain, after)
    return record


def naming_record(before: State, after: State) -> dict[str, Any]:
    """The names that gistmap or a language model gave, which never replace a person's."""
    old, new = ([[t.id, t.name, t.theme, t.description] for t in e.topics] for e in (before, after))
    return {"names": [each for each in new if each not in old]}


class _Replay:
    def __init__(self, state: State, ids: MutableMapping[str, int]) -> None:
        self.moves: dict[str, Ints] = {}
        self.is_edited = False
        self._state, self._ids, self._known = state, ids, teaching.topics_by_name(state)
        self._said: dict[int | str, _Said] = {}
        self._only_taught: set[int] = set()

    def code(self, decision: Decision, text: str, id: str, names: list[str] | None) -> None:
        """`names` is None where a cell of the coded column has been emptied."""
        subject = text if decision.subject is None else decision.subject
        earlier = self._said[subject].decision if subject in self._said else decision
        if names is None:
            if earlier.kind == "column":
                self._said.pop(subject, None)
            return
        codes = [self._clusters_of(name) for name in names]
        if outranks(decision, earlier):
            is_random = decision.is_random or earlier.is_random
            self._said[subject] = _Said(decision._replace(is_random=is_random), text, id, codes)
            self.moves.pop(text, None)

    def edit(self, record: Mapping[str, Any]) -> None:
        """What names a topic that an undone decision made is passed over."""
        for name in record.get("add", ()):
            self._only_taught.discard(self._state.clusters.topic[self._clusters_of(name)[0]])
        before, known = self._state, self._state.ids.tolist()
        rename, themes, move = (dict(record.get(name, ())) for name in ("rename", "themes", "move"))
        lists = {name: record.get(name, ()) for name in ("merge", "drop", "exclude", "include")}
        self.moves |= {text: before.clusters.of(id) for text, id in move.items() if id in known}
        self._only_taught -= {*rename, *themes, *chain(*lists["merge"])}
        with suppress(InputError):
            state = restructured(before, Edits(rename, themes=themes, **lists))
            state = self._outcome(state, record)
            self._state, self._known, self.is_edited = state, teaching.topics_by_name(state), True

    def lessons(self, inherited: Iterable[Lesson]) -> Lessons:
        """Those that stand. A non-answer that a reader coded is a text from now on."""
        said, state = list(self._said.values()), self._state
        texts = [each.text for each in said]
        clean = state.cleaner.clean(texts)
        is_aside = [e.codes and at == NON_ANSWER for e, at in zip(said, clean.of_row, strict=True)]
        if any(is_aside):
            cleaner = teaching.keeping(state.cleaner, list(compress(texts, is_aside)))
            state, clean = replace(state, cleaner=cleaner), cleaner.clean(texts)
        lessons = []
        for (decision, _, id, codes), at in zip(said, clean.of_row.tolist(), strict=True):
            if at >= 0:
                clusters = tuple(self._nearest(clean.texts[at], each) for each in codes)
                reviewed = decision.kind == "codes" and not decision.is_random
                about = reviewed, decision.is_random, decision.source == "person"
                lessons.append(Lesson(clean.texts[at], id, clusters, *about))
        replaced = {(each.text, each.id) for each in lessons}
        overruled = {text_hash(each.text) for each in lessons} if state.moves else set()
        moves = {key: cluster for key, cluster in state.moves.items() if key not in overruled}
        self._state = replace(state, moves=moves)
        lessons += [e for e in inherited if replaced.isdisjoint([(e.text, e.id), (e.text, "")])]
        return Lessons(sorted(lessons))

    def without_unused_codes(self, lessons: Lessons) -> State:
        """A misspelt code goes when its last row is corrected."""
        state = self._state
        used = {state.clusters.topic[code] for each in lessons for code in each.codes}
        unused = (self._only_taught & set(state.ids.tolist())) - used
        return restructured(state, Edits(drop=unused)) if unused else state

    def _clusters_of(self, name: str) -> Ints:
        if (key := code_key(name)) not in self._known:
            id = self._ids.setdefault(key, self._state.next_id)
            self._state, self._known[key] = teaching.with_code(self._state, name, id), id
            self._only_taught.add(id)
        return self._state.clusters.of(self._known[key])

    def _nearest(self, text: str, members: Ints) -> int:
        """Where a code has been split since, its row follows the part that suits it best."""
        if not np.ptp(self._state.clusters.topic[members]):
            return int(members[0])
        with serial_blas():
            [logits] = self._state.scorer.scores([text]).logits
        return int(max(members[members < len(logits)], key=logits.__getitem__))

    def _outcome(self, before: State, record: Mapping[str, Any]) -> State:
        """Repeat what a split or a recut came to, and the names that were given."""
        ids = before.clusters.topic.copy()
        for old, new in record.get("codes", ()):
            ids[before.clusters.topic == old] = new
        for cluster, id in record.get("clusters", ()):
            ids[cluster] = self._ids.setdefault(f"\0{id}", id)
        state = editing.regrouped(before, np.where(before.clusters.dropped, -1, ids))
        topics = {topic.id: topic for topic in state.topics}
        for id, name, theme, description in record.get("names", ()):
            if topic := topics.get(id):
                topic = topic if topic.own_theme else replace(topic, theme=theme)
                named = replace(topic, name=name, description=description)
                topics[id] = topic if topic.own_name else named
        return editing.with_former_names(before, replace(state, topics=tuple(topics.values())))


def _summary(state: State, lessons: Iterable[Lesson]) -> Counter[Lesson]:
    """What the coder's fit depends on."""
    topics = state.clusters.topic
    return Counter(
        each._replace(codes=tuple(topics[list(each.codes)]), held_out=None) for each in lessons
    )

"""Teach a fitted model readers' codes, so that similar texts follow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gistmap.errors import InputError
from gistmap.feedback import count_of, inform, stage
from gistmap.numerics import Bools, Floats, Ints, by_blocks, serial_blas, unit_rows
from gistmap.topics.coding.cells import code_key, read_coded
from gistmap.topics.coding.coder import CodedTexts, learn
from gistmap.topics.coding.fitting import in_clusters, with_coded_answers
from gistmap.topics.coding.lessons import Lesson, Lessons, as_matrix
from gistmap.topics.coding.scorer import CodeScorer, found_scores
from gistmap.topics.fit.codebook import Entry, entry_vectors
from gistmap.topics.fit.sample import choose_rows
from gistmap.topics.fitted import Fit
from gistmap.topics.labelling import label_texts
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.scorer import NetworkScorer, network_from
from gistmap.topics.state import State, Topic, text_hash


def read_names(topics: Sequence[Topic], columns: dict[str, list[str]]) -> list[list[str] | None]:
    """Each row's codes by today's names. A former name, or a codebook's number, finds its topic."""
    aliases = {alias: topic.name for topic in topics for alias in topic.aliases}
    return read_coded(columns, [topic.name for topic in topics], aliases)


def topics_by_name(state: State) -> dict[str, int]:
    """Each topic's id by the `code_key` of its name, and of any name that it once had."""
    former = {code_key(alias): topic.id for topic in state.topics for alias in topic.aliases}
    return former | {code_key(topic.name): topic.id for topic in state.topics}


def with_code(state: State, name: str, id: int) -> State:
    """Add a code with one empty cluster, which `taught` then places among its lessons."""
    before = state.clusters
    positions = np.pad(before.positions, ((0, 1), (0, 0)))
    topics = np.r_[before.topic, id]
    empty = summarise_clusters([], topics[:0], topics, positions[:0], positions, state.language)
    added = Topic(id, name, theme=name, own_name=True)
    return replace(
        state,
        clusters=before.plus(empty),
        topics=tuple(sorted([*state.topics, added], key=lambda topic: topic.id)),
        next_id=max(state.next_id, id + 1),
    )


def teach_more(
    state: State,
    rows: Sequence[str],
    names: Sequence[list[str] | None],
    ids: Sequence[str] | None,
    reviewed: bool,
) -> State:
    """Add to a model's lessons. Each replaces that of its row, or without `ids` of its text."""
    cleaner, clean, usable = with_coded_answers(
        state.cleaner, state.cleaner.clean(rows), rows, names
    )
    state.scorer.check_language(clean.texts)
    fresh, known = [], topics_by_name(state)
    for row in usable:
        for name in names[row] or ():
            if code_key(name) not in known:
                known[code_key(name)] = state.next_id
                state = with_code(state, name, state.next_id)
        codes = tuple(state.clusters.of(known[code_key(name)])[0] for name in names[row] or ())
        fresh.append(
            Lesson(clean.texts[clean.of_row[row]], ids[row] if ids else "", codes, reviewed)
        )
    replaced = {(each.text, each.id) for each in fresh}
    earlier = [
        each
        for each in state.lessons or ()
        if replaced.isdisjoint([(each.text, each.id), (each.text, "")])
    ]
    if state.lessons:
        inform(f"Keeping {count_of(len(earlier), 'earlier coded row')}.")
    # The later word on a text outranks a move.
    overruled = {text_hash(each.text) for each in fresh}
    moves = {key: cluster for key, cluster in state.moves.items() if key not in overruled}
    state = taught(replace(state, cleaner=cleaner, moves=moves), [*earlier, *fresh])
    return describe_topics(_without_lost_examples(state), state.topics)


def taught(state: State, lessons: Iterable[Lesson]) -> State:
    """The state with a coder for these lessons alone. Any cluster stands for its topic."""
    scorer, columns, dropped = state.scorer, state.cluster_columns, state.clusters.dropped
    if not isinstance(scorer, NetworkScorer):
        raise InputError("A TSCTM model can't be taught. Fit the default method, with --coded.")
    given = list(lessons)
    live = [
        tuple(dict.fromkeys(columns[c] for c in each.codes if not dropped[c])) for each in given
    ]
    kept = [number for number, codes in enumerate(live) if codes]
    distinct, of_row = np.unique(
        np.array([given[each].text for each in kept], object), return_inverse=True
    )
    texts = distinct.tolist()
    coded = CodedTexts(texts, scorer.vectors(texts), of_row, [live[each] for each in kept])
    is_found = _is_found(state, scorer)
    with serial_blas(), stage("Learning codes"):
        entries = [Entry(topic.name, topic.description, []) for topic in state.topics]
        names = scorer.space.centred(entry_vectors(entries, scorer.space))
        state, base = _with_new_clusters(state, scorer.plain(), coded, names)
        uncoded = [each for each in given if not each.codes]
        if not kept:
            return replace(state, scorer=base, lessons=Lessons(uncoded) or None, is_outdated=True)

        def prior(part: slice) -> Floats:
            return found_scores(base.score_vectors(coded.texts[part], coded.vectors[part]), columns)

        found_prior = by_blocks(prior, len(texts)) if is_found.any() else None
        unnamed = np.average([not t.own_name for t in state.topics], weights=state.sizes + 1)
        coder, held_out = learn(coded, names, is_found, found_prior, state.seed, unnamed)
        own, guessed = in_clusters(base, state.clusters, coded, held_out)
    learned = (
        given[number]._replace(codes=codes, held_out=guess)
        for number, codes, guess in zip(kept, own, guessed, strict=True)
    )
    return replace(
        state,
        scorer=CodeScorer.over(base, columns, coder),
        lessons=Lessons([*learned, *uncoded]),
        is_outdated=True,
    )


def described_afresh(fit: Fit) -> Fit:
    """Take an outdated model's sizes, words and examples from the texts that it has labelled."""
    state = fit.state
    if not state.is_outdated or not fit.clean.texts:
        return fit
    chosen = choose_rows(len(fit.clean.texts), state.seed)
    with serial_blas():
        clusters = summarise_clusters(
            [fit.clean.texts[each] for each in chosen],
            fit.labels.clusters[chosen],
            state.clusters.topic,
            fit.unit_vectors(chosen),
            state.clusters.positions,
            state.language,
        )
        clusters = replace(clusters, dropped=state.clusters.dropped)
        fit = replace(fit, state=replace(state, clusters=clusters, is_outdated=False)).counted()
        return replace(fit, state=describe_topics(fit.state, state.topics))


def _is_found(state: State, scorer: NetworkScorer) -> Bools:
    """Which topics the network knows, as against those that only lessons and a name define."""
    known = np.arange(len(state.clusters.topic)) < len(scorer.centroids)
    if isinstance(scorer, CodeScorer):
        known[: len(scorer.codes)] = scorer.coder.trust[scorer.codes] > 0
    return np.bincount(state.cluster_columns, known & ~state.clusters.dropped) > 0


def _with_new_clusters(
    state: State, scorer: NetworkScorer, coded: CodedTexts, names: Floats
) -> tuple[State, NetworkScorer]:
    """Place each cluster that `with_code` added between its code's name and its lessons."""
    old, clusters = len(scorer.centroids), state.clusters
    columns = state.cluster_columns[old:]
    if not len(columns):
        return state, scorer
    holders: list[Ints] = [coded.of_row[each] for each in as_matrix(coded.codes, len(names)).T]
    centroids = unit_rows(names[columns] + [coded.vectors[holders[c]].sum(axis=0) for c in columns])
    centroids[clusters.dropped[old:]] = 0
    clusters = replace(
        clusters,
        positions=np.vstack([clusters.positions[:old], centroids]),
        size=np.r_[clusters.size[:old], [len(holders[each]) for each in columns]],
    )
    # At half strength, the new outputs take no text from the found topics. The coder does that.
    network = network_from(centroids / 2, scorer.network)
    scorer = scorer.with_clusters(network, centroids, np.arange(len(columns)))
    return replace(state, clusters=clusters), scorer


def _without_lost_examples(state: State) -> State:
    clusters = state.clusters
    texts = sorted({text for each in clusters.examples for text in each})
    found = clusters.topic[label_texts(state, texts, others=False).clusters]
    now = dict(zip(texts, found.tolist(), strict=True))
    examples = [
        [text for text in each if now[text] == topic]
        for each, topic in zip(clusters.examples, clusters.topic.tolist(), strict=True)
    ]
    return replace(state, clusters=replace(clusters, examples=examples))

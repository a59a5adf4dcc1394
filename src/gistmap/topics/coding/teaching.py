"""Teach a fitted model some more codes, so that similar texts follow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gistmap.errors import InputError
from gistmap.feedback import count_of, inform, stage
from gistmap.numerics import Bools, Floats, Ints, by_blocks, serial_blas, unit_rows
from gistmap.text.inputs import Texts, as_texts
from gistmap.topics.coding.cells import as_cells, read_codes
from gistmap.topics.coding.coder import CodedTexts, learn
from gistmap.topics.coding.fitting import in_clusters, with_coded_answers
from gistmap.topics.coding.lessons import Codes, Lessons, as_matrix
from gistmap.topics.coding.scorer import CodeScorer, found_scores
from gistmap.topics.fit.codebook import Entry, entry_vectors
from gistmap.topics.fit.sample import choose_rows
from gistmap.topics.fitted import Fit, Model, fit_of, with_fit, with_sizes
from gistmap.topics.labelling import label_texts
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.scorer import NetworkScorer, network_from
from gistmap.topics.state import State, Topic, text_hash

# A new topic's first words and examples come from this many of its lessons.
_DESCRIBING = 20


def teach(model: Model, texts: Texts, codes: Iterable[Any], *, reviewed: bool = False) -> Model:
    """A new model that has learned these texts' codes. `model` doesn't change.

    A text's codes are topics' names: a list, or one string with `|` or `;` between them. A name
    that no topic has adds one, and a text with no codes is skipped. Earlier lessons are kept, but
    for those on the same texts. `reviewed` says that the texts came from review, and so are hard
    ones, which `agreement_` then notes.
    """
    rows = as_texts(texts)
    state = taught(fit_of(model).state, rows, as_cells(codes, len(rows)), reviewed)
    return with_fit(model, Fit(state))


def taught(
    state: State,
    rows: Sequence[str],
    cells: Sequence[str],
    reviewed: bool,
    positions: Sequence[int] | None = None,
) -> State:
    """`positions` say where the rows stand among the texts that they were taken from."""
    scorer = state.scorer
    if not isinstance(scorer, NetworkScorer):
        raise InputError("A TSCTM model can't be taught. Fit the default method, with --coded.")
    codes, new = read_codes(cells, [topic.name for topic in state.topics])
    cleaner, clean, usable = with_coded_answers(
        state.cleaner, state.cleaner.clean(rows), rows, codes
    )
    scorer.check_language(clean.texts)
    positions = positions or range(len(rows))
    fresh = [
        (clean.texts[clean.of_row[row]], positions[row], reviewed, codes[row]) for row in usable
    ]
    earlier = _earlier(state, {text for text, *_ in fresh})
    if state.lessons:
        inform(f"Keeping {count_of(len(earlier), 'earlier coded row')}.")
    row_texts, row_positions, from_review, codes = map(list, zip(*earlier, *fresh, strict=True))
    texts = sorted(set(row_texts))
    numbers = {text: number for number, text in enumerate(texts)}
    of_row = np.array([numbers[text] for text in row_texts])
    coded = CodedTexts(texts, scorer.vectors(texts), of_row, codes)
    added = (Topic(state.next_id + at, name, own_name=True) for at, name in enumerate(new))
    topics, is_found = (*state.topics, *added), np.pad(_is_found(state), (0, len(new)))
    with serial_blas(), stage("Learning codes"):
        entries = [Entry(topic.name, topic.description, []) for topic in topics]
        names = scorer.space.centred(entry_vectors(entries, scorer.space))
        state, base = _with_topics(state, scorer.plain(), topics, coded, names)
        columns = state.cluster_columns

        def found(part: slice) -> Floats:
            return found_scores(base.score_vectors(texts[part], coded.vectors[part]), columns)

        found_prior = by_blocks(found, len(texts)) if is_found.any() else None
        unnamed = np.average([not topic.own_name for topic in topics], weights=state.sizes + 1)
        coder, held_out = learn(coded, names, is_found, found_prior, state.seed, unnamed)
        own, guessed = in_clusters(base, state.clusters, coded, held_out)
    # The later word on a text outranks a move.
    overruled = {text_hash(text) for text, *_ in fresh} if state.moves else set()
    state = replace(
        state,
        cleaner=cleaner,
        scorer=CodeScorer.over(base, columns, coder),
        moves={key: each for key, each in state.moves.items() if key not in overruled},
        lessons=Lessons(row_texts, row_positions, from_review, own, guessed),
        is_outdated=True,
    )
    return describe_topics(_without_lost_examples(state), topics)


def described_afresh(fit: Fit) -> Fit:
    """Take a taught model's sizes, words and examples from the texts that it has just labelled."""
    state, labelled = fit.state, fit.labelled
    if not state.is_outdated or labelled is None or not labelled.clean.texts:
        return fit
    chosen = choose_rows(len(labelled.clean.texts), state.seed)
    texts = [labelled.clean.texts[each] for each in chosen]
    with serial_blas():
        clusters = summarise_clusters(
            texts,
            labelled.labels.clusters[chosen],
            state.clusters.topic,
            fit.unit_vectors(chosen),
            state.clusters.positions,
            state.language,
        )
        clusters = replace(clusters, dropped=state.clusters.dropped)
        state = replace(state, clusters=clusters, shared={}, is_outdated=False)
        state = with_sizes(state, labelled.clean, labelled.labels, labelled.given)
        return replace(fit, state=describe_topics(state, state.topics))


def _earlier(state: State, replaced: set[str]) -> list[tuple[str, int, bool, Codes]]:
    """The lessons that still hold, with their codes as positions among today's topics."""
    lessons, columns, dropped = state.lessons, state.cluster_columns, state.clusters.dropped
    if lessons is None:
        return []
    return [
        (text, row, reviewed, codes)
        for text, row, reviewed, clusters in zip(
            lessons.texts, lessons.rows, lessons.reviewed, lessons.codes, strict=True
        )
        if text not in replaced
        and (codes := tuple(dict.fromkeys(int(columns[c]) for c in clusters if not dropped[c])))
    ]


def _is_found(state: State) -> Bools:
    """Which topics the network knows, as against those that only lessons and a name define."""
    scorer = state.scorer
    if not isinstance(scorer, CodeScorer):
        return np.ones(len(state.topics), bool)
    known = (scorer.coder.trust[scorer.codes] > 0) & ~state.clusters.dropped
    return np.bincount(state.cluster_columns, known) > 0


def _with_topics(
    state: State, scorer: NetworkScorer, topics: tuple[Topic, ...], coded: CodedTexts, names: Floats
) -> tuple[State, NetworkScorer]:
    """Give each new topic one cluster, made of its lessons."""
    old, before, added = len(state.topics), state.clusters, len(topics) - len(state.topics)
    if not added:
        return state, scorer
    given = as_matrix(coded.codes, len(topics))[:, old:]
    holders = [coded.of_row[each] for each in given.T]
    centroids = unit_rows(names[old:] + [coded.vectors[each].sum(axis=0) for each in holders])
    members: Ints = np.full(len(coded.texts), -1)
    for number, each in enumerate(holders):
        members[each[:: 1 + len(each) // _DESCRIBING]] = len(before.topic) + number
    kept = np.flatnonzero(members >= 0)
    fresh = summarise_clusters(
        [coded.texts[each] for each in kept],
        members[kept],
        np.r_[before.topic, [topic.id for topic in topics[old:]]],
        coded.vectors[kept],
        np.vstack([before.positions, centroids]),
        state.language,
    )
    clusters = before.plus(fresh)
    clusters.size[-added:] = given.sum(axis=0)
    # At half strength, the new outputs take no text from the found topics. The coder does that.
    network = network_from(centroids / 2, scorer.network)
    scorer = scorer.with_clusters(network, centroids, np.arange(added))
    return replace(state, clusters=clusters, topics=topics), scorer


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

"""Fit a question's topics, carry them on to new rows, and apply the decisions on them."""

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gistmap.decisions import Decision
from gistmap.feedback import count_of, inform
from gistmap.numerics import Bools, serial_blas
from gistmap.options import Options
from gistmap.rows import Rows
from gistmap.text.languages import choose_language
from gistmap.text.words import term_counts
from gistmap.topics.coding.teaching import described_afresh, fit_codes
from gistmap.topics.fit.fitting import Corpus, Wanted, fit_topics, vector_source
from gistmap.topics.fit.sample import choose_rows
from gistmap.topics.labelling import Fit
from gistmap.topics.revise.replay import KINDS, replay
from gistmap.topics.revise.updating import update_topics
from gistmap.topics.scorer import NetworkScorer, Space
from gistmap.topics.state import State
from gistmap.topics.student import StudentScorer


@dataclass
class Frame:
    """One question's topics or codes before any decision: its code frame.

    column: the question's, or "" if the texts are read as one.
    origin: the options that it was fitted with.
    inherits: the model came from elsewhere, so its lessons aren't in the project's log.
    before: the model that `update` started from.

    The rest isn't saved. `fit` has the rows' labels after the decisions `applied`, and `kept` holds
    work that later findings can use again.
    """

    column: str
    model: State
    origin: dict[str, Any]
    inherits: bool = False
    fit: Fit | None = None
    applied: list[Decision] | None = None
    before: State | None = None
    kept: dict[str, Any] = field(default_factory=dict)


def cleaned(rows: Rows, options: Options, given: State | None) -> Corpus:
    """A model from elsewhere cleans as it always has, since it knows texts by their clean form."""
    masker = rows.masker if options.mask else None
    if given is None:
        return Corpus.read(rows.texts, options.language, options.keep_non_answers, masker)
    cleaner = replace(given.cleaner, masker=masker)
    return Corpus(choose_language(given.language, []), cleaner, cleaner.clean(rows.texts))


def first_fit(
    corpus: Corpus, rows: Rows, options: Options, codes: Sequence[list[str] | None] | None
) -> Fit:
    if options.tsctm is not None:
        from gistmap.papers.tsctm import TSCTM

        metadata = None if options.pair_by is None else rows.column(options.pair_by)
        model = TSCTM(**options.tsctm).fit(rows.texts, metadata=metadata)
        return labelled(model.state_, corpus, rows)
    wanted = Wanted.checked(options.n_topics, options.codebook or None)
    if codes is None:
        return fit_topics(corpus, wanted, options)
    return fit_codes(rows.texts, corpus, codes, wanted, options, rows.unique_ids)


def labelled(model: State, corpus: Corpus, rows: Rows) -> Fit:
    """The vectors that an earlier stage made serve here too, if they are the model's encoder's."""
    cleaner = replace(corpus.cleaner, answers=model.cleaner.answers)
    clean = corpus.clean if cleaner == corpus.cleaner else cleaner.clean(rows.texts)
    is_shared = corpus.encoder and model.scorer.share(corpus.encoder) and clean is corpus.clean
    vectors = corpus.vectors if is_shared else None
    return Fit.of(replace(model, cleaner=cleaner), clean, rows.unique_ids, vectors)


def with_new_rows(fit: Fit, rows: Rows, is_new: Bools, options: Options, next_id: int) -> Fit:
    """Find the new rows' new topics, unless the count or the codes are fixed, and count afresh."""
    state = fit.state
    texts = [rows.texts[row] for row in np.flatnonzero(is_new & (fit.clean.of_row >= 0))]
    is_open = options.n_topics == "auto" and type(state.scorer) in (NetworkScorer, StudentScorer)
    if texts and is_open:
        grown = update_topics(replace(state, next_id=next_id), texts, options.threads).state
        if added := len(grown.topics) - len(state.topics):
            inform(f"The new texts make {count_of(added, 'new topic')}.")
            fit = Fit.of(grown, fit.clean, rows.unique_ids, fit.vectors)
    return described_afresh(replace(fit, state=replace(fit.state, is_outdated=True)))


def with_encoder(fit: Fit, corpus: Corpus, options: Options) -> State:
    """The same clusters of texts in another encoder's space, so that edits of them still hold."""
    state = fit.state
    chosen = choose_rows(len(fit.clean.texts), state.seed)
    examples = [(text, at) for at, each in enumerate(state.clusters.examples) for text in each]
    texts = [fit.clean.texts[each] for each in chosen] + [text for text, _ in examples]
    members = np.r_[fit.labels.clusters[chosen].clip(0), [at for _, at in examples]].astype(int)
    with serial_blas():
        source = vector_source(corpus, options, *term_counts(texts, state.language))
        raw = source.encode(texts)
        space = Space.around(source, raw)
        vectors = space.centred(raw)
    scorer = NetworkScorer.around(space, vectors, members, len(state.clusters.topic))
    clusters = replace(state.clusters, positions=scorer.centroids)
    return replace(state, scorer=scorer, clusters=clusters, is_outdated=bool(state.lessons))


def decided(
    frame: Frame,
    rows: Rows,
    absent: Mapping[int, tuple[str, str]],
    decisions: Sequence[Decision],
    ids: MutableMapping[str, int],
) -> Fit:
    """The rows' labels after the decisions. `absent` and `ids` are as `replay` takes them."""
    relevant, last = [each for each in decisions if each.kind in KINDS], frame.fit
    if last and relevant == frame.applied:
        return last
    subjects = [each.subject for each in relevant if each.subject is not None]
    row_ids, places = rows.unique_ids, np.flatnonzero(np.isin(rows.keys, subjects)).tolist()
    present = [(rows.texts[at], row_ids[at] if row_ids else str(at + 1)) for at in places]
    known = dict(absent) | dict(zip(rows.keys[places].tolist(), present, strict=True))
    base = frame.model
    if base.cleaner.masker:
        base = replace(base, cleaner=replace(base.cleaner, masker=rows.masker))
    state = replay(base, relevant, known, ids, (frame.inherits and base.lessons) or ())
    if last is None or last.state.cleaner != state.cleaner:
        fit = Fit.of(state, state.cleaner.clean(rows.texts), rows.unique_ids)
    elif _labels_alike(last.state, state):
        fit = replace(last, state=state)
    else:
        fit = Fit.of(state, last.clean, rows.unique_ids, last.vectors)
    frame.fit, frame.applied = described_afresh(fit), relevant
    return frame.fit


def _labels_alike(one: State, other: State) -> bool:
    is_same_map = np.array_equal(one.clusters.topic, other.clusters.topic)
    is_same_map &= np.array_equal(one.clusters.dropped, other.clusters.dropped)
    return is_same_map and one.scorer is other.scorer and one.moves == other.moves

"""Label texts with a fitted model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from gistmap.encoders.vectors import SomeVectors, TextVectors
from gistmap.feedback import stage
from gistmap.numerics import Bools, Floats, Ints, blocks, serial_blas, softmax
from gistmap.text.clauses import clauses
from gistmap.text.cleaning import CleanTexts
from gistmap.text.words import analyzer, words
from gistmap.topics.coding.lessons import Codes
from gistmap.topics.state import State, best_of_groups, margins, text_hash
from gistmap.topics.student import StudentScorer

# In place of a cluster: the text counts, but a reader said that no code fits it.
NO_CODE = -2

_TEXTS_AT_ONCE = 2048
_CLAUSE_CONFIDENCE = 0.3


class Prediction(NamedTuple):
    """Some texts' clusters (-1: set aside), and their shares of each topic.

    `margin` is the lead of a text's topic over the next, and `further` holds its other codes.
    """

    clusters: Ints
    confidence: Floats
    margin: Floats
    shares: Floats
    mixed: Bools
    further: dict[int, Codes]


class Labels(NamedTuple):
    """For each text: its cluster (-1: set aside), confidence, margin, and any further clusters."""

    clusters: Ints
    confidence: Floats
    margin: Floats
    further: dict[int, Codes]


def predict(
    state: State,
    texts: Sequence[str],
    vectors: Floats | TextVectors | None = None,
    *,
    is_rough: bool = False,
) -> Prediction:
    """The one rule that assigns a topic. A rough prediction trusts a student even in doubt."""
    with serial_blas():
        if isinstance(state.scorer, StudentScorer):
            scores = state.scorer.scores(texts, vectors, is_rough=is_rough)
        else:
            scores = state.scorer.scores(texts, None if vectors is None else vectors[:])
    logits, fit, mixed, codes, optimism = scores
    columns, rows, dropped = state.cluster_columns, np.arange(len(texts)), state.clusters.dropped
    clusters = logits.argmax(axis=1)
    # A topic is as likely as its best cluster. A sum could favour a topic other than the label.
    # In single precision, the topics' numbering would show in the rounding.
    best = best_of_groups(logits, columns).astype(np.float64)
    shares = softmax(best).astype(np.float32)
    best[rows, columns[clusters]] -= optimism
    margin = margins(best).astype(np.float32)
    further = {}
    if codes is None:
        confidence = softmax(best)[rows, columns[clusters]].astype(np.float32) * fit
    else:
        confidence = fit.copy()
        for row in np.flatnonzero(codes.sum(axis=1) > 1).tolist():
            found = np.flatnonzero(codes[row] & ~dropped)
            further[row] = tuple(found[np.argsort(-logits[row, found], kind="stable")].tolist())
    confidence *= ~dropped[clusters] & _has_content(state, texts)
    for row, given, agreed in _settled(state, texts):
        clusters[row], mixed[row], further[row] = (*given, NO_CODE)[0], False, given[1:]
        confidence[row] = agreed * ~dropped[list(given[:1])].any()
        shares[row] = 0
        shares[row, columns[list(given)]] = 1
        shares[row] /= max(1, shares[row].sum())
    aside = np.isnan(confidence)
    shares[aside] = 0
    clusters[aside] = -1
    return Prediction(clusters, confidence, margin, shares, mixed & ~aside, further)


def _has_content(state: State, texts: Sequence[str]) -> Bools:
    """Stop words name no subject, and an encoder takes all emoji for one unknown word.

    Stop words do tell a model that learned from people, who coded "nothing at all".
    """
    term = str if state.lessons else analyzer(state.language).term

    def has_content(text: str) -> bool:
        found = (word for piece in text.split() for word in words(piece))
        return any(word.lstrip(".")[0].isalnum() and term(word) for word in found)

    return np.fromiter(map(has_content, texts), bool, len(texts))


def _settled(state: State, texts: Sequence[str]) -> Iterator[tuple[int, Codes, float]]:
    """The texts that people moved or coded, with how far they agreed."""
    coded = state.lessons.of_text if state.lessons else {}
    for row, text in enumerate(texts if state.moves or coded else ()):
        if state.moves and (moved := state.moves.get(text_hash(text))) is not None:
            yield row, (moved,), 1
        elif text in coded:
            yield row, state.live(coded[text][0]), coded[text][1]


def predict_in_blocks(
    state: State, texts: Sequence[str], vectors: Floats | TextVectors | None
) -> Iterator[tuple[slice, Prediction]]:
    with stage("Labelling", len(texts)) as advance:
        for part in blocks(len(texts), _TEXTS_AT_ONCE):
            if isinstance(vectors, TextVectors):
                lazy = SomeVectors(vectors, np.arange(part.start, part.stop))
                yield part, predict(state, texts[part], lazy)
            else:
                yield part, predict(state, texts[part], None if vectors is None else vectors[part])
            advance(part.stop - part.start)


def label_texts(
    state: State,
    texts: Sequence[str],
    vectors: Floats | TextVectors | None = None,
    *,
    others: bool = True,
) -> Labels:
    """Label in bounded memory. With the caller's own vectors, clauses can't be encoded."""
    confidence, margin = np.empty((2, len(texts)), np.float32)
    labels = Labels(np.empty(len(texts), int), confidence, margin, {})
    for part, predicted in predict_in_blocks(state, texts, vectors):
        labels.clusters[part], labels.confidence[part] = predicted.clusters, predicted.confidence
        labels.margin[part] = predicted.margin
        further = predicted.further
        if others and not isinstance(vectors, np.ndarray):
            for row, clusters in _clauses_clusters(state, texts[part], predicted):
                further[row] = further.get(row, ()) + clusters
        for row, clusters in further.items():
            if kept := other_clusters(state, predicted.clusters[row], clusters):
                labels.further[part.start + row] = kept
    return labels


def other_clusters(state: State, first: int, clusters: Codes) -> Codes:
    """One cluster for each topic but that of `first`."""
    topics, dropped = state.clusters.topic, state.clusters.dropped
    kept = {topics[first]: first}
    for each in clusters:
        if not dropped[each]:
            kept.setdefault(topics[each], each)
    return tuple(kept.values())[1:]


def _clauses_clusters(
    state: State, texts: Sequence[str], predicted: Prediction
) -> Iterator[tuple[int, Codes]]:
    """The clusters of a text's clauses that are sure."""
    language = analyzer(state.language)
    split = {
        row: clauses(texts[row], language) for row in map(int, np.flatnonzero(predicted.mixed))
    }
    split = {row: pieces for row, pieces in split.items() if len(pieces) > 1}
    if not split:
        return
    flat = [piece for pieces in split.values() for piece in pieces]
    found = (
        cluster if confidence >= _CLAUSE_CONFIDENCE else None
        for part in blocks(len(flat), _TEXTS_AT_ONCE)
        for each in [predict(state, flat[part], is_rough=True)]
        for cluster, confidence in zip(each.clusters.tolist(), each.confidence, strict=True)
    )
    for row, pieces in split.items():
        yield row, tuple(each for each in islice(found, len(pieces)) if each is not None)


def with_given(
    state: State, clean: CleanTexts, labels: Labels, given: Mapping[int, Codes]
) -> tuple[CleanTexts, Labels]:
    """Point the rows that people coded at labels of their own, after those of the texts."""
    if not given:
        return clean, labels
    start, of_row = len(labels.clusters), clean.of_row.copy()
    numbers = {codes: start + at for at, codes in enumerate(dict.fromkeys(given.values()))}
    of_row[list(given)] = [numbers[codes] for codes in given.values()]
    live = [state.live(codes) for codes in numbers]
    firsts = np.array([(*codes, NO_CODE)[0] for codes in live])
    further = (
        (start + at, other_clusters(state, codes[0], codes[1:]))
        for at, codes in enumerate(live)
        if codes
    )
    return clean._replace(of_row=of_row), Labels(
        np.r_[labels.clusters, firsts],
        np.r_[labels.confidence, (firsts == NO_CODE) | ~state.clusters.dropped[firsts.clip(0)]],
        np.pad(labels.margin, (0, len(live))),
        labels.further | {at: clusters for at, clusters in further if clusters},
    )

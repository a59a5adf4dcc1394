"""Label texts with a fitted model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gistmap.encoders.vectors import SomeVectors, TextVectors
from gistmap.feedback import stage
from gistmap.numerics import Bools, Floats, Ints, blocks, by_blocks, serial_blas, softmax
from gistmap.text.clauses import clauses
from gistmap.text.words import analyzer, words
from gistmap.topics.coding.coder import CodeScorer
from gistmap.topics.state import NO_CODE, State, best_of_groups, margins
from gistmap.topics.student import StudentScorer

_TEXTS_AT_ONCE = 2048
_CLAUSE_CONFIDENCE = 0.3


class Labels(NamedTuple):
    """For each text: its cluster (-1: set aside), confidence, and its topic's lead over the next.

    `chances` is texts × clusters. A text also has the topics of those that are high enough. In a
    model that learned from codes, they are probabilities.
    """

    clusters: Ints
    confidence: Floats
    margin: Floats
    chances: sparse.csr_array


def predict(
    state: State,
    texts: Sequence[str],
    vectors: Floats | TextVectors | None = None,
    *,
    others: bool = False,
    is_rough: bool = False,
) -> tuple[Labels, Floats]:
    """The one rule that assigns a topic. Also gives each text's share of each topic.

    `others` looks for further topics in the clauses. A rough prediction trusts any student.
    """
    scorer = state.scorer
    with serial_blas():
        if isinstance(scorer, StudentScorer):
            scores = scorer.scores(texts, vectors, is_rough=is_rough)
        elif isinstance(scorer, CodeScorer):
            centred = scorer.vectors(texts, None if vectors is None else vectors[:])
            scores = scorer.score_vectors(texts, centred, by_clauses=others)
        else:
            scores = scorer.scores(texts, None if vectors is None else vectors[:])
    logits, confidence, mixed, optimism, chances, no_code = scores
    columns, rows, dropped = state.cluster_columns, np.arange(len(texts)), state.clusters.dropped
    clusters = logits.argmax(axis=1)
    # A topic is as likely as its best cluster. A sum could favour a topic other than the label.
    # In single precision, the topics' numbering would show in the rounding.
    best = best_of_groups(logits, columns).astype(np.float64)
    shares = softmax(best).astype(np.float32)
    best[rows, columns[clusters]] -= optimism
    if chances is None:
        confidence = confidence * softmax(best)[rows, columns[clusters]].astype(np.float32)
        chances = _of_clauses(state, texts, mixed & others & ~np.isnan(confidence))
    margin = margins(np.c_[best, no_code + np.zeros(len(texts))]).astype("f4")
    clusters, settled = scores.clusters, {}
    confidence = confidence * (
        ((clusters < 0) | ~dropped[clusters.clip(0)]) & _has_content(state, texts)
    )
    for row, text in enumerate(texts if state.moves or state.lessons else ()):
        if votes := state.votes_on(text):
            # Where the copies of a text were coded differently, the commonest code leads.
            counts = Counter(c for each in votes for c in state.live(each) or [NO_CODE])
            [(first, most)], total = counts.most_common(1), len(votes)
            own = {c: rank * counts[c] / total for c, rank in in_order(counts).items() if c >= 0}
            clusters[row], confidence[row] = first, most / total * (first < 0 or ~dropped[first])
            weights = np.bincount(columns[list(own)], list(own.values()), len(state.topics))
            settled[row], shares[row] = own, weights / (weights.sum() or 1)
    aside = np.isnan(confidence)
    shares[aside], clusters[aside] = 0, -1
    return Labels(clusters, confidence, margin, with_rows(chances, settled)), shares


def predict_in_blocks(
    state: State, texts: Sequence[str], vectors: Floats | TextVectors | None, others: bool = False
) -> Iterator[tuple[slice, Labels, Floats]]:
    with stage("Labelling", len(texts)) as advance:
        for part in blocks(len(texts), _TEXTS_AT_ONCE):
            if isinstance(vectors, TextVectors):
                own: Floats | TextVectors | None = SomeVectors(vectors, np.r_[part])
            else:
                own = None if vectors is None else vectors[part]
            yield part, *predict(state, texts[part], own, others=others)
            advance(part.stop - part.start)


def label_texts(
    state: State,
    texts: Sequence[str],
    vectors: Floats | TextVectors | None = None,
    *,
    others: bool = True,
) -> Labels:
    """Label in bounded memory. With the caller's own vectors, clauses can't be encoded."""
    others &= not isinstance(vectors, np.ndarray)
    none = np.zeros(0, np.float32)
    found = [Labels(np.zeros(0, int), none, none, no_chances(state, 0))]
    found += [labels for _, labels, _ in predict_in_blocks(state, texts, vectors, others)]
    *columns, chances = zip(*found, strict=True)
    return Labels._make([*map(np.hstack, columns), sparse.vstack(chances, "csr")])


def with_rows(
    matrix: sparse.csr_array, rows: Mapping[int, Mapping[int, float]]
) -> sparse.csr_array:
    """The matrix with some rows replaced, each given as values by column."""
    is_kept = np.ones((matrix.shape[0], 1), np.float32)
    is_kept[list(rows)] = 0
    new = np.fromiter(((row, *cell) for row in rows for cell in rows[row].items()), "i4,i4,f4")
    added = sparse.csr_array((new["f2"], (new["f0"], new["f1"])), matrix.shape)
    return matrix.multiply(is_kept).tocsr() + added


def in_order(clusters: Iterable[int]) -> dict[int, float]:
    """Chances that mark all these clusters, and keep their order."""
    return {each: 1 - at * 1e-6 for at, each in enumerate(dict.fromkeys(clusters))}


def no_chances(state: State, count: int) -> sparse.csr_array:
    return sparse.csr_array((count, len(state.clusters.topic)), dtype=np.float32)


def _of_clauses(state: State, texts: Sequence[str], is_mixed: Bools) -> sparse.csr_array:
    """A text has the found topic of each clause that is sure."""
    language = analyzer(state.language)
    split = {row: clauses(texts[row], language) for row in np.flatnonzero(is_mixed).tolist()}
    owners = [row for row, pieces in split.items() if len(pieces) > 1 for _ in pieces]
    flat = [piece for pieces in split.values() if len(pieces) > 1 for piece in pieces]

    def sure_clusters(part: slice) -> Ints:
        labels, _ = predict(state, flat[part], is_rough=True)
        return np.where(labels.confidence >= _CLAUSE_CONFIDENCE, labels.clusters, -1)

    found: dict[int, list[int]] = {}
    for row, cluster in zip(
        owners, by_blocks(sure_clusters, len(flat)) if flat else (), strict=True
    ):
        found.setdefault(row, []).extend([cluster] if cluster >= 0 else [])
    return with_rows(no_chances(state, len(texts)), {r: in_order(e) for r, e in found.items()})


def _has_content(state: State, texts: Sequence[str]) -> Bools:
    """Stop words name no subject, and an encoder takes all emoji for one unknown word.

    Stop words do tell a model that learned from people, who coded "nothing at all".
    """
    term = str if state.lessons else analyzer(state.language).term

    def has_content(text: str) -> bool:
        found = (word for piece in text.split() for word in words(piece))
        return any(word.lstrip(".")[0].isalnum() and term(word) for word in found)

    return np.fromiter(map(has_content, texts), bool, len(texts))

"""Choose the rows whose codes a person should check next."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gistmap.numerics import Floats, Ints, serial_blas
from gistmap.text.cleaning import NON_ANSWER
from gistmap.text.nonanswers import FILLERS, plain_form
from gistmap.topics.coding.scorer import CodeScorer
from gistmap.topics.fitted import Fit
from gistmap.topics.labelling import predict
from gistmap.topics.state import text_hash

REVIEW_ROWS = 50
_MOST_CANDIDATES = 1500
_LOCALITY = 6
_COMMON_SHARE = 0.003
_FEWEST_COPIES = 8
_COPIES_A_ROW = 50


def rows_to_review(fit: Fit, rows: Sequence[str], has_frame: bool) -> dict[int, list[int]]:
    """Rows and our guesses of their topics, the one that stands for the most others first.

    `has_frame` says that the topics are people's own, which may have a place for "Nothing".
    """
    assert fit.labelled is not None
    chosen = _common_non_answers(fit, rows) if has_frame else {}
    labels = fit.texts
    for row in fit.labelled.clean.first_rows[_doubtful(fit, REVIEW_ROWS - len(chosen))].tolist():
        chosen[row] = [labels["topic"][row], *labels["other_topics"][row]]
    return chosen


def _doubtful(fit: Fit, count: int) -> Ints:
    """Among the texts with the smallest margins, those that best stand for the others."""
    state, labelled = fit.state, fit.labelled
    assert labelled is not None
    texts, labels = labelled.clean.texts, labelled.labels
    settled = state.lessons.of_text if state.lessons else {}
    is_open = (labels.clusters >= 0) & ~state.excluded[state.cluster_columns[labels.clusters]]
    is_open &= np.array([text not in settled for text in texts], bool)
    if state.moves:
        is_open &= np.array([text_hash(text) not in state.moves for text in texts], bool)
    candidates = np.flatnonzero(is_open)
    if not len(candidates):
        return candidates
    wanted = np.clip(len(candidates) * 2 // 5, count, _MOST_CANDIDATES)
    candidates = candidates[np.argsort(labels.margin[candidates], kind="stable")[:wanted]]
    with serial_blas():
        vectors = fit.unit_vectors(candidates)
        known = state.scorer.coder.ridge.vectors if isinstance(state.scorer, CodeScorer) else None
        return candidates[_covering(vectors, labelled.clean.copies[candidates], known, count)]


def _covering(vectors: Floats, copies: Ints, known: Floats | None, count: int) -> list[int]:
    """Greedy facility location: each next row most raises how near the rows are to a coded one."""
    nearness = np.maximum(vectors @ vectors.T, 0) ** _LOCALITY
    best = np.zeros(len(vectors), np.float32)
    if known is not None:
        best = np.maximum(vectors @ known.T, 0).max(axis=1) ** _LOCALITY
    chosen: list[int] = []
    for _ in range(min(count, len(vectors))):
        gains = np.maximum(nearness - best, 0) @ copies.astype(np.float32)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        best = np.maximum(best, nearness[chosen[-1]])
    return chosen


def _common_non_answers(fit: Fit, rows: Sequence[str]) -> dict[int, list[int]]:
    """Under "What could we do better?", "Nothing" is an answer. Only a person can say so."""
    assert fit.labelled is not None
    aside = np.flatnonzero(fit.labelled.clean.of_row == NON_ANSWER).tolist()
    forms = {text: plain_form(text) for text in {rows[row] for row in aside}}
    counts = Counter(forms[rows[row]] for row in aside)
    common = []
    for form, copies in counts.most_common(5):
        if (
            form
            and form not in FILLERS
            and copies >= max(_FEWEST_COPIES, _COMMON_SHARE * len(rows))
        ):
            holders = [row for row in aside if forms[rows[row]] == form]
            # Its meaning may vary with the question, so one row shouldn't decide for hundreds.
            parts = np.array_split(holders, min(5, 1 + copies // _COPIES_A_ROW))
            common += [int(part[len(part) // 2]) for part in parts]
    if not common:
        return {}
    clusters = predict(fit.state, [rows[row] for row in common]).clusters
    topics = fit.state.clusters.topic[clusters].tolist()
    return {row: [topic] for row, topic in zip(common, topics, strict=True)}

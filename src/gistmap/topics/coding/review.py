"""Choose the rows whose codes a person should check next."""

import numpy as np

from gistmap.numerics import Ints, group_means, group_members, serial_blas
from gistmap.topics.fit.kmeans import k_means, spread_centres
from gistmap.topics.fitted import Fit
from gistmap.topics.state import text_hash

_ROWS = 50
_CANDIDATES = 500


def rows_to_review(fit: Fit) -> Ints:
    """Texts that the model is unsure of, each typical of a different group of them.

    A text that stands for many others comes first. One that a person has settled never comes.
    """
    state, labelled = fit.state, fit.labelled
    assert labelled is not None
    clean, labels = labelled.clean, labelled.labels
    settled = state.lessons.of_text if state.lessons else {}
    is_open = labels.clusters >= 0
    is_open &= ~state.excluded[state.cluster_columns[labels.clusters]]
    candidates: list[int] = []
    # Among few texts, the most doubtful 500 would be nearly all.
    wanted = np.clip(is_open.sum() // 5, _ROWS, _CANDIDATES)
    for each in np.argsort(np.where(is_open, labels.margin, np.inf), kind="stable").tolist():
        if len(candidates) == wanted or not is_open[each]:
            break
        if clean.texts[each] not in settled and text_hash(clean.texts[each]) not in state.moves:
            candidates.append(each)
    chosen = np.array(candidates, int)
    if len(chosen) > _ROWS:
        chosen = chosen[_typical(fit, chosen, clean.copies[chosen])]
    return clean.first_rows[chosen]


def _typical(fit: Fit, texts: Ints, copies: Ints) -> Ints:
    with serial_blas():
        vectors = fit.unit_vectors(texts)
        start = spread_centres(vectors, _ROWS, np.random.default_rng(fit.state.seed))
        groups = k_means(vectors, start, rounds=10)
        centres = group_means(vectors, groups)
        members = sorted(group_members(groups, len(centres)), key=lambda each: -copies[each].sum())
        typical = [each[(vectors[each] @ centres[groups[each[0]]]).argmax()] for each in members]
    # k-means can end with fewer groups.
    return np.array([*dict.fromkeys([*typical, *range(len(texts))])][:_ROWS])

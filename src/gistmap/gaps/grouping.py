"""Group the unanswered texts by need, whatever their topics are."""

from typing import NamedTuple

import numpy as np

from gistmap.feedback import stage
from gistmap.gaps.coverage import Coverage
from gistmap.numerics import (
    ROWS_A_BLOCK,
    Floats,
    Ints,
    blocks,
    group_members,
    group_sums,
    renumbered,
    serial_blas,
    unit_rows,
)
from gistmap.retrieval.calibration import ANSWERED

# The mean cosine between two groups' texts from which they are one need.
_SAME_NEED = 0.45
# The cosines of two centroids that one article serves, and of a text that asks what a group does.
_SAME_ARTICLE = 0.45
_SAME_QUESTION = 0.7
_FEWEST_ROWS = 3
_LEAST_CERTAINTY = 0.55
# Linkage takes memory by the square of the texts.
_MOST_LINKED = 6000


class Gap(NamedTuple):
    """Positions of distinct unanswered texts, their rows, and their unit centroid.

    `certainty` is the mean probability of being unanswered, over these texts and over the answered
    ones that ask the same.
    """

    members: Ints
    rows: int
    centroid: Floats
    certainty: float


def find_groups(coverage: Coverage) -> list[Gap]:
    """The gaps, from the one most worth an article down."""
    unanswered = np.flatnonzero(coverage.probability < ANSWERED)
    if not len(unanswered):
        return []
    with stage("Grouping"), serial_blas():
        linked = unanswered[:: 1 + len(unanswered) // _MOST_LINKED]
        vectors = coverage.needs[linked]
        groups = _merged(vectors, _average_linkage(vectors))
        centroids = unit_rows(group_sums(vectors, groups))
        nearest = _nearest(coverage, centroids)
        nearest[linked] = groups
    gaps = []
    for centroid, near in zip(centroids, group_members(nearest, len(centroids)), strict=True):
        members = near[coverage.probability[near] < ANSWERED]
        rows = int(coverage.copies[members].sum())
        certainty = float(1 - coverage.probability[near].mean())
        if rows >= _FEWEST_ROWS and certainty >= _LEAST_CERTAINTY:
            gaps.append(Gap(members, rows, centroid, certainty))
    # Many texts with a doubtful gap count for less than a few with a sure one.
    return sorted(gaps, key=lambda gap: -(gap.certainty - _LEAST_CERTAINTY) * np.sqrt(gap.rows))


def _average_linkage(vectors: Floats) -> Ints:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(vectors) == 1:
        return np.zeros(1, int)
    distances = np.maximum(1 - squareform(vectors @ vectors.T, checks=False), 0)
    return fcluster(linkage(distances, "average"), 1 - _SAME_NEED, "distance") - 1


def _merged(vectors: Floats, groups: Ints) -> Ints:
    """Join the groups whose centroids are close, from the largest down.

    People word one need in many ways, which keeps their texts apart but not their centroids.
    """
    sums, into = group_sums(vectors, groups), np.arange(groups.max() + 1)
    order = np.argsort(-np.bincount(groups), kind="stable")
    centroids = unit_rows(sums[order])
    for rank, group in enumerate(order[1:], 1):
        cosines = centroids[:rank] @ centroids[rank]
        if cosines.max() >= _SAME_ARTICLE:
            closest = cosines.argmax()
            into[group] = order[closest]
            sums[order[closest]] += sums[group]
            centroids[closest], centroids[rank] = unit_rows(sums[order[closest]]), 0
    return renumbered(into[groups])


def _nearest(coverage: Coverage, centroids: Floats) -> Ints:
    """The group that asks the same as each text, or −1."""
    nearest = np.empty(len(coverage.probability), int)
    for part in blocks(len(nearest), ROWS_A_BLOCK):
        cosines = coverage.needs[np.arange(part.start, part.stop)] @ centroids.T
        nearest[part] = np.where(cosines.max(axis=1) >= _SAME_QUESTION, cosines.argmax(axis=1), -1)
    return nearest

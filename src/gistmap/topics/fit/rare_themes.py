"""Give a rare theme its own topic, when the best count for all the texts would swallow it."""

import numpy as np

from gistmap.numerics import Floats, Ints, group_means, group_sums, renumbered, unit_rows
from gistmap.topics.fit.clustering import Grouping, build_tree
from gistmap.topics.fit.sample import Sample

_FEWEST_TEXTS = 30
_LARGEST_SHARE = 0.005
_LEAST_RETENTION = 0.7
_MOST_COSINE = 0.2
# Hundreds of texts are worth a topic on weaker grounds.
_MANY_TEXTS = 300
_LEAST_RETENTION_IF_MANY = 0.58
_MOST_COSINE_IF_MANY = 0.38
_STRAY_BELOW = 0.6
_ONE_THEME_FROM = 0.7


def split_rare_themes(sample: Sample, grouping: Grouping, scale: float = 1) -> Grouping:
    """Split off each small branch of the tree that keeps to itself and is unlike its topic.

    It keeps to itself if a step on the graph mostly stays inside its core. Each text of the sample
    stands for `scale` texts of the collection.
    """
    clusters, topics = grouping
    sizes, sums = np.bincount(clusters), group_sums(sample.vectors, clusters)
    of_topic = group_sums(sums, topics)

    def is_rare_theme(branch: list[int]) -> bool:
        size = sizes[branch].sum()
        if not _FEWEST_TEXTS <= size <= _LARGEST_SHARE * len(clusters):
            return False
        rows: Ints = np.flatnonzero(np.isin(clusters, branch))
        retention, most_cosine = _LEAST_RETENTION, _MOST_COSINE
        if size * scale >= _MANY_TEXTS:
            rows = _core(sample.vectors, rows)
            retention, most_cosine = _LEAST_RETENTION_IF_MANY, _MOST_COSINE_IF_MANY
        own: Floats = sample.vectors[rows].sum(axis=0)
        likeness = unit_rows(own) @ unit_rows(of_topic[topics[branch[0]]] - own)
        return bool(
            likeness <= most_cosine and sample.walk[rows][:, rows].sum() >= retention * len(rows)
        )

    def joins_two_themes(first: list[int], second: list[int]) -> bool:
        centroids = unit_rows(np.array([sums[first].sum(axis=0), sums[second].sum(axis=0)]))
        has_theme = any(theme[0] in first + second for theme in found)
        return has_theme and centroids[0] @ centroids[1] < _ONE_THEME_FROM

    branches = [[cluster] for cluster in range(len(sizes))]
    found = list(filter(is_rare_theme, branches))
    tree = build_tree(group_means(sample.smoothed, clusters), sizes, within=topics)
    for kept, joined in zip(tree.kept, tree.joined, strict=True):
        halves = branches[kept], branches[joined]
        branches[kept] = halves[0] + halves[1]
        is_theme = topics[kept] == topics[joined] and is_rare_theme(branches[kept])
        if is_theme and not joins_two_themes(*halves):
            found.append(branches[kept])
    # A branch comes after those that it holds, and so takes them over.
    apart = topics.copy()
    for number, branch in enumerate(found, topics.max() + 1):
        apart[branch] = number
    return _without_strays(sample.vectors, Grouping(clusters, apart), topics.max() + 1)


def _without_strays(vectors: Floats, grouping: Grouping, first_theme: int) -> Grouping:
    """Smoothing draws loosely related texts into a tight theme. Give them to other clusters."""
    clusters, topics = grouping.clusters.copy(), grouping.topics
    centroids = unit_rows(group_means(vectors, clusters))
    ordinary = np.flatnonzero(topics < first_theme)
    for theme in np.unique(topics[topics >= first_theme]) if len(ordinary) else ():
        rows = np.flatnonzero(topics[clusters] == theme)
        strays = np.setdiff1d(rows, _core(vectors, rows))
        clusters[strays] = ordinary[(vectors[strays] @ centroids[ordinary].T).argmax(axis=1)]
    return Grouping(renumbered(clusters), renumbered(topics[np.unique(clusters)]))


def _core(vectors: Floats, rows: Ints) -> Ints:
    """The rows that are nearly as close to the group's centre as its typical ones."""
    core = rows
    for _ in range(3):
        cosines = vectors[rows] @ unit_rows(vectors[core].sum(axis=0))
        core = rows[cosines >= _STRAY_BELOW * np.quantile(cosines, 0.75)]
    return core

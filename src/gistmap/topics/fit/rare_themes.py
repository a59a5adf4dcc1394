"""Give a rare theme its own topic, when the best count for all the texts would swallow it."""

import numpy as np

from gistmap.numerics import Floats, group_means, group_sums, renumbered, unit_rows
from gistmap.topics.fit.clustering import Grouping
from gistmap.topics.fit.sample import Sample
from gistmap.topics.fit.tree import build_tree

_FEWEST_TEXTS = 30
_LARGEST_SHARE = 0.005
_KEEPS_TO_ITSELF = 0.7
_UNLIKE = 0.2
# Hundreds of texts are worth a topic on weaker grounds.
_MANY_TEXTS = 300
_KEEPS_TO_ITSELF_IF_MANY = 0.58
_UNLIKE_IF_MANY = 0.38
_STRAY_BELOW = 0.6


def split_rare_themes(sample: Sample, grouping: Grouping, scale: float = 1) -> Grouping:
    """Split off each small branch of the tree that keeps to itself and is unlike its topic.

    It keeps to itself if a step on the graph mostly stays inside it. Each text of the sample
    stands for `scale` texts of the collection.
    """
    clusters, topics = grouping
    sizes, sums = np.bincount(clusters), group_sums(sample.vectors, clusters)
    steps = group_sums(group_sums(sample.walk, clusters).T, clusters).toarray()
    of_topic = group_sums(sums, topics)

    def is_rare_theme(branch: list[int]) -> bool:
        size = sizes[branch].sum()
        if not _FEWEST_TEXTS <= size <= _LARGEST_SHARE * len(clusters):
            return False
        own: Floats = sums[branch].sum(axis=0)
        likeness = unit_rows(own) @ unit_rows(of_topic[topics[branch[0]]] - own)
        staying = steps[np.ix_(branch, branch)].sum() / size
        if size * scale >= _MANY_TEXTS:
            return bool(staying >= _KEEPS_TO_ITSELF_IF_MANY and likeness <= _UNLIKE_IF_MANY)
        return bool(staying >= _KEEPS_TO_ITSELF and likeness <= _UNLIKE)

    branches = [[cluster] for cluster in range(len(sizes))]
    found = list(filter(is_rare_theme, branches))
    tree = build_tree(group_means(sample.smoothed, clusters), sizes, within=topics)
    for kept, joined in zip(tree.kept, tree.joined, strict=True):
        branches[kept] = branches[kept] + branches[joined]
        if topics[kept] == topics[joined] and is_rare_theme(branches[kept]):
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
        core = rows
        for _ in range(3):
            cosines = vectors[rows] @ unit_rows(vectors[core].sum(axis=0))
            core = rows[cosines >= _STRAY_BELOW * np.quantile(cosines, 0.75)]
        strays = np.setdiff1d(rows, core)
        clusters[strays] = ordinary[(vectors[strays] @ centroids[ordinary].T).argmax(axis=1)]
    return Grouping(renumbered(clusters), renumbered(topics[np.unique(clusters)]))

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


def split_rare_themes(sample: Sample, grouping: Grouping) -> Grouping:
    """Split off each small branch of the tree that keeps to itself and is unlike its topic.

    It keeps to itself if a step on the graph mostly stays inside it.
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
    return Grouping(clusters, renumbered(apart))

"""Group texts into topics, and each topic into fine clusters."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from gistmap.feedback import stage
from gistmap.numerics import (
    Floats,
    Ints,
    group_means,
    group_sums,
    renumbered,
    unit_rows,
)
from gistmap.topics.tree import Tree, build_tree

_MOST_CLUSTERS = 400
_SILHOUETTE_SAMPLE = 3000
_HANDFUL = 6


class Grouping(NamedTuple):
    """Each text's fine cluster, and each cluster's topic. Both count from 0."""

    clusters: Ints
    topics: Ints


def find_topics(vectors: Floats, smoothed: Floats, count: int | None, seed: int) -> Grouping:
    """Make `count` topics, or as many as the texts suggest.

    k-means starts from a cut of the fine clusters' tree. From random starts it is less accurate,
    and changes much more with the seed.
    """
    with stage("Clustering"):
        fine = fine_clusters(smoothed, seed, at_least=3 * (count or 0))
        tree = build_tree(group_means(smoothed, fine), np.bincount(fine))
        topics = tree.cut(count or _best_count(vectors, fine, tree))[fine]
        start = group_means(smoothed, topics)
        return nest(smoothed, fine, _k_means(smoothed, len(start), init=start, max_iter=40))


def fine_clusters(smoothed: Floats, seed: int, at_least: int = 0) -> Ints:
    size = len(smoothed)
    count = min(size, max(at_least, int(np.clip(size // 6, 12, _MOST_CLUSTERS))))
    # Choosing the starts costs more than all the rounds, and a sample chooses as well.
    from sklearn.cluster import kmeans_plusplus

    sample = np.random.default_rng(seed).permutation(size)[: 20 * count]
    start, _ = kmeans_plusplus(smoothed[sample], count, random_state=seed, n_local_trials=2)
    return _k_means(smoothed, count, init=start, max_iter=8)


def nest(smoothed: Floats, fine: Ints, topics: Ints) -> Grouping:
    """Divide the fine clusters that straddle topics. Slivers join a cluster of their own topic."""
    pairs, pieces, sizes = np.unique(
        topics * (fine.max() + 1) + fine, return_inverse=True, return_counts=True
    )
    owners, parents = np.divmod(pairs, fine.max() + 1)
    largest = np.zeros(topics.max() + 1, int)
    np.maximum.at(largest, owners, sizes)
    kept = (4 * sizes >= np.bincount(fine)[parents]) | (sizes == largest[owners])
    strays = np.flatnonzero(~kept[pieces])
    closeness = smoothed[strays] @ unit_rows(group_means(smoothed, pieces)).T
    closeness[(topics[strays, None] != owners) | ~kept] = -np.inf
    pieces[strays] = closeness.argmax(axis=1)
    return Grouping(renumbered(pieces), renumbered(owners[kept]))


def _k_means(rows: Floats, count: int, **settings: Any) -> Ints:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    # Threads would add up each centre in a varying order. Equal rows can leave a cluster empty,
    # which the caller reports if it costs a topic.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return renumbered(KMeans(count, n_init=1, **settings).fit(rows).labels_)


def _best_count(vectors: Floats, fine: Ints, tree: Tree) -> int:
    """The cut with the best silhouette on the unsmoothed vectors, leaning toward a handful.

    On loosely grouped texts the silhouette is nearly flat, with false peaks at both ends: at two
    topics, and at hundreds. The lean settles those cases and leaves a real peak in place.
    """
    sizes = np.bincount(fine)
    if len(vectors) < 3:
        return len(sizes)
    sample = slice(None, None, 1 + len(vectors) // _SILHOUETTE_SAMPLE)
    cosine_sums = group_sums(vectors, fine) @ vectors[sample].T
    own_cosine = np.square(vectors[sample]).sum(axis=1)

    def merit(count: int) -> float:
        topics = tree.cut(count)
        totals, members = group_sums(cosine_sums, topics), np.bincount(topics, sizes)
        own, texts = topics[fine[sample]], np.arange(totals.shape[1])
        inside = 1 - (totals[own, texts] - own_cosine) / np.maximum(members[own] - 1, 1)
        totals[own, texts] = -np.inf
        outside = 1 - (totals / members[:, None].astype(np.float32)).max(axis=0)
        silhouettes = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-6)
        lean = np.log(count / _HANDFUL)
        return float(np.mean(silhouettes * (members[own] > 1)) - max(0.016 * lean, -0.025 * lean))

    if len(sizes) < 2:
        return 1
    return max(np.unique(np.geomspace(2, len(sizes), 90).round().astype(int)).tolist(), key=merit)

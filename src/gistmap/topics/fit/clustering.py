"""Group texts into fine clusters, and those into topics by a tree that also gives every recut."""

from typing import NamedTuple

import numpy as np

from gistmap.feedback import stage
from gistmap.numerics import (
    Bools,
    Floats,
    Ints,
    by_blocks,
    group_means,
    group_sums,
    renumbered,
    unit_rows,
)
from gistmap.topics.fit.sample import Grouping, Sample

_MOST_CLUSTERS = 400
_SILHOUETTE_SAMPLE = 3000
_HANDFUL = 6
_LARGEST_SHARE = 0.4
_FEWEST_TO_DIVIDE = 40
_LEAST_SILHOUETTE = 0.03
_FEWEST_TEXTS = 30
_RARE_SHARE = 0.005
_LEAST_RETENTION = 0.7
_MOST_COSINE = 0.2
# Hundreds of texts are worth a topic on weaker grounds.
_MANY_TEXTS = 300
_LEAST_RETENTION_IF_MANY = 0.58
_MOST_COSINE_IF_MANY = 0.38
_STRAY_BELOW = 0.6
_ONE_THEME_FROM = 0.7


class Tree(NamedTuple):
    """Step i joins leaf `joined[i]`'s group to leaf `kept[i]`'s, cheapest step first."""

    kept: Ints
    joined: Ints

    def cut(self, count: int) -> Ints:
        """Each leaf's group, from 0, when `count` groups are left."""
        groups = np.arange(len(self.kept) + 1)
        for step in reversed(range(max(0, len(groups) - count))):
            groups[self.joined[step]] = groups[self.kept[step]]
        return renumbered(groups)


def build_tree(
    centroids: Floats, sizes: Ints, within: Ints | None = None, evenness: float = 0.5
) -> Tree:
    """Merge pairs by squared centroid distance × (n₁n₂ / (n₁ + n₂)) ^ `evenness`.

    An `evenness` of 1 is Ward's rule, which evens out the sizes; real topics are uneven. Leaves
    that share a value of `within` all merge before any others do, so one cut gives those groups.
    """
    count = len(centroids)
    groups = np.zeros(count, int) if within is None else within
    weights = np.maximum(sizes, 1).astype(np.float64)
    distances = centroids.astype(np.float64) @ centroids.T
    lengths = distances.diagonal().copy()
    distances *= -2
    for leaf in range(count):
        distances[leaf] += lengths + lengths[leaf]
    np.fill_diagonal(distances, np.inf)
    gone = np.zeros(count)
    # Each leaf's cheapest partner. A merge may make a cost stale, but then it is a lower bound,
    # and is worked out again only if it comes first (Müllner's generic algorithm).
    partners, costs, is_stale = np.zeros(count, int), np.zeros(count), np.zeros(count, bool)

    def find_partner(leaf: int) -> Floats:
        balance = (weights * weights[leaf] / (weights + weights[leaf])) ** evenness
        row = distances[leaf] * balance + gone + (groups != groups[leaf]) * 1e6
        partners[leaf], costs[leaf], is_stale[leaf] = row.argmin(), row.min(), False
        return row

    for leaf in range(count):
        find_partner(leaf)
    steps = np.empty((2, count - 1), int)
    for step in range(count - 1):
        while is_stale[first := int(costs.argmin())]:
            find_partner(first)
        kept, joined = steps[:, step] = sorted((first, int(partners[first])))
        share = weights[joined] / (weights[kept] + weights[joined])
        mean = (1 - share) * distances[kept] + share * distances[joined]
        distances[kept] = distances[:, kept] = mean - share * (1 - share) * distances[kept, joined]
        weights[kept] += weights[joined]
        gone[joined] = costs[joined] = np.inf
        is_stale |= (partners == kept) | (partners == joined)
        row = find_partner(kept)
        closer = row < costs
        partners[closer], costs[closer], is_stale[closer] = kept, row[closer], False
    return Tree(*steps)


def cluster_texts(vectors: Floats, smoothed: Floats, count: int | None, seed: int) -> Grouping:
    """Make `count` topics, or as many as the texts suggest.

    k-means starts from a cut of the fine clusters' tree. From random starts it is less accurate,
    and changes much more with the seed.
    """
    with stage("Clustering"):
        fine = fine_clusters(smoothed, seed, at_least=3 * (count or 0))
        tree = build_tree(group_means(smoothed, fine), np.bincount(fine))
        count = count or _best_count(vectors, fine, tree)
        # Settling twice as many topics first, then merging them, often ends in a better place.
        finer = k_means(smoothed, tree.cut(2 * count)[fine], rounds=16)
        merged = build_tree(group_means(smoothed, finer), np.bincount(finer)).cut(count)[finer]
        tries = [k_means(smoothed, start, rounds=41) for start in (tree.cut(count)[fine], merged)]
        return nest(smoothed, fine, max(tries, key=lambda topics: _tightness(smoothed, topics)))


def _tightness(rows: Floats, groups: Ints) -> float:
    """The part of the rows' squared lengths that their groups' means account for."""
    return float(np.square(group_means(rows, groups)).sum(axis=1) @ np.bincount(groups))


def fine_clusters(smoothed: Floats, seed: int, at_least: int = 0) -> Ints:
    size = len(smoothed)
    count = min(size, max(at_least, int(np.clip(size // 6, 12, _MOST_CLUSTERS))))
    # Choosing the starts costs more than all the rounds, and a sample chooses as well.
    random = np.random.default_rng(seed)
    start = spread_centres(smoothed[random.permutation(size)[: 20 * count]], count, random)
    return k_means(smoothed, _nearest(smoothed, start), rounds=8)


def nest(smoothed: Floats, fine: Ints, topics: Ints) -> Grouping:
    """Divide the fine clusters that straddle topics. Slivers join a cluster of their own topic."""
    pairs, _, pieces, sizes = np.unique_all(topics * (fine.max() + 1) + fine)
    owners, parents = np.divmod(pairs, fine.max() + 1)
    largest = np.zeros(topics.max() + 1, int)
    np.maximum.at(largest, owners, sizes)
    kept = (4 * sizes >= np.bincount(fine)[parents]) | (sizes == largest[owners])
    strays = np.flatnonzero(~kept[pieces])
    closeness = smoothed[strays] @ unit_rows(group_means(smoothed, pieces)).T
    closeness[(topics[strays, None] != owners) | ~kept] = -np.inf
    pieces[strays] = closeness.argmax(axis=1)
    return Grouping(renumbered(pieces), renumbered(owners[kept]))


def _best_count(vectors: Floats, fine: Ints, tree: Tree) -> int:
    """The cut with the best silhouette on the unsmoothed vectors, leaning toward a handful.

    On loosely grouped texts the silhouette is nearly flat, with false peaks at both ends: at two
    topics, and at hundreds. The lean settles those cases and leaves a real peak in place.

    One distinct group makes all the rest look like one topic, so a cut that leaves a very large
    topic gives way to a finer one, if that finds structure in it.
    """
    sizes = np.bincount(fine)
    if len(vectors) < 3:
        return len(sizes)
    sample = slice(None, None, 1 + len(vectors) // _SILHOUETTE_SAMPLE)
    cosine_sums = group_sums(vectors, fine) @ vectors[sample].T
    own_cosine = np.square(vectors[sample]).sum(axis=1)

    def silhouettes(count: int) -> Floats:
        topics = tree.cut(count)
        totals, members = group_sums(cosine_sums, topics), np.bincount(topics, sizes)
        own, texts = topics[fine[sample]], np.arange(totals.shape[1])
        inside = 1 - (totals[own, texts] - own_cosine) / np.maximum(members[own] - 1, 1)
        totals[own, texts] = -np.inf
        outside = 1 - (totals / members[:, None].astype(np.float32)).max(axis=0)
        return (outside - inside) / np.maximum(inside, outside).clip(1e-6) * (members[own] > 1)

    def merit(count: int) -> float:
        lean = np.log(count / _HANDFUL)
        return float(silhouettes(count).mean() - max(0.016 * lean, -0.025 * lean))

    def is_too_large(count: int) -> Bools:
        """For each fine cluster, whether its topic is."""
        topics = tree.cut(count)
        limit = max(_FEWEST_TO_DIVIDE, _LARGEST_SHARE * len(vectors))
        return np.bincount(topics, sizes)[topics] > limit

    if len(sizes) < 2:
        return 1
    # More topics than this would be a list of the texts, not a summary of them.
    most = min(len(sizes), round(2 * np.sqrt(len(vectors))))
    counts = np.unique(np.geomspace(2, len(sizes), 90).round().astype(int))
    ranked: list[int] = sorted(counts[counts <= most].tolist(), key=merit, reverse=True)
    finer = next((count for count in ranked if not is_too_large(count).any()), ranked[0])
    inside = is_too_large(ranked[0])[fine[sample]]
    if inside.any() and silhouettes(finer)[inside].mean() >= _LEAST_SILHOUETTE:
        return finer
    return ranked[0]


def k_means(rows: Floats, clusters: Ints, rounds: int) -> Ints:
    """The rows' clusters after Lloyd's rounds. One that loses all its rows is dropped.

    scikit-learn's k-means takes longer to import than this takes to run.
    """
    for _ in range(rounds):
        before, clusters = clusters, _nearest(rows, group_means(rows, clusters))
        if np.array_equal(before, clusters):
            break
    return clusters


def spread_centres(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    """k-means++: each next centre is the better of two rows, drawn by their squared distance."""
    chosen = [int(random.integers(len(rows)))]
    lengths, columns = np.square(rows).sum(axis=1), np.ascontiguousarray(rows.T)

    def distances(centres: list[int]) -> Floats:
        return np.maximum(lengths + lengths[centres, None] - 2 * (rows[centres] @ columns), 0)

    [nearest] = distances(chosen)
    for _ in range(count - 1):
        totals = nearest.cumsum(dtype=np.float64)
        drawn = totals.searchsorted(random.random(2) * totals[-1]).tolist()
        tried = np.minimum(nearest, distances(drawn))
        chosen.append(drawn[better := tried.sum(axis=1).argmin()])
        nearest = tried[better]
    return rows[chosen]


def _nearest(rows: Floats, centres: Floats) -> Ints:
    halves = np.square(centres).sum(axis=1) / 2
    return renumbered(by_blocks(lambda at: (rows[at] @ centres.T - halves).argmax(1), len(rows)))


def split_rare_themes(sample: Sample, grouping: Grouping, scale: float = 1) -> Grouping:
    """Split off each small branch of the tree that keeps to itself and is unlike its topic.

    It keeps to itself if a step on the graph mostly stays inside its core. Each text of the sample
    stands for `scale` texts of the collection.
    """
    clusters, topics = grouping
    sizes, sums = np.bincount(clusters), group_sums(sample.vectors, clusters)
    of_topic = group_sums(sums, topics)

    def is_rare_theme(branch: list[int]) -> object:
        size = sizes[branch].sum()
        if not _FEWEST_TEXTS <= size <= _RARE_SHARE * len(clusters):
            return False
        rows: Ints = np.flatnonzero(np.isin(clusters, branch))
        retention, most_cosine = _LEAST_RETENTION, _MOST_COSINE
        if size * scale >= _MANY_TEXTS:
            rows = _core(sample.vectors, rows)
            retention, most_cosine = _LEAST_RETENTION_IF_MANY, _MOST_COSINE_IF_MANY
        own: Floats = sample.vectors[rows].sum(axis=0)
        likeness = unit_rows(own) @ unit_rows(of_topic[topics[branch[0]]] - own)
        return likeness <= most_cosine and sample.walk[rows][:, rows].sum() >= retention * len(rows)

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

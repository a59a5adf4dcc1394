"""Carry a model forward to new texts."""

from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gistmap import numerics
from gistmap.feedback import InputError, inform, stage, warn
from gistmap.numerics import Floats, Ints
from gistmap.text.words import term_counts
from gistmap.topics.fit.clustering import build_tree, fine_clusters
from gistmap.topics.fit.sample import Grouping, Sample, choose_rows
from gistmap.topics.labelling import Fit, own_vectors
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.scorer import NetworkScorer, closeness_to_the_rest, network_from, train
from gistmap.topics.state import State, Topic
from gistmap.topics.student import FEWEST_TEXTS, StudentScorer, with_student

# The gain that a theme needs beyond the usual, and what a group of one text has by chance.
_GAIN, _CHANCE = 0.01, 0.6
# More texts make tighter clusters. This is their gain for each e-fold of the old texts' number.
_BY_DENSITY = 0.06
_ONE_THEME_FROM = 0.3
_FEWEST_TEXTS = 5


def update_topics(
    old: State, rows: list[str], threads: int, vectors: Any = None, ids: list[str] | None = None
) -> Fit:
    """The rows' labels under a model that has their new themes too. Its sizes count old and new."""
    scorer, seed = old.scorer, old.seed
    if not isinstance(scorer, NetworkScorer):
        raise InputError("A TSCTM model has fixed topics. Label the new texts, or fit it again.")
    if old.is_outdated:
        warn(
            "This model's sizes are from before it was taught, so the changes also show the "
            "lessons. To count afresh first, give `edit` the old texts with --texts."
        )
    clean = old.cleaner.clean(rows).check_any()
    own, encoded = own_vectors(vectors, clean), scorer.text_vectors(clean.texts)
    if own is None:
        scorer.check_language(clean.texts)
    raw = encoded if own is None else own
    chosen = choose_rows(len(clean.texts), seed)
    chosen_texts = [clean.texts[each] for each in chosen]
    with numerics.serial_blas(threads):
        counts, _ = term_counts(chosen_texts, old.language)
        found, share = scorer.space.centred(raw[chosen]), scorer.space.source.word_share
        sample = Sample.of(chosen_texts, found, counts, share, threads)
        state = _extended(old, scorer, sample, _new_themes(old, scorer, sample, seed), seed)
    if isinstance(scorer, StudentScorer) and not isinstance(state.scorer, StudentScorer):
        if own is None and len(clean.texts) >= FEWEST_TEXTS:
            state = with_student(state, clean.texts, encoded, chosen)
        else:
            inform("The student never saw the new topics, so the new model encodes every text.")
    fit = Fit.of(state, clean, ids, raw).counted(afresh=False)
    return replace(fit, state=describe_topics(fit.state))


class _Branch(NamedTuple):
    """Some rows with their direction, and the new themes among them with their summed gain."""

    rows: Ints
    centre: Floats
    themes: list[Ints]
    gain: float


def _new_themes(old: State, scorer: NetworkScorer, sample: Sample, seed: int) -> Grouping:
    """The branches of the new texts' tree that hold together better than they fit the old clusters.

    Every branch is tried, since among broad topics a new theme is too small to be one. Texts of no
    such branch get cluster -1.
    """
    vectors, fine = sample.vectors, fine_clusters(sample.smoothed, seed)
    weights = old.clusters.distinct.astype(np.float32)[:, None]
    of_topics = numerics.group_sums(scorer.centroids * weights, old.cluster_columns)
    known = np.vstack([scorer.centroids, numerics.unit_rows(of_topics)])
    to_old, to_own = (vectors @ known.T).max(axis=1), closeness_to_the_rest(vectors, fine)
    # The median is the usual gain, unless most of the texts are of new themes.
    denser = np.log(max(1, len(vectors) / max(1, weights.sum())))
    usual = min(np.median(to_own - to_old), _BY_DENSITY * denser)

    def branch(rows: Ints, *halves: _Branch) -> _Branch:
        """It is one theme if that gains more than the themes in its halves do."""
        closeness = to_own[rows].clip(closeness_to_the_rest(vectors[rows], 0 * rows))
        gain = (closeness - to_old[rows] - usual - _GAIN).sum() - _CHANCE * len(rows) ** 0.5
        themes, theirs = [*chain(*(it.themes for it in halves))], sum(it.gain for it in halves)
        is_mixed = themes and halves[0].centre @ halves[1].centre < _ONE_THEME_FROM
        if gain > theirs and len(rows) >= _FEWEST_TEXTS and not is_mixed:
            themes, theirs = [rows], gain
        return _Branch(rows, numerics.unit_rows(vectors[rows].sum(axis=0)), themes, theirs)

    branches = list(map(branch, numerics.group_members(fine, fine.max() + 1)))
    tree = build_tree(numerics.group_means(sample.smoothed, fine), np.bincount(fine))
    for kept, joined in zip(*tree, strict=True):
        halves = branches[kept], branches[joined]
        branches[kept] = branch(np.r_[halves[0].rows, halves[1].rows], *halves)
    topics = np.full(fine.max() + 1, -1)
    for number, rows in enumerate(sorted(branches[0].themes, key=len, reverse=True)):
        topics[fine[rows]] = number
    is_new = topics >= 0
    return Grouping(np.where(is_new, np.cumsum(is_new) - 1, -1)[fine], topics[is_new])


def _extended(old: State, scorer: NetworkScorer, sample: Sample, new: Grouping, seed: int) -> State:
    """Add the new clusters to the network and the state, and the texts' words to every cluster."""
    before, added = old.clusters, len(new.topics)
    topics = np.r_[before.topic, old.next_id + new.topics]
    if added:
        scorer = scorer.plain() if isinstance(scorer, StudentScorer) else scorer
        scorer = _with_new_outputs(scorer, sample, new, topics, seed)
    texts, vectors = sample.texts, sample.vectors
    members = numerics.by_blocks(
        lambda at: scorer.score_vectors(texts[at], vectors[at]).logits.argmax(1), len(texts)
    )
    positions = numerics.group_means(sample.smoothed, new.clusters, added) @ sample.directions.T
    positions = np.vstack([before.positions, positions])
    fresh = summarise_clusters(texts, members, topics, vectors, positions, old.language)
    named = (*old.topics, *(Topic(old.next_id + int(each)) for each in np.unique(new.topics)))
    return replace(old, scorer=scorer, clusters=before.plus(fresh), topics=named)


def _with_new_outputs(
    scorer: NetworkScorer, sample: Sample, new: Grouping, topics: Ints, seed: int
) -> NetworkScorer:
    """Train only the new outputs, so that a text can leave its old topic only for a new one.

    The old texts are gone, so their centroids stand in for them.
    """
    count = len(scorer.centroids)
    centroids: Floats = numerics.unit_rows(numerics.group_means(sample.vectors, new.clusters))
    network = network_from(centroids, scorer.network)
    whole = sample.with_lone(scorer.centroids)
    clusters = scorer.network.infer(whole.vectors).argmax(axis=1)
    novel = np.flatnonzero(new.clusters >= 0)
    clusters[novel] = count + new.clusters[novel]
    with stage("Training"):
        train(network, whole, clusters, topics, seed, frozen=count)
    scorer = scorer.with_clusters(network, centroids, new.topics)
    return scorer.with_fitted(sample.texts, sample.vectors, new.clusters)

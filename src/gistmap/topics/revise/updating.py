"""Carry a model forward to new texts."""

from dataclasses import replace
from typing import Any

import numpy as np

from gistmap import numerics
from gistmap.feedback import InputError, inform, stage, warn
from gistmap.numerics import Floats, Ints
from gistmap.text.words import term_counts
from gistmap.topics.fit.clustering import cluster_texts
from gistmap.topics.fit.sample import Grouping, Sample, choose_rows
from gistmap.topics.labelling import Fit, own_vectors
from gistmap.topics.naming.describing import describe_topics, summarise_clusters
from gistmap.topics.scorer import NetworkScorer, closeness_to_the_rest, network_from, train
from gistmap.topics.state import State, Topic
from gistmap.topics.student import FEWEST_TEXTS, StudentScorer, with_student

_GAIN = 0.04
_CHANCE = 0.25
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


def _new_themes(old: State, scorer: NetworkScorer, sample: Sample, seed: int) -> Grouping:
    """The new texts' own topics that hold together better than they fit the old clusters.

    Texts of no such topic get cluster -1.
    """
    found = cluster_texts(sample.vectors, sample.smoothed, None, seed)
    topics = found.topics[found.clusters]
    fine, coarse = (closeness_to_the_rest(sample.vectors, it) for it in (found.clusters, topics))
    weights = old.clusters.distinct.astype(np.float32)[:, None]
    known = (
        scorer.centroids,
        numerics.unit_rows(numerics.group_sums(scorer.centroids * weights, old.cluster_columns)),
    )
    gains = fine.clip(coarse) - (sample.vectors @ np.vstack(known).T).max(axis=1)
    sizes = np.bincount(topics)
    # A few texts that were grouped for being alike fit each other well by chance.
    needed = _GAIN + _CHANCE / np.sqrt(sizes)
    novel = (np.bincount(topics, gains) / sizes > needed) & (sizes >= _FEWEST_TEXTS)
    kept = novel[found.topics]
    clusters = np.where(kept, np.cumsum(kept) - 1, -1)[found.clusters]
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return Grouping(clusters, numerics.renumbered(ranks[found.topics[kept]]))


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

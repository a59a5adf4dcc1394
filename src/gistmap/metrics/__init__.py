"""Measures of topics, clusterings, rankings and yes-or-no decisions."""

from gistmap.metrics.labels import accuracy, nmi, precision_recall_f1, purity
from gistmap.metrics.rankings import mrr, ndcg, precision_at_k
from gistmap.metrics.topics import c_v, embedding_coherence, npmi, topic_uniqueness

__all__ = [
    "accuracy",
    "c_v",
    "embedding_coherence",
    "mrr",
    "ndcg",
    "nmi",
    "npmi",
    "precision_at_k",
    "precision_recall_f1",
    "purity",
    "topic_uniqueness",
]

"""Each text's coverage, and each topic's verdict."""

from collections import Counter

import numpy as np
import polars as pl

from gistmap.errors import InputError
from gistmap.gaps.coverage import ANSWERED, own_support, pooled_coverage
from gistmap.gaps.missing import missing_phrases
from gistmap.matching.comparison import Comparison
from gistmap.matching.default import DefaultIndex
from gistmap.matching.ranking import document_table, for_each_row, match_rows
from gistmap.matching.state import Batch
from gistmap.numerics import Floats, Ints
from gistmap.text.words import analyzer
from gistmap.topics.fitted import Fit
from gistmap.topics.labelling import Labels, topic_table
from gistmap.topics.state import State

_GAP_BELOW = 0.4
_COVERED_FROM = 0.65
_RANKS = 3


def judge(index: DefaultIndex, batch: Batch, fit: Fit) -> tuple[pl.DataFrame, ...]:
    """The tables of topics, texts, documents and matches."""
    assert fit.labelled is not None
    if (fit.labelled.labels.clusters < 0).all():
        raise InputError("The model sets every text aside: none has words that it knows.")
    count = min(_RANKS, len(index.shelf))

    def best(_: int, compared: Comparison) -> tuple[pl.DataFrame, Ints, Floats]:
        chosen = compared.best(count)
        relevance = compared.relevance(np.arange(len(chosen)), chosen[:, 0])
        return match_rows(index.shelf, compared, chosen, count), chosen[:, 0], relevance

    matches, documents, relevance = zip(*index.each(batch, best), strict=True)
    support = own_support(index, batch, np.concatenate(relevance))
    found = _coverage_table(
        index, batch, fit.state, fit.labelled.labels, np.concatenate(documents), support
    )
    texts = pl.DataFrame([*fit.texts.to_polars(), *found])
    topics = topic_table(fit.state, fit.row_topics).to_polars()
    answering = Counter(texts.filter(pl.col("coverage") >= ANSWERED)["doc_id"])
    return (
        _with_verdicts(topics, texts, fit.state, index),
        texts,
        document_table(index.shelf, answering),
        for_each_row(list(matches), batch.of_row, count),
    )


def _coverage_table(
    index: DefaultIndex,
    batch: Batch,
    state: State,
    labels: Labels,
    documents: Ints,
    support: Floats,
) -> pl.DataFrame:
    """Each row's coverage and best document. A row that is set aside has neither."""
    topics = state.cluster_columns[labels.clusters]
    topics[labels.clusters < 0] = -1
    coverage = pooled_coverage(
        support,
        labels.clusters,
        topics,
        labels.confidence,
        has_encoder=index.encoder is not None,
    )
    table = pl.DataFrame(
        {
            "coverage": pl.Series(coverage, nan_to_null=True),
            "doc_id": pl.Series(index.shelf.ids)[documents],
        }
    )
    rows = pl.Series(np.maximum(batch.of_row, -1)).replace(-1, None)
    return table.select(pl.all().gather(rows))


def _with_verdicts(
    topics: pl.DataFrame, texts: pl.DataFrame, state: State, index: DefaultIndex
) -> pl.DataFrame:
    """Add each topic's verdict. One that has none of these texts gets none."""
    coverage = pl.col("coverage")
    # Sorting first keeps the rows' order out of the rounding.
    mean = coverage.sort().mean()
    by_topic = texts.group_by("topic").agg(
        mean,
        verdict=pl.when(mean < _GAP_BELOW)
        .then(pl.lit("gap"))
        .when(mean < _COVERED_FROM)
        .then(pl.lit("partial"))
        .otherwise(pl.lit("covered")),
        unanswered=(coverage < ANSWERED).sum().cast(pl.Int64),
        doc_id=pl.col("doc_id").mode().min(),
    )
    topics = topics.join(by_topic, "topic", "left", maintain_order="left")
    language = analyzer(state.language)
    # Across languages every word would be missing.
    comparable = index.language == language.language
    lacking = topics.filter(pl.col("verdict") != "covered", comparable)
    known = {
        doc_id: set(language.terms(index.shelf[index.shelf.position(doc_id)]))
        for doc_id in lacking["doc_id"].unique()
    }
    nearest = dict(lacking["topic", "doc_id"].iter_rows())
    missing = [
        missing_phrases(state, topic, known[nearest[topic.id]]) if topic.id in nearest else []
        for topic in state.topics
    ]
    return topics.with_columns(
        pl.col("unanswered").fill_null(0), missing=pl.Series(missing, dtype=pl.List(pl.String))
    ).sort(-pl.col("unanswered"), "coverage", "topic", nulls_last=True)

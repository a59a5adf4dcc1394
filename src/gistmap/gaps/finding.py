"""`find_gaps` and its result."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gistmap.errors import InputError
from gistmap.gaps.coverage import ANSWERED, own_support, pooled_coverage
from gistmap.gaps.documents import document_table
from gistmap.gaps.missing import missing_phrases
from gistmap.matching.base import BaseMatcher
from gistmap.matching.matcher import Matcher
from gistmap.matching.shelf import Documents
from gistmap.results import Table
from gistmap.text.inputs import Texts, as_collection, series_index
from gistmap.text.words import analyzer
from gistmap.topics.base import BaseTopicModel
from gistmap.topics.estimator import TopicModel
from gistmap.topics.labelling import Labels, label_requests, row_topics, text_table, topic_table
from gistmap.topics.requests import Requests
from gistmap.topics.revise.editing import fitted_state
from gistmap.topics.state import State

_GAP_BELOW = 0.4
_COVERED_FROM = 0.65


@dataclass(frozen=True)
class Gaps:
    """What `find_gaps` found.

    topics : the columns of `topics_`, then coverage, verdict, unanswered, doc_id (the nearest
        document) and missing (the phrases that it lacks). The most unanswered come first.
    texts : the columns of `label`, then coverage and doc_id, with one row a text.
    documents : doc_id, title, and how many texts each answers.
    model : the topic model.
    """

    topics: Table
    texts: Table
    documents: Table
    model: BaseTopicModel

    def to_pandas(self) -> Any:
        return self.topics.to_pandas()

    def to_polars(self) -> pl.DataFrame:
        return self.topics.to_polars()

    def __repr__(self) -> str:
        return repr(self._overview())

    def _repr_html_(self) -> str:
        return self._overview()._repr_html_()

    def _overview(self) -> Table:
        shown = ["topic", "name", "size", "unanswered", "coverage", "verdict", "doc_id", "missing"]
        return Table(self.to_polars()[shown], chart="unanswered")


def find_gaps(
    texts: Texts,
    documents: Documents | Matcher,
    *,
    model: BaseTopicModel | None = None,
    n_topics: int | str = "auto",
    codebook: Any = None,
    encoder: Any = "auto",
    language: str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
) -> Gaps:
    """Find the texts' topics, and say how well the documents answer each.

    `documents` are what `Matcher.fit` takes, or a fitted `Matcher`. With a fitted `model`, its
    topics are used instead of new ones. The other settings are `TopicModel`'s.
    """
    rows = as_collection(texts)
    settings: dict[str, Any] = {"encoder": encoder, "language": language, "device": device}
    settings |= {"random_state": random_state, "n_jobs": n_jobs, "cache": cache}
    if isinstance(documents, BaseMatcher) and not isinstance(documents, Matcher):
        raise InputError("Gaps need the default method's index. Give the documents themselves.")
    if model is None:
        model = TopicModel(n_topics, codebook=codebook, **settings).fit(rows)
    elif n_topics != "auto" or codebook is not None:
        raise InputError("`model` already has its topics. Leave n_topics and codebook out.")
    requests, labels = _labelled(model, rows)
    if (labels.clusters < 0).all():
        raise InputError("The model sets every text aside: none has words that it knows.")
    matcher = documents
    if not isinstance(matcher, Matcher):
        matcher = Matcher(**settings).fit(matcher, texts=requests.texts)
    state = model._state
    found = _coverage_table(matcher, state, requests, labels)
    table = pl.DataFrame([*text_table(state, requests, labels).to_polars(), *found])
    topics = topic_table(state, row_topics(state, requests, labels)).to_polars()
    answering = Counter(table.filter(pl.col("coverage") >= ANSWERED)["doc_id"])
    return Gaps(
        Table(_judged(topics, table, state, matcher), chart="unanswered"),
        Table(table, index=series_index(texts)),
        Table(document_table(matcher, answering), chart="texts"),
        model,
    )


def _labelled(model: BaseTopicModel, rows: list[str]) -> tuple[Requests, Labels]:
    requests = fitted_state(model).reading.requests(rows).check_any()
    # Only an unedited model has `texts_`, and with it confidences that still hold.
    if hasattr(model, "texts_") and model._labelled[0].texts == requests.texts:
        return requests, model._labelled[1]
    model._check_language(requests.texts)
    return requests, label_requests(model._state, requests.texts)


def _coverage_table(
    matcher: Matcher, state: State, requests: Requests, labels: Labels
) -> pl.DataFrame:
    """Each row's coverage and best document. A row that is set aside has neither."""
    documents, support = own_support(matcher, requests.texts)
    topics = state.cluster_columns[labels.clusters]
    topics[labels.clusters < 0] = -1
    coverage = pooled_coverage(
        support,
        labels.clusters,
        topics,
        labels.confidence,
        has_encoder=matcher._encoder is not None,
    )
    table = pl.DataFrame(
        {
            "coverage": pl.Series(coverage, nan_to_null=True),
            "doc_id": pl.Series(matcher.doc_ids_)[documents],
        }
    )
    rows = pl.Series(np.maximum(requests.of_row, -1)).replace(-1, None)
    return table.select(pl.all().gather(rows))


def _judged(
    topics: pl.DataFrame, texts: pl.DataFrame, state: State, matcher: Matcher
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
    language = analyzer(state.reading.language)
    # Across languages every word would be missing.
    comparable = matcher.language_ == language.language
    lacking = topics.filter(pl.col("verdict") != "covered", comparable)
    known = {
        doc_id: set(language.terms(matcher.documents_[matcher._shelf.position(doc_id)]))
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

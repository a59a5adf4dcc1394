"""`find_gaps` and its result."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Unpack

import polars as pl

from gistmap.chat import Chat
from gistmap.errors import InputError
from gistmap.files import TextFile
from gistmap.gaps.finding import judge
from gistmap.jobs.breakdowns import Breakdowns, Comparing
from gistmap.jobs.matches import index_of, index_or_documents
from gistmap.jobs.rows import Rows
from gistmap.jobs.topics import TopicRun, Topics
from gistmap.matching.default import DefaultIndex
from gistmap.results import Table
from gistmap.settings import Settings
from gistmap.text.inputs import Texts
from gistmap.topics.fit.fitting import Corpus, Wanted, fit_topics
from gistmap.topics.fitted import Fit, fit_of
from gistmap.topics.naming.llm import with_llm_names

if TYPE_CHECKING:
    from gistmap.jobs.matches import Shelved
    from gistmap.topics.estimator import TopicEstimator


@dataclass(frozen=True, repr=False, kw_only=True)
class Gaps(Topics):
    """What `find_gaps` found.

    topics : the columns of `topics_`, then coverage, verdict, unanswered, doc_id (the nearest
        document) and missing (the phrases that it lacks). The most unanswered come first.
    texts : the columns of `label`, then coverage and doc_id, with one row a text.
    documents : doc_id, title, and how many texts each answers.
    model : the topic model.
    """

    documents: Table

    def _overview(self) -> Table:
        shown = ["topic", "name", "size", "unanswered", "coverage", "verdict", "doc_id", "missing"]
        return Table(self.to_polars()[shown], chart="unanswered")

    def _tables(self) -> dict[str, pl.DataFrame]:
        topics, texts, *shares = super()._tables().items()
        return dict([topics, texts, ("documents", self.documents.to_polars()), *shares])


def find_gaps(
    texts: Texts | TextFile,
    documents: "Shelved",
    *,
    model: "TopicEstimator | Fit | None" = None,
    n_topics: int | str = "auto",
    codebook: object = None,
    keep_non_answers: bool = False,
    llm_url: str | None = None,
    llm_model: str | None = None,
    encoder: object = "auto",
    language: str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
    **comparing: Unpack[Comparing],
) -> Gaps:
    """Find the texts' topics, and say how well the documents answer each.

    `documents` are what `Matcher.fit` takes, or a fitted `Matcher`. With a fitted `model`, its
    topics are used instead of new ones. The other arguments are those of `find_topics`.
    """
    settings = Settings(encoder, language, random_state, n_jobs, cache, device)
    rows = Rows.of(texts)
    chat = Chat.if_asked(llm_url, llm_model)
    breakdowns = Breakdowns.read(rows, **comparing)
    if model is not None and (n_topics != "auto" or codebook is not None or keep_non_answers):
        raise InputError(
            "--model already has its topics. Leave --topics, --codebook and --keep-non-answers out."
        )
    wanted, given = Wanted.checked(n_topics, codebook), None if model is None else fit_of(model)
    if given:
        clean = given.state.cleaner.clean(rows.texts).check_any()
    else:
        corpus = Corpus.read(rows.texts, language, keep_non_answers=keep_non_answers)
        clean = corpus.clean
    shelved = index_or_documents(documents)
    index = index_of(shelved, clean.texts, settings)
    if not isinstance(index, DefaultIndex):
        raise InputError("Gaps need the default method's index. Give the documents themselves.")
    index.check_language(clean.texts)
    batch = index.batch(clean)
    if given:
        is_shared = index.encoder and given.state.scorer.share(index.encoder)
        fit = given.labelling(clean, rows.index, batch.vectors if is_shared else None)
    else:
        if index.encoder and (encoder == "auto" or index is not shelved):
            corpus = replace(corpus, encoder=index.encoder, vectors=batch.vectors)
        fit = fit_topics(replace(corpus, index=rows.index), wanted, settings)
    fit = with_llm_names(fit, chat)
    found = TopicRun(rows, fit, breakdowns, settings, model).result()
    topics, labels, loads, matches = judge(index, batch, fit)
    kept = {each.name: getattr(found, each.name) for each in fields(found)}
    findings = replace(
        kept["_findings"],
        kind="gaps",
        topics=topics,
        labels=labels,
        documents=loads,
        matches=matches,
    )
    kept |= {
        "topics": Table(topics, chart="unanswered"),
        "texts": Table(labels, index=rows.index),
        "_findings": findings,
    }
    return Gaps(**kept, documents=Table(loads, chart="texts"))

"""`find_gaps` and its result."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import polars as pl

from gistmap.chat import Chat
from gistmap.errors import InputError
from gistmap.gaps.checking import dismissed_last, with_checks
from gistmap.gaps.coverage import Coverage, match_texts
from gistmap.gaps.grouping import find_groups
from gistmap.gaps.missing import MissingTerms
from gistmap.gaps.needs import NeedVectors
from gistmap.gaps.since import EarlierGap, read_earlier, with_changes
from gistmap.gaps.tables import gap_table, text_columns, topic_columns
from gistmap.gaps.titles import gap_titles
from gistmap.gaps.usage import TermUsage
from gistmap.io import DocumentList, TextFile
from gistmap.pipeline.breakdowns import Breakdowns, Comparing
from gistmap.pipeline.matches import index_of, index_or_documents
from gistmap.pipeline.topics import TopicRun, Topics
from gistmap.results import Table
from gistmap.retrieval.calibration import ANSWERED
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.index import PLAIN_CLEANER
from gistmap.retrieval.ranking import document_table
from gistmap.rows import Rows
from gistmap.settings import Settings
from gistmap.text.inputs import Texts
from gistmap.topics.fit.fitting import Corpus, Wanted, fit_topics
from gistmap.topics.fitted import Fit, fit_of
from gistmap.topics.naming.llm import with_llm_names

if TYPE_CHECKING:
    from gistmap.estimators import TopicEstimator
    from gistmap.pipeline.matches import Shelved


@dataclass(frozen=True, repr=False, kw_only=True)
class Gaps(Topics):
    """What `find_gaps` found.

    gaps : what to write, in rank order: gap, title, texts, certainty, action, the nearest doc_id
        and passage, the terms that are missing there, examples, and the passage's location.
    topics : the columns of `topics_`, then coverage, verdict, unanswered, doc_id (the nearest
        document) and missing (the phrases that it lacks). The most unanswered come first.
    texts : the columns of `label`, then coverage, doc_id, gap and passage, with one row a text.
    documents : doc_id, title, and how many texts each answers.
    model : the topic model.
    """

    gaps: Table
    documents: Table

    def _overview(self) -> Table:
        shown = ["gap", "title", "texts", "certainty", "action", "doc_id", "missing"]
        return Table(self.gaps.to_polars()[shown], chart="texts")

    def _tables(self) -> dict[str, pl.DataFrame]:
        own = {"gaps": self.gaps.to_polars(), "documents": self.documents.to_polars()}
        return super()._tables() | own


def find_gaps(
    texts: Texts | TextFile,
    documents: "Shelved",
    *,
    model: "TopicEstimator | Fit | None" = None,
    n_topics: int | str = "auto",
    codebook: object = None,
    keep_non_answers: bool = False,
    since: str | Path | None = None,
    llm_check: bool = False,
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
    """List the articles to write, and say how well the documents answer each text and topic.

    `documents` are what `Matcher.fit` takes, or a fitted `Matcher`. With a fitted `model`, its
    topics are used instead of new ones. `since` is the folder of an earlier run, to compare with.
    `llm_check` has the model at `llm_url` check each gap. The rest is as in `find_topics`.
    """
    settings = Settings(encoder, language, random_state, n_jobs, cache, device)
    rows = Rows.of(texts)
    chat = Chat.if_asked(llm_url, llm_model)
    if llm_check and chat is None:
        raise InputError("--llm-check needs --llm-url and --llm-model.")
    earlier = None if since is None else read_earlier(since)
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
    if given and index is shelved:
        settings.warn_if_fixed_by(documents)
    if not isinstance(index, DefaultIndex):
        raise InputError("Gaps need the default method's index. Give the documents themselves.")
    index.check_language(clean.texts)
    index = index.with_texts(PLAIN_CLEANER, clean.texts)
    # Topics, neighbours and groups each go through all the vectors.
    batch = index.batch(clean, hold_all=not cache)
    own = match_texts(index, batch)
    if given:
        is_shared = index.encoder and given.state.scorer.share(index.encoder)
        fit = given.labelling(clean, rows.index, batch.vectors if is_shared else None)
        fit = fit.with_coded_rows()
    else:
        if index.encoder and (encoder == "auto" or index is not shelved):
            corpus = replace(corpus, encoder=index.encoder, vectors=batch.vectors)
        corpus = replace(corpus, index=rows.index)
        fit = fit_topics(corpus, wanted, replace(settings, quality="exact"))
    if (fit.row_topics < 0).all():
        raise InputError("The model sets every text aside: none has words that it knows.")
    named = with_llm_names(fit, chat, rows.question)
    found = TopicRun(rows, named, breakdowns, settings, model, codes=codebook is not None).result()
    coverage = Coverage(index, batch, own, NeedVectors(index, batch, fit.state.language))
    source = documents if isinstance(documents, DocumentList) else None
    return _result(found, coverage, fit, earlier, chat if llm_check else None, source)


def _result(
    found: Topics,
    coverage: Coverage,
    fit: Fit,
    earlier: list[EarlierGap] | None,
    chat: Chat | None,
    source: DocumentList | None,
) -> Gaps:
    groups, usage = find_groups(coverage), TermUsage(coverage.batch.texts, fit.state.language)
    missing = MissingTerms(coverage, usage)
    gaps = gap_table(coverage, groups, gap_titles(coverage, groups, usage), missing)
    if earlier is not None:
        gaps = with_changes(gaps, groups, coverage, earlier)
    numbers = list(range(1, len(groups) + 1))
    if chat:
        gaps, numbers = dismissed_last(with_checks(gaps, groups, coverage, chat))
    added = text_columns(coverage, groups, numbers)
    texts = _inserted(found.texts, "other_topics", added)
    by_topic = topic_columns(coverage, found.topics["topic"], fit.row_topics, missing)
    topics = _inserted(found.topics, "theme", by_topic)
    topics = topics.sort(-pl.col("unanswered"), "coverage", "topic", nulls_last=True)
    answering = Counter(texts.filter(pl.col("coverage") >= ANSWERED)["doc_id"])
    documents = document_table(coverage.index.corpus, answering)
    kept = {each.name: getattr(found, each.name) for each in fields(found)}
    kept["topics"] = Table(topics, chart="unanswered")
    kept["texts"] = Table(texts, index=fit.labelled and fit.labelled.index)
    kept["_findings"] = replace(
        kept["_findings"],
        kind="gaps",
        gaps=gaps,
        topics=topics,
        labels=kept["_findings"].labels.hstack(added),
        documents=documents,
        documents_source=source.name if source else None,
        options=[*kept["_findings"].options, *(source.flags if source else ())],
        matches=coverage.matches(),
    )
    return Gaps(**kept, gaps=Table(gaps, chart="texts"), documents=Table(documents, chart="texts"))


def _inserted(table: Table, after: str, columns: pl.DataFrame) -> pl.DataFrame:
    """The released columns of `gaps` keep their places, ahead of those that topics have gained."""
    frame, place = table.to_polars(), table.columns.index(after) + 1
    return pl.DataFrame([*frame[:, :place], *columns, *frame.get_columns()[place:]])

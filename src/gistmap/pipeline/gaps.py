"""Match the rows with the documents, and add the gaps to their findings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from gistmap.decisions import Decision
from gistmap.errors import InputError
from gistmap.gaps.coverage import Coverage, match_texts
from gistmap.gaps.grouping import find_groups
from gistmap.gaps.inbox import Inbox
from gistmap.gaps.missing import MissingTerms
from gistmap.gaps.needs import NeedVectors
from gistmap.gaps.tables import gap_table, text_columns
from gistmap.gaps.titles import gap_titles
from gistmap.gaps.usage import TermUsage
from gistmap.io import with_results
from gistmap.options import Options
from gistmap.pipeline.matches import index_of, index_or_documents
from gistmap.report import Findings
from gistmap.retrieval.calibration import ANSWERED
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.index import PLAIN_CLEANER
from gistmap.retrieval.ranking import document_table
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons
from gistmap.topics.fit.fitting import Corpus

if TYPE_CHECKING:
    from gistmap.pipeline.matches import Shelved


def matched(
    rows: Rows, corpus: Corpus, documents: "Shelved", options: Options, memory: Mapping[str, Any]
) -> tuple[Inbox, Corpus]:
    """The corpus comes back with the encoder and the vectors, if the topics may share them."""
    clean, language, given = corpus.clean, corpus.language.code, index_or_documents(documents)
    index = index_of(given, clean.texts, options)
    if not isinstance(index, DefaultIndex):
        raise InputError("Gaps need the default method's index. Give the documents themselves.")
    if index.encoder and (options.encoder == "auto" or index is not given):
        corpus = replace(corpus, encoder=index.encoder)
    index.check_language(clean.texts)
    index = index.with_texts(PLAIN_CLEANER, clean.texts)
    batch = index.batch(clean, hold_all=not options.cache)
    own = match_texts(index, batch)
    coverage = Coverage(index, batch, own, NeedVectors(index, batch, language))
    groups, usage = find_groups(coverage), TermUsage(batch.texts, language)
    titles = gap_titles(coverage, groups, usage)
    texts = text_columns(coverage, groups, list(range(1, len(groups) + 1)))
    answering = Counter(texts.filter(pl.col("coverage") >= ANSWERED)["doc_id"])
    tables = {
        "gaps": gap_table(coverage, groups, titles, MissingTerms(coverage, usage)),
        "documents": document_table(index.corpus, answering),
        "texts": texts,
        "matches": coverage.matches(),
    }
    return Inbox(tables), replace(corpus, vectors=batch.vectors) if corpus.encoder else corpus


def with_gaps(
    found: Findings, inbox: Inbox, decisions: Sequence[Decision], comparisons: Comparisons
) -> tuple[Findings, Any]:
    assert found.labels is not None and found.topics is not None and found.rows is not None
    labels = found.labels.hstack(inbox.tables["texts"])
    coverage = pl.col("coverage")
    of_topics = labels.group_by("topic").agg(
        coverage.mean(), unanswered=(coverage < ANSWERED).sum()
    )
    verdict = coverage.cut([0.4, 0.65], labels=["gap", "partial", "covered"]).cast(pl.String)
    topics = found.topics.join(of_topics.with_columns(verdict=verdict), "topic", "left")
    own = {name: inbox.tables[name] for name in ("gaps", "documents")} | {"topics": topics}
    tables = {**found.tables, **own, "texts": with_results(found.rows.file, labels)}
    changed: dict[str, Any] = own | {"labels": labels, "matches": inbox.tables["matches"]}
    return replace(found, kind="gaps", tables=tables, **changed), None

"""Match the rows with the documents, and add the gaps to their findings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from gistmap.decisions import Decision
from gistmap.feedback import InputError
from gistmap.gaps.backlog import Backlog, gap_brief
from gistmap.gaps.inbox import Inbox
from gistmap.io import with_results
from gistmap.options import Options
from gistmap.report import Findings
from gistmap.retrieval.calibration import ANSWERED, VERDICTS
from gistmap.retrieval.corpus import document_table
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons
from gistmap.topics.fit.fitting import Corpus

_GAP_BELOW, _COVERED_FROM = 0.4, 0.65
_RANKS = 3


def matched(
    rows: Rows, corpus: Corpus, documents: Any, options: Options, memory: Mapping[str, Any]
) -> tuple[Inbox, Corpus]:
    """The corpus comes back with the encoder and the vectors, if the topics may share them."""
    # These bring in the compiled kernels, which applying a verdict doesn't need.
    from gistmap.gaps.reading import read_inbox
    from gistmap.pipeline.matches import index_of, index_or_documents
    from gistmap.retrieval.default import DefaultIndex

    clean, given = corpus.clean, index_or_documents(documents)
    index = index_of(given, clean.texts, options)
    if not isinstance(index, DefaultIndex):
        raise InputError("Gaps need the default method's index. Give the documents themselves.")
    cleaner = replace(index.cleaner, masker=rows.masker if options.mask else None)
    index = index.with_texts(cleaner, clean.texts)
    batch, threads = index.batch(clean, hold_all=True), rows.file.later
    later = [] if threads is None else threads.to_list()
    replies = [[each["text"] or "" for each in some or () if each["is_staff"]] for some in later]
    about = corpus.language.code, rows.authors or (), replies, memory.get("gaps")
    inbox = read_inbox(index, batch, rows.keys, *about)
    if index.encoder and (options.encoder == "auto" or not isinstance(given, DefaultIndex)):
        corpus = replace(corpus, encoder=index.encoder, vectors=batch.vectors)
    return inbox, corpus


def with_gaps(
    found: Findings, inbox: Inbox, decisions: Sequence[Decision], comparisons: Comparisons
) -> tuple[Findings, Any]:
    """Also gives the memory for the next run."""
    assert found.labels is not None and found.rows is not None
    dates = comparisons.times.moments if comparisons.times else None
    backlog = Backlog(inbox, decisions, dates=dates, ratings=comparisons.ratings)
    labels, ids, corpus = found.labels.hstack(backlog.texts), found.rows.text_ids, inbox.corpus
    answering = Counter(labels.filter(pl.col("coverage") >= ANSWERED)["doc_id"])
    tables = {
        **found.tables,
        "gaps": backlog.gaps,
        "topics": _by_topic(found.tables["topics"], labels, backlog.gaps),
        "documents": document_table(corpus, answering),
        "texts": with_results(found.rows.file, labels),
        "review": _review_table(backlog, ids),
        **{name: table for name in ("fixes", "kinds") if len(table := getattr(backlog, name))},
    }
    open_gaps = backlog.gaps.drop_nulls("action")["id"]
    briefs = {f"briefs/gap-{each}.md": gap_brief(backlog, each, ids) for each in open_gaps}
    found = replace(found, kind="gaps", backlog=backlog, tables=tables, files=briefs, labels=labels)
    return replace(found, review=backlog.review, matches=_matches(backlog)), backlog.memory


def _by_topic(topics: pl.DataFrame, labels: pl.DataFrame, gaps: pl.DataFrame) -> pl.DataFrame:
    """Each topic's coverage and verdict, its usual document, and what its commonest gap misses."""
    coverage = pl.col("coverage")
    level = (coverage.mean() >= _GAP_BELOW).cast(int) + (coverage.mean() >= _COVERED_FROM).cast(int)
    found = labels.group_by("topic").agg(
        coverage.mean(),
        verdict=level.replace_strict({0: "gap", 1: "partial", 2: "covered"}),
        unanswered=(coverage < ANSWERED).sum().cast(pl.Int64),
        doc_id=pl.col("doc_id").drop_nulls().mode().min(),
        gap=pl.col("gap").drop_nulls().mode().min(),
    )
    found = found.join(gaps["gap", "missing"], "gap", "left").drop("gap")
    topics = topics.join(found, "topic", "left").with_columns(
        pl.col("unanswered").fill_null(0),
        pl.when(pl.col("verdict") != "covered").then("missing").fill_null([]),
    )
    return topics.sort(-pl.col("unanswered"), "coverage", "topic", nulls_last=True)


def _review_table(backlog: Backlog, ids: Sequence[str]) -> pl.DataFrame:
    review, blank = backlog.review, pl.lit(None, pl.String)
    other = pl.format("[{}] {}", *map(pl.element().struct.field, ("doc_id", "passage")))
    return review.select(
        text_id=pl.Series([ids[row] for row in review["position"]], dtype=pl.String),
        text=pl.Series([backlog.inbox.texts[row] for row in review["position"]], dtype=pl.String),
        doc_id="doc_id",
        passage="passage",
        answered=blank,
        kind=blank,
        lacks=blank,
        other_passages=pl.col("passages").list.slice(1).list.eval(other).list.join("\n\n"),
    )


def _matches(backlog: Backlog) -> pl.DataFrame:
    """Each ticket's first few passages, for the page. Only the first can have a verdict."""
    inbox, judged = backlog.inbox, backlog.judged
    rows, ranks = np.nonzero(inbox.is_ticket[:, None] & (judged.documents[:, :_RANKS] >= 0))
    quoted, places = np.unique(judged.passages[rows, ranks], return_inverse=True)
    quotes = dict.fromkeys(["passage", "location"], pl.String)
    levels = np.searchsorted([ANSWERED, 0.75], judged.coverage[rows], "right") * (ranks == 0)
    has_evidence = pl.Series(judged.documents[rows, ranks] == inbox.documents[rows, 0])
    evidence = pl.Series(inbox.evidence)[rows].str.split("\n").list.set_difference([""])
    return pl.DataFrame(list(map(inbox.corpus.quote, quoted)), quotes, orient="row")[places].select(
        pl.all(),
        position=rows,
        doc_id=pl.Series(inbox.corpus.ids)[judged.documents[rows, ranks]],
        rank=ranks + 1,
        score=judged.scores[rows, ranks].astype(float),
        verdict=pl.Series(VERDICTS)[levels],
        evidence=pl.when(has_evidence).then(evidence).otherwise([]),
    )

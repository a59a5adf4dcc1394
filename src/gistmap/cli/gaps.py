"""gistmap gaps"""

from argparse import Namespace
from collections import Counter

import polars as pl

import gistmap
from gistmap.cli.console import show_result
from gistmap.cli.inputs import matcher_from, model_from, refuse, topic_settings
from gistmap.cli.topic_job import TopicJob, named
from gistmap.feedback import count_of

_RANKS_IN_REPORT = 3


def run(options: Namespace) -> None:
    if options.model:
        refuse(options, ["topics", "codebook", "keep_non_answers"], "is fixed by --model")
    job = TopicJob(options, ["documents"])
    texts = job.file.texts
    model = model_from(options) if options.model else gistmap.TopicModel(**topic_settings(options))
    matcher = matcher_from(options, texts)
    model = named(model if options.model else model.fit(texts), options)
    gaps = gistmap.find_gaps(texts, matcher, model=model)
    findings = {}
    if not options.no_report:
        # The tables go by the texts without their boilerplate, and the page must agree with them.
        requests = model._state.reading.requests(texts)
        asked = [requests.texts[at] if at >= 0 else "" for at in requests.of_row.tolist()]
        matches = matcher.match(asked, top=_RANKS_IN_REPORT).to_polars()
        findings["matches"] = matches.with_columns(position=pl.col("text_id").cast(int) - 1)
    documents = {"documents": gaps.documents.to_polars()}
    topics = job.write(model, gaps.texts, gaps.topics, documents, kind="gaps", **findings)
    if not options.quiet:
        # A saved model may have topics that none of these texts is about.
        topics = topics.filter(pl.col("size") > 0)
        verdicts, placed = Counter(topics["verdict"]), int(topics["size"].sum())
        show_result(
            f"Of {count_of(len(topics), 'topic')}, {count_of(verdicts['gap'], 'gap')}, "
            f"{verdicts['partial']:,} partly covered and {verdicts['covered']:,} covered. "
            f"Unanswered: {topics['unanswered'].sum():,} of {count_of(placed, 'text')}.",
            topics[
                "topic", "name", "size", "unanswered", "coverage", "verdict", "missing"
            ].to_dicts(),
            len(topics),
        )

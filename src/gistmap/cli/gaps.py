"""gistmap gaps"""

from argparse import Namespace
from collections import Counter

import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.inputs import documents_of, model_of, output_of, settings_of
from gistmap.cli.topics import comparing_of, texts_of
from gistmap.feedback import count_of
from gistmap.pipeline.gaps import find_gaps
from gistmap.retrieval.calibration import ANSWERED


def run(options: Namespace) -> None:
    result = find_gaps(
        texts_of(options, "gaps", "documents"),
        documents_of(options),
        model=model_of(options) if options.model else None,
        n_topics=options.topics or "auto",
        codebook=options.codebook,
        keep_non_answers=options.keep_non_answers,
        since=options.since,
        llm_check=options.llm_check,
        llm_url=options.llm_url,
        llm_model=options.llm_model,
        **settings_of(options),
        **comparing_of(options),
    )
    output_of(options).write_result(result)
    gaps, coverage = result.gaps.to_polars(), result.texts.to_polars()["coverage"].drop_nulls()
    headline = (
        f"{count_of(gaps['gap'].count(), 'gap')}, asked about in "
        f"{count_of(int(gaps['texts'].sum()), 'text')}. "
        f"Unanswered in all: {(coverage < ANSWERED).sum():,} of {len(coverage):,}."
    )
    if options.since:
        changes = Counter(gaps["change"])
        headline += f" New: {changes['new']}. Still open: {changes['open']}."
        headline += f" Closed: {changes['closed']}."
    shown = pl.col("^(gap|title|texts|certainty|action|doc_id|missing|change|check)$")
    show_result(headline, gaps.select(shown).to_dicts())

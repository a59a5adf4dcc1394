"""gistmap gaps"""

from argparse import Namespace
from collections import Counter

import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.inputs import documents_of, model_of, settings_of, write
from gistmap.cli.topics import comparing_of, texts_of
from gistmap.feedback import count_of
from gistmap.jobs.gaps import find_gaps


def run(options: Namespace) -> None:
    result = find_gaps(
        texts_of(options, "documents"),
        documents_of(options),
        model=model_of(options) if options.model else None,
        n_topics=options.topics or "auto",
        codebook=options.codebook,
        keep_non_answers=options.keep_non_answers,
        llm_url=options.llm_url,
        llm_model=options.llm_model,
        **settings_of(options),
        **comparing_of(options),
    )
    write(result, options)
    # A saved model may have topics that none of these texts is about.
    topics = result.to_polars().filter(pl.col("size") > 0)
    verdicts, placed = Counter(topics["verdict"]), int(topics["size"].sum())
    show_result(
        f"Of {count_of(len(topics), 'topic')}, {count_of(verdicts['gap'], 'gap')}, "
        f"{verdicts['partial']:,} partly covered and {verdicts['covered']:,} covered. "
        f"Unanswered: {topics['unanswered'].sum():,} of {count_of(placed, 'text')}.",
        topics["topic", "name", "size", "unanswered", "coverage", "verdict", "missing"].to_dicts(),
    )

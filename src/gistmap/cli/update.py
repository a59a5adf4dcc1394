"""gistmap update"""

from argparse import Namespace

import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.inputs import model_of, output_of, settings_of
from gistmap.cli.topics import comparing_of, texts_of
from gistmap.feedback import count_of
from gistmap.pipeline.topics import find_topics


def run(options: Namespace) -> None:
    model, texts = model_of(options), texts_of(options, "changes")
    result = find_topics(
        texts, model=model, update=True, **settings_of(options), **comparing_of(options)
    )
    output_of(options).write_result(result)
    assert result.changes is not None
    count, change = result.changes["change"].count, pl.col("change")
    changed = result.changes.to_polars().filter(change != "steady")
    show_result(
        f"{count_of(count('new'), 'new topic')}. Of the old ones, {count('grew')} grew, "
        f"{count('shrank')} shrank and {count('steady')} held steady.",
        changed.sort(change != "new", -(pl.col("after") - pl.col("before")).abs()).to_dicts(),
    )

"""gistmap update"""

from argparse import Namespace

import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.inputs import model_from
from gistmap.cli.topic_job import TopicJob
from gistmap.feedback import count_of
from gistmap.topics.revise.updating import update


def run(options: Namespace) -> None:
    model = model_from(options)
    job = TopicJob(options, ["changes"])
    model = update(model, job.file.texts)
    changes = model.changes_.to_polars()
    job.write(model, model.texts_, extra_tables={"changes": changes})
    if not options.quiet:
        count = changes["change"].to_list().count
        changed = changes.filter(pl.col("change") != "steady").sort(
            pl.col("change") != "new", -(pl.col("after") - pl.col("before")).abs()
        )
        show_result(
            f"{count_of(count('new'), 'new topic')}. Of the old ones, {count('grew')} grew, "
            f"{count('shrank')} shrank and {count('steady')} held steady.",
            changed.to_dicts(),
            len(changed),
        )

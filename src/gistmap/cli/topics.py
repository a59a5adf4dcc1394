"""gistmap topics"""

from argparse import Namespace
from collections import Counter
from typing import Any

import gistmap
from gistmap.cli.inputs import refuse, topic_settings
from gistmap.cli.topic_job import TopicJob, named, show_topics
from gistmap.errors import InputError
from gistmap.files import TextFile
from gistmap.topics.model import DefaultModel


def run(options: Namespace) -> None:
    if options.method == "tsctm":
        refuse(options, ["codebook", "device"], "doesn't apply to --method tsctm")
        if options.encoder not in ("auto", "none") or options.quality == "best":
            raise InputError("--method tsctm uses no encoder. Leave --encoder and --quality out.")
        if options.topics == "auto":
            raise InputError("--method tsctm can't find the count. Give --topics a number.")
    else:
        refuse(options, ["schedule", "augment", "pair_by"], "needs --method tsctm")
    job = TopicJob(options)
    if options.method == "tsctm":
        model = _fit_published(options, job.file)
    else:
        model = DefaultModel(**topic_settings(options)).fit(job.file.texts)
    model = named(model, options)
    topics = job.write(model, model.texts_)
    if not options.quiet:
        show_topics(topics, Counter(model.texts_["status"]))


def _fit_published(options: Namespace, file: TextFile) -> Any:
    chosen = {"n_topics": options.topics, "schedule": options.schedule, "augment": options.augment}
    model = gistmap.TSCTM(
        **{name: value for name, value in chosen.items() if value},
        language=options.language,
        keep_non_answers=options.keep_non_answers,
        random_state=options.seed,
        n_jobs=options.threads,
    )
    return model.fit(file.texts, metadata=options.pair_by and file.column(options.pair_by))

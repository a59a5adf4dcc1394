"""gistmap edit"""

from argparse import Namespace
from collections import Counter

from gistmap.cli.inputs import model_from, refuse
from gistmap.cli.outputs import Output
from gistmap.cli.topic_job import TopicJob, check_naming, named, show_topics
from gistmap.errors import InputError
from gistmap.topics.revise.edit_file import read_edits
from gistmap.topics.revise.editing import edit


def run(options: Namespace) -> None:
    if not (options.edits or options.topics or options.llm_url or options.texts):
        raise InputError("There is nothing to change. Give a file of edits, or --topics N.")
    check_naming(options)
    model = model_from(options)
    edits = read_edits(options.edits, model.topics_["topic"]) if options.edits else {}
    model = edit(model, **edits, n_topics=options.topics)
    statuses = []
    if options.texts:
        job = TopicJob(options)
        model = named(model, options)
        labels = model.label(job.file.texts)
        topics, statuses = job.write(model, labels), labels["status"]
    else:
        refuse(options, ["time", "by", "period", "date_order"], "needs --texts")
        output = Output(options, ["topics"], folders=["model"], report=False)
        model = named(model, options)
        topics = model.topics_.to_polars()
        with output.folder() as folder:
            output.write_tables(folder, {"topics": topics})
            model.save(folder / "model")
    if not options.quiet:
        show_topics(topics, Counter(statuses))

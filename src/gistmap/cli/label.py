"""gistmap label"""

from argparse import Namespace

import polars as pl

from gistmap.cli.bulk import Bulk
from gistmap.cli.inputs import input_paths, model_from
from gistmap.cli.topic_job import show_topics
from gistmap.feedback import inform
from gistmap.files import check_output_file, output_folder, table_writer
from gistmap.files.output.writing import table_format
from gistmap.jobs.streams import label_chunks


def run(options: Namespace) -> None:
    model, texts = model_from(options), Bulk(options)
    format, inputs = table_format(options.out, options.format), input_paths(options)
    if texts.has_parts:
        with output_folder(options.out, texts.part_names(format), inputs=inputs) as folder:
            tally = texts.run_parts(label_chunks, model, options.model, folder, format)
    else:
        check_output_file(options.out, format, inputs=inputs, columns=["topic_name", "status"])
        with table_writer(options.out, format) as writer:
            tally = label_chunks(model, texts.chunks(), writer.write)
    inform(f"Wrote {options.out}")
    if not options.quiet:
        sizes = pl.Series([tally.winners[topic] for topic in model.topics_["topic"]])
        topics = model.topics_.to_polars().with_columns(
            size=sizes, share=sizes / max(1, sizes.sum())
        )
        show_topics(topics, tally.statuses)

"""gistmap teach"""

from argparse import Namespace
from dataclasses import replace

from gistmap.cli.console import show_result
from gistmap.cli.inputs import model_of, output_of, reading_of, settings_of
from gistmap.cli.topics import COMPARING, comparing_of, show_agreement, show_run, texts_of
from gistmap.cli.unused import refuse
from gistmap.io import TableOptions
from gistmap.pipeline.teach import teach_from
from gistmap.pipeline.topics import find_topics
from gistmap.topics.coding.agreement import agreement_table


def run(options: Namespace) -> None:
    output = output_of(options)
    if options.texts:
        texts = texts_of(options, "codes", "agreement", "review")
        # The options for reading a table belong to TEXTS, when a command has it.
        reading = TableOptions(column=options.column)
        model = teach_from(model_of(options), options.lessons, options.coded, reading)
        result = find_topics(texts, model=model, **settings_of(options), **comparing_of(options))
        output.write_result(result)
        show_run(result)
        return
    refuse(options, COMPARING, "needs --texts")
    output = replace(output, report=False)
    output.check(["topics", "agreement"], ["model"])
    model = teach_from(model_of(options), options.lessons, options.coded, reading_of(options))
    agreement = agreement_table(model.state)
    tables = {"topics": model.topics.to_polars(), "agreement": agreement.to_polars()}
    output.write(tables, model=model.state)
    show_agreement(agreement)
    show_result("The topics' sizes are from before these lessons. With --texts they are recounted.")

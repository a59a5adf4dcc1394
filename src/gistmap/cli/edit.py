"""gistmap edit"""

from argparse import Namespace
from collections import Counter
from dataclasses import replace

from gistmap.chat import Chat
from gistmap.cli.inputs import model_of, output_of, settings_of
from gistmap.cli.topics import COMPARING, comparing_of, show_run, show_topics, texts_of
from gistmap.cli.unused import refuse
from gistmap.errors import InputError
from gistmap.pipeline.topics import edited, find_topics
from gistmap.topics.naming.llm import with_llm_names


def run(options: Namespace) -> None:
    if not (options.edits or options.topics or options.llm_url or options.texts):
        raise InputError("There is nothing to change. Give a file of edits, or --topics N.")
    chat = Chat.if_asked(options.llm_url, options.llm_model)
    model = edited(model_of(options), options.edits, options.topics or "auto")
    if options.texts:
        result = find_topics(
            texts_of(options),
            model=model,
            llm_url=options.llm_url,
            llm_model=options.llm_model,
            **settings_of(options),
            **comparing_of(options),
        )
        output_of(options).write_result(result)
        show_run(result)
        return
    refuse(options, COMPARING, "needs --texts")
    output = replace(output_of(options), report=False)
    output.check(["topics"], ["model"])
    # A model doesn't keep its survey's question, so only the column's name can give it.
    model = with_llm_names(model, chat, options.column[0] if options.column else "")
    output.write({"topics": model.topics.to_polars()}, model=model.state)
    show_topics(model.topics.to_polars(), Counter())

"""gistmap label and update, and teach and edit on a saved model."""

from dataclasses import replace

import numpy as np

from gistmap.chat import Chat
from gistmap.cli.console import show_result
from gistmap.cli.flags import Flags, note_fixed, options_of, refuse
from gistmap.cli.summary import show_findings, show_table
from gistmap.feedback import InputError, count_of
from gistmap.io import check_fits, read_texts
from gistmap.loading import open_model, save_fitted
from gistmap.options import Options
from gistmap.pipeline.output import fill, staging
from gistmap.project import Project, reviews
from gistmap.project.running import Request, revised
from gistmap.rows import Rows
from gistmap.topics.coding.review import agreement_table
from gistmap.topics.coding.teaching import read_names
from gistmap.topics.fit.codebook import read_codebook
from gistmap.topics.naming.llm import with_llm_names
from gistmap.topics.revise.replay import teach_more
from gistmap.topics.state import State, topic_shares, topic_table


def label(flags: Flags) -> None:
    from gistmap.pipeline.streams import TextStream, stream_labels

    options = options_of(flags)
    model = model_of(flags, options)
    texts = TextStream(flags["texts"], options.reading, flags.get("scheduler"))
    tally = stream_labels(texts, model, flags["out"], flags.get("format"), options)
    sizes = np.array([tally.winners[topic.id] for topic in model.topics])
    table = topic_table(model).with_columns(mentions=sizes, share=topic_shares(model, sizes))
    statuses = ", ".join(f"{count:,} {status}" for status, count in tally.statuses.most_common())
    show_table(f"Labelled {count_of(tally.statuses.total(), 'text')}: {statuses}.", "topics", table)


def update(flags: Flags) -> None:
    options = options_of(flags)
    request = request_of(flags, options)._replace(model=model_of(flags, options), update=True)
    show_findings(Project.start(flags["out"], request).findings())


def teach_model(flags: Flags, coded: list[str], reading: Flags) -> None:
    model = model_of(flags, options_of(flags))
    found = reviews.read_decided(flags["file"], coded or ["text_id", "codes"], reading)
    table = reviews.coded_table(found, coded, reading.get("column") or (), flags.get("id"))
    if table.texts is None:
        raise InputError(f"{found.name} has no texts, and a saved model knows no ids. Add them.")
    if "confirm" not in flags and reviews.are_guesses(table, model):
        raise reviews.refuse_untouched(found.name)
    names = read_names(model.topics, table.cells)
    _write(teach_more(model, table.texts, names, table.ids, table.is_review), flags)


def edit_model(flags: Flags, options: Options) -> None:
    model = revised(model_of(flags, options), flags["edits"], options)
    if "texts" not in flags and (chat := Chat.if_asked(options.llm_url, options.llm_model)):
        # A model doesn't keep its survey's question, so only the column's name can give it.
        model = with_llm_names(model, chat, flags.get("column", [""])[0])
    _write(model, flags)


def request_of(flags: Flags, options: Options) -> Request:
    if "codebook" in flags:
        options = replace(options, codebook=[e._asdict() for e in read_codebook(flags["codebook"])])
    file = read_texts(flags["texts"], **options.reading)
    check_fits(file.frame, options.format)
    return Request(Rows.of(file), options)


def model_of(flags: Flags, options: Options) -> State:
    model = open_model(flags["model"], options)
    note_fixed(options, model.language, model.seed, "model")
    return model


def _write(model: State, flags: Flags) -> None:
    """With texts the folder becomes a project. Without, it gets the model and its own tables."""
    options = options_of(flags)
    if "texts" in flags:
        request = request_of(flags, options)._replace(model=model)
        show_findings(Project.start(flags["out"], request).findings())
        return
    refuse(flags, "time by period date_order score scale nps weight tone slides", "needs --texts")
    tables, options = {"topics": topic_table(model)}, replace(options, report=False)
    tables |= {"agreement": agreement_table(model).to_polars()} if "file" in flags else {}
    with staging(flags["out"], options, tables, ["model"]) as staged:
        fill(staged, tables, [], options)
        save_fitted(model, staged / "model")
    if "file" in flags:
        said = "Agreement on coded rows, each held out in turn. --texts counts the topics afresh."
        show_result(said, tables["agreement"].drop("note").to_dicts())
    else:
        said = f"The model has {count_of(len(model.topics), 'topic')}."
        show_table(said, "topics", tables["topics"])

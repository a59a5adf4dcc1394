"""gistmap topics, teach, edit, history, label and update"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from gistmap.chat import Chat
from gistmap.cli.console import show_result
from gistmap.cli.flags import Flags, asked_options, note_fixed, options_of, refuse
from gistmap.cli.summary import show_agreement, show_changes, show_findings, show_topics
from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.io import check_fits, read_texts
from gistmap.io.store import is_saved
from gistmap.loading import open_model, save_fitted
from gistmap.options import Options
from gistmap.pipeline.labels import stream_labels
from gistmap.pipeline.output import fill, staging
from gistmap.pipeline.streams import TextStream
from gistmap.project import Project, is_project, open_project, reviews
from gistmap.project.running import Request, revised
from gistmap.rows import Rows
from gistmap.topics.coding.agreement import agreement_table
from gistmap.topics.coding.teaching import read_names
from gistmap.topics.fit.codebook import read_codebook
from gistmap.topics.naming.llm import with_llm_names
from gistmap.topics.revise.replay import teach_more
from gistmap.topics.state import State
from gistmap.topics.tables import topic_shares, topic_table

_COMPARING = "time by period date_order score scale nps weight tone slides"


def topics(flags: Flags) -> None:
    options = options_of(flags)
    if flags.get("method") == "tsctm":
        options = replace(options, n_topics="auto", tsctm=_tsctm(flags, options))
    else:
        refuse(flags, "schedule augment pair_by", "needs --method tsctm")
    project = Project.start(flags["out"], request_of(flags, options), flags.get("fresh", False))
    show_findings(project.findings())


def teach(flags: Flags) -> None:
    coded, confirm = flags.pop("coded", ()), flags.get("confirm", False)
    # The options for reading a table belong to TEXTS, when a command has it.
    reading = options_of(flags).reading
    reading = {"column": reading.get("column")} if "texts" in flags else reading
    if project := _project_of(flags):
        project.teach(flags["file"], coded=coded, confirm=confirm, **reading)
        _show(project, flags)
        return
    options = options_of(flags)
    model = model_of(flags, options)
    found = reviews.read_decided(flags["file"], coded or ["text_id", "codes"], reading)
    table = reviews.coded_table(found, coded, reading.get("column") or (), flags.get("id"))
    if table.texts is None:
        raise InputError(f"{found.name} has no texts, and a saved model knows no ids. Add them.")
    if not confirm and reviews.are_guesses(table, model):
        raise reviews.refuse_untouched(found.name)
    names = read_names(model.topics, table.cells)
    _write_model(teach_more(model, table.texts, names, table.ids, table.is_review), flags, options)


def edit(flags: Flags) -> None:
    if not any(map(flags.get, ("edits", "n_topics", "llm_url", "texts"))):
        raise InputError("There is nothing to change. Give a file of edits, or --topics N.")
    options = options_of(flags)
    chat = Chat.if_asked(options.llm_url, options.llm_model)
    count = flags.pop("n_topics", None)
    if project := _project_of(flags):
        project.edit(flags["edits"], n_topics=count)
        project.ask(options)
        _show(project, flags)
        return
    model = revised(model_of(flags, options), flags["edits"], options)
    if chat and "texts" not in flags:
        # A model doesn't keep its survey's question, so only the column's name can give it.
        model = with_llm_names(model, chat, flags.get("column", [""])[0])
    _write_model(model, flags, options_of(flags))


def history(flags: Flags) -> None:
    project = open_project(flags["dir"])
    if "undo" in flags:
        project.undo(*flags["undo"])
        project.refresh()
    batches = project.history()
    rows = [
        {"entry": each.number, "time": each.time, "source": each.source, "what": each.summary}
        for each in reversed(batches)
    ]
    show_result(f"{count_of(len(batches), 'change')} to {flags['dir']}, the newest first.", rows)


def label(flags: Flags) -> None:
    options = options_of(flags)
    model = model_of(flags, options)
    texts = TextStream(flags["texts"], options.reading, flags.get("scheduler"))
    tally = stream_labels(texts, model, flags["out"], flags.get("format"), options)
    sizes = np.array([tally.winners[topic.id] for topic in model.topics])
    table = topic_table(model).with_columns(size=sizes, share=topic_shares(model, sizes))
    show_topics(table, tally.statuses)


def update(flags: Flags) -> None:
    options = options_of(flags)
    request = request_of(flags, options)._replace(model=model_of(flags, options), update=True)
    show_changes(Project.start(flags["out"], request).findings()[0].tables["changes"])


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


def _project_of(flags: Flags) -> Project | None:
    """The project to change in place, or None for a saved model that is written elsewhere."""
    path = Path(flags["model"]).expanduser().resolve()
    out = flags["out"].expanduser().resolve() if "out" in flags else None
    folder = path.parent if path.name == "model" and is_saved(path) else path
    if out not in (None, folder, path) or (out == folder != path and not is_project(folder)):
        return None
    if is_saved(folder):
        raise InputError(f"{flags['model']} is a saved model. Name another folder with --out.")
    return open_project(folder, **asked_options(flags))


def _show(project: Project, flags: Flags) -> None:
    if "texts" in flags:
        project.add(flags["texts"], options_of(flags, project.options))
    if project.job == "gaps":
        from gistmap.cli.gaps import show_gaps

        show_gaps(project.findings()[0])
    else:
        show_findings(project.findings())


def _write_model(model: State, flags: Flags, options: Options) -> None:
    """With texts the folder becomes a project. Without, it gets the model and its own tables."""
    if "texts" in flags:
        request = request_of(flags, options)._replace(model=model)
        show_findings(Project.start(flags["out"], request).findings())
        return
    refuse(flags, _COMPARING, "needs --texts")
    tables, options = {"topics": topic_table(model)}, replace(options, report=False)
    tables |= {"agreement": agreement_table(model).to_polars()} if "file" in flags else {}
    with staging(flags["out"], options, tables, ["model"]) as staged:
        fill(staged, tables, [], options)
        save_fitted(model, staged / "model")
    if "file" in flags:
        show_agreement(tables["agreement"])
        show_result("The topics' sizes are from before these lessons. --texts counts them afresh.")
    else:
        show_topics(tables["topics"], Counter())


def _tsctm(flags: Flags, options: Options) -> dict[str, object]:
    refuse(flags, "codebook coded device", "doesn't apply to --method tsctm")
    if options.encoder not in ("auto", "none"):
        raise InputError("--method tsctm uses no encoder. Leave --encoder and --quality out.")
    if flags.get("n_topics") == "auto":
        raise InputError("--method tsctm can't find the count. Give --topics a number.")
    names = "n_topics schedule augment language keep_non_answers random_state n_jobs"
    return {name: flags[name] for name in names.split() if name in flags}

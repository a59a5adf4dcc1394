"""The commands on a project, or on a saved model alone."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gistmap.chat import Chat
from gistmap.cli.console import show_result
from gistmap.cli.flags import Flags, asked_options, note_fixed, options_of, refuse
from gistmap.cli.summary import show_findings, show_table
from gistmap.feedback import InputError, count_of, missing_extra
from gistmap.io import check_fits, read_texts
from gistmap.io.store import is_saved
from gistmap.loading import open_model, save_fitted
from gistmap.options import Options
from gistmap.pipeline.output import fill, staging
from gistmap.project import Project, is_project, open_project, reviews
from gistmap.project.project import remembering
from gistmap.project.running import Request, revised
from gistmap.rows import Rows
from gistmap.topics.coding.review import agreement_table
from gistmap.topics.coding.teaching import read_names
from gistmap.topics.fit.codebook import read_codebook
from gistmap.topics.naming.describing import with_llm_names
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


def open(flags: Flags) -> None:
    from gistmap.app.server import serve

    serve(flags["dir"], flags["port"], opens_browser=not flags["no_browser"])


def gaps(flags: Flags) -> None:
    from gistmap.cli.matching import documents_of

    options = remembering(options_of(flags), flags["docs"])
    request = request_of(flags, options)._replace(documents=documents_of(flags, options))
    if "model" in flags:
        flags["topics"] = options.n_topics
        refuse(flags, "topics codebook keep_non_answers", "doesn't go with --model")
        request = request._replace(model=model_of(flags, options))
    project = Project.start(flags["out"], request, "fresh" in flags, flags.get("since"))
    show_findings(project.findings())


def topics(flags: Flags) -> None:
    options = options_of(flags)
    if flags.get("method") == "tsctm":
        options = replace(options, n_topics="auto", tsctm=_tsctm(flags, options))
    else:
        refuse(flags, "schedule augment pair_by", "needs --method tsctm")
    project = Project.start(flags["out"], request_of(flags, options), "fresh" in flags)
    show_findings(project.findings())


def teach(flags: Flags) -> None:
    coded, reading = flags.pop("coded", []), dict(options_of(flags).reading)
    # The options for reading a table belong to TEXTS, when a command has it.
    reading = {"column": reading.get("column")} if "texts" in flags else reading
    if project := _project_of(flags):
        project.teach(flags["file"], coded=coded, confirm="confirm" in flags, **reading)
        _show(project, flags)
    else:
        teach_model(flags, coded, reading)


def edit(flags: Flags) -> None:
    if not any(map(flags.get, ("edits", "n_topics", "llm_url", "texts"))):
        raise InputError("There is nothing to change. Give a file of edits, or --topics N.")
    options, count = options_of(flags), flags.pop("n_topics", None)
    if project := _project_of(flags):
        project.edit(flags["edits"], n_topics=count)
        project.ask(options)
        _show(project, flags)
    else:
        edit_model(flags, options)


def history(flags: Flags) -> None:
    project = open_project(flags["dir"])
    if "undo" in flags:
        project.undo(*flags["undo"])
        project.refresh()
    rows = [
        {"entry": each.number, "time": each.time, "source": each.source, "what": each.summary}
        for each in reversed(project.history())
    ]
    show_result(f"{count_of(len(rows), 'change')} to {flags['dir']}, the newest first.", rows)


def mcp(flags: Flags) -> None:
    if not find_spec("mcp"):
        raise missing_extra("mcp", "`gistmap mcp`")
    from gistmap.mcp import server

    server(open_project(flags["dir"])).run("stdio")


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
    show_findings(project.findings())


def _tsctm(flags: Flags, options: Options) -> dict[str, object]:
    refuse(flags, "codebook coded device", "doesn't apply to --method tsctm")
    if options.encoder not in ("auto", "none"):
        raise InputError("--method tsctm uses no encoder. Leave --encoder and --quality out.")
    if flags.get("n_topics") == "auto":
        raise InputError("--method tsctm can't find the count. Give --topics a number.")
    names = "n_topics schedule augment language keep_non_answers random_state n_jobs"
    return {name: flags[name] for name in names.split() if name in flags}

"""The commands on a project: open, gaps, topics, teach, edit, history and mcp."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from gistmap.cli.console import show_result
from gistmap.cli.flags import Flags, asked_options, options_of, refuse
from gistmap.cli.models import edit_model, model_of, request_of, teach_model
from gistmap.cli.summary import show_findings
from gistmap.feedback import InputError, count_of, missing_extra
from gistmap.io.store import is_saved
from gistmap.options import Options
from gistmap.project import Project, is_project, open_project
from gistmap.project.folder import remembering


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

"""gistmap gaps and mcp"""

from collections import Counter
from importlib.util import find_spec

import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.flags import Flags, options_of, refuse
from gistmap.cli.matching import documents_of
from gistmap.cli.topics import model_of, request_of
from gistmap.errors import missing_extra
from gistmap.feedback import count_of
from gistmap.project import Project, open_project
from gistmap.project.folder import remembering
from gistmap.report import Findings


def gaps(flags: Flags) -> None:
    options = remembering(options_of(flags), flags["docs"])
    request = request_of(flags, options)._replace(documents=documents_of(flags, options))
    if "model" in flags:
        flags["topics"] = flags.get("n_topics", "auto")
        refuse(flags, "topics codebook keep_non_answers", "doesn't go with --model")
        request = request._replace(model=model_of(flags, options))
    project = Project.start(flags["out"], request, flags.get("fresh", False), flags.get("since"))
    show_gaps(project.findings()[0])


def show_gaps(found: Findings) -> None:
    assert found.backlog is not None
    gaps, share = found.tables["gaps"], found.backlog.share
    checks = Counter(gaps.drop_nulls("action")["check"])
    headline = (
        f"{count_of(checks['confirmed'], 'confirmed gap')}, and "
        f"{count_of(checks['unchecked'], 'candidate')} to check in review.csv."
    )
    if share:
        headline += f" Unanswered: {share.share:.0%} of tickets ({share.low:.0%} to "
        headline += f"{share.high:.0%}, from {share.checks} random checks)."
    if "change" in gaps.columns:
        changes = Counter(gaps["change"])
        headline += f" New: {changes['new']}. Still open: {changes['open']}."
        headline += f" Closed: {changes['closed']}."
    shown = pl.col("^(gap|id|title|people|certainty|check|action|doc_id|change)$")
    show_result(headline, gaps.select(shown).to_dicts())


def mcp(flags: Flags) -> None:
    if not find_spec("mcp"):
        raise missing_extra("mcp", "`gistmap mcp`")
    from gistmap.mcp import server

    server(open_project(flags["dir"])).run("stdio")

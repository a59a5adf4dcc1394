"""gistmap gaps"""

import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.flags import Flags, options_of, refuse
from gistmap.cli.matching import documents_of
from gistmap.cli.topics import model_of, request_of
from gistmap.feedback import count_of
from gistmap.project import Project
from gistmap.project.project import remembering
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
    gaps = found.tables["gaps"]
    headline = (
        f"{count_of(gaps['gap'].count(), 'gap')}, asked about in "
        f"{count_of(int(gaps['texts'].sum()), 'text')}."
    )
    shown = pl.col("^(gap|title|texts|certainty|action|doc_id|missing|change|check)$")
    show_result(headline, gaps.select(shown).to_dicts())

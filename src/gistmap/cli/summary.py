"""The short result that a command prints: the report's own summary, and its main table."""

from collections.abc import Sequence

import polars as pl

from gistmap.cli.console import show_result
from gistmap.report import Findings
from gistmap.report.summary import Sentence, summarise

# The table to show is the first of these that a run has, with those of the columns that it has.
_SHOWN = {
    "gaps": "gap id title people check action doc_id change",
    "changes": "topic name before after change",
    "topics": "topic name mentions share low high words",
    "documents": "doc_id texts",
}


def show_findings(findings: Sequence[Findings]) -> None:
    for at, found in enumerate(findings):
        if len(findings) > 1:
            show_result("\n" * bool(at) + found.wording)
        summary = summarise(found)
        figures = "; ".join(" ".join(figure) for figure in summary.figures)
        lines = [f"{summary.headline}.", *[f"{figures}."] * bool(figures)]
        lines += map(_plain, summary.sentences)
        name = next(filter(found.tables.__contains__, _SHOWN))
        show_table("\n".join(lines), name, found.tables[name])
        notes = [" ".join(map(_plain, sentences)) for _, sentences in summary.notes]
        show_result("\n".join(["", *notes]))


def show_table(headline: str, name: str, table: pl.DataFrame) -> None:
    if name == "topics":
        table = table.filter(excluded=False).sort("share", descending=True, maintain_order=True)
    elif name == "changes":
        table = table.sort(pl.col("change") != "new", -(pl.col("after") - pl.col("before")).abs())
    shown = [column for column in _SHOWN[name].split() if column in table.columns]
    show_result(headline, table[shown].to_dicts())


def _plain(sentence: Sentence) -> str:
    return "".join(part if isinstance(part, str) else f"“{part.name}”" for part in sentence)

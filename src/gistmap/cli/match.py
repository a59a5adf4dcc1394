"""gistmap match"""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from gistmap.cli.bulk import Bulk, Work
from gistmap.cli.console import show_result
from gistmap.cli.inputs import matcher_from
from gistmap.cli.outputs import Output
from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.files import check_fits, table_writer
from gistmap.gaps.documents import document_table
from gistmap.jobs.streams import Tally, match_chunks
from gistmap.text.boilerplate import request_of


def run(options: Namespace) -> None:
    texts = Bulk(options)
    if texts.has_parts:
        output = Output(options, ["documents"], folders=["matches"])
    else:
        output = Output(options, ["matches", "documents"])
    texts.first.ids  # noqa: B018 (repeated ids are refused before the documents are encoded)
    matcher = matcher_from(options, texts.first.texts)
    settings = {"top": options.top}
    if options.concepts:
        if type(matcher).__name__ == "CGNet":
            raise InputError("--concepts is for the default method. Leave it out.")
        settings["concepts"] = True
    with output.folder() as folder:
        work = partial(match_chunks, **settings)
        tally, tables = _write_matches(work, matcher, texts, options.docs, folder, output.format)
        documents = document_table(matcher, tally.winners)
        output.write_tables(folder, tables | {"documents": documents})
        assert tally.sample is not None
        best = tally.sample.filter(rank=1)
        output.write_report(
            folder,
            kind="match",
            source=Path(options.texts).name if texts.has_parts else texts.first.name,
            total=tally.statuses.total(),
            documents=documents,
            matches=tally.sample.with_columns(position=pl.col("row").rank("dense") - 1),
            **matcher_findings(matcher, best["text"].to_list()),
        )
    if not options.quiet:
        verdicts = tally.statuses
        show_result(
            f"Of {count_of(verdicts.total(), 'text')}, {verdicts['strong']:,} have a strong match, "
            f"{verdicts['weak']:,} a weak one and {verdicts['none']:,} none.",
            best["text_id", "text", "doc_id", "verdict", "evidence"].head(8).to_dicts(),
            verdicts.total(),
        )


def matcher_findings(matcher: Any, texts: list[str]) -> dict[str, Any]:
    """What the report needs to show texts that have no topics."""
    encoder = getattr(matcher, "_encoder", None)
    # These are the texts as the matcher encoded them, so their vectors are in the cache.
    vectors = encoder and (lambda rows: encoder.encode([request_of(texts[row]) for row in rows]))
    return {"texts": texts, "language": matcher.language_, "vectors": vectors}


def _write_matches(
    work: Work, matcher: Any, texts: Bulk, docs: str, folder: Path, format: str
) -> tuple[Tally, dict[str, pl.DataFrame]]:
    """Stream the matches to disk. For a workbook, return them, to go in with its other sheets."""
    if texts.has_parts:
        return texts.run_parts(work, matcher, docs, folder / "matches", format), {}
    if format != "xlsx":
        with table_writer(folder / f"matches.{format}") as writer:
            return work(matcher, texts.chunks(), writer.write), {}
    held: list[pl.DataFrame] = []

    def hold(matches: pl.DataFrame) -> None:
        held.append(matches)
        check_fits(pl.concat(held), format)

    return work(matcher, texts.chunks(), hold), {"matches": pl.concat(held)}

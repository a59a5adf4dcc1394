"""gistmap assign"""

import re
from argparse import Namespace
from collections import Counter

import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.inputs import matcher_from, texts_from
from gistmap.cli.match import matcher_findings
from gistmap.cli.outputs import Output
from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.files import read_capacities, read_conflicts
from gistmap.gaps.documents import document_table
from gistmap.matching.assignment import assign, check_assignment


def run(options: Namespace) -> None:
    output = Output(options, ["assignments", "documents"])
    file = texts_from(options)
    limits = {
        "text_ids": file.ids,
        "per_text": options.per_text,
        "capacity": _capacity(options.capacity),
        "min_load": options.min_load,
        "conflicts": read_conflicts(options.conflicts) if options.conflicts else (),
    }
    matcher = matcher_from(options, file.texts, lambda ids: check_assignment(doc_ids=ids, **limits))
    pairs = assign(matcher.score(file.texts), doc_ids=matcher.doc_ids_, **limits).to_polars()
    documents = document_table(matcher, Counter(pairs["doc_id"]))
    with output.folder() as folder:
        output.write_tables(folder, {"assignments": pairs, "documents": documents})
        if output.has_report:
            positions = {name: position for position, name in enumerate(matcher.doc_ids_)}
            chosen = pairs["doc_id"].replace_strict(positions).to_numpy().reshape(len(file.ids), -1)
            matches = matcher._match_pairs(file.texts, chosen).to_polars()
            output.write_report(
                folder,
                kind="assign",
                source=file.name,
                documents=documents,
                matches=matches.with_columns(position=pl.int_range(pl.len()) // options.per_text),
                **matcher_findings(matcher, file.texts),
            )
    if not options.quiet:
        loads = documents["texts"].to_list()
        show_result(
            f"Gave each of {count_of(len(file.ids), 'text')} "
            f"{count_of(options.per_text, 'document')}, for a mean score of "
            f"{pairs['score'].to_numpy().mean():.3f}. Loads run from {min(loads)} to {max(loads)}.",
            documents["doc_id", "texts"].to_dicts(),
            len(documents),
        )


def _capacity(option: str) -> int | dict[str, int]:
    if option.isdecimal():
        return int(option)
    if re.fullmatch(r"[-+.,\d]*", option):
        raise InputError(
            f"--capacity takes a whole number of 0 or more, or a file, not {option!r}."
        )
    return read_capacities(option)

"""gistmap assign"""

import re
from argparse import Namespace
from statistics import fmean

from gistmap.cli.console import show_result
from gistmap.cli.inputs import documents_of, output_of, reading_of, settings_of
from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.io import read_texts
from gistmap.pipeline.assignments import find_assignments


def run(options: Namespace) -> None:
    capacity = options.capacity
    if not capacity.isdecimal() and re.fullmatch(r"[-+.,\d]*", capacity):
        raise InputError(
            f"--capacity takes a whole number of 0 or more, or a file, not {capacity!r}."
        )
    output_of(options).check(["assignments", "documents"])
    texts = read_texts(options.texts, **reading_of(options))
    result = find_assignments(
        texts,
        documents_of(options),
        options.per_text,
        int(capacity) if capacity.isdecimal() else capacity,
        min_load=options.min_load,
        conflicts=options.conflicts or (),
        **settings_of(options),
    )
    output_of(options).write_result(result)
    loads = result.documents["texts"]
    pairs = result.to_polars()
    unmatched = len(texts.ids) - pairs.filter(pairs["verdict"] != "none")["text_id"].n_unique()
    doubt = f"\nCheck by hand the {count_of(unmatched, 'text')} whose verdicts are all `none`."
    show_result(
        f"Gave each of {count_of(len(texts.ids), 'text')} {count_of(options.per_text, 'document')}"
        f", for a mean score of {fmean(result.assignments['score']):.3f}. "
        f"Loads run from {min(loads)} to {max(loads)}.{doubt if unmatched else ''}",
        result.documents.to_polars()["doc_id", "texts"].to_dicts(),
    )

"""gistmap index, match and assign"""

import re
from pathlib import Path

from gistmap.cli.console import show_result
from gistmap.cli.flags import FOR_DOCUMENTS, Flags, note_fixed, options_of, refuse
from gistmap.cli.summary import show_findings
from gistmap.feedback import InputError, count_of
from gistmap.io import Document, check_output_folder, read_texts
from gistmap.io.store import SAVED_FILES
from gistmap.loading import save_fitted
from gistmap.options import Options
from gistmap.pipeline.matches import (
    Limits,
    assignment_findings,
    documents_at,
    index_of,
    stream_matches,
)
from gistmap.pipeline.output import check_output, write_findings
from gistmap.pipeline.streams import TextStream
from gistmap.retrieval.index import Index
from gistmap.rows import Rows

_TABLE_FLAGS = {"--sheet", "--encoding", "--separator", "--header"}


def index(flags: Flags) -> None:
    docs, out, options = flags["docs"], flags["out"], options_of(flags)
    # The folder would pass for an index from then on, and changes to its documents go unseen.
    if Path(docs).expanduser().resolve() == out.expanduser().resolve():
        raise InputError(f"--out is DOCS itself ({docs}). Give the index its own folder.")
    check_output_folder(out, SAVED_FILES)
    built = index_of(documents_of(flags, options), None, options, flags.get("method", "default"))
    save_fitted(built, out, options.inputs)
    show_result(
        f"Indexed {count_of(len(built.corpus), 'document')}. "
        f"Give {out} as DOCS to match, assign or gaps."
    )


def match(flags: Flags) -> None:
    options = options_of(flags)
    texts = TextStream(flags["texts"], options.reading, flags.get("scheduler"))
    asked = {name: flags[name] for name in ("top", "concepts", "method") if name in flags}
    tally = stream_matches(texts, documents_of(flags, options), flags["out"], options, **asked)
    assert tally.sample is not None
    verdicts, best = tally.statuses, tally.sample.filter(rank=1).head(8)
    show_result(
        f"Of {count_of(verdicts.total(), 'text')}, {verdicts['strong']:,} have a strong match, "
        f"{verdicts['weak']:,} a weak one and {verdicts['none']:,} none.",
        best["text_id", "text", "doc_id", "verdict", "evidence"].to_dicts(),
        verdicts.total(),
    )


def assign(flags: Flags) -> None:
    capacity, per_text, options = flags["capacity"], flags["per_text"], options_of(flags)
    if not capacity.isdecimal() and re.fullmatch(r"[-+.,\d]*", capacity):
        raise InputError(
            f"--capacity takes a whole number of 0 or more, or a file, not {capacity!r}."
        )
    check_output(flags["out"], options, ["assignments", "documents"])
    rows = Rows.of(read_texts(flags["texts"], **options.reading))
    capacity = int(capacity) if capacity.isdecimal() else capacity
    limits = Limits(per_text, capacity, flags.get("min_load", 0), flags.get("conflicts", ()))
    findings = assignment_findings(rows, documents_of(flags, options), limits, options)
    write_findings(flags["out"], [findings], options)
    show_findings([findings])


def documents_of(flags: Flags, options: Options) -> list[Document] | Index:
    try:
        found = documents_at(flags["docs"], options)
    except InputError as error:
        if "texts" in flags and error.flags & _TABLE_FLAGS:
            raise InputError(
                f"{error} Here such options apply to TEXTS only: give them to "
                "`gistmap index DOCS`, and use that index as DOCS."
            ) from error
        raise
    if isinstance(found, Index):
        refuse(flags, " ".join(FOR_DOCUMENTS), "doesn't apply to a saved index")
        note_fixed(options, found.language, found.seed, "index")
    return found

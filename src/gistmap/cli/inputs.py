"""Turn the shared flags into a job's arguments."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from gistmap.cli.unused import refuse
from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.io import Document, TableOptions, read_documents
from gistmap.io.store import is_saved
from gistmap.loading import open_saved
from gistmap.pipeline.result import Output
from gistmap.retrieval.index import Index
from gistmap.settings import Settings, SettingsArguments

if TYPE_CHECKING:
    from gistmap.topics.fitted import Fit

_TABLE_FLAGS = {"--sheet", "--encoding", "--separator", "--header"}
_PATHS = ("texts", "docs", "lessons", "model", "edits", "codebook", "conflicts", "capacity")


def output_of(options: Namespace) -> Output:
    inputs = [path for name in _PATHS if (path := vars(options).get(name))]
    return Output(options.out, options.format or "csv", not options.no_report, inputs)


def reading_of(options: Namespace) -> TableOptions:
    return TableOptions(
        column=options.column,
        id=options.id,
        sheet=options.sheet,
        encoding=options.encoding,
        separator=options.separator,
        header=options.header,
    )


def settings_of(options: Namespace) -> SettingsArguments:
    if options.quality == "best":
        refuse(options, "encoder", "and --quality best both choose the encoder")
    return SettingsArguments(
        encoder="best" if options.quality == "best" else options.encoder,
        language=options.language,
        random_state=options.seed,
        n_jobs=options.threads,
        cache=not options.no_cache,
        device=options.device,
    )


def model_of(options: Namespace) -> "Fit":
    quality = "exact" if options.quality in ("exact", "best") else "fast"
    model = open_saved(options.model, Settings(**settings_of(options), quality=quality))
    if isinstance(model, Index):
        raise InputError(
            f"{options.model} is an index of documents. Give the model/ folder of `gistmap topics`."
        )
    _note_fixed(options, model.state.language, model.state.seed, "model")
    return model


def documents_of(options: Namespace) -> list[Document] | Index:
    if is_saved(options.docs):
        refuse(
            options, "by_folder doc_column doc_id include exclude", "doesn't apply to a saved index"
        )
        index = open_saved(options.docs, Settings(**settings_of(options)))
        if not isinstance(index, Index):
            raise InputError(f"{options.docs} is a topic model. Give documents, or their index.")
        _note_fixed(options, index.language, index.seed, "index")
        return index
    # The options for reading a table belong to TEXTS, when a command has both.
    reading = TableOptions() if "texts" in options else reading_of(options)
    reading["column"] = options.doc_column or reading.get("column")
    reading["id"] = options.doc_id or reading.get("id")
    try:
        return read_documents(
            Path(options.docs),
            by_folder=options.by_folder,
            include=options.include,
            exclude=options.exclude,
            **reading,
        )
    except InputError as error:
        if "texts" in options and error.flags & _TABLE_FLAGS:
            raise InputError(
                f"{error} Here such options apply to TEXTS only: give them to "
                "`gistmap index DOCS`, and use that index as DOCS."
            ) from error
        raise


def _note_fixed(options: Namespace, language: str, seed: int, what: str) -> None:
    if options.language not in ("auto", language):
        warn(f"The saved {what} fixes the language as {language!r}, so --language has no effect.")
    if options.seed not in (0, seed):
        warn(f"The saved {what} fixes the seed as {seed}, so --seed has no effect.")

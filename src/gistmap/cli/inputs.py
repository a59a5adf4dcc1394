"""Turn the shared options into texts, models and matchers."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gistmap
from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.files import TextFile, read_documents, read_table, read_texts
from gistmap.files.store import is_saved
from gistmap.loading import restore


def table_options(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("sheet", "encoding", "separator", "header")}


def text_options(options: Namespace) -> dict[str, Any]:
    return {"column": options.column, "id": options.id, **table_options(options)}


def texts_from(options: Namespace) -> TextFile:
    return read_texts(options.texts, **text_options(options))


def input_paths(options: Namespace) -> list[str | None]:
    """Everything that the command reads, which its output must not destroy."""
    names = ("texts", "docs", "model", "edits", "codebook", "conflicts", "capacity")
    return [getattr(options, name, None) for name in names]


def run_settings(options: Namespace) -> dict[str, Any]:
    """The settings of `gistmap.load`."""
    if options.quality == "best":
        refuse(options, ["encoder"], "and --quality best both choose the encoder")
    return {
        "encoder": "best" if options.quality == "best" else options.encoder,
        "n_jobs": options.threads,
        "cache": not options.no_cache,
        "device": options.device,
    }


def fit_settings(options: Namespace) -> dict[str, Any]:
    return run_settings(options) | {"language": options.language, "random_state": options.seed}


def topic_settings(options: Namespace) -> dict[str, Any]:
    codebook = None
    if options.codebook:
        table = read_table(options.codebook, columns=("name", "description", "examples"))
        names = [name for name in ("name", "description", "examples") if table.has(name)]
        if "name" not in names:
            raise InputError(f"The codebook {table.name} needs a column called `name`.")
        rows = zip(*map(table.column, names), strict=True)
        codebook = [dict(zip(names, row, strict=True)) for row in rows if any(row)]
    own = {"n_topics": options.topics or "auto", "keep_non_answers": options.keep_non_answers}
    return fit_settings(options) | own | {"codebook": codebook}


def refuse(options: Namespace, names: Sequence[str], reason: str) -> None:
    """Refuse options that would have no effect, rather than ignore them."""
    for name in names:
        if getattr(options, name) not in (None, False, "auto", "cpu"):
            raise InputError(f"--{name.replace('_', '-')} {reason}. Leave it out.")


def model_from(options: Namespace) -> Any:
    from gistmap.topics.model import DefaultModel

    model = restore(options.model, {"TopicModel": DefaultModel}, **run_settings(options))
    if not hasattr(model, "topics_"):
        raise InputError(
            f"{options.model} is an index of documents. Give the model/ folder of `gistmap topics`."
        )
    _note_fixed(options, model._state.reading.language, model.random_state, "model")
    return model


def matcher_from(
    options: Namespace,
    texts: Sequence[str] | None,
    check_ids: Callable[[list[str]], object] = len,
) -> Any:
    """Open the saved index, or fit one. The texts' language helps to choose the encoder.

    `check_ids` may refuse the documents' ids before they are encoded.
    """
    method = getattr(options, "method", "default")
    if is_saved(options.docs):
        refuse(options, ["by_folder", "doc_column", "doc_id"], "doesn't apply to a saved index")
        matcher = gistmap.load(options.docs, **run_settings(options))
        if not hasattr(matcher, "doc_ids_"):
            raise InputError(f"{options.docs} is a topic model. Give documents, or their index.")
        if method == "cgnet" and type(matcher).__name__ != "CGNet":
            raise InputError(
                f"{options.docs} is an index for the default method. Give the documents themselves."
            )
        _note_fixed(options, matcher.language_, matcher.random_state, "index")
        check_ids(matcher.doc_ids_)
        return matcher
    # The options for reading a table belong to TEXTS, when a command has both.
    shared = {} if hasattr(options, "texts") else table_options(options)
    column = options.doc_column or (options.column if shared else None)
    id_column = options.doc_id or (options.id if shared else None)
    try:
        documents = read_documents(
            Path(options.docs), column=column, id=id_column, by_folder=options.by_folder, **shared
        )
    except InputError as error:
        if shared or not any(f"--{name}" in str(error) for name in table_options(options)):
            raise
        raise InputError(
            f"{error} Here such options apply to TEXTS only: give them to `gistmap index DOCS`, "
            "and use that index as DOCS."
        ) from error
    check_ids([document.id for document in documents])
    kind = gistmap.CGNet if method == "cgnet" else gistmap.Matcher
    return kind(**fit_settings(options)).fit(documents, texts=texts)


def _note_fixed(options: Namespace, language: str, seed: int, what: str) -> None:
    if options.language not in ("auto", language):
        warn(f"The saved {what} fixes the language as {language!r}, so --language has no effect.")
    if options.seed not in (0, seed):
        warn(f"The saved {what} fixes the seed as {seed}, so --seed has no effect.")

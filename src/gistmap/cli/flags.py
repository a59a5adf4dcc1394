"""Turn the flags that were given into a job's options and inputs."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from gistmap.feedback import InputError, warn
from gistmap.io import TableOptions
from gistmap.options import Options

# The parser leaves out any flag that wasn't given.
Flags = dict[str, Any]

_PATHS = ("texts", "docs", "file", "model", "edits", "codebook", "conflicts", "capacity")
FOR_DOCUMENTS = {"doc_column": "column", "doc_id": "id"}
FOR_DOCUMENTS |= {name: name for name in ("by_folder", "include", "exclude")}
_PLAIN = {each.name for each in fields(Options)} - {"codebook"}


def asked_options(flags: Flags) -> dict[str, Any]:
    """The fields of `Options` that the flags set."""
    asked = {name: flags[name] for name in flags.keys() & _PLAIN}
    if flags.get("quality") == "best":
        refuse(flags, "encoder", "and --quality best both choose the encoder")
        asked |= {"encoder": "best", "quality": "exact"}
    elif "encoder" in flags and Path(flags["encoder"]).is_dir():
        # A later command on the project may run in another folder.
        asked["encoder"] = str(Path(flags["encoder"]).resolve())
    return asked


def options_of(flags: Flags, base: Options | None = None) -> Options:
    """`base` has the options of a project's last run, which hold where no flag replaces them."""
    options = replace(base or Options(), **asked_options(flags))
    reading = {name: flags[name] for name in flags.keys() & TableOptions.__annotations__.keys()}
    if "question" in flags:
        refuse(flags, "column", "and --question both name the texts")
        reading["column"] = flags["question"]
    named = {new: flags[old] for old, new in FOR_DOCUMENTS.items() if old in flags}
    # The options for reading a table belong to TEXTS, when a command has both.
    of_documents = {**options.document_reading, **({} if "texts" in flags else reading), **named}
    reading = {**options.reading, **reading}
    inputs = [str(Path(flags[name]).expanduser().absolute()) for name in _PATHS if flags.get(name)]
    return replace(options, reading=reading, document_reading=of_documents, inputs=inputs)


def refuse(flags: Flags, names: str, reason: str) -> None:
    """Refuse options that would have no effect, rather than ignore them."""
    for name in names.split():
        if flags.get(name, "auto") not in ("auto", "cpu"):
            raise InputError(f"--{name.replace('_', '-')} {reason}. Leave it out.")


def note_fixed(options: Options, language: str, seed: int, what: str) -> None:
    if options.language not in ("auto", language):
        warn(f"The saved {what} fixes the language as {language!r}, so --language has no effect.")
    if options.random_state not in (0, seed):
        warn(f"The saved {what} fixes the seed as {seed}, so --seed has no effect.")

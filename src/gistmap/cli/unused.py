"""Options that a command accepts but doesn't use."""

from argparse import Namespace

from gistmap.errors import InputError
from gistmap.feedback import warn

_FOR_DOCUMENTS = ["doc_column", "doc_id", "by_folder", "include", "exclude"]
_FOR_TABLES = ["column", "id", "sheet", "header", "separator", "encoding"]


def warn_of_unused(options: Namespace) -> None:
    """Released scripts pass these, so they aren't refused."""
    given, command = vars(options), options.command
    unused = [] if "docs" in given else list(_FOR_DOCUMENTS)
    if command == "edit" and not options.texts:
        # A language model gets the column's name as the survey's question.
        unused += [name for name in _FOR_TABLES if name != "column" or not options.llm_url]
    if command == "label" or not given.get("texts"):
        unused += ["no_report"]
    if command == "index":
        unused += ["format"]
    if options.encoder.lower() == "none":
        unused += ["device"]
    for flag in _flags_given(options, unused):
        warn(f"{flag} has no effect here.")
    if options.quality == "draft" and command != "topics":
        warn("--quality draft has no effect here. It is for `gistmap topics`.")


def refuse(options: Namespace, names: str, reason: str) -> None:
    """Refuse options that would have no effect, rather than ignore them."""
    for flag in _flags_given(options, names.split()):
        raise InputError(f"{flag} {reason}. Leave it out.")


def _flags_given(options: Namespace, names: list[str]) -> list[str]:
    given = (name for name in names if vars(options)[name] not in (None, False, "auto", "cpu"))
    return [f"--{name.replace('_', '-')}" for name in given]

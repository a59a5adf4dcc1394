"""Warn of options that a command accepts but doesn't use. Released scripts pass them."""

from argparse import Namespace

from gistmap.feedback import warn

_FOR_DOCUMENTS = ["doc_column", "doc_id", "by_folder", "include", "exclude"]
_FOR_TABLES = ["column", "id", "sheet", "header", "separator", "encoding"]


def warn_of_unused(options: Namespace) -> None:
    given, command = vars(options), options.command
    unused = [] if "docs" in given else list(_FOR_DOCUMENTS)
    if command == "edit" and not options.texts:
        unused += _FOR_TABLES
    if command == "label" or not given.get("texts"):
        unused += ["no_report"]
    if command == "index":
        unused += ["format"]
    if options.encoder.lower() == "none":
        unused += ["device"]
    for name in unused:
        if given[name] not in (None, False, "auto", "cpu"):
            warn(f"--{name.replace('_', '-')} has no effect here.")

"""The list, kept in an output folder, of the files that gistmap wrote there."""

import json
import re
from collections.abc import Callable
from pathlib import Path

MANIFEST = ".gistmap-output.json"
# A result that someone has edited is kept as part-00000.edited.csv.
BACKUP = re.compile(r"\.(edited|input)(-\d+)?(?=\.\w+$)")
_OUTSIDE = re.compile(r"^(\w:|[/\\])|(^|[/\\])\.\.([/\\]|$)")


def read_runs(folder: Path) -> list[dict[str, str | None]]:
    """What each run wrote: the hash of each file, by its relative path."""
    try:
        runs = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["runs"]
        return [{name: run[name] for name in run if not _OUTSIDE.search(name)} for run in runs]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def written_files(folder: Path) -> dict[str, str | None]:
    return {name: digest for run in read_runs(folder) for name, digest in run.items()}


def results_in(folder: Path) -> Callable[[Path], bool]:
    """A test of whether an earlier run wrote a file that lies somewhere under `folder`."""
    results = {at.parent / it for at in folder.rglob(MANIFEST) for it in written_files(at.parent)}
    return lambda path: path.with_name(BACKUP.sub("", path.name)) in results

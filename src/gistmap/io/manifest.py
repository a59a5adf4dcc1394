"""The list, kept in an output folder, of the files that gistmap wrote there."""

import json
import re
from collections.abc import Callable
from pathlib import Path

MANIFEST = ".gistmap-output.json"
# A result that someone has edited is kept as part-00000.edited.csv.
BACKUP = re.compile(r"\.(edited|input)(-\d+)?(?=\.\w+$)")

# What one run wrote: each file's hash, by its relative path.
FileHashes = dict[str, str | None]


def written_files(folder: Path) -> FileHashes:
    """The hash of each file that gistmap wrote here, by its relative path."""
    return {name: digest for run in read_runs(folder) for name, digest in run.items()}


def read_runs(folder: Path) -> list[FileHashes]:
    def is_inside(name: str) -> bool:
        return not Path(name).anchor and ".." not in Path(name).parts

    try:
        runs = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["runs"]
        return [{name: run[name] for name in run if is_inside(name)} for run in runs]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def results_in(folder: Path) -> Callable[[Path], bool]:
    """A test of whether an earlier run wrote a file that lies somewhere under `folder`."""
    results = {
        manifest.parent / name
        for manifest in folder.rglob(MANIFEST)
        for name in written_files(manifest.parent)
    }
    return lambda path: path.with_name(BACKUP.sub("", path.name)) in results

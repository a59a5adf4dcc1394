"""An input that comes as a folder of tables, and the work on one of them."""

import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

import polars as pl

from gistmap.errors import InputError, NoRows, listing
from gistmap.feedback import count_of, warn
from gistmap.files import TableOptions, TextFile, read_chunks, table_writer
from gistmap.files.manifest import MANIFEST, written_files
from gistmap.jobs.tally import Tally
from gistmap.loading import Fitted, open_saved
from gistmap.settings import Settings

Sink = Callable[[pl.DataFrame], object]
# Takes a model or an index, the chunks of an input, and a sink for the results.
Work = Callable[..., Tally]

ROWS_A_CHUNK = 50_000
_SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".gz")
# A result that someone has edited is kept as part-00000.edited.csv.
_BACKUP = re.compile(r"\.(edited|input)(-\d+)?(?=\.\w+$)")
_loading = threading.Lock()


def find_parts(source: str | Path) -> list[Path]:
    """The tables in a folder and its subfolders, by path."""
    folder = Path(source).expanduser().resolve()
    # Spark and Dask keep their bookkeeping in names such as _SUCCESS and .part-0.crc.
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(name[0] in "._" for name in path.relative_to(folder).parts)
    ]
    files = _without_results(files, folder, source)
    if others := [path.name for path in files if path.suffix.lower() not in _SUFFIXES]:
        warn(f"Skipping {count_of(len(others), 'file')} in {source}: {listing(others)}.")
    parts = [path for path in files if path.suffix.lower() in _SUFFIXES]
    if not parts:
        raise InputError(f"{source} holds no Parquet, CSV or JSON file. Give a table of texts.")
    return parts


def _without_results(files: list[Path], folder: Path, source: str | Path) -> list[Path]:
    """An earlier run's --out may lie among the parts. A folder of nothing else is meant as such."""
    results = {
        manifest.parent / name
        for manifest in folder.rglob(MANIFEST)
        for name in written_files(manifest.parent)
    }
    inputs = [path for path in files if path.with_name(_BACKUP.sub("", path.name)) not in results]
    if not any(path.suffix.lower() in _SUFFIXES for path in inputs):
        return files
    if skipped := len(files) - len(inputs):
        warn(f"Skipping {count_of(skipped, 'file')} in {source} that an earlier run wrote.")
    return inputs


def part_chunks(part: Path, reading: TableOptions, start: int = 0) -> Iterator[TextFile]:
    """A part's chunks, with its rows counted on from `start`. A part may have no rows."""
    try:
        for chunk in read_chunks(part, ROWS_A_CHUNK, **reading):
            yield replace(chunk, start=start + chunk.start)
    except NoRows:
        return


def count_rows(part: Path, reading: TableOptions) -> int:
    return sum(chunk.frame.height for chunk in part_chunks(part, reading))


@dataclass(frozen=True)
class PartJob:
    """All that a worker needs. `scratch` is a folder of this run's that every worker can reach.

    A worker on another machine gets no `model`, and opens the one that is saved in `scratch`.
    """

    work: Work
    model: "Fitted | None"
    settings: Settings
    reading: TableOptions
    scratch: Path

    def __call__(self, part: Path, start: int, target: Path) -> Tally:
        """Write one part's results. A second try replaces the first, so no row is doubled."""
        with _loading:
            model = self.model or _loaded(self.scratch / "model", self.settings)
        draft = self.scratch / f"{uuid4().hex}{target.suffix}"
        with table_writer(draft) as writer:
            tally = self.work(model, part_chunks(part, self.reading, start), writer.write)
        if tally.statuses:
            draft.replace(target)
        return tally


@lru_cache(1)
def _loaded(saved: Path, settings: Settings) -> Fitted:
    """Each worker loads the model once a run."""
    return open_saved(saved, settings)

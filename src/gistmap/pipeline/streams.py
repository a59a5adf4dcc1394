"""Work through an input that may be too large to hold: a file in chunks, or a folder of parts."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from uuid import uuid4

import polars as pl

from gistmap.errors import InputError, NoRows
from gistmap.feedback import listening, show_progress, stage
from gistmap.io import TextFile, read_chunks, table_writer
from gistmap.io.tables.reading import table_files
from gistmap.loading import Fitted, open_saved, save_fitted
from gistmap.pipeline.scheduler import runner
from gistmap.retrieval.index import ROWS_LEARNED_FROM
from gistmap.settings import Settings

_SAMPLED_TEXTS = 10_000


@dataclass
class Tally:
    """What a run saw. Tallies add up to the same whole however the rows were divided.

    statuses: how many texts got each status, or each verdict at rank 1.
    winners: how many texts each topic or document got.
    sample: some texts' best matches, with the columns `row`, `text` and `text_id` too.
    """

    statuses: Counter[str] = field(default_factory=Counter)
    winners: Counter[int | str] = field(default_factory=Counter)
    sample: pl.DataFrame | None = None

    def __iadd__(self, other: Self) -> Self:
        self.statuses.update(other.statuses)
        self.winners.update(other.winners)
        if samples := [each for each in (self.sample, other.sample) if each is not None]:
            # The rows with the smallest hashes are a fair sample, in whatever order they come.
            drawn = pl.col("row").hash().rank("dense") <= _SAMPLED_TEXTS
            self.sample = pl.concat(samples).filter(drawn).sort("row", "rank")
        return self


Sink = Callable[[pl.DataFrame], object]
# Takes a model or an index, the chunks of an input, and a sink for the results.
Work = Callable[..., Tally]

ROWS_A_CHUNK = 50_000
_loading = threading.Lock()


def part_chunks(part: Path, reading: Mapping[str, Any], start: int = 0) -> Iterator[TextFile]:
    """A part's chunks, with its rows counted on from `start`. A part may have no rows."""
    try:
        for chunk in read_chunks(part, ROWS_A_CHUNK, **reading):
            yield replace(chunk, start=start + chunk.start)
    except NoRows:
        return


def count_rows(part: Path, reading: Mapping[str, Any]) -> int:
    return sum(chunk.frame.height for chunk in part_chunks(part, reading))


@dataclass(frozen=True)
class PartJob:
    """All that a worker needs. `scratch` is a folder of this run's that every worker can reach.

    A worker on another machine gets no `model`, and opens the one that is saved in `scratch`.
    """

    work: Work
    model: "Fitted | None"
    settings: Settings
    reading: Mapping[str, Any]
    scratch: Path

    def __call__(self, part: Path, start: int, target: Path) -> Tally:
        """Write one part's results. A second try replaces the first, so no row is doubled."""
        with _loading:
            model = self.model or _loaded(self.scratch / "model", self.settings)
        draft = self.scratch / f"{uuid4().hex}{target.suffix}"
        with table_writer(draft) as write:
            tally = self.work(model, part_chunks(part, self.reading, start), write)
        if tally.statuses:
            draft.replace(target)
        return tally


@lru_cache(1)
def _loaded(saved: Path, settings: Settings) -> Fitted:
    """Each worker loads the model once a run."""
    return open_saved(saved, settings)


class TextStream:
    """Reads the first chunk at once, so that a wrong option is refused before the long work.

    With a `scheduler`, the parts go to its Dask workers.
    """

    def __init__(
        self, source: str, reading: Mapping[str, Any], scheduler: str | None = None
    ) -> None:
        self._reading, self._scheduler = reading, scheduler
        self._path = path = Path(source).expanduser()
        self.parts = table_files(path.resolve()) if path.is_dir() else []
        if scheduler and not self.parts:
            raise InputError(
                "With --scheduler, TEXTS must be a folder of Parquet or CSV files, so that each "
                f"worker can read its own. Split {source} into parts, or leave it out."
            )
        self._rest = (
            chain.from_iterable(part_chunks(part, reading) for part in self.parts)
            if self.parts
            else read_chunks(source, ROWS_A_CHUNK, **reading)
        )
        first = next(self._rest, None)
        if first is None:
            raise InputError(f"The tables in {source} have no rows.")
        self.first = first
        self.name = Path(source).name if self.parts else first.name

    def head(self) -> list[str]:
        """The first texts, which are the same however the rows are divided into parts."""
        later = (text for chunk in self._rest for text in chunk.texts) if self.parts else ()
        return list(islice(chain(self.first.texts, later), ROWS_LEARNED_FROM))

    def chunks(self) -> Iterator[TextFile]:
        """The chunks of a single file, under a bar for the whole."""
        with stage("Rows", self._row_count()) as advance:
            for chunk in chain([self.first], self._rest):
                yield chunk
                advance(chunk.frame.height)

    def _row_count(self) -> int | None:
        """For the bar alone. A pipe can't be read twice, and 0 has the bar count without an end."""
        if self.first.frame.height < ROWS_A_CHUNK:
            return None
        if not (self._path.is_file() and sys.stderr.isatty() and show_progress.get()):
            return 0
        with listening(lambda _: None):
            return count_rows(self._path, self._reading)

    def part_names(self, format: str) -> list[str]:
        """The outputs' names sort as the inputs do."""
        return [f"part-{number:05}.{format}" for number in range(len(self.parts))]

    def run_parts(
        self, work: Work, model: Fitted, settings: Settings, folder: Path, format: str
    ) -> Tally:
        """Write a table in `folder` for each part."""
        # A guess made for each part could come out differently.
        reading = dict(self._reading) | {
            "column": self._reading.get("column") or self.first.text_columns,
            "id": self.first.id_column or "none",
        }
        folder.mkdir(exist_ok=True)
        settings = Settings.of(settings)
        with TemporaryDirectory(prefix=".work-", dir=folder) as name:
            scratch, tally = Path(name).resolve(), Tally()
            if self._scheduler:
                save_fitted(model, scratch / "model")
                # A worker already runs one task on each of its cores.
                settings = replace(settings, n_jobs=settings.n_jobs or 1)
            job = PartJob(work, None if self._scheduler else model, settings, reading, scratch)
            targets = [folder.resolve() / each for each in self.part_names(format)]
            with (
                runner(self._scheduler, [self.parts[0], scratch]) as run,
                stage("Parts", len(targets)) as advance,
            ):
                sizes = run(count_rows, [(part, reading) for part in self.parts])
                starts = accumulate(sizes, initial=0)
                for each in run(job, list(zip(self.parts, starts, targets, strict=False))):
                    tally += each
                    advance(1)
        return tally

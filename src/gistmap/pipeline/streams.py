"""An input that may be too large to hold: a file in chunks, or a folder of files."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gistmap.errors import InputError
from gistmap.feedback import listening, show_progress, stage
from gistmap.io import TextFile, read_chunks
from gistmap.io.tables.folder import table_files
from gistmap.loading import Fitted, save_fitted
from gistmap.pipeline.parts import ROWS_A_CHUNK, PartJob, Work, count_rows, part_chunks
from gistmap.pipeline.scheduler import runner
from gistmap.pipeline.tally import Tally
from gistmap.retrieval.index import ROWS_LEARNED_FROM
from gistmap.settings import Settings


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

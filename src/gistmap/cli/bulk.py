"""The input of `label` and `match`, which may be too large to hold: a file, or a folder of them."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from itertools import accumulate, chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gistmap.cli.inputs import run_settings, text_options
from gistmap.errors import InputError
from gistmap.feedback import stage
from gistmap.files import TextFile, read_chunks
from gistmap.files.store import is_saved
from gistmap.jobs.parts import PartJob, count_rows, find_parts, part_chunks
from gistmap.jobs.scheduler import runner
from gistmap.jobs.streams import ROWS_A_CHUNK, Sink, Tally

Work = Callable[[Any, Iterator[TextFile], Sink], Tally]


class Bulk:
    """Reads the first chunk at once, so that a wrong option is refused before the long work."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self.has_parts = Path(options.texts).expanduser().is_dir()
        if options.scheduler and not self.has_parts:
            raise InputError(
                "With --scheduler, TEXTS must be a folder of Parquet or CSV files, so that each "
                f"worker can read its own. Split {options.texts} into parts, or leave it out."
            )
        reading = text_options(options)
        self._parts = find_parts(options.texts) if self.has_parts else []
        self._rest = (
            chain.from_iterable(part_chunks(part, reading) for part in self._parts)
            if self.has_parts
            else read_chunks(options.texts, ROWS_A_CHUNK, **reading)
        )
        first = next(self._rest, None)
        if first is None:
            raise InputError(f"The tables in {options.texts} have no rows.")
        self.first = first

    def chunks(self) -> Iterator[TextFile]:
        """The chunks of a single file."""
        with stage("Rows", None) as advance:
            for chunk in chain([self.first], self._rest):
                yield chunk
                advance(chunk.frame.height)

    def part_names(self, format: str) -> list[str]:
        """The outputs' names sort as the inputs do."""
        return [f"part-{number:05}.{format}" for number in range(len(self._parts))]

    def run_parts(self, work: Work, model: Any, source: str, folder: Path, format: str) -> Tally:
        """Write a table in `folder` for each part. `source` is where the model came from."""
        options, first = self._options, self.first
        # A guess made for each part could come out differently.
        reading = text_options(options) | {
            "column": options.column or first.text_columns,
            "id": first.id_column or "none",
        }
        settings = run_settings(options)
        if options.scheduler:
            # A worker already runs one task on each of its cores.
            settings["n_jobs"] = options.threads or 1
        folder.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".work-", dir=folder) as name:
            scratch, saved = Path(name).resolve(), Path(source).expanduser().resolve()
            if not is_saved(saved):
                model.save(saved := scratch / "index")
            job = PartJob(work, saved, tuple(settings.items()), reading, scratch)
            targets = [folder.resolve() / each for each in self.part_names(format)]
            tally = Tally()
            with (
                runner(options.scheduler, [self._parts[0], saved, scratch]) as run,
                stage("Parts", len(targets)) as advance,
            ):
                sizes = run(count_rows, [(part, reading) for part in self._parts])
                starts = accumulate(sizes, initial=0)
                for each in run(job, list(zip(self._parts, starts, targets, strict=False))):
                    tally += each
                    advance(1)
        return tally

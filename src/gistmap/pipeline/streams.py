"""Work through an input that may be too large to hold: in chunks or parts, here or on Dask."""

import logging
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, chain, islice, starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar
from uuid import uuid4

import polars as pl

from gistmap import __version__, feedback, io
from gistmap.feedback import InputError, NoRows, Notice, Progress
from gistmap.io import TextFile
from gistmap.io.tables.reading import table_files
from gistmap.loading import Fitted, open_saved, save_fitted
from gistmap.numerics import serial_blas
from gistmap.options import Options, Settings
from gistmap.retrieval.index import ROWS_LEARNED_FROM
from gistmap.rows import Rows
from gistmap.topics.labelling import Fit
from gistmap.topics.state import State

R = TypeVar("R")
_PATIENCE = 30
_SAMPLED_TEXTS = 10_000


@contextmanager
def runner(address: str | None, shared: Sequence[Path]) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `starmap` on the scheduler's workers, which must see the `shared` paths, or else here."""
    if address is None:
        yield starmap
        return
    try:
        import distributed
    except ImportError:
        raise feedback.missing_extra("dask", "--scheduler") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = distributed.Client(address, timeout=_PATIENCE // 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None

    def run(work: Callable[..., R], tasks: Sequence[tuple[Any, ...]]) -> Iterator[R]:
        futures = [client.submit(_reporting, work, task, pure=False) for task in tasks]
        while futures:
            try:
                result, warnings = futures.pop(0).result()
            except distributed.KilledWorker:
                raise InputError(
                    "Several workers died on the same part. Give them more memory, and run again."
                ) from None
            for message in warnings:
                feedback.warn(message)
            yield result

    with client:
        _check_workers(client, address, shared)
        yield run


def _check_workers(client: Any, address: str, shared: Sequence[Path]) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
        views = client.run(_view, shared)
    except TimeoutError:
        raise InputError(f"The scheduler has no worker. Run `dask worker {address}`.") from None
    except ImportError:
        raise InputError(f"A worker lacks gistmap. Install {__version__} on each.") from None
    for worker, (version, unseen) in views.items():
        if version != __version__:
            raise InputError(f"The worker {worker} has gistmap {version}. Install {__version__}.")
        if unseen:
            raise InputError(
                f"The worker {worker} can't see {unseen[0]}. The texts, the model and the output "
                "must be on a disk that every machine mounts at the same path."
            )
    feedback.inform(f"Running on {feedback.count_of(len(views), 'worker')}.")


def _view(paths: Sequence[Path]) -> tuple[str, list[Path]]:
    return __version__, [path for path in paths if not path.exists()]


def _reporting(work: Callable[..., R], task: tuple[Any, ...]) -> tuple[R, list[str]]:
    heard: list[Notice | Progress] = []
    with feedback.listening(heard.append):
        result = work(*task)
    notices = (each for each in heard if isinstance(each, Notice))
    return result, [each.message for each in notices if each.level == "warning"]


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
        for chunk in io.read_chunks(part, ROWS_A_CHUNK, **reading):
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
        with io.table_writer(draft) as write:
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
        of_parts = chain.from_iterable(part_chunks(part, reading) for part in self.parts)
        self._rest = of_parts if self.parts else io.read_chunks(source, ROWS_A_CHUNK, **reading)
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
        with feedback.stage("Rows", self._row_count()) as advance:
            for chunk in chain([self.first], self._rest):
                yield chunk
                advance(chunk.frame.height)

    def _row_count(self) -> int | None:
        """For the bar alone. A pipe can't be read twice, and 0 has the bar count without an end."""
        if self.first.frame.height < ROWS_A_CHUNK:
            return None
        if not (self._path.is_file() and sys.stderr.isatty() and feedback.show_progress.get()):
            return 0
        with feedback.listening(lambda _: None):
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
                feedback.stage("Parts", len(targets)) as advance,
            ):
                sizes = run(count_rows, [(part, reading) for part in self.parts])
                starts = accumulate(sizes, initial=0)
                for each in run(job, list(zip(self.parts, starts, targets, strict=False))):
                    tally += each
                    advance(1)
        return tally


def stream_labels(
    stream: TextStream, model: State, out: Path, format: str | None, settings: Options
) -> Tally:
    """Write one table, or a folder with a table for each part of the input."""
    format, keep = io.table_format(out, format), settings.inputs
    if stream.parts:
        with io.output_folder(out, stream.part_names(format), inputs=keep) as folder:
            tally = stream.run_parts(_label_chunks, model, settings, folder, format)
    else:
        io.check_output_file(out, format, inputs=keep, columns=["topic_name", "status"])
        with io.table_writer(out, format, inputs=keep) as write, serial_blas(settings.threads):
            tally = _label_chunks(model, stream.chunks(), write)
    feedback.inform(f"Wrote {out}")
    return tally


def _label_chunks(model: State, chunks: Iterable[TextFile], write: Sink) -> Tally:
    tally = Tally()
    for chunk in chunks:
        ids = Rows.of(chunk).own_ids if model.lessons else None
        labels = Fit.of(model, model.cleaner.clean(chunk.texts), ids, start=chunk.start).texts
        write(io.with_results(chunk, labels))
        tally += Tally(Counter(labels["status"]), Counter(labels["topic"].drop_nulls()))
    return tally

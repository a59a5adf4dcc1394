"""An input that comes as a folder of tables, and the work on one of them."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from gistmap.errors import NoRows
from gistmap.io import TextFile, read_chunks, table_writer
from gistmap.loading import Fitted, open_saved
from gistmap.pipeline.tally import Tally
from gistmap.settings import Settings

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
        with table_writer(draft) as writer:
            tally = self.work(model, part_chunks(part, self.reading, start), writer.write)
        if tally.statuses:
            draft.replace(target)
        return tally


@lru_cache(1)
def _loaded(saved: Path, settings: Settings) -> Fitted:
    """Each worker loads the model once a run."""
    return open_saved(saved, settings)

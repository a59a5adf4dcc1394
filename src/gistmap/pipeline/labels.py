"""Label an input of any size with a saved model."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from gistmap.feedback import inform
from gistmap.io import (
    TextFile,
    check_output_file,
    output_folder,
    table_format,
    table_writer,
    with_results,
)
from gistmap.numerics import serial_blas
from gistmap.options import Options
from gistmap.pipeline.streams import Sink, Tally, TextStream
from gistmap.rows import Rows
from gistmap.topics.fitted import Fit
from gistmap.topics.state import State


def stream_labels(
    stream: TextStream,
    model: State,
    out: Path,
    format: str | None,
    settings: Options,
) -> Tally:
    """Write one table, or a folder with a table for each part of the input."""
    format, keep = table_format(out, format), settings.inputs
    if stream.parts:
        with output_folder(out, stream.part_names(format), inputs=keep) as folder:
            tally = stream.run_parts(_label_chunks, model, settings, folder, format)
    else:
        check_output_file(out, format, inputs=keep, columns=["topic_name", "status"])
        with table_writer(out, format, inputs=keep) as write, serial_blas(settings.threads):
            tally = _label_chunks(model, stream.chunks(), write)
    inform(f"Wrote {out}")
    return tally


def _label_chunks(model: State, chunks: Iterable[TextFile], write: Sink) -> Tally:
    tally = Tally()
    for chunk in chunks:
        ids = Rows.of(chunk).own_ids if model.lessons else None
        labels = Fit.of(model, model.cleaner.clean(chunk.texts), ids, start=chunk.start).texts
        write(with_results(chunk, labels))
        tally += Tally(Counter(labels["status"]), Counter(labels["topic"].drop_nulls()))
    return tally

"""Label an input of any size with a saved model."""

from collections import Counter
from collections.abc import Iterable, Sequence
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
from gistmap.pipeline.parts import Sink
from gistmap.pipeline.streams import TextStream
from gistmap.pipeline.tally import Tally
from gistmap.settings import Settings
from gistmap.topics.fitted import Fit


def stream_labels(
    stream: TextStream,
    model: Fit,
    out: Path,
    format: str | None,
    settings: Settings,
    keep: Sequence[str | Path],
) -> Tally:
    """Write one table, or a folder with a table for each part of the input."""
    format = table_format(out, format)
    if stream.parts:
        with output_folder(out, stream.part_names(format), inputs=keep) as folder:
            tally = stream.run_parts(_label_chunks, model, settings, folder, format)
    else:
        check_output_file(out, format, inputs=keep, columns=["topic_name", "status"])
        with table_writer(out, format) as writer, serial_blas(settings.threads):
            tally = _label_chunks(model, stream.chunks(), writer.write)
    inform(f"Wrote {out}")
    return tally


def _label_chunks(model: Fit, chunks: Iterable[TextFile], write: Sink) -> Tally:
    tally = Tally()
    for chunk in chunks:
        labels = model.labelling(model.state.cleaner.clean(chunk.texts)).texts.to_polars()
        write(with_results(chunk, labels))
        tally += Tally(Counter(labels["status"]), Counter(labels["topic"].drop_nulls()))
    return tally

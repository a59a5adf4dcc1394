"""Topics of up to a million texts with a rare theme among them, the student, and Dask."""

import json
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import (
    Cells,
    parser,
    print_table,
    processor,
    read_columns,
    run_gistmap,
    write_texts,
)

SIZES = [10_000, 100_000, 1_000_000]
PLANTED = 0.002
HELD_OUT = 20_000
PARTS, ROWS_A_PART = 16, 2000


def recombined(sources, count, random):
    """Distinct texts, each the first half of one source and the second half of another."""
    split, made = [text.split() for text in sources], {}
    while len(made) < count:
        for a, b in random.integers(len(split), size=(count - len(made), 2)).tolist():
            made[" ".join(split[a][: len(split[a]) // 2] + split[b][len(split[b]) // 2 :])] = None
    return list(made)


def topics(data, size, encoder):
    """The planted theme is banking77's questions about exchange rates, recombined like the rest."""
    random, banking = np.random.default_rng(0), read_columns(data, "banking77")
    theme = [t for t, label in zip(*banking.values(), strict=True) if label == "exchange_rate"]
    planted = recombined(theme, round(PLANTED * size), random)
    texts = planted + recombined(read_columns(data, "tweets-100k")["text"], size + HELD_OUT, random)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = write_texts(folder / "texts.csv", texts[:size])
        settings = "--out", folder / "out", "--encoder", encoder
        run = run_gistmap("topics", source, *settings, cache=folder / "cache")
        found = pl.read_csv(folder / "out" / "texts.csv", infer_schema=False)["topic_name"]
        labelled = held_out(folder, texts[-HELD_OUT:])
    best, held = found[: len(planted)].value_counts(sort=True).row(0)
    return {
        "seconds": run.seconds,
        "cpu_seconds": run.cpu_seconds,
        "megabytes": run.megabytes,
        "processor": processor(),
        "held_out": labelled,
        "stages": json.loads(run.output),
        "count": found.drop_nulls().n_unique(),
        "planted": [best, held / len(planted), held / (found == best).sum()],
    }


def held_out(folder, texts):
    """`label`'s CPU seconds with any student and without, and how often their topics agree."""
    source, seconds, found = write_texts(folder / "new.csv", texts), [], []
    for quality in ("fast", "exact"):
        out = folder / f"{quality}.parquet"
        settings = "--out", out, "--quality", quality, "--no-cache"
        seconds.append(
            run_gistmap("label", folder / "out" / "model", source, *settings).cpu_seconds
        )
        found.append(pl.read_parquet(out)["topic"])
    return [*seconds, found[0].eq_missing(found[1]).mean()]


@contextmanager
def cluster(workers):
    """A scheduler and workers of one thread each, as real processes on this machine."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [[*dask, "scheduler", "--port", str(port), *local]]
    commands += [[*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]] * workers
    with ExitStack() as running:
        for command in commands:
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            running.callback(process.kill)
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address


def labelling_on_dask(data):
    tweets = read_columns(data, "tweets-100k")["text"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "parts").mkdir()
        for part in range(PARTS):
            rows = tweets[part * ROWS_A_PART :][:ROWS_A_PART]
            pl.DataFrame({"text": rows}).write_parquet(folder / "parts" / f"{part:02}.parquet")
        sample = write_texts(folder / "sample.csv", tweets[-2000:])
        run_gistmap("topics", sample, "--out", folder / "fit", "--no-report")
        seconds = []
        for workers in (1, 2):
            with cluster(workers) as address:
                inputs = folder / "fit" / "model", folder / "parts"
                settings = "--scheduler", address, "--no-cache", "--format", "parquet"
                out = folder / str(workers)
                seconds.append(run_gistmap("label", *inputs, "--out", out, *settings).seconds)
    return seconds


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sizes", nargs="*", type=int, default=SIZES)
    arguments.add_argument("--encoder", default="auto")
    options = arguments.parse_args()
    cells, rows, students = Cells("scale", options.minutes), [], []
    print(f"{processor()}\n")
    for size in options.sizes:
        found = cells.get(f"{options.encoder} {size}", topics, options.data, size, options.encoder)
        name, recall, precision = found["planted"]
        costs = (size, found["seconds"], 1e6 * found["seconds"] / size, found["megabytes"])
        planted = f"{name}: holds {recall:.0%} of it, and is {precision:.0%} pure"
        rows.append([*(f"{cost:,.0f}" for cost in costs), found["count"], planted])
        students.append([f"{size:,}", *found["held_out"]])
    print_table(["Texts", "Seconds", "µs a text", "Peak MB", "Topics", "The planted theme"], rows)
    print_table(["Fitted on", "CPU seconds of `label`", "With `exact`", "Same topic"], students)
    seconds = cells.get("dask", labelling_on_dask, options.data)
    print_table(
        ["Workers", "Seconds", "Texts a second", "Speed-up"],
        [
            [workers, f"{s:.1f}", f"{PARTS * ROWS_A_PART / s:,.0f}", f"{seconds[0] / s:.2f}"]
            for workers, s in enumerate(seconds, 1)
        ],
    )


if __name__ == "__main__":
    main()

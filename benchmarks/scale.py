"""Topics of up to a million texts with rare themes among them, the student, and Dask."""

import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import planted
from benchmarks.common import (
    Cells,
    parser,
    print_table,
    processor,
    read_columns,
    run_gistmap,
    run_version,
    write_texts,
)

CASES = ["tweets:1000000", "headlines:300000"]
HELD_OUT = 50_000
PARTS, ROWS_A_PART = 16, 2000


def fit_and_label(data, case, encoder, version=None):
    """`topics`, then `label` on held-out texts, each with an empty cache."""
    background, size = getattr(planted, case.split(":")[0]), int(case.split(":")[1])
    texts, themes = planted.corpus(data, background, size + HELD_OUT)
    run = partial(run_version, version) if version else run_gistmap
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old = write_texts(folder / "old.csv", texts[:size])
        new = write_texts(folder / "new.csv", texts[size:])
        fit = run("topics", old, "--out", folder / "out", "--encoder", encoder, cache=folder / "a")
        found = pl.read_csv(folder / "out" / "texts.csv", infer_schema=False)["topic_name"]

        def label(out, *more, cache):
            given = folder / "out" / "model", new, "--out", folder / out, *more
            return run("label", *given, cache=cache), pl.read_parquet(folder / out)["topic"]

        labelling, topics = label("fast.parquet", cache=folder / "b")
        result = {
            "topics": fit[:3],
            "label": labelling[:3],
            "count": found.drop_nulls().n_unique(),
            "themes": planted.found_themes(themes[:size], found),
        }
        if not version:
            exact = label("exact.parquet", "--quality", "exact", cache=folder / "b")[1]
            result["same"] = topics.eq_missing(exact).mean()
    return result


def print_runs(runs):
    print_table(
        ["Texts", "`topics`, s", "CPU s", "Peak MB", "Topics", "`label`, s", "Same as `exact`"],
        [
            [
                name,
                *(f"{cost:,.0f}" for cost in run["topics"]),
                run["count"],
                f"{run['label'][0]:.1f}",
                run.get("same", ""),
            ]
            for name, run in runs.items()
        ],
    )
    print_table(
        ["Share held/purity", *next(iter(runs.values()))["themes"]],
        [
            [name, *(f"{held:.0%}/{pure:.0%}" for _, held, pure in run["themes"].values())]
            for name, run in runs.items()
        ],
    )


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
    arguments.add_argument("--cases", nargs="*", default=CASES, help="each as CORPUS:TEXTS")
    arguments.add_argument("--encoder", default="auto")
    arguments.add_argument("--against", type=Path, help="the src/ of a version to compare with")
    options = arguments.parse_args()
    cells, runs = Cells("scale", options.minutes), {}
    print(f"{processor()}\n")
    for case in options.cases:
        given = fit_and_label, options.data, case, options.encoder
        runs[case] = cells.get(f"{options.encoder} {case}", *given)
        if options.against:
            other = cells.get(f"{options.encoder} {case} other", *given, options.against)
            runs[f"{case}, the other version"] = other
    print_runs(runs)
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

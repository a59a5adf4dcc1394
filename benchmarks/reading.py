"""Time `read_texts` against Polars alone, and measure its memory and that of `read_chunks`.

The files are made from the example messages. Each figure comes from a process of its own.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.common import print_table, run_process

MESSAGES = Path(__file__).parent.parent / "examples" / "messages.csv"
SIZES = (250_000, 1_000_000, 2_000_000)
CHUNK = 10_000


def make(rows: int, path: Path) -> None:
    messages = pl.read_csv(MESSAGES, infer_schema=False).drop("theme")
    frame = messages.sample(rows, with_replacement=True, seed=0).with_columns(
        id=pl.int_range(rows).cast(pl.String)
    )
    frame = frame.with_columns(text=pl.col("text") + " #" + pl.col("id"))
    if path.suffix == ".txt":
        frame["text"].str.replace_all("\n", " ").to_frame().write_csv(path, quote_style="never")
    else:
        write = {".csv": frame.write_csv, ".parquet": frame.write_parquet}
        write.get(path.suffix, frame.write_ndjson)(path)


def read(reader: str, path: Path) -> None:
    """Print the seconds and CPU seconds of the reading alone, and the number of rows."""
    from gistmap.io import read_chunks, read_texts

    start, cpu_start = time.perf_counter(), time.process_time()
    rows = {
        "polars": lambda: pl.read_csv(path, infer_schema=False).height,
        "polars-list": lambda: len(pl.read_csv(path, infer_schema=False)["text"].to_list()),
        "table": lambda: read_texts(path).frame.height,
        "list": lambda: len(read_texts(path).texts),
        "chunks": lambda: sum(len(chunk.texts) for chunk in read_chunks(path, CHUNK)),
    }[reader]()
    print(time.perf_counter() - start, time.process_time() - cpu_start, rows)


def measure(reader: str, rows: int, path: Path) -> tuple[float, float, float]:
    if not path.exists():
        # A child's peak memory starts from its parent's, so this process stays small.
        run_process([sys.executable, "-m", "benchmarks.reading", "make", path, rows])
    run = run_process([sys.executable, "-m", "benchmarks.reading", reader, path])
    seconds, cpu_seconds, found = map(float, run.output.split())
    assert found == rows
    return seconds, cpu_seconds, run.megabytes


def compare(folder: Path) -> None:
    table = []
    for result, readers in (
        ("A data frame", ("polars", "table")),
        ("The same, and a list of the texts", ("polars-list", "list")),
    ):
        theirs, ours = (
            min(measure(reader, 10**6, folder / "1000000.csv") for _ in range(3))
            for reader in readers
        )
        ratios = (f"{ours[at] / theirs[at]:.1f}×" for at in (0, 1))
        table.append([result, f"{theirs[0]:.2f}", f"{ours[0]:.2f}", *ratios])
    print_table(["A million rows as", "Polars, s", "gistmap, s", "Ratio", "CPU ratio"], table)
    cases = [("read_texts", "list", "csv")]
    cases += [("read_chunks", "chunks", suffix) for suffix in ("csv", "parquet", "jsonl", "txt")]
    print_table(
        ["Peak MB", *(f"{rows:,} rows" for rows in SIZES)],
        [
            [f"`{name}`, {suffix}"]
            + [round(measure(reader, rows, folder / f"{rows}.{suffix}")[2]) for rows in SIZES]
            for name, reader, suffix in cases
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", nargs="*", help=argparse.SUPPRESS)
    match parser.parse_args().step:
        case ["make", path, rows]:
            make(int(rows), Path(path))
        case [reader, path]:
            read(reader, Path(path))
        case _:
            with tempfile.TemporaryDirectory() as folder:
                compare(Path(folder))


if __name__ == "__main__":
    main()

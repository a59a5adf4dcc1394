"""What every benchmark needs: its arguments, the data, saved results and timed processes."""

import argparse
import compileall
import csv
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

RESULTS = Path(__file__).parent / "results"
SOURCE = Path(__file__).parent.parent / "src"


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds topics/ and match/")
    arguments.add_argument(
        "--peers", default=".venv-peers/bin/python", help="the Python that `make peers` sets up"
    )
    arguments.add_argument(
        "--minutes", type=float, help="start nothing new after this long; the next run resumes"
    )
    return arguments


class Cells:
    """Results by name, each saved as it finishes, so that a stopped run resumes."""

    def __init__(self, benchmark: str, minutes: float | None = None) -> None:
        RESULTS.mkdir(exist_ok=True)
        self._path = RESULTS / f"{benchmark}.jsonl"
        self._deadline = time.monotonic() + 60 * (minutes or float("inf"))
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self.done: dict[str, Any] = dict(map(json.loads, lines))

    def get(self, name: str, compute: Callable[..., Any], *arguments: Any) -> Any:
        if name not in self.done:
            if time.monotonic() > self._deadline:
                print("Out of time. Run the same command to go on.", file=sys.stderr)
                sys.exit(3)
            line = json.dumps([name, compute(*arguments)], default=lambda array: array.tolist())
            with self._path.open("a") as file:
                print(line, file=file)
            print(line[:200], file=sys.stderr)
            self.done[name] = json.loads(line)[1]
        return self.done[name]


def processor() -> str:
    """Its name, and the instructions that decide the encoder's speed."""
    from numpy._core._multiarray_umath import __cpu_features__

    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    sets = filter(__cpu_features__.get, ["AVX2", "AVX512F", "AVX512VNNI", "ASIMD", "ASIMDDP"])
    name = named[1] if named else platform.processor() or platform.machine()
    return f"{name}, {os.cpu_count()} cores, with {', '.join(sets) or 'no vector instructions'}"


def read_columns(data: Path, name: str) -> dict[str, list[str]]:
    """A short-text corpus, by column: `text`, and mostly `label`."""
    with (data / "topics" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return {column: [row[position] for row in rows] for position, column in enumerate(header)}


def write_texts(path: Path, texts: Iterable[str]) -> Path:
    """A CSV file of the texts alone, so that no label reaches a method."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text"], *zip(texts)])
    return path


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def run_process(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Run:
    """Run a whole process, and measure its time and peak memory."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=errors,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read()[-3000:]}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Run(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read())


def run_gistmap(*arguments: object, cache: Path | None = None) -> Run:
    """Run a command. The output is JSON: each stage's seconds, without the stages inside it."""
    command = [sys.executable, "-m", "benchmarks.stages", *arguments, "--quiet"]
    return run_process(command, cache and {"GISTMAP_CACHE": str(cache)})


def run_version(source: Path, *arguments: object, cache: Path) -> Run:
    """Run a command of the version of gistmap whose src/ is at `source`."""
    # An installed package has its bytecode.
    compileall.compile_dir(source, quiet=1)
    command = [sys.executable, "-m", "gistmap", *arguments, "--quiet"]
    return run_process(command, {"GISTMAP_CACHE": str(cache), "PYTHONPATH": str(source)})


def run_peer(python: str, *arguments: object) -> tuple[Run, Any]:
    """Run one of benchmarks/peers.py, and return its result too."""
    run = run_process([python, "-P", Path(__file__).with_name("peers.py"), *arguments])
    return run, json.loads(run.output.splitlines()[-1])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |")
    print()

"""Folders of parts, here and on real Dask processes."""

import fnmatch
import os
import socket
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from gistmap.feedback import stage
from gistmap.pipeline import streams
from gistmap.pipeline.streams import Tally

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def read(pattern):
    return pl.concat(pl.read_csv(path, infer_schema=False) for path in sorted(Path().glob(pattern)))


@pytest.fixture
def inputs(run, texts, model):
    """The same texts as one file and as parts of both formats, and a saved model."""
    frame = pl.DataFrame({"text": texts})
    frame.write_csv("whole.csv")
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, part in enumerate(frame.iter_slices(20)):
        if number % 2:
            part.write_parquet(f"parts/{number:02}.parquet")
        else:
            part.write_csv(f"parts/{number:02}.csv")
    model.save("model")


@pytest.fixture(scope="module")
def cluster(need):
    need("distributed")
    from distributed import Client

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    worker = [*DASK, "worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK]
    commands = [[*DASK, "scheduler", "--port", str(port), *LOOPBACK], worker, worker]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_parts_give_what_one_file_does(run, inputs):
    run("label", "model", "whole.csv", "--out", "whole-out.csv")
    run("label", "model", "parts", "--out", "out")
    assert read("out/part-*.csv").equals(read("whole-out.csv"))


@pytest.mark.parametrize("out", ["parts/out", "parts"])
def test_labelling_never_reads_its_own_output(run, inputs, texts, out):
    run("label", "model", "parts", "--out", out)
    with Path(out, "part-00000.csv").open("a") as edited:
        edited.write("\n")
    for _ in range(2):
        assert "an earlier run wrote" in run("label", "model", "parts", "--out", out).err
        assert read(f"{out}/part-?????.csv")["text"].to_list() == texts


def test_matching_never_reads_its_own_output(run, inputs, texts, examples):
    for _ in range(2):
        settings = "--out", "parts/out", "--encoder", "none", "--top", 1
        run("match", "parts", examples / "articles", *settings)
        assert read("parts/out/matches/part-*.csv")["text"].to_list() == texts


def test_a_terminal_gets_a_bar_for_the_whole_file(run, inputs, texts, monkeypatch):
    totals = []
    monkeypatch.setattr(streams, "ROWS_A_CHUNK", 200)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(
        streams.feedback, "stage", lambda *given: totals.append(given) or stage(*given)
    )
    run("label", "model", "whole.csv", "--out", "out.csv")
    assert totals == [("Rows", len(texts))]


def test_a_folder_of_results_alone_is_an_input(run, inputs, texts):
    run("label", "model", "parts", "--out", "first")
    run("label", "model", "first", "--out", "second", "--column", "text")
    assert read("second/part-*.csv")["text"].to_list() == texts


def test_matching_on_dask_equals_the_local_run(run, inputs, cluster, examples):
    run("match", "whole.csv", examples / "articles", "--out", "local", "--no-report")
    run("match", "parts", examples / "articles", "--out", "out", "--scheduler", cluster[0])
    assert read("out/matches/part-*.csv").equals(read("local/matches.csv"))
    assert read("out/documents.csv").equals(read("local/documents.csv"))


def test_a_killed_worker_loses_and_doubles_no_row(run, inputs, cluster, monkeypatch):
    address, worker = cluster
    run("label", "model", "whole.csv", "--out", "local.csv")
    add, written = Tally.__iadd__, []

    def kill_at_the_first_tally(*tallies):
        if not written:
            worker.kill()
            # Unlike rglob, walk passes over the scratch folders that vanish meanwhile.
            names = [name for *_, files in os.walk(".") for name in files]
            written.append(len(fnmatch.filter(names, "part-*.csv")))
        return add(*tallies)

    monkeypatch.setattr(Tally, "__iadd__", kill_at_the_first_tally)
    run("label", "model", "parts", "--out", "out", "--scheduler", address, "--no-cache")
    assert worker.wait() != 0 and 0 < written[0] < 24
    assert read("out/part-*.csv").equals(read("local.csv"))


def test_a_scheduler_needs_parts(run, inputs):
    arguments = "label", "model", "whole.csv", "--out", "out", "--scheduler", "tcp://127.0.0.1:1"
    assert "folder of Parquet or CSV" in run(*arguments, status=2).err

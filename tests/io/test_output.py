"""Output appears whole or not at all, and never costs anyone a file."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from gistmap import GistmapWarning, InputError
from gistmap.io import (
    check_output_file,
    check_output_folder,
    narrowest_mode,
    output_folder,
    read_table,
    table_writer,
)
from gistmap.io.store import Saved, read_saved, saved_kind, write_saved

FIRST = {"texts.csv": "1", "topics.csv": "1", "report.html": "1"}
SECOND = dict.fromkeys(FIRST, "2")


def run(out, files, model=None, **options):
    with output_folder(out, files, **options) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(content)
        if model:
            write_saved(folder / "model", Saved(model, {}, {}))


def write_table(path, frame, format=None, **options):
    with table_writer(path, format, **options) as write:
        write(frame)


def held(folder):
    """The folder's files, with whatever a run left behind."""
    return {
        each.name: each.read_text() if each.is_file() else "folder"
        for each in folder.iterdir()
        if each.name != ".gistmap-output.json"
    }


@pytest.fixture
def out(tmp_path):
    run(folder := tmp_path / "a" / "out", FIRST)
    return folder


def test_a_second_run_replaces_the_first_and_leaves_other_files(out):
    (out / "notes.txt").write_text("mine")
    run(out, SECOND)
    assert held(out) == SECOND | {"notes.txt": "mine"}


def test_no_stale_file_stays_beside_new_tables(out, said):
    run(out, {"texts.parquet": "2", "topics.parquet": "2"})
    assert held(out) == {"texts.parquet": "2", "topics.parquet": "2"}
    assert "Removed an earlier run's 'report.html', 'texts.csv', 'topics.csv'" in said.text


def test_another_commands_tables_stay(out):
    run(out, {"matches.csv": "m", "report.html": "m"})
    assert held(out) == FIRST | {"matches.csv": "m", "report.html": "m"}
    run(out, SECOND)
    assert held(out) == SECOND | {"matches.csv": "m"}


def test_a_file_that_gistmap_did_not_write_is_refused_at_once(tmp_path):
    (tmp_path / "texts.csv").write_text("mine")
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "weights").write_text("mine")
    for name in ("texts.csv", "model"):
        with pytest.raises(InputError, match=f"already holds '{name}'"):
            output_folder(tmp_path, [name]).__enter__()
    assert held(tmp_path) == {"texts.csv": "mine", "model": "folder"}


def test_a_file_that_appears_during_the_run_is_safe(tmp_path):
    with pytest.raises(InputError, match="already holds"), output_folder(tmp_path) as folder:
        (folder / "texts.csv").write_text("ours")
        (tmp_path / "texts.csv").write_text("mine")
    assert held(tmp_path) == {"texts.csv": "mine"}


def test_an_edited_file_and_an_input_are_kept(out):
    (out / "topics.csv").write_text("edited")
    with pytest.warns(GistmapWarning, match="kept as t") as warnings:
        run(out, SECOND, inputs=[out / "texts.csv", None, "20"])
    assert held(out) == SECOND | {"topics.edited.csv": "edited", "texts.input.csv": "1"}
    assert len(warnings) == 2


def test_a_model_is_replaced_by_a_model_only(out):
    run(out, FIRST, model="Old")
    (out / "model" / "notes.txt").write_text("mine")
    run(out, SECOND)
    assert saved_kind(out / "model") == "Old"
    with pytest.raises(InputError, match="this run's input"):
        run(out, FIRST, model="New", inputs=[out / "model"])
    run(out, FIRST, model="New")
    assert saved_kind(out / "model") == "New"
    assert (out / "model" / "notes.txt").exists()


def test_a_list_of_written_files_reaches_nothing_outside_its_folder(out):
    manifest = out / ".gistmap-output.json"
    (out.parent / "topics.csv").write_text("1")
    manifest.write_text(manifest.read_text().replace("topics.csv", "../topics.csv"))
    run(out, {"texts.csv": "2"})
    assert (out.parent / "topics.csv").exists()


def test_an_interrupted_run_leaves_no_trace(out):
    for target in (out, out / "new" / "deeper"):
        with pytest.raises(KeyboardInterrupt), output_folder(target) as folder:
            (folder / "texts.csv").write_text("half")
            raise KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt), table_writer(out / "texts.csv") as write:
        write(pl.DataFrame({"a": [1]}))
        raise KeyboardInterrupt
    assert held(out) == FIRST


@pytest.mark.parametrize("step", range(8))
@pytest.mark.parametrize("is_locked", [False, True])
def test_trouble_at_any_rename_leaves_one_whole_run(out, monkeypatch, step, is_locked):
    rename, steps = Path.rename, iter(range(99))

    def as_on_windows(source, target):
        assert not target.exists()
        if next(steps) == step:
            if is_locked:
                raise PermissionError(errno.EACCES, "In use by another process")
            signal.raise_signal(signal.SIGINT)
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    with pytest.raises(InputError if is_locked else KeyboardInterrupt):
        run(out, SECOND)
    assert held(out) == FIRST
    run(out, FIRST)
    assert held(out) == FIRST


def test_paths_that_cannot_be_a_folder(out):
    with pytest.raises(InputError, match="is a file"):
        run(out / "texts.csv", FIRST)
    with pytest.raises(InputError, match="is a file"):
        run(out / "texts.csv" / "deeper", FIRST)
    with pytest.raises(InputError, match=r"can't be (used|written)"):
        run(out / ("x" * 300), FIRST)


def test_the_current_folder_and_a_name_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(".", FIRST)
    run("~$out", FIRST)
    assert held(tmp_path) == FIRST | {"~$out": "folder"}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_single_file_replaces_only_an_earlier_result(tmp_path, suffix):
    path, columns = tmp_path / f"labels.{suffix}", ["topic_name", "status"]
    ours = pl.DataFrame({"text": ["a"], "topic_name": ["b"], "status": ["ok"]})
    write_table(path, ours)
    check_output_file(path, inputs=(), columns=columns)
    with pytest.raises(InputError, match="this run's input"):
        check_output_file(path, inputs=[path], columns=columns)
    for theirs in (ours.select("text"), ours.with_columns(checked=True)):
        write_table(path, theirs)
        with pytest.raises(InputError, match="isn't an earlier result"):
            check_output_file(path, inputs=(), columns=columns)
    with pytest.raises(InputError, match="is a folder"):
        write_table(tmp_path, ours, "csv")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_file_of_labels_is_replaced(tmp_path, suffix):
    names = ["status_input", "text", "topic", "topic_name", "confidence", "status", "other_topics"]
    write_table(path := tmp_path / f"r.{suffix}", pl.DataFrame({name: ["a"] for name in names}))
    check_output_file(path, inputs=(), columns=["topic_name", "status"])


@pytest.mark.parametrize("step", range(8))
def test_the_next_run_undoes_one_that_was_killed_between_renames(out, tmp_path, monkeypatch, step):
    """A copy of the folder at that moment is what a kill would leave."""
    rename, steps, killed = Path.rename, iter(range(99)), tmp_path / "killed"

    def copying(source, target):
        rename(source, target)
        if next(steps) == step:
            shutil.copytree(out, killed)

    monkeypatch.setattr(Path, "rename", copying)
    run(out, SECOND)
    with pytest.warns(GistmapWarning, match="The output before it is back"):
        check_output_folder(killed, FIRST)
    assert held(killed) == FIRST
    run(killed, SECOND)
    assert held(killed) == SECOND


@pytest.mark.parametrize("parts", [1, 20])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_disk_that_fills_up(tmp_path, suffix, parts):
    resource = pytest.importorskip("resource")
    frame = pl.select(text=pl.int_range(20_000).hash().cast(pl.String))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match=r"can't be written: .* Make room"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, before[1]))
            with table_writer(tmp_path / f"r.{suffix}") as write:
                for part in frame.iter_slices(20_000 // parts):
                    write(part)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert held(tmp_path) == {}


KILLED = """
import os, pathlib, sys
from gistmap.io import output_folder
from gistmap.io.store import Saved, write_saved

rename, steps = pathlib.Path.rename, iter(range(99))
with output_folder(sys.argv[1]) as folder:
    (folder / "texts.csv").write_text("2")
    write_saved(folder / "model", Saved("New", {}, {}))
    pathlib.Path.rename = lambda *paths: os._exit(9) if next(steps) == 5 else rename(*paths)
"""


@pytest.mark.parametrize("reads_the_model", [True, False])
def test_a_command_that_only_reads_recovers_from_a_kill(out, reads_the_model):
    run(out, FIRST, model="Old")
    assert subprocess.run([sys.executable, "-c", KILLED, out]).returncode == 9
    assert not (out / "model" / "gistmap.json").exists()
    with pytest.warns(GistmapWarning, match="The output before it is back"):
        if reads_the_model:
            with read_saved(out / "model") as saved:
                assert saved.kind == "Old"
        else:
            assert read_table(out / "topics.csv").frame.rows() == [("1",)]
    assert held(out) == FIRST | {"model": "folder"}


def test_a_run_that_is_alive_is_left_alone(out):
    with output_folder(out) as folder:
        (folder / "texts.csv").write_text("2")
        run(out, {"matches.csv": "m"})
    assert held(out) == {"texts.csv": "2", "matches.csv": "m"}


def test_files_in_subfolders_come_and_go_with_their_run(out):
    run(out, FIRST | {"briefs/1.md": "a", "briefs/2.md": "b"})
    (out / "briefs" / "2.md").write_text("edited")
    with pytest.warns(GistmapWarning, match="2.edited.md"):
        run(out, FIRST)
    run(out, FIRST | {"briefs/3.md": "c"})
    assert held(out / "briefs") == {"2.edited.md": "edited", "3.md": "c"}


def modes(folder):
    return {each.stat().st_mode & 0o777 for each in (folder, *folder.rglob("*"))}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_no_result_is_more_readable_than_an_input_or_what_it_replaces(out, save, tmp_path):
    secret = save("text\nMy card", "in/secret.csv")
    assert narrowest_mode([secret, None, "-"]) == 0o777
    secret.chmod(0o600)
    assert narrowest_mode([secret.parent]) == 0o700
    run(new := tmp_path / "new", FIRST | {"briefs/1.md": "a"}, model="M", inputs=[secret])
    write_table(new / "one.csv", pl.DataFrame({"a": [1]}), inputs=[secret])
    write_saved(new / "index", Saved("M", {}, {}), inputs=[secret])
    assert modes(new) == {0o600, 0o700}
    run(new, SECOND, model="M")
    write_saved(new / "index", Saved("M", {}, {}))
    assert modes(new) == {0o600, 0o700}
    (out / "texts.csv").chmod(0o600)
    run(out, SECOND)
    assert modes(out / "texts.csv") == {0o600} != modes(out / "topics.csv")

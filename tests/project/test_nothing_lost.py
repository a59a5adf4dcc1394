"""Random work, several writers and kills lose no decision."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gistmap
from gistmap.project.store import Store

TOPICS = "topics", "in.csv", "--out", "out", "--encoder", "none", "--no-report", "--quiet"


def expected(steps):
    """Each coded row's topic, and each renamed topic's name, after the steps that stand."""
    codes, names, into = {}, {}, {}

    def final(topic):
        return final(into[topic]) if topic in into else topic

    for kind, one, other in steps:
        if kind == "teach":
            codes[one] = other
        elif kind == "rename":
            names[one] = other
        else:
            into[one] = other
    kept = {topic: name for topic, name in names.items() if topic not in into}
    return {row: final(topic) for row, topic in codes.items()}, kept


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_work_gives_what_was_decided(run, source, read, write, seed):
    chance, steps = random.Random(seed), []
    source.head(120).write_csv("in.csv")
    run(*TOPICS)
    for number in range(14):
        topics, ids = dict(read("out/topics.csv")["topic", "name"].rows()), read("in.csv")["id"]
        one, other = chance.sample(sorted(topics), 2)
        step = chance.choice(["teach", "teach", "rename", "merge", "undo", "rerun"])
        if step == "teach":
            steps.append((step, row := chance.choice(ids.to_list()), one))
            run("teach", "out", write("a.csv", text_id=[row], codes=[topics[one]]), "--quiet")
        elif step == "rename":
            steps.append((step, one, f"Name {number}"))
            run("edit", "out", write("e.csv", topic=[one], name=[steps[-1][2]]), "--quiet")
        elif step == "merge" and len(topics) > 3:
            steps.append((step, one, other))
            run("edit", "out", write("e.csv", topic=[one], action=[f"merge {other}"]), "--quiet")
        elif step == "undo" and steps:
            steps.pop()
            run("history", "out", "--undo")
        elif steps:
            size = chance.randrange(100, len(source))
            source.sample(size, shuffle=True, seed=number).write_csv("in.csv")
            run(*TOPICS)
        codes, names = expected(steps)
        found = dict(read("out/texts.csv")["id", "topic"].rows())
        assert {row: found.get(row, topic) for row, topic in codes.items()} == codes, steps
        assert names.items() <= set(read("out/topics.csv")["topic", "name"].rows()), steps


def test_writers_at_once_all_succeed(run, source, read, write):
    run(*TOPICS)
    commands = [
        ["teach", "out", write("a.csv", text_id=["T-1"], codes=["First"])],
        ["teach", "out", write("b.csv", text_id=["T-2"], codes=["Second"])],
        ["edit", "out", write("e.csv", topic=[0], name=["Mine"])],
    ]
    running = [subprocess.Popen([sys.executable, "-m", "gistmap", *each]) for each in commands]
    run("teach", "out", write("c.csv", text_id=["T-3"], codes=["Third"]))
    run(*TOPICS)
    assert [each.wait() for each in running] == [0] * len(commands)
    names = dict(read("out/texts.csv")["id", "topic_name"].rows())
    assert [names[f"T-{row}"] for row in (1, 2, 3)] == ["First", "Second", "Third"]
    assert read("out/topics.csv")["name"][0] == "Mine"


@pytest.mark.filterwarnings("ignore:A run was killed")
@pytest.mark.parametrize("command", [("teach", "out", "b.csv"), TOPICS, (*TOPICS, "--fresh")])
def test_a_kill_at_any_step_loses_at_most_what_was_being_written(
    run, source, read, write, monkeypatch, command
):
    run(*TOPICS)
    run("teach", "out", write("a.csv", text_id=["T-1"], codes=["First"]))
    write("b.csv", text_id=["T-2"], codes=["Second"])
    left = []

    def stopping(step):
        """A kill leaves the files as they are at that moment, and no lock."""

        def copied_first(*arguments, **named):
            left.append(shutil.copytree("out", f"killed-{len(left)}"))
            return step(*arguments, **named)

        return copied_first

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(os, name, stopping(getattr(os, name)))
        patch.setattr(Store, "_last_batch", staticmethod(stopping(Store._last_batch)))
        run(*command)
    assert len(left) > 10
    for folder in map(Path, left):
        assert len(gistmap.load(folder / "model").topics_) > 3
        is_fresh = not gistmap.open_project(folder).history()
        folder = folder / "earlier-1" if is_fresh else folder
        gistmap.open_project(folder).refresh()
        assert read(folder / "texts.csv").filter(id="T-1")["topic_name"].item() == "First"

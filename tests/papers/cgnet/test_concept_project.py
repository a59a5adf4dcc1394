"""The Concept-Project experiments, on a small model-written sample in the real set's layout."""

import importlib
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from gistmap import CGNet, InputError

CONCEPTS = {
    "forces": "Pushing or pulling an object changes its speed, and friction slows its motion.",
    "plants": "Green plants need sunlight and water to grow their leaves, roots and seeds.",
    "sound": "Vibrating matter makes sound waves, whose frequency we hear as pitch.",
}
PROJECTS = [
    ("forces", "Toy cars", "Roll toy cars down a steep ramp. Friction slows each car's speed."),
    ("forces", "Sled pull", "Pull a heavy sled over rough carpet, and measure the friction force."),
    ("plants", "Bean race", "Grow bean seeds in bright sunlight and deep shade. Count new leaves."),
    (
        "plants",
        "Thirsty cress",
        "Water young cress plants daily, and watch their white roots grow.",
    ),
    ("sound", "Straw flute", "Cut paper straws shorter, blow hard, and hear the pitch rise."),
    (
        "sound",
        "Rubber guitar",
        "Pluck tight rubber bands. Faster vibration raises sound frequency.",
    ),
]


@pytest.fixture
def folder(tmp_path):
    pairs = [(label, project) for label in CONCEPTS for project in PROJECTS]
    pairs.append(pairs[0])
    files = {
        "concepts": [f"{label}\t{CONCEPTS[label]}" for label, _ in pairs],
        "projects": [
            "\t||\t".join(["name", title, "Science", "https://example.org", content])
            for _, (_, title, content) in pairs
        ],
        "annotations": [str(int(label == project[0])) for label, project in pairs],
    }
    for name, lines in files.items():
        (tmp_path / f"{name}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return tmp_path


@pytest.fixture
def benchmark(monkeypatch, tmp_path):
    """Imports a module of benchmarks.cgnet, whose results go to the test's folder."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    for module in ("common", "cgnet.figures"):
        monkeypatch.setattr(f"benchmarks.{module}.RESULTS", tmp_path)
    return lambda name: importlib.import_module(f"benchmarks.cgnet.{name}")


def test_every_line_is_a_judged_pair(benchmark, folder):
    corpus = benchmark("concept_project").read_concept_project(folder)
    assert corpus.documents == [f"{title}\n{content}" for _, title, content in PROJECTS]
    assert corpus.queries == [*CONCEPTS.values(), CONCEPTS["forces"]]
    np.testing.assert_array_equal(corpus.grades[:3], np.repeat(np.eye(3), 2, axis=1))
    assert np.count_nonzero(~np.isnan(corpus.grades)) == 19


def test_files_saved_on_windows_read_alike(benchmark, folder):
    read = benchmark("concept_project").read_concept_project
    clean = read(folder)
    for path in folder.glob("*.txt"):
        path.write_text(path.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    np.testing.assert_equal(read(folder), clean)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("annotations", b"1\n0\n", "19 projects and 2 annotations"),
        ("annotations", b"yes\n" * 19, "0 and 1"),
        ("projects", b"a title\tits content\n", "Line 1 .* 5 fields"),
        ("concepts", b"\xff\xfe", "UTF-8"),
    ],
)
def test_a_wrong_file_is_named(benchmark, folder, name, content, message):
    (folder / f"{name}.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        benchmark("concept_project").read_concept_project(folder)


def test_the_command_runs_both_tables_and_both_figures(
    benchmark, folder, need, capsys, monkeypatch
):
    need("textblob")
    need("matplotlib")
    monkeypatch.setattr(benchmark("runs"), "CGNet", partial(CGNet, max_steps=20))
    benchmark("__main__").main([str(folder), "--concept-project", "--seeds=1", "--bert-tokens=0"])
    printed = capsys.readouterr().out
    titles = re.findall(r"^### (\w+ \d):.* on Concept-Project", printed, re.MULTILINE)
    assert titles == ["Table 1", "Table 4", "Figure 3", "Figure 4"]
    accuracy = re.search(r"^\| CGNet \| (\S+) \(0\.872\)", printed, re.MULTILINE)
    # Saying "no match" to every pair would score 12 of 19.
    assert float(accuracy[1]) > 12 / 19 + 0.05
    assert {path.stem for path in folder.glob("*.svg")} == {"cgnet-figure-3", "cgnet-figure-4"}

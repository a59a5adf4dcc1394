"""Time `assign` on 5,000 × 1,000 scores of several kinds, each in a process of its own."""

import argparse
import sys

import numpy as np

from benchmarks.common import print_table, processor, run_process

TEXTS, DOCUMENTS, PER_TEXT = 5000, 1000, 3
KINDS = {
    "random": "Independent scores, capacity 20",
    "popular": "Some documents suit all texts; no spare capacity; 25,000 conflicts",
    "ties": "99% zeros; loads from 10 to 20",
    "product": "All texts rank the documents alike; no spare capacity",
    "copies": "The documents are near-copies of 20; no spare capacity",
}


def solve(kind: str) -> float:
    import gistmap

    random = np.random.default_rng(0)
    scores = random.random((TEXTS, DOCUMENTS))
    settings = {"capacity": 20}
    if kind == "popular":
        scores += 5 * random.random(DOCUMENTS)
        conflicts = random.integers(1, [TEXTS + 1, DOCUMENTS + 1], (25_000, 2))
        settings = {"capacity": 15, "conflicts": conflicts}
    elif kind == "ties":
        scores = (scores > 0.99) * 1.0
        settings["min_load"] = 10
    elif kind == "product":
        scores = np.outer(scores[:, 0], scores[0])
        settings = {"capacity": 15}
    elif kind == "copies":
        scores = np.tile(scores[:, :20], DOCUMENTS // 20) + 1e-6 * scores
        settings = {"capacity": 15}
    return sum(gistmap.assign(scores, PER_TEXT, **settings)["score"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solve", choices=KINDS, help="solve one case in this process")
    if kind := parser.parse_args().solve:
        print(f"{solve(kind):.3f}")
        return
    print(f"{processor()}\n")
    rows = []
    for kind, description in KINDS.items():
        run = run_process([sys.executable, "-m", "benchmarks.assignment", "--solve", kind])
        figures = (f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}", f"{run.megabytes:.0f}")
        rows.append([description, *figures, run.output.strip()])
    print_table(["Scores", "Seconds", "CPU seconds", "Peak MB", "Total score"], rows)


if __name__ == "__main__":
    main()

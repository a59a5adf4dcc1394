"""Read the Concept-Project set (Gong et al., 2018): three files with one judged pair a line."""

import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.matching_sets import MatchSet
from gistmap import InputError

NAME = "concept-project"


def read_concept_project(folder: Path) -> MatchSet:
    """Concepts are the queries, and projects' titles and contents the documents.

    The set's name ends in a checksum, so that another folder's saved fits are never taken for its.
    """
    concepts = [text for _, text in _rows(folder / "concepts.txt", "\t", 2)]
    projects = [f"{row[1]}\n{row[4]}" for row in _rows(folder / "projects.txt", "\t||\t", 5)]
    labels = [label for (label,) in _rows(folder / "annotations.txt", "\t", 1)]
    if not len(concepts) == len(projects) == len(labels):
        raise InputError(
            f"{folder} has {len(concepts)} concepts, {len(projects)} projects and {len(labels)} "
            "annotations. Each of its three files needs one line a pair."
        )
    if set(labels) != {"0", "1"}:
        raise InputError(f"{folder / 'annotations.txt'} must hold lines of 0 and 1, and no others.")
    # A pair that is listed again gets a further copy of its concept, so that every line is scored.
    listed, rows, columns, cells = Counter(), {}, {}, []
    for concept, project in zip(concepts, projects, strict=True):
        listed[concept, project] += 1
        row = rows.setdefault((concept, listed[concept, project]), len(rows))
        cells.append((row, columns.setdefault(project, len(columns))))
    grades = np.full((len(rows), len(columns)), np.nan)
    grades[tuple(zip(*cells, strict=True))] = list(map(float, labels))
    checksum = zlib.crc32("\n".join([*concepts, *projects]).encode())
    return MatchSet(f"{NAME}-{checksum:08x}", [text for text, _ in rows], list(columns), grades)


def _rows(path: Path, separator: str, width: int) -> list[list[str]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").rstrip().split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Can't read {path} as UTF-8 text: {error}") from error
    rows = [[cell.strip() for cell in line.split(separator, width - 1)] for line in lines]
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise InputError(
                f"Line {number} of {path} needs {width} fields, separated by {separator!r}."
            )
    return rows

"""The five matching sets, in BEIR's layout, and the measure that each is judged by."""

import csv
import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

NAMES = ["scisumm2017", "scisumm2018", "qmsum", "reviewers", "cranfield"]
DRAWS = 10


class MatchSet(NamedTuple):
    """`grades` is queries × documents, and NaN where the pair wasn't judged."""

    name: str
    queries: list[str]
    documents: list[str]
    grades: np.ndarray


@cache
def read_set(data: Path, name: str) -> MatchSet:
    folder = data / "match" / name
    queries, documents = (_read(folder / f"{file}.jsonl") for file in ("queries", "corpus"))
    rows, columns = ({key: at for at, key in enumerate(each)} for each in (queries, documents))
    grades = np.full((len(queries), len(documents)), np.nan)
    with (folder / "qrels.tsv").open(encoding="utf-8") as file:
        for query, document, grade in list(csv.reader(file, delimiter="\t"))[1:]:
            grades[rows[query], columns[document]] = float(grade)
    return MatchSet(name, list(queries.values()), list(documents.values()), grades)


def _read(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8") as file:
        return {row["_id"]: row["text"] for row in map(json.loads, file)}


def candidates(corpus: MatchSet, draw: int = 0) -> list[np.ndarray]:
    """The documents that each query is ranked among, in a shuffled order, so ties favour none."""
    random = np.random.default_rng(draw)
    found = []
    for grades in corpus.grades:
        among = np.arange(len(grades))
        if corpus.name == "scisumm2017":
            among = among[~np.isnan(grades)]
        elif corpus.name == "scisumm2018":
            true, others = random.permutation(among[grades > 0]), among[~(grades > 0)]
            among = np.append(true[:5], random.choice(others, 15, replace=False))
        found.append(random.permutation(among))
    return found


def rankings(corpus: MatchSet, scores: np.ndarray, draw: int = 0) -> list[np.ndarray]:
    """For each query, whether each of its candidates is relevant, the best scored first."""
    return [
        grades[among[np.argsort(-row[among], kind="stable")]] > 0
        for grades, row, among in zip(corpus.grades, scores, candidates(corpus, draw), strict=True)
    ]


def pairwise_loss(corpus: MatchSet, scores: np.ndarray) -> float:
    """Over the pairs of papers that one reviewer graded: the share of grade differences missed."""
    cost = total = 0.0
    for grades, column in zip(corpus.grades.T, scores.T, strict=True):
        judged = ~np.isnan(grades)
        gaps = np.maximum(0, np.subtract.outer(grades[judged], grades[judged]))
        order = np.sign(np.subtract.outer(column[judged], column[judged]))
        cost += (gaps * (1 - order) / 2).sum()
        total += gaps.sum()
    return cost / total


def headline(corpus: MatchSet, scores: np.ndarray) -> float:
    """MRR, P@5, pairwise loss or nDCG@10, by set."""
    if corpus.name == "reviewers":
        return pairwise_loss(corpus, scores)
    if corpus.name == "scisumm2018":
        return np.mean([[r[:5].mean() for r in rankings(corpus, scores, d)] for d in range(DRAWS)])
    if corpus.name == "cranfield":
        w = 1 / np.log2(np.arange(2, 12))
        return np.mean([r[:10] @ w / w[: r.sum()].sum() for r in rankings(corpus, scores)])
    return np.mean([1 / (1 + r.argmax()) for r in rankings(corpus, scores)])


def five_set_mean(results: dict[str, float]) -> float:
    return float(np.mean([1 - results[n] if n == "reviewers" else results[n] for n in NAMES]))

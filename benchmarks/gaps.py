"""How well coverage finds the texts that no document answers."""

from collections import defaultdict

import numpy as np
from sklearn.metrics import roc_auc_score

import gistmap
from benchmarks.common import Cells, parser, print_table, read_columns
from benchmarks.matching import bm25
from benchmarks.matching_sets import MatchSet, read_set

_QUESTIONS_A_DOCUMENT = 25


def banking(data, without_every=4):
    """Each label's first questions are its document. Every fourth label gets none."""
    columns = read_columns(data, "banking77")
    labels = sorted(set(columns["label"]))
    removed = set(labels[::without_every] if without_every else ())
    shelf, texts, uncovered = defaultdict(list), [], []
    for text, label in zip(columns["text"], columns["label"], strict=True):
        if label not in removed and len(shelf[label]) < _QUESTIONS_A_DOCUMENT:
            shelf[label].append(text)
        else:
            texts.append(text)
            uncovered.append(label in removed)
    return texts, ["\n".join(lines) for lines in shelf.values()], np.array(uncovered)


def qmsum(data):
    """Every fourth meeting leaves the shelf."""
    corpus = read_set(data, "qmsum")
    kept = np.arange(len(corpus.documents)) % 4 > 0
    shelf = [text for text, stays in zip(corpus.documents, kept, strict=True) if stays]
    return corpus.queries, shelf, ~(corpus.grades[:, kept] > 0).any(axis=1)


def measure(texts, documents, uncovered):
    matcher = gistmap.Matcher().fit(documents)
    gaps = gistmap.find_gaps(texts, matcher)
    called = [topic.topic for topic in gaps.topics if topic.verdict == "gap"]
    in_gaps = np.isin(gaps.model.labels_, called)
    shares = [
        f"{in_gaps[rows].mean():.0%}" if rows.any() else "" for rows in (uncovered, ~uncovered)
    ]
    if uncovered.all() or not uncovered.any():
        return ["", "", "", *shares]
    cosines = (matcher.index_.encoder.encode(texts) @ matcher.index_.vectors.T).max(axis=1)
    coverage = np.nan_to_num(np.array(gaps.texts["coverage"], float))
    signals = coverage, bm25(MatchSet("", texts, documents, None)).max(axis=1), cosines
    return [*(roc_auc_score(uncovered, -signal) for signal in signals), *shares]


def main():
    options = parser(__doc__).parse_args()
    data, cells = options.data, Cells("gaps", options.minutes)
    cases = {
        "banking77, a quarter of the labels removed": lambda: banking(data),
        "banking77, none removed": lambda: banking(data, None),
        "qmsum, a quarter of the meetings removed": lambda: qmsum(data),
        "qmsum's queries, banking77's documents": lambda: (
            qmsum(data)[0],
            banking(data)[1],
            np.ones(len(qmsum(data)[0]), bool),
        ),
    }
    print_table(
        [
            "Case",
            "Coverage",
            "BM25's best score",
            "Best passage's cosine",
            "Uncovered texts in gaps",
            "Covered texts in gaps",
        ],
        [
            [name, *cells.get(name, lambda case=case: measure(*case()))]
            for name, case in cases.items()
        ],
    )


if __name__ == "__main__":
    main()

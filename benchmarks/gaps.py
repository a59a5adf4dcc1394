"""How well coverage finds the texts that no document answers."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import gistmap
from benchmarks.common import Cells, parser, print_table, read_columns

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
    """Every fourth meeting, by id, leaves the shelf."""
    folder = data / "match" / "qmsum"
    corpus, queries = (_by_id(folder / f"{name}.jsonl") for name in ("corpus", "queries"))
    removed = set(sorted(corpus)[::4])
    rows = [line.split("\t") for line in (folder / "qrels.tsv").read_text().splitlines()[1:]]
    answered = {query for query, document, _ in rows if document not in removed}
    shelf = [text for name, text in corpus.items() if name not in removed]
    return list(queries.values()), shelf, np.array([name not in answered for name in queries])


def _by_id(path: Path):
    with path.open(encoding="utf-8") as lines:
        return {row["_id"]: row["text"] for row in map(json.loads, lines)}


def bm25_best(texts, documents):
    import bm25s
    import Stemmer

    def tokens(strings):
        stemmer = Stemmer.Stemmer("english")
        return bm25s.tokenize(strings, stopwords="en", stemmer=stemmer, show_progress=False)

    index = bm25s.BM25()
    index.index(tokens(documents), show_progress=False)
    return index.retrieve(tokens(texts), k=1, show_progress=False)[1][:, 0]


def measure(texts, documents, uncovered):
    matcher = gistmap.Matcher().fit(documents)
    gaps = gistmap.find_gaps(texts, matcher)
    in_gaps = sum(topic.share for topic in gaps.topics if topic.verdict == "gap")
    if not uncovered.any():
        return ["", "", "", in_gaps]
    cosines = (matcher._encoder.encode(texts) @ matcher._vectors.T).max(axis=1)
    coverage = np.nan_to_num(np.array(gaps.texts["coverage"], float))
    signals = coverage, bm25_best(texts, documents), cosines
    return [*(roc_auc_score(uncovered, -signal) for signal in signals), in_gaps]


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
            np.zeros(1, bool),
        ),
    }
    print_table(
        ["Case", "Coverage", "BM25's best score", "Best passage's cosine", "Texts in gaps"],
        [
            [name, *cells.get(name, lambda case=case: measure(*case()))]
            for name, case in cases.items()
        ],
    )


if __name__ == "__main__":
    main()

"""Matching and gaps on real help centres. Run benchmarks/calibration.py first.

Each set is scored with the weights that were fitted without it.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score

import gistmap
from benchmarks import help_sets
from benchmarks.calibration import ENCODERS, weights_without
from benchmarks.common import Cells, parser, print_table
from benchmarks.help_sets import NAMES, Case, HelpSet, read_help
from benchmarks.matching import bm25
from benchmarks.matching_sets import MatchSet
from gistmap.retrieval.calibration import ANSWERED

LISTED = ("samsung-tv", "vira")


def run(case: Case, encoder: object) -> tuple[np.ndarray, np.ndarray]:
    """Each question's coverage, and its gap or 0."""
    result = gistmap.find_gaps(case.questions, case.shelf, encoder=encoder, n_topics=2)
    texts = result.texts.to_polars()
    return texts["coverage"].fill_null(0).to_numpy(), texts["gap"].fill_null(0).to_numpy()


def judged(coverage: np.ndarray, answered: np.ndarray) -> dict[str, float]:
    scored = answered >= 0
    return {
        "AUROC": roc_auc_score(answered[scored], coverage[scored]),
        "Unanswered found": np.mean(coverage[answered == 0] < ANSWERED),
        "False": np.mean(coverage[answered == 1] < ANSWERED),
    }


def listed(each: HelpSet, gaps: np.ndarray) -> dict[str, float]:
    labels = (
        each.answered[(gaps == gap) & (each.answered >= 0)] for gap in np.unique(gaps[gaps > 0])
    )
    true = [found.mean() <= 0.5 for found in labels if len(found)][:10]
    subjects = defaultdict(list)
    for row in np.flatnonzero(each.answered == 0):
        for document in each.answers[row]:
            subjects[document].append(gaps[row] > 0)
    found = [3 * sum(rows) >= len(rows) for rows in subjects.values() if len(rows) >= 3]
    return {
        "True among the top ten": np.mean(true or [0]),
        "Missing subjects found": np.mean(found),
    }


def measure(data: Path, name: str, encoder: object) -> dict[str, float]:
    each = read_help(data, name)
    with weights_without(name):
        whole = gistmap.find_gaps(each.questions, each.corpus, encoder=encoder, n_topics=2).texts
        right = [
            best in answers for best, answers in zip(whole["doc_id"], each.answers, strict=True)
        ]
        coverage, gaps = run(help_sets.removed(each), encoder)
        found = {"Right document first": np.mean(right), **judged(coverage, each.answered)}
        found |= listed(each, gaps) if name in LISTED else {}
        found["Needless"] = np.mean([gap is not None for gap in whole["gap"]])
        if name in help_sets.ENDINGS:
            case = help_sets.strays(each, help_sets.STRAYS[30:])
            found["Strays"] = np.mean(run(case, encoder)[0][case.answered == 0] < ANSWERED)
    return found


def hybrid_first(data: Path, name: str) -> float:
    """The peer: BM25 with titles and MiniLM's best passage, each standardised, and added."""
    each = read_help(data, name)
    titled = [f"{one.title}\n{one.text}" for one in each.corpus]
    index = gistmap.Matcher().fit(each.corpus).index_
    cosines = index.encoder.encode(each.questions) @ index.dense.vectors.T
    scores = (
        bm25(MatchSet(name, each.questions, titled, None)),
        np.maximum.reduceat(cosines, index.corpus.firsts[:-1], axis=1),
    )
    best = sum(np.nan_to_num(zscore(found, axis=1)) for found in scores).argmax(axis=1)
    return np.mean([each.corpus[at].id in ids for at, ids in zip(best, each.answers, strict=True)])


def measure_odd(data: Path, make: str, names: list[str]) -> dict[str, float]:
    """The cases of several sets, pooled."""
    coverages, labels = [], []
    for name in names:
        each = read_help(data, name)
        if make.isdecimal():
            cases = [help_sets.few_documents(each, int(make), seed) for seed in range(4, 7)]
        else:
            cases = [getattr(help_sets, make)(each)]
        with weights_without(name):
            coverages += [run(case, "auto")[0] for case in cases]
        labels += [case.answered for case in cases]
    return judged(np.concatenate(coverages), np.concatenate(labels))


def measure_lists(data: Path) -> dict[str, float]:
    case = help_sets.question_lists(data)
    return judged(run(case, "auto")[0], case.answered)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--encoders", nargs="+", default=ENCODERS, help="as in --encoder")
    options = arguments.parse_args()
    data, cells = options.data, Cells("gaps", options.minutes)
    for name in options.encoders:
        found = [cells.get(f"{name} {each}", measure, data, each, name) for each in NAMES]
        rows = [
            [measure, *(each.get(measure, "") for each in found), float(np.mean(known))]
            for measure in found[-1]
            for known in [[each[measure] for each in found if measure in each]]
        ]
        print_table([name, *NAMES, "Mean"], rows)
    peer = [cells.get(f"hybrid {each}", hybrid_first, data, each) for each in NAMES]
    print_table(["Peer", *NAMES, "Mean"], [["Right document first", *peer, float(np.mean(peer))]])
    odd = {
        "3 documents": (measure_odd, data, "3", NAMES),
        "10 documents": (measure_odd, data, "10", NAMES),
        "One long manual": (measure_odd, data, "one_manual", ["wixqa", "samsung-tv"]),
        "Four versions of each": (measure_odd, data, "near_copies", ["wixqa", "samsung-tv"]),
        "Lists of questions (banking77)": (measure_lists, data),
    }
    rows = [[name, *cells.get(name, *call).values()] for name, call in odd.items()]
    print_table(["Shelf", "AUROC", "Unanswered found", "False"], rows)


if __name__ == "__main__":
    main()

"""Rerun Tables 1 to 5 and Figures 2 to 4 of the CGNet paper. Published figures are in brackets.

Each fit is saved as it finishes, so the same command resumes a stopped run.
"""

import numpy as np

from benchmarks.cgnet import figures, published, speed
from benchmarks.cgnet.protocol import Outcome, p_value
from benchmarks.cgnet.runs import (
    ABLATIONS,
    CONCEPT_COUNTS,
    PHRASE_LENGTHS,
    UNREPAIRED,
    Runs,
    spelled,
)
from benchmarks.common import RESULTS, parser, print_table

_DECISIONS = ["Accuracy", "Precision", "Recall", "F1", "Loss"]


def table_1(runs: Runs) -> None:
    """Table 1: match or no match, on reviewers (published: Concept-Project)"""
    _compare("Method", _DECISIONS, runs.methods("reviewers"), published.TABLE_1)


def table_2(runs: Runs) -> None:
    """Table 2: a summary's own paper, on scisumm2017"""
    _compare("Method", ["MRR", "P@1", "NDCG"], runs.methods("scisumm2017"), published.TABLE_2)
    by_seed = ", ".join(f"{each:.3f}" for each in runs.each_seed("scisumm2017")[:, 0])
    print(f"CGNet's MRR by seed: {by_seed}\n")


def figure_2(runs: Runs) -> None:
    """Figure 2: a summary's citing papers, on scisumm2018"""
    methods = runs.methods("scisumm2018")
    print_table(
        ["Method", *(f"P@{k}" for k in range(1, 6)), "SD of P@5", "p"],
        [
            [method, *found.figures[:5], found.figures[-1], p_value(methods["CGNet"], found)]
            for method, found in methods.items()
        ],
    )


def table_3(runs: Runs) -> None:
    """Table 3: five concepts of reviewers, evenly spaced from the largest, under seed 0"""
    concepts = runs.fits("reviewers")[0]["concepts"]
    ranks = range(0, len(concepts), -(-len(concepts) // 5))
    print_table(["Rank by size", "Phrases"], [[n + 1, ", ".join(concepts[n])] for n in ranks])


def table_4(runs: Runs) -> None:
    """Table 4: ablations, on reviewers (published: Concept-Project)"""
    variants = {"CGNet": {}} | ABLATIONS
    found = {name: runs.cgnet("reviewers", **settings) for name, settings in variants.items()}
    _compare("Variant", _DECISIONS, found, published.TABLE_4)
    by_seed = ", ".join(f"{each:.3f}" for each in runs.each_seed("reviewers")[:, 0])
    print(f"CGNet's accuracy by seed: {by_seed}\n")


def figure_3(runs: Runs) -> None:
    """Figure 3: the number of concepts, on reviewers"""
    _sweep(runs, "Concepts", _COUNTS)


def figure_4(runs: Runs) -> None:
    """Figure 4: the length of phrases, on reviewers"""
    _sweep(runs, "Words in a phrase", PHRASE_LENGTHS)


def repairs(runs: Runs) -> None:
    """Each repair undone, on reviewers"""
    variants = {f"`{spelled(settings)}`": settings for settings in UNREPAIRED}
    _sweep(runs, "Setting", {"Defaults": {}} | variants)


def table_5(runs: Runs) -> None:
    """Table 5: times"""
    speed.report(runs.data, runs.cells.get)


def plots(runs: Runs) -> None:
    """Figures 2 to 4, drawn"""
    counts, lengths = (
        {name: runs.cgnet("reviewers", **settings) for name, settings in sweep.items()}
        for sweep in (_COUNTS, PHRASE_LENGTHS)
    )
    figures.draw(RESULTS / "cgnet.svg", runs.methods("scisumm2018"), counts, lengths)
    print("Wrote benchmarks/results/cgnet.svg")


_COUNTS = {str(count): {"n_concepts": count} for count in CONCEPT_COUNTS}
_PARTS = {
    part.__name__: part
    for part in (
        *(table_1, table_2, figure_2, table_3, table_4),
        *(figure_3, figure_4, repairs, table_5, plots),
    )
}


def _compare(kind: str, columns: list[str], found: dict[str, Outcome], paper: dict) -> None:
    rows = []
    for name, outcome in found.items():
        cells = [f"{value:.3f}" for value in outcome.figures]
        for column, value in enumerate(paper.get("BERT" if name.startswith("BERT") else name, ())):
            cells[column] += f" ({value:.3f})"
        rows.append([name, *cells, p_value(found["CGNet"], outcome)])
    if "InferSent" in paper:
        cells = [f"({value:.3f})" for value in paper["InferSent"]]
        rows.append(["InferSent, not run", *cells, *[""] * (len(columns) + 1 - len(cells))])
    print_table([kind, *columns, "p"], rows)


def _sweep(runs: Runs, kind: str, variants: dict[str, dict]) -> None:
    rows, notes = [], []
    for name, settings in variants.items():
        fits, outcome = runs.fits("reviewers", **settings), runs.cgnet("reviewers", **settings)
        if outcome is None:
            rows.append([name, "", "none", "", "", "", ""])
            notes += [f"{name}: {fit['error']}" for fit in fits if "error" in fit][:1]
            continue
        assigned = np.mean([fit["assigned"] for fit in fits])
        p = p_value(runs.cgnet("reviewers"), outcome)
        rows.append(
            [name, f"{fits[0]['phrases']:,}", f"{assigned:.0%}", *outcome.figures[[0, 3, 4]], p]
        )
        notes += [f"{name}: {warning}" for warning in fits[0]["warnings"]]
    print_table([kind, "Phrases", "In a concept", "Accuracy", "F1", "Loss", "p"], rows)
    print(*notes, "", sep="\n")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS, metavar="PART")
    arguments.add_argument(
        "--bert-tokens", type=int, default=128, help="how much of a text BERT reads, up to 512"
    )
    options = arguments.parse_args()
    runs = Runs(options.data, options.minutes, options.bert_tokens)
    for name in options.only:
        print(f"### {_PARTS[name].__doc__}\n")
        _PARTS[name](runs)


if __name__ == "__main__":
    main()

"""Rerun Tables 1 to 5 and Figures 2 to 4 of the CGNet paper. Published figures are in brackets.

Each fit is saved as it finishes, so the same command resumes a stopped run.
"""

import numpy as np

from benchmarks.cgnet import figures, published, speed
from benchmarks.cgnet.protocol import Outcome, interval, measure, p_value
from benchmarks.cgnet.runs import (
    ABLATIONS,
    CONCEPT_COUNTS,
    CONCEPTS,
    MODELS,
    PHRASE_LENGTHS,
    UNREPAIRED,
    VECTORS,
    Runs,
    spelled,
)
from benchmarks.common import parser, print_table
from benchmarks.matching_sets import MatchSet
from gistmap import InputError

_DECISIONS = ["Accuracy", "Precision", "Recall", "F1", "Loss"]


def tuning(runs: Runs) -> None:
    """Vectors and concepts, under seed 0: scisumm2018's P@5 / reviewers' loss"""
    sets = [runs.read("scisumm2018"), runs.read("reviewers")]
    found = {
        (row, column): [runs.cgnet(each, kind | concepts, 1).figures[4] for each in sets]
        for row, kind in VECTORS.items()
        for column, concepts in CONCEPTS.items()
    }
    cell = "{:.3f} / {:.3f}".format
    rows = [[row, *(cell(*found[row, column]) for column in CONCEPTS)] for row in VECTORS]
    print_table(["Vectors", *CONCEPTS], rows)
    best = max((p5 - loss, key) for key, (p5, loss) in found.items() if key[1] != "No concepts")
    print("Best with concepts, by P@5 − loss: {}; {}\n".format(*best[1]))


def table_1(runs: Runs) -> None:
    """Table 1: match or no match, on {pairs} (published: Concept-Project)"""
    _compare("Method", _DECISIONS, runs.methods(runs.pairs), published.TABLE_1)
    _by_seed(runs, runs.pairs, "accuracy", 0)
    _by_seed(runs, runs.pairs, "loss", 4)


def table_2(runs: Runs) -> None:
    """Table 2: a summary's own paper, on scisumm2017"""
    corpus = runs.read("scisumm2017")
    methods = runs.methods(corpus)
    _compare("Method", ["MRR", "P@1", "NDCG"], methods, published.TABLE_2)
    print_table(
        ["Method", "MRR's 95% interval over the queries"],
        [[method, interval(found)] for method, found in methods.items()],
    )
    _by_seed(runs, corpus, "MRR", 0)


def vectors(runs: Runs) -> None:
    """Each kind of vector on scisumm2017, under the default concepts. Nothing is chosen here"""
    corpus = runs.read("scisumm2017")
    found = {name: runs.cgnet(corpus, settings) for name, settings in VECTORS.items()}
    rows = [[name, each.figures[0], interval(each)] for name, each in found.items()]
    print_table(["Vectors", "MRR", "95% interval over the queries"], rows)


def figure_2(runs: Runs) -> None:
    """Figure 2: a summary's citing papers, on scisumm2018"""
    corpus = runs.read("scisumm2018")
    methods = runs.methods(corpus)
    print_table(
        ["Method", *(f"P@{k}" for k in range(1, 6)), "SD of P@5", "p"],
        [
            [method, *found.figures[:5], found.figures[-1], p_value(methods["CGNet"], found)]
            for method, found in methods.items()
        ],
    )
    _by_seed(runs, corpus, "P@5", 4)
    figures.precision_at_k(methods)


def table_3(runs: Runs) -> None:
    """Table 3: five concepts of {pairs}, evenly spaced from the largest, under seed 0"""
    concepts = runs.fits(runs.pairs, {}, 1)[0]["concepts"]
    ranks = range(0, len(concepts), -(-len(concepts) // 5))
    print_table(["Rank by size", "Phrases"], [[n + 1, ", ".join(concepts[n])] for n in ranks])


def table_4(runs: Runs) -> None:
    """Table 4: ablations, on {pairs} (published: Concept-Project)"""
    variants = {"CGNet": {}} | ABLATIONS
    found = {name: runs.cgnet(runs.pairs, settings) for name, settings in variants.items()}
    _compare("Variant", _DECISIONS, found, published.TABLE_4)


def figure_3(runs: Runs) -> None:
    """Figure 3: the number of concepts, on {pairs}"""
    counts = {str(count): {"n_concepts": count} for count in CONCEPT_COUNTS}
    figures.sweep("figure-3", "Concepts", _sweep(runs, "Concepts", counts))


def figure_4(runs: Runs) -> None:
    """Figure 4: the length of phrases, on {pairs}"""
    label = "Words in a phrase"
    figures.sweep("figure-4", label, _sweep(runs, label, PHRASE_LENGTHS))


def repairs(runs: Runs) -> None:
    """Each repair undone, on {pairs}"""
    variants = {f"`{spelled(settings)}`": settings for settings in UNREPAIRED}
    _sweep(runs, "Setting", {"Defaults": {}} | variants)


def table_5(runs: Runs) -> None:
    """Table 5: times"""
    speed.report(runs.options.data, runs.cells.get)


_PARTS = {
    part.__name__: part
    for part in (
        *(tuning, table_1, table_2, vectors, figure_2, table_3),
        *(table_4, figure_3, figure_4, repairs, table_5),
    )
}
_ON_CONCEPT_PROJECT = ["table_1", "table_4", "figure_3", "figure_4"]


def _compare(kind: str, columns: list[str], found: dict[str, Outcome | None], paper: dict) -> None:
    rows = []
    for name, outcome in found.items():
        if outcome is None:
            rows.append([name, "no phrase is in a concept", *[""] * len(columns)])
            continue
        cells = [f"{value:.3f}" for value in outcome.figures]
        for column, value in enumerate(paper.get("BERT" if name.startswith("BERT") else name, ())):
            cells[column] += f" ({value:.3f})"
        rows.append([name, *cells, p_value(found["CGNet"] or outcome, outcome)])
    if "InferSent" in paper:
        cells = [f"({value:.3f})" for value in paper["InferSent"]]
        rows.append(["InferSent, not run", *cells, *[""] * (len(columns) + 1 - len(cells))])
    print_table([kind, *columns, "p"], rows)


def _by_seed(runs: Runs, corpus: MatchSet, name: str, column: int) -> None:
    for model, settings in MODELS.items():
        fits = [fit for fit in runs.fits(corpus, settings) if "scores" in fit]
        values = (measure(corpus, fit["scores"]).figures[column] for fit in fits)
        print(f"{model}, {name} by seed:", *(f"{value:.3f}" for value in values))
    print()


def _sweep(runs: Runs, kind: str, variants: dict[str, dict]) -> dict[str, Outcome | None]:
    rows, notes = [], []
    found = {name: runs.cgnet(runs.pairs, settings) for name, settings in variants.items()}
    for name, outcome in found.items():
        fits = runs.fits(runs.pairs, variants[name])
        if outcome is None:
            rows.append([name, "", "none", "", "", "", ""])
            notes += [f"{name}: {fit['error']}" for fit in fits if "error" in fit][:1]
            continue
        assigned = np.mean([fit["assigned"] for fit in fits])
        p = p_value(runs.cgnet(runs.pairs, {}) or outcome, outcome)
        rows.append(
            [name, f"{fits[0]['phrases']:,}", f"{assigned:.0%}", *outcome.figures[[0, 3, 4]], p]
        )
        notes += [f"{name}: {warning}" for warning in fits[0]["warnings"]]
    print_table([kind, "Phrases", "In a concept", "Accuracy", "F1", "Loss", "p"], rows)
    print(*notes, "", sep="\n")
    return found


def main(given: list[str] | None = None) -> None:
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--only", nargs="+", choices=_PARTS, metavar="PART", help=", ".join(_PARTS))
    add("--seeds", type=int, help="for each variant of CGNet (default: 3, and 5 on scisumm2017)")
    add("--bert-tokens", type=int, default=128, help="how much BERT reads: up to 512, or 0 to skip")
    add(
        "--concept-project",
        action="store_true",
        help="data is the Concept-Project folder: run Tables 1 and 4 and Figures 3 and 4 on it",
    )
    options = arguments.parse_args(given)
    try:
        runs = Runs(options)
    except InputError as error:
        arguments.error(str(error))
    pairs = "Concept-Project" if options.concept_project else "reviewers"
    for name in options.only or (_ON_CONCEPT_PROJECT if options.concept_project else _PARTS):
        print(f"### {_PARTS[name].__doc__.format(pairs=pairs)}\n")
        _PARTS[name](runs)


if __name__ == "__main__":
    main()

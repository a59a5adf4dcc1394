"""Print our figures, as the mean and the standard deviation over the seeds, and the paper's."""

from itertools import product

import numpy as np

from benchmarks.common import print_table
from benchmarks.tsctm import published
from benchmarks.tsctm.coherence import CONTROLS
from benchmarks.tsctm.corpora import SETS
from benchmarks.tsctm.grid import COLUMNS, PRODLDA, RIVALS, VARIANTS
from benchmarks.tsctm.measures import mcnemar

HEADS = [f"{name} {topics}" for name, topics in COLUMNS]
COHERENCE = {"npmi": "NPMI", "vectors": "Vectors", "cv": "C_V"}
OTHERS = {"tu": "TU", "purity": "Purity", "nmi": "NMI"}


def print_all(results, corpora):
    """`results(set, K, model, augmented)` lists the result of each seed that is done."""
    print("Table 1: the sets (published)\n")
    rows = []
    for corpus, sizes in zip(corpora, published.TABLE_1, strict=True):
        pairs = zip(corpus.counts.shape, sizes, strict=True)
        rows.append([corpus.name, *(f"{ours:,} ({theirs:,})" for ours, theirs in pairs)])
    print_table(["Set", "Texts kept", "Words"], rows)
    print("The measures of coherence, on words that mean nothing\n")
    _ours(results, CONTROLS, False, COHERENCE)
    models = [*PRODLDA, *VARIANTS]
    print("Tables 2 and 4, and Figure 3's accuracy: without views\n")
    _ours(results, models, False, COHERENCE | OTHERS | {"accuracy": "SVM"})
    print("Tables 2, 3 and 5: with views\n")
    _ours(results, models, True, COHERENCE | OTHERS | {"cosine": "Cosine"})
    _examples(results)
    _significance(results)
    _published("Tables 2 and 3: C_V / TU", HEADS, published.TABLES_2_AND_3)
    _published("Table 4: purity / NMI", SETS, published.TABLE_4)
    _published("Table 5: cosine", HEADS, published.TABLE_5)


def _ours(results, models, augmented, measures):
    rows = [
        [name, topics, model, *(_summary(found, measure) for measure in measures), len(found)]
        for (name, topics), model in product(COLUMNS, models)
        if (found := results(name, topics, model, augmented))
    ]
    print_table(["Set", "K", "Model", *measures.values(), "Seeds"], rows)


def _summary(found, measure):
    values = [each[measure] for each in found if measure in each]
    if len(values) < 2:
        return "".join(map(_short, values))
    return f"{_short(np.mean(values))} ±{_short(np.std(values, ddof=1))}"


def _short(value):
    return f"{value:z.3f}".replace("0.", ".").replace("-", "−")


def _published(title, heads, table):
    print(f"Published, {title}\n")
    cells = {model: np.reshape(row.split(), (len(heads), -1)) for model, row in table.items()}
    print_table(["Model", *heads], [[model, *map(" / ".join, row)] for model, row in cells.items()])


def _examples(results):
    print("Table 6: the googlenews topics that rank the paper's three words highest\n")
    rows = []
    for model, word in product([*RIVALS, "TSCTM"], ["giraffe", "animation", "kanye"]):
        for found in results("googlenews", 50, model, False)[:1]:
            holders = [topic.split() for topic in found["topics"] if word in topic.split()]
            best = min(holders, key=lambda topic: topic.index(word), default=[])
            rows.append([model, word, len(holders), " ".join(best[:10])])
    print_table(["Model", "Word", "Topics that list it", "Top 10 words"], rows)


def _significance(results):
    print("Figure 3: TSCTM's gain in accuracy, and McNemar's test at the least significant seeds\n")

    def test(column, rival):
        pairs = product(results(*column, "TSCTM", False), results(*column, rival, False))
        tests = [(mcnemar(a, b), a["accuracy"] - b["accuracy"]) for a, b in pairs]
        return "{1:+.3f}, p = {0:.1g}".format(*max(tests)) if tests else "not run"

    rows = [[rival, *(test(column, rival) for column in COLUMNS)] for rival in RIVALS]
    print_table(["Against", *HEADS], rows)

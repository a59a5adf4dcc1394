"""Print our figures, each with the published one in brackets."""

from itertools import product

import numpy as np

from benchmarks.common import print_table
from benchmarks.tsctm.corpora import SETS
from benchmarks.tsctm.grid import ABLATIONS, COUNTS
from benchmarks.tsctm.measures import mcnemar

COLUMNS = list(product(SETS, COUNTS))
HEADS = [f"{name} {topics}" for name, topics in COLUMNS]
NAMES = {"fast": "TSCTM", "paper": "TSCTM, paper schedule"}

# The paper's figures, in the order of COLUMNS or SETS. Its C_V has another reference corpus.
PUBLISHED_SIZES = [(31223, 6391), (8000, 5603), (11066, 2451)]
PUBLISHED_TU = {
    ("ProdLDA", False): [0.929, 0.894, 0.563, 0.610, 0.725, 0.655],
    ("fast", False): [0.997, 0.936, 0.990, 0.954, 0.995, 0.934],
    ("ProdLDA", True): [0.950, 0.920, 0.623, 0.528, 0.777, 0.742],
    ("fast", True): [0.997, 0.968, 0.996, 0.969, 1.000, 0.968],
    ("traditional", True): [0.849, 0.693, 0.957, 0.816, 0.943, 0.689],
    ("no-negatives", True): [0.929, 0.850, 0.758, 0.503, 0.757, 0.654],
    ("no-positives", True): [0.993, 0.931, 0.991, 0.960, 0.999, 0.956],
}
PUBLISHED_CLUSTERS = {
    "ProdLDA": {"purity": [0.260, 0.773, 0.089], "nmi": [0.002, 0.267, 0.137]},
    "TSCTM": {"purity": [0.610, 0.811, 0.563], "nmi": [0.239, 0.317, 0.766]},
}
PUBLISHED_COSINES = {
    "ProdLDA": [0.412, 0.272, 0.612, 0.549, 0.304, 0.433],
    "fast": [0.946, 0.945, 0.986, 0.987, 0.974, 0.974],
}


def print_all(results, corpora):
    print("Table 1: the sets\n")
    print_table(
        ["Set", "Texts kept", "Words"],
        [
            [
                corpus.name,
                *(f"{a:,} ({b:,})" for a, b in zip(corpus.counts.shape, sizes, strict=True)),
            ]
            for corpus, sizes in zip(corpora, PUBLISHED_SIZES, strict=True)
        ],
    )
    _topic_quality(results)
    _clustering(results)
    print("Table 5: cosine of a text's and its view's topic distributions\n")
    print_table(
        ["Model", *HEADS],
        [_row(results, model, True, "cosine", each) for model, each in PUBLISHED_COSINES.items()],
    )
    _examples(results)
    _significance(results)


def _topic_quality(results):
    for title, measure in [("C_V", "cv"), ("TU", "tu"), ("seeds done", None)]:
        print(f"Tables 2 and 3: {title}\n")
        rows = []
        for (model, augmented), published in PUBLISHED_TU.items():
            name, *row = _row(results, model, augmented, measure, measure == "tu" and published)
            rows.append([name + ", views" * (augmented and model not in ABLATIONS), *row])
        print_table(["Model", *HEADS], rows)


def _clustering(results):
    print("Table 4: clustering at K = 50\n")
    rows = []
    for (number, name), model in product(enumerate(SETS), ["ProdLDA", "paper", "fast"]):
        found = results(name, 50, model, False)
        published = PUBLISHED_CLUSTERS["ProdLDA" if model == "ProdLDA" else "TSCTM"]
        figures = [_mean(found, measure, each[number]) for measure, each in published.items()]
        others = [_mean(found, "tu"), _mean(found, "cv"), len(found)]
        rows.append([name, NAMES.get(model, model), *figures, *others])
    print_table(["Set", "Model", "Purity", "NMI", "TU", "C_V", "Seeds"], rows)


def _examples(results):
    print("Table 6: the googlenews topics that rank the paper's three words highest\n")
    rows = []
    for model in ("ProdLDA", "fast"):
        for found, word in product(
            results("googlenews", 50, model, False)[:1], ["giraffe", "animation", "kanye"]
        ):
            holders = [topic.split() for topic in found["topics"] if word in topic.split()]
            best = min(holders, key=lambda topic: topic.index(word), default=[])
            rows.append([NAMES.get(model, model), word, len(holders), " ".join(best[:10])])
    print_table(["Model", "Word", "Topics that list it", "Top 10 words"], rows)


def _significance(results):
    print("Figure 3: McNemar's test of the two SVMs, at TSCTM's least significant seed\n")
    row = []
    for column in COLUMNS:
        pairs = product(results(*column, "fast", False), results(*column, "ProdLDA", False))
        tests = [(mcnemar(a, b), a["accuracy"] - b["accuracy"]) for a, b in pairs]
        row.append("{1:+.3f}, p = {0:.1g}".format(*max(tests)) if tests else "not run")
    print_table(["", *HEADS], [["TSCTM's gain in accuracy", *row]])


def _row(results, model, augmented, measure, published=None):
    found = [results(*column, model, augmented) for column in COLUMNS]
    if measure is None:
        return [NAMES.get(model, model), *map(len, found)]
    pairs = zip(found, published or [None] * len(found), strict=True)
    return [NAMES.get(model, model), *(_mean(each, measure, theirs) for each, theirs in pairs)]


def _mean(found, measure, published=None):
    ours = _short(np.mean([each[measure] for each in found])) if found else "not run"
    return ours if published is None else f"{ours} ({_short(published)})"


def _short(value):
    return f"{value:.3f}".removeprefix("0")

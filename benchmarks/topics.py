"""Topic quality on the four sets, on small samples and in Chinese, beside BERTopic and k-means."""

import csv
import tempfile
from collections import defaultdict
from functools import partial
from itertools import chain, combinations
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.common import Cells, parser, print_table, read_columns, run_peer, write_texts
from gistmap import TopicModel, metrics
from gistmap.encoders import Resources, choose_encoder

SETS = ["tagmynews", "agnews", "googlenews", "banking77"]
SEEDS = range(3)
SAMPLES = range(10)
SAMPLED_CLASSES = 12


def scored(labels, found):
    return {
        "accuracy": metrics.accuracy(labels, found),
        "nmi": metrics.nmi(labels, found),
        "count": len(set(found) - {-1}),
        "found": found,
    }


def is_right(labels, found):
    """For each text, under the best one-to-one map of topics to classes."""
    classes, topics = (np.unique(each, return_inverse=True)[1] for each in (labels, found))
    table = contingency_matrix(classes, topics)
    mapped = np.zeros(table.shape, bool)
    mapped[linear_sum_assignment(table, maximize=True)] = True
    return mapped[classes, topics]


def ours(texts, labels, seed, own_count=False, **settings):
    count = "auto" if own_count else len(set(labels))
    model = TopicModel(count, random_state=seed, **settings).fit(texts)
    confidence = np.nan_to_num(np.array(model.texts_["confidence"], float))
    halves = np.array_split(np.argsort(confidence, kind="stable"), 2)
    right = is_right(labels, model.labels_)
    return scored(labels, model.labels_) | {
        "halves": [right[half].mean() for half in halves],
        "names": model.topics_["name"],
    }


def k_means(texts, labels, seed, encoder="auto"):
    vectors = choose_encoder(encoder, False, Resources()).encode(texts)
    # Several starts are cheap on few texts, and make the peer stronger.
    starts = 10 if len(texts) <= 1000 else 1
    model = KMeans(len(set(labels)), n_init=starts, random_state=seed)
    return scored(labels, model.fit_predict(vectors))


def bertopic(texts, labels, python):
    with tempfile.TemporaryDirectory() as folder:
        _, found = run_peer(python, "bertopic", write_texts(Path(folder, "texts.csv"), texts))
    return scored(labels, found)


def corpus(data, name):
    columns = read_columns(data, name)
    return columns["text"], columns["label"]


def sample(data, size, seed):
    texts, labels = map(np.array, corpus(data, "banking77"))
    random = np.random.default_rng(seed)
    classes = random.choice(np.unique(labels), SAMPLED_CLASSES, replace=False)
    rows = random.permutation(np.flatnonzero(np.isin(labels, classes)))[:size]
    return texts[rows].tolist(), labels[rows].tolist()


def pair(runs):
    means = (np.mean([run[name] for run in runs]) for name in ("accuracy", "nmi"))
    return "/".join(f"{mean:.3f}".removeprefix("0") for mean in means)


METHODS = {
    "gistmap, true count": ours,
    "gistmap, own count": lambda *given: ours(*given, own_count=True),
    "gistmap, true count, `--encoder none`": lambda *given: ours(*given, encoder="none"),
    "k-means on the same vectors, true count": k_means,
}


def four_sets(cells, options):
    found = {
        method: [
            [cells.get(f"{method} {name} {s}", fit, *corpus(options.data, name), s) for s in SEEDS]
            for name in SETS
        ]
        for method, fit in METHODS.items()
    }
    found["BERTopic, own count"] = [
        [cells.get(f"BERTopic {name}", bertopic, *corpus(options.data, name), options.peers)]
        for name in SETS
    ]
    print_table(
        ["Accuracy/NMI", *SETS, "Mean"],
        [
            [method, *map(pair, sets), pair([run for runs in sets for run in runs])]
            for method, sets in found.items()
        ],
    )
    given, own = found["gistmap, true count"], found["gistmap, own count"]
    print_table(
        ["", *SETS],
        [
            ["Own count, by seed", *(", ".join(str(r["count"]) for r in runs) for runs in own)],
            ["Adjusted Rand index between seeds, true count", *map(agreement, given)],
            ["The same, own count", *map(agreement, own)],
            ["Accuracy of the surer half", *(half(runs, 1) for runs in given)],
            ["Accuracy of the other half", *(half(runs, 0) for runs in given)],
        ],
    )


def qualities(cells, options):
    def row(title, **settings):
        fit = partial(ours, **settings)
        sets = [
            [cells.get(f"{title} {name} {s}", fit, *corpus(options.data, name), s) for s in SEEDS]
            for name in SETS
        ]
        return [f"`--quality {title}`", *map(pair, sets), pair([*chain(*sets)])]

    rows = [row("draft", quality="draft"), row("best", encoder="best")]
    print_table(["True count", *SETS, "Mean"], rows)


def agreement(runs):
    return np.mean([adjusted_rand_score(a["found"], b["found"]) for a, b in combinations(runs, 2)])


def half(runs, which):
    return np.mean([run["halves"][which] for run in runs])


def small_samples(cells, options):
    def result(method, size):
        fit, data = METHODS[method], options.data
        return pair(
            [cells.get(f"{method} {size} {s}", fit, *sample(data, size, s), s) for s in SAMPLES]
        )

    print_table(
        ["12 classes of banking77", "300 texts", "1,000 texts"],
        [[method, result(method, 300), result(method, 1000)] for method in METHODS],
    )


def small_groups(cells, options):
    """Each chatbot's messages, and each side of each debate, fitted alone with our own count."""

    def within(name, *columns):
        with (options.data / "feedback" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            groups = defaultdict(list)
            for row in csv.DictReader(file):
                groups[tuple(row[each] for each in columns)].append(row)
        runs = []
        for rows in groups.values():
            found = TopicModel().fit([row["text"] for row in rows]).labels_
            labels = np.array([row["label"].partition("|")[0] for row in rows])
            known = ~np.isin(labels, ["", "NO_NODES_DETECTED"])
            runs.append(scored(labels[known], found[known]) | {"count": len(set(found) - {-1})})
        counts = [run["count"] for run in runs]
        return [pair(runs), f"{min(counts)} to {max(counts)}"]

    sets = {"hint3": ["group"], "argkp": ["group", "stance"]}
    print_table(
        ["Within groups", "Accuracy/NMI", "Topics"],
        [[name, *cells.get(f"within {name}", within, name, *sets[name])] for name in sets],
    )


def chinese(cells, options):
    given = corpus(options.data, "thucnews-zh")
    found = {
        "gistmap": [cells.get(f"zh {s}", ours, *given, s) for s in SEEDS],
        "k-means": [cells.get(f"zh peer {s}", k_means, *given, s, "multilingual") for s in SEEDS],
    }
    print_table(["thucnews-zh", "Accuracy/NMI"], [[name, pair(found[name])] for name in found])
    print("Names:", "; ".join(found["gistmap"][0]["names"]))


def main():
    every = four_sets, small_samples, small_groups, chinese, qualities
    parts = {part.__name__: part for part in every}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = arguments.parse_args()
    cells = Cells("topics", options.minutes)
    for name in options.only:
        parts[name](cells, options)


if __name__ == "__main__":
    main()

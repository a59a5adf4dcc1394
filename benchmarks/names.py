"""Topic names: their form, how well they find their texts, and a list for a blind review."""

import csv
import re

import numpy as np

from benchmarks.common import RESULTS, Cells, parser, print_table
from gistmap import TopicModel
from gistmap.encoders import Resources, choose_encoder

SETS = ["topics/banking77", "feedback/nhs-fft", "feedback/hint3"]
TOPICS, FITTED, SOUGHT, SHOWN = 30, 2000, 700, 6
JUDGE = "sentence-transformers/all-MiniLM-L12-v2"


def first_texts(data, name):
    with (data / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] != "Did not answer"]
    return [row["text"] for row in rows[:FITTED]]


def measure(data, name, seed):
    texts = first_texts(data, name)
    model = TopicModel(TOPICS, random_state=seed).fit(texts)
    names, topics = model.topics_["name"], model.labels_
    judge = choose_encoder(JUDGE, False, Resources())
    sought = np.flatnonzero(topics[:SOUGHT] >= 0)
    closest = (judge.encode([texts[each] for each in sought]) @ judge.encode(names).T).argmax(1)
    random = np.random.default_rng(0)
    return {
        "lists": np.mean([is_word_list(each) for each in names]),
        "words": np.mean([len(each.split()) for each in names]),
        "found": np.mean(closest == topics[sought]),
        "shown": [
            [
                each,
                [texts[row] for row in random.permutation(np.flatnonzero(topics == topic))[:SHOWN]],
            ]
            for topic, each in enumerate(names)
        ],
    }


def is_word_list(name):
    return name.count(",") >= 2 and not re.search(r"\b(and|or)\b", name)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    cells = Cells("names", options.minutes)
    found = [cells.get(f"{n} {options.seed}", measure, options.data, n, options.seed) for n in SETS]
    measures = {"Word lists": "lists", "Words a name": "words", "Found by name": "found"}
    rows = {title: [each[key] for each in found] for title, key in measures.items()}
    print_table(
        ["", *(name.partition("/")[2] for name in SETS), "Mean"],
        [[title, *row, float(np.mean(row))] for title, row in rows.items()],
    )
    path = RESULTS / "names-to-review.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        shown = ([name, *texts] for each in found for name, texts in each["shown"])
        csv.writer(file).writerows(shown)
    print(f"Each name, with {SHOWN} of its texts drawn at random, is in {path}.")


if __name__ == "__main__":
    main()

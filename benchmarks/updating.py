"""How many texts of two new themes an update puts in new topics, and how many others it does."""

from collections import Counter
from functools import cache

import numpy as np
import polars as pl

import gistmap
from benchmarks.common import Cells, parser, print_table

# Each set's file, and its column of themes.
SETS = {
    "banking77": ("topics", "label"),
    "googlenews": ("topics", "label"),
    "tagmynews": ("topics", "label"),
    "argkp": ("feedback", "group"),
    "hint3": ("feedback", "label"),
    "nhs-fft": ("feedback", "label"),
}
OLD, NEW, A_THEME, DRAWS = 2000, 800, 40, 8


@cache
def corpus(data, name):
    folder, column = SETS[name]
    table = pl.read_csv(data / folder / f"{name}.csv", infer_schema=False)
    table = table.filter(~pl.col(column).str.contains(r"\||NO_NODES"))
    table = table.unique("text", keep="first", maintain_order=True)
    return table["text"].to_numpy(), table[column].to_numpy()


def draw(data, name, seed):
    """The old texts; later ones of the same themes; and some of two themes that were held back."""
    texts, labels = corpus(data, name)
    random = np.random.default_rng(seed)
    large = sorted(label for label, count in Counter(labels).items() if count >= A_THEME)
    themes, order = random.choice(large, 2, replace=False), random.permutation(len(texts))
    usual = order[~np.isin(labels[order], themes)][: OLD + NEW]
    fresh = np.hstack([order[labels[order] == theme][:A_THEME] for theme in themes])
    old, later = np.split(texts[usual], [len(usual) * OLD // (OLD + NEW)])
    return old, later, texts[fresh]


def measure(data, name, seed):
    old, later, fresh = draw(data, name, seed)
    model = gistmap.TopicModel(random_state=seed).fit(old)
    last = max(model.topics_["topic"])
    updated, unchanged = (gistmap.update(model, each) for each in (np.r_[fresh, later], later))
    return [
        np.mean(updated.labels_[: len(fresh)] > last),
        np.mean(updated.labels_[len(fresh) :] > last),
        np.mean(updated.predict(old) == model.labels_),
        len(unchanged.topics_) - len(model.topics_),
    ]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--first-seed", type=int, default=100)
    options = arguments.parse_args()
    cells = Cells("updating", options.minutes)
    seeds = range(options.first_seed, options.first_seed + DRAWS)
    found = {
        name: np.mean([cells.get(f"{name} {s}", measure, options.data, name, s) for s in seeds], 0)
        for name in SETS
    }
    found["Mean"] = np.mean(list(found.values()), axis=0)
    columns = ["Set", "New themes' texts in new topics", "Other new texts in them"]
    columns += ["Old texts that keep their topic", "New topics when no theme is new"]
    print_table(columns, [[name, *figures] for name, figures in found.items()])


if __name__ == "__main__":
    main()

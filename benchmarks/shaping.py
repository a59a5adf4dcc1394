"""Updates, codebooks, trends, second topics and edits, on banking77."""

import time
from functools import cache

import numpy as np

import gistmap
from benchmarks.common import Cells, parser, print_table, read_columns

_HELD_BACK = 10
_PAIRS = 1000


@cache
def banking(data):
    columns = read_columns(data, "banking77")
    return np.array(columns["text"], object), np.array(columns["label"])


@cache
def whole_model(data):
    return gistmap.TopicModel().fit(banking(data)[0])


def updating(data, seed):
    """Fit on half the texts without ten classes, then update on the other half."""
    texts, labels = banking(data)
    random = np.random.default_rng(seed)
    is_new = np.isin(labels, random.choice(np.unique(labels), _HELD_BACK, replace=False))
    early = random.random(len(texts)) < 0.5
    model = gistmap.TopicModel(random_state=seed).fit(texts[early & ~is_new])
    last_old = max(model.topics_["topic"])
    updated = gistmap.update(model, texts[~early])
    unchanged = gistmap.update(model, texts[~early & ~is_new])
    return [
        np.mean(updated.predict(texts[early & ~is_new]) == model.labels_),
        np.mean(updated.labels_[is_new[~early]] > last_old),
        np.mean(unchanged.labels_ > last_old),
    ]


def codebook_f1(data, first):
    """The mean F1 of every fifth label, given by its name alone."""
    texts, labels = banking(data)
    names = np.unique(labels)[first::5].tolist()
    found = gistmap.TopicModel(codebook=names).fit(texts).labels_
    pairs = ((labels == name, found == topic) for topic, name in enumerate(names))
    return np.mean([gistmap.metrics.precision_recall_f1(*pair).f1 for pair in pairs])


def trends(data):
    """Of 100 runs, those that call a topic rising by chance; and those that find a doubling."""
    topics = whole_model(data).labels_
    random = np.random.default_rng(0)
    largest = np.argsort(-np.bincount(topics[topics >= 0]))

    def rising(days):
        table = gistmap.shares_over_time(topics, np.datetime64("2025-01-01") + days)
        return {row.topic for row in table if row.trend == "rising"}

    def doubles(topic):
        late = random.random(len(topics)) < np.where(topics == topic, 2 / 3, 1 / 2)
        return topic in rising(random.integers(182, size=len(topics)) + 182 * late)

    shuffled = sum(bool(rising(random.integers(364, size=len(topics)))) for _ in range(100))
    return [shuffled, sum(map(doubles, np.repeat(largest[:10], 10)))]


def second_topics(data):
    texts, labels = banking(data)
    model = whole_model(data)
    pairs = np.random.default_rng(0).integers(len(texts), size=(_PAIRS, 2))
    pairs = pairs[labels[pairs[:, 0]] != labels[pairs[:, 1]]]
    joined = model.label([f"{first} and {second}" for first, second in texts[pairs]])
    both = [
        set(alone) <= {row.topic, *row.other_topics}
        for alone, row in zip(model.labels_[pairs], joined, strict=True)
    ]
    return [np.mean(both), np.mean([bool(each) for each in model.texts_["other_topics"]])]


def time_ratios(data):
    """An edit against a fit with no cache; an update of a large model against a small one's."""
    texts = np.random.default_rng(0).permutation(banking(data)[0])

    def timed(work, *arguments, **settings):
        start = time.process_time()
        return work(*arguments, **settings), time.process_time() - start

    old, new = texts[:-1000], texts[-1000:]
    large, fit = timed(gistmap.TopicModel(cache=False).fit, old)
    small = gistmap.TopicModel().fit(old[:3000])
    edit = timed(gistmap.edit, large, merge=[[1, 2]], split=[0], rename={3: "other"})[1]
    updates = [
        timed(gistmap.update, each, new, vectors=vectors(each, new))[1] for each in (large, small)
    ]
    return [edit / fit, updates[0] / updates[1]]


def vectors(model, texts):
    return model.state_.scorer.space.source.encode(list(texts))


def main():
    options = parser(__doc__).parse_args()
    data, cells = options.data, Cells("shaping", options.minutes)
    updates = np.mean([cells.get(f"update {seed}", updating, data, seed) for seed in range(3)], 0)
    codebooks = [cells.get(f"codebook {first}", codebook_f1, data, first) for first in range(5)]
    measures = {
        "Update: old texts that keep their topic": updates[0],
        "Update: new classes' texts in new topics": updates[1],
        "Update with no new class: texts in new topics": updates[2],
        "Codebook of names: F1": np.mean(codebooks),
    }
    for names, measure in {
        ("Shuffled dates: runs of 100 with a rising topic", "Doublings found, of 100"): trends,
        ("Joined questions with both topics found", "Single ones with a second"): second_topics,
        ("Edit's time over the fit's", "Update's time, old texts 12,000 over 3,000"): time_ratios,
    }.items():
        measures |= zip(names, cells.get(measure.__name__, measure, data), strict=True)
    print_table(["Measure", "Result"], measures.items())


if __name__ == "__main__":
    main()

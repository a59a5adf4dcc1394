"""Large corpora of distinct texts, with five rare themes of different kinds planted in them."""

import json
from itertools import chain, product, repeat

import numpy as np
import polars as pl

from benchmarks.common import read_columns

SHARE = 0.002
# The repair requests are model-written.
_FITTINGS = (
    "tap, boiler, radiator, toilet, shower, sink, drain, window, door lock, light, socket, "
    "extractor fan, pipe, heater, smoke alarm, ceiling"
)
_ROOMS = "kitchen, bathroom, bedroom, hall, upstairs, downstairs, flat 4, our"
_FAULTS = "is broken, needs fixing, not working, is faulty again, needs repair, is damaged"
_PLEAS = ", please send someone, can you fix it, urgent, reported last week"


def recombined(sources, count, random):
    """Distinct texts, each the first half of one source and the second half of another."""
    split, made = [text.split() for text in sources], {}
    while len(made) < count:
        for a, b in random.integers(len(split), size=(count - len(made), 2)).tolist():
            made[" ".join(split[a][: len(split[a]) // 2] + split[b][len(split[b]) // 2 :])] = None
    return list(made)


def theme_sources(data):
    banking = pl.DataFrame(read_columns(data, "banking77"))
    patients, arguments = (
        pl.read_csv(data / "feedback" / f"{name}.csv") for name in ("nhs-fft", "argkp")
    )
    vaccines = (data / "help" / "vira" / "queries.jsonl").read_text("utf-8").splitlines()
    parts = (each.split(", ") for each in (_ROOMS, _FITTINGS, _FAULTS, _PLEAS))
    return {
        "exchange rates": banking.filter(label="exchange_rate")["text"],
        "repair requests": [" ".join(words) for words in product(*parts)],
        "vaccines": [json.loads(line)["text"] for line in vaccines],
        "patient transport": patients.filter(label="Transport to/ from services")["text"],
        "school uniform": arguments.filter(pl.col("group").str.contains("uniform"))["text"],
    }


def tweets(data, count, random):
    """Their topics blur into each other, which is the student's worst case."""
    return recombined(read_columns(data, "tweets-100k")["text"], count, random)


def headlines(data, count, random):
    """Both halves come from one section of the news."""
    news = pl.DataFrame(read_columns(data, "tagmynews"))
    sections = [each["text"] for each in news.partition_by("label")]
    counts = [1 + count * len(each) // len(news) for each in sections]
    made = chain(*map(recombined, sections, counts, repeat(random)))
    return list(made)[:count]


def corpus(data, background, size):
    """The `background` and the themes in a random order, and each text's theme, or None."""
    random, count = np.random.default_rng(0), round(SHARE * size)
    themes = {
        text: name
        for name, sources in theme_sources(data).items()
        for text in recombined(sources, count, random)
    }
    texts = [*themes, *background(data, size - len(themes), random)]
    texts = [texts[each] for each in random.permutation(size)]
    return texts, [themes.get(text) for text in texts]


def found_themes(themes, topics):
    """For each theme: the topic with most of it, the share of it there, and that topic's purity."""
    rows, found = pl.DataFrame({"theme": themes, "topic": topics}), {}
    for (name,), members in rows.drop_nulls("theme").group_by("theme"):
        best, held = members["topic"].value_counts(sort=True).row(0)
        found[name] = [best, held / len(members), held / rows["topic"].eq_missing(best).sum()]
    return dict(sorted(found.items()))

"""Shares from 300 coded rows: how often intervals hold the truth, their width, and false calls."""

import csv
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

import gistmap
from benchmarks.common import Cells, parser, print_table
from gistmap.options import Options
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons
from gistmap.survey.estimates import Coded
from gistmap.survey.tables import tabulate

# Each set's columns of groups.
_SETS = {"nhs-fft": ["trust", "question", "month"], "anes-candidates": ["question"]}
_ROWS = 4000
_CODED = 300
_COMMON = 0.02
_DRAWS = 20
_SHUFFLES = 10


@cache
def survey(data, name):
    """The first rows by column, the codes' names, and people's marks as rows × codes."""
    with (data / "feedback" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] != "Labelling not possible"]
    columns = {column: [row[column] for row in rows[:_ROWS]] for column in rows[0]}
    codes = [label.split("|") for label in columns["label"]]
    names = sorted({code for each in codes for code in each})
    return columns, names, np.array([[name in each for name in names] for each in codes])


def coded_by_model(data, name, seed):
    """What a run knows of every row, when people have coded a random few."""
    columns, names, _ = survey(data, name)
    is_coded = np.random.default_rng(seed).permutation(_ROWS) < _CODED
    cells = [label * int(coded) for label, coded in zip(columns["label"], is_coded, strict=True)]
    found = gistmap.find_topics(columns["text"], codebook=names, coded=cells)
    return found._findings[0].figures.coded, is_coded  # noqa: SLF001


def figures_of(coded, **columns):
    given = {name: list(map(str, each)) for name, each in columns.items()}
    rows = replace(Rows.of(["text"] * _ROWS), given=given)
    named = {name: [name] if name == "by" else name for name in given}
    count = coded.marks.shape[1]
    topics = pl.DataFrame({"topic": range(count), "name": list(map(str, range(count)))})
    return tabulate(Comparisons.read(rows, Options(**named)), coded, topics)


def against(table, truth, columns=("share", "low", "high")):
    """The share of intervals that hold the truth, the mean error, and the mean width."""
    share, low, high = table[list(columns)].to_numpy().T
    rounding = 1e-6
    holds = (low - rounding <= truth) & (truth <= high + rounding)
    known = ~np.isnan(low)
    return [holds[known].mean(), abs(share - truth)[known].mean(), (high - low)[known].mean()]


def draw(data, name, seed):
    """Ours and that of the coded rows alone, for each kind of figure; and the false calls."""
    (columns, _, truth), (coded, is_coded) = survey(data, name), coded_by_model(data, name, seed)
    common = np.flatnonzero(truth.mean(axis=0) >= _COMMON)
    random = np.random.default_rng([seed, 1])
    # Weights that go with the answers, as real ones do.
    first = np.array(columns[_SETS[name][0]])
    weights = random.lognormal(0, 0.5, _ROWS) * np.where(first == min(first), 1, 2.5)
    both, found = (coded, Coded(truth, is_coded)), {}
    for kind, given in (("overall", np.ones(_ROWS)), ("with weights", weights)):
        true = np.average(truth, 0, given)[common]
        found[kind] = [against(figures_of(it, weight=given).topics[common], true) for it in both]
    for column in _SETS[name]:
        groups, found[f"by {column}"] = np.array(columns[column]), []
        tables = [figures_of(each, by=groups).groups for each in both]
        # The coded rows alone say nothing of a group that has none.
        for table in (each.filter(pl.col("topic").is_in(common)) for each in tables):
            of_group = {each: truth[groups == each].mean(axis=0) for each in set(table["group"])}
            true = [of_group[group][topic] for topic, group in table["topic", "group"].rows()]
            found[f"by {column}"].append(against(table, np.array(true)))
    if "sentiment" in columns:
        ratings = columns["sentiment"]
        true = figures_of(Coded(truth, np.ones(_ROWS, bool)), score=ratings).topics[common]
        tables = [figures_of(each, score=ratings).topics[common] for each in both]
        # The coded rows alone give no interval for a code with under five of them.
        is_known = tables[1]["mean_low"].is_not_null()
        true, *tables = (each.filter(is_known) for each in (true, *tables))
        for kind, names in (
            ("mean rating", ("mean_score", "mean_low", "mean_high")),
            ("impact", ("impact", "impact_low", "impact_high")),
        ):
            found[kind] = [against(each, true[names[0]].to_numpy(), names) for each in tables]
    uncorrected = figures_of(coded._replace(from_column=None), weight=np.ones(_ROWS)).topics
    true = truth.mean(axis=0)[common]
    found["uncorrected"] = [against(uncorrected[common], true), found["overall"][1]]
    calls = [false_calls(coded, is_coded, columns, random) for _ in range(_SHUFFLES)]
    return found, {kind: np.mean([each[kind] for each in calls]) for kind in calls[0]}


def false_calls(coded, is_coded, columns, random):
    """Whether anything is called different where only chance parts the rows."""
    order = random.permutation(_ROWS)
    # The coded rows are random, so a half that is filled up around them is random too.
    around = np.argsort(np.lexsort((order, ~is_coded)))
    calls = {}
    for kind, places in (("one half coded", around), ("both halves coded", order)):
        halves = 1 + (places >= _ROWS // 2)
        figures = figures_of(coded, by=halves)
        calls[f"{kind}: groups"] = (figures.groups["difference"] != "none").any()
        calls[f"{kind}: letters"] = figures.exceeds(figures.splits[0]).any()
        calls[f"{kind}: trends"] = (
            figures_of(coded, time=halves).trends["trend"] != "steady"
        ).any()
    if "sentiment" in columns:
        effects = figures_of(coded, score=np.array(columns["sentiment"])[order]).topics["effect"]
        calls["shuffled ratings: drivers"] = (effects != "none").any()
    return calls


def main():
    arguments = parser(__doc__).parse_args()
    warnings.simplefilter("ignore", gistmap.GistmapWarning)
    cells = Cells("shares", arguments.minutes)
    for name in _SETS:
        draws = [
            cells.get(f"{name} {seed}", draw, arguments.data, name, seed) for seed in range(_DRAWS)
        ]
        rows = []
        for kind in draws[0][0]:
            ours, alone = np.mean([found[kind] for found, _ in draws], axis=0)
            rows.append([kind, *ours, alone[0], *(ours / alone)[1:]])
        header = "Hold the truth", "Error", "Width", "Coded rows alone hold it"
        print_table([name, *header, "Error against theirs", "Width against theirs"], rows)
        calls = [[kind, np.mean([each[kind] for _, each in draws])] for kind in draws[0][1]]
        print_table([name, "Runs with a false call"], calls)


if __name__ == "__main__":
    main()

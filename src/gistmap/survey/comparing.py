"""What topics are compared by: dates or waves, groups, a rating and weights."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.feedback import InputError, check_choice, inform, listing
from gistmap.io import parse_dates
from gistmap.numerics import Bools, Floats, Ints
from gistmap.options import Options
from gistmap.rows import Column, Rows
from gistmap.survey.ratings import in_words, read_numbers, read_ratings, read_scale
from gistmap.topics.coding.cells import code_key
from gistmap.topics.coding.lessons import as_matrix

MOST_GROUPS = 200
_MOST_PERIODS = 30
_PERIODS = {
    "hour": ("1h", "%Y-%m-%d %H:00"),
    "day": ("1d", "%Y-%m-%d"),
    "week": ("1w", "%G-W%V"),
    "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y-Q%q"),
    "year": ("1y", "%Y"),
}
_STAGES = "pre before baseline spring summer autumn fall winter post after follow"


class Comparing(TypedDict, total=False):
    """The keyword arguments that ask for comparisons. `find_topics` describes them."""

    time: Column | None
    by: Column | Mapping[str, Column] | None
    period: str
    date_order: str
    score: Column | None
    scale: str | None
    nps: bool
    weight: Column | None


class Split(NamedTuple):
    """The rows of each period or group.

    members: labels × rows. A row with several tags is in several groups, and a blank one in none.
    kinds: a number for each row, the same for rows with the same labels.
    """

    name: str
    labels: list[str]
    members: sparse.csr_array
    kinds: Ints

    @property
    def placed(self) -> Bools:
        return self.members.sum(axis=0) > 0

    def with_any_of(self, rows: Bools) -> "Split":
        kept = np.flatnonzero(self.members @ rows)
        return self._replace(labels=[self.labels[at] for at in kept], members=self.members[kept])


class Times(NamedTuple):
    """`period` is a key of _PERIODS, or "wave". `moments` put the rows in order, or are NaN."""

    split: Split
    period: str
    moments: Floats
    dates: Any = None


@dataclass(frozen=True)
class Comparisons:
    """Read and checked before the long work starts. `high_is_good` is None without a scale."""

    times: Times | None = None
    groups: Sequence[Split] = ()
    ratings: Floats | None = None
    rating_name: str | None = None
    high_is_good: bool | None = None
    nps: bool = False
    weights: Floats | None = None

    @classmethod
    def read(cls, rows: Rows, options: Options) -> Self:
        time, score, weight = options.time, options.score, options.weight
        dating = options.period, options.date_order
        if time is None and dating != ("auto", "auto"):
            flag = "--date-order" if options.period == "auto" else "--period"
            raise InputError(f"{flag} needs --time. Leave it out.")
        if score is None and (options.scale or options.nps):
            flag = "--scale" if options.scale else "--nps"
            raise InputError(f"{flag} needs --score, to name the column of ratings.")
        ends = read_scale(options.scale, options.nps)
        return cls(
            times=read_times(rows.column(time, "time"), time, *dating) if time else None,
            groups=[read_groups(rows.lists(name), name) for name in dict.fromkeys(options.by)],
            ratings=read_ratings(rows.column(score, "score"), score, ends) if score else None,
            rating_name=score,
            high_is_good=ends[0] < ends[1] if ends else None,
            nps=bool(options.nps),
            weights=_read_weights(rows, weight) if weight else None,
        )

    @property
    def splits(self) -> list[Split]:
        return [self.times.split, *self.groups] if self.times else list(self.groups)

    @property
    def measures(self) -> dict[str, Floats]:
        """Each row's number for mean_score and nps. A promoter's is 100, a detractor's -100."""
        if (ratings := self.ratings) is None:
            return {}
        points = np.select([ratings >= 9, ratings >= 7, ratings < 7], [100, 0, -100], np.nan)
        return {"mean_score": ratings} | ({"nps": points} if self.nps else {})


def read_times(cells: Sequence[str], name: str, period: str, order: str) -> Times:
    check_choice("--period", period, ("auto", *_PERIODS))
    try:
        dates = parse_dates(cells, order)
    except InputError:
        if period != "auto" or not (waves := _waves(cells, name)):
            raise
        return waves
    moments = pl.Series(dates.astype("datetime64[ms]"))
    if period == "auto":
        period = _fitting_period(moments.drop_nulls(), set(map(str.strip, cells)) - {""})
    step, style = _PERIODS[period]
    starts = moments.dt.truncate(step)
    labels = starts.drop_nulls().unique().sort().dt.strftime(style).to_list()
    kinds = starts.rank("dense").fill_null(0).to_numpy().astype(int)
    members = sparse.eye_array(len(labels), len(labels) + 1, k=1, format="csc")[:, kinds].tocsr()
    times = moments.to_physical().cast(float).to_numpy()
    return Times(Split(name, labels, members, kinds), period, times, dates)


def _fitting_period(moments: pl.Series, cells: set[str]) -> str:
    """The shortest period that gives few, and that is no shorter than the dates are exact."""
    exact = [moments.dt.truncate(step).equals(moments) for step, _ in _PERIODS.values()]
    # January's first stands for a year or a quarter only if it is written as one.
    exact[4] &= all("q" in cell.lower() for cell in cells)
    exact[5] &= all(re.fullmatch(r"\d{4}(\.0)?", cell) for cell in cells)
    shortest = max(at for at, is_exact in enumerate([True, *exact[1:]]) if is_exact)
    # One stray date shouldn't decide.
    bulk = moments.sort()[len(moments) // 100 : len(moments) - len(moments) // 100]
    for name, (step, _) in list(_PERIODS.items())[shortest:-1] if len(bulk) else ():
        if len(pl.datetime_range(bulk[0], bulk[-1], step, eager=True)) <= _MOST_PERIODS:
            return name
    return "year"


def _waves(cells: Sequence[str], name: str) -> Times | None:
    """Waves in order, if their names give one: "Wave 10" after "Wave 9", or "Spring 2025"."""

    def place(label: str) -> tuple[int, ...]:
        numbers = sorted(map(int, re.findall(r"\d{1,9}", label)), key=lambda each: each < 1900)
        words = re.findall(r"[a-z]+", label.lower())
        return *numbers, *(at for at, word in enumerate(_STAGES.split()) if word in words)

    labels = set(_spellings(cells).values()) - {""}
    places = set(map(place, labels))
    if not len(places) == len(labels) <= MOST_GROUPS or any(len(it) not in (1, 2) for it in places):
        return None
    split = read_groups(list(zip(cells)), name, place)
    inform(f"Reading {name!r} as waves, in the order {listing(split.labels)}.")
    turns = np.arange(len(labels)) @ split.members
    return Times(split, "wave", np.where(split.placed, turns, np.nan))


def read_groups(cells: Sequence[Sequence[str]], name: str, order: Any = None) -> Split:
    """Each row has a list of its groups, which mostly holds one. `order` is a key to sort them."""
    numbers: dict[tuple[str, ...], int] = {}
    kinds = np.array([numbers.setdefault(tuple(cell), len(numbers)) for cell in cells], int)
    spelling = _spellings(chain.from_iterable(cells))
    tags = [{spelling[tag] for tag in cell} - {""} for cell in numbers]
    labels = sorted(set().union(*tags), key=order or _natural)
    if len(labels) > MOST_GROUPS:
        raise InputError(
            f"{name!r} has {len(labels):,} different groups, and at most {MOST_GROUPS} can be "
            "compared. Choose a column with few values, such as a plan or a region."
        )
    if any(len(each) > 1 for each in tags):
        inform(f"{name!r} holds lists, so a row counts in the group of each of its tags.")
    if 2 * len(places := in_words(labels)) > len(labels):
        labels.sort(key=lambda label: places.get(label, np.inf))
    held = as_matrix([tuple(map(labels.index, each)) for each in tags], len(labels))
    return Split(name, labels, sparse.csc_array(held.T, dtype=float)[:, kinds].tocsr(), kinds)


def _spellings(cells: Iterable[str]) -> dict[str, str]:
    """The commonest spelling of each value, whatever its case, spacing and Unicode form."""
    first: dict[str, str] = {}
    return {
        cell: first.setdefault(code_key(cell).rstrip("."), " ".join(cell.split()))
        for cell, _ in Counter(cells).most_common()
    }


def _natural(label: str) -> str:
    """A key that puts "5-9" before "10-14"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), label.casefold())


def _read_weights(rows: Rows, name: str) -> Floats:
    cells = rows.column(name, "weight")
    weights = read_numbers(cells)
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1].tolist():
        where = rows.file.where(row) if rows.is_table else f"Row {row + 1:,}"
        found = f"the weight {cells[row][:40]!r}" if cells[row].strip() else "no weight"
        raise InputError(
            f"{where} has {found}. --weight needs a number of 0 or more in every row. To leave a "
            "row out of the figures, give it 0."
        )
    if not weights.any():
        raise InputError("Every weight is 0. Give --weight another column, or leave it out.")
    # Only their ratios matter, and sums of weights near 1 are safe to round.
    return weights / weights.mean()

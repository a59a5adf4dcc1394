"""What topics are compared by: dates or waves, groups, a rating and weights."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, product
from typing import Any, NamedTuple, Self, TypedDict
from unicodedata import normalize

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.feedback import InputError, check_choice, count_of, inform, listing, warn
from gistmap.io import parse_dates
from gistmap.numerics import Bools, Floats, Ints
from gistmap.options import Options
from gistmap.rows import Column, Rows
from gistmap.topics.coding.lessons import as_matrix
from gistmap.topics.coding.teaching import code_key

Ends = tuple[float, float]
_NUMBER = r"[-+−]?\d+(?:[.,]\d+)*"
# "4", "4 - Satisfied", "4/5" and "4 stars"; or "Satisfied (4)" and "Extremely likely - 10". A date
# or a range is neither.
_RATING = re.compile(
    rf"({_NUMBER})\s*(?:(?:/|out of|of)\s*([1-9]\d*))?\D*|\D+?[ (]({_NUMBER})(?<!\d{{4}})\)?"
)
# These may also name a scale's middle.
_UNDECIDED = re.compile("not sure|unsure|undecided|no opinion")
_NO_RATING = re.compile(
    r"(?:do not|don.?t|doesn.?t|does not) (?:know|apply|use)|not applicable|\b(?:n/?a|dk)\b"
    r"|no (?:answer|response)|(?:prefer|rather) not|can.?t say|refused|skipped|missing"
    rf"|not (?:answered|asked|stated)|{_UNDECIDED.pattern}"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_STARS = re.compile("[★⭐]")
_MISSING_CODES = (-9999, -999, -99, -98, -97, -77, -9, 77, 88, 97, 98, 99, 998, 999, 9999)
_BAD = "dissatisfied unsatisfied disagree unhappy difficult unlikely bad negative"
_GOOD = "satisfied satisfied agree happy easy likely good positive"
# The words on one side of the middle, from the mildest: for five points, and two ways for seven.
_DEGREES = [
    "*/somewhat */fairly */quite *, very */extremely */strongly *",
    "slightly */somewhat *, */moderately */mostly *, very */extremely */strongly */completely *",
    "slightly */somewhat */*, very *, extremely */completely *",
]
# From the worst up. The first scale that knows the most of a column's words is taken.
_SCALES = [
    "bad, good",
    "no, yes",
    "thumbs down/thumb down/down/👎/dislike, thumbs up/thumb up/up/👍/like",
    "unsatisfied/dissatisfied, satisfied",
    "negative, neutral, positive",
    "detractor, passive, promoter",
    "poor, fair, good, very good, excellent",
    "very poor/very bad/terrible, poor/bad, neither good nor poor/average/fair/ok/okay/neutral, "
    "good, very good/excellent",
    "none, novice/beginner, intermediate, advanced, expert",
    "never, rarely/seldom, sometimes, often, always",
]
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


def read_scale(scale: str | None, nps: bool) -> Ends | None:
    """The worst rating and the best."""
    if scale is None:
        return (0, 10) if nps else None
    found = re.fullmatch(r"(-?\d+(?:\.\d+)?) *(?:-|–|to) *([-+]?\d+(?:\.\d+)?)", str(scale).strip())
    if not found or float(found[1]) == float(found[2]):
        raise InputError(f"--scale takes the worst and best rating, as 1-5 or 5-1, not {scale!r}.")
    ends = float(found[1]), float(found[2])
    if nps and ends not in ((0, 10), (1, 10)):
        raise InputError(f"--nps needs ratings from 0 to 10, but --scale is {scale}.")
    return ends


def read_ratings(cells: Sequence[str], name: str, ends: Ends | None = None) -> Floats:
    """Each cell's number, or NaN. Stars and the usual scales of words count from 1."""
    keys = [" ".join(cell.lower().split()) for cell in cells]
    counts = Counter(filter(None, keys))
    answers = [key for key in counts if not _NO_RATING.search(key)]
    values = _in_numbers(answers, name, ends)
    if not values and (values := in_words(answers)):
        inform(f"Reading {name!r} as {', '.join(f'{key} = {at:g}' for key, at in values.items())}.")
    unread = [key for key in answers if key not in values]
    # Means from part of a scale would be wrong, so only stray cells are passed over.
    is_partial = any(pole in key for key in unread for pole in _GOOD.split())
    if not values or is_partial or sum(counts[key] for key in unread) > 1 + counts.total() / 10:
        shown = dict.fromkeys(cell for cell, key in zip(cells, keys, strict=True) if key in unread)
        found = f"holds {listing(shown, 3)}" if shown else "has no rating"
        raise InputError(
            f"--score needs a column of numbers, but {name!r} {found}. Write each rating's number, "
            'as in "4 - Satisfied", and leave the other cells blank.'
        )
    seen = Counter(values[key] for key in keys if key in values)
    low, high = sorted(ends or _likely_range(seen, name))
    inside = {key: value for key, value in values.items() if low <= value <= high}
    if ends and 2 * sum(counts[key] for key in inside) < seen.total():
        raise InputError(
            f"Most ratings in {name!r} aren't from {low:g} to {high:g}: they run from "
            f"{min(seen):g} to {max(seen):g}. Check --score, --scale and --nps."
        )
    remedy = " --scale states another range." * (not ends and inside != values)
    undecided = _in_numbers(list(filter(_UNDECIDED.search, counts)), name, ends)
    values = inside | {key: value for key, value in undecided.items() if low < value < high}
    if aside := [cell for cell, key in zip(cells, keys, strict=True) if key and key not in values]:
        warn(
            f"{name!r} runs from {low:g} to {high:g}, so {listing(dict.fromkeys(aside))} in "
            f"{count_of(len(aside), 'row')} is taken for no rating.{remedy}"
        )
    return np.array([values.get(key, np.nan) for key in keys], float)


def _likely_range(seen: Counter[float], name: str) -> Ends:
    """The range without codes for no answer, such as -1, 9 or 99, and without a row of totals."""
    values = sorted(seen)
    scale = [each for each in values if abs(each) <= 10 and each != -9]
    far = [each for each in values if each not in (*scale, *_MISSING_CODES)]
    if not scale or (sum(seen[each] for each in far) > 1 + seen.total() / 100 and far != [11]):
        # A long scale, such as 0 to 100, on which 99 is a rating like any other.
        scale = [each for each in values if abs(each) < 998 or each not in _MISSING_CODES] or values
        scale = scale[scale[0] in (-1, -9, -99) and len(scale) > 2 and scale[1] >= 0 :]
        is_total = len(scale) > 10 and seen[scale[-1]] == 1 and scale[-1] > 10 * abs(scale[-2])
        return scale[0], scale[-1 - is_total]
    # A scale that runs below 0 has a 0, and about as many points on each side of it.
    above = [each for each in scale if each >= 0]
    if len(above) > 2 and (0 not in above or (above[-1] > 3 and len(scale) - len(above) == 1)):
        scale = above
    last = next((low for low, high in pairwise(scale) if low >= 3 and high > max(low + 1, 6)), 0)
    short, beyond = [each for each in scale if each <= last], {it for it in scale if it > last}
    if 0 < last <= 5 and len(short) >= max(3, last - 1) and beyond <= {8, 9}:
        return short[0], last
    # With few rows, or beside a rating that is rare anyway, a gap can be chance.
    if (last and seen[last] >= 10) or far == [11]:
        raise InputError(
            f"{name!r} holds {listing(f'{each:g}' for each in values[::-1])}, of which the highest "
            f"may stand for no answer. State the range with --scale, as in "
            f"{scale[0]:g}-{last or 10:g}."
        )
    return scale[0], scale[-1]


def _in_numbers(keys: Collection[str], name: str, ends: Ends | None) -> dict[str, float]:
    found = {key: match for key in keys if (match := _RATING.fullmatch(key))}
    numbers = read_numbers([match[1] or match[3] for match in found.values()])
    values = {key: float(each) for key, each in zip(found, numbers, strict=True) if each == each}
    tops = {key: int(found[key][2]) for key in values if found[key][2]}
    if len(set(tops.values())) > 1 and not ends:
        raise InputError(
            f"{name!r} mixes scales, as in {listing({at: it for it, at in tops.items()}.values())}."
            " Give --scale to bring them to one range in proportion, or compare each one's rows."
        )
    if ends and len(set(tops.values())) > 1:
        values |= {key: values[key] * max(ends) / top for key, top in tops.items()}
    return {key: len(_STARS.findall(key)) for key in keys if _STARS.search(key)} | values


def read_numbers(cells: Sequence[str]) -> Floats:
    """NaN for what is no number. A comma is a decimal one, unless the column shows otherwise."""
    cells = [normalize("NFKC", cell).strip().replace("−", "-") for cell in cells]
    commas = [cell for cell in cells if "," in cell]
    plain = (cell for cell in cells if "," not in cell)
    in_thousands = all(map(_THOUSANDS.fullmatch, commas)) and (
        any("." in cell for cell in cells) or any(re.fullmatch(r"\d{3}", each) for each in plain)
    )
    cells = [cell.replace(",", "" if in_thousands else ".") for cell in cells]
    return pl.Series(cells, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()


def in_words(labels: Collection[str]) -> dict[str, float]:
    """The labels' places on the usual scale of words that knows most of them, if any knows two."""
    keys, scales = {label.lower(): label for label in labels}, list(_SCALES)
    for degrees, (no, yes) in product(_DEGREES, zip(_BAD.split(), _GOOD.split(), strict=True)):
        below, above = (degrees.replace("*", pole).split(", ") for pole in (no, yes))
        middle = f"neutral/neither {yes} nor {no}/neither {yes} or {no}/neither {no} nor {yes}"
        scales.append(", ".join([*below[::-1], middle, *above]))

    def reading(scale: str) -> dict[str, float]:
        steps = enumerate(scale.split(", "), 1)
        return {keys[it]: at for at, words in steps for it in words.split("/") if it in keys}

    # Two words that share a place belong to a longer scale.
    best = max(map(reading, scales), key=lambda each: (len(each), len(set(each.values()))))
    return best if len(best) > 1 else {}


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

    labels = set(spellings(cells).values()) - {""}
    places = set(map(place, labels))
    if not len(places) == len(labels) <= MOST_GROUPS or any(len(it) not in (1, 2) for it in places):
        return None
    split = read_groups(list(zip(cells)), name, place)
    inform(f"Reading {name!r} as waves, in the order {listing(split.labels)}.")
    turns = np.arange(len(labels)) @ split.members
    return Times(split, "wave", np.where(split.placed, turns, np.nan))


def read_groups(cells: Sequence[Sequence[str]], name: str, order: Any = None) -> Split:
    """Each row has a list of its groups, which mostly holds one. `order` is a key to sort them."""
    tags: dict[frozenset[str], int] = {}
    spelling = spellings(chain.from_iterable(cells))
    sets = (frozenset(map(spelling.__getitem__, cell)) - {""} for cell in cells)
    kinds = np.array([tags.setdefault(each, len(tags)) for each in sets], int)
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


def spellings(cells: Iterable[str]) -> dict[str, str]:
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

"""Read a column of ratings as survey tools export it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, product
from unicodedata import normalize

import numpy as np
import polars as pl

from gistmap.feedback import InputError, count_of, inform, listing, warn
from gistmap.numerics import Floats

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

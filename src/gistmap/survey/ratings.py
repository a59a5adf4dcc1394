"""Read a column of ratings as survey tools export it."""

import re
from collections.abc import Sequence

import numpy as np

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.numerics import Floats

_NUMBER = r"[-+−]?\d+(?:[.,]\d+)?"
# "4", "4 - Satisfied", "4/5" and "4 stars"; or "Satisfied (4)". A date or a range is neither.
_RATING = re.compile(
    rf"({_NUMBER})\s*(?:(?:/|out of|of)\s*\d+)?\D*|[^\d(]*\(({_NUMBER})\)", re.IGNORECASE
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_STARS = re.compile("[★⭐]")
_MISSING_CODES = (-999, -99, -98, -9, 77, 88, 97, 98, 99, 999)
# From the worst up. The first scale that knows the most of a column's words is taken.
_SCALES = (
    "bad, good",
    "no, yes",
    "unsatisfied/dissatisfied, satisfied",
    "negative, neutral, positive",
    "detractor, passive, promoter",
    "poor, fair, good, very good, excellent",
    "very poor/very bad/terrible, poor/bad, neither good nor poor/average/fair/ok/okay/neutral, "
    "good, very good/excellent",
    *(
        f"very {no}/extremely {no}/strongly {no}, {no}/somewhat {no}/fairly {no}/quite {no}, "
        f"neutral/neither {yes} nor {no}/neither {yes} or {no}, "
        f"{yes}/somewhat {yes}/fairly {yes}/quite {yes}, very {yes}/extremely {yes}/strongly {yes}"
        for no, yes in [
            ("dissatisfied", "satisfied"),
            ("unsatisfied", "satisfied"),
            ("disagree", "agree"),
            ("unhappy", "happy"),
            ("difficult", "easy"),
        ]
    ),
    "extremely unlikely/very unlikely, unlikely, neither likely nor unlikely/neutral, likely, "
    "extremely likely/very likely",
)


def read_ratings(cells: Sequence[str], name: str) -> Floats:
    """Each cell's number, or NaN. Stars and the usual scales of words count from 1."""
    keys = [" ".join(cell.lower().split()) for cell in cells]
    distinct = set(keys) - {""}
    values = {key: value for key in distinct if (value := _number(key)) is not None}
    values = values or _in_words(distinct, name)
    ratings = np.array([values.get(key, np.nan) for key in keys], float)
    unread = [cell for cell, key in zip(cells, keys, strict=True) if key and key not in values]
    if not values or len(distinct) > 2 * len(values) + 3:
        found = f"holds {listing(dict.fromkeys(unread), 3)}" if unread else "is empty"
        raise InputError(f"--score needs a column of numbers, but {name!r} {found}.")
    if unread:
        warn(
            f"{name!r} has no rating in {count_of(len(unread), 'row')} with "
            f"{listing(dict.fromkeys(unread), 3)}."
        )
    is_code = np.isin(ratings, _MISSING_CODES)
    rest = ratings[~is_code & ~np.isnan(ratings)]
    if is_code.any() and len(rest) > is_code.sum() and 0 <= rest.min() <= rest.max() <= 10:
        warn(
            f"{name!r} runs from {rest.min():g} to {rest.max():g}, so "
            f"{listing(sorted(set(ratings[is_code].astype(int).tolist())))} in "
            f"{count_of(int(is_code.sum()), 'row')} is taken for no rating."
        )
        ratings[is_code] = np.nan
    return ratings


def _number(cell: str) -> float | None:
    if found := _RATING.fullmatch(cell):
        number = found[1] or found[2]
        return float(
            number.replace(",", "" if _THOUSANDS.fullmatch(number) else ".").replace("−", "-")
        )
    return len(_STARS.findall(cell)) or None


def _in_words(cells: set[str], name: str) -> dict[str, float]:
    scales = [
        {
            word: float(at)
            for at, words in enumerate(scale.split(", "), 1)
            for word in words.split("/")
        }
        for scale in _SCALES
    ]
    scale = max(scales, key=lambda scale: len(cells & scale.keys()))
    values = {word: value for word, value in scale.items() if word in cells}
    if len(values) < 2:
        return {}
    inform(f"Reading {name!r} as {', '.join(f'{word} = {at:g}' for word, at in values.items())}.")
    return values

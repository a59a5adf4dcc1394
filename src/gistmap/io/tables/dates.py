"""Read a column of dates, with one order of day and month for all of it."""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from icu4py.messageformat import MessageFormat
from numpy.typing import NDArray

from gistmap.feedback import InputError, check_choice, count_of, inform, listing, warn

# What a value means with the day first and with the month first; None where it can't.
Readings = tuple[dt.datetime | None, dt.datetime | None]

_BLANKS = {"", "na", "n/a", "nan", "nat", "<na>", "null", "none", "-"}
_CLOCK = re.compile(
    r"""(?:(?<=\d)t|\bat\ |(?P<late>下午|午後|오후)\ ?|(?<![\d:]))
    (?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?
    \ ?(?:(?P<half>[ap])\.?\ ?m\b\.?)?
    \ ?(?:[a-z]{1,5}(?![a-z]|\.?\ \d\d?(?!\d)))?   # a zone, but not a month before its day
    \ ?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?\b)?
    \ ?(?:\(.*\)|\[.*\]|utc)?""",
    re.VERBOSE,
)
# Some countries write half past ten as 10.30, or as 10時30分.
_DOTTED_CLOCK = re.compile(r"(\d{4}\D* |\d )(\d\d?(?:\.\d\d){1,2})(?= \D|$)")
_WORDED_CLOCK = re.compile(r"(\d\d?)[時时시] ?(\d\d?)[分분](?: ?(\d\d?)[秒초])?")
_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0900-\u0963])*")
# The names of the months come from ICU.
_LANGUAGES = """en de fr es it pt nl ar bg ca cs da el et fi he hi hu id ja ko lt lv nb pl ro ru sk
    sl sv tr uk vi zh"""


def parse_dates(values: Iterable[Any], order: str = "auto") -> NDArray[np.datetime64]:
    """Read dates and times to the second, with NaT for blanks.

    `order`, "dmy" or "mdy", settles dates such as 03/09/2018. With "auto", another value of the
    column must. A time with a numeric offset becomes UTC, and any other stays as written.
    """
    check_choice("--date-order", order, ("auto", "dmy", "mdy"))
    texts = ["" if value is None else str(value).strip() for value in values]
    found = {text: readings(text) for text in dict.fromkeys(texts) if text.lower() not in _BLANKS}
    order = _settled_order(found) if order == "auto" else order
    moments = {text: both[order == "mdy"] for text, both in found.items()}
    unread = [text for text in texts if text in moments and moments[text] is None]
    for text in (text for text in unread if any(found[text])):
        raise InputError(f"{text!r} can't be a date in the order {order}. Check --date-order.")
    if unread:
        examples = listing((text[:40] for text in dict.fromkeys(unread)), 3)
        problem = f"{count_of(len(unread), 'value')} can't be read as dates: {examples}"
        if len(unread) > sum(text in moments for text in texts) / 10:
            raise InputError(f"{problem}. Name a column of dates, such as 2024-09-14.")
        warn(f"{problem}. Their rows count as undated.")
    places = {text: place for place, text in enumerate(moments)}
    table = np.array([*moments.values(), None], "datetime64[s]")
    return table[[places.get(text, -1) for text in texts]]


def is_spelt_out_date(text: str) -> bool:
    """Whether the text is a date, and not a sentence that holds one."""
    is_brief = re.search(r"\d[:.時]\d\d\D", text) or len(_WORD.findall(text)) < 4
    return bool(is_brief and re.search(r"(?<!\d)(19|20)\d\d(?!\d)", text) and any(readings(text)))


def _settled_order(found: dict[str, Readings]) -> str:
    day_first = next((text for text, (dmy, mdy) in found.items() if dmy and not mdy), None)
    month_first = next((text for text, (dmy, mdy) in found.items() if mdy and not dmy), None)
    unclear = next((text for text, (dmy, mdy) in found.items() if dmy and mdy and dmy != mdy), None)
    if day_first and month_first:
        raise InputError(
            f"The dates mix two orders: {day_first!r} has the day first, and {month_first!r} the "
            "month. Write them one way; --date-order takes one order for the whole column."
        )
    if unclear and not (day_first or month_first):
        raise InputError(f"{unclear!r} may start with day or month. Give --date-order dmy or mdy.")
    if unclear:
        part, proof = ("day", day_first) if day_first else ("month", month_first)
        inform(f"Dates have the {part} first, as {proof!r} shows (--date-order overrides this).")
    return "mdy" if month_first else "dmy"


def readings(text: str) -> Readings:
    if len(text) > 150:
        return None, None
    if re.fullmatch(r"(?!\d{4}\.\d\d?$)\d{4,}([.,]\d+)?", text):
        return (moment := _from_number(float(text.replace(",", ".")))), moment
    with suppress(ValueError):
        if 1000 <= (iso := dt.datetime.fromisoformat(text)).year < 3000:
            moment = iso.replace(tzinfo=None) - (iso.utcoffset() or dt.timedelta())
            return moment, moment
    text = _DOTTED_CLOCK.sub(lambda it: it[1] + it[2].replace(".", ":"), _unaccented(text))
    text = _WORDED_CLOCK.sub(lambda it: f"{it[1]}:{it[2]:0>2}:{it[3] or 0:0>2}", text)
    if not (clock := _CLOCK.search(text)):
        # A spreadsheet shows a month as Sep-18.
        return _days(re.sub(r"^([a-z]{3}-\d\d)$", r"1-\1", text))
    part = {name: int(it) if it.isdecimal() else 0 for name, it in clock.groupdict("").items()}
    if clock["half"] or clock["late"]:
        part["hour"] = part["hour"] % 12 + 12 * (clock["half"] != "a")
    offset = (60 * part["hours"] + part["minutes"]) * (-1 if clock["sign"] == "-" else 1)
    time = dt.timedelta(hours=part["hour"], minutes=part["minute"] - offset, seconds=part["second"])
    # Words alone after the time spell out a zone: "Central European Standard Time".
    before, after = text[: clock.start()], text[clock.end() :]
    dmy, mdy = _days(f"{before} {after}" if re.search(r"\d", after) else before)
    return dmy and dmy + time, mdy and mdy + time


def _days(text: str) -> Readings:
    digits, words = re.findall(r"\d+", text), _WORD.findall(text)
    # Databases write the year 0001 for no date, and it isn't short for 2001.
    if not digits or len(words) > 6 or re.search(r"(?<!\d)00\d\d", text):
        return None, None
    numbers, year_first, day = list(map(int, digits)), len(digits[0]) == 4, None
    # The last name counts, since a weekday comes before it and may look like one (mardi).
    months = [_months()[word] for word in words if word in _months()]
    if months and len(numbers) == 2:
        day = _day(numbers[not year_first], months[-1], numbers[year_first])
    elif months and len(numbers) == 1 and year_first:
        day = _day(numbers[0], months[-1], 1)
    elif len(numbers) == 3 and year_first:
        day = _day(*numbers)
    elif len(numbers) == 3 and len(digits[2]) in (2, 4):
        return _day(*numbers[::-1]), _day(numbers[2], *numbers[:2])
    elif len(numbers) == 2 and 4 in map(len, digits) and words in ([], ["q"]):
        year, part = numbers if year_first else numbers[::-1]
        day = _day(year, 3 * part - 2 if words else part, 1)
    return day, day


def _day(year: int, month: int, day: int) -> dt.datetime | None:
    year += 2000 if year < 69 else 1900 if year < 100 else 0
    with suppress(ValueError, OverflowError):
        return dt.datetime(year, month, day) if 1000 <= year < 3000 else None
    return None


def _from_number(number: float) -> dt.datetime | None:
    """A year, a spreadsheet's serial day, 20240914, or Unix time. Their ranges don't overlap."""
    if number.is_integer() and 1800 <= number <= 2200:
        return _day(int(number), 1, 1)
    if 10_000 <= number < 80_000:
        return dt.datetime(1899, 12, 30) + dt.timedelta(seconds=round(number * 86_400))
    if number.is_integer() and 19_000_101 <= number <= 22_001_231:
        return _day(int(number) // 10_000, int(number) // 100 % 100, int(number) % 100)
    seconds = (number // unit for unit in (1, 1e3, 1e6, 1e9) if 1e8 <= number / unit < 5e9)
    return next((dt.datetime(1970, 1, 1) + dt.timedelta(seconds=it) for it in seconds), None)


def _unaccented(text: str) -> str:
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return " ".join(unicodedata.normalize("NFC", text).split())


@cache
def _months() -> dict[str, int]:
    """Each month's names, and their beginnings of three letters or more."""
    months: dict[str, set[int]] = defaultdict(set)
    for language, month in product(_LANGUAGES.split(), range(1, 13)):
        forms = MessageFormat("{day,date,MMMM} {day,date,LLLL}", language)
        for word in _WORD.findall(_unaccented(forms.format({"day": dt.datetime(2023, month, 15)}))):
            for length in range(3, len(word) + 1):
                months[word[:length]].add(month)
    # "jui" starts two months. "mar" starts March and Finnish November, and means the first.
    found = {word: it.pop() for word, it in months.items() if len(it) == 1}
    return found | {"mar": 3, "mrz": 3, "mrt": 3}

"""Read a column of dates, with one order of day and month for all of it."""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmap.errors import InputError, check_choice, listing
from gistmap.feedback import count_of, inform, warn

DateOrder = Literal["auto", "dmy", "mdy"]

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
_SERIAL_ZERO = dt.datetime(1899, 12, 30)
_UNIX_ZERO = dt.datetime(1970, 1, 1)
_TOLERATED_SHARE = 0.1
_LONGEST = 150
_DOTTED_CLOCK = re.compile(r"(\d{4}\D* |\d )(\d\d?(?:\.\d\d){1,2})(?= \D|$)")
_WORDED_CLOCK = re.compile(r"(\d\d?)[時时시] ?(\d\d?)[分분](?: ?(\d\d?)[秒초])?")
# The words of spelt-out dates come from ICU.
_LANGUAGES = """en de fr es it pt nl ar bg ca cs da el et fi he hi hu id ja ko lt lv nb pl ro ru sk
    sl sv tr uk vi zh"""
_MONTH_FORMS = "{day,date,MMMM} {day,date,LLLL}"
_FULL_FORMS = "{day,date,full} {day,date,::yMMMMEEEEdjmm} {day,date,::yMMMEdjmm}"


class _Candidates(NamedTuple):
    """What a value means with the day first and with the month first; None where it can't."""

    dmy: dt.datetime | None
    mdy: dt.datetime | None


def parse_dates(values: Iterable[Any], order: DateOrder | str = "auto") -> NDArray[np.datetime64]:
    """Read dates and times to the second, with NaT for blanks.

    `order` settles dates such as 03/09/2018. With "auto", another value of the column must. A time
    with a numeric offset becomes UTC, and any other stays as written.
    """
    check_choice("--date-order", order, ("auto", "dmy", "mdy"))
    texts = ["" if value is None else str(value).strip() for value in values]
    candidates = {
        text: _candidates(text) for text in dict.fromkeys(texts) if text.lower() not in _BLANKS
    }
    if order == "auto":
        order = _settled_order(candidates)
    moments = {text: getattr(both, order) for text, both in candidates.items()}
    for text, both in candidates.items():
        if moments[text] is None and any(both):
            raise InputError(f"{text!r} can't be a date in the order {order}. Check --date-order.")
    if unread := [text for text in texts if text in moments and moments[text] is None]:
        problem = f"{count_of(len(unread), 'value')} can't be read as dates: "
        problem += listing((text[:40] for text in dict.fromkeys(unread)), 3)
        if len(unread) > _TOLERATED_SHARE * sum(text in moments for text in texts):
            raise InputError(f"{problem}. Name a column of dates, such as 2024-09-14.")
        warn(f"{problem}. Their rows count as undated.")
    places = {text: place for place, text in enumerate(moments)}
    table = np.array([*moments.values(), None], "datetime64[s]")
    return table[[places.get(text, -1) for text in texts]]


def sort_keys(texts: Sequence[str]) -> list[float] | None:
    """Numbers that put dates, or numbers, in order, with blanks last. None for anything else."""
    distinct = dict.fromkeys(text for text in texts if text.strip())
    try:
        keys = {text: float(text) for text in distinct}
    except ValueError:
        both = {text: _candidates(text.strip()) for text in distinct}
        side = any(it.mdy and not it.dmy for it in both.values())
        days = {text: day for text in both if (day := both[text][side])}
        keys = {text: (day - _UNIX_ZERO).total_seconds() for text, day in days.items()}
    is_read = len(keys) > (1 - _TOLERATED_SHARE) * len(distinct)
    return [keys.get(text, np.inf) for text in texts] if is_read else None


def is_spelt_out_date(text: str) -> bool:
    """Whether the text is a date in words, and not a sentence that holds one."""
    if len(text) > _LONGEST or not re.search(r"(?<!\d)(19|20)\d\d(?!\d)", text):
        return False
    day, *zone = re.split(r"\d:\d\d", _with_colons(_unaccented(text)), maxsplit=1)
    is_zone = all(len(_words_in(each)) <= 8 and not each.endswith(("!", "?")) for each in zone)
    words = _words_in(day)
    return bool(words) and is_zone and all(map(_is_date_word, words)) and any(_candidates(text))


def _settled_order(candidates: dict[str, _Candidates]) -> str:
    day_first = next((text for text, it in candidates.items() if it.dmy and not it.mdy), None)
    month_first = next((text for text, it in candidates.items() if it.mdy and not it.dmy), None)
    if day_first and month_first:
        raise InputError(
            f"The dates mix two orders: {day_first!r} has the day first, and {month_first!r} the "
            "month. Write them one way; --date-order takes one order for the whole column."
        )
    unclear = next((text for text, it in candidates.items() if all(it) and it.dmy != it.mdy), None)
    if unclear and not (day_first or month_first):
        raise InputError(
            f"No date shows whether {unclear!r} has the day or the month first. "
            "Give --date-order dmy or --date-order mdy."
        )
    if unclear:
        inform(
            f"Dates have the {'day' if day_first else 'month'} first, as "
            f"{day_first or month_first!r} shows (--date-order overrides this)."
        )
    return "mdy" if month_first else "dmy"


def _candidates(text: str) -> _Candidates:
    if len(text) > _LONGEST:
        return _Candidates(None, None)
    if not re.fullmatch(r"[\d.,]+", text) and (moment := _from_iso(text)):
        return _Candidates(moment, moment)
    text = _unaccented(text)
    if re.fullmatch(r"\d{4,}([.,]\d+)?", text) and not re.fullmatch(r"\d{4}\.\d\d?", text):
        moment = _from_number(float(text.replace(",", ".")))
        return _Candidates(moment, moment)
    # A spreadsheet shows a month as Sep-18.
    text = re.sub(r"^([a-z]{3}-\d\d)$", r"1-\1", _with_colons(text))
    if not (clock := _CLOCK.search(text)):
        return _day_candidates(text)
    before, after, time = text[: clock.start()], text[clock.end() :], _time_of_day(clock)
    # Words alone after the time spell out a zone: "Central European Standard Time".
    both = _day_candidates(f"{before} {after}" if re.search(r"\d", after) else before)
    return _Candidates(*(day and day + time for day in both))


def _with_colons(text: str) -> str:
    """Some countries write half past ten as 10.30, or as 10時30分."""
    text = _DOTTED_CLOCK.sub(lambda it: it[1] + it[2].replace(".", ":"), text)
    return _WORDED_CLOCK.sub(lambda it: f"{it[1]}:{it[2]:0>2}:{it[3] or 0:0>2}", text)


def _from_iso(text: str) -> dt.datetime | None:
    try:
        moment = dt.datetime.fromisoformat(text)
        offset = moment.utcoffset() or dt.timedelta()
    except ValueError:
        return None
    return moment.replace(tzinfo=None) - offset if 1000 <= moment.year < 3000 else None


def _time_of_day(clock: re.Match[str]) -> dt.timedelta:
    hour, minute, second, hours, minutes = (
        int(clock[name] or 0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    elif clock["late"]:
        hour = hour % 12 + 12
    offset = dt.timedelta(hours=hours, minutes=minutes) * (-1 if clock["sign"] == "-" else 1)
    return dt.timedelta(hours=hour, minutes=minute, seconds=second) - offset


def _day_candidates(text: str) -> _Candidates:
    digits = re.findall(r"\d+", text)
    numbers = [int(each) for each in digits]
    words = _words_in(text)
    year_first = bool(digits) and len(digits[0]) == 4
    # The last name counts, since a weekday comes before it and may look like one (mardi).
    months = list(filter(None, map(_months().get, words)))
    day = None
    # Databases write the year 0001 for no date, and it isn't short for 2001.
    is_placeholder = any(len(each) == 4 and each.startswith("00") for each in digits)
    if is_placeholder or (len(words) > 4 and not all(map(_is_date_word, words))):
        pass
    elif months and len(numbers) == 2:
        day = _day(numbers[not year_first], months[-1], numbers[year_first])
    elif months and len(numbers) == 1 and year_first:
        day = _day(numbers[0], months[-1], 1)
    elif len(numbers) == 3 and year_first:
        day = _day(*numbers)
    elif len(numbers) == 3 and len(digits[2]) in (2, 4):
        first, second, year = numbers
        return _Candidates(_day(year, second, first), _day(year, first, second))
    elif len(numbers) == 2 and 4 in map(len, digits) and words in ([], ["q"]):
        year, part = numbers if year_first else numbers[::-1]
        day = _day(year, 3 * part - 2 if words else part, 1)
    return _Candidates(day, day)


def _day(year: int, month: int, day: int) -> dt.datetime | None:
    if year < 100:
        year += 2000 if year < 69 else 1900
    try:
        return dt.datetime(year, month, day) if 1000 <= year < 3000 else None
    except (ValueError, OverflowError):
        return None


def _from_number(number: float) -> dt.datetime | None:
    """A year, a spreadsheet's serial day, 20240914, or Unix time. Their ranges don't overlap."""
    if number.is_integer() and 1800 <= number <= 2200:
        return _day(int(number), 1, 1)
    if 10_000 <= number < 80_000:
        return _SERIAL_ZERO + dt.timedelta(seconds=round(number * 86_400))
    if number.is_integer() and 19_000_101 <= number <= 22_001_231:
        return _day(int(number) // 10_000, int(number) // 100 % 100, int(number) % 100)
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 5e9:
            return _UNIX_ZERO + dt.timedelta(seconds=number // per_second)
    return None


def _unaccented(text: str) -> str:
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return " ".join(unicodedata.normalize("NFC", text).split())


def _words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_](?:[^\W\d_]|[\u0900-\u0963])*", text)


def _is_date_word(word: str) -> bool:
    """Whether it names a month or a weekday, or joins the parts of a date, as "at" and "de" do."""
    return word in _months() or word in _other_words()


@cache
def _months() -> dict[str, int]:
    months: dict[str, dict[int, None]] = defaultdict(dict)
    for language in _LANGUAGES.split():
        for month in range(1, 13):
            for word in _words(_MONTH_FORMS, language, dt.datetime(2023, month, 15, 12)):
                for length in range(3, len(word) + 1):
                    months[word[:length]][month] = None
    # "jui" starts two months. "mar" starts March and Finnish November, and means the first.
    found = {word: next(iter(it)) for word, it in months.items() if len(it) == 1}
    return found | {"mar": 3, "mrz": 3, "mrt": 3}


@cache
def _other_words() -> set[str]:
    days = [dt.datetime(2023, 3, day, hour) for day in range(13, 20) for hour in (9, 15)]
    found = (_words(_FULL_FORMS, language, day) for language in _LANGUAGES.split() for day in days)
    return {"st", "nd", "rd", "th", "er", "of", "a", "las", "uhr"}.union(*found)


def _words(pattern: str, language: str, day: dt.datetime) -> list[str]:
    from icu4py.messageformat import MessageFormat

    return _words_in(_unaccented(MessageFormat(pattern, language).format({"day": day})))

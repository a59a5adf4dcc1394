"""The words that spelt-out dates are made of, in many languages, from ICU."""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from functools import cache

_LANGUAGES = """en de fr es it pt nl ar bg ca cs da el et fi he hi hu id ja ko lt lv nb pl ro ru sk
    sl sv tr uk vi zh"""
_MONTH_FORMS = "{day,date,MMMM} {day,date,LLLL}"
_FULL_FORMS = "{day,date,full} {day,date,::yMMMMEEEEdjmm} {day,date,::yMMMEdjmm}"


def unaccented(text: str) -> str:
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return " ".join(unicodedata.normalize("NFC", text).split())


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_](?:[^\W\d_]|[\u0900-\u0963])*", text)


def month_named(word: str) -> int | None:
    """The month that an unaccented word names or abbreviates."""
    return _months().get(word)


def is_date_word(word: str) -> bool:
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

    return words_in(unaccented(MessageFormat(pattern, language).format({"day": day})))

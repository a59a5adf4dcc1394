"""Recognise what people type when they have nothing to say, and what their tools put there."""

import unicodedata
from collections.abc import Collection

import regex

from gistmap.text.wordlists import listed_phrases

FILLERS = frozenset(listed_phrases("fillers"))
_NON_ANSWERS = FILLERS | {"", *listed_phrases("non_answers")}
_FIRST_WORDS = frozenset(phrase.partition(" ")[0] for phrase in _NON_ANSWERS)
_AFTERTHOUGHT = regex.compile(r" (?:at this time|at the moment|for now|right now|sorry|thanks)$")
_MARKS = regex.compile(r"[\p{P}\p{Sm}\p{Sk}\p{Z}\p{Cc}\p{Cf}]+")
_APOSTROPHES = regex.compile("['’‘`´]")
# A survey tool's code for a missing value, and a chat's notice of who came or went.
_NOTICE = regex.compile(
    r"-(?:[789]|66|77|88|9\d|99\d\d?)(?:\.0+)?"
    r"|(?:(?!(?:I|We|Nobody|Everyone) )\S+ (?:\p{Lu}\S* ){0,3})?(?:has )?(?:joined|left) the "
    r"(?:channel|group)\.?"
)
_LONGEST = 60


def is_non_answer(text: str, answers: Collection[str] = ()) -> bool:
    """Whether the whole text is punctuation, or a phrase such as "no comment" or "n/a".

    `answers` holds the plain forms of phrases that count as texts all the same.
    """
    if (text[:1] == "-" or " the " in text[-13:]) and _NOTICE.fullmatch(text):
        return plain_form(text) not in answers
    # The first word settles most texts, in a tenth of the time.
    first = text.partition(" ")[0]
    if first.isascii() and first.isalpha() and first.lower() not in _FIRST_WORDS:
        return False
    if len(text) > _LONGEST:
        return _MARKS.fullmatch(text) is not None and "" not in answers
    plain = plain_form(text)
    return plain not in answers and bool({plain, _AFTERTHOUGHT.sub("", plain)} & _NON_ANSWERS)


def plain_form(text: str) -> str:
    """The text without its case and punctuation."""
    plain = unicodedata.normalize("NFKC", _APOSTROPHES.sub("", text))
    return _MARKS.sub(" ", plain.lower()).strip()

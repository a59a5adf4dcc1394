"""Tell which language a collection of texts is in."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pycld2
import regex

from gistmap.errors import InputError
from gistmap.feedback import inform

_SAMPLE = 1000
_CHARACTERS = 2000
_FAIR_SHARE = 0.1
# The detector refuses control characters and code points that Unicode hasn't assigned.
_UNREADABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Cn}]")
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")
_CURRENT_CODES = {"iw": "he", "jw": "jv", "nb": "no"}


def _current(code: str) -> str:
    code = code.lower().replace("_", "-").split("-")[0]
    return _CURRENT_CODES.get(code, code)


_NAMES = {
    _current(code): name.title().replace("_", " ")
    for name, code in reversed(pycld2.LANGUAGES)
    if not name.startswith("X_")
} | {"zh": "Chinese"}


class Language(NamedTuple):
    """The commonest language's ISO 639 code, and whether a fair share of texts isn't English."""

    code: str
    multilingual: bool


def choose_language(setting: str, texts: Sequence[str], what: str = "texts") -> Language:
    """Resolve a `language` option, which is "auto" or a code. A guess is announced."""
    if setting == "auto":
        language = detect_language(texts)
        if language.multilingual:
            name = language_name(language.code)
            mixed = "mostly English, with other languages" if language.code == "en" else name
            inform(f"The {what} look {mixed}; --language overrides that.")
        return language
    code = _current(str(setting))
    if code not in _NAMES:
        raise InputError(
            f"Unknown language {setting!r}. Give 'auto', or an ISO 639 code such as en, de or zh."
        )
    return Language(code, code != "en")


def detect_language(texts: Sequence[str]) -> Language:
    """Let an evenly spread sample of the texts vote. Texts too short to tell abstain."""
    sample = [
        _UNREADABLE.sub(" ", text[:_CHARACTERS]) for text in texts[:: 1 + len(texts) // _SAMPLE]
    ]
    found = [_language_of(text) for text in sample]
    # Texts of a word or two say little alone, but much together.
    undecided = [text for text, code in zip(sample, found, strict=True) if not code]
    votes = Counter(filter(None, found))
    votes[
        _language_of("\n".join(undecided)) or max(votes, key=votes.__getitem__, default="en")
    ] += sum(1 for text in undecided if text.strip())
    foreign = votes.total() - votes["en"]
    code = votes.most_common(1)[0][0]
    return Language(code, foreign > 0 and foreign >= _FAIR_SHARE * votes.total())


def language_name(code: str) -> str:
    return _NAMES.get(code, code)


def _language_of(text: str) -> str | None:
    # A guess is safe in another script, since there the text is at least not English.
    guess = len(_NOT_LATIN.findall(text)) * 3 > len(text)
    try:
        reliable, _, found = pycld2.detect(text, isPlainText=True, bestEffort=guess)
    except pycld2.error:
        return None
    code = _current(found[0][1])
    return code if (reliable or guess) and code in _NAMES and code != "un" else None

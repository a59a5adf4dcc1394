"""Join the pieces that ICU cuts Japanese into, so that each is a whole word.

ICU's dictionary lacks most inflected forms: it reads 間違っています as 間, 違, って, い, ます. The
scripts show what belongs together. Kanji and katakana write content words, and hiragana mostly
their endings and the function words between them.
"""

from functools import lru_cache
from itertools import groupby

import regex

from gistmap.text.wordlists import listed_words, stop_words

KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_is_hiragana = regex.compile(r"\p{Hiragana}[\p{Hiragana}ー]*+").fullmatch
_is_kanji = regex.compile(r"\p{Han}").fullmatch
_is_katakana = regex.compile(r"[\p{Katakana}ーｰ]++").fullmatch
_PREFIXES = frozenset("再不未無非超最各誤初低")
_PARTICLES = frozenset("がをにはのともへで") | {"から", "まで", "より", "には", "では", "でも"}
# Hiragana is part of the word before it, unless it is what follows a noun or a whole stem.
_is_ending = regex.compile(
    r"(?![をにはのともへやだでおご]|が(?![らりるれっ])|ま[しすせで]|から(?!な)"
    r"|より|ください|など|なの)\p{Hiragana}"
).match
_FUNCTION_WORDS = listed_words("japanese_function_words")
_LONGEST_FUNCTION_WORD = max(map(len, _FUNCTION_WORDS))
_LONGEST_KATAKANA_FRAGMENT = 2
_LONGEST_WORD = 24


def joined(pieces: list[str]) -> list[str]:
    """Content words, and the runs of function words between them. No piece is cut."""
    words: list[str] = []
    for is_hiragana, group in groupby(_with_endings(pieces), lambda it: bool(_is_hiragana(it))):
        first, *others = run = list(group)
        is_stray = words and not others and first[0] in "したてっ" and is_function_words(first)
        if is_stray and first not in stop_words("ja"):
            words[-1] += first
        else:
            words += _hiragana_words(run) if is_hiragana and len(run) <= _LONGEST_WORD else run
    return words


@lru_cache(4096)
def is_function_words(text: str) -> bool:
    """Whether the text is particles, auxiliaries and adverbs from end to end."""
    ends = {0}
    for start in range(len(text)):
        if start in ends:
            reach = range(start + 1, start + _LONGEST_FUNCTION_WORD + 1)
            ends.update(end for end in reach if text[start:end] in _FUNCTION_WORDS)
    return len(text) in ends


def _with_endings(pieces: list[str]) -> list[str]:
    found = pieces[:1]
    for at in range(1, len(pieces)):
        following = "".join(pieces[at + 1 : at + 3])
        word = found[-1]
        if len(word) < _LONGEST_WORD and _goes_on(word, pieces[at - 1], pieces[at], following):
            found[-1] += pieces[at]
        else:
            found.append(pieces[at])
    return found


def _goes_on(word: str, before: str, piece: str, following: str) -> bool:
    """Whether `piece` belongs to `word`, whose last piece is `before`."""
    if _is_hiragana(word):
        return False
    if _is_hiragana(piece):
        if word.endswith("っ") or (before == "ん" and piece[0] in "でだ"):
            return True
        is_negated = piece in "かがさたばまらわ" and following.startswith(("ない", "なか", "なく"))
        follows_stem = _is_kanji(before) and _is_ending(piece + following)
        return bool(follows_stem or (is_negated and _is_hiragana(word[-1])))
    if _is_katakana(before) and _is_katakana(piece):
        return min(len(before), len(piece)) <= _LONGEST_KATAKANA_FRAGMENT
    if _is_kanji(word) and _is_kanji(piece[0]):
        return word in _PREFIXES or len(piece) == 1
    is_suffix = _is_kanji(piece) and piece not in _PREFIXES and not _is_ending(following)
    return bool(is_suffix and (_is_kanji(word[-1]) or _is_katakana(word)))


def _hiragana_words(pieces: list[str]) -> list[str]:
    """A particle, a content word such as おいしかった, and function words. Any may be missing."""
    if len(pieces) == 1 or is_function_words("".join(pieces)):
        return ["".join(pieces)]
    particle = pieces[0] if pieces[0] in _PARTICLES else ""
    for end in range(1 + bool(particle), len(pieces) + 1):
        word, rest = "".join(pieces[bool(particle) : end]), "".join(pieces[end:])
        if len(word) > 1 and is_function_words(rest) and not _is_ending(rest):
            break
    return list(filter(None, [particle, word, rest]))

"""Join the pieces that ICU cuts Japanese into, so that each is a whole word.

ICU's dictionary lacks most inflected forms: it reads 間違っています as 間, 違, って, い, ます. The
scripts show what belongs together. Kanji and katakana write content words, and hiragana mostly
their endings and the function words between them.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

import regex

from gistmap.text.stopwords import stop_words

KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HIRAGANA = regex.compile(r"\p{Hiragana}[\p{Hiragana}ー]*+")
_KANJI = regex.compile(r"\p{Han}")
_KATAKANA = regex.compile(r"[\p{Katakana}ーｰ]++")
_PREFIXES = frozenset("再不未無非超最各誤初低")
_PARTICLES = frozenset("がをにはのともへで") | {"から", "まで", "より", "には", "では", "でも"}
# What follows a noun, or a stem that is a word already. Any other hiragana is part of the word.
_AFTER_A_WORD = regex.compile(
    r"[をにはのともへやだでおご]|が(?![らりるれっ])|ま[しすせで]|から(?!な)|より|ください|など|なの"
)
_AUXILIARIES = """
が を に は の と も へ で て た だ な か ね よ し ん ば ず れ られ され させ せ
ます まし ません ませ ましょう です でし でしょう だっ だろう ない なく なかっ なけれ たい たく
たかっ たら たり てい でい いる いた いて います いまし いません いない する すれ でき できる
できれ なる なり なっ なら ある あり あっ おり くる きた きて きま こない くれ くれる もらえ
もらい もらう しまい しまう しまっ ください いただき いただけ いただく いたし ござい ほしい
みたい よう そう らしい くらい ぐらい ばかり けど けれど だけ しか って から まで より など
とても いつ いつも まだ もう また かなり ちょっと すごく もっと ずっと あまり なかなか どう
どちら そちら そんな こんな どんな いくら すぐ すでに よろしく ありがとう すみません いい
これ それ この その こと もの ため とき ところ について
"""
_FUNCTION_WORDS = frozenset(_AUXILIARIES.split())
_LONGEST_FUNCTION_WORD = max(map(len, _FUNCTION_WORDS))
_LONGEST_KATAKANA_FRAGMENT = 2
_LONGEST_WORD = 24


def joined(pieces: list[str]) -> Iterator[str]:
    """Content words, and the runs of function words between them. No piece is cut."""
    word = ""
    for is_hiragana, group in groupby(_with_endings(pieces), _is_hiragana):
        run = list(group)
        if is_hiragana and word and len(run) == 1 and _is_stray_ending(run[0]):
            word += run[0]
            continue
        for each in _hiragana_words(run) if is_hiragana else run:
            if word:
                yield word
            word = each
    if word:
        yield word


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
        return (_is_kanji(before) and _is_ending(piece + following)) or (
            is_negated and _is_hiragana(word[-1])
        )
    if _KATAKANA.fullmatch(before) and _KATAKANA.fullmatch(piece):
        return min(len(before), len(piece)) <= _LONGEST_KATAKANA_FRAGMENT
    if _is_kanji(word) and _KANJI.match(piece):
        return word in _PREFIXES or _is_kanji(piece)
    is_suffix = _is_kanji(piece) and piece not in _PREFIXES and not _is_ending(following)
    return is_suffix and bool(_KANJI.match(word[-1]) or _KATAKANA.fullmatch(word))


def _hiragana_words(pieces: list[str]) -> list[str]:
    """A particle, a content word such as おいしかった, and function words. Any may be missing."""
    if len(pieces) > _LONGEST_WORD:
        return pieces
    if is_function_words("".join(pieces)):
        return ["".join(pieces)]
    start = int(pieces[0] in _PARTICLES)
    ends = range(start + 1, len(pieces) + 1)
    end = next((end for end in ends if _is_whole(pieces[start:end], pieces[end:])), len(pieces))
    parts = pieces[:start], pieces[start:end], pieces[end:]
    return ["".join(part) for part in parts if part]


def _is_whole(word: list[str], rest: list[str]) -> bool:
    following = "".join(rest)
    return len("".join(word)) > 1 and is_function_words(following) and not _is_ending(following)


def _is_stray_ending(piece: str) -> bool:
    return piece[0] in "したてっ" and is_function_words(piece) and piece not in stop_words("ja")


def _is_kanji(piece: str) -> bool:
    return len(piece) == 1 and _KANJI.match(piece) is not None


def _is_hiragana(piece: str) -> bool:
    return _HIRAGANA.fullmatch(piece) is not None


def _is_ending(text: str) -> bool:
    return _HIRAGANA.match(text) is not None and not _AFTER_A_WORD.match(text)

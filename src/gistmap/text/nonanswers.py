"""Recognise what people type when they have nothing to say."""

import unicodedata

import regex

_PHRASES = """
n a, na, nil, null, nan, none, no, nope, nah, nothing, not really, not applicable, not available,
no comment, no comments, no further comment, no further comments, no more comments, no answer,
no response, no opinion, no idea, no thanks, no thank you, no suggestions, no feedback, dont know,
do not know, i dont know, i do not know, dunno, idk, dk, not sure, im not sure, i am not sure,
unsure, nothing to add, nothing to say, nothing else, nothing more, nothing really,
nothing in particular, nothing comes to mind, cant think of anything, i cant think of anything,
i have no comment, i have no idea, prefer not to say, prefer not to answer, see above,
same as above, skip, pass, blank, x, xx, xxx, asdf,
kein kommentar, keine angabe, keine ahnung, k a, weiß nicht, ich weiß nicht, nein, nichts, keine,
sin comentarios, no sé, no se, no lo sé, nada, ninguno, ninguna, ns nc, no aplica,
sans commentaire, pas de commentaire, je ne sais pas, rien, non, aucun, r a s, ras, nsp,
nessun commento, non so, niente, sem comentários, não sei, não, nenhum,
geen commentaar, weet niet, n v t, nvt, nee, geen, нет, не знаю, без комментариев,
无, 没有, 不知道, 暂无, 无意见, 没意见, なし, 特になし, 特にありません, わからない, 없음, 모름
"""
_NON_ANSWERS = frozenset(phrase.strip() for phrase in _PHRASES.split(",")) | {""}
_AFTERTHOUGHT = regex.compile(r" (?:at this time|at the moment|for now|right now|sorry|thanks)$")
_MARKS = regex.compile(r"[\p{P}\p{Sm}\p{Sk}\p{Z}\p{Cc}\p{Cf}]+")
_APOSTROPHES = regex.compile("['’‘`´]")
_LONGEST = 60


def is_non_answer(text: str) -> bool:
    """Whether the whole text is punctuation, or a phrase such as "no comment" or "n/a"."""
    if len(text) > _LONGEST:
        return _MARKS.fullmatch(text) is not None
    plain = unicodedata.normalize("NFKC", _APOSTROPHES.sub("", text))
    plain = _MARKS.sub(" ", plain.lower()).strip()
    return plain in _NON_ANSWERS or _AFTERTHOUGHT.sub("", plain) in _NON_ANSWERS

"""Recognise what people type when they have nothing to say, and what their tools put there."""

import unicodedata
from collections.abc import Collection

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
_FILLERS = """
did not answer, didnt answer, not answered, unanswered, question not answered, no answer given,
no answer provided, did not respond, no response given, no response provided, no response entered,
no comment given, no comment provided, no comment left, no comment made,
no comments given, no comments provided, no comments left, no comments made, did not comment,
no feedback given, no feedback provided, no reason given, no reason provided, none given,
none provided, not given, not provided, not specified, not stated, not asked, not recorded,
not completed, not entered, left blank, intentionally left blank, missing value,
missing data, no data, no text, no value, undefined, skipped, question skipped, skipped question,
respondent skipped this question, seen but unanswered, declined to answer, decline to answer,
refused to answer, no positive, no negative, type your answer here, enter your answer,
your answer, click to write, open ended response, click or tap here to enter text,
click here to enter text,
nicht beantwortet, keine antwort, sin respuesta, no contesta, no responde, sans réponse,
pas de réponse, non renseigné, nessuna risposta, sem resposta, não respondeu, geen antwoord,
niet ingevuld, нет ответа, 未回答, 未填写, 空, 跳过, 無回答, 무응답
"""
FILLERS = frozenset(phrase.strip() for phrase in _FILLERS.split(","))
_NON_ANSWERS = frozenset(phrase.strip() for phrase in _PHRASES.split(",")) | {""} | FILLERS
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
    return plain not in answers and (
        plain in _NON_ANSWERS or _AFTERTHOUGHT.sub("", plain) in _NON_ANSWERS
    )


def plain_form(text: str) -> str:
    """The text without its case and punctuation."""
    plain = unicodedata.normalize("NFKC", _APOSTROPHES.sub("", text))
    return _MARKS.sub(" ", plain.lower()).strip()

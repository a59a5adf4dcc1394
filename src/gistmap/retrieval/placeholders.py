"""Tell a page or section that is yet to be written from a short answer."""

import re
from collections.abc import Sequence

import numpy as np

from gistmap.numerics import Bools
from gistmap.text.sentences import sentences
from gistmap.text.words import analyzer, words

_LONGEST = 400
# A chatbot's list of ways to ask one thing is a document in its own right.
_MOST_QUESTIONS = 2
_MOST_NEW_TERMS = 2
# A note to the writer and dummy text take the rest of their line with them.
_NOTE = re.compile(
    r"^[^\w\n]*(?:(?-i:TODO|TBD|FIXME|WIP)\b.*|(?:to-?do:|lorem ipsum).*"
    r"|(?:to-?do|tb[acd]|placeholder|stub|draft)[^\w\n]*$)",
    re.IGNORECASE | re.MULTILINE,
)
# The ways in which a page says that it is unfinished, or brings up its question again.
_STOCK_PHRASE = re.compile(
    r"""敬请期待 | 準備中
    | \b(?:(?:coming|available|added|here)\ soon | under\ construction | work\ in\ progress
    | to\ be\ (?:written|added|determined|completed) | not\ (?:been\ )?written | check\ back
    | stay\ tuned | goes\ here | left\ blank | is\ a\ (?:placeholder|stub|draft)
    | this\ (?:page|article|section|guide)\ (?:will\ \w+|explains|describes|covers)
    | (?:often|frequently|many\ \w+|you\ (?:may|might)(?:\ be)?)\ (?:ask|wonder)\w*
    | demnächst | in\ kürze | próximamente | en\ construc[ct]i[oó]n | bientôt | em\ breve)\b""",
    re.IGNORECASE | re.VERBOSE,
)


def find_placeholders(passages: Sequence[str], headings: Sequence[str], language: str) -> Bools:
    """Which passages hold nothing but stock phrases, their own heading, or a question.

    Anything else may be an answer, however short: "Yes.", or "You can rent one."
    """
    unfinished, restating = np.zeros((2, len(passages)), bool)
    for at, (passage, heading) in enumerate(zip(passages, headings, strict=True)):
        if len(passage) <= _LONGEST and passage.strip():
            if _NOTE.search(passage) or _STOCK_PHRASE.search(passage):
                unfinished[at] = _says_nothing(passage, heading, language)
            elif heading:
                restating[at] = _says_nothing(passage, heading, language)
    # If most documents are only titles or questions, those are what the texts should match.
    return unfinished | (restating & (restating.mean() <= 0.5))


def _says_nothing(passage: str, heading: str, language: str) -> bool:
    terms, questions = analyzer(language).terms, 0
    text = _NOTE.sub("", passage)
    for sentence in (text[start:end] for start, end in sentences(text)):
        # The heading itself, or mere signs.
        if " ".join(words(sentence.lower())) in ["", *_plain_lines(heading)]:
            continue
        rest, is_stock = _STOCK_PHRASE.subn("", sentence)
        if sentence.endswith(("?", "？")):
            questions += 1
        elif not is_stock or len(set(terms(rest)).difference(terms(heading))) > _MOST_NEW_TERMS:
            return False
    return questions <= _MOST_QUESTIONS


def _plain_lines(text: str) -> list[str]:
    return [" ".join(words(line)) for line in text.lower().splitlines()]

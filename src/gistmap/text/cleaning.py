"""From the rows of an input to the distinct, clean texts that every job works on."""

import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from gistmap.feedback import InputError, stage
from gistmap.numerics import Ints
from gistmap.text.boilerplate import message_body, plain_text
from gistmap.text.markup import without_markup
from gistmap.text.masking import Masker
from gistmap.text.nonanswers import is_non_answer
from gistmap.text.template import Template, learn_template
from gistmap.text.wordlists import stop_words

EMPTY = -1
NON_ANSWER = -2
_FULL_MENTION = re.compile(r"(?<!\S)(@[^\Wa-z\d]\w+) ([^\Wa-z\d][\w'’-]+)[,:]? ?")


class CleanTexts(NamedTuple):
    """Distinct texts without boilerplate, sorted so that the rows' order changes no result.

    `of_row` gives each row's text, or EMPTY or NON_ANSWER.
    """

    texts: list[str]
    of_row: Ints

    @property
    def copies(self) -> Ints:
        return np.bincount(self.of_row[self.of_row >= 0], minlength=len(self.texts))

    @property
    def first_rows(self) -> Ints:
        texts, rows = np.unique(self.of_row, return_index=True)
        return rows[texts >= 0]

    def with_blank(self) -> Self:
        """Give the rows that were set aside a blank text, for jobs that owe each row a result."""
        if (self.of_row >= 0).all():
            return self
        return self._replace(texts=["", *self.texts], of_row=np.maximum(self.of_row + 1, 0))

    def check_any(self) -> Self:
        if not self.texts:
            found = "every row is empty, or a non-answer such as 'n/a'"
            found = found if len(self.of_row) else "the input is empty"
            raise InputError(f"There are no texts to find topics in: {found}.")
        return self


@dataclass(frozen=True)
class Cleaner:
    """Reads rich text, finds each message's body, strips the template, and masks what is left.

    template: what a form or a mail system adds to the collection's texts.
    mentions: checksums of mentions such as "@Ada Quill", whose surname would pass for a word.
    answers: the plain forms of non-answers that count as texts, since a person coded them.
    masker: hides personal details, so that nothing made from clean texts holds them. The names
        that it knows aren't saved.
    known: a migrated model's texts that people moved or coded while rows were cleaned otherwise.
    """

    keep_non_answers: bool = False
    template: Template = field(default_factory=Template)
    mentions: frozenset[int] = frozenset()
    answers: frozenset[str] = frozenset()
    masker: Masker | None = field(default_factory=Masker, compare=False)
    known: Any = None

    def clean(self, rows: Sequence[str]) -> CleanTexts:
        with stage("Cleaning texts"):
            return self._collect(rows, self._bodies(rows))

    def fit(self, rows: Sequence[str]) -> tuple[Self, CleanTexts]:
        """Learn what the collection repeats, and clean its rows."""
        with stage("Cleaning texts"):
            fitted = replace(self, mentions=_full_mentions(rows))
            bodies = fitted._bodies(rows)  # noqa: SLF001
            fitted = replace(fitted, template=learn_template(sorted(set(bodies.values()))))
            return fitted, fitted._collect(rows, bodies)  # noqa: SLF001

    def readable(self, row: str, cleaned: str | None = None) -> str:
        """The whole row as its reader sees it, and masked. Its clean text may save the work."""
        if row.strip() == cleaned and not self.known:
            return cleaned
        text = plain_text(without_markup(row))
        return self.masker(text) if self.masker else text

    def pack(self) -> dict[str, Any]:
        return {
            "keep_non_answers": self.keep_non_answers,
            "template": self.template.pack(),
            "mentions": sorted(self.mentions),
            "answers": sorted(self.answers),
            "mask": self.masker is not None,
            "known": self.known and self.known.pack(),
        }

    @classmethod
    def unpack(cls, data: Mapping[str, Any]) -> Self:
        """Where there are known texts, migration has made the object from what it packed."""
        template, masker = Template.unpack(data["template"]), Masker() if data["mask"] else None
        mentions, answers = frozenset(data["mentions"]), frozenset(data["answers"])
        return cls(data["keep_non_answers"], template, mentions, answers, masker, data["known"])

    def _bodies(self, rows: Sequence[str]) -> dict[str, str]:
        return {row: self._body(row) for row in dict.fromkeys(rows)}

    def _body(self, row: str) -> str:
        text = plain_text(without_markup(row))
        if self.mentions and "@" in text:
            text = _FULL_MENTION.sub(lambda m: "" if _checksum(m) in self.mentions else m[0], text)
        return message_body(text.strip())

    def _collect(self, rows: Sequence[str], bodies: Mapping[str, str]) -> CleanTexts:
        found = {row: self._text_or_reason(row, body) for row, body in bodies.items()}
        texts = sorted({each for each in found.values() if isinstance(each, str)})
        numbers: dict[str | int, int] = dict(zip(texts, count(), strict=False))
        numbers |= {EMPTY: EMPTY, NON_ANSWER: NON_ANSWER}
        return CleanTexts(texts, np.array([numbers[found[row]] for row in rows], np.int64))

    def _text_or_reason(self, row: str, text: str) -> str | int:
        if self.known and (known := self.known.find(row)):
            return known
        if (written := self.template.strip(text)) != text:
            # A form's field may hold a whole letter.
            text = message_body(written)
        if not text:
            return EMPTY
        if not self.keep_non_answers and is_non_answer(text, self.answers):
            return NON_ANSWER
        return self.masker(text) if self.masker else text


def _full_mentions(rows: Sequence[str]) -> frozenset[int]:
    """A surname recurs after its first name. The "Flight" of "@Delta Flight was late" doesn't."""
    found = [m for row in set(rows) if "@" in row for m in _FULL_MENTION.finditer(row)]
    firsts, wholes = Counter(each[1] for each in found), Counter(map(_checksum, found))
    named = (it for it in found if wholes[_checksum(it)] > max(1, firsts[it[1]] / 4))
    return frozenset(_checksum(it) for it in named if it[2].lower() not in stop_words("en"))


def _checksum(mention: re.Match[str]) -> int:
    return zlib.crc32(f"{mention[1]} {mention[2]}".encode())

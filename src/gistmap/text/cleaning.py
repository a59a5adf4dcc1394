"""From the rows of an input to the distinct, clean texts that every job works on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from gistmap.errors import InputError
from gistmap.feedback import stage
from gistmap.numerics import Ints
from gistmap.text.boilerplate import message_body, without_boilerplate, without_sentences
from gistmap.text.markup import without_markup
from gistmap.text.masking import Masker
from gistmap.text.nonanswers import FILLERS, is_non_answer
from gistmap.text.template import Template
from gistmap.text.template_learning import learn_template

EMPTY = -1
NON_ANSWER = -2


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
            found = (
                "every row is empty, or a non-answer such as 'n/a'"
                if len(self.of_row)
                else "the input is empty"
            )
            raise InputError(f"There are no texts to find topics in: {found}.")
        return self


@dataclass(frozen=True)
class Cleaner:
    """`template` is what a form or a mail system adds to a collection's texts.

    A cleaner of format 1 has None, and reads no rich text: its model knows moved texts by what it
    made of them. `repeated` holds the sentences that it leaves out.

    `answers` holds the plain forms of non-answers that count as texts, since a person coded them.

    `masker` hides personal details, so that nothing made from clean texts holds them. The names
    that it knows aren't saved.
    """

    keep_non_answers: bool = False
    template: Template | None = field(default_factory=Template)
    repeated: frozenset[str] = frozenset()
    answers: frozenset[str] = frozenset()
    masker: Masker | None = field(default_factory=Masker, compare=False)

    def clean(self, rows: Sequence[str]) -> CleanTexts:
        with stage("Cleaning texts"):
            bodies = self._bodies(rows)
            return self._collect(bodies, sorted(set(bodies)))

    def fit(self, rows: Sequence[str]) -> tuple[Self, CleanTexts]:
        """Learn what the collection repeats, and clean its rows."""
        with stage("Cleaning texts"):
            bodies = self._bodies(rows)
            copies = Counter(bodies)
            distinct = sorted(copies)
            fitted = replace(self, template=learn_template(distinct, copies))
            return fitted, fitted._collect(bodies, distinct)  # noqa: SLF001

    def pack(self) -> dict[str, Any]:
        return {
            "keep_non_answers": self.keep_non_answers,
            "mask": self.masker is not None,
            "stock": sorted(self.repeated),
            "answers": sorted(self.answers),
            "template": None if self.template is None else self.template.pack(),
        }

    @classmethod
    def unpack(cls, data: Mapping[str, Any]) -> Self:
        template = Template.unpack(data["template"]) if data.get("template") else None
        # Format 1 took fillers for texts.
        answers = frozenset(data.get("answers", FILLERS))
        masker = Masker() if data.get("mask") else None
        return cls(data["keep_non_answers"], template, frozenset(data["stock"]), answers, masker)

    def _bodies(self, rows: Sequence[str]) -> list[str]:
        plain = str if self.template is None else without_markup
        bodies = {row: without_boilerplate(plain(row)) for row in dict.fromkeys(rows)}
        return list(map(bodies.__getitem__, rows))

    def _collect(self, bodies: Sequence[str], distinct: Sequence[str]) -> CleanTexts:
        """`distinct` is sorted. Few of its texts change, so the second sort is quick."""
        found = list(map(self._text_or_reason, distinct))
        texts = sorted(each for each in dict.fromkeys(found) if isinstance(each, str))
        numbers: dict[str | int, int] = dict(zip(texts, count(), strict=False))
        numbers |= {EMPTY: EMPTY, NON_ANSWER: NON_ANSWER}
        of_body = dict(zip(distinct, map(numbers.__getitem__, found), strict=True))
        return CleanTexts(texts, np.fromiter(map(of_body.__getitem__, bodies), np.int64))

    def _text_or_reason(self, text: str) -> str | int:
        if self.repeated:
            text = without_sentences(text, self.repeated)
        if self.template is not None and (written := self.template.strip(text)) != text:
            # A form's field may hold a whole letter.
            text = message_body(written)
        if not text:
            return EMPTY
        if self.keep_non_answers or not is_non_answer(text, self.answers):
            return self.masker(text) if self.masker else text
        return NON_ANSWER

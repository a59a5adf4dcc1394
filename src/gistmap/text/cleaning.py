"""From the rows of an input to the distinct, clean texts that every job works on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gistmap.errors import InputError
from gistmap.feedback import count_of, inform, stage
from gistmap.numerics import Ints
from gistmap.text.boilerplate import repeated_sentences, without_boilerplate, without_sentences
from gistmap.text.nonanswers import FILLERS, is_non_answer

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
    """`repeated` holds the sentences that a form or a mail system adds to a collection's texts.

    `answers` holds the plain forms of non-answers that count as texts, since a person coded them.
    """

    keep_non_answers: bool = False
    repeated: frozenset[str] = frozenset()
    answers: frozenset[str] = frozenset()

    def clean(self, rows: Sequence[str]) -> CleanTexts:
        with stage("Cleaning texts"):
            return _collect(self, rows, _without_boilerplate(rows))

    def fit(self, rows: Sequence[str]) -> tuple[Self, CleanTexts]:
        """Learn what the collection repeats, and clean its rows."""
        with stage("Cleaning texts"):
            stripped = _without_boilerplate(rows)
            clean = _collect(self, rows, stripped)
            repeated = repeated_sentences(clean.texts)
            if not repeated:
                return self, clean
            inform(
                f"Ignoring {count_of(len(repeated), 'sentence')} that many texts repeat, "
                f"such as {min(repeated)[:60]!r}."
            )
            fitted = replace(self, repeated=repeated)
            return fitted, _collect(fitted, rows, stripped)

    def pack(self) -> dict[str, Any]:
        return {
            "keep_non_answers": self.keep_non_answers,
            "stock": sorted(self.repeated),
            "answers": sorted(self.answers),
        }

    @classmethod
    def unpack(cls, data: Mapping[str, Any]) -> Self:
        # Format 1 took fillers for texts.
        answers = frozenset(data.get("answers", FILLERS))
        return cls(data["keep_non_answers"], frozenset(data["stock"]), answers)


def _collect(cleaner: Cleaner, rows: Sequence[str], stripped: Mapping[str, str]) -> CleanTexts:
    found = {row: _text_or_reason(cleaner, text) for row, text in stripped.items()}
    texts = sorted({each for each in found.values() if isinstance(each, str)})
    numbers: dict[str | int, int] = {text: number for number, text in enumerate(texts)}
    numbers |= {EMPTY: EMPTY, NON_ANSWER: NON_ANSWER}
    return CleanTexts(texts, np.array([numbers[found[row]] for row in rows], np.int64))


def _text_or_reason(cleaner: Cleaner, text: str) -> str | int:
    if cleaner.repeated:
        text = without_sentences(text, cleaner.repeated)
    if not text:
        return EMPTY
    if cleaner.keep_non_answers or not is_non_answer(text, cleaner.answers):
        return text
    return NON_ANSWER


def _without_boilerplate(rows: Sequence[str]) -> dict[str, str]:
    return {row: without_boilerplate(row) for row in dict.fromkeys(rows)}

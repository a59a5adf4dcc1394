"""From the rows of an input to the distinct requests that a model works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gistmap.errors import InputError
from gistmap.feedback import count_of, inform, stage
from gistmap.numerics import Ints
from gistmap.text.boilerplate import request_of, stock_sentences
from gistmap.text.nonanswers import is_non_answer

EMPTY = -1
NON_ANSWER = -2


class Requests(NamedTuple):
    """Distinct texts without boilerplate, sorted so that the rows' order changes no result.

    `of_row` gives each row's request, or EMPTY or NON_ANSWER.
    """

    texts: list[str]
    of_row: Ints

    @property
    def copies(self) -> Ints:
        return np.bincount(self.of_row[self.of_row >= 0], minlength=len(self.texts))

    @property
    def first_rows(self) -> Ints:
        requests, rows = np.unique(self.of_row, return_index=True)
        return rows[requests >= 0]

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
class Reading:
    """How a model reads texts. It is saved with the model."""

    language: str
    keep_non_answers: bool = False
    stock: frozenset[str] = frozenset()

    def requests(self, rows: Sequence[str]) -> Requests:
        with stage("Reading texts"):
            found: dict[str, str | int] = {row: self._request(row) for row in dict.fromkeys(rows)}
            texts = sorted({each for each in found.values() if isinstance(each, str)})
            numbers: dict[str | int, int] = {text: number for number, text in enumerate(texts)}
            numbers |= {EMPTY: EMPTY, NON_ANSWER: NON_ANSWER}
            return Requests(texts, np.array([numbers[found[row]] for row in rows], np.int64))

    def fitted(self, rows: Sequence[str]) -> tuple[Self, Requests]:
        """Learn the collection's own boilerplate, and read its rows."""
        requests = self.requests(rows).check_any()
        stock = stock_sentences(requests.texts)
        if not stock:
            return self, requests
        inform(
            f"Ignoring {count_of(len(stock), 'sentence')} that many texts repeat, "
            f"such as {min(stock)[:60]!r}."
        )
        reading = replace(self, stock=stock)
        return reading, reading.requests(rows).check_any()

    def _request(self, row: str) -> str | int:
        text = request_of(row, self.stock)
        if not text:
            return EMPTY
        return NON_ANSWER if not self.keep_non_answers and is_non_answer(text) else text

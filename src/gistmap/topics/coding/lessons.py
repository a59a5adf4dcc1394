"""The rows that people coded, as a model keeps them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.numerics import Bools
from gistmap.text.cleaning import CleanTexts

# A text's fine clusters, one for each of its topics, the main one first.
Codes = tuple[int, ...]


@dataclass(frozen=True)
class Lessons:
    """One entry a coded row. Codes are kept as fine clusters, so that they follow edits.

    texts: the clean text.
    rows: the row's position in its file.
    reviewed: whether it came from review, and so is a hard one.
    codes: the person's.
    held_out: those that the model gives without this row. Of very many rows, most have none.
    """

    texts: list[str]
    rows: list[int]
    reviewed: list[bool]
    codes: list[Codes]
    held_out: list[Codes]

    @cached_property
    def of_text(self) -> dict[str, tuple[Codes, float]]:
        """Each text's codes, and the share of its rows that have the first of them."""
        votes: dict[str, Counter[Codes]] = {}
        for text, codes in zip(self.texts, self.codes, strict=True):
            votes.setdefault(text, Counter())[codes] += 1
        return {text: majority(given) for text, given in votes.items()}

    def of_rows(self, clean: CleanTexts) -> dict[int, Codes]:
        """The codes of the very rows that were coded, if these are they.

        "Nothing" is praise under one question and a complaint under another, and both stand.
        """
        of_row = clean.of_row.tolist()
        return {
            row: codes
            for row, text, codes in zip(self.rows, self.texts, self.codes, strict=True)
            if row < len(of_row) and of_row[row] >= 0 and clean.texts[of_row[row]] == text
        }

    def pack(self) -> Arrays:
        return {
            **pack_strings("lessons.texts", self.texts),
            "lessons.rows": np.array(self.rows, np.int64),
            "lessons.reviewed": np.array(self.reviewed, bool),
            **pack_codes("lessons.codes", self.codes),
            **pack_codes("lessons.held_out", self.held_out),
        }

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        return cls(
            list(PackedStrings("lessons.texts", arrays)),
            arrays["lessons.rows"].tolist(),
            arrays["lessons.reviewed"].tolist(),
            unpack_codes("lessons.codes", arrays),
            unpack_codes("lessons.held_out", arrays),
        )


def majority(votes: Counter[Codes]) -> tuple[Codes, float]:
    """The commonest code and any that most rows have, with the first one's share of the rows."""
    counts: Counter[int] = Counter()
    for codes, rows in votes.items():
        counts.update(dict.fromkeys(codes, rows))
    (first, most), *others = counts.most_common()
    total = votes.total()
    return (first, *(code for code, count in others if 2 * count > total)), most / total


def as_matrix(codes: Sequence[Codes], width: int) -> Bools:
    matrix = np.zeros((len(codes), width), bool)
    matrix[np.repeat(np.arange(len(codes)), list(map(len, codes))), list(chain(*codes))] = True
    return matrix


def pack_codes(name: str, codes: Iterable[Codes]) -> Arrays:
    rows = list(codes)
    return {
        f"{name}.values": np.array(list(chain(*rows)), np.int32),
        f"{name}.counts": np.array(list(map(len, rows)), np.int32),
    }


def unpack_codes(name: str, arrays: Arrays) -> list[Codes]:
    values = iter(arrays[f"{name}.values"].tolist())
    return [tuple(next(values) for _ in range(count)) for count in arrays[f"{name}.counts"]]

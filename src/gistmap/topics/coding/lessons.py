"""The rows that readers coded, as a model keeps them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from gistmap.io.store import Arrays
from gistmap.io.strings import PackedStrings, pack_strings
from gistmap.numerics import Bools
from gistmap.text.cleaning import CleanTexts

# A text's fine clusters, one for each of its topics, the main one first.
Codes = tuple[int, ...]

_FLAGS = ("reviewed", "is_random", "by_person")


class Lesson(NamedTuple):
    """A labelled example. Its codes are fine clusters, so that they follow edits.

    text: the clean text.
    id: the row's id, or else its number from 1. It is "" for a text that belongs to no row.
    codes: the reader's, or none if no code fits.
    reviewed: whether review picked the row for being hard.
    is_random: whether the row was drawn at random.
    by_person: whether a person coded it, and not a language model or an agent.
    held_out: the codes that the model gives without this row. Of very many rows, most have none.
    """

    text: str
    id: str
    codes: Codes
    reviewed: bool = False
    is_random: bool = False
    by_person: bool = True
    held_out: Codes = ()


class Lessons(tuple[Lesson, ...]):
    @cached_property
    def of_text(self) -> dict[str, tuple[Codes, float]]:
        """Each text's codes, and the share of its rows that have the first of them."""
        votes: dict[str, Counter[Codes]] = {}
        for each in self:
            votes.setdefault(each.text, Counter())[each.codes] += 1
        return {text: majority(given) for text, given in votes.items()}

    def of_rows(
        self, clean: CleanTexts, ids: Sequence[str] | None = None, start: int = 0
    ) -> dict[int, Lesson]:
        """The lessons of the very rows that were coded, if these are they.

        "Nothing" is praise under one question and a complaint under another, and both stand. A
        row is known by its text with its id or its number, which counts on from `start`.
        """
        is_coded = np.array([*(text in self.of_text for text in clean.texts), False])
        rows = np.flatnonzero(is_coded[np.maximum(clean.of_row, -1)]).tolist()
        texts = {row: clean.texts[clean.of_row[row]] for row in rows}
        left = {(each.id, each.text): each for each in self if each.id}
        found: dict[int, Lesson] = {}
        own_ids = [(row, ids[row]) for row in rows] if ids else []
        for row, id in chain(own_ids, ((row, str(start + row + 1)) for row in rows)):
            if row not in found and (id, texts[row]) in left:
                found[row] = left.pop((id, texts[row]))
        # A file that was sorted has every coded text still, and its copies take their turns.
        free: dict[str, list[int]] = {}
        for row in reversed([row for row in rows if row not in found]):
            free.setdefault(texts[row], []).append(row)
        wanted = Counter(text for _, text in left)
        if all(len(free.get(text, ())) >= count for text, count in wanted.items()):
            found |= {free[each.text].pop(): each for each in left.values()}
        return found

    def pack(self) -> Arrays:
        flags = {name: np.array([getattr(each, name) for each in self], bool) for name in _FLAGS}
        return {
            **pack_strings("lessons.texts", [each.text for each in self]),
            **pack_strings("lessons.ids", [each.id for each in self]),
            **pack_codes("lessons.codes", (each.codes for each in self)),
            **pack_codes("lessons.held_out", (each.held_out for each in self)),
            **{f"lessons.{name}": values for name, values in flags.items()},
        }

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        columns = zip(
            PackedStrings("lessons.texts", arrays),
            PackedStrings("lessons.ids", arrays),
            unpack_codes("lessons.codes", arrays),
            *(arrays[f"lessons.{name}"].tolist() for name in _FLAGS),
            unpack_codes("lessons.held_out", arrays),
            strict=True,
        )
        return cls(map(Lesson._make, columns))


def majority(votes: Counter[Codes]) -> tuple[Codes, float]:
    """The commonest code and any that most rows have, with the first one's share of the rows."""
    counts: Counter[int] = Counter()
    for codes, rows in votes.items():
        counts.update(dict.fromkeys(codes, rows))
    total = votes.total()
    if votes[()] > max(counts.values(), default=0):
        return (), votes[()] / total
    (first, most), *others = counts.most_common()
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

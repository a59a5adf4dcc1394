"""The rows that readers coded, as a model keeps them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from gistmap.numerics import Bools
from gistmap.text.cleaning import CleanTexts
from gistmap.text.nonanswers import plain_form
from gistmap.text.wordlists import listed_phrases

# A text's fine clusters, one for each of its topics, the main one first.
Codes = tuple[int, ...]

NOTHINGS = frozenset(listed_phrases("nothings"))
_LONGEST_NOTHING = 30


class Guess(NamedTuple):
    """What the model gives a coded row without that row: codes, and clusters' probabilities."""

    codes: Codes
    clusters: Codes
    probabilities: tuple[float, ...]


class Lesson(NamedTuple):
    """A labelled example. Its codes are fine clusters, so that they follow edits.

    text: the clean text.
    id: the row's id, or else its number from 1. It is "" for a text that belongs to no row.
    codes: the reader's, or none if no code fits.
    reviewed: whether review picked the row for being hard.
    is_random: whether the row was drawn at random.
    by_person: whether a person coded it, and not a language model or an agent.
    held_out: the leave-one-out guess. Of very many rows, most have none.
    """

    text: str
    id: str
    codes: Codes
    reviewed: bool = False
    is_random: bool = False
    by_person: bool = True
    held_out: Guess | None = None


class Lessons(tuple[Lesson, ...]):
    @cached_property
    def of_text(self) -> dict[str, list[Codes]]:
        """The codes of each text's rows."""
        votes: dict[str, list[Codes]] = {}
        for each in self:
            votes.setdefault(each.text, []).append(each.codes)
        return votes

    def votes_on(self, text: str) -> list[Codes]:
        """The text's own, or for a way to say "nothing", those of the other ways."""
        is_alike = self._on_nothing and _is_nothing(text)
        return self.of_text.get(text, self._on_nothing if is_alike else [])

    @cached_property
    def _on_nothing(self) -> list[Codes]:
        return [each.codes for each in self if _is_nothing(each.text)]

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

    @classmethod
    def from_json(cls, rows: Iterable[list[Any]]) -> Self:
        return cls(
            Lesson._make([text, id, tuple(codes), *flags, guess and Guess._make(map(tuple, guess))])
            for text, id, codes, *flags, guess in rows
        )


def as_matrix(codes: Sequence[Codes], width: int) -> Bools:
    matrix = np.zeros((len(codes), width), bool)
    matrix[np.repeat(np.arange(len(codes)), list(map(len, codes))), list(chain(*codes))] = True
    return matrix


def _is_nothing(text: str) -> bool:
    return len(text) <= _LONGEST_NOTHING and plain_form(text) in NOTHINGS

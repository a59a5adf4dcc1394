"""The rows that a job works on: a file from `read_texts`, or a plain list or column."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from gistmap.feedback import InputError, count_of
from gistmap.io import TextFile
from gistmap.io.tables.table import as_written
from gistmap.numerics import Ints, check_fork
from gistmap.text.inputs import Texts, as_collection, as_texts, series_index
from gistmap.text.masking import Masker

# The name of a file's column, or a value for each text.
Column = str | Iterable[object]

Shown = Callable[[int], str]

_NO_FILE = "the texts"
_FEW = 5


@dataclass(frozen=True, eq=False)
class Rows:
    """A table with one text a row.

    keys: each row's lasting number in its project, which decisions refer to.
    given: columns that a Python caller passed as values. They aren't written out.
    first_keys: the first key that each later run gave out.
    earlier_names: those of the people who wrote in earlier runs, whose rows may still teach.
    index: that of a pandas Series.
    """

    file: TextFile
    texts: list[str]
    keys: Ints
    given: Mapping[str, list[str]] = field(default_factory=dict)
    first_keys: Sequence[int] = ()
    earlier_names: Sequence[str] = ()
    index: Any = None

    @classmethod
    def of(cls, texts: Texts | TextFile) -> Self:
        check_fork()
        if isinstance(texts, TextFile):
            return cls(texts, texts.texts, np.arange(len(texts.texts)))
        values, index = as_collection(texts), series_index(texts)
        columns = {} if index is None else {"id": list(map(str, index))}
        frame = pl.DataFrame(
            columns | {"text": values}, dict.fromkeys([*columns, "text"], pl.String)
        )
        file = TextFile(_NO_FILE, frame, text_columns=["text"], id_column=next(iter(columns), None))
        return cls(file, values, np.arange(len(values)), index=index)

    @property
    def is_table(self) -> bool:
        return self.file.name != _NO_FILE

    @property
    def ids(self) -> list[str]:
        """For the jobs that need ids to differ. It is an error if they don't."""
        if self.index is not None and self.unique_ids is None:
            raise InputError(
                "Several texts share an id. They come from pandas' index, so reset it."
            )
        return self.file.ids

    @cached_property
    def own_ids(self) -> list[str] | None:
        """The input's ids as they stand, which may repeat, or None if it has none."""
        column = self.file.id_column
        return [each.strip() for each in self.file.joined([column])] if column else None

    @cached_property
    def text_ids(self) -> list[str]:
        """What the tables call each row: its id, or else its number from 1."""
        return self.own_ids or list(map(str, range(1, len(self.texts) + 1)))

    @cached_property
    def unique_ids(self) -> list[str] | None:
        """The input's ids, if they tell every row apart."""
        return self.own_ids if len(set(self.own_ids or ()) - {""}) == len(self.texts) else None

    @property
    def cohorts(self) -> Ints:
        """For each row, the run that brought it, from 0."""
        return np.searchsorted(self.first_keys, self.keys, "right")

    @cached_property
    def authors(self) -> list[str] | None:
        return self.file.joined([self.file.author_column]) if self.file.author_column else None

    @property
    def names(self) -> list[str]:
        """Those of all who wrote, staff included."""
        later = self.file.later
        others = [] if later is None else later.explode().struct.field("author").unique().to_list()
        return sorted(filter(None, {*(self.authors or ()), *others, *self.earlier_names}))

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.names, self.texts)

    @property
    def wording(self) -> str:
        """The text column's name, or the survey question that it stands for."""
        name = as_written(self.file.text_columns[0])
        return next(iter(self.file.aliases.get(name, ())), name)

    def of_question(self, column: str) -> Self:
        """The same rows, with one of their open questions as the text."""
        if not column or [column] == self.file.text_columns:
            return self
        file = replace(self.file, text_columns=self.file.find(column))
        return replace(self, file=file, texts=file.texts)

    def column(self, column: Column, argument: str = "") -> list[str]:
        if not isinstance(column, str):
            return as_cells(column, argument, len(self.texts))
        if column in self.given:
            return self.given[column]
        if not self.is_table:
            raise InputError(
                f"{argument}={column!r} names a column, but the texts are no table. Pass what "
                "read_texts returns, or a value for each text."
            )
        return self.file.column(column)

    def lists(self, name: str) -> list[list[str]]:
        """A column whose cells may each hold several tags."""
        if name in self.given:
            return [cell.split("\n") for cell in self.given[name]]
        return self.file.lists(name)

    def find(
        self, ids: Sequence[str] | None, texts: Sequence[str] | None, shown: Shown | None = None
    ) -> list[int | None]:
        """The positions of the rows that another table speaks of, such as a filled review.

        An id is believed unless the texts show that the rows have been numbered anew since.
        Otherwise a text finds its first copy that is still free. `shown` gives a row's text as
        that table has it, by its position.
        """
        by_id: dict[str, list[int]] = {}
        for position, id in enumerate(self.text_ids):
            by_id.setdefault(id, []).append(position)
        # Spreadsheets and pandas can turn 3 into 3.0.
        named = [by_id.get(id.strip()) or by_id.get(id.removesuffix(".0"), []) for id in ids or ()]
        if texts is None:
            return [rows[0] if len(rows) == 1 else None for rows in named]

        def forms(row: int) -> set[str]:
            return {_plain(self.texts[row]), _plain(shown(row) if shown else self.texts[row])}

        pairs = list(zip(named or [[]] * len(texts), map(_plain, texts), strict=True))
        found = [next((row for row in rows if text in forms(row)), None) for rows, text in pairs]
        free: dict[str, list[int]] = {}
        for row in sorted(set(range(len(self.texts))) - set(found)) if None in found else ():
            for form in forms(row):
                free.setdefault(form, []).append(row)
        are_same_ids = 2 * (len(found) - found.count(None)) + _FEW > sum(map(bool, named))
        for at, (rows, text) in enumerate(pairs):
            if found[at] is None and free.get(text):
                found[at] = free[text].pop(0)
            elif found[at] is None and len(rows) == 1 and are_same_ids:
                found[at] = rows[0]
        return found


def as_cells(values: Any, argument: str, count: int | None = None) -> list[str]:
    """A cell for each of `count` texts. A list of codes or tags gets a line for each."""
    if isinstance(values, list | tuple | Iterator) or len(getattr(values, "shape", ())) == 1:
        several = list, tuple, set, np.ndarray, pl.Series
        values = ["\n".join(as_texts(it)) if isinstance(it, several) else it for it in values]
    cells = as_texts(values, argument)
    if count is not None and len(cells) != count:
        raise InputError(
            f"{argument} has {count_of(len(cells), 'value')} for {count_of(count, 'text')}. "
            "Give one for each, and None for a text that has none."
        )
    return cells


def _plain(text: str) -> str:
    return " ".join(text.split())

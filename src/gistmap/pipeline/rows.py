"""The texts that a job is given: a file from `read_texts`, or a plain list or column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.forks import check_fork
from gistmap.io import TextFile, with_results
from gistmap.io.tables.names import as_written
from gistmap.retrieval.corpus import as_ids
from gistmap.text.inputs import Texts, as_collection, as_texts, series_index

# The name of a file's column, or a value for each text.
Column = str | Iterable[object]


@dataclass(frozen=True)
class Rows:
    """`index` is that of a pandas Series."""

    texts: list[str]
    file: TextFile | None = None
    index: Iterable[object] | None = None

    @classmethod
    def of(cls, texts: Texts | TextFile) -> Self:
        check_fork()
        if isinstance(texts, TextFile):
            return cls(texts.texts, texts)
        return cls(as_collection(texts), index=series_index(texts))

    @property
    def name(self) -> str:
        return self.file.name if self.file else "the texts"

    @property
    def ids(self) -> list[str]:
        return self.file.ids if self.file else as_ids(self.index, len(self.texts), "text")

    @property
    def own_ids(self) -> list[str] | None:
        """The input's ids as they stand, which may repeat, or None if it has none."""
        if self.file:
            return self.file.joined([self.file.id_column]) if self.file.id_column else None
        return None if self.index is None else list(map(str, self.index))

    @property
    def flags(self) -> Sequence[str]:
        return self.file.flags if self.file else ()

    @property
    def question(self) -> str:
        """The text column's name, or the survey question that it stands for."""
        if self.file is None:
            return ""
        name = as_written(self.file.text_columns[0])
        return next(iter(self.file.aliases.get(name, ())), name)

    def column(self, column: Column, argument: str) -> list[str]:
        if isinstance(column, str):
            if self.file is None:
                raise InputError(
                    f"{argument}={column!r} names a column, but the texts are no table. Pass what "
                    "read_texts returns, or a value for each text."
                )
            return self.file.column(column)
        values = as_texts(column, argument)
        if len(values) != len(self.texts):
            raise InputError(
                f"{argument} has {count_of(len(values), 'value')} for "
                f"{count_of(len(self.texts), 'text')}. Give one for each."
            )
        return values

    def beside(self, results: pl.DataFrame) -> pl.DataFrame:
        """The input's columns, then the results."""
        if self.file:
            return with_results(self.file, results)
        ids = [] if self.index is None else [pl.Series("id", self.own_ids)]
        return pl.DataFrame([*ids, pl.Series("text", self.texts, pl.String), *results])

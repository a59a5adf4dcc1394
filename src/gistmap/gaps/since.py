"""Compare the gaps with an earlier run's: which closed, stayed open, or are new."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.errors import InputError
from gistmap.gaps.coverage import Coverage, match_texts
from gistmap.gaps.grouping import Gap
from gistmap.io import FORMATS, read_table, table_names
from gistmap.io.tables.table import LIST_SEPARATOR
from gistmap.numerics import unit_rows
from gistmap.retrieval.calibration import ANSWERED, probability

_COLUMNS = ("title", "texts", "action", "passage", "examples")
# Cosines between an earlier gap's examples and a gap of today.
_SAME_GAP = 0.65
_SURELY_THE_SAME = 0.85


class EarlierGap(NamedTuple):
    title: str
    texts: int
    action: str
    passage: str
    examples: list[str]


def read_earlier(folder: str | Path) -> list[EarlierGap]:
    """The gaps that were open in an earlier run's folder, whichever format it was written in."""
    files = {Path(folder).expanduser() / table_names(["gaps"], each)[0] for each in FORMATS}
    file = next((each for each in sorted(files) if each.is_file()), None)
    if file is None:
        raise InputError(
            f"{folder} holds no table of gaps. Give --since the folder of an earlier `gaps` run; "
            "if that has no gaps.csv, run it again."
        )
    table = read_table(file, sheet="gaps" if file.suffix == ".xlsx" else None, columns=_COLUMNS)
    changes = table.column("change") if table.has("change") else [""] * table.frame.height
    earlier = []
    for row, cells in enumerate(zip(*map(table.column, _COLUMNS), strict=True)):
        title, count, action, passage, examples = cells
        # Spreadsheets and pandas can turn 3 into 3.0.
        count = count.strip().removesuffix(".0")
        if not count.isdecimal():
            raise InputError(f"{table.where(row)}: `texts` must be a count, not {count!r}.")
        if changes[row] != "closed":
            texts = [each for each in examples.split(LIST_SEPARATOR) if each.strip()] or [title]
            earlier.append(EarlierGap(title, int(count), action, passage, texts))
    return earlier


def with_changes(
    table: pl.DataFrame, gaps: list[Gap], coverage: Coverage, earlier: list[EarlierGap]
) -> pl.DataFrame:
    """Add `change` and `texts_before`, and a row for each earlier gap that isn't listed today.

    A gap has closed only if a new passage answers its examples. That nobody asks any more closes
    nothing: such a gap stays open, without a number.
    """
    before: list[int | None] = [None] * len(gaps)
    rows = []
    centroids = np.array([gap.centroid for gap in gaps])
    known = {_plain(text): at for at, text in enumerate(coverage.batch.texts)}
    for old in earlier:
        batch = coverage.index.read(old.examples)
        own = match_texts(coverage.index, batch)
        chances = [
            coverage.probability[known[text]] if text in known else alone
            for text, alone in zip(batch.texts, probability(own.odds), strict=True)
        ]
        best = own.best.row(int(own.odds.argmax()), named=True)
        passages = {_plain(each) for each in own.best["passage"].drop_nulls()}
        is_answered = np.mean(chances) >= ANSWERED and passages != {_plain(old.passage)}
        centre = unit_rows(coverage.needs.of_phrases(batch.texts).mean(axis=0))
        cosines = centroids @ centre if gaps else np.zeros(1)
        if cosines.max() >= (_SURELY_THE_SAME if is_answered else _SAME_GAP):
            before[cosines.argmax()] = (before[cosines.argmax()] or 0) + old.texts
            continue
        rows.append(
            {
                "title": old.title,
                "texts": 0,
                "certainty": round(float(1 - np.mean(chances)), 2),
                "action": None if is_answered else old.action,
                "missing": [],
                "examples": old.examples,
                "change": "closed" if is_answered else "open",
                "texts_before": old.texts,
                **{name: best[name] for name in ("doc_id", "passage", "location")},
            }
        )
    table = table.with_columns(
        change=pl.Series(["new" if each is None else "open" for each in before], dtype=pl.String),
        texts_before=pl.Series(before, dtype=pl.Int64),
    )
    others = pl.DataFrame(rows, table.schema).sort("change", descending=True, maintain_order=True)
    return pl.concat([table, others])


def _plain(text: str) -> str:
    return " ".join(text.split())

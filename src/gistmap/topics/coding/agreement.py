"""How well a model agrees with people, on coded rows that it was not shown."""

import numpy as np
import polars as pl

from gistmap.feedback import count_of
from gistmap.numerics import Bools
from gistmap.results import Table
from gistmap.topics.coding.lessons import Codes, as_matrix
from gistmap.topics.state import State

_FEW = 10
# A few hard rows among many barely move the figure.
_REVIEWED_SHARE = 0.05


def agreement_table(state: State) -> Table:
    """name, coded, precision, recall, f1 and note: for all codes together, then for each."""
    lessons, columns, dropped = state.lessons, state.cluster_columns, state.clusters.dropped
    assert lessons is not None

    def by_topic(rows: list[Codes]) -> Bools:
        kept = [tuple(columns[each] for each in codes if not dropped[each]) for codes in rows]
        return as_matrix(kept, len(state.topics))

    given, guessed = by_topic([e.codes for e in lessons]), by_topic([e.held_out for e in lessons])
    coded = np.r_[given.any(axis=1).sum(), given.sum(axis=0)]
    scored = np.array([bool(each.held_out) for each in lessons]) & given.any(axis=1)
    given, guessed = given[scored], guessed[scored]
    right, ours, theirs = (
        np.r_[each.sum(), each.sum(axis=0)] for each in (given & guessed, guessed, given)
    )
    notes = np.where(theirs < _FEW, "too few coded rows to judge", "").tolist()
    if errs_low(state):
        reviewed = count_of(sum(each.reviewed for each in lessons), "coded row")
        notes[0] = f"errs low: {reviewed} came from review, which picks hard ones"
    with np.errstate(invalid="ignore"):
        measures = {"precision": right / ours, "recall": right / theirs}
        measures["f1"] = 2 * right / (ours + theirs)
    return Table(
        {
            "name": ["All codes", *(topic.name for topic in state.topics)],
            "coded": coded.astype(np.int64),
            **{name: pl.Series(each.round(4), nan_to_null=True) for name, each in measures.items()},
            "note": notes,
        },
        chart="f1",
    )


def errs_low(state: State) -> bool:
    return state.lessons is not None and bool(
        np.mean([each.reviewed for each in state.lessons]) >= _REVIEWED_SHARE
    )

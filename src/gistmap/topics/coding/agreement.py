"""How well a model agrees with people, on coded rows that it was not shown."""

import numpy as np
import polars as pl

from gistmap.feedback import count_of
from gistmap.numerics import Bools
from gistmap.results import Table
from gistmap.topics.coding.lessons import Codes, Lesson, as_matrix
from gistmap.topics.state import State

_FEW = 10
# From this many, the rows that review didn't pick for being hard are enough to judge by.
_ENOUGH_UNPICKED = 50
# A few hard rows among many barely move the figure.
_REVIEWED_SHARE = 0.05


def agreement_table(state: State) -> Table:
    """name, coded, precision, recall, f1 and note: for all codes together, then for each."""
    columns, dropped = state.cluster_columns, state.clusters.dropped

    def by_topic(rows: list[Codes]) -> Bools:
        kept = [tuple(columns[each] for each in codes if not dropped[each]) for codes in rows]
        return as_matrix(kept, len(state.topics))

    peoples, judged = [each for each in state.lessons or () if each.by_person], _judged(state)
    given = by_topic([each.codes for each in judged])
    guessed = by_topic([each.held_out.codes for each in judged if each.held_out])
    right, ours, theirs = (np.r_[it.sum(), it.sum(0)] for it in (given & guessed, guessed, given))
    notes = np.where(theirs < _FEW, "too few coded rows to judge", "").tolist()
    reviewed = count_of(sum(each.reviewed for each in peoples), "coded row")
    if errs_low(state):
        notes[0] = f"errs low: {reviewed} came from review, which picks hard ones"
    elif any(each.reviewed for each in peoples) and not any(each.reviewed for each in judged):
        notes[0] = f"leaves out the {reviewed} that review picked for being hard"
    with np.errstate(invalid="ignore"):
        measures = {"precision": right / ours, "recall": right / theirs}
        measures["f1"] = 2 * right / (ours + theirs)
    coded = np.r_[len(peoples), by_topic([each.codes for each in peoples]).sum(axis=0)]
    names = ["All codes", *(topic.name for topic in state.topics)]
    shown = {name: pl.Series(each.round(4), nan_to_null=True) for name, each in measures.items()}
    return Table({"name": names, "coded": coded.astype("i8"), **shown, "note": notes}, chart="f1")


def errs_low(state: State) -> bool:
    judged = _judged(state)
    return sum(each.reviewed for each in judged) > _REVIEWED_SHARE * len(judged)


def _judged(state: State) -> list[Lesson]:
    """People's rows, but for those whose codes were all dropped. A model's codes prove nothing."""
    peoples = [
        each
        for each in state.lessons or ()
        if each.by_person and each.held_out is not None
        if not (each.codes and state.clusters.dropped[list(each.codes)].all())
    ]
    unpicked = [each for each in peoples if not each.reviewed]
    return unpicked if len(unpicked) >= _ENOUGH_UNPICKED else peoples

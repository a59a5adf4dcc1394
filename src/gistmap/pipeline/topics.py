"""From one question's labelled rows to its findings: shares, ratings, tone and the next review."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from gistmap.decisions import Decision
from gistmap.io import with_results
from gistmap.numerics import Floats
from gistmap.options import Options
from gistmap.report import Findings
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons
from gistmap.survey.estimates import Coded
from gistmap.survey.quotes import tone_names, tone_table
from gistmap.survey.repeats import repeated_table
from gistmap.survey.shares import main_topics, topic_changes
from gistmap.survey.tables import code_table, tabulate
from gistmap.survey.tone import find_tone, rating_direction
from gistmap.topics.coding.agreement import agreement_table, errs_low
from gistmap.topics.coding.review import rows_to_review
from gistmap.topics.fitted import Fit
from gistmap.topics.state import State
from gistmap.topics.tables import topic_table


def topic_findings(
    fit: Fit,
    rows: Rows,
    options: Options,
    comparisons: Comparisons,
    decisions: Sequence[Decision],
    before: State | None = None,
    has_review: bool = True,
) -> Findings:
    """`decisions` are this question's. `before` is the model that an update started from."""
    state, labels, ratings = fit.state, fit.texts, comparisons.ratings
    coded = _coded(fit, rows, decisions)
    topics = topic_table(state, fit.row_topics, fit.row_mentions.sum(axis=0))
    # Found themes aren't nets of people's codes.
    nets = [t.theme if t.own_theme or not state.lessons else None for t in state.topics]
    figures = tabulate(
        comparisons, coded, topics.with_columns(theme=pl.Series(nets, dtype=pl.String))
    )
    topics, high_is_good = figures.topics.with_columns(topics["theme"]), comparisons.high_is_good
    if options.tone:
        tone = find_tone(fit, ratings, options)
        labels = labels.with_columns(tone_names(tone.strengths))
        topics = topics.hstack(tone_table(fit, tone.strengths))
        high_is_good = tone.high_is_good if high_is_good is None else high_is_good
    elif ratings is not None and high_is_good is None:
        high_is_good = rating_direction(fit, ratings, options.seed)
    topics = topics.hstack(repeated_table(fit))
    has_frame = bool(options.codebook or state.lessons)
    review = _review(fit, rows, has_frame) if has_review and state.kind != "TSCTM" else None
    tables = {
        "topics": topics,
        "texts": with_results(rows.file, labels),
        "changes": None if before is None else topic_changes(before, figures).to_polars(),
        "nets": figures.nets,
        "trends": figures.trends,
        "groups": figures.groups,
        "codes": None,
        "agreement": agreement_table(state).to_polars() if state.lessons else None,
        "review": None if review is None else _review_table(review, state, rows),
    }
    if has_frame or ratings is not None:
        marks = coded._replace(marks=fit.row_mentions)
        tables["codes"] = code_table(rows.text_ids, topics["name"].to_list(), marks)
    is_coded = np.isin(np.arange(len(labels)), list(fit.coded))
    return Findings(
        kind="topics",
        source=rows.file.name,
        texts=rows.texts,
        ids=rows.own_ids,
        language=state.language,
        seed=options.seed,
        rows=rows,
        wording=rows.wording,
        fit=fit,
        figures=figures,
        tables={name: table for name, table in tables.items() if table is not None},
        labels=labels,
        vectors=partial(_map_vectors, fit),
        agreement_errs_low=errs_low(state),
        review=review,
        coded=is_coded.tolist() if state.lessons else None,
        high_is_good=high_is_good,
    )


def _coded(fit: Fit, rows: Rows, decisions: Sequence[Decision]) -> Coded:
    """A text counts for each of its codes, but only for the first of its found topics."""
    state, status = fit.state, fit.texts["status"]
    counted = status.is_in(["ok", "unsure", "no code"]).to_numpy()
    sure = (status != "unsure").to_numpy()
    if state.lessons is None:
        return Coded(main_topics(fit.row_topics, state.ids).marks, counted, sure=sure)
    by_people, is_random = np.zeros((2, len(status)), bool)
    for row, lesson in fit.coded.items():
        by_people[row], is_random[row] = lesson.by_person, lesson.by_person and lesson.is_random
    drawn = [each.subject for each in decisions if each.kind == "codes" and each.is_random]
    is_drawn = is_random & np.isin(rows.keys, drawn)
    return Coded(fit.row_mentions, counted, None, sure, by_people, is_drawn, is_random & ~is_drawn)


def _review(fit: Fit, rows: Rows, has_frame: bool) -> pl.DataFrame:
    chosen = rows_to_review(fit, rows.texts, has_frame)
    schema = {"position": pl.Int64(), "topics": pl.List(pl.Int64)}
    return pl.DataFrame(list(chosen.items()), schema, orient="row").with_columns(is_random=False)


def _review_table(review: pl.DataFrame, state: State, rows: Rows) -> pl.DataFrame:
    names = {topic.id: topic.name for topic in state.topics}
    cells = [
        (rows.text_ids[row], rows.texts[row], "|".join(names[each] for each in topics))
        for row, topics in review["position", "topics"].iter_rows()
    ]
    return pl.DataFrame(cells, dict.fromkeys(("text_id", "text", "codes"), pl.String), orient="row")


def _map_vectors(fit: Fit, rows: list[int]) -> Floats:
    """The map shows no row that was set aside."""
    positions, of_row = np.unique(fit.clean.of_row[rows], return_inverse=True)
    return fit.unit_vectors(positions)[of_row]

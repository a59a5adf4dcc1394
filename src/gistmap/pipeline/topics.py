"""From one question's labelled rows to its findings: shares, ratings, tone and the next review."""

from collections.abc import MutableMapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from gistmap.decisions import Decision, random_order, weakest_first
from gistmap.io import with_results
from gistmap.numerics import Floats
from gistmap.options import Options
from gistmap.report import Findings
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons
from gistmap.survey.estimates import FEWEST_RANDOM, Coded
from gistmap.survey.mentions import find_mentions, learn_tones, rating_direction, repeated_table
from gistmap.survey.tables import Figures, code_table, main_topics, tabulate, topic_changes
from gistmap.topics.coding.review import agreement_table, errs_low, review_outlook, review_queue
from gistmap.topics.coding.teaching import NO_CODE_NAME, code_key, topics_by_name
from gistmap.topics.labelling import Fit
from gistmap.topics.state import State, topic_table


def topic_findings(
    fit: Fit,
    rows: Rows,
    options: Options,
    comparisons: Comparisons,
    decisions: Sequence[Decision],
    before: State | None = None,
    has_review: bool = True,
    kept: MutableMapping[str, Any] | None = None,
) -> Findings:
    """`decisions` are this question's. `before` is the model that an update started from.

    `kept` holds work that no decision changes. Pass the same one again while the rows are the same.
    """
    kept = {} if kept is None else kept
    state, labels, ratings = fit.state, fit.texts, comparisons.ratings
    coded = _coded(fit, rows, decisions)
    # The shares before an update were counted, so those after it must be too.
    coded = coded._replace(probabilities=None) if before else coded
    topics = topic_table(state, fit.row_topics, fit.row_mentions.sum(axis=0))
    # Found themes aren't nets of people's codes.
    nets = [t.theme if t.own_theme or not state.lessons else None for t in state.topics]
    figures = tabulate(comparisons, coded, topics.with_columns(pl.Series("theme", nets, pl.String)))
    topics, high_is_good = figures.topics.with_columns(topics["theme"]), comparisons.high_is_good
    if options.tone and "tones" not in kept:
        kept["tones"] = learn_tones(fit, options, rows.wording, ratings)
    tones, has_frame = kept.get("tones"), bool(options.codebook or state.lessons)
    if ratings is not None and high_is_good is None:
        if "direction" not in kept:
            kept["direction"] = tones and tones.high_is_good
            if kept["direction"] is None:
                kept["direction"] = rating_direction(fit, ratings, options.seed)
        high_is_good = kept["direction"]
    mentions = None
    if tones or has_frame:
        corrections = _corrections(state, rows, decisions)
        mentions = find_mentions(fit, tones, corrections, comparisons.weights)
        if mentions.of_topics is not None and mentions.of_rows is not None:
            topics = topics.hstack(mentions.of_topics)
            labels = labels.with_columns(mentions.of_rows)
    topics = topics.hstack(repeated_table(fit))
    review = None
    if has_review and state.kind != "TSCTM":
        review = _review(fit, rows, figures, has_frame, options.seed)
    tables = {
        "topics": topics,
        "texts": with_results(rows.file, labels),
        "changes": None if before is None else topic_changes(before, figures).to_polars(),
        "nets": figures.nets,
        "trends": figures.trends,
        "groups": figures.groups,
        "codes": None,
        "mentions": None if mentions is None else _mention_table(mentions.table, rows),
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
        outlook=review_outlook(fit),
        mentions=mentions,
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
    drawn: Any = [each.subject for each in decisions if each.kind == "codes" and each.is_random]
    is_drawn = is_random & np.isin(rows.keys, drawn)
    from_column = is_random & ~is_drawn
    drawing = by_people, is_drawn, from_column, rows.cohorts
    return Coded(fit.row_mentions, counted, fit.row_probabilities, sure, *drawing)


def _corrections(
    state: State, rows: Rows, decisions: Sequence[Decision]
) -> dict[int, dict[int, str]]:
    """The tones that stand, by row and topic id. A decision may speak of only some of a row's."""
    ids, said = topics_by_name(state), weakest_first(decisions, "tone")
    positions = dict(zip(rows.keys.tolist() if said else (), count()))
    found: dict[int, dict[int, str]] = {}
    for each in said:
        if each.subject in positions:
            tones = {ids.get(code_key(name), -1): tone for name, tone in each.value.items()}
            found.setdefault(positions[each.subject], {}).update(tones)
    return found


def _review(fit: Fit, rows: Rows, figures: Figures, has_frame: bool, seed: int) -> pl.DataFrame:
    """While some rows' shares can't be corrected, as a new wave's, the random part is of those."""
    coded, best, order = figures.coded, figures.best, random_order(rows.keys, seed)
    uncovered = coded.counted & ~best.covered
    if not (uncovered & ~best.known).any():
        return review_queue(fit, rows.texts, order, has_frame=has_frame)
    # A reader may leave a few rows blank.
    return review_queue(fit, rows.texts, order[uncovered[order]], FEWEST_RANDOM + 5, has_frame)


def _mention_table(mentions: pl.DataFrame, rows: Rows) -> pl.DataFrame:
    ids = pl.Series("text_id", rows.text_ids, pl.String)[mentions["row"]]
    return mentions.select(ids, "name", "probability", "tone", "quote")


def _review_table(review: pl.DataFrame, state: State, rows: Rows) -> pl.DataFrame:
    names = {topic.id: topic.name for topic in state.topics}
    # A review goes to other readers, so its texts are masked.
    shown = state.cleaner.readable
    cells = [
        (
            rows.text_ids[row],
            shown(rows.texts[row]),
            "|".join(names[e] for e in topics) or NO_CODE_NAME,
        )
        for row, topics in review["position", "topics"].iter_rows()
    ]
    return pl.DataFrame(cells, dict.fromkeys(("text_id", "text", "codes"), pl.String), orient="row")


def _map_vectors(fit: Fit, rows: list[int]) -> Floats:
    """The map shows no row that was set aside."""
    positions, of_row = np.unique(fit.clean.of_row[rows], return_inverse=True)
    return fit.unit_vectors(positions)[of_row]

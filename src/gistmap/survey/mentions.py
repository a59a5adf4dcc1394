"""One row for each text and topic, with the part of the text that speaks of it, and its tone."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints, blocks
from gistmap.survey.tone import Tones
from gistmap.text.clauses import split_clauses
from gistmap.text.nonanswers import plain_form
from gistmap.text.words import analyzer
from gistmap.topics.coding.coder import reads_parts
from gistmap.topics.fitted import Fit
from gistmap.topics.labelling import predict
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.state import State
from gistmap.topics.tables import UNSURE_BELOW

TONES = {"positive": 1.0, "neutral": 0.0, "negative": -1.0}

_NEUTRAL_WITHIN = 0.1
# A clause alone may lack the verdict, as "the price" does in "I hate the food and the price".
_WHOLE_TEXT_SHARE = 0.25
_SURE_TONE = 0.5
_QUOTES = 3
_READABLE = (20, 240)
_TEXTS_AT_ONCE = 1024
_FEWEST_COPIES = 5
_REPEATED_SHARE = 0.2


class Mentions(NamedTuple):
    """Without tones, only a reader fills `tone`, and the rest is None.

    table: row, topic, name, probability, quote, tone, and merit: how good a quote it makes, or 0
        if its topic or its tone is in doubt.
    of_topics: each topic's negative and positive shares of its mentions, praise and complaints.
    of_rows: the tone of each whole text.
    """

    table: pl.DataFrame
    of_topics: pl.DataFrame | None = None
    of_rows: pl.Series | None = None


def find_mentions(
    fit: Fit,
    tones: Tones | None = None,
    corrections: Mapping[int, Mapping[int, str]] | None = None,
    weights: Floats | None = None,
) -> Mentions:
    """`corrections` maps a row to a reader's tones by topic id. Similar quotes follow them."""
    table = _quoted(fit)
    said = {
        at: tone
        for at, (row, topic) in enumerate(table["row", "topic"].iter_rows() if corrections else ())
        if corrections and (tone := corrections.get(row, {}).get(topic))
    }
    is_sure = pl.col("probability").fill_null(0) >= UNSURE_BELOW
    # A quote reads best from the start of a sentence.
    is_whole = pl.col("quote").str.contains(r"^\P{Ll}")
    merit = (
        pl.col("probability")
        + pl.col("quote").str.len_chars().is_between(*_READABLE)
        + is_whole / 4
    )
    if tones is None:
        merit = pl.when(is_sure).then(merit).otherwise(0)
        given = pl.Series("tone", list(map(said.get, range(len(table)))), pl.String)
        table = table.with_columns(given, merit=merit)
        return Mentions(table)
    strengths, of_rows = _strengths(
        fit, table, tones, {at: TONES[tone] for at, tone in said.items()}
    )
    size = pl.Series(abs(strengths))
    merit = pl.when(is_sure & (size >= _SURE_TONE)).then(merit + size).otherwise(0)
    table = table.with_columns(_names(strengths), merit=merit)
    return Mentions(table, topic_tones(table, fit.state.ids, weights), _names(of_rows))


def repeated_table(fit: Fit) -> pl.DataFrame:
    """One row a topic: a text that makes up much of it, such as a survey's own filler, and its
    share. Case and marks aside."""
    rows = pl.DataFrame({"topic": fit.row_topics, "text": fit.clean.of_row}).filter(
        pl.col("topic") >= 0
    )
    counts = (
        rows.with_columns(total=pl.len().over("topic")).group_by("topic", "text", "total").len()
    )
    # A text that is so common has some spellings among the commonest.
    counts = counts.sort("len", "text", descending=[True, False]).group_by("topic").head(50)
    texts = [" ".join(fit.clean.texts[each].split()) for each in counts["text"]]
    found = (
        counts.with_columns(
            text=pl.Series(texts, dtype=pl.String),
            form=pl.Series(map(plain_form, texts), dtype=pl.String),
        )
        .group_by("topic", "total", "form", maintain_order=True)
        .agg(copies=pl.col("len").sum(), repeated_text=pl.col("text").first())
        .with_columns(repeated_share=(pl.col("copies") / pl.col("total")).round(6))
        .filter(pl.col("copies") >= _FEWEST_COPIES, pl.col("repeated_share") >= _REPEATED_SHARE)
        .sort("copies", descending=True, maintain_order=True)
        .unique("topic", keep="first")
    )
    return _by_topic(found, fit.state.ids).select("repeated_text", "repeated_share")


def _by_topic(table: pl.DataFrame, ids: Ints) -> pl.DataFrame:
    return (
        pl.DataFrame({"topic": ids})
        .join(table, "topic", "left", maintain_order="left")
        .drop("topic")
    )


def _quoted(fit: Fit) -> pl.DataFrame:
    """A row's main topic comes first. Copies with the same topics are quoted once."""
    state, (rows, clusters) = fit.state, fit.mentioned
    columns, mains = state.cluster_columns[clusters], np.flatnonzero(np.diff(rows, prepend=-1))
    starts, topics = [*mains.tolist(), len(rows)], columns.tolist()
    keys = [
        (fit.clean.texts[text], tuple(topics[start:end]))
        for text, (start, end) in zip(fit.clean.of_row[rows[mains]], pairwise(starts), strict=True)
    ]
    distinct, quotes = list(dict.fromkeys(keys)), dict[object, list[str]]()
    for part in blocks(len(distinct), _TEXTS_AT_ONCE):
        quotes.update(zip(distinct[part], _quotes(state, distinct[part]), strict=True))
    # Found topics have a probability only for the main one.
    confidence = fit.texts["confidence"].to_numpy()[rows]
    probability = np.where(np.diff(rows, prepend=-1), confidence, np.nan)
    if fit.row_probabilities is not None and len(rows):
        is_read = np.isin(rows, list(fit.coded))
        probability = np.where(is_read, confidence, fit.row_probabilities[rows, columns])
    return pl.DataFrame(
        {
            "row": rows,
            "topic": state.ids[columns],
            "name": pl.Series([topic.name for topic in state.topics])[columns],
            "probability": pl.Series(probability.astype(float).round(4), nan_to_null=True),
            "quote": pl.Series([quote for key in keys for quote in quotes[key]], dtype=pl.String),
        }
    )


def _quotes(state: State, texts: Sequence[tuple[str, Sequence[int]]]) -> Iterator[list[str]]:
    """For each topic of each text: its best clause, with those of the same statement that speak of
    nothing else. One statement on one topic is quoted whole."""
    can_split = not isinstance(state.scorer, NetworkScorer) or reads_parts(state.scorer.space)
    split, pieces = [], list[str]()
    for text, topics in texts:
        found = split_clauses(text, analyzer(state.language)) if can_split else []
        has_choice = len(topics) > 1 or not all(clause.continues for clause in found[1:])
        split.append((found if has_choice and found[1:] else [], len(pieces)))
        pieces += [text[start:end] for start, end, _ in split[-1][0]]
    if pieces:
        labels, shares = predict(state, pieces, is_rough=True)
        # A clause with no confidence at all still leans toward some topics more than others.
        scale = (np.nan_to_num(labels.confidence) + 1e-3) / (shares.max(axis=1) + 1e-9)
        evidence = shares * scale[:, None]
        owners = np.where(labels.confidence > UNSURE_BELOW, shares.argmax(axis=1), -1).tolist()
    for (text, topics), (clauses, at) in zip(texts, split, strict=True):
        quotes = [] if clauses else [text] * len(topics)
        bests = evidence[at : at + len(clauses), topics].argmax(axis=0).tolist() if clauses else []
        for topic, best in zip(topics, bests, strict=False):
            is_free = [
                n not in bests and owners[at + n] in (topic, -1) for n in range(len(clauses))
            ]
            first = last = best
            while clauses[first].continues and is_free[first - 1]:
                first -= 1
            while last + 1 < len(clauses) and clauses[last + 1].continues and is_free[last + 1]:
                last += 1
            quotes.append(text[clauses[first].start : clauses[last].end])
        yield [" ".join(quote.split()) for quote in quotes]


def _strengths(
    fit: Fit, table: pl.DataFrame, tones: Tones, said: Mapping[int, float]
) -> tuple[Floats, Floats]:
    """From -1 to 1: each mention's tone, and each row's, which is NaN if it is set aside."""
    texts, of_row = fit.clean
    model, quotes, rows = tones.model, table["quote"].to_list(), table["row"].to_numpy()
    whole, of_quote = model.judge([" ".join(text.split()) for text in texts]), model.judge(quotes)
    added = np.array([tones.of_ratings.get(text, 0) for text in texts])
    text = of_row[rows]
    strengths = of_quote + _WHOLE_TEXT_SHARE * (whole[text] - of_quote) + added[text]
    of_rows = np.append(whole + added, np.nan)[np.maximum(of_row, -1)]
    if said:
        before = np.sign(strengths) * (abs(strengths) > _NEUTRAL_WITHIN)
        ridge, _ = model.learn({quotes[at]: tone - strengths[at] for at, tone in said.items()})
        strengths += model.predict(ridge, quotes)
        strengths[list(said)] = list(said.values())
        # A row whose mentions changed tone takes their mean.
        changed = rows[before != np.sign(strengths) * (abs(strengths) > _NEUTRAL_WITHIN)]
        of_rows[changed] = np.bincount(rows, strengths)[changed] / np.bincount(rows)[changed]
    return strengths.clip(-1, 1), of_rows


def _names(strengths: Floats) -> pl.Series:
    sides = [strengths > _NEUTRAL_WITHIN, strengths < -_NEUTRAL_WITHIN, np.isnan(strengths)]
    return pl.Series("tone", ["neutral", "positive", "negative", None])[np.select(sides, [1, 2, 3])]


def topic_tones(table: pl.DataFrame, ids: Ints, weights: Floats | None) -> pl.DataFrame:
    """`Mentions.of_topics`, for any part of its table."""
    weight = pl.lit(1.0) if weights is None else pl.Series(weights[table["row"].to_numpy()])

    def share(tone: str) -> pl.Expr:
        found = pl.col("weight").filter(pl.col("tone") == tone).sum() / pl.col("weight").sum()
        return found.fill_nan(None).round(6)

    def quotes(tone: str) -> pl.Expr:
        sure = pl.col("quote").filter(pl.col("tone") == tone, pl.col("merit") > 0)
        return sure.unique(maintain_order=True).head(_QUOTES)

    found = (
        table.with_columns(weight=weight)
        .sort("merit", descending=True, maintain_order=True)
        .group_by("topic")
        .agg(
            negative=share("negative"),
            positive=share("positive"),
            praise=quotes("positive"),
            complaints=quotes("negative"),
        )
    )
    return _by_topic(found, ids).with_columns(pl.col("praise", "complaints").fill_null([]))

"""One row for each text and topic, with the part of the text that speaks of it, and its tone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints
from gistmap.survey.quotes import find_quotes
from gistmap.survey.tone import Tones
from gistmap.topics.fitted import Fit
from gistmap.topics.tables import UNSURE_BELOW

TONES = {"positive": 1.0, "neutral": 0.0, "negative": -1.0}

_NEUTRAL_WITHIN = 0.1
# A clause alone may lack the verdict, as "the price" does in "I hate the food and the price".
_WHOLE_TEXT_SHARE = 0.25
_SURE_TONE = 0.5
_QUOTES = 3
_READABLE = (20, 240)


class Mentions(NamedTuple):
    """What `find_mentions` found. Without tones, `tone` is blank and the last two are None.

    table: row, topic, name, probability, tone, quote, and merit: how good a quote it makes, or 0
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
    is_sure = pl.col("probability").fill_null(0) >= UNSURE_BELOW
    merit = pl.col("probability") + pl.col("quote").str.len_chars().is_between(*_READABLE)
    if tones is None:
        merit = pl.when(is_sure).then(merit).otherwise(0)
        table = table.with_columns(tone=pl.lit(None, pl.String), merit=merit)
        return Mentions(_arranged(table))
    strengths, of_rows = _strengths(fit, table, tones, corrections or {})
    size = pl.Series(abs(strengths))
    merit = pl.when(is_sure & (size >= _SURE_TONE)).then(merit + size).otherwise(0)
    table = _arranged(table.with_columns(_names(strengths), merit=merit))
    return Mentions(table, _of_topics(table, fit.state.ids, weights), _names(of_rows))


def _arranged(table: pl.DataFrame) -> pl.DataFrame:
    return table.select("row", "topic", "name", "probability", "tone", "quote", "merit")


def _quoted(fit: Fit) -> pl.DataFrame:
    """A row's main topic comes first. Copies with the same topics are quoted once."""
    assert fit.labelled is not None
    texts, of_row = fit.labelled.clean
    rows = (
        fit.texts.to_polars()
        .select("confidence", topics=pl.concat_list("topic", "other_topics"))
        .with_columns(row=np.arange(len(of_row)), text=of_row)
        .filter(fit.row_topics >= 0)
    )
    distinct = rows.select("text", "topics").unique(maintain_order=True)
    columns = {topic: column for column, topic in enumerate(fit.state.ids.tolist())}
    quotes = find_quotes(
        fit.state,
        [texts[each] for each in distinct["text"]],
        [[columns[topic] for topic in each] for each in distinct["topics"].to_list()],
    )
    quoted = distinct.with_columns(topic="topics").explode("topic")
    quoted = quoted.with_columns(quote=pl.Series(quotes, dtype=pl.String))
    table = rows.join(quoted, on=["text", "topics"], maintain_order="left_right")
    is_main = pl.col("topic") == pl.col("topics").list.first()
    names = {topic.id: topic.name for topic in fit.state.topics}
    return table.with_columns(
        name=pl.col("topic").replace_strict(names, return_dtype=pl.String),
        probability=pl.when(is_main).then("confidence"),
    )


def _strengths(
    fit: Fit, table: pl.DataFrame, tones: Tones, corrections: Mapping[int, Mapping[int, str]]
) -> tuple[Floats, Floats]:
    """From -1 to 1: each mention's tone, and each row's, which is NaN if it is set aside."""
    assert fit.labelled is not None
    texts, of_row = fit.labelled.clean
    model, quotes, rows = tones.model, table["quote"].to_list(), table["row"].to_numpy()
    whole, of_quote = model.judge([" ".join(text.split()) for text in texts]), model.judge(quotes)
    added = np.array([tones.of_ratings.get(text, 0) for text in texts])
    text = of_row[rows]
    strengths = of_quote + _WHOLE_TEXT_SHARE * (whole[text] - of_quote) + added[text]
    of_rows = np.append(whole + added, np.nan)[np.maximum(of_row, -1)]
    said = {
        at: TONES[tone]
        for at, (row, topic) in enumerate(table["row", "topic"].iter_rows() if corrections else ())
        if (tone := corrections.get(row, {}).get(topic))
    }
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


def _of_topics(table: pl.DataFrame, ids: Ints, weights: Floats | None) -> pl.DataFrame:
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
    topics = pl.DataFrame({"topic": ids}).join(found, "topic", "left", maintain_order="left")
    return topics.drop("topic").with_columns(pl.col("praise", "complaints").fill_null([]))

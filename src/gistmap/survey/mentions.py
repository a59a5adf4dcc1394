"""One row for each text and topic, with the part of the text that speaks of it, and its tone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints, blocks, serial_blas
from gistmap.survey.tone import Tones
from gistmap.text.splitting import split_clauses
from gistmap.text.words import analyzer
from gistmap.topics.coding.coder import reads_parts
from gistmap.topics.labelling import Fit
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.state import UNSURE_BELOW, State, best_of_groups

TONES = {"positive": 1.0, "neutral": 0.0, "negative": -1.0}

_NEUTRAL_WITHIN = 0.1
# A clause alone may lack the verdict, as "the price" does in "I hate the food and the price".
_WHOLE_TEXT_SHARE = 0.25
_SURE_TONE = 0.5
_QUOTES = 3
_READABLE = (20, 240)
_TEXTS_AT_ONCE = 1024
_FEWEST_COPIES = 5
_REPEATED = 0.2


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
    table, given = _quoted(fit), corrections or {}
    said = [given.get(row, {}).get(topic) for row, topic in table["row", "topic"].iter_rows()]
    probability, quote = pl.col("probability"), pl.col("quote")
    # A quote reads best from the start of a sentence.
    merit = quote.str.len_chars().is_between(*_READABLE) + quote.str.contains(r"^\P{Ll}") / 4
    merit = pl.when(probability >= UNSURE_BELOW).then(probability + merit).otherwise(0)
    table = table.with_columns(tone=pl.Series(said, dtype=pl.String), merit=merit)
    if tones is None:
        return Mentions(table)
    strengths, of_rows = _strengths(fit, table, tones)
    size = pl.Series(abs(strengths))
    merit = (pl.col("merit") + size) * (pl.col("merit") > 0) * (size >= _SURE_TONE)
    table = table.with_columns(_names(strengths), merit=merit)
    return Mentions(table, topic_tones(table, fit.state.ids, weights), _names(of_rows))


def repeated_table(fit: Fit) -> pl.DataFrame:
    """For each topic: a text that makes up much of it, such as a filler, and that text's share."""
    rows = pl.DataFrame({"topic": fit.row_topics, "at": fit.clean.of_row}).remove(topic=-1)
    counts = rows.group_by("topic", "at").len().sort("len", "at", descending=[True, False])
    # A text that is so common has some spellings among the commonest.
    counts = counts.with_columns(total=pl.sum("len").over("topic")).group_by("topic").head(50)
    texts = [" ".join(fit.clean.texts[at].split()) for at in counts["at"]]
    counts = counts.with_columns(repeated_text=pl.Series(texts, dtype=pl.String))
    form = pl.col("repeated_text").str.to_lowercase().str.replace_all(r"[\s\p{P}]", "")
    copies = pl.sum("len").over("topic", form)
    counts = counts.with_columns(copies, repeated_share=(copies / pl.col("total")).round(6))
    found = counts.filter(pl.col("len") >= _FEWEST_COPIES, pl.col("repeated_share") >= _REPEATED)
    found = found.sort("len", descending=True, maintain_order=True).unique("topic", keep="first")
    return _by_topic(found, fit.state.ids).select("repeated_text", "repeated_share")


def _by_topic(table: pl.DataFrame, ids: Ints) -> pl.DataFrame:
    return pl.DataFrame({"topic": ids}).join(table, "topic", "left", maintain_order="left")[:, 1:]


def _quoted(fit: Fit) -> pl.DataFrame:
    """A row's main topic comes first."""
    state, (rows, clusters) = fit.state, fit.mentioned
    columns, is_main = state.cluster_columns[clusters], np.diff(rows, prepend=-1) > 0
    texts = [fit.clean.texts[each] for each in fit.clean.of_row[rows[is_main]]]
    topics, quotes = np.split(columns, np.flatnonzero(is_main))[1:], list[str]()
    for part in blocks(len(texts), _TEXTS_AT_ONCE):
        quotes += (" ".join(each.split()) for each in _quotes(state, texts[part], topics[part]))
    # Found topics have a probability only for the main one.
    confidence = fit.texts["confidence"].to_numpy()[rows]
    probability = np.where(is_main, confidence, np.nan)
    if fit.row_probabilities is not None and len(rows):
        is_read = np.isin(rows, list(fit.coded))
        probability = np.where(is_read, confidence, fit.row_probabilities[rows, columns])
    return pl.DataFrame({"row": rows, "topic": state.ids[columns]}).with_columns(
        name=pl.Series([topic.name for topic in state.topics])[columns],
        probability=pl.Series(probability.astype(float).round(4), nan_to_null=True),
        quote=pl.Series(quotes, dtype=pl.String),
    )


def _quotes(state: State, texts: Sequence[str], topics: Sequence[Ints]) -> Iterator[str]:
    """For each topic of each text: its best clause, and that statement's others that are no other
    topic's best. One statement on one topic is quoted whole."""
    can_split = not isinstance(state.scorer, NetworkScorer) or reads_parts(state.scorer.space)
    split, pieces = [], list[str]()
    for text, own in zip(texts, topics, strict=True):
        found = split_clauses(text, analyzer(state.language)) if can_split else []
        has_choice = len(own) > 1 or not all(clause.continues for clause in found[1:])
        split.append((found if has_choice and found[1:] else [], len(pieces)))
        pieces += [text[start:end] for start, end, _ in split[-1][0]]
    if pieces:
        with serial_blas():
            evidence = best_of_groups(state.scorer.scores(pieces).logits, state.cluster_columns)
    for text, own, (clauses, at) in zip(texts, topics, split, strict=True):
        if not clauses:
            yield from [text] * len(own)
            continue
        bests = evidence[at : at + len(clauses), own].argmax(axis=0).tolist()
        for first in bests:
            last = first
            while clauses[first].continues and first - 1 not in bests:
                first -= 1
            while last + 1 < len(clauses) and clauses[last + 1].continues and last + 1 not in bests:
                last += 1
            yield text[clauses[first].start : clauses[last].end]


def _strengths(fit: Fit, table: pl.DataFrame, tones: Tones) -> tuple[Floats, Floats]:
    """From -1 to 1: each mention's tone, and each row's, which is NaN if it is set aside."""
    texts, of_row = fit.clean
    model, quotes, rows = tones.model, table["quote"].to_list(), table["row"].to_numpy()
    whole, of_quote = model.judge([" ".join(text.split()) for text in texts]), model.judge(quotes)
    added, text = np.array([tones.of_ratings.get(each, 0) for each in texts]), of_row[rows]
    strengths = of_quote + _WHOLE_TEXT_SHARE * (whole[text] - of_quote) + added[text]
    of_rows = np.append(whole + added, np.nan)[np.maximum(of_row, -1)]
    if said := {at: TONES[tone] for at, tone in enumerate(table["tone"]) if tone}:
        before = _names(strengths)
        learned = model.learn({quotes[at]: tone - strengths[at] for at, tone in said.items()})
        strengths += model.predict(learned, quotes)
        strengths[list(said)] = list(said.values())
        # A row whose mentions changed tone takes their mean.
        changed = rows[before != _names(strengths)]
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
        return found.fill_nan(None).round(6).alias(tone)

    def quotes(tone: str) -> pl.Expr:
        sure = pl.col("quote").filter(pl.col("tone") == tone, pl.col("merit") > 0)
        return sure.unique(maintain_order=True).head(_QUOTES)

    table = table.with_columns(weight=weight).sort("merit", descending=True, maintain_order=True)
    sure = {"praise": quotes("positive"), "complaints": quotes("negative")}
    found = table.group_by("topic").agg(share("negative"), share("positive"), **sure)
    return _by_topic(found, ids).with_columns(pl.col("praise", "complaints").fill_null([]))

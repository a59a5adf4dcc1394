"""Find the part of a text that speaks of each of its topics."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints
from gistmap.text.clauses import Clause, split_clauses
from gistmap.text.words import analyzer
from gistmap.topics.coding.scorer import reads_parts
from gistmap.topics.fitted import Fit
from gistmap.topics.labelling import predict
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.state import State
from gistmap.topics.tables import UNSURE_BELOW

_TEXTS_AT_ONCE = 1024


def find_quotes(state: State, texts: Sequence[str], topics: Sequence[Sequence[int]]) -> list[str]:
    """A quote for each topic of each text, in order. `topics` are positions among the model's."""
    quotes: list[str] = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = slice(start, start + _TEXTS_AT_ONCE)
        split = list(map(_clauses, [state] * _TEXTS_AT_ONCE, texts[part], topics[part]))
        pieces = [
            text[clause.start : clause.end]
            for text, clauses in zip(texts[part], split, strict=True)
            for clause in clauses
        ]
        evidence = np.split(_evidence(state, pieces), np.cumsum(list(map(len, split)))[:-1])
        for text, own, clauses, each in zip(
            texts[part], topics[part], split, evidence, strict=True
        ):
            quotes += _quotes(text, clauses, each, own) if clauses else [text] * len(own)
    return [" ".join(quote.split()) for quote in quotes]


def _clauses(state: State, text: str, topics: Sequence[int]) -> list[Clause]:
    """None if the whole text is the quote, as one statement on one topic is."""
    if isinstance(state.scorer, NetworkScorer) and not reads_parts(state.scorer.space):
        return []
    found = split_clauses(text, analyzer(state.language))
    has_choice = len(topics) > 1 or not all(clause.continues for clause in found[1:])
    return found if has_choice and len(found) > 1 else []


def _evidence(state: State, clauses: Sequence[str]) -> Floats:
    """Clauses × topics: how surely each is about the topic."""
    if not clauses:
        return np.zeros((0, len(state.topics)))
    found = predict(state, clauses, is_rough=True)
    best = np.maximum(found.shares.max(axis=1, keepdims=True), 1e-9)
    # A clause with no confidence at all still leans toward some topics more than others.
    return np.asarray(found.shares / best * (np.nan_to_num(found.confidence)[:, None] + 1e-3))


def _quotes(text: str, clauses: list[Clause], evidence: Floats, topics: Sequence[int]) -> list[str]:
    """A topic's best clause, with those of the same statement that speak of nothing else."""
    bests = evidence[:, topics].argmax(axis=0).tolist()
    owners = np.where(evidence.max(axis=1) > UNSURE_BELOW, evidence.argmax(axis=1), -1).tolist()
    quotes = []
    for topic, best in zip(topics, bests, strict=True):
        is_free = [at not in bests and owner in (topic, -1) for at, owner in enumerate(owners)]
        first = last = best
        while clauses[first].continues and is_free[first - 1]:
            first -= 1
        while last + 1 < len(clauses) and clauses[last + 1].continues and is_free[last + 1]:
            last += 1
        quotes.append(text[clauses[first].start : clauses[last].end])
    return quotes


# Until pipeline/topics.py calls `find_mentions`.
NEUTRAL_WITHIN = 0.1
_QUOTES = 3
_READABLE = (20, 240)


def tone_names(strengths: Floats) -> pl.Series:
    sides = np.select(
        [strengths > NEUTRAL_WITHIN, strengths < -NEUTRAL_WITHIN, np.isnan(strengths)], [1, 2, 3]
    )
    return pl.Series("tone", ["neutral", "positive", "negative", None])[sides]


def tone_table(fit: Fit, strengths: Floats) -> pl.DataFrame:
    """One row a topic: the negative and positive shares of its mentions, and quotes from each."""
    assert fit.labelled is not None
    texts, of_row = fit.labelled.clean
    by_topic = fit.row_mentions.T.tocsr()
    lengths = np.array([*map(len, texts), 0])[np.maximum(of_row, -1)]
    # A text with one topic shows what that topic's tone is about.
    merit = abs(strengths) * fit.texts["confidence"].to_numpy()
    merit += 2 * (fit.row_mentions.sum(axis=1) == 1)
    merit += (lengths >= _READABLE[0]) & (lengths <= _READABLE[1])

    def quotes(rows: Ints) -> list[str]:
        best = dict.fromkeys(of_row[rows[np.argsort(-merit[rows], kind="stable")]].tolist())
        return [" ".join(texts[each].split()) for each in list(best)[:_QUOTES]]

    found = []
    for rows in np.split(by_topic.indices, by_topic.indptr[1:-1]):
        negative = rows[strengths[rows] < -NEUTRAL_WITHIN]
        positive = rows[strengths[rows] > NEUTRAL_WITHIN]
        shares = [
            round(len(side) / len(rows), 6) if len(rows) else None for side in (negative, positive)
        ]
        found.append((*shares, quotes(positive), quotes(negative)))
    number, strings = pl.Float64(), pl.List(pl.String)
    schema = {"negative": number, "positive": number, "praise": strings, "complaints": strings}
    return pl.DataFrame(found, schema, orient="row")

"""Each topic's split of praise and complaint, with quotes from both sides."""

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints
from gistmap.survey.tone import NEUTRAL_WITHIN
from gistmap.topics.fitted import Fit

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
    merit = abs(strengths) * fit.texts.to_polars()["confidence"].to_numpy()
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

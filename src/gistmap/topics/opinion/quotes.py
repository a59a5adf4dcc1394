"""What the texts of each topic say: the split of their tone, and any text that many repeat."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints, group_members
from gistmap.text.nonanswers import plain_form
from gistmap.topics.fitted import Fit
from gistmap.topics.opinion.tone import NEUTRAL_WITHIN

_QUOTES = 3
_FEWEST_COPIES = 5
_REPEATED_SHARE = 0.2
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


def repeated_table(fit: Fit) -> pl.DataFrame:
    """One row a topic: a text that makes up much of it, and its share. Case and marks aside."""
    assert fit.labelled is not None
    texts, of_row = fit.labelled.clean
    columns = np.where(fit.row_topics < 0, -1, fit.state.ids.searchsorted(fit.row_topics))
    found = [
        _repeated(texts, of_row[rows]) for rows in group_members(columns, len(fit.state.topics))
    ]
    schema = {"repeated_text": pl.String, "repeated_share": pl.Float64}
    return pl.DataFrame(found, schema, orient="row")


def _repeated(texts: Sequence[str], members: Ints) -> tuple[str | None, float | None]:
    # A text that is so common has some spellings among the commonest.
    spellings = Counter(members.tolist()).most_common(50)
    forms: Counter[str] = Counter()
    shown: dict[str, str] = {}
    for text, copies in spellings:
        form = plain_form(texts[text])
        forms[form] += copies
        shown.setdefault(form, " ".join(texts[text].split()))
    for form, copies in forms.most_common(1):
        if copies >= max(_FEWEST_COPIES, _REPEATED_SHARE * len(members)):
            return shown[form], round(copies / len(members), 6)
    return None, None

"""The document and the passage that come nearest to a group of texts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.gaps.coverage import OwnMatches
from gistmap.numerics import Ints

# A document is on the texts' subject if most of them put it first, and its title or a heading
# comes this close to those.
_ON_THE_SUBJECT = 0.35


class Place(NamedTuple):
    document: int
    passage: str | None
    location: str | None
    is_on_subject: bool


def nearest_place(own: OwnMatches, texts: Ints) -> Place:
    """The document of the highest mean score, and its passage that the texts match most.

    An unanswered text's first match is often one of chance, so the first matches aren't counted.
    """
    matches, scores = own.matches_of(texts), own.scores[texts]
    # A document beyond a text's kept scores counts as the last of them.
    totals = np.bincount(own.leaders[texts].ravel(), (scores - scores[:, -1:]).ravel())
    quoted = np.unique(matches["document"])
    document = int(quoted[totals[quoted].argmax()])
    quotes = (
        matches.filter(pl.col("passage").is_not_null(), document=document)
        .group_by("passage", "location")
        .agg(pl.col("score").sum())
        .sort(-pl.col("score"), "location")
    )
    passage, location, _ = quotes.row(0) if len(quotes) else (None, None, 0)
    choosing = texts[own.documents[texts] == document]
    # Without an encoder, the share of a text's words that the document holds stands in.
    closeness = own.signals.get("title", own.signals["held"])[choosing]
    is_on_subject = 2 * len(choosing) > len(texts) and closeness.mean() >= _ON_THE_SUBJECT
    return Place(document, passage, location, is_on_subject)

"""Whether a text is answered: one calibrated probability, behind the verdicts and `coverage`.

It is a logistic regression on signals of the text's best document, which benchmarks/calibration.py
fits for each encoder, and for none. A text as long as an abstract is "answered" by a document on
its subject, so some signals fade with the text's length, and those named `long` grow.

similarity: the cosine with the closest sentence; with the closest passage, for a long text; or
    without an encoder, with the document's LSA vector.
heading, tokens, words, pairs: parts of the score. Here `words` is all three lexical parts.
held: the share of the text that the best passage holds.
lookup: the same for a name or an error code alone, which asks only where it stands.
unmet: how far the text's weightiest tokens are from any like them in the document.
rivals: the similarity of the fifth to tenth documents, which are merely in the same field.
few_rivals: the share of those that a small corpus lacks.
passages: the document's length, since a long one comes close to any text by chance.
usage, coherence, long_pairs: how far the text speaks the corpus's language, by its terms, by LSA,
    and by the share of its pairs of terms that some document has.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gistmap.encoders.sources import ENGLISH
from gistmap.numerics import Floats, Ints

ANSWERED = 0.5
VERDICTS = ("none", "weak", "strong")
# The log-odds of .25 and of .75. Between them a match is `weak`, which means unsure.
LEVELS = (-np.log(3), np.log(3))
# A document with half the best one's score has its log-odds, less half of this.
_FALL = 8.0
# Less than the fall, so that a document with no score is never even a weak match.
_SUREST = 6.5

RECORD = Path(__file__).with_suffix(".json")
Weights = dict[str, float]
WEIGHTS: dict[str, Weights] = json.loads(RECORD.read_text("utf-8"))


def weights_for(encoder: str) -> Weights:
    """One without a record takes the default's, to whose scale `Baseline` brings its cosines."""
    return WEIGHTS.get(encoder, WEIGHTS[ENGLISH])


def log_odds(weights: Weights, signals: Mapping[str, Floats]) -> Floats:
    terms = (weight * signals[name] for name, weight in weights.items() if name != "bias")
    return np.clip(sum(terms, np.array(weights["bias"])), -_SUREST, _SUREST)


def verdict_levels(best_odds: Floats, scores: Floats, best_scores: Floats) -> Ints:
    """Each match's place in VERDICTS. It falls with the score, so no lower rank does better."""
    odds = best_odds - _FALL * (1 - scores / np.maximum(best_scores, 1e-12))
    return np.searchsorted(LEVELS, odds, side="right")

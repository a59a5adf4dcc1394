"""Whether a text is answered: one calibrated probability, behind the verdicts and `coverage`.

It is a logistic regression on a few signals of the text's best document. benchmarks/gaps_fit.py
fits the weights on real help centres with articles removed, and on odd shelves made from them.
"""

from collections.abc import Mapping

import numpy as np

from gistmap.numerics import Floats, Ints

ANSWERED = 0.5
VERDICTS = ("none", "weak", "strong")
# The log-odds of .3 and of .75. Between them a match is `weak`, which means that we are unsure.
LEVELS = (np.log(3 / 7), np.log(3))
# A document with half the best one's score has its log-odds, less half of this.
_FALL = 8.0
_SUREST = 7.0

# By what the encoder offers: token states, vectors alone, or nothing.
WEIGHTS: dict[str, dict[str, float]] = {
    "tokens": {
        "bias": -3.41,
        "title": 2.53,
        "sentence": 8.35,
        "tokens": 1.48,
        "lack": -1.64,
        "words": 0.79,
        "held": 1.25,
        "rivals": -4.35,
        "few_rivals": -0.65,
        "passages": -0.43,
    },
    "vectors": {
        "bias": -3.4,
        "title": 2.95,
        "sentence": 7.71,
        "words": 1.04,
        "held": 2.24,
        "rivals": -4.72,
        "few_rivals": -0.5,
        "passages": -0.36,
    },
    "words": {
        "bias": 0.25,
        "words": 0.98,
        "held": 2.55,
        "length": 0.83,
        "passages": -0.48,
        "shelf": -0.18,
        "usage": 0.01,
        "coherence": -0.12,
    },
}


def log_odds(weights: Mapping[str, float], signals: Mapping[str, Floats]) -> Floats:
    terms = (weight * signals[name] for name, weight in weights.items() if name != "bias")
    return np.clip(sum(terms, np.array(weights["bias"])), -_SUREST, _SUREST)


def probability(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-odds))


def verdict_levels(best_odds: Floats, scores: Floats, best_scores: Floats) -> Ints:
    """Each match's place in VERDICTS. It falls with the score, so no lower rank does better."""
    odds = best_odds - _FALL * (1 - scores / np.maximum(best_scores, 1e-12))
    return np.searchsorted(LEVELS, odds, side="right")

"""Whether a text is answered: one calibrated probability, behind the verdicts and `coverage`.

It is a logistic regression on a few signals of the text's best document. benchmarks/gaps_fit.py
fits the weights on real help centres with articles removed, and on odd corpora made from them.
"""

from collections.abc import Mapping

import numpy as np

from gistmap.numerics import Floats, Ints

ANSWERED = 0.5
VERDICTS = ("none", "weak", "strong")
# The log-odds of .25 and of .75. Between them a match is `weak`, which means unsure.
LEVELS = (-np.log(3), np.log(3))
# A document with half the best one's score has its log-odds, less half of this.
_FALL = 8.0
_SUREST = 7.0

# By what the encoder offers: token states, vectors alone, or nothing.
WEIGHTS: dict[str, dict[str, float]] = {
    "tokens": {
        "bias": -3.37,
        "title": 2.65,
        "sentence": 8.64,
        "tokens": 0.88,
        "lack": -1.5,
        "words": 0.91,
        "held": 1.46,
        "rivals": -5.95,
        "few_rivals": -1.5,
        "passages": -0.31,
    },
    "vectors": {
        "bias": -3.55,
        "title": 3.02,
        "sentence": 7.98,
        "words": 1.12,
        "held": 2.29,
        "rivals": -6.32,
        "few_rivals": -1.21,
        "passages": -0.24,
    },
    "words": {
        "bias": -0.2,
        "words": 1.15,
        "held": 2.61,
        "length": 0.92,
        "passages": -0.48,
        "corpus": -0.19,
        "usage": -0.01,
        "coherence": -0.17,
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

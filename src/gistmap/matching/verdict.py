"""Whether a document is about a text at all, which a rank can't tell.

Each function gives a relevance from 0 to 1 for some matches. The constants were fitted to related
and unrelated pairs of corpora: benchmarks/matching_verdict.py measures them.
"""

import numpy as np

from gistmap.embedding import Encoder
from gistmap.matching.comparison import STRONG, WEAK
from gistmap.numerics import Floats, Ints

_UNRELATED = [
    "Simmer the lentils with an onion until they are soft.",
    "The committee postponed its vote on the housing bill.",
    "How do I rotate a table in a spreadsheet?",
    "Glaciers carved these valleys during the last ice age.",
    "She scored twice in the second half of the final.",
    "My parcel has not arrived yet.",
    "The sonata opens with a slow theme for the cello.",
    "Antibiotics have no effect on viral infections.",
    "Shares fell after the bank cut its forecast.",
    "Which paint is best for a damp cellar wall?",
    "Every prime above three is next to a multiple of six.",
    "The monks copied manuscripts by candlelight.",
]


def chance_cosine(encoder: Encoder) -> float:
    """The cosine that this encoder gives to unrelated texts: near 0 for some, and .7 for others."""
    vectors = encoder.encode(_UNRELATED, "probes").astype(np.float64)
    mean = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean()
    return round(float(np.clip(mean, 0, 0.95)), 2)


def by_meaning(cosines: Floats, flows: Floats, lengths: Ints, n_passages: int) -> Floats:
    """From the closest passage's cosine. Shared words add to it, but a translation needs none.

    A text comes closer to some passage by chance if it is long, or if the passages are many.
    """
    chance = np.interp(lengths, [8, 30], [0, 0.03]) + 0.02 * np.log(max(1, n_passages / 75))
    return _scaled(cosines + 0.4 * flows - chance, weak=0.4, strong=0.6)


def by_words(
    scores: Floats, lengths: Ints, usage: Floats, coherence: Floats, n_windows: int
) -> Floats:
    """From the score, and from how much the text speaks the shelf's language.

    Chance alone gives a short text a high score on a large shelf, so both sizes count.
    """
    odds = (
        3.0 * np.log(scores + 0.03)
        + 1.5 * np.log(1 + np.minimum(lengths, 100))
        - 0.5 * np.log(n_windows)
        + 2.3 * usage
        + 2.7 * np.log(coherence + 0.02)
    )
    return np.where(scores > 0, _scaled(odds, weak=-14.0, strong=-10), 0)


def by_containment(held: Floats, lengths: Ints) -> Floats:
    """From the share of the text that one window holds, which finds a name or an error code."""
    return _scaled(held * (1 - 0.2 / np.maximum(lengths, 1)), weak=0.72, strong=0.92)


def _scaled(values: Floats, weak: float, strong: float) -> Floats:
    return np.clip(WEAK + (values - weak) * (STRONG - WEAK) / (strong - weak), 0, 1)

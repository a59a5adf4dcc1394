"""Whether a document is about a text at all. For a long text, that stands in for "answered".

Each function gives a relevance from 0 to 1 for some matches. The constants were fitted to related
and unrelated pairs of corpora: benchmarks/matching_verdict.py measures them.
"""

import numpy as np

from gistmap.numerics import Floats, Ints
from gistmap.retrieval.comparison import STRONG, WEAK


def by_meaning(cosines: Floats, flows: Floats, lengths: Ints, n_passages: int) -> Floats:
    """From the closest passage's cosine. Shared words add to it, but a translation needs none.

    A text comes closer to some passage by chance if it is long, or if the passages are many.
    """
    chance = np.interp(lengths, [8, 30], [0, 0.03]) + 0.02 * np.log(max(1, n_passages / 75))
    return _scaled(cosines + 0.4 * flows - chance, weak=0.4, strong=0.6)


def by_words(
    scores: Floats, lengths: Ints, usage: Floats, coherence: Floats, n_windows: int
) -> Floats:
    """From the score, and from how much the text speaks the corpus's language.

    Chance alone gives a short text a high score on a large corpus, so both sizes count.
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

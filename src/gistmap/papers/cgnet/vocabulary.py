"""Choose the phrases of a corpus by the paper's frequency limits."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from gistmap.errors import InputError
from gistmap.feedback import count_of, warn
from gistmap.numerics import Bools
from gistmap.papers.cgnet.phrases import PhraseFinder
from gistmap.text.terms import TermSequences

PAPER_MIN_COUNT = 10


def phrase_sequences(texts: Iterable[str], finder: PhraseFinder) -> TermSequences:
    """Every phrase of the texts, numbered by first appearance."""
    numbering: defaultdict[str, int] = defaultdict(count().__next__)
    numbers, starts = array("i"), [0]
    for text in texts:
        numbers.extend(map(numbering.__getitem__, finder.find(text)))
        starts.append(len(numbers))
    return TermSequences(np.asarray(numbers, np.int32), np.array(starts), list(numbering))


def keep_phrases(corpus: TermSequences, kept: Bools) -> TermSequences:
    positions = np.flatnonzero(kept[corpus.ids])
    return TermSequences(
        (kept.cumsum(dtype=np.int32) - 1)[corpus.ids[positions]],
        np.searchsorted(positions, corpus.starts),
        [corpus.vocabulary[each] for each in np.flatnonzero(kept)],
    )


def within_limits(
    corpus: TermSequences, min_count: int | None, max_df: float, wanted: int
) -> TermSequences:
    """Keep phrases seen `min_count` times or more, and in no more than `max_df` of the texts.

    Without a `min_count`, take the paper's, or the highest that leaves `wanted` phrases.
    """
    size, n_texts = len(corpus.vocabulary), len(corpus.starts) - 1
    totals = np.bincount(corpus.ids, minlength=size)
    narrow = np.bincount(corpus.counts().indices, minlength=size) <= max_df * n_texts
    least = min_count
    if least is None:
        enough = (n for n in range(PAPER_MIN_COUNT, 1, -1) if (totals[narrow] >= n).sum() >= wanted)
        least = next(enough, 1)
    kept = narrow & (totals >= least)
    if not kept.any():
        raise InputError(
            f"CGNet found no phrase that occurs {count_of(least, 'time')} or more, and in at most "
            f"{max_df:.0%} of the {count_of(n_texts, 'text')}. Give it more texts, lower min_count "
            "or raise max_df. The default matcher has no such limits."
        )
    if min_count is None and least < PAPER_MIN_COUNT:
        warn(
            f"Too few phrases occur {PAPER_MIN_COUNT} times, as CGNet's paper asks, so this keeps "
            f"those that occur {count_of(least, 'time')} or more. min_count overrides that."
        )
    return keep_phrases(corpus, kept)

"""Put what a text's edges earned into the words and phrases that a reader would point at."""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints, kernel
from gistmap.retrieval.comparison import Pair
from gistmap.retrieval.flow import Edges
from gistmap.retrieval.lexical import IndexedCorpus
from gistmap.retrieval.query import Queries
from gistmap.text.words import is_unspaced

_LONGEST_PHRASE = 4


class EdgeContributions(NamedTuple):
    """Some matches with their best passages, and what each edge earned, one match after another.

    `singles` and `doubles` are the score's contributions by term and by pair of terms.
    """

    texts: Ints
    documents: Ints
    passages: Ints
    singles: Floats
    doubles: Floats


def term_contributions(
    indexed: IndexedCorpus, queries: Queries, matches: EdgeContributions
) -> list[list[Pair]]:
    """All of each match's pairs, the best first."""
    room = len(matches.singles) + len(matches.doubles)
    found, values = np.empty((room, 4), np.int64), np.empty(room)
    steps = queries.terms, queries.first_steps
    count = _gather(queries.edges, queries.pairs, steps, matches, found, values)
    order = np.lexsort((-values[:count], found[:count, 0]))

    places, documents = queries.places.tolist(), matches.documents.tolist()
    passages = matches.passages.tolist()
    pairs: list[list[Pair]] = [[] for _ in documents]
    rows = zip(*found[order].T.tolist(), values[order].tolist(), strict=True)
    for match, first, last, target, value in rows:
        ours = joined(queries.words[places[first] : places[last] + 1])
        met = [target] if target >= 0 else queries.terms[first : last + 1].tolist()
        theirs = joined([indexed.spelling(term, documents[match], passages[match]) for term in met])
        pairs[match].append(Pair(ours, theirs, value))
    return pairs


@kernel
def _gather(
    edges: Edges,
    pairs: Edges,
    steps: tuple[Ints, Ints],
    matches: EdgeContributions,
    found: Ints,
    values: Floats,
) -> int:
    """List all that earned anything, and return the count.

    A row of `found` is the match, the first and last step, and the related term that was met (or
    −1). A run of terms that the document also has side by side is one phrase. It takes over what
    its terms earned, so the values still sum to all that was earned.
    """
    terms, first_steps = steps
    # What each step earned by meeting its own term.
    same = np.zeros(len(terms))
    count = single = double = 0
    for match in range(len(matches.texts)):
        text, begin = matches.texts[match], count
        own = range(edges.firsts[text], edges.firsts[text + 1])
        for edge in own:
            step, target, value = edges.sources[edge], edges.targets[edge], matches.singles[single]
            single += 1
            if terms[step] == target:
                same[step] = value
            elif value > 0:
                found[count, 1], found[count, 2], found[count, 3] = step, step, target
                values[count] = value
                count += 1
        runs = count
        for edge in range(pairs.firsts[text], pairs.firsts[text + 1]):
            step, value = pairs.sources[edge], matches.doubles[double]
            double += 1
            if value <= 0:
                continue
            overlaps = count > runs and found[count - 1, 2] == step
            if not overlaps or step - found[count - 1, 1] + 1 >= _LONGEST_PHRASE:
                found[count, 1], found[count, 3], values[count] = step, -1, 0
                count += 1
            found[count - 1, 2] = step + 1
            values[count - 1] += value
        for run in range(runs, count):
            for step in range(found[run, 1], found[run, 2] + 1):
                values[run] += same[first_steps[step]]
                same[first_steps[step]] = 0
        for edge in own:
            step = edges.sources[edge]
            if same[step] > 0:
                found[count, 1], found[count, 2], found[count, 3] = step, step, -1
                values[count], same[step] = same[step], 0
                count += 1
        for row in range(begin, count):
            found[row, 0] = match
    return count


def joined(written: list[str]) -> str:
    if len(written) == 1:
        return written[0]
    return ("" if all(map(is_unspaced, written)) else " ").join(written)

"""Read each text's most promising passages closely: sentence by sentence, and token by token.

The token match is CGNet's word-to-word matching on contextual states, with unbounded capacities:
each of the text's tokens flows to its closest token in the passage, as in ColBERT's MaxSim.
"""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import Floats, Ints, kernel
from gistmap.retrieval.dense import DenseIndex, Directions
from gistmap.retrieval.token_signs import TokenSigns, starts_of

DISTINCT_DOCUMENTS = 12
_WITH_COPIES = 48
_PASSAGES_A_DOCUMENT = 3
_PASSAGES_AT_LEAST = 24
_NEAR_COPY = 0.9


class Shortlist(NamedTuple):
    """Pair `i` is `texts[i]` with a passage of `documents[i]`, by text and then by document.

    A text's documents that are near-copies share a number in `groups`.
    """

    texts: Ints
    documents: Ints
    passages: Ints
    groups: Ints


class Alignment(NamedTuple):
    """For each pair, from `starts[i]`: each token of the text, its `partner` and their cosine."""

    starts: Ints
    tokens: Ints
    partners: Ints
    cosines: Floats


def shortlist(
    texts: Ints, promise: Floats, merits: Floats, firsts: Ints, dense: DenseIndex
) -> Shortlist:
    """The passages of most merit in the documents of most `promise`. Each has a row a text."""
    documents = min(promise.shape[1], _WITH_COPIES)
    each = max(_PASSAGES_A_DOCUMENT, _PASSAGES_AT_LEAST // documents)
    found = np.empty((len(texts) * documents * each, 4), np.int64)
    sizes = np.zeros(documents, np.int64), np.zeros(each, np.int64)
    wholes = dense.sentences, dense.sentence_starts
    count = _shortlist(texts, promise, merits, firsts, *wholes, *sizes, found)
    return Shortlist(*np.ascontiguousarray(found[:count].T))


def closest_rows(
    ours: Directions, texts: Ints, theirs: Directions, begins: Ints, ends: Ints
) -> Floats:
    """For each of `texts`, its highest cosine with the rows from its `begins` to its `ends`."""
    highest = np.zeros(len(texts))
    _closest_rows(ours, texts, theirs, np.array(begins), np.array(ends), highest)
    return highest


def align(digests: TokenSigns, texts: Ints, dense: DenseIndex, passages: Ints) -> Alignment:
    """A token's partner is −1 if the passage has no token."""
    counts = np.diff(digests.token_starts)[texts]
    starts = starts_of(counts)
    tokens = np.repeat(digests.token_starts[texts] - starts[:-1], counts) + np.arange(starts[-1])
    partners, differing = np.empty((2, len(tokens)), np.int64)
    begins, ends = dense.token_starts[passages], dense.token_starts[passages + 1]
    _align(digests.signs, tokens, starts, dense.signs, begins, ends, partners, differing)
    cosines = np.maximum(1 - 2 * differing / len(dense.shared), 0)
    return Alignment(starts, tokens, partners, cosines)


@kernel
def _shortlist(
    texts: Ints,
    promise: Floats,
    merits: Floats,
    firsts: Ints,
    vectors: Directions,
    wholes: Ints,
    documents: Ints,
    passages: Ints,
    found: Ints,
) -> int:
    count = 0
    leaders = np.zeros(DISTINCT_DOCUMENTS, np.int64)
    for text in texts:
        groups = 0
        for rank in range(_best(promise[text], 0, promise.shape[1], documents)):
            document = documents[rank]
            read = _best(merits[text], firsts[document], firsts[document + 1], passages)
            row, group = wholes[passages[0]], 0
            while group < groups and _cosine(vectors, row, vectors, leaders[group]) < _NEAR_COPY:
                group += 1
            if group == DISTINCT_DOCUMENTS:
                break
            if group == groups:
                leaders[group] = row
                groups += 1
            for at in range(read):
                found[count, 0], found[count, 1] = text, document
                found[count, 2], found[count, 3] = passages[at], group
                count += 1
    return count


@kernel
def _best(values: Floats, begin: int, end: int, best: Ints) -> int:
    """Fill `best` with the positions of the range's largest values, in order. Returns how many."""
    held = 0
    for position in range(begin, end):
        place = held
        held = min(held + 1, len(best))
        while place > 0 and values[position] > values[best[place - 1]]:
            if place < held:
                best[place] = best[place - 1]
            place -= 1
        if place < held:
            best[place] = position
    return held


@kernel
def _cosine(ours: Directions, row: int, theirs: Directions, other: int) -> float:
    one, two, total = ours.codes[row], theirs.codes[other], np.int32(0)
    for column in range(len(one)):
        total = np.int32(total + np.int32(one[column]) * np.int32(two[column]))
    return float(total) * ours.scales[row] * theirs.scales[other]


@kernel
def _closest_rows(
    ours: Directions, texts: Ints, theirs: Directions, begins: Ints, ends: Ints, highest: Floats
) -> None:
    for pair in range(len(texts)):
        for row in range(begins[pair], ends[pair]):
            highest[pair] = max(highest[pair], _cosine(ours, texts[pair], theirs, row))


@kernel
def _align(
    ours: Ints,
    tokens: Ints,
    starts: Ints,
    theirs: Ints,
    begins: Ints,
    ends: Ints,
    partners: Ints,
    differing: Ints,
) -> None:
    for pair in range(len(begins)):
        for entry in range(starts[pair], starts[pair + 1]):
            signs, partner, fewest = ours[tokens[entry]], -1, np.int64(64 * ours.shape[1])
            for other in range(begins[pair], ends[pair]):
                distance = np.int64(0)
                for word in range(len(signs)):
                    distance += _popcount(signs[word] ^ theirs[other, word])
                if distance < fewest:
                    partner, fewest = other, distance
            partners[entry], differing[entry] = partner, fewest


@kernel
def _popcount(bits: np.uint64) -> np.int64:
    """The usual sum of pairs, nibbles and bytes, which LLVM turns into one instruction."""
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    bits = bits - ((bits >> np.uint64(1)) & pairs)
    bits = (bits & nibbles) + ((bits >> np.uint64(2)) & nibbles)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))

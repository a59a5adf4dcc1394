"""The texts that a model is fitted on, and the graph that joins each to its nearest neighbours.

Floods of near-copies, such as templated alerts, would bend the other texts' topics. So the others
are fitted as if the floods weren't there, and then a few texts of each flood join them.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from gistmap import numerics
from gistmap.feedback import inform, stage
from gistmap.numerics import Floats, Ints
from gistmap.text.words import inverse_frequency, tf_idf, words

MOST_TEXTS = 40_000
_DIMENSIONS = 128
_BLOCK = 256
_TILE = 2048
_RUN = 64
_PROBES = 250
_LEAST_SHARE = 0.02
_FEWEST_COPIES = 15
_FEWEST_OTHERS = 20
_FEWEST_SHARED_TERMS = 3
_FEWEST_SHARED_PAIRS = 3
_LEAST_OVERLAP = 0.66
_NEIGHBOURS = 5
_SAME_SUBJECT = 0.7


class Grouping(NamedTuple):
    """Each text's fine cluster, and each cluster's topic. Both count from 0."""

    clusters: Ints
    topics: Ints


class Sample(NamedTuple):
    """Distinct texts, their unit vectors, and the graph as a random walk.

    `smoothed` holds the vectors averaged over the graph, along the main `directions` only.
    """

    texts: list[str]
    vectors: Floats
    walk: sparse.csr_array
    smoothed: Floats
    directions: Floats

    @classmethod
    def of(
        cls, texts: list[str], vectors: Floats, counts: Any, word_share: float, threads: int
    ) -> Self:
        """Build the graph and smooth over it. Few texts get fewer neighbours and rounds."""
        # The main directions give topics as good as all of them do, in half the time.
        directions = np.eye(vectors.shape[1], dtype=vectors.dtype)
        if len(directions) > _DIMENSIONS:
            directions = np.linalg.eigh(vectors.T @ vectors)[1][:, -_DIMENSIONS:].copy()
        reduced, size = vectors @ directions, len(texts)
        scale = np.log([10, 40, 300, 1000, 8000])
        count = round(np.interp(np.log(size), scale, [1, 3, 8, 8, 15]))
        rounds = round(np.interp(np.log(size), scale, [0, 1, 3, 3, 8]))
        if size == 1:
            walk = sparse.eye_array(1, dtype=np.float32, format="csr")
        else:
            words = tf_idf(counts, inverse_frequency(counts))
            nearest = nearest_neighbours(
                numerics.unit_rows(reduced), words, word_share, count, threads
            )
            walk = random_walk(nearest)
        return cls(
            texts, vectors, walk, numerics.unit_rows(smooth(reduced, walk, rounds)), directions
        )

    def with_lone(self, vectors: Floats) -> "Sample":
        """Add rows that are their own only neighbours."""
        walk = sparse.block_diag([self.walk, sparse.eye_array(len(vectors), dtype="f4")], "csr")
        smoothed = np.vstack([self.smoothed, numerics.unit_rows(vectors @ self.directions)])
        return self._replace(vectors=np.r_[self.vectors, vectors], walk=walk, smoothed=smoothed)


def choose_rows(total: int, seed: int) -> Ints:
    """All the rows, or a random sample when an exact graph of them would take too long."""
    if total <= MOST_TEXTS:
        return np.arange(total)
    inform(f"Finding topics in {MOST_TEXTS:,} of the {total:,} distinct texts, then labelling all.")
    return np.sort(np.random.default_rng(seed).choice(total, MOST_TEXTS, replace=False))


def nearest_neighbours(
    vectors: Floats, words: sparse.csr_array, word_share: float, count: int, threads: int
) -> Ints:
    """Each row's `count` nearest other rows, nearest first, by a blend of two cosines.

    `vectors` and `words` (TF-IDF) have unit rows. The search is exact.
    """
    size, weighted = len(vectors), words * np.float32(word_share / (1 - word_share))
    tiles = [(tile, sparse.csr_array(weighted[tile].T)) for tile in numerics.blocks(size, _TILE)]
    neighbours = np.empty((size, count), np.int32)

    def search(part: slice) -> int:
        best = np.full(neighbours[part].shape, -np.inf, np.float32)
        for tile, postings in tiles:
            cosines, corner = vectors[part] @ vectors[tile].T, (part.start, tile.start)
            ours, theirs = ((each.indptr, each.indices, each.data) for each in (words, postings))
            _keep_nearest(cosines, corner, ours, theirs, best, neighbours[part])
        return len(best)

    with stage("Finding neighbours", size) as advance:
        for done in numerics.map_threads(search, numerics.blocks(size, _BLOCK), threads):
            advance(done)
    return neighbours


@numerics.kernel
def _keep_nearest(
    cosines: Floats,
    corner: tuple[int, int],
    words: tuple[Ints, Ints, Floats],
    postings: tuple[Ints, Ints, Floats],
    best_scores: Floats,
    nearest: Ints,
) -> None:
    """Merge one tile of the table of cosines, which starts at `corner`, into its rows' best."""
    first, first_other = corner
    starts, terms, weights = words
    posting_starts, holders, posting_weights = postings
    for row in range(len(cosines)):
        scores, best = cosines[row], best_scores[row]
        for entry in range(starts[first + row], starts[first + row + 1]):
            for other in range(posting_starts[terms[entry]], posting_starts[terms[entry] + 1]):
                scores[holders[other]] += weights[entry] * posting_weights[other]
        for start in range(0, len(scores), _RUN):
            # Most runs hold no neighbour, and counting tells that in vector instructions.
            run, floor, above = scores[start : start + _RUN], best[-1], np.int32(0)
            for at in range(len(run)):
                above += np.int32(run[at] > floor)
            for other in range(start, start + len(run) if above else 0):
                if scores[other] > best[-1] and first_other + other != first + row:
                    place = len(best) - 1
                    while place > 0 and best[place - 1] < scores[other]:
                        best[place], nearest[row, place] = best[place - 1], nearest[row, place - 1]
                        place -= 1
                    best[place], nearest[row, place] = scores[other], first_other + other


def random_walk(neighbours: Ints) -> sparse.csr_array:
    """The symmetrised graph, with rank r weighted 1/log₂(r + 1), as rows that sum to 1."""
    size, count = neighbours.shape
    weights = np.tile(1 / np.log2(np.arange(2, count + 2, dtype=np.float32)), size)
    starts = np.arange(size + 1) * count
    graph = sparse.csr_array((weights, neighbours.ravel(), starts), (size, size))
    graph = graph + graph.T
    return sparse.csr_array(sparse.diags_array(1 / graph.sum(axis=1)) @ graph)


def smooth(values: Floats, walk: sparse.csr_array, rounds: int) -> Floats:
    """Replace each row by the mean of its neighbours' rows, `rounds` times."""
    smoothed = np.empty(values.shape, np.result_type(values, walk.dtype))

    def smooth_columns(strip: slice) -> None:
        columns = values[:, strip]
        for _ in range(rounds):
            columns = walk @ columns
        smoothed[:, strip] = columns

    numerics.map_blocks(smooth_columns, numerics.blocks(values.shape[1], 32))
    return smoothed


def find_floods(texts: Sequence[str], counts: sparse.csr_array, terms: Sequence[str]) -> Ints:
    """Each text's flood, from 0, or -1. A flood's texts share most of their terms.

    Terms with digits don't count, since they are what a template is mostly filled in with.
    """
    size = counts.shape[0]
    floods, least = np.full(size, -1), max(_FEWEST_COPIES, _LEAST_SHARE * size)
    is_wording = np.array([not any(map(str.isdigit, term)) for term in terms], bool)
    held = sparse.csr_array(counts[:, is_wording] > 0, dtype=np.float32)
    lengths = held.sum(axis=1)
    is_common = held.sum(axis=0) >= least / 2
    held = held[:, is_common]
    candidates = np.flatnonzero(held.sum(axis=1) >= np.maximum(_FEWEST_SHARED_TERMS, lengths / 2))
    probes = candidates[:: 1 + len(candidates) // _PROBES]
    shared = (held[probes] @ held[candidates].T).toarray()
    is_copy = (shared >= _FEWEST_SHARED_TERMS) & (
        shared >= _LEAST_OVERLAP * np.maximum(lengths[probes, None], lengths[candidates])
    )
    while is_copy.sum(axis=1).max(initial=0) >= least:
        members = is_copy[is_copy.sum(axis=1).argmax()].copy()
        # A copy of a copy belongs too, as when two of the template's slots differ.
        members |= is_copy[members[candidates.searchsorted(probes)]].any(axis=0)
        if _share_wording([texts[each] for each in candidates[members][:_PROBES]]):
            floods[candidates[members]] = floods.max() + 1
        is_copy[:, members] = False
    # With hardly anything else, the differences among the copies are all that there is to find.
    return floods if (floods < 0).sum() >= _FEWEST_OTHERS else np.full(size, -1)


def _share_wording(texts: list[str]) -> bool:
    """People who ask the same thing share terms too, but not their order and the words between."""
    pairs = Counter(pair for text in texts for pair in set(pairwise(words(text.casefold()))))
    return sum(count >= 0.8 * len(texts) for count in pairs.values()) >= _FEWEST_SHARED_PAIRS


class NearCopies:
    """The floods' representatives, and where each flood belongs.

    One joins the topic of other texts that say the same, or of an earlier flood that does. The
    rest get topics of their own, `most` at most.
    """

    def __init__(
        self, sample: Sample, texts: list[str], vectors: Floats, floods: Ints, most: int
    ) -> None:
        self._sample, self._texts, self._vectors, self._floods = sample, texts, vectors, floods
        # Each flood's place: a row of the sample, or an own topic as a negative number from -1.
        self._places: list[int] = []
        self.own_topics = 0
        centres = numerics.unit_rows(numerics.group_means(vectors, floods))
        for number, centre in enumerate(centres):
            cosines, earlier = sample.vectors @ centre, centres[:number] @ centre
            nearest = numerics.largest(cosines, _NEIGHBOURS)
            if earlier.max(initial=0) >= _SAME_SUBJECT:
                self._places.append(self._places[earlier.argmax()])
            elif cosines[nearest].mean() >= _SAME_SUBJECT or self.own_topics >= most:
                self._places.append(int(nearest[0]))
            else:
                self.own_topics += 1
                self._places.append(-self.own_topics)

    def added_to(self, grouping: Grouping) -> tuple[Sample, Grouping]:
        """The sample and its grouping, with a fine cluster for each flood."""
        sample, (clusters, topics) = self._sample, grouping
        if not self._places:
            return sample, grouping
        homes = [topics[clusters[at]] if at >= 0 else topics.max() - at for at in self._places]
        whole = sample.with_lone(self._vectors)._replace(texts=sample.texts + self._texts)
        return whole, Grouping(np.r_[clusters, len(topics) + self._floods], np.r_[topics, homes])

"""Keep floods of near-copies, such as templated alerts, from bending the other texts' topics.

The others are fitted as if the floods weren't there. Then a few texts of each flood join them.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from gistmap.numerics import Floats, Ints, group_means, largest, unit_rows
from gistmap.text.words import words
from gistmap.topics.fit.clustering import Grouping
from gistmap.topics.fit.sample import Sample

_PROBES = 250
_LEAST_SHARE = 0.02
_FEWEST_COPIES = 15
_FEWEST_OTHERS = 20
_FEWEST_SHARED_TERMS = 3
_FEWEST_SHARED_PAIRS = 3
_LEAST_OVERLAP = 0.66
_KEPT_OF_A_FLOOD = 30
_NEIGHBOURS = 5
_SAME_SUBJECT = 0.7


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


def representatives(floods: Ints) -> Ints:
    """A few rows of each flood."""
    members = [np.flatnonzero(floods == each) for each in range(floods.max() + 1)]
    spread = [rows[:: 1 + len(rows) // _KEPT_OF_A_FLOOD] for rows in members]
    return np.concatenate([np.zeros(0, int), *spread])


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
        centres = unit_rows(group_means(vectors, floods))
        for number, centre in enumerate(centres):
            cosines, earlier = sample.vectors @ centre, centres[:number] @ centre
            nearest = largest(cosines, _NEIGHBOURS)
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
        alone = sparse.eye_array(len(self._texts), dtype=np.float32)
        whole = Sample(
            sample.texts + self._texts,
            np.vstack([sample.vectors, self._vectors]),
            sparse.block_diag([sample.walk, alone], format="csr"),
            np.vstack([sample.smoothed, unit_rows(self._vectors @ sample.directions)]),
            sample.directions,
        )
        return whole, Grouping(np.r_[clusters, len(topics) + self._floods], np.r_[topics, homes])

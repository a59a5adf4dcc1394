"""The scorer of a model that learned from codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gistmap.io.store import Arrays
from gistmap.numerics import Floats, Ints, softmax
from gistmap.topics.coding.coder import Coder, chosen
from gistmap.topics.network import Network
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.space import Space, WordStatistics
from gistmap.topics.state import Scores, best_of_groups

_SHARPNESS = 8
# A text that is plainly in a found topic scores as one that is plainly in a code does.
_FOUND = 0.8
_FEW = 100


@dataclass(frozen=True, kw_only=True)
class CodeScorer(NetworkScorer):
    """The coder picks a text's codes, and the network a fine cluster within each.

    `codes` gives each cluster's code. Edits regroup the clusters, as in any other model.
    """

    codes: Ints
    coder: Coder

    @classmethod
    def over(cls, scorer: NetworkScorer, codes: Ints, coder: Coder) -> Self:
        return cls(**vars(scorer.plain()), codes=codes, coder=coder)

    def score_vectors(self, texts: Sequence[str], vectors: Floats) -> Scores:
        base, trust = super().score_vectors(texts, vectors), self.coder.trust
        scores = self.coder.scores(texts, vectors, found_scores(base, self.codes))
        within = base.logits - best_of_groups(base.logits, self.codes)[:, self.codes]
        # Clauses give second topics only until people have shown when they give one.
        by_clauses = (trust[scores.argmax(axis=1)] > 0.5) & (len(self.coder.ridge.texts) < _FEW)
        return Scores(
            logits=_SHARPNESS * scores[:, self.codes] + within,
            fit=self.coder.confidence(scores),
            mixed=base.mixed & by_clauses,
            codes=chosen(scores, self.coder.threshold)[:, self.codes] & (within == 0),
        )

    def with_clusters(self, network: Network, centroids: Floats, topics: Ints) -> Self:
        return replace(
            super().with_clusters(network, centroids, topics),
            codes=np.r_[self.codes, len(self.coder.names) + topics],
            coder=self.coder.with_found(int(topics.max()) + 1),
        )

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        (data, arrays), (coder_data, coder_arrays) = super().pack(), self.coder.pack()
        return data | {"coder": coder_data}, {**arrays, **coder_arrays, "codes": self.codes}

    @classmethod
    def unpack(cls, data: dict[str, Any], arrays: Arrays, space: Space) -> Self:
        coder = Coder.unpack(data["coder"], arrays)
        return cls.over(NetworkScorer.unpack(data, arrays, space), np.array(arrays["codes"]), coder)


def found_scores(base: Scores, codes: Ints) -> Floats:
    """What the network says for each code, on the coder's scale."""
    shares = softmax(best_of_groups(base.logits, codes) / 1.5)
    return (_FOUND * shares * (0.25 + 0.75 * base.fit[:, None])).astype(np.float32)


def reads_parts(space: Space) -> bool:
    """Whether a clause can be encoded. A caller's own encoder may know only whole texts."""
    return space.reads_any_text or isinstance(space.source, WordStatistics)

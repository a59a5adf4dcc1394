"""The default model's scorer: TSCTM's network on sentence vectors, one output a fine cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap.adam import Adam
from gistmap.encoders import Encoder, warn_if_unfit
from gistmap.encoders.encoder import TextVectors
from gistmap.io.store import Arrays
from gistmap.numerics import Floats, Ints, by_blocks, group_sums, steady_product, unit_rows
from gistmap.text.languages import detect_language
from gistmap.topics.network import Network, contrastive_loss, label_loss
from gistmap.topics.space import Pretrained, Space
from gistmap.topics.state import Scores

_SHARPNESS = 20
_STEPS = 120
_BATCH = 128
_RATE = 0.1
_CONTRAST = 3
_MIXED = 0.3
_CHANCE = 0.04
_OPTIMISM = 20


@dataclass(frozen=True)
class NetworkScorer:
    """`centroids` are the clusters' unit centroids, and `usual` is how close a text usually is.

    A fitted text is close to a centroid that it helped make. `optimism` holds by how much, for the
    sorted hashes in `fitted`, so that confidence means the same for those texts as for new ones.
    """

    space: Space
    network: Network
    centroids: Floats
    usual: float
    fitted: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    optimism: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def scores(self, texts: Sequence[str], vectors: Floats | None = None) -> Scores:
        return self.score_vectors(texts, self.space.vectors(texts, vectors))

    def score_vectors(self, texts: Sequence[str], vectors: Floats) -> Scores:
        logits = self.network.infer(vectors)
        nearest = self.centroids[logits.argmax(axis=1)]
        closeness = (vectors * nearest).sum(axis=1)
        optimism = self._optimism_of(texts)
        fit = np.clip(((closeness - optimism) / self.usual - 0.35) / 0.5, 0, 1)
        # What the text's own cluster leaves unexplained points at another if it has two subjects.
        rest = steady_product(vectors - closeness[:, None] * nearest, self.centroids.T)
        # Among many clusters, one is somewhat close by chance.
        bar = max(_MIXED * self.usual, _CHANCE * np.log(len(self.centroids)))
        return Scores(logits, fit, rest.max(axis=1) > bar, optimism=_OPTIMISM * optimism)

    def with_fitted(self, texts: Sequence[str], vectors: Floats, clusters: Ints) -> Self:
        """Note the texts whose `clusters` (-1: none) gave some of the centroids."""
        inside = np.flatnonzero(clusters >= 0)
        vectors, clusters = vectors[inside], clusters[inside]
        centroids = unit_rows(group_sums(vectors, clusters))
        closeness = by_blocks(
            lambda part: (vectors[part] * centroids[clusters[part]]).sum(axis=1), len(inside)
        )
        gains = closeness - closeness_to_the_rest(vectors, clusters)
        hashes = np.r_[_hashes([texts[each] for each in inside.tolist()]), self.fitted]
        hashes, firsts = np.unique(hashes, return_index=True)
        return replace(self, fitted=hashes, optimism=np.r_[gains, self.optimism][firsts])

    def with_clusters(self, network: Network, centroids: Floats, topics: Ints) -> Self:
        """`network` has outputs for further clusters, whose new `topics` count from 0."""
        return replace(self, network=network, centroids=np.vstack([self.centroids, centroids]))

    def plain(self) -> "NetworkScorer":
        """Without what a subclass adds."""
        return NetworkScorer(*(getattr(self, each.name) for each in fields(NetworkScorer)))

    def _optimism_of(self, texts: Sequence[str]) -> Floats:
        if not len(self.fitted):
            return np.zeros(len(texts), np.float32)
        hashes = _hashes(texts)
        at = self.fitted.searchsorted(hashes) % len(self.fitted)
        return self.optimism[at] * (self.fitted[at] == hashes)

    def vectors(self, texts: Sequence[str], raw: Floats | None = None) -> Floats:
        return self.space.vectors(texts, raw)

    def text_vectors(self, texts: Sequence[str]) -> TextVectors:
        return TextVectors(texts, self.space.source.encode)

    def share(self, encoder: Encoder) -> bool:
        return isinstance(self.space.source, Pretrained) and self.space.source.share(encoder)

    def check_language(self, texts: Sequence[str]) -> None:
        source = self.space.source
        if isinstance(source, Pretrained) and not source.encoder.multilingual:
            sample = texts[:: 1 + len(texts) // 100]
            warn_if_unfit(source.encoder, detect_language(sample).multilingual)

    def words(self, clusters: Ints) -> None:
        return None

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        data, arrays = self.space.pack()
        return data | {"usual": self.usual}, {
            **arrays,
            **self.network.pack(),
            "centroids": self.centroids,
            "fitted": self.fitted,
            "optimism": self.optimism,
        }

    @classmethod
    def unpack(cls, data: dict[str, Any], arrays: Arrays, space: Space) -> Self:
        found = {name: np.array(arrays[name]) for name in ("centroids", "fitted", "optimism")}
        return cls(space, Network.unpack(arrays), usual=float(data["usual"]), **found)


def _hashes(texts: Sequence[str]) -> Ints:
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<i8")


def network_from(centroids: Floats, old: Network | None = None) -> Network:
    """A network that picks the nearest centroid, after the outputs of `old`.

    It has one layer: a hidden one labels no better, and takes three times as long to train.
    """
    matrix, bias = _SHARPNESS * centroids.T, np.zeros(len(centroids), np.float32)
    if old is not None:
        matrix = np.hstack([old.weights["matrix0"], matrix])
        bias = np.hstack([old.weights["bias0"], bias])
    return Network({"matrix0": np.ascontiguousarray(matrix), "bias0": bias})


def train(
    network: Network,
    vectors: Floats,
    clusters: Ints,
    topics: Ints,
    walk: sparse.csr_array,
    seed: int,
    frozen: int = 0,
) -> None:
    """Fit the clusters, with Eq. 8 pulling each text toward a view two steps away on the graph.

    `topics` gives each cluster's code for Eq. 8. The first `frozen` outputs don't change.
    """
    random = np.random.default_rng(seed)
    optimiser = Adam(network.weights, _RATE)
    for step in range(_STEPS):
        batch = random.integers(len(vectors), size=min(_BATCH, 4 * len(vectors)))
        rows = np.r_[batch, _step(walk, _step(walk, batch, random), random)]
        h, trace = network.forward(vectors[rows])
        _, gradient = label_loss(h, clusters[rows])
        _, contrast = contrastive_loss(
            h, topics[clusters[batch]], temperature=0.5, original_weight=0.3
        )
        gradient += _CONTRAST * contrast
        gradient[:, :frozen] = 0
        optimiser.rate = _RATE * (1 - step / _STEPS)
        optimiser.step(network.backward(trace, gradient))


def _step(walk: sparse.csr_array, rows: Ints, random: np.random.Generator) -> Ints:
    return walk.indices[random.integers(walk.indptr[rows], walk.indptr[rows + 1])]


def closeness_to_the_rest(vectors: Floats, clusters: Ints) -> Floats:
    """Each row's cosine with the centroid of its cluster's other rows; 0 if it is alone.

    Leaving the row out matters: in a small cluster, any row is close to a centroid it helped make.
    """
    sums = group_sums(vectors, clusters)
    return by_blocks(
        lambda part: (vectors[part] * unit_rows(sums[clusters[part]] - vectors[part])).sum(axis=1),
        len(vectors),
    )


def usual_closeness(vectors: Floats, clusters: Ints) -> float:
    closeness = closeness_to_the_rest(vectors, clusters)[np.bincount(clusters)[clusters] > 1]
    return max(0.3, float(np.median(closeness))) if len(closeness) else 0.5

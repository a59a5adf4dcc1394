"""The default model's scorer: a space of sentence vectors, and TSCTM's network on those."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap import encoders, numerics
from gistmap.adam import Adam
from gistmap.encoders import Encoder, EncoderIdentity, Resources, warn_if_unfit
from gistmap.encoders.encoder import TextVectors
from gistmap.feedback import InputError, warn
from gistmap.io.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import Floats, Ints
from gistmap.text.languages import detect_language
from gistmap.text.words import analyzer, inverse_frequency, term_sequences, tf_idf
from gistmap.topics.fit.sample import Sample
from gistmap.topics.network import Network, contrastive_loss, label_loss
from gistmap.topics.state import Scores

_RANK = 100
_MOST_TERMS = 30_000
_SHARPNESS = 20
_STEPS = 120
_BATCH = 128
_RATE = 0.1
_CONTRAST = 3
_MIXED = 0.3
_CHANCE = 0.04
_OPTIMISM = 20
_ARRAYS = "centroids", "fitted", "optimism"


@dataclass(eq=False)
class Pretrained:
    """A sentence encoder. After loading it starts on first use, so that a renaming needs none."""

    word_share = 0.3

    identity: EncoderIdentity
    setting: Any
    resources: Resources
    _encoder: Encoder | None = None

    @property
    def encoder(self) -> Encoder:
        if self._encoder is None:
            self._encoder = encoders.restore_encoder(self.identity, self.setting, self.resources)
        return self._encoder

    def share(self, encoder: Encoder) -> bool:
        """Use a running encoder if it is this model's own, so that a run loads it once."""
        if encoder.identity == self.identity != encoders.OWN_ENCODER:
            self._encoder = encoder
        return self._encoder is encoder

    def encode(self, texts: Sequence[str]) -> Floats:
        return self.encoder.encode(texts)


@dataclass(frozen=True)
class WordStatistics:
    """Vectors without a model: a truncated SVD of the collection's TF-IDF."""

    language: str
    terms: Sequence[str]
    idf: Floats
    directions: Floats

    word_share = 0.9

    @classmethod
    def fit(cls, counts: sparse.csr_array, terms: list[str], language: str, seed: int) -> Self:
        frequency = np.bincount(counts.indices, minlength=len(terms))
        # A term seen once links no two texts, but among few texts it is all that tells them apart.
        count = len(terms) if counts.shape[0] <= 200 else int((frequency > 1).sum())
        kept = np.sort(
            numerics.largest(frequency.astype(float), min(count or len(terms), _MOST_TERMS))
        )
        counts = counts[:, kept]
        idf = inverse_frequency(counts)
        # With nearly as many directions as texts, no two words would be seen to go together.
        rank = int(np.clip(counts.shape[0] // 12, 20, _RANK))
        directions, _ = numerics.main_directions(tf_idf(counts, idf), rank, seed)
        if not directions.size:
            directions = np.zeros((len(kept), 1), np.float32)
        return cls(language, [terms[each] for each in kept], idf, directions)

    def with_groups(self, texts: Sequence[str], groups: Ints, in_use: Container[str]) -> Self:
        """Add a direction for each group of near-copies, made of the terms that most of them hold.

        Terms `in_use` by other texts count only if it has none else, so that their vectors stay.
        """
        sequences = term_sequences(texts, analyzer(self.language))
        shares = numerics.group_means((sequences.counts() > 0).toarray().astype(np.float32), groups)
        usual = [[sequences.vocabulary[t] for t in np.flatnonzero(row > 0.5)] for row in shares]
        own = [[term for term in each if term not in in_use] or each for each in usual]
        numbers = dict(self._numbers)
        rows = [[numbers.setdefault(term, len(numbers)) for term in each] for each in own]
        added = len(numbers) - len(self.terms)
        directions = np.pad(self.directions, [(0, added), (0, len(own))])
        for column, each in enumerate(rows, self.directions.shape[1]):
            directions[each, column] = 1
        idf = np.pad(self.idf, (0, added), constant_values=self.idf.max(initial=1))
        return type(self)(self.language, list(numbers), idf, directions)

    def encode(self, texts: Sequence[str]) -> Floats:
        counts = term_sequences(texts, analyzer(self.language), self._numbers).counts()
        return numerics.unit_rows(tf_idf(counts, self.idf) @ self.directions)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}


@dataclass(frozen=True)
class Space:
    source: Pretrained | WordStatistics
    centre: Floats

    @classmethod
    def around(cls, source: Pretrained | WordStatistics, raw: Floats) -> Self:
        # A few texts' exact mean would push them to opposite sides, however alike they are.
        return cls(source, (raw.sum(axis=0, dtype=float) / (len(raw) + 5)).astype(np.float32))

    @property
    def reads_any_text(self) -> bool:
        """Whether a pretrained encoder is at hand. A caller's own may know only their texts."""
        return isinstance(self.source, Pretrained) and self.source.identity != encoders.OWN_ENCODER

    def vectors(self, texts: Sequence[str], given: Floats | None = None) -> Floats:
        """The texts' vectors; `given` are the caller's own. A text of unknown words gets zeros."""
        return self.centred(self.source.encode(texts) if given is None else np.array(given))

    def centred(self, raw: Floats) -> Floats:
        """Turn the source's vectors into this space's, in place."""
        if raw.shape[1] != len(self.centre):
            raise InputError(
                f"This model was fitted on vectors of {len(self.centre)} numbers, but these have "
                f"{raw.shape[1]}. Use the encoder that it was fitted with."
            )
        for part in numerics.blocks(len(raw), numerics.ROWS_A_BLOCK):
            raw[part] = numerics.unit_rows(
                (raw[part] - self.centre) * raw[part].any(axis=1, keepdims=True)
            )
        return raw

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        source, arrays = self.source, {"space.centre": self.centre}
        if isinstance(source, Pretrained):
            return {"encoder": source.identity.pack()}, arrays
        arrays |= {"space.idf": source.idf, "space.directions": source.directions}
        return {"encoder": None}, arrays | pack_strings("space.terms", source.terms)

    @classmethod
    def unpack(
        cls, data: dict[str, Any], arrays: Arrays, language: str, encoder: Any, resources: Resources
    ) -> Self:
        source: Pretrained | WordStatistics
        if data["encoder"] is None:
            if not encoders.is_none(encoder) and encoder != "auto":
                warn("This model was fitted with no encoder, so the one given isn't used.")
            terms = list(PackedStrings("space.terms", arrays))
            idf, directions = arrays["space.idf"], arrays["space.directions"]
            source = WordStatistics(language, terms, idf, directions)
        else:
            source = Pretrained(EncoderIdentity.unpack(data["encoder"]), encoder, resources)
        return cls(source, arrays["space.centre"])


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

    @classmethod
    def around(cls, space: Space, vectors: Floats, clusters: Ints, count: int) -> Self:
        """Before any training, it picks the cluster with the nearest centroid."""
        centroids = numerics.unit_rows(numerics.group_means(vectors, clusters, count))
        closeness = closeness_to_the_rest(vectors, clusters)[np.bincount(clusters)[clusters] > 1]
        usual = max(0.3, float(np.median(closeness))) if len(closeness) else 0.5
        return cls(space, network_from(centroids), centroids, usual)

    def scores(self, texts: Sequence[str], vectors: Floats | None = None) -> Scores:
        return self.score_vectors(texts, self.space.vectors(texts, vectors))

    def score_vectors(self, texts: Sequence[str], vectors: Floats) -> Scores:
        logits = self.network.infer(vectors)
        nearest = self.centroids[logits.argmax(axis=1)]
        closeness = (vectors * nearest).sum(axis=1)
        optimism = self._optimism_of(texts)
        fit = np.clip(((closeness - optimism) / self.usual - 0.35) / 0.5, 0, 1)
        # What the text's own cluster leaves unexplained points at another if it has two subjects.
        rest = numerics.steady_product(vectors - closeness[:, None] * nearest, self.centroids.T)
        # Among many clusters, one is somewhat close by chance.
        bar = max(_MIXED * self.usual, _CHANCE * np.log(len(self.centroids)))
        return Scores(logits, fit, rest.max(axis=1) > bar, optimism=_OPTIMISM * optimism)

    def with_fitted(self, texts: Sequence[str], vectors: Floats, clusters: Ints) -> Self:
        """Note the texts whose `clusters` (-1: none) gave some of the centroids."""
        inside = np.flatnonzero(clusters >= 0)
        vectors, clusters = vectors[inside], clusters[inside]
        centroids = numerics.unit_rows(numerics.group_sums(vectors, clusters))
        closeness = numerics.row_dots(vectors, centroids[clusters])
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
        own = {name: getattr(self, name) for name in _ARRAYS}
        return data | {"usual": self.usual}, {**arrays, **self.network.pack(), **own}

    @classmethod
    def unpack(cls, data: dict[str, Any], arrays: Arrays, space: Space) -> Self:
        found = {name: np.array(arrays[name]) for name in _ARRAYS}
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
    network: Network, sample: Sample, clusters: Ints, topics: Ints, seed: int, frozen: int = 0
) -> None:
    """Fit the clusters, with Eq. 8 pulling each text toward a view two steps away on the graph.

    `topics` gives each cluster's code for Eq. 8. The first `frozen` outputs don't change.
    """
    random, vectors, walk = np.random.default_rng(seed), sample.vectors, sample.walk
    optimiser = Adam(network.weights, _RATE)
    for step in range(_STEPS):
        batch = random.integers(len(vectors), size=min(_BATCH, 4 * len(vectors)))
        rows = np.r_[batch, _step(walk, _step(walk, batch, random), random)]
        h, trace = network.forward(vectors[rows])
        _, gradient = label_loss(h, clusters[rows])
        codes = topics[clusters[batch]]
        gradient += _CONTRAST * contrastive_loss(h, codes, temperature=0.5, original_weight=0.3)[1]
        gradient[:, :frozen] = 0
        optimiser.rate = _RATE * (1 - step / _STEPS)
        optimiser.step(network.backward(trace, gradient))


def _step(walk: sparse.csr_array, rows: Ints, random: np.random.Generator) -> Ints:
    return walk.indices[random.integers(walk.indptr[rows], walk.indptr[rows + 1])]


def closeness_to_the_rest(vectors: Floats, clusters: Ints) -> Floats:
    """Each row's cosine with the centroid of its cluster's other rows; 0 if it is alone.

    Leaving the row out matters: in a small cluster, any row is close to a centroid it helped make.
    """
    sums = numerics.group_sums(vectors, clusters)
    return numerics.by_blocks(
        lambda at: numerics.row_dots(
            vectors[at], numerics.unit_rows(sums[clusters[at]] - vectors[at])
        ),
        len(vectors),
    )

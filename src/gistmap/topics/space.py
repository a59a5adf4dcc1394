"""Turn texts into the centred unit vectors that topics are found in."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap.encoders import (
    OWN_ENCODER,
    Encoder,
    EncoderIdentity,
    Resources,
    is_none,
    restore_encoder,
)
from gistmap.feedback import InputError, warn
from gistmap.io.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import (
    ROWS_A_BLOCK,
    Floats,
    Ints,
    blocks,
    group_means,
    largest,
    main_directions,
    unit_rows,
)
from gistmap.text.terms import inverse_frequency, term_sequences, tf_idf
from gistmap.text.words import analyzer

_RANK = 100
_MOST_TERMS = 30_000


class Pretrained:
    """A sentence encoder. After loading it starts on first use, so that a renaming needs none."""

    word_share = 0.3

    def __init__(
        self,
        identity: EncoderIdentity,
        setting: Any,
        resources: Resources,
        encoder: Encoder | None = None,
    ) -> None:
        self.identity = identity
        self._setting = setting
        self._resources = resources
        self._encoder = encoder

    @property
    def encoder(self) -> Encoder:
        if self._encoder is None:
            self._encoder = restore_encoder(self.identity, self._setting, self._resources)
        return self._encoder

    def share(self, encoder: Encoder) -> bool:
        """Use a running encoder if it is this model's own, so that a run loads it once."""
        if encoder.identity == self.identity != OWN_ENCODER:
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
        kept = np.sort(largest(frequency.astype(float), min(count or len(terms), _MOST_TERMS)))
        counts = counts[:, kept]
        idf = inverse_frequency(counts)
        # With nearly as many directions as texts, no two words would be seen to go together.
        rank = int(np.clip(counts.shape[0] // 12, 20, _RANK))
        directions, _ = main_directions(tf_idf(counts, idf), rank, seed)
        if not directions.size:
            directions = np.zeros((len(kept), 1), np.float32)
        return cls(language, [terms[each] for each in kept], idf, directions)

    def with_groups(self, texts: Sequence[str], groups: Ints, in_use: Container[str]) -> Self:
        """Add a direction for each group of near-copies, made of the terms that most of them hold.

        Terms `in_use` by other texts count only if it has none else, so that their vectors stay.
        """
        sequences = term_sequences(texts, analyzer(self.language))
        shares = group_means((sequences.counts() > 0).toarray().astype(np.float32), groups)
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
        return unit_rows(tf_idf(counts, self.idf) @ self.directions)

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
        return isinstance(self.source, Pretrained) and self.source.identity != OWN_ENCODER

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
        for part in blocks(len(raw), ROWS_A_BLOCK):
            raw[part] = unit_rows((raw[part] - self.centre) * raw[part].any(axis=1, keepdims=True))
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
            if not is_none(encoder) and encoder != "auto":
                warn("This model was fitted with no encoder, so the one given isn't used.")
            terms = list(PackedStrings("space.terms", arrays))
            source = WordStatistics(
                language, terms, arrays["space.idf"], arrays["space.directions"]
            )
        else:
            source = Pretrained(EncoderIdentity.unpack(data["encoder"]), encoder, resources)
        return cls(source, arrays["space.centre"])

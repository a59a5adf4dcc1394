"""Vectors in which texts that ask for the same thing are close."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from gistmap.encoders.vectors import TextVectors
from gistmap.numerics import Floats, Ints, serial_blas, unit_rows
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.index import Batch
from gistmap.text.terms import term_sequences
from gistmap.text.words import analyzer
from gistmap.topics.space import WordStatistics

_SAMPLED_TEXTS = 20_000
# Beyond the field that they share with the shelf, texts on many needs have a mean of about this
# length. A longer one is that of a single need, and stays.
_LONGEST_REST = 0.3
_PRIOR_TEXTS = 100


class NeedVectors:
    """The texts' vectors without what the collection shares. Index it by positions."""

    def __init__(self, index: DefaultIndex, batch: Batch, language: str) -> None:
        sample = np.arange(0, len(batch.texts), 1 + len(batch.texts) // _SAMPLED_TEXTS)
        self._encode: Callable[[Sequence[str]], Floats]
        if index.encoder:
            self._encode = partial(index.encoder.encode, what="phrases")
        else:
            terms = term_sequences((batch.texts[each] for each in sample), analyzer(language))
            with serial_blas():
                words = WordStatistics.fit(terms.counts(), terms.vocabulary, language, index.seed)
            self._encode = words.encode
        self._raw = batch.vectors or TextVectors(batch.texts, self._encode)
        self._count = len(batch.texts)
        mean = self._raw[sample].mean(axis=0)
        field = np.zeros_like(mean)
        if index.dense:
            passages = index.dense.vectors
            field = unit_rows(passages[:: 1 + len(passages) // _SAMPLED_TEXTS].mean(axis=0))
        shared = (mean * field).sum() * field
        rest = min(float(np.linalg.norm(mean - shared)), _LONGEST_REST)
        rest *= len(sample) / (len(sample) + _PRIOR_TEXTS)
        self._centre = shared + rest * unit_rows(mean - shared)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, positions: Ints) -> Floats:
        return self._centred(self._raw[positions])

    def of_phrases(self, phrases: Sequence[str]) -> Floats:
        return self._centred(self._encode(phrases))

    def _centred(self, raw: Floats) -> Floats:
        return unit_rows((raw - self._centre) * raw.any(axis=1, keepdims=True))

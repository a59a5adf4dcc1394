"""The default method's index: the documents' words, and their passages' vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gistmap.encoders import Encoder, EncoderIdentity, choose_encoder, restore_encoder
from gistmap.feedback import stage, warn
from gistmap.io import Document
from gistmap.io.store import Saved
from gistmap.numerics import blocks, map_threads, serial_blas
from gistmap.options import Settings
from gistmap.retrieval.calibration import weights_for
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.dense import DenseIndex, EncodedTexts
from gistmap.retrieval.index import Batch, Comparison, Index, R
from gistmap.retrieval.lexical import LexicalIndex, learn_damping
from gistmap.retrieval.reranker import Reranker
from gistmap.retrieval.scoring import DefaultComparison
from gistmap.text.cleaning import Cleaner
from gistmap.text.languages import choose_language, detect_language, language_name
from gistmap.text.words import analyzer

# Texts are compared a block at a time, and a block holds several arrays of texts × passages.
_TEXTS_A_BLOCK = 256
_CELLS_A_BLOCK = 2**19


@dataclass(frozen=True, eq=False, kw_only=True)
class DefaultIndex(Index):
    """`dense` is None without an encoder."""

    lexical: LexicalIndex
    dense: DenseIndex | None = None

    def with_texts(self, cleaner: Cleaner, texts: list[str]) -> Self:
        damping = learn_damping(texts, analyzer(self.language))
        return replace(self, cleaner=cleaner, lexical=replace(self.lexical, damping=damping))

    def encode(self, batch: Batch) -> Batch:
        return batch._replace(encoded=self._encoded(batch, slice(0, len(batch.texts))))

    def check_language(self, texts: list[str]) -> None:
        if self.encoder and self.encoder.multilingual:
            return
        found = detect_language(texts[:: 1 + len(texts) // 50])
        if found.multilingual and (self.encoder or found.code != self.language):
            lack = "the encoder knows one language only" if self.encoder else "there is no encoder"
            which = "aren't English" if found.code == "en" else f"are {language_name(found.code)}"
            warn(
                f"Many texts {which}, and {lack}. To match across languages, index the documents "
                "again with --encoder multilingual."
            )

    def pack(self) -> Saved:
        data = {
            "language": self.language,
            "random_state": self.seed,
            "encoder": self.encoder and self.encoder.identity.pack(),
            "cleaner": self.cleaner.pack(),
            "damping": dict(self.lexical.damping),
        }
        dense = self.dense.arrays if self.dense else {}
        return Saved("Matcher", data, {**self.corpus.arrays, **self.lexical.arrays, **dense})

    @classmethod
    def unpack(cls, saved: Saved, settings: Settings) -> "DefaultIndex":
        data, corpus, encoder = saved.data, Corpus(saved.arrays), saved_encoder(saved, settings)
        arrays = {name: each for name, each in saved.arrays.items() if name.startswith("lexical.")}
        language, cleaner = data["language"], Cleaner.unpack(data["cleaner"])
        lexical = LexicalIndex(corpus, analyzer(language), arrays, data["damping"])
        dense = DenseIndex(saved.arrays) if encoder else None
        common = corpus, language, data["random_state"], settings.threads, cleaner, encoder
        return cls(*common, lexical=lexical, dense=dense)

    def _encoded(self, batch: Batch, chunk: slice) -> EncodedTexts | None:
        if batch.encoded:
            return batch.encoded.part(chunk)
        if not (self.dense and self.encoder and batch.vectors):
            return None
        encoded = self.dense.encode(self.encoder, batch.texts[chunk], analyzer(self.language))
        batch.vectors.hold(np.arange(chunk.start, chunk.stop), encoded.vectors)
        return encoded

    def _compare(self, batch: Batch, chunk: slice, work: Callable[[int, Comparison], R]) -> list[R]:
        lexical, texts, encoded = self.lexical, batch.texts[chunk], self._encoded(batch, chunk)
        weights = weights_for(self.encoder.identity.name if self.encoder else "none")

        def compare(part: slice) -> R:
            reranker = None
            if self.dense and encoded:
                reranker = Reranker(lexical, self.dense, texts[part], encoded.part(part))
            compared = DefaultComparison(lexical, lexical.prepare(texts[part]), reranker, weights)
            return work(chunk.start + part.start, compared)

        height = min(max(16, _CELLS_A_BLOCK // len(self.corpus.passages)), _TEXTS_A_BLOCK)
        parts = blocks(len(texts), height)
        with serial_blas():
            return list(map_threads(compare, parts, min(len(parts), self.threads)))


def saved_encoder(saved: Saved, settings: Settings) -> Encoder | None:
    if not saved.data["encoder"]:
        return None
    identity = EncoderIdentity.unpack(saved.data["encoder"])
    return restore_encoder(identity, settings.encoder, settings.resources)


def build_index(
    documents: Sequence[Document], texts: Sequence[str] | None, settings: Settings
) -> DefaultIndex:
    """The language of the `texts` that will be matched helps to choose the encoder."""
    seed, threads = settings.seed, settings.threads
    language = choose_language(settings.language, [each.text for each in documents], "documents")
    multilingual = language.multilingual or bool(texts and detect_language(texts).multilingual)
    encoder = choose_encoder(settings.encoder, multilingual, settings.resources)
    return index_corpus(Corpus.build(documents), language.code, encoder, seed, threads)


def index_corpus(
    corpus: Corpus, language: str, encoder: Encoder | None, seed: int, threads: int
) -> DefaultIndex:
    with serial_blas():
        with stage("Indexing"):
            corpus = corpus.without_placeholders(language)
            lexical = LexicalIndex.build(corpus, analyzer(language), seed)
        dense = DenseIndex.build(corpus, encoder, analyzer(language)) if encoder else None
    common = corpus, language, seed, threads
    return DefaultIndex(*common, encoder=encoder, lexical=lexical, dense=dense)

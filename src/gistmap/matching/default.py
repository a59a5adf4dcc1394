"""The default method's index: the documents' words, and their passages' vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from gistmap.embedding import EncoderIdentity, choose_encoder, restore_encoder
from gistmap.feedback import stage, warn
from gistmap.files import Document
from gistmap.files.store import Saved
from gistmap.matching.comparison import Comparison
from gistmap.matching.index import IndexedShelf, WordIndex
from gistmap.matching.query import prepare
from gistmap.matching.ranking import EvidenceFormat
from gistmap.matching.scoring import DefaultComparison
from gistmap.matching.shelf import Shelf
from gistmap.matching.state import Batch, Index, R, saved_cleaner
from gistmap.matching.verdict import chance_cosine
from gistmap.numerics import Floats, blocks, map_threads, serial_blas, steady_product
from gistmap.settings import Settings
from gistmap.text.languages import choose_language, detect_language, language_name
from gistmap.text.words import analyzer

# Texts are compared a block at a time, and a block holds several arrays of texts × passages.
_TEXTS_A_BLOCK = 512
_CELLS_A_BLOCK = 2**19


@dataclass(frozen=True, eq=False, kw_only=True)
class DefaultIndex(Index):
    """`chance` is the cosine that the encoder gives to unrelated texts."""

    words: WordIndex
    vectors: Floats | None = None
    chance: float = 0.0

    @cached_property
    def concept_evidence(self) -> EvidenceFormat:
        # This brings in CGNet, which most runs never need.
        from gistmap.matching.grouping import ConceptEvidence

        return ConceptEvidence(self._indexed, self.encoder, self.seed)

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
            "chance_cosine": self.chance,
            "cleaner": self.cleaner.pack(),
            "encoder": self.encoder and self.encoder.identity.pack(),
        }
        vectors = {} if self.vectors is None else {"vectors": self.vectors}
        return Saved("Matcher", data, {**self.shelf.arrays, **self.words.arrays, **vectors})

    @classmethod
    def unpack(cls, saved: Saved, settings: Settings) -> Self:
        data, encoder = saved.data, None
        if data["encoder"]:
            identity = EncoderIdentity.unpack(data["encoder"])
            encoder = restore_encoder(identity, settings.encoder, settings.resources)
        return cls(
            shelf=Shelf(saved.arrays),
            language=data["language"],
            seed=data["random_state"],
            threads=settings.threads,
            cleaner=saved_cleaner(saved),
            encoder=encoder,
            words=WordIndex(saved.arrays),
            vectors=saved.arrays.get("vectors"),
            chance=data["chance_cosine"],
        )

    @property
    def _indexed(self) -> IndexedShelf:
        return IndexedShelf(self.shelf, self.words, analyzer(self.language))

    def _compare(self, batch: Batch, chunk: slice, work: Callable[[int, Comparison], R]) -> list[R]:
        indexed, texts = self._indexed, batch.texts[chunk]
        vectors = _blanks_zeroed(batch.vectors[chunk], texts) if batch.vectors else None

        def compare(part: slice) -> R:
            queries = prepare(texts[part], self.words, indexed.analyzer)
            cosines = None
            if vectors is not None and self.vectors is not None:
                cosines = steady_product(vectors[part], self.vectors.T)
                cosines = (cosines - self.chance) / (1 - self.chance)
            return work(chunk.start + part.start, DefaultComparison(indexed, queries, cosines))

        height = min(max(16, _CELLS_A_BLOCK // len(self.shelf.passages)), _TEXTS_A_BLOCK)
        parts = blocks(len(texts), height)
        with serial_blas():
            return list(map_threads(compare, parts, min(len(parts), self.threads)))


def build_index(
    documents: Sequence[Document], texts: Sequence[str] | None, settings: Settings
) -> DefaultIndex:
    """The language of the `texts` that will be matched helps to choose the encoder."""
    seed, threads = settings.seed, settings.threads
    language = choose_language(settings.language, [each.text for each in documents], "documents")
    multilingual = language.multilingual or bool(texts and detect_language(texts).multilingual)
    encoder = choose_encoder(settings.encoder, multilingual, settings.resources)
    with stage("Indexing"), serial_blas():
        shelf = Shelf.build(documents)
        words = WordIndex.build(shelf, analyzer(language.code), seed, threads)
    vectors = None
    if encoder:
        passages = [each.strip() for each in shelf.passages]
        vectors = _blanks_zeroed(encoder.encode(passages, "passages", role="passage"), passages)
    return DefaultIndex(
        shelf=shelf,
        language=language.code,
        seed=seed,
        threads=threads,
        encoder=encoder,
        words=words,
        vectors=vectors,
        chance=chance_cosine(encoder) if encoder else 0.0,
    )


def _blanks_zeroed(vectors: Floats, texts: Sequence[str]) -> Floats:
    """A blank text is close to nothing."""
    vectors[[not text for text in texts]] = 0
    return vectors

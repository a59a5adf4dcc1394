"""A fitted CGNet, which is the same when fresh and when loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from gistmap.feedback import stage, warn
from gistmap.io.store import Saved
from gistmap.numerics import map_threads, serial_blas
from gistmap.papers.cgnet.phrases import PhraseFinder
from gistmap.papers.cgnet.scoring import BagCorpus, FlowComparison
from gistmap.papers.cgnet.space import PhraseSpace, Weighting, unpack_bags
from gistmap.retrieval.comparison import Comparison
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.index import Batch, Index, R
from gistmap.text.cleaning import Cleaner
from gistmap.text.languages import detect_language


@dataclass(frozen=True, eq=False, kw_only=True)
class ConceptIndex(Index):
    """The phrases' vectors are saved, so no encoder or file of vectors is needed again."""

    saved: Saved
    bags: BagCorpus

    @classmethod
    def unpack(cls, saved: Saved, threads: int) -> Self:
        settings, language = saved.data["settings"], saved.data["languages"][0]
        space = PhraseSpace(saved.arrays, phrase_finder(settings, language), weighting(settings))
        corpus = Corpus(saved.arrays)
        return cls(
            corpus=corpus,
            language=language,
            seed=settings["random_state"],
            threads=threads,
            cleaner=Cleaner.unpack(saved.data["cleaner"]),
            saved=saved,
            bags=BagCorpus(corpus, space, unpack_bags(saved.arrays)),
        )

    def pack(self) -> Saved:
        return self.saved._replace(data=self.saved.data | {"cleaner": self.cleaner.pack()})

    def check_language(self, texts: list[str]) -> None:
        found = detect_language(texts[:: 1 + len(texts) // 50])
        if found.multilingual and found.code not in self.saved.data["languages"]:
            warn(
                "Many texts are in a language that CGNet wasn't fitted on, and it knows only the "
                "phrases that it has seen. Fit it with these texts too: fit(documents, texts=...)."
            )

    def _compare(self, batch: Batch, chunk: slice, work: Callable[[int, Comparison], R]) -> list[R]:
        def compare(position: int) -> R:
            return work(position, FlowComparison(self.bags, batch.texts[position]))

        # A chunk of texts can take minutes here, so it gets a bar of its own.
        positions, results = range(chunk.start, chunk.stop), []
        with stage("Solving flows", len(positions)) as advance, serial_blas():
            for result in map_threads(compare, positions, self.threads):
                results.append(result)
                advance(1)
        return results


def phrase_finder(settings: dict[str, Any], language: str) -> PhraseFinder:
    return PhraseFinder(settings["phrases"], tuple(settings["ngram_range"]), language)


def weighting(settings: dict[str, Any]) -> Weighting:
    return Weighting._make(settings[name] for name in Weighting._fields)

"""CGNet as published, with each repair as a parameter."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from gistmap.encoders import Resources, choose_encoder
from gistmap.feedback import InputError, check_choice, check_count, stage
from gistmap.io.store import Saved, pack_strings
from gistmap.numerics import Floats, largest, serial_blas, thread_count, unit_rows
from gistmap.papers.cgnet.concepts import NEAREST_PHRASES, Training, fit_concepts, prepared
from gistmap.papers.cgnet.space import (
    KINDS,
    ConceptIndex,
    PhraseSpace,
    earnings,
    pack_bags,
    phrase_finder,
    phrase_sequences,
    within_limits,
)
from gistmap.papers.cgnet.vectors import corpus_vectors, file_vectors
from gistmap.results import Table
from gistmap.retrieval.base import BaseMatcher
from gistmap.retrieval.corpus import Corpus, Documents, as_documents
from gistmap.retrieval.index import PLAIN_CLEANER
from gistmap.text.inputs import Texts, as_texts
from gistmap.text.languages import choose_language, detect_language, language_name
from gistmap.text.words import TermSequences, inverse_frequency

_DEFAULT = Training()
_LISTED_PHRASES = 20
_CONCEPT_COLUMNS = pl.Schema(
    {"concept": pl.Int64(), "size": pl.Int64(), "phrases": pl.List(pl.String)}
)
_CHOICES: dict[str, tuple[Any, ...]] = {
    "phrases": KINDS,
    "reconstruction": ("sinkhorn", "mse"),
    "capacities": ("tfidf", "sum", "ones"),
    **dict.fromkeys(["normalize_capacities", "exact_evidence"], (True, False)),
}
# Each count's least value, and what else it may be.
_COUNTS: dict[str, tuple[Any, ...]] = {
    "n_concepts": (0,),
    "min_count": (1, "auto"),
    "epochs": (1,),
    "max_steps": (1, None),
    "removed_components": (0, None),
    "random_state": (0,),
}
_RANGES: dict[str, tuple[Callable[[float], bool], str]] = {
    "above 0 and at most 1": (lambda it: 0 < it <= 1, "max_df threshold"),
    "above 0": (lambda it: 0 < it < inf, "sharpness sinkhorn_epsilon init_scale learning_rate"),
    "of 0 or more": (lambda it: 0 <= it < inf, "divergence_weight evidence_weight"),
}


@dataclass(eq=False, repr=False, kw_only=True)
class CGNet(BaseMatcher[ConceptIndex]):
    """Matches texts of unequal length through concepts learned from the corpus.

    This is the Concept Generation Network, for research and comparison. `Matcher` ranks better,
    and is far faster. docs/cgnet.md has the reason for each repair.

    Parameters
    ----------
    n_concepts : κ. With 0, every phrase stands for itself.
    phrases : "words", "ngrams" or "noun_phrases" (English; needs the `nouns` extra).
    ngram_range : the fewest and the most words of an n-gram.
    min_count : how often a phrase must occur. "auto" is the paper's 10, or less, with a warning,
        where that leaves under five phrases a concept.
    max_df : the largest share of the texts that a phrase may occur in.
    vectors : a word2vec, GloVe or fastText file. Without one, the encoder gives the phrases'
        vectors, or with `encoder="none"` the corpus does.
    threshold : γ, the probability from which a phrase belongs to a concept.
    epochs : passes over the corpus, in batches of 8 texts.

    Repairs
    -------
    sharpness : the exponent of Eq. 1. Under the paper's 1, no unit vector reaches γ.
    removed_components : vectors are centred, lose this many principal components and are
        normalised, since an encoder's words crowd in one corner. None leaves them as they come.
    normalize_capacities : make each text's capacities sum to 1. Without, as in the paper, the
        longest documents win.
    max_steps : stop after this many batches, as the loss has settled. None runs every epoch.
    exact_evidence : search all phrases for Eq. 5 at every step, as in the paper, and not only once
        an epoch. An epoch's time then grows faster than the corpus.

    What the paper leaves open
    --------------------------
    divergence_weight, evidence_weight : λd and λe in Lr + λd·Ld/κ + λe·Le. 0 is the ablation.
    reconstruction : "sinkhorn", or the ablation "mse".
    capacities : "tfidf", where a concept weighs the mean of its phrases; "sum", where it weighs
        their total, which ranks better; or the ablation "ones".
    sinkhorn_epsilon : the weight of the entropy in Eq. 3.
    init_scale : centroids start at this fraction of random phrases' vectors.
    learning_rate : Adam's.

    `encoder`, `language`, `random_state`, `n_jobs`, `cache` and `device` are as in `Matcher`.

    Attributes
    ----------
    concepts_ : a table of the concepts that hold a phrase: `concept`, `size`, and `phrases`, the
        20 likeliest.
    phrases_ : the vocabulary.
    loss_curve_ : the loss at each step.
    """

    n_concepts: int = _DEFAULT.n_concepts
    phrases: str = "words"
    ngram_range: tuple[int, int] = (1, 2)
    min_count: int | str = "auto"
    max_df: float = 0.5
    vectors: str | os.PathLike[str] | None = None
    threshold: float = _DEFAULT.threshold
    epochs: int = _DEFAULT.epochs
    sharpness: float = _DEFAULT.sharpness
    removed_components: int | None = 3
    normalize_capacities: bool = True
    max_steps: int | None = _DEFAULT.max_steps
    exact_evidence: bool = _DEFAULT.exact_evidence
    divergence_weight: float = _DEFAULT.divergence_weight
    evidence_weight: float = _DEFAULT.evidence_weight
    reconstruction: str = _DEFAULT.reconstruction
    capacities: str = "tfidf"
    sinkhorn_epsilon: float = _DEFAULT.sinkhorn_epsilon
    init_scale: float = _DEFAULT.init_scale
    learning_rate: float = _DEFAULT.learning_rate
    encoder: Any = "auto"
    language: str = "auto"
    random_state: int = 0
    n_jobs: int | None = None
    cache: bool = True
    device: str = "cpu"

    def fit(
        self,
        documents: Documents,
        y: object = None,
        ids: Iterable[Any] | None = None,
        texts: Texts | None = None,
    ) -> Self:
        """Learn phrases and concepts from the documents and, as the paper does, from the `texts`
        that will be matched to them."""
        settings = checked_settings(self.get_params(deep=False))
        threads = thread_count(self.n_jobs)
        given = as_documents(documents, ids)
        long = [each.text for each in given]
        cleaner, clean = PLAIN_CLEANER.fit([] if texts is None else as_texts(texts))
        short = [clean.texts[each] for each in clean.of_row if each >= 0]
        language = choose_language(self.language, long, "documents")
        languages = [language, *([detect_language(short)] if short else [])]
        if self.phrases == "noun_phrases" and language.code != "en":
            raise InputError(
                f"Noun phrases are found in English only, not in {language_name(language.code)}. "
                "Use phrases='ngrams'."
            )
        finder = phrase_finder(settings, language.code)
        with stage("Finding phrases"):
            least = None if self.min_count == "auto" else settings["min_count"]
            wanted = NEAREST_PHRASES * max(1, settings["n_concepts"])
            corpus = within_limits(
                phrase_sequences(long + short, finder), least, self.max_df, wanted
            )
        corpus, vectors = self._embed(corpus, any(each.multilingual for each in languages))
        counts = corpus.counts()
        with serial_blas():
            if self.removed_components is not None:
                vectors = prepared(vectors, self.removed_components)
            concepts = fit_concepts(vectors, counts, settings)
        arrays = {
            **pack_strings("space.phrases", corpus.vocabulary),
            "space.idf": inverse_frequency(counts),
            "space.directions": unit_rows(np.concatenate([concepts.centroids, vectors])),
            "space.probabilities": concepts.probabilities,
            "losses": concepts.losses,
        }
        space = PhraseSpace(arrays, finder, settings)
        bags = [
            space.bag(counts.indices[start:end], counts.data[start:end])
            for start, end in pairwise(counts.indptr[: len(given) + 1])
        ]
        codes = [each.code for each in languages]
        data = {"settings": settings, "languages": codes, "cleaner": cleaner.pack()}
        arrays |= {**pack_bags(bags), **Corpus.build(given).arrays}
        self.index_ = ConceptIndex.unpack(Saved("CGNet", data, arrays), threads)
        return self

    def similarity(self, a: str, b: str) -> float:
        """Eq. 7 for any two texts, seen in training or not. Only the learned phrases count."""
        texts = as_texts(a, "a") + as_texts(b, "b")
        if len(texts) != 2:
            raise InputError("similarity takes two texts. For many, use score.")
        space = self.index_.bags.space
        ours, theirs = map(space.read, texts)
        with serial_blas():
            return float(earnings(space.cosines(ours, theirs), ours, theirs).sum())

    @property
    def phrases_(self) -> list[str]:
        return self.index_.bags.space.phrases

    @property
    def loss_curve_(self) -> Floats:
        return self.index_.saved.arrays["losses"]

    @property
    def concepts_(self) -> Table:
        space = self.index_.bags.space
        sizes = space.members.sum(axis=0)
        held = largest(sizes, int(np.count_nonzero(sizes)))
        phrases = [space.phrases_of(concept)[:_LISTED_PHRASES] for concept in held]
        columns = {"concept": held, "size": sizes[held], "phrases": phrases}
        return Table(pl.DataFrame(columns, _CONCEPT_COLUMNS), chart="size")

    def _embed(self, corpus: TermSequences, multilingual: bool) -> tuple[TermSequences, Floats]:
        if self.vectors is not None:
            return file_vectors(corpus, os.fspath(self.vectors))
        resources = Resources(self.n_jobs, self.cache, self.device)
        if encoder := choose_encoder(self.encoder, multilingual, resources):
            return corpus, encoder.encode(corpus.vocabulary, "phrases")
        with serial_blas():
            return corpus, corpus_vectors(corpus, self.random_state % 2**32)


def checked_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that shape a fitted model. Those of the encoder are checked with it."""
    settings: dict[str, Any] = {"language": str(given["language"])}
    for name, choices in _CHOICES.items():
        check_choice(name, given[name], choices)
        settings[name] = choices[choices.index(given[name])]
    for name, (least, *others) in _COUNTS.items():
        value = given[name]
        settings[name] = value if value in others else check_count(name, value, least)
    for allowed, (fits, names) in _RANGES.items():
        for name in names.split():
            value = given[name]
            if isinstance(value, bool) or not isinstance(value, Real) or not fits(float(value)):
                raise InputError(f"{name} must be a number {allowed}, not {value!r}.")
            settings[name] = float(value)
    lengths, file = given["ngram_range"], given["vectors"]
    if not isinstance(lengths, tuple | list) or len(lengths) != 2:
        raise InputError(f"ngram_range must be two lengths, such as (1, 2), not {lengths!r}.")
    shortest = check_count("ngram_range[0]", lengths[0])
    settings["ngram_range"] = [shortest, check_count("ngram_range[1]", lengths[1], shortest)]
    if file is not None and not isinstance(file, str | os.PathLike):
        raise InputError(
            f"vectors must be the path of a word2vec, GloVe or fastText file, not this "
            f"{type(file).__name__}. To compute your own, pass a function as encoder."
        )
    return settings | {"vectors": file and os.fspath(file)}

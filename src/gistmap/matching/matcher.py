"""The default matcher."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gistmap.embedding import Encoder, EncoderIdentity, Resources, choose_encoder, restore_encoder
from gistmap.errors import check_count
from gistmap.feedback import stage, warn
from gistmap.files.store import Saved
from gistmap.matching.base import BaseMatcher, R, Wording, plain_wording
from gistmap.matching.comparison import Comparison
from gistmap.matching.index import Library, WordIndex
from gistmap.matching.query import prepare
from gistmap.matching.scoring import DefaultComparison
from gistmap.matching.shelf import Documents, Shelf, as_documents
from gistmap.matching.verdict import chance_cosine
from gistmap.numerics import (
    Floats,
    Ints,
    blocks,
    map_threads,
    serial_blas,
    steady_product,
    thread_count,
)
from gistmap.results import Table
from gistmap.text.boilerplate import request_of
from gistmap.text.inputs import Texts, as_texts
from gistmap.text.languages import choose_language, detect_language, language_name
from gistmap.text.words import analyzer

# Texts are compared a block at a time, and a block holds several arrays of texts × passages.
_TEXTS_A_BLOCK = 512
_CELLS_A_BLOCK = 2**19


class Best(NamedTuple):
    """Each text's best documents, as arrays of texts × ranks."""

    documents: Ints
    scores: Floats
    relevance: Floats


class Matcher(BaseMatcher):
    """Finds the documents that answer a short text, and says why.

    Parameters
    ----------
    encoder : "auto", "best", "none", a model's name or folder, or a function of the texts.
    language : "auto", or the ISO 639 code of the documents' language.
    random_state : seeds the SVD behind related words and themes.
    n_jobs : the number of threads. None means one a core.
    cache : whether to keep the encoder's vectors on disk, so that fitting again encodes only
        the passages that changed.
    device : "cpu" or "cuda", for the encoder.

    Examples
    --------
    >>> shelf = {"refunds": "Refunds take five days.", "login": "Reset your password by e-mail."}
    >>> Matcher(encoder="none").fit(shelf).predict(["forgot my password"]).tolist()
    ['login']
    """

    _concept_wording: Wording | None = None

    def __init__(
        self,
        *,
        encoder: Any = "auto",
        language: str = "auto",
        random_state: int = 0,
        n_jobs: int | None = None,
        cache: bool = True,
        device: str = "cpu",
    ) -> None:
        self.encoder = encoder
        self.language = language
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.device = device

    def fit(
        self,
        documents: Documents,
        y: object = None,
        ids: Iterable[Any] | None = None,
        texts: Texts | None = None,
    ) -> Self:
        """Index the documents: strings, or a mapping from id to text.

        `texts` are those that will be matched. Only their language is used: if a fair share of
        either side isn't English, `encoder="auto"` takes the multilingual encoder.
        """
        seed = check_count("random_state", self.random_state, 0)
        threads = thread_count(self.n_jobs)
        given = as_documents(documents, ids)
        language = choose_language(self.language, [each.text for each in given], "documents")
        multilingual = language.multilingual or (
            texts is not None and detect_language(as_texts(texts)).multilingual
        )
        encoder = choose_encoder(self.encoder, multilingual, self._resources())
        with stage("Indexing"), serial_blas():
            shelf = Shelf.build(given)
            index = WordIndex.build(shelf, analyzer(language.code), seed, threads)
        self._vectors = _encode(encoder, list(shelf.passages), "passages") if encoder else None
        self._chance = chance_cosine(encoder) if encoder else 0.0
        self._encoder, self._index, self._shelf = encoder, index, shelf
        self.language_, self._concept_wording = language.code, None
        return self

    def match(
        self,
        texts: Texts,
        top: int | Literal["all"] = 5,
        ids: Iterable[Any] | None = None,
        *,
        concepts: bool = False,
    ) -> Table:
        """Each text's `top` best documents, with a verdict, the evidence and the best passage.

        Rows go by text, then by rank. With `top="all"` every pair gets a row, and the first five
        ranks get evidence. `ids` names the texts: by default a Series' index, or 1, 2, 3…
        `concepts` groups the evidence by concept, and changes nothing else.
        """
        check_is_fitted(self)
        return self._ranked(texts, top, ids, self._concepts() if concepts else plain_wording)

    def _concepts(self) -> Wording:
        if self._concept_wording is None:
            # This brings in CGNet, which most runs never need.
            from gistmap.matching.grouping import ConceptWording

            self._concept_wording = ConceptWording(self._library, self._encoder, self.random_state)
        return self._concept_wording

    @property
    def _library(self) -> Library:
        return Library(self._shelf, self._index, analyzer(self.language_))

    def _compare(self, texts: list[str], work: Callable[[int, Comparison], R]) -> list[R]:
        library, requests = self._library, list(map(request_of, texts))
        vectors = _encode(self._encoder, requests, "texts") if self._encoder else None

        def compare(part: slice) -> R:
            queries = prepare(requests[part], self._index, library.analyzer)
            cosines = None
            if vectors is not None and self._vectors is not None:
                cosines = steady_product(vectors[part], self._vectors.T)
                cosines = (cosines - self._chance) / (1 - self._chance)
            return work(part.start, DefaultComparison(library, queries, cosines))

        height = min(max(16, _CELLS_A_BLOCK // len(self._shelf.passages)), _TEXTS_A_BLOCK)
        parts = blocks(len(texts), height)
        with serial_blas():
            return list(map_threads(compare, parts, min(len(parts), thread_count(self.n_jobs))))

    def _best(self, texts: Texts, top: int = 1) -> Best:
        """Each text's `top` documents without their reasons, which are most of `match`'s cost."""

        def best(_: int, compared: Comparison) -> Best:
            chosen = compared.best(top)
            rows = np.indices(chosen.shape)[0]
            relevance = compared.relevance(rows.ravel(), chosen.ravel()).reshape(chosen.shape)
            return Best(chosen, compared.scores[rows, chosen], relevance)

        found = self._each(self._checked(texts), best)
        return Best(*map(np.concatenate, zip(*found, strict=True)))

    def _check_language(self, texts: list[str]) -> None:
        if self._encoder and self._encoder.multilingual:
            return
        found = detect_language(texts[:: 1 + len(texts) // 50])
        if found.multilingual and (self._encoder or found.code != self.language_):
            lack = "the encoder knows one language only" if self._encoder else "there is no encoder"
            which = "aren't English" if found.code == "en" else f"are {language_name(found.code)}"
            warn(
                f"Many texts {which}, and {lack}. To match across languages, index the documents "
                "again with --encoder multilingual; in Python, Matcher(encoder='multilingual')."
            )

    def _resources(self) -> Resources:
        return Resources(self.n_jobs, self.cache, self.device)

    def _saved(self) -> Saved:
        data = {
            "language": self.language_,
            "random_state": int(self.random_state),
            "chance_cosine": self._chance,
            "encoder": self._encoder and self._encoder.identity.pack(),
        }
        vectors = {} if self._vectors is None else {"vectors": self._vectors}
        return Saved("Matcher", data, {**self._shelf.arrays, **self._index.arrays, **vectors})

    @classmethod
    def _restore(cls, saved: Saved, **settings: Any) -> Self:
        data = saved.data
        matcher = cls(language=data["language"], random_state=data["random_state"], **settings)
        matcher._encoder = matcher._vectors = None
        if data["encoder"]:
            identity = EncoderIdentity.unpack(data["encoder"])
            matcher._encoder = restore_encoder(identity, matcher.encoder, matcher._resources())
            matcher._vectors = saved.arrays["vectors"]
        matcher._index, matcher._shelf = WordIndex(saved.arrays), Shelf(saved.arrays)
        matcher.language_, matcher._chance = data["language"], data["chance_cosine"]
        return matcher


def _encode(encoder: Encoder, texts: list[str], what: str) -> Floats:
    """Vectors of the texts. A blank one gets zeros, so that it is close to nothing."""
    stripped = [text.strip() for text in texts]
    vectors = encoder.encode(stripped, what)
    vectors[[not text for text in stripped]] = 0
    return vectors

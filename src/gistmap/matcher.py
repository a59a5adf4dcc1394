"""The default matcher."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from gistmap.options import Settings
from gistmap.papers.cgnet.evidence import concept_evidence
from gistmap.results import Table
from gistmap.retrieval.base import BaseMatcher
from gistmap.retrieval.corpus import Documents, as_documents
from gistmap.retrieval.default import DefaultIndex, build_index
from gistmap.retrieval.index import plain_evidence
from gistmap.text.inputs import Texts, as_texts


@dataclass(eq=False, repr=False, kw_only=True)
class Matcher(BaseMatcher[DefaultIndex]):
    """Finds the documents that answer a short text, and says why.

    Parameters
    ----------
    encoder : "auto", "best", "none", a model's name or folder, or a function of the texts.
    language : "auto", or the ISO 639 code of the documents' language.
    random_state : seeds the SVD behind LSA.
    n_jobs : the number of threads. None means one a core.
    cache : whether to keep the encoder's vectors on disk, so that fitting again encodes only
        the passages that changed.
    device : "cpu" or "cuda", for the encoder.

    Examples
    --------
    >>> corpus = {"refunds": "Refunds take five days.", "login": "Reset your password by e-mail."}
    >>> Matcher(encoder="none").fit(corpus).predict(["forgot my password"]).tolist()
    ['login']
    """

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
        """Index the documents: strings, a mapping from id to text, or a data frame.

        `texts` are those that will be matched. What many of them repeat is ignored from then on.
        If a fair share of either side isn't English, `encoder="auto"` takes the multilingual one.
        """
        rows = None if texts is None else as_texts(texts)
        index = build_index(as_documents(documents, ids), rows, Settings.of(self))
        self.index_ = index if rows is None else index.fit_texts(rows)[0]
        return self

    def match(
        self,
        texts: Texts,
        top: int | Literal["all"] = 5,
        ids: Iterable[Any] | None = None,
        *,
        concepts: bool = False,
        evidence: bool = True,
    ) -> Table:
        """Each text's `top` best documents, with a verdict, the evidence and the best passage.

        Rows go by text, then by rank. With `top="all"` every pair gets a row, and the first five
        ranks get evidence. `ids` names the texts: by default a Series' index, or 1, 2, 3…
        `concepts` groups the evidence by concept, and changes nothing else. Without `evidence`,
        that column, `passage` and `location` are blank, which is several times faster.
        """
        written = concept_evidence(self.index_) if concepts else plain_evidence
        return self._ranked(texts, top, ids, written if evidence else None)

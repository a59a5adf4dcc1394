"""Topic models as scikit-learn estimators: thin shells around a `Fit`.

Importing scikit-learn takes longer than most stages of a fit, so the jobs do without this module.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from gistmap.numerics import Floats, Ints
from gistmap.results import ShownAsTable, Table
from gistmap.settings import Settings
from gistmap.text.cleaning import CleanTexts
from gistmap.text.inputs import Texts, as_collection, as_texts, series_index
from gistmap.topics.coding.agreement import agreement_table
from gistmap.topics.coding.cells import as_cells
from gistmap.topics.coding.fitting import fit_codes
from gistmap.topics.fit.fitting import Corpus, Wanted, fit_topics
from gistmap.topics.fitted import Fit, own_vectors
from gistmap.topics.labelling import label_texts, predict_in_blocks
from gistmap.topics.saving import save_state
from gistmap.topics.tables import row_topics, text_table


class TopicEstimator(ShownAsTable, TransformerMixin, BaseEstimator):
    """What every topic model does once it is fitted. A subclass gives `fit`.

    Attributes
    ----------
    topics_ : Table
        One row a topic, by id: topic, name, size, share, words, examples, theme, mentions, excluded
        and description.
    labels_ : array of shape (n_texts,)
        Each fitted text's topic id, or -1 for one that was set aside. It isn't saved.
    texts_ : Table
        What `label` gives for the fitted texts. It isn't saved.
    agreement_ : Table
        For a model that learned from codes: name, coded, precision, recall, f1 and note, on coded
        rows held out. The first row is for all codes together.
    """

    _fit: Fit | None = None

    @property
    def _learned(self) -> Fit:
        """All that was learned. Other modules use `fit_of` and `with_fit`."""
        if self._fit is None:
            raise NotFittedError(f"This {type(self).__name__} isn't fitted. Call fit(texts) first.")
        return self._fit

    @_learned.setter
    def _learned(self, fit: Fit) -> None:
        # A model may live long, and the vectors serve only the run that made them.
        self._fit = replace(fit, vectors=None)

    @property
    def topics_(self) -> Table:
        return self._learned.topics

    @property
    def labels_(self) -> Ints:
        if self._learned.labelled is None:
            raise AttributeError("labels_ isn't saved with a model. Call predict(texts).")
        return self._learned.row_topics

    @property
    def texts_(self) -> Table:
        if self._learned.labelled is None or self._learned.labelled.is_edited:
            raise AttributeError("A loaded or edited model has no texts_. Call label(texts).")
        return self._learned.texts

    @property
    def changes_(self) -> Table:
        if self._learned.changes is None:
            raise AttributeError("Only a model from gistmap.update has changes_.")
        return self._learned.changes

    @property
    def agreement_(self) -> Table:
        if self._learned.state.lessons is None:
            raise AttributeError("Only a model that learned from codes has agreement_.")
        return agreement_table(self._learned.state)

    def fit(self, texts: Texts, y: Any = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, texts: Texts, y: Any = None, **settings: Any) -> Ints:
        return self.fit(texts, y, **settings).labels_

    def predict(self, texts: Texts, *, vectors: Any = None) -> Ints:
        """Each text's topic id, or -1 for an empty text or a non-answer."""
        state, (clean, given) = self._learned.state, self._read(texts, vectors)
        return row_topics(state, clean, label_texts(state, clean.texts, given, others=False))

    def transform(self, texts: Texts, *, vectors: Any = None) -> Floats:
        """Each text's share of each topic, in the order of `topics_`. Set-aside texts get zeros."""
        state, (clean, given) = self._learned.state, self._read(texts, vectors)
        shares = np.zeros((len(clean.texts) + 1, len(state.topics)), np.float32)
        for part, predicted in predict_in_blocks(state, clean.texts, given):
            shares[part] = predicted.shares
        return shares[np.maximum(clean.of_row, -1)]

    def label(self, texts: Texts, *, vectors: Any = None) -> Table:
        """One row a text: topic, topic_name, confidence, status and other_topics."""
        state, (clean, given) = self._learned.state, self._read(texts, vectors)
        return text_table(state, clean, label_texts(state, clean.texts, given), series_index(texts))

    def save(self, path: str | Path) -> None:
        """Write the model as a folder, for `gistmap.load`. It holds a few example texts."""
        save_state(self._learned.state, path)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array(self.topics_["name"], object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _overview(self) -> Table | None:
        return self._fit.topics if self._fit else None

    def _read(self, texts: Texts, vectors: Any) -> tuple[CleanTexts, Floats | None]:
        clean = self._learned.state.cleaner.clean(as_texts(texts))
        if vectors is None:
            self._learned.state.scorer.check_language(clean.texts)
        return clean, own_vectors(vectors, clean)


class TopicModel(TopicEstimator):
    """Find the topics of short texts.

    Parameters
    ----------
    n_topics : int or "auto"
        How many topics to make, those of the codebook included.
    codebook : list of names, mapping of names to descriptions, table or file, optional
        Your own topics. A table has `name`, and optionally `description` and `examples`. Texts
        that fit none of them form further topics.
    encoder : "auto", "best", "none", hub name, folder, function or object with `encode`
        "auto" takes an English or a multilingual model, "best" a larger and slower English one,
        and "none" no model at all.
    quality : "fast", "draft" or "exact"
        With "fast", a model of 80,000 distinct texts or more gets a student of the encoder, which
        labels the texts that it is sure of. "exact" encodes every text. "draft" encodes about a
        fifth, and both fits and labels with the student.
    language : "auto" or an ISO 639 code
    keep_non_answers : bool
        Treat "n/a" and the like as texts, instead of setting them aside.
    random_state : int
    n_jobs : int, optional
        Threads; every core by default. They change no result.
    cache : bool
        Keep vectors on disk between runs.
    device : "cpu" or "cuda"

    Examples
    --------
    >>> model = TopicModel().fit(tickets)
    >>> model.topics_["name"], model.labels_, model.predict(["My parcel never came"])
    """

    def __init__(
        self,
        n_topics: int | str = "auto",
        *,
        codebook: Any = None,
        encoder: Any = "auto",
        quality: str = "fast",
        language: str = "auto",
        keep_non_answers: bool = False,
        random_state: int = 0,
        n_jobs: int | None = None,
        cache: bool = True,
        device: str = "cpu",
    ) -> None:
        self.n_topics = n_topics
        self.codebook = codebook
        self.encoder = encoder
        self.quality = quality
        self.language = language
        self.keep_non_answers = keep_non_answers
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.device = device

    def fit(
        self,
        texts: Texts,
        y: Any = None,
        *,
        vectors: Any = None,
        codes: Iterable[Any] | None = None,
    ) -> Self:
        """Find the topics. `vectors`, one row a text, replace the encoder's; `y` is ignored.

        With `codes`, the topics are people's codes, learned from the texts that have some. Give
        each text a list of names, one string with `|` or `;` between them, or None to have it
        coded. No further topics are found, unless `n_topics` asks for more.
        """
        wanted, rows = Wanted.checked(self.n_topics, self.codebook), as_collection(texts)
        settings = Settings.of(self)
        cells = None if codes is None else as_cells(codes, len(rows))
        corpus = Corpus.read(
            rows, self.language, keep_non_answers=self.keep_non_answers, index=series_index(texts)
        )
        if cells is None:
            corpus = replace(corpus, vectors=own_vectors(vectors, corpus.clean))
            self._learned = fit_topics(corpus, wanted, settings)
        else:
            self._learned = fit_codes(rows, corpus, cells, wanted, settings, vectors)
        return self

    def fit_transform(
        self,
        texts: Texts,
        y: Any = None,
        *,
        vectors: Any = None,
        codes: Iterable[Any] | None = None,
    ) -> Floats:
        rows = as_collection(texts) if series_index(texts) is None else texts
        return self.fit(rows, vectors=vectors, codes=codes).transform(rows, vectors=vectors)

"""Topic models as scikit-learn estimators, and the functions that revise one: all thin shells.

Importing scikit-learn takes longer than most stages of a fit, so the jobs do without this module.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from gistmap.chat import TIMEOUT, Chat
from gistmap.feedback import InputError
from gistmap.io.store import write_saved
from gistmap.numerics import Floats, Ints, thread_count
from gistmap.options import Settings
from gistmap.results import Table, TextEstimator
from gistmap.rows import as_cells
from gistmap.survey.tables import change_table
from gistmap.text.cleaning import CleanTexts
from gistmap.text.inputs import Texts, as_collection, as_texts, series_index
from gistmap.text.masking import Masker
from gistmap.topics.coding.review import agreement_table
from gistmap.topics.coding.teaching import fit_codes, read_names
from gistmap.topics.fit.fitting import Corpus, Wanted, codebook_topics, fit_topics
from gistmap.topics.labelling import Fit, label_texts, own_vectors, predict_in_blocks
from gistmap.topics.naming.describing import with_llm_names
from gistmap.topics.revise.editing import Edits, apply_edits, with_former_names
from gistmap.topics.revise.replay import teach_more
from gistmap.topics.revise.updating import update_topics
from gistmap.topics.saving import pack_state
from gistmap.topics.state import State, topic_table

Model = TypeVar("Model", bound="TopicEstimator")


class TopicEstimator(TextEstimator, TransformerMixin, BaseEstimator):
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

    _state: State | None = None
    _fit: Fit | None = None
    _texts: Table | None = None
    _changes: Table | None = None

    @property
    def state_(self) -> State:
        """All that was learned. What it holds is no part of the public interface."""
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} isn't fitted. Call fit(texts) first.")
        return self._state

    @property
    def topics_(self) -> Table:
        return Table(topic_table(self.state_), chart="size")

    @property
    def labels_(self) -> Ints:
        if self.state_ and self._fit is None:
            raise AttributeError("labels_ isn't saved with a model. Call predict(texts).")
        return self._fit.row_topics  # type: ignore[union-attr]

    @property
    def texts_(self) -> Table:
        if self.state_ and self._texts is None:
            raise AttributeError("A loaded or edited model has no texts_. Call label(texts).")
        return self._texts  # type: ignore[return-value]

    @property
    def changes_(self) -> Table:
        if self._changes is None:
            raise AttributeError("Only a model from gistmap.update has changes_.")
        return self._changes

    @property
    def agreement_(self) -> Table:
        if self.state_.lessons is None:
            raise AttributeError("Only a model that learned from codes has agreement_.")
        return agreement_table(self.state_)

    def fit(self, texts: Texts, y: Any = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, texts: Texts, y: Any = None, **settings: Any) -> Ints:
        return self.fit(texts, y, **settings).labels_

    def fit_transform(self, texts: Texts, y: Any = None, **settings: Any) -> Floats:
        rows = as_collection(texts) if series_index(texts) is None else texts
        return self.fit(rows, **settings).transform(rows, vectors=settings.get("vectors"))

    def predict(self, texts: Texts, *, vectors: Any = None) -> Ints:
        """Each text's topic id, or -1 for an empty text or a non-answer."""
        state, (clean, given) = self.state_, self._read(texts, vectors)
        return Fit(state, clean, label_texts(state, clean.texts, given, others=False)).row_topics

    def transform(self, texts: Texts, *, vectors: Any = None) -> Floats:
        """Each text's share of each topic, in the order of `topics_`. Set-aside texts get zeros."""
        state, (clean, given) = self.state_, self._read(texts, vectors)
        shares = np.zeros((len(clean.texts) + 1, len(state.topics)), np.float32)
        for part, _, found in predict_in_blocks(state, clean.texts, given):
            shares[part] = found
        return shares[np.maximum(clean.of_row, -1)]

    def label(self, texts: Texts, *, vectors: Any = None) -> Table:
        """One row a text: topic, topic_name, confidence, status and other_topics."""
        clean, given = self._read(texts, vectors)
        fit = Fit.of(self.state_, clean, vectors=given)
        return Table(fit.texts, index=series_index(texts))

    def save(self, path: str | Path) -> None:
        """Write the model as a folder, for `gistmap.load`. It holds a few example texts."""
        write_saved(path, pack_state(self.state_))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array(self.topics_["name"], object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _overview(self) -> Table | None:
        return self.topics_ if self._state else None

    def _keep(self, learned: Fit | State, index: Any = None) -> Self:
        """`index` is that of the pandas Series whose texts were labelled."""
        self._state = learned.state if isinstance(learned, Fit) else learned
        self._fit = self._texts = self._changes = None
        if isinstance(learned, Fit):
            # A model may live long, and the vectors serve only the run that made them.
            self._fit = replace(learned, vectors=None)
            self._texts = Table(learned.texts, index=index)
        return self

    def _read(self, texts: Texts, vectors: Any) -> tuple[CleanTexts, Floats | None]:
        clean = self.state_.cleaner.clean(as_texts(texts))
        if vectors is None:
            self.state_.scorer.check_language(clean.texts)
        return clean, own_vectors(vectors, clean)


@dataclass(eq=False, repr=False)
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
    mask : bool
        Keep personal details, such as e-mail addresses, out of names, examples and the saved model.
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

    n_topics: int | str = "auto"
    _: KW_ONLY
    codebook: Any = None
    encoder: Any = "auto"
    quality: str = "fast"
    language: str = "auto"
    keep_non_answers: bool = False
    mask: bool = True
    random_state: int = 0
    n_jobs: int | None = None
    cache: bool = True
    device: str = "cpu"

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
        cells = None if codes is None else as_cells(codes, "codes", len(rows))
        masker = Masker() if self.mask else None
        corpus = Corpus.read(rows, self.language, self.keep_non_answers, masker)
        if cells is None:
            corpus = replace(corpus, vectors=own_vectors(vectors, corpus.clean))
            return self._keep(fit_topics(corpus, wanted, settings), series_index(texts))
        names = read_names(codebook_topics(wanted.codebook), {"codes": cells})
        fit = fit_codes(rows, corpus, names, wanted, settings, row_vectors=vectors)
        return self._keep(fit, series_index(texts))


def edit(
    model: Model,
    *,
    rename: Mapping[int, str] | None = None,
    merge: Iterable[Sequence[int]] = (),
    split: Mapping[int, int] | Iterable[int] = (),
    drop: Iterable[int] = (),
    move: Mapping[str, int] | None = None,
    themes: Mapping[int, str] | None = None,
    n_topics: int | None = None,
    exclude: Iterable[int] = (),
    include: Iterable[int] = (),
) -> Model:
    """A new model with these edits. Nothing is refitted, and `model` doesn't change.

    The new model has `labels_` if `model` does. For confidences, call its `label`.

    Every id means a topic of `model`, and the edits apply in this order:

    move : {text: id}. That text, and any copy of it, gets the topic from now on.
    rename : {id: name}. Topics that end up with one name are merged.
    themes : {id: the name of its theme}.
    exclude, include : ids. An excluded topic keeps its texts, but they count toward no share.
    split : ids, or {id: number of parts}. The largest part keeps the id.
    merge : lists of ids. The first of each list keeps its id, and its name unless a person named
        only another of them.
    drop : ids. Their texts go to the nearest topic, as `unsure`.
    n_topics : recut the tree into this many topics. Those that stay whole keep id and name.
    """
    edits = Edits(rename, merge, split, drop, move, themes, exclude, include, n_topics)
    edited = _revised(model, apply_edits(state_of(model), edits))
    edited._fit = model._fit and model._fit.edited(edited.state_)
    return edited


def teach(model: Model, texts: Texts, codes: Iterable[Any], *, reviewed: bool = False) -> Model:
    """A new model that has learned these texts' codes. `model` doesn't change.

    A text's codes are topics' names: a list, or one string with `|` or `;` between them. A name
    that no topic has adds one, and a text with no codes is skipped. Earlier lessons are kept, but
    for those on the same texts. `reviewed` says that the texts came from review, and so are hard
    ones, which `agreement_` then notes.
    """
    state, rows = state_of(model), as_texts(texts)
    names = read_names(state.topics, {"codes": as_cells(codes, "codes", len(rows))})
    return _revised(model, teach_more(state, rows, names, None, reviewed))


def update(model: Model, texts: Texts, *, vectors: Any = None) -> Model:
    """A new model that also has the new texts' new themes. `model` doesn't change.

    Old topics keep their ids and names. The result's `labels_` and `texts_` are the new texts',
    its sizes count old and new, and its `changes_` says which topics are new, grew and shrank.
    """
    old = state_of(model)
    fit = update_topics(old, as_texts(texts), thread_count(model.n_jobs), vectors)
    updated = copy.copy(model)._keep(fit, series_index(texts))
    updated._changes = change_table(old, fit)
    return updated


def name_topics(
    model: Model,
    address: str,
    llm: str,
    *,
    api_key: str | None = None,
    timeout: float = TIMEOUT,
    question: str = "",
) -> Model:
    """A new model whose topics are named and described by the language model `llm`, at `address`.

    `question` is what the texts answer, if they come from a survey. Only that, and each topic's
    name, words and eight shortened examples are sent, after a warning that says so. A name that a
    person chose stays, and so does the built-in name when a call fails. The key defaults to the
    environment variable GISTMAP_API_KEY.
    """
    state = state_of(model)
    named = with_llm_names(state, Chat(address, llm, api_key, timeout), question)
    named = with_former_names(state, named)
    revised = _revised(model, replace(model._fit, state=named) if model._fit else named)
    # An edited model has labels, but no confidences.
    revised._texts = None if model._texts is None else revised._texts
    return revised


def state_of(model: object) -> State:
    if not isinstance(model, TopicEstimator):
        raise InputError(
            f"model must be a fitted topic model, not this {type(model).__name__}. "
            "Open a saved one with gistmap.load(path)."
        )
    return model.state_


def _revised(model: Model, learned: Fit | State) -> Model:
    return copy.copy(model)._keep(learned)

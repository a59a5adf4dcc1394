"""`find_topics` and its result."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from gistmap.chat import Chat
from gistmap.errors import InputError
from gistmap.files import TextFile
from gistmap.jobs.breakdowns import Breakdowns, Comparing
from gistmap.jobs.result import Result
from gistmap.jobs.rows import Column, Rows
from gistmap.loading import topic_estimator
from gistmap.numerics import Floats
from gistmap.report import Findings
from gistmap.results import Table
from gistmap.settings import Settings
from gistmap.text.inputs import Texts
from gistmap.topics.fit.fitting import Corpus, Wanted, fit_topics
from gistmap.topics.fitted import Fit, fit_of
from gistmap.topics.labelling import topic_table
from gistmap.topics.naming.llm import with_llm_names
from gistmap.topics.revise.edit_file import read_edits
from gistmap.topics.revise.editing import Edits, apply_edits
from gistmap.topics.revise.updating import update_state
from gistmap.topics.state import State

if TYPE_CHECKING:
    from gistmap.topics.estimator import TopicEstimator


@dataclass(frozen=True, repr=False, kw_only=True)
class Topics(Result):
    """What `find_topics` found.

    topics : the columns of `topics_`, with these texts' sizes.
    texts : the columns of `label`, with one row a text.
    trends, groups, changes : given by `time`, `by` and `update`, and otherwise None.
    model : the topic model.
    """

    topics: Table
    texts: Table
    trends: Table | None = None
    groups: Table | None = None
    changes: Table | None = None
    _run: "TopicRun"

    @property
    def model(self) -> "TopicEstimator":
        return self._run.model

    def _main(self) -> Table:
        return self.topics

    def _tables(self) -> dict[str, pl.DataFrame]:
        texts = self._run.rows.beside(self.texts.to_polars())
        others = {"changes": self.changes, "trends": self.trends, "groups": self.groups}
        others_given = {name: each.to_polars() for name, each in others.items() if each is not None}
        return {"topics": self.topics.to_polars(), "texts": texts, **others_given}

    def _model(self) -> State:
        return self._run.fit.state


@dataclass(frozen=True)
class TopicRun:
    """The rows with their topics. `given` is the caller's estimator, if there was one."""

    rows: Rows
    fit: Fit
    breakdowns: Breakdowns
    settings: Settings
    given: "TopicEstimator | Fit | None"

    @cached_property
    def model(self) -> "TopicEstimator":
        if self.given is None or isinstance(self.given, Fit):
            return topic_estimator(self.fit, self.settings)
        is_same = self.given.fit_.state is self.fit.state
        return self.given if is_same else self.given.with_fit(self.fit)

    @cached_property
    def findings(self) -> Findings:
        topics = topic_table(self.fit.state, self.fit.row_topics).to_polars()
        shares = self.breakdowns.tables(self.fit.row_topics, topics)
        return Findings(
            kind="topics",
            source=self.rows.name,
            texts=self.rows.texts,
            ids=self.rows.own_ids,
            language=self.fit.state.language,
            seed=self.settings.seed,
            labels=self.fit.texts.to_polars(),
            topics=topics,
            vectors=partial(_map_vectors, self.fit),
            trends=shares.get("trends"),
            groups=shares.get("groups"),
            group_name=self.breakdowns.group_name,
            changes=None if self.fit.changes is None else self.fit.changes.to_polars(),
        )

    def result(self) -> Topics:
        found = self.findings
        assert found.topics is not None
        return Topics(
            topics=Table(found.topics, chart="size"),
            texts=self.fit.texts,
            trends=None if found.trends is None else Table(found.trends, chart="share"),
            groups=None if found.groups is None else Table(found.groups, chart="share"),
            changes=self.fit.changes,
            _run=self,
            _findings=found,
        )


def find_topics(
    texts: Texts | TextFile,
    *,
    n_topics: int | str = "auto",
    codebook: object = None,
    keep_non_answers: bool = False,
    model: "TopicEstimator | Fit | None" = None,
    edits: str | Path | None = None,
    update: bool = False,
    pair_by: Column | None = None,
    llm_url: str | None = None,
    llm_model: str | None = None,
    encoder: object = "auto",
    language: str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
    **comparing: Unpack[Comparing],
) -> Topics:
    """Give each text its topic, as the commands `topics`, `edit --texts` and `update` do.

    Parameters
    ----------
    texts : what `read_texts` returns, or a list or column of strings.
    model : a fitted model to use, or an unfitted `TSCTM` to fit. It doesn't change.
    edits : a file of edits to `model`. With a `model`, `n_topics` recuts its tree.
    update : add the texts' new themes to `model`.
    pair_by : for an unfitted `TSCTM`, its `metadata`.
    time, by : dates and groups to compare the topics by, each a column's name or its values.
        `period` and `date_order` are as in `shares_over_time`.
    llm_url, llm_model : have a language model name the topics, as in `name_topics`.

    The other settings are `TopicModel`'s.
    """
    settings = Settings(encoder, language, random_state, n_jobs, cache, device)
    rows = Rows.of(texts)
    chat = Chat.if_asked(llm_url, llm_model)
    breakdowns = Breakdowns.read(rows, **comparing)
    if model is None:
        if edits or update or pair_by is not None:
            raise InputError("edits, update and pair_by need a `model`. Leave them out.")
        wanted = Wanted.checked(n_topics, codebook)
        corpus = Corpus.read(rows.texts, language, keep_non_answers=keep_non_answers)
        fit = fit_topics(replace(corpus, index=rows.index), wanted, settings)
    else:
        if codebook is not None or keep_non_answers:
            raise InputError("`model` fixes codebook and keep_non_answers. Leave them out.")
        model = _fitted(model, rows, pair_by)
        fit = edited(fit_of(model), edits, n_topics)
        if update:
            fit = update_state(fit.state, rows.texts, settings.threads, index=rows.index)
        else:
            fit = fit.labelling(fit.state.cleaner.clean(rows.texts), rows.index)
    return TopicRun(rows, with_llm_names(fit, chat), breakdowns, settings, model).result()


def edited(fit: Fit, edits: str | Path | None, n_topics: int | str) -> Fit:
    if not edits and n_topics == "auto":
        return fit
    changes = read_edits(edits, fit.state.ids.tolist()) if edits else Edits()
    return apply_edits(fit, changes, Wanted.checked(n_topics, None).count)


def _fitted(
    model: "TopicEstimator | Fit", rows: Rows, pair_by: Column | None
) -> "TopicEstimator | Fit":
    if isinstance(model, Fit):
        return model
    from sklearn.base import clone

    from gistmap.topics.tsctm import TSCTM

    if isinstance(model, TSCTM) and not model.__sklearn_is_fitted__():
        metadata = None if pair_by is None else rows.column(pair_by, "pair_by")
        return clone(model).fit(rows.texts, metadata=metadata)
    if pair_by is not None:
        raise InputError("pair_by is for an unfitted TSCTM. Leave it out.")
    return model


def _map_vectors(fit: Fit, rows: list[int]) -> Floats:
    """The map shows no row that was set aside."""
    assert fit.labelled is not None
    clean = fit.labelled.clean
    positions, of_row = np.unique(clean.of_row[rows], return_inverse=True)
    raw = fit.vectors[positions] if fit.vectors else None
    return fit.state.scorer.vectors([clean.texts[each] for each in positions], raw)[of_row]

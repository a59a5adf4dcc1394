"""`find_topics` and its result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from gistmap.chat import Chat
from gistmap.encoders import is_none
from gistmap.errors import InputError
from gistmap.feedback import warn
from gistmap.io import TextFile
from gistmap.loading import topic_estimator
from gistmap.numerics import Floats
from gistmap.pipeline.breakdowns import Breakdowns, Comparing
from gistmap.pipeline.result import Result
from gistmap.pipeline.rows import Column, Rows
from gistmap.pipeline.teach import REVIEW_COLUMNS, cells_of
from gistmap.report import Findings
from gistmap.results import Table
from gistmap.settings import Settings
from gistmap.survey.impact import impact_table
from gistmap.survey.quotes import tone_names, tone_table
from gistmap.survey.repeats import repeated_table
from gistmap.survey.tone import Tone, find_tone, rating_direction
from gistmap.text.inputs import Texts
from gistmap.topics.coding.agreement import agreement_table, errs_low
from gistmap.topics.coding.cells import as_cells
from gistmap.topics.coding.fitting import fit_codes
from gistmap.topics.coding.review import rows_to_review
from gistmap.topics.coding.teaching import described_afresh
from gistmap.topics.fit.fitting import Corpus, Wanted, fit_topics
from gistmap.topics.fitted import Fit, fit_of, with_fit
from gistmap.topics.naming.llm import with_llm_names
from gistmap.topics.revise.edit_file import read_edits
from gistmap.topics.revise.editing import Edits, apply_edits
from gistmap.topics.revise.updating import update_state
from gistmap.topics.state import State
from gistmap.topics.student import StudentScorer
from gistmap.topics.tables import topic_table

if TYPE_CHECKING:
    from gistmap.topics.estimator import TopicEstimator


@dataclass(frozen=True, repr=False, kw_only=True)
class Topics(Result):
    """What `find_topics` found.

    topics : the columns of `topics_`, with these texts' sizes, then repeated_text and
        repeated_share. `score` adds mean_score and impact with their intervals, and effect. `tone`
        adds negative and positive (shares), and praise and complaints (quotes).
    texts : the columns of `label`, with one row a text. `tone` adds tone.
    codes : text_id and a 0/1 column a topic, if there are codes, a codebook or a score.
    agreement : the model's `agreement_`, if it learned from codes.
    review : text_id, text and codes, for the rows most worth a check. Correct it, and `teach`.
        A `model` that was given has none, unless it learned from codes.
    high_is_good : whether praise goes with a high `score`. None if the texts don't tell.
    trends, groups, changes : given by `time`, `by` and `update`, and otherwise None.
    model : the topic model.
    """

    topics: Table
    texts: Table
    trends: Table | None = None
    groups: Table | None = None
    changes: Table | None = None
    codes: Table | None = None
    agreement: Table | None = None
    review: Table | None = None
    _run: "TopicRun"

    @property
    def model(self) -> "TopicEstimator":
        return self._run.model

    @property
    def high_is_good(self) -> bool | None:
        return self._findings.high_is_good

    def _main(self) -> Table:
        return self.topics

    def _tables(self) -> dict[str, pl.DataFrame]:
        texts = self._run.rows.beside(self.texts.to_polars())
        names = ("changes", "trends", "groups", "codes", "agreement", "review")
        others = {name: getattr(self, name) for name in names}
        others_given = {name: each.to_polars() for name, each in others.items() if each is not None}
        return {"topics": self.topics.to_polars(), "texts": texts, **others_given}

    def _model(self) -> State:
        return self._run.fit.state


@dataclass(frozen=True)
class TopicRun:
    """The rows with their topics. `given` is the caller's estimator, if there was one.

    A model that learned from codes, or a rating, gets the table of codes even without `codes`.
    """

    rows: Rows
    fit: Fit
    breakdowns: Breakdowns
    settings: Settings
    given: "TopicEstimator | Fit | None"
    codes: bool = False
    review: bool = False

    @cached_property
    def model(self) -> "TopicEstimator":
        if self.given is None or isinstance(self.given, Fit):
            return topic_estimator(self.fit, self.settings)
        is_same = fit_of(self.given).state is self.fit.state
        return self.given if is_same else with_fit(self.given, self.fit)

    @cached_property
    def findings(self) -> Findings:
        fit, state, breakdowns = self.fit, self.fit.state, self.breakdowns
        assert fit.labelled is not None
        shares, ratings = breakdowns.tables(fit), breakdowns.ratings
        labels, tone, high_is_good = self._labels, self._tone, None
        if tone:
            high_is_good = tone.high_is_good
        elif ratings is not None:
            high_is_good = rating_direction(fit, ratings, self.settings.seed)
        is_coded = np.isin(np.arange(len(labels)), list(fit.labelled.given))
        no_encoder = ["--encoder", "none"] * is_none(self.settings.encoder)
        return Findings(
            kind="topics",
            source=self.rows.name,
            texts=self.rows.texts,
            ids=self.rows.own_ids,
            language=state.language,
            seed=self.settings.seed,
            labels=labels,
            topics=self._topics(),
            vectors=partial(_map_vectors, fit),
            trends=shares.get("trends"),
            groups=shares.get("groups"),
            changes=None if fit.changes is None else fit.changes.to_polars(),
            options=[*self.rows.flags, *breakdowns.options, *no_encoder],
            agreement=agreement_table(state).to_polars() if state.lessons else None,
            agreement_errs_low=errs_low(state),
            review=self._to_review() if self.review else None,
            coded=is_coded.tolist() if state.lessons else None,
            counts_mentions=state.lessons is not None,
            shows_themes=not state.lessons
            or any(t.own_theme or not t.own_name for t in state.topics),
            score_name=breakdowns.rating_name,
            scores=None if ratings is None else ratings.tolist(),
            high_is_good=high_is_good,
            trends_within=list(breakdowns.groups) if "trends" in shares else (),
        )

    def result(self) -> Topics:
        found = self.findings
        assert found.topics is not None
        has_codes = self.codes or self.fit.state.lessons or found.scores
        return Topics(
            topics=Table(found.topics, chart="size"),
            texts=Table(self._labels, index=self.rows.index),
            trends=None if found.trends is None else Table(found.trends, chart="share"),
            groups=None if found.groups is None else Table(found.groups, chart="share"),
            changes=self.fit.changes,
            codes=Table(self._codes(), index=self.rows.index) if has_codes else None,
            agreement=None if found.agreement is None else Table(found.agreement, chart="f1"),
            review=None if found.review is None else Table(self._review(found.review)),
            _run=self,
            _findings=found,
        )

    @cached_property
    def _tone(self) -> Tone | None:
        ratings = self.breakdowns.ratings
        return find_tone(self.fit, ratings, self.settings) if self.breakdowns.tone else None

    @cached_property
    def _labels(self) -> pl.DataFrame:
        labels = self.fit.texts.to_polars()
        return labels.with_columns(tone_names(self._tone.strengths)) if self._tone else labels

    @cached_property
    def _ids(self) -> pl.Series:
        # They only help a person to find a row, so they may repeat.
        ids = self.rows.own_ids or map(str, range(1, len(self.rows.texts) + 1))
        return pl.Series("text_id", list(ids), pl.String)

    def _topics(self) -> pl.DataFrame:
        fit, ratings = self.fit, self.breakdowns.ratings
        topics = topic_table(fit.state, fit.row_topics, fit.row_mentions.sum(axis=0)).to_polars()
        if ratings is not None:
            topics = topics.hstack(impact_table(fit.row_mentions, ratings))
        if self._tone:
            topics = topics.hstack(tone_table(fit, self._tone.strengths))
        return topics.hstack(repeated_table(fit))

    def _codes(self) -> pl.DataFrame:
        marks = self.fit.row_mentions.astype(np.int8).T.toarray()
        names = [topic.name for topic in self.fit.state.topics]
        names = [f"{name} (topic)" if name == self._ids.name else name for name in names]
        return pl.DataFrame([self._ids, *map(pl.Series, names, marks)])

    def _to_review(self) -> pl.DataFrame:
        has_frame = self.codes or self.fit.state.lessons is not None
        chosen = rows_to_review(self.fit, self.rows.texts, has_frame)
        schema = {"position": pl.Int64(), "topics": pl.List(pl.Int64)}
        return pl.DataFrame(list(chosen.items()), schema, orient="row")

    def _review(self, chosen: pl.DataFrame) -> pl.DataFrame:
        names = {topic.id: topic.name for topic in self.fit.state.topics}
        cells = [
            (self._ids[row], self.rows.texts[row], "|".join(names[each] for each in topics))
            for row, topics in chosen.iter_rows()
        ]
        return pl.DataFrame(cells, dict.fromkeys(REVIEW_COLUMNS, pl.String), orient="row")


def find_topics(
    texts: Texts | TextFile,
    *,
    n_topics: int | str = "auto",
    codebook: object = None,
    coded: str | Iterable[Any] | None = None,
    keep_non_answers: bool = False,
    model: "TopicEstimator | Fit | None" = None,
    edits: str | Path | None = None,
    update: bool = False,
    pair_by: Column | None = None,
    llm_url: str | None = None,
    llm_model: str | None = None,
    encoder: object = "auto",
    quality: str = "fast",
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
    coded : the codes that people gave to some rows, to learn from: a column's name, or the
        `codes` of `TopicModel.fit`.
    model : a fitted model to use, or an unfitted `TSCTM` to fit. It doesn't change, and keeps its
        own encoder and language.
    edits : a file of edits to `model`. With a `model`, `n_topics` recuts its tree.
    update : add the texts' new themes to `model`.
    pair_by : for an unfitted `TSCTM`, its `metadata`.
    time, by : dates and groups to compare the topics by, each a column's name or its values.
        `period` and `date_order` are as in `shares_over_time`. For several kinds of group, `by` is
        a list of columns' names, or a dict of names to values. Trends are tested within them.
    score : a rating for each text, as a column's name or its values.
    tone : tell praise from complaint, learning from `score` if there is one.
    llm_url, llm_model : have a language model name the topics, as in `name_topics`.
    quality : as in `TopicModel`. With a `model`, "exact" leaves out its student.

    The other settings are `TopicModel`'s.
    """
    settings = Settings(encoder, language, random_state, n_jobs, cache, device, quality)
    rows = Rows.of(texts)
    chat = Chat.if_asked(llm_url, llm_model)
    breakdowns = Breakdowns.read(rows, **comparing)
    if model is None:
        if edits or update or pair_by is not None:
            raise InputError("edits, update and pair_by need a `model`. Leave them out.")
        wanted = Wanted.checked(n_topics, codebook)
        cells = None if coded is None else _cells(rows, coded)
        corpus = Corpus.read(rows.texts, language, keep_non_answers=keep_non_answers)
        corpus = replace(corpus, index=rows.index)
        if cells is None:
            fit = fit_topics(corpus, wanted, settings)
        else:
            fit = fit_codes(rows.texts, corpus, cells, wanted, settings)
    else:
        if codebook is not None or keep_non_answers:
            raise InputError("`model` fixes codebook and keep_non_answers. Leave them out.")
        if coded is not None:
            raise InputError("--coded fits a new model. To add lessons to one, use teach.")
        settings.warn_if_fixed_by(model)
        model = _fitted(model, rows, pair_by)
        fit = fit_of(model)
        if quality == "draft":
            warn("--quality draft has no effect on a given model.")
        if quality == "exact" and isinstance(fit.state.scorer, StudentScorer):
            fit = Fit(replace(fit.state, scorer=fit.state.scorer.plain()))
        fit = edited(fit, edits, n_topics)
        if update:
            fit = update_state(fit.state, rows.texts, settings.threads, index=rows.index)
        else:
            fit = fit.labelling(fit.state.cleaner.clean(rows.texts), rows.index)
            fit = described_afresh(fit.with_coded_rows())
    fit = with_llm_names(fit, chat, rows.question)
    review = model is None or (fit.state.lessons is not None and not update)
    return TopicRun(rows, fit, breakdowns, settings, model, codebook is not None, review).result()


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

    from gistmap.papers.tsctm import TSCTM

    if isinstance(model, TSCTM) and not model.__sklearn_is_fitted__():
        metadata = None if pair_by is None else rows.column(pair_by, "pair_by")
        return clone(model).fit(rows.texts, metadata=metadata)
    if pair_by is not None:
        raise InputError("pair_by is for an unfitted TSCTM. Leave it out.")
    return model


def _cells(rows: Rows, coded: str | Iterable[Any]) -> list[str]:
    if not isinstance(coded, str):
        return as_cells(coded, len(rows.texts))
    if rows.file is None:
        return rows.column(coded, "coded")
    return cells_of(rows.file, coded, rows.file.text_columns)


def _map_vectors(fit: Fit, rows: list[int]) -> Floats:
    """The map shows no row that was set aside."""
    assert fit.labelled is not None
    positions, of_row = np.unique(fit.labelled.clean.of_row[rows], return_inverse=True)
    return fit.unit_vectors(positions)[of_row]

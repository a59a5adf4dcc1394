"""`find_topics` and `find_gaps`: a project's first run, held in memory until it is written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from gistmap.chat import Chat
from gistmap.estimators import TopicEstimator, state_of
from gistmap.feedback import InputError
from gistmap.io import TextFile
from gistmap.io.source import as_path
from gistmap.options import Options
from gistmap.papers.tsctm import TSCTM
from gistmap.pipeline.matches import Shelved
from gistmap.pipeline.output import TopicTables, stacked_tables
from gistmap.project.analysis import with_draws
from gistmap.project.project import Project, earlier_work
from gistmap.project.running import Request, analysed, revised
from gistmap.results import Table
from gistmap.rows import Column, Rows
from gistmap.survey.comparing import Comparing
from gistmap.text.inputs import Texts
from gistmap.topics.fit.codebook import read_codebook
from gistmap.topics.state import State


class Topics(TopicTables):
    """What `find_topics` found.

    topics : the columns of `topics_`, with these texts' sizes and the shares' intervals.
    texts : the columns of `label`, with one row a text. `tone` adds tone.
    codes : text_id and a 0/1 column a topic, if there are codes, a codebook or a score.
    mentions, nets : each text's codes, with their tone and quote; each theme's share.
    agreement : the model's `agreement_`, if it learned from codes.
    review : text_id, text and codes, for the rows most worth a check. Correct it, and `teach`.
    trends, groups, changes : given by `time`, `by` and `update`, and otherwise None.
    model : the topic model.
    """

    def __init__(self, request: Request, since: str | Path | None = None) -> None:
        options = request.options
        chat = Chat.if_asked(options.llm_url, options.llm_model)
        self._request, self._since = request, since
        earlier, log, request = earlier_work(request, as_path(since) if since else None, True)
        self._analysis, self._made = analysed(request, earlier, log)
        self._findings = self._analysis.findings(log + self._made)
        if chat:
            for decisions in self._analysis.ask(chat, options, log + self._made):
                self._made += with_draws(decisions, self._analysis.memory)
            self._findings = self._analysis.findings(log + self._made)

    @property
    def options(self) -> Options:
        return self._request.options

    @cached_property
    def texts(self) -> Table:
        findings = [replace(each, tables={"": each.labels}) for each in self._findings]  # type: ignore[dict-item]
        index = self._analysis.rows.index if len(findings) == 1 else None
        return Table(stacked_tables(findings)[""], index=index)

    def write(
        self, folder: str | Path, format: str = "csv", report: bool = True, slides: bool = False
    ) -> None:
        """Write the command's folder, whole or not at all. A project that is there is continued.

        `format` is "csv", "xlsx", "parquet" or "jsonl". `gistmap.open_project` opens the folder.
        """
        options = replace(self.options, format=format, report=report, slides=slides)
        self._analysis.options = options
        done = self._analysis, self._made
        Project.start(folder, self._request._replace(options=options), since=self._since, done=done)


class Gaps(Topics):
    """What `find_gaps` found: the fields of `Topics`, and these.

    gaps : what to write, in rank order.
    topics : also has coverage, verdict, unanswered, doc_id and missing.
    texts : also has coverage, doc_id, gap, passage, kind and checked.
    review : the texts most worth a check against the documents.
    documents : doc_id, title, and how many texts each answers.
    """


def find_topics(
    texts: Texts | TextFile,
    *,
    n_topics: int | str = "auto",
    codebook: object = None,
    coded: str | Iterable[Any] | None = None,
    question: str | Sequence[str] = (),
    keep_non_answers: bool = False,
    model: TopicEstimator | None = None,
    edits: str | Path | None = None,
    update: bool = False,
    pair_by: Column | None = None,
    tone: bool = False,
    llm_url: str | None = None,
    llm_model: str | None = None,
    llm_check: bool = False,
    llm_budget: int = Options.llm_budget,
    mask: bool = True,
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
    coded : the codes that people gave to some rows, to learn from: a column's name, a list of
        those, or the `codes` of `TopicModel.fit`.
    question : the columns of a survey's open questions, which are each coded apart.
    model : a fitted model to use, or an unfitted `TSCTM` to fit. It doesn't change, and keeps its
        own encoder and language.
    edits : a file of edits to `model`. With a `model`, `n_topics` recuts its tree.
    update : add the texts' new subjects to `model`.
    pair_by : for an unfitted `TSCTM`, its `metadata`.
    time, by : dates and groups to compare the topics by, each a column's name or its values.
        `period` and `date_order` are as in `shares_over_time`. For several kinds of group, `by` is
        a list of columns' names, or a dict of names to values. Trends are tested within them.
    score, weight : a rating and a survey weight for each text, likewise.
    scale, nps : the rating's range from worst to best, as "1-5"; whether it is a 0-10 NPS question.
    tone : tell praise from complaint, learning from `score` if there is one.
    llm_url, llm_model : have a language model name the topics, as in `name_topics`. With
        `llm_check` it also codes up to `llm_budget` rows of the review.
    quality : as in `TopicModel`. With a `model`, "exact" leaves out its student.

    The other settings are `TopicModel`'s.
    """
    return Topics(_request(**locals()))


def find_gaps(
    texts: Texts | TextFile,
    documents: Shelved,
    *,
    model: TopicEstimator | None = None,
    n_topics: int | str = "auto",
    codebook: object = None,
    keep_non_answers: bool = False,
    since: str | Path | None = None,
    tone: bool = False,
    llm_url: str | None = None,
    llm_model: str | None = None,
    llm_check: bool = False,
    llm_budget: int = Options.llm_budget,
    mask: bool = True,
    encoder: object = "auto",
    language: str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
    **comparing: Unpack[Comparing],
) -> Gaps:
    """List the articles to write, and say how well the documents answer each text and topic.

    `documents` are what `Matcher.fit` takes, or a fitted `Matcher`. With a fitted `model`, its
    topics are used instead of new ones. `since` is the folder of an earlier run to continue, which
    is left as it is. `llm_check` has the model at `llm_url` check up to `llm_budget` texts of the
    review. The rest is as in `find_topics`.
    """
    arguments = {name: value for name, value in locals().items() if name != "since"}
    if model is not None and n_topics != "auto":
        raise InputError("--model already has its topics. Leave --topics out.")
    return Gaps(_request(**arguments), since)


def _request(
    texts: Texts | TextFile,
    comparing: Mapping[str, Any],
    codebook: object,
    model: Any,
    documents: Any = None,
    edits: str | Path | None = None,
    update: bool = False,
    **asked: Any,
) -> Request:
    """Turn a caller's arguments into options that JSON can hold. Values become named columns."""
    if unknown := comparing.keys() - Comparing.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {unknown.pop()!r}.")
    rows, given, asked = Rows.of(texts), dict[str, list[str]](), asked | dict(comparing)

    def named(column: Any, argument: str, name: str | None = None) -> str:
        if isinstance(column, str) and name in (None, column):
            rows.column(column, argument)
            return column
        own = getattr(column, "name", None)
        name = name or (own if own and isinstance(own, str) else argument.replace("by", "group"))
        given[name] = rows.column(column, argument)
        return name

    def are_names(value: Any) -> bool:
        is_list = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
        return is_list and (
            all(map(rows.file.has, value)) or (rows.is_table and len(value) != len(rows.texts))
        )

    for name in ("time", "score", "weight", "pair_by"):
        asked[name] = None if asked.get(name) is None else named(asked[name], name)
    by, coded = asked.get("by"), asked.get("coded")
    if isinstance(by, Mapping):
        asked["by"] = [named(column, "by", name) for name, column in by.items()]
    else:
        asked["by"] = [] if by is None else list(by) if are_names(by) else [named(by, "by")]
    asked["coded"] = [] if coded is None else coded if are_names(coded) else [named(coded, "coded")]
    question = asked.get("question", ())
    asked["question"] = [question] if isinstance(question, str) else list(question)
    asked["codebook"] = [entry._asdict() for entry in read_codebook(codebook)]
    options = Options(**asked, inputs=[str(rows.file.path.resolve())] if rows.file.path else [])
    state = None if model is None else _state_of(model, options)
    if model is not None and state is None:
        options = replace(options, tsctm=model.get_params())
    elif options.pair_by or (state is None and (edits or update)):
        raise InputError("edits and update need a `model`, and pair_by an unfitted TSCTM.")
    state = state and revised(state, edits, options)
    return Request(replace(rows, given=given), options, documents, state, update)


def _state_of(model: Any, options: Options) -> State | None:
    """None for a TSCTM that is yet to be fitted."""
    if options.codebook or options.keep_non_answers:
        raise InputError("--model fixes --codebook and --keep-non-answers. Leave them out.")
    if options.coded:
        raise InputError("--coded fits a new model. To add lessons to one, use teach.")
    options.warn_if_fixed_by(model)
    is_unfitted = isinstance(model, TSCTM) and not model.__sklearn_is_fitted__()
    return None if is_unfitted else state_of(model)

"""Run `topics` or `gaps` on a file, carrying on from what the project has done before."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gistmap.decisions import Decision, standing
from gistmap.encoders import is_none
from gistmap.feedback import InputError, count_of, inform, listing, warn
from gistmap.numerics import Bools
from gistmap.options import Options
from gistmap.pipeline.frames import Frame, cleaned, first_fit, labelled, with_encoder, with_new_rows
from gistmap.pipeline.gaps import matched
from gistmap.project.analysis import Analysis, about, json_part
from gistmap.project.reviews import read_decided
from gistmap.project.roster import accumulated, keys_among, renamed, roster_of
from gistmap.rows import Rows
from gistmap.topics.coding.lessons import Lessons
from gistmap.topics.coding.teaching import code_key, described_afresh, read_names, topics_by_name
from gistmap.topics.fit.codebook import read_codebook
from gistmap.topics.fit.fitting import Corpus, Wanted, codebook_topics
from gistmap.topics.labelling import Fit
from gistmap.topics.revise.editing import Edits, apply_edits, edits_of
from gistmap.topics.revise.updating import update_topics
from gistmap.topics.state import UNSURE_BELOW, State, Topic
from gistmap.topics.student import StudentScorer

# The options that shape a fit, with their flags.
_SHAPING = {
    "n_topics": "--topics",
    "codebook": "--codebook",
    "coded": "--coded",
    "encoder": "--encoder",
    "quality": "--quality",
    "language": "--language",
    "random_state": "--seed",
    "tsctm": "--method",
    "pair_by": "--pair-by",
    "mask": "--no-mask",
}
_FIXED = ("language", "random_state", "tsctm", "pair_by")
# With this share of them unsure, new texts are about something else than the topics are.
_UNRELATED = 0.7
_MANY_TIMES = 3


class Request(NamedTuple):
    """With `documents` the job is gaps. `model` gives the topics, and `update` adds to those.

    `found` is a model that lay in the folder before it became a project, and `memory` adds to the
    project's.
    """

    rows: Rows
    options: Options
    documents: Any = None
    model: State | None = None
    update: bool = False
    found: State | None = None
    memory: Any = None


def analysed(
    request: Request, earlier: Analysis | None, log: Sequence[Decision]
) -> tuple[Analysis, list[Decision]]:
    """The new analysis, and the decisions that the file and the options themselves make."""
    options, memory = request.options, (earlier.memory if earlier else {}) | (request.memory or {})
    questions = _questions(request, earlier, memory)
    rows, absent, is_new = _keyed(request, earlier, questions)
    analysis, made = Analysis(options, rows, absent=absent, memory=memory), list[Decision]()
    # A wrong column is refused before the long work.
    analysis.comparisons  # noqa: B018
    analysis.resting = earlier.frames | earlier.resting if earlier else {}
    for (tag, column), coded in zip(questions.items(), _coded_columns(options), strict=True):
        frame = analysis.resting.pop(tag, None)
        if frame is None and request.found and not tag:
            asked = _origin(options, coded) | {"n_topics": request.found.fitted_with["n_topics"]}
            frame = Frame(column, request.found, asked, inherits=True)
        run = _QuestionRun(analysis, tag, analysis.rows_of(column), coded, about(tag, log))
        given = request.model or (frame.model if frame and frame.inherits else None)
        corpus = cleaned(run.rows, options, given)
        if request.documents is not None:
            analysis.inbox, corpus = matched(run.rows, corpus, request.documents, options, memory)
        taken = None if request.update or frame is None else frame.origin.get("model")
        if request.model is not None and taken != _fingerprint(request.model, False):
            run.take(request.model, request.update, corpus, column, frame)
        elif frame is None or not run.carry_on(frame, corpus, column, is_new, earlier):
            run.fit(cleaned(run.rows, options, None) if given else corpus, column, frame)
        made += run.made
    return analysis, made


def revised(model: State, edits: str | Path | None, options: Options) -> State:
    """A model from elsewhere, after a file of edits and a recut into `n_topics`."""
    if options.quality == "draft":
        warn("--quality draft has no effect on a given model.")
    if options.quality == "exact" and isinstance(model.scorer, StudentScorer):
        model = replace(model, scorer=model.scorer.plain())
    table = read_decided(edits, ["topic", "name"], {}) if edits else None
    asked = edits_of(table, model.ids.tolist()) if table else Edits()
    count = Wanted.checked(options.n_topics, None).count
    return apply_edits(model, asked._replace(n_topics=count)) if edits or count else model


class _QuestionRun:
    """Gives one question its frame, in one of three ways, and notes the decisions `made`."""

    def __init__(
        self, analysis: Analysis, tag: str, rows: Rows, coded: Sequence[str], log: list[Decision]
    ) -> None:
        self.rows, self.made = rows, list[Decision]()
        self._analysis, self._options, self._tag, self._log = analysis, analysis.options, tag, log
        self._origin = _origin(analysis.options, coded)
        for name in coded:
            if name not in rows.given and set(rows.file.find(name)) & set(rows.file.text_columns):
                raise InputError(
                    f"{name!r} is read both as the texts and as their codes. Name the texts' "
                    "column with --column, and that of the codes with --coded."
                )
        self._cells = {name: rows.column(name, "coded") for name in coded}

    def fit(self, corpus: Corpus, column: str, old: Frame | None) -> None:
        """Find topics or learn codes from these rows alone."""
        codes = self._codes(codebook_topics(read_codebook(self._options.codebook or None)))
        fit = first_fit(corpus, self.rows, self._options, codes)
        self._start(Frame(column, fit.state, self._origin, fit=fit), old)
        self._log_column(codes)

    def take(
        self, model: State, update: bool, corpus: Corpus, column: str, old: Frame | None
    ) -> None:
        """Use a model from elsewhere. Readers' codes here hold, but its edits replace ours."""
        rows, origin = self.rows, self._origin | {"model": _fingerprint(model, update)}
        if update:
            start = replace(model, cleaner=corpus.cleaner)
            fit = update_topics(start, rows.texts, self._options.threads, ids=rows.unique_ids)
        else:
            fit = labelled(model, corpus, rows)
        fit = _with_rows_ids(fit, rows)
        before = model if update else None
        self._start(Frame(column, fit.state, origin, True, fit, before=before), old)

    def carry_on(
        self, old: Frame, corpus: Corpus, column: str, is_new: Bools, earlier: Analysis | None
    ) -> bool:
        """Keep the frame, unless nobody has worked on it and a new one would suit better."""
        options, rows = self._options, self.rows
        changed = [name for name in _SHAPING if old.origin[name] != self._origin[name]]
        # A new wave needs no coded rows of its own.
        changed = [name for name in changed if name != "coded" or self._cells]
        present = set(rows.keys.tolist()) if self._cells else set()
        is_worked_on = old.inherits and _bears_decisions(old.model)
        is_worked_on |= any(each.kind in ("codes", "example", "tone") for each in self._log)
        is_worked_on |= any(each.kind == "edit" and each.source != "model" for each in self._log)
        has_codes = any(e.kind == "column" and e.subject not in present for e in self._log)
        is_other = earlier is not None and len(rows.texts) > _MANY_TIMES * len(earlier.rows.texts)
        is_other |= options.tsctm is not None and bool(is_new.any())
        if (changed or is_other) and not (is_worked_on or has_codes or "model" in old.origin):
            return False
        fit = _with_rows_ids(labelled(old.model, corpus, rows), rows, old.inherits)
        if self._is_unrelated(fit, is_new):
            if not is_worked_on:
                inform("These texts are about other things than the last were, so topics are new.")
                return False
            warn(
                "Most of the new texts fit none of this project's topics, which are kept for the "
                "decisions on them. If this is other work, add --fresh or choose another --out."
            )
        if "mask" in changed:
            # Its examples and words, and without an encoder its terms, come from the texts.
            fit = described_afresh(replace(fit, state=replace(fit.state, is_outdated=True)))
            changed += ["encoder"] * is_none(options.encoder)
        if "encoder" in changed and fit.state.kind != "TSCTM":
            fit = labelled(with_encoder(fit, corpus, options), corpus, rows)
        if earlier and (is_new.any() or len(rows.texts) != len(earlier.rows.texts)):
            taken = self._analysis.remembered("ids", self._tag, {}).values()
            next_id = max([fit.state.next_id - 1, *taken]) + 1
            fit = with_new_rows(fit, rows, is_new, options, next_id)
        if kept := [name for name in changed if name in _FIXED]:
            flags = ", ".join(_SHAPING[name] for name in kept)
            warn(f"The project keeps its topics, so {flags} has no effect. --fresh starts over.")
        origin = old.origin | {name: self._origin[name] for name in changed if name not in kept}
        self._analysis.frames[self._tag] = Frame(column, fit.state, origin, old.inherits, fit)
        self._follow(changed)
        return True

    def _follow(self, changed: list[str]) -> None:
        """Turn a changed codebook, coded column or count into decisions on the frame."""
        options, analysis, tag = self._options, self._analysis, self._tag
        if "codebook" in changed and options.codebook:
            names = [entry["name"] for entry in options.codebook]
            self.made.append(Decision("edit", None, {"add": names}, question=tag))
        if self._cells:
            self._log_column(self._codes(analysis.fit(tag, self._log + self.made).state.topics))
        if "n_topics" in changed and isinstance(options.n_topics, int):
            inform(f"Recutting the topics into {options.n_topics}. --fresh finds new ones.")
            recut = Edits(n_topics=options.n_topics)
            self.made.append(analysis.edit(tag, recut, self._log + self.made))

    def _start(self, frame: Frame, old: Frame | None) -> None:
        self._analysis.frames[self._tag] = frame
        self._analysis.memory["ids"] = self._analysis.memory.get("ids", {}) | {self._tag: {}}
        if old:
            self.made.append(Decision("reset", None, None, question=self._tag))

    def _codes(self, topics: Sequence[Topic]) -> list[list[str] | None] | None:
        return read_names(topics, self._cells) if self._cells else None

    def _log_column(self, codes: Sequence[list[str] | None] | None) -> None:
        """Only cells that changed are decisions, so that an old cell never overrules a review."""
        logged = standing(about(self._tag, self._log + self.made), "column")
        frame = self._analysis.frames[self._tag]
        known = topics_by_name(frame.fit.state) if frame.fit else {}

        def meant(names: list[str] | None) -> object:
            return names and [known.get(code_key(name), code_key(name)) for name in names]

        for key, names in zip(self.rows.keys.tolist(), codes or (), strict=False):
            if meant(names) != (meant(logged[key].value) if key in logged else None):
                self.made.append(Decision("column", key, names, "person", True, self._tag))

    def _is_unrelated(self, fit: Fit, is_new: Bools) -> bool:
        if self._cells:
            cells = {code_key(cell) for each in self._cells.values() for cell in each}
            known, text = topics_by_name(fit.state), " ".join([*map(code_key, self._cells), *cells])
            return bool(is_new.all()) and 2 * sum(name in text for name in known) < len(known) / 2
        texts = np.unique(fit.clean.of_row[is_new])
        confidence = fit.labels.confidence[texts[texts >= 0]]
        is_found = fit.state.lessons is None and 2 * is_new.sum() > len(is_new)
        return is_found and (confidence < UNSURE_BELOW).sum() > _UNRELATED * len(confidence)


def _questions(
    request: Request, earlier: Analysis | None, memory: dict[str, Any]
) -> dict[str, str]:
    """Each question's lasting tag, and its column. The project's first question has the tag ""."""
    if not request.options.question:
        return {"": ""}
    columns = [request.rows.file.find(name)[0] for name in request.options.question]
    if len(set(columns)) < len(columns):
        raise InputError("--question names one column twice. Give each question once.")
    first = memory.get("first_question") or (earlier and earlier.rows.file.text_columns[0])
    memory["first_question"] = first = first or columns[0]
    return {"" if column == first else column: column for column in columns}


def _coded_columns(options: Options) -> list[Sequence[str]]:
    """The coded columns are shared out among the questions in order."""
    count, coded = len(options.question) or 1, options.coded
    if len(coded) % count:
        raise InputError(
            f"There are {count} questions, but --coded names {listing(coded)}. Give it as often "
            "for each question, in their order, with '--coded none' for one that has no codes."
        )
    size = len(coded) // count
    parts = (coded[at * size : (at + 1) * size] for at in range(count))
    return [[name for name in part if name != "none"] for part in parts]


def _keyed(
    request: Request, earlier: Analysis | None, questions: dict[str, str]
) -> tuple[Rows, pl.DataFrame | None, Bools]:
    """The rows with their lasting keys, the roster of those that are absent, and which are new."""
    rows = request.rows
    if earlier is None:
        return rows, None, np.ones(len(rows.texts), bool)
    columns = {tag: frame.column for tag, frame in (earlier.frames | earlier.resting).items()}
    asked = {tag: name for tag, name in columns.items() if not name or earlier.rows.file.has(name)}
    known, old = roster_of(earlier.rows, asked), renamed(earlier.rows, rows)
    if earlier.absent is not None:
        known = pl.concat([known, earlier.absent], how="diagonal")
    keys = keys_among(roster_of(rows, questions), known, rows.file.later is not None)
    rows, new = replace(rows, keys=keys), int((~np.isin(keys, known["key"].to_numpy())).sum())
    before, now = (
        (each.file.text_columns, each.file.id_column, json_part(options.reading.get("where"))[0])
        for each, options in ((old, earlier.options), (rows, request.options))
    )
    lacking = count_of(count := int((~np.isin(earlier.rows.keys, keys)).sum()), "earlier row")
    said = f"Continuing the project, with {count_of(new, 'new row')}."
    if request.documents is not None and earlier.inbox is not None and before == now:
        rows = accumulated(old, rows)
        said += f" {lacking} that this file lacks still count." * bool(count)
    elif count:
        said += f" The tables leave out {lacking} that this file lacks; decisions on them are kept."
    inform(said)
    first_keys = [*earlier.rows.first_keys, *[int(known["key"].to_numpy().max()) + 1] * bool(new)]
    rows = replace(rows, first_keys=first_keys, earlier_names=earlier.rows.names)
    absent = known.filter(~pl.col("key").is_in(rows.keys))
    return rows, absent if len(absent) else None, ~np.isin(rows.keys, earlier.rows.keys)


def _origin(options: Options, coded: Sequence[str]) -> dict[str, Any]:
    asked = {name: getattr(options, name) for name in _SHAPING} | {"coded": coded}
    asked["encoder"] = options.encoder if isinstance(options.encoder, str) else "auto"
    return dict(json.loads(json_part(asked)[0]))


def _fingerprint(model: State, is_updated: bool) -> int:
    """It is saved, so it names each value that it depends on."""
    topics = [(it.id, it.name, it.theme, it.excluded) for it in model.topics]
    lessons = [(it.text, it.codes) for it in model.lessons or ()]
    parts = topics, model.clusters.topic.tolist(), dict(model.moves), lessons, is_updated
    return zlib.crc32(json_part(parts)[0].encode())


def _bears_decisions(model: State) -> bool:
    is_named = any(t.own_name or t.own_theme or t.excluded for t in model.topics)
    return bool(is_named or model.lessons or model.moves or len(model.topics) < model.next_id)


def _with_rows_ids(fit: Fit, rows: Rows, inherits: bool = True) -> Fit:
    """A model's lessons take their rows' ids, so that a later decision on a row replaces one."""
    if not (inherits and fit.state.lessons):
        return fit
    ids = rows.unique_ids or [str(row + 1) for row in range(len(rows.texts))]
    coded = {row: lesson._replace(id=ids[row]) for row, lesson in fit.coded.items()}
    found = set(fit.coded.values())
    lessons = Lessons([*coded.values(), *(each for each in fit.state.lessons if each not in found)])
    return replace(fit, state=replace(fit.state, lessons=lessons), coded=coded)

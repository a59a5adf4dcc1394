"""What a project holds beside its log, and the findings that the two give together."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self
from uuid import uuid4

import polars as pl

from gistmap.chat import Chat
from gistmap.decisions import Decision
from gistmap.gaps.inbox import Inbox
from gistmap.gaps.verdicts import read_by_model
from gistmap.io import TextFile
from gistmap.io.store import dumps, loads
from gistmap.loading import unpack_model
from gistmap.options import Options
from gistmap.pipeline.frames import Frame, decided
from gistmap.pipeline.gaps import with_gaps
from gistmap.pipeline.topics import topic_findings
from gistmap.project.store import Part
from gistmap.report import Findings
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons
from gistmap.topics.coding.review import code_by_model
from gistmap.topics.labelling import Fit
from gistmap.topics.naming.describing import with_llm_names
from gistmap.topics.revise.editing import Edits, apply_edits
from gistmap.topics.revise.replay import edit_record, naming_record
from gistmap.topics.saving import pack_state

_FILE_FIELDS = ("name", "unit", "aliases", "text_columns", "id_column", "author_column")
# A later command may have other cores, and sends nothing to a language model unless it is told to.
_FOR_ONE_RUN = ("n_jobs", "device", "llm_url", "llm_model", "llm_check", "llm_budget")


@dataclass
class Analysis:
    """The work of a run that no decision changes.

    frames: each question's, by its tag. That of the first question is "".
    resting: those of earlier questions that the last run left out.
    absent: the roster of earlier rows that the last file lacked.
    inbox: the texts matched with the documents, in a project of gaps.
    memory: what findings leave for later ones, as JSON. By question, it holds the `ids` that
        decisions took, the keys `drawn` at random and the `topics`' names. It also holds
        fingerprints of the `reviews` that were written, and the backlog of `gaps`.
    """

    options: Options
    rows: Rows
    frames: dict[str, Frame] = field(default_factory=dict)
    resting: dict[str, Frame] = field(default_factory=dict)
    absent: pl.DataFrame | None = None
    inbox: Inbox | None = None
    memory: dict[str, Any] = field(default_factory=dict)
    _by_question: dict[str, Rows] = field(default_factory=dict, init=False)

    @cached_property
    def comparisons(self) -> Comparisons:
        return Comparisons.read(self.rows, self.options)

    def rows_of(self, column: str) -> Rows:
        if column not in self._by_question:
            self._by_question[column] = self.rows.of_question(column)
        return self._by_question[column]

    @property
    def wordings(self) -> dict[str, str]:
        return {tag: self.rows_of(frame.column).wording for tag, frame in self.frames.items()}

    def remembered(self, name: str, tag: str, default: Any) -> Any:
        return self.memory.setdefault(name, {}).setdefault(tag, default)

    def fit(self, tag: str, log: Sequence[Decision]) -> Fit:
        """One question's rows, labelled after the decisions."""
        frame, absent, text = self.frames[tag], {}, f"text:{tag}"
        own = about(tag, log)
        if self.absent is not None and text in self.absent.columns:
            subjects = [each.subject for each in own if each.subject is not None]
            known = self.absent.filter(pl.col("key").is_in(subjects))
            # A row's id finds it again in `label`, unless somebody else has it now.
            taken = set(self.rows.text_ids)
            absent = {
                key: (text or "", id if id and id not in taken else "")
                for key, text, id in known["key", text, "id"].iter_rows()
            }
        ids = self.remembered("ids", tag, {})
        return decided(frame, self.rows_of(frame.column), absent, own, ids)

    def findings(self, log: Sequence[Decision]) -> list[Findings]:
        every = []
        for tag, frame in self.frames.items():
            fit, rows, own = self.fit(tag, log), self.rows_of(frame.column), about(tag, log)
            further = frame.before, self.inbox is None, frame.kept
            found = topic_findings(fit, rows, self.options, self.comparisons, own, *further)
            if self.inbox is not None:
                found, self.memory["gaps"] = with_gaps(found, self.inbox, own, self.comparisons)
            if found.review is not None:
                drawn = rows.keys[found.review.filter("is_random")["position"]].tolist()
                known = self.remembered("drawn", tag, [])
                known[:] = sorted({*known, *drawn})
            names = [[topic.name, topic.aliases] for topic in fit.state.topics]
            self.memory.setdefault("topics", {})[tag] = names
            every.append(replace(found, question=tag))
        return every

    def edit(self, tag: str, edits: Edits, log: Sequence[Decision]) -> Decision:
        """The decision that makes these edits, once they are known to work."""
        before, clusters = self.fit(tag, log).state, len(self.frames[tag].model.clusters.topic)
        record = edit_record(before, edits, apply_edits(before, edits), clusters)
        return Decision("edit", None, record, question=tag)

    def ask(self, chat: Chat, options: Options, log: list[Decision]) -> Iterator[list[Decision]]:
        """A language model's names and, with `llm_check`, its checks, to record as they come."""
        chat.mask = self.rows.masker if self.options.mask else str
        for tag, frame in self.frames.items():
            state = self.fit(tag, log).state
            named = with_llm_names(state, chat, self.rows_of(frame.column).wording)
            if (record := naming_record(state, named))["names"]:
                log = [*log, Decision("edit", None, record, "model", question=tag)]
                yield log[-1:]
        if options.llm_check and self.inbox is None:
            budget = options.llm_budget // len(self.frames)
            for tag, wording in self.wordings.items():
                for row, names in code_by_model(self.fit(tag, log), wording, chat, budget):
                    yield [Decision("codes", int(self.rows.keys[row]), names, "model", False, tag)]
        elif options.llm_check and self.inbox is not None:
            yield from read_by_model(self.inbox, log, chat, options.llm_budget)

    def pack(self) -> dict[str, Part]:
        file, options = self.rows.file, vars(self.options).copy()
        # A caller's own encoder can't be saved, and must be given again.
        options["encoder"] = options["encoder"] if isinstance(options["encoder"], str) else "auto"
        about_rows = {name: getattr(file, name) for name in _FILE_FIELDS}
        beside = pl.DataFrame({"key": self.rows.keys, "line": file.lines})
        beside = beside if file.later is None else beside.with_columns(later=file.later)
        every = self.frames | self.resting
        frames = {
            k: [it.column, it.origin, it.inherits, k in self.frames] for k, it in every.items()
        }
        parts = {
            "stamp": json_part(uuid4().hex),
            "options": json_part({k: v for k, v in options.items() if k not in _FOR_ONE_RUN}),
            "memory": json_part(self.memory),
            "frames": json_part(frames),
            "rows": json_part(about_rows, file.frame),
            "keys": json_part(
                [self.rows.given, self.rows.first_keys, self.rows.earlier_names], beside
            ),
        }
        for tag, frame in every.items():
            models = {f"model:{tag}": frame.model, f"before:{tag}": frame.before}
            parts |= {name: dumps(pack_state(it)) for name, it in models.items() if it}
        if self.absent is not None:
            parts["absent"] = json_part(None, self.absent)
        if self.inbox is not None:
            parts["inbox"] = dumps(self.inbox.pack())
        return parts

    @classmethod
    def unpack(cls, parts: Mapping[str, Part], running: Mapping[str, Any]) -> Self:
        """`running` are options that replace the saved ones."""
        data = {name: json.loads(text) for name, (text, _) in parts.items()}
        options = Options(**data["options"] | dict(running))
        beside = pl.read_parquet(parts["keys"][1])
        cells, later = pl.read_parquet(parts["rows"][1]), beside.get_column("later", default=None)
        file = TextFile(frame=cells, lines=beside["line"], later=later, **data["rows"])
        analysis = cls(options, Rows(file, file.texts, beside["key"].to_numpy(), *data["keys"]))
        analysis.memory = data["memory"]
        for tag, (column, origin, inherits, is_asked) in data["frames"].items():
            model = unpack_model(loads(*parts[f"model:{tag}"]), options)
            frame = Frame(column, model, origin, inherits)
            if before := parts.get(f"before:{tag}"):
                frame.before = unpack_model(loads(*before), options)
            (analysis.frames if is_asked else analysis.resting)[tag] = frame
        if "absent" in parts:
            analysis.absent = pl.read_parquet(parts["absent"][1])
        if "inbox" in parts:
            analysis.inbox = Inbox.unpack(loads(*parts["inbox"]))
        return analysis


def about(tag: str, log: Sequence[Decision]) -> list[Decision]:
    """One question's decisions. A `reset` voids the edits and the coded column before it."""
    own = [each for each in log if each.question == tag]
    last = max((at for at, each in enumerate(own) if each.kind == "reset"), default=0)
    return [
        each for at, each in enumerate(own) if at >= last or each.kind not in ("edit", "column")
    ]


def with_draws(decisions: Sequence[Decision], memory: Mapping[str, Any]) -> list[Decision]:
    """Mark the decisions on rows that a review drew at random."""
    drawn = {(tag, key) for tag, keys in memory.get("drawn", {}).items() for key in keys}
    return [
        each._replace(is_random=each.kind != "gap" and (each.question, each.subject) in drawn)
        for each in decisions
    ]


def json_part(value: Any, frame: pl.DataFrame | None = None) -> Part:
    content = io.BytesIO()
    if frame is not None:
        frame.write_parquet(content, compression="lz4")
    return json.dumps(value, default=_plain), content.getvalue()


def _plain(value: Any) -> Any:
    """NumPy's numbers, and paths."""
    return value.item() if hasattr(value, "item") else str(value)

"""The one object that the commands, Python, the app and the MCP server all work through."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from gistmap.chat import Chat
from gistmap.decisions import Decision, Source
from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, inform, warn
from gistmap.io import TextFile, narrowest_mode, read_texts
from gistmap.io.manifest import MANIFEST, written_files
from gistmap.io.output.atomic import recover, write_errors
from gistmap.io.source import as_path, not_found
from gistmap.io.store import is_saved, saved_kind
from gistmap.loading import TOPIC_KINDS, open_model
from gistmap.migration.folders import earlier_request
from gistmap.migration.gaps import memory_of
from gistmap.options import Options
from gistmap.pipeline.output import check_output, write_findings
from gistmap.pipeline.result import table
from gistmap.project import reviews
from gistmap.project.analysis import Analysis, json_part, with_draws
from gistmap.project.running import Request, analysed
from gistmap.project.store import FILE, Batch, Replies, Store, is_project
from gistmap.project.tables import TopicTables
from gistmap.report import Findings
from gistmap.rows import Rows
from gistmap.topics.revise.edit_file import edits_of
from gistmap.topics.revise.editing import Edits

_LOCK = ".gistmap.lock"


def open_project(folder: str | Path, **options: Any) -> "Project":
    """Open the folder that `topics` or `gaps` wrote.

    `options` replace those of its last run, such as `n_jobs`, `format` or `by`. `encoder` is needed
    only if the topics were found with your own.
    """
    path = as_path(folder)
    recover(path)
    if not is_project(path):
        if not path.exists():
            raise not_found(path)
        rows, asked = earlier_request(path, options)
        return Project.start(path, Request(rows, asked))
    return Project(path, options)


class Project(TopicTables):
    """A folder's rows and the decisions on them. Its tables are those of the files, kept current.

    Any number of processes and threads may use one folder. Decisions are logged at once, and never
    wait. Deriving and writing take turns, and start from all that has been logged by then.
    """

    texts = table("texts")

    def __init__(self, folder: Path, running: Mapping[str, Any]) -> None:
        self.folder, self._running = folder, dict(running)
        self._store, self._lock = Store(folder / FILE), FileLock(folder / _LOCK)
        self._loaded: tuple[str, Analysis] | None = None
        self._derived: tuple[object, Sequence[Findings]] = None, ()

    @classmethod
    def run(
        cls,
        folder: str | Path,
        texts: TextFile,
        options: Options,
        documents: Any = None,
        *,
        fresh: bool = False,
    ) -> Self:
        """Find topics, or with `documents` gaps, continuing the folder's project if it has one."""
        return cls.start(folder, with_documents(Request(Rows.of(texts), options), documents), fresh)

    @classmethod
    def start(
        cls,
        folder: str | Path,
        request: Request,
        fresh: bool = False,
        since: str | Path | None = None,
        done: tuple[Analysis, list[Decision]] | None = None,
    ) -> Self:
        """`done` is the request's analysis and decisions, for a folder that has no project yet."""
        path, options = as_path(folder), request.options
        chat = Chat.if_asked(options.llm_url, options.llm_model)
        check_output(path, options, ["topics", "texts", "review"], ["model"])
        with _claimed(path, options):
            source = _folder_to_continue(path, fresh, since)
            store = Store(source / FILE) if source and is_project(source) else None
            is_taken = is_project(path) or is_saved(path / "model")
            is_asked = done is not None and not (is_taken or since)
            if done is None or not is_asked:
                earlier, log, request = earlier_work(request, source, source != path)
                done = analysed(request, earlier, log)
            analysis, made = done
            # Decisions that came in meanwhile are in the tables too.
            last = store.version[1] if store else 0
            findings = analysis.findings([*(store.decisions() if store else ()), *made])
            _note_reviews(analysis, findings)
            parts = analysis.pack()

            def commit() -> None:
                if store and source == path:
                    store.write(parts, made, is_whole=True)
                    return
                draft = path / f".{FILE}.new"
                draft.unlink(missing_ok=True)
                draft.touch(0o666 & narrowest_mode(options.inputs))
                if store:
                    store.copy_to(draft)
                Store(draft).write(parts, made, is_whole=True)
                if is_taken and source != path:
                    _keep_aside(path)
                draft.replace(path / FILE)

            write_findings(path, findings, options, commit)
            with suppress(OSError):
                (path / FILE).chmod((path / FILE).stat().st_mode & narrowest_mode(options.inputs))
            project = cls(path, {})
            project._loaded = parts["stamp"][0], analysis
            project._derived = (parts["stamp"][0], last + bool(made)), findings
        if chat and not is_asked:
            project.ask(options)
        return project

    @property
    def job(self) -> str:
        return "topics" if self._analysis().inbox is None else "gaps"

    @property
    def options(self) -> Options:
        return self._analysis().options

    @property
    def rows(self) -> Rows:
        return self._analysis().rows

    @property
    def version(self) -> tuple[str, int]:
        """It changes with any run or decision, by any process."""
        return self._store.version

    def add(self, path: str | Path, options: Options | None = None) -> None:
        """Continue with another file, which is read and analysed as the last one was."""
        options = options or self.options
        options = replace(options, inputs=sorted({*options.inputs, str(as_path(path).resolve())}))
        self._rerun(Rows.of(read_texts(path, **options.reading)), options)

    def reread(self) -> None:
        """Match the texts again, after the documents have changed."""
        self._rerun(self.rows, self.options)

    def teach(
        self, path: str | Path, *, coded: Sequence[str] = (), confirm: bool = False, **reading: Any
    ) -> None:
        """Record the codes or verdicts in a table, such as a filled review, and refresh the folder.

        `coded` names its columns of codes. A review that nobody changed needs `confirm`. `reading`
        is as in `read_texts`.
        """
        coded = [coded] if isinstance(coded, str) else coded
        found = reviews.read_decided(path, coded or ["text_id"], reading)
        analysis, memory = self._analysis(), self._store.value("memory")
        decisions = reviews.taught_by(
            found, analysis, memory, coded, confirm, reading.get("column")
        )
        self.record(decisions)
        rows = len(
            {
                (each.question, id(each) if each.subject is None else each.subject)
                for each in decisions
            }
        )
        inform(f"Recorded your word on {count_of(rows, 'row')}.")
        self.refresh()

    def edit(
        self, path: str | Path | None = None, *, n_topics: int | None = None, **edits: Any
    ) -> None:
        """Record edits, in a table or as `gistmap.edit` takes them, and refresh the folder."""
        with self._lock:
            analysis, log = self._analysis(), self.decisions()
            asked = {tag: Edits(**edits) for tag in analysis.frames if edits or n_topics}
            if edits and len(asked) > 1:
                raise InputError("The project has several questions. Give the edits as a table.")
            if path is not None:
                found = reviews.read_decided(
                    path, ["id"] if analysis.inbox else ["topic", "name"], {}
                )
                if analysis.inbox and not found.has("topic"):
                    from gistmap.gaps.verdicts import edits_from_table

                    self.record(edits_from_table(found, analysis.inbox, log))
                    self.refresh()
                    return
                for tag, part in reviews.by_question(found, analysis.wordings).items():
                    asked[tag] = edits_of(part, analysis.fit(tag, log).state.ids.tolist())
            self.record(
                [
                    analysis.edit(tag, each._replace(n_topics=n_topics), log)
                    for tag, each in asked.items()
                ]
            )
            self.refresh()

    def edit_topics(self, edits: Edits, question: str = "", source: Source = "person") -> int:
        """Check and record edits, without a refresh."""
        with self._lock:
            self.findings()
            decision = self._analysis().edit(question, edits, self.decisions())
            return self.record([decision._replace(source=source)])

    def record(self, decisions: Sequence[Decision]) -> int:
        """Log decisions as one batch, and return its number. The files wait for `refresh`."""
        return self._store.write({}, with_draws(decisions, self._store.value("memory")))

    def undo(self, *batches: int, source: Source = "person") -> int:
        """Take back batches of `history`, by default the last that stands. Undoing this redoes."""
        history = self.history()
        standing = [b.number for b in history if not b.is_undone and b.decisions[0].kind != "undo"]
        if unknown := set(batches) - {batch.number for batch in history}:
            raise InputError(f"The project's history has no entry {listing(sorted(unknown))}.")
        if not (batches or standing):
            raise InputError("The project has no decision to undo.")
        return self._store.write({}, [Decision("undo", None, batches or standing[-1:], source)])

    def history(self) -> list[Batch]:
        """Every batch of decisions, oldest first, with its number, time and source."""
        return self._store.history()

    def decisions(self) -> list[Decision]:
        return self._store.decisions()

    def ask(self, options: Options) -> None:
        """Record what the language model of these options says, and refresh the folder."""
        mask = self.rows.masker if self.options.mask else str
        chat = Chat.if_asked(
            options.llm_url, options.llm_model, store=Replies(self._store), mask=mask
        )
        if chat:
            with self._lock:
                for decisions in self._analysis().ask(chat, options, self.decisions()):
                    self.record(decisions)
                self.refresh()

    def findings(self) -> Sequence[Findings]:
        if self._derived[0] != self.version:
            with self._lock:
                version, analysis = self.version, self._analysis()
                analysis.memory = self._store.value("memory")
                findings = analysis.findings(self.decisions())
                self._store.write({"memory": json_part(analysis.memory)})
                self._derived = version, findings
        return self._derived[1]

    def refresh(self) -> None:
        """Write the tables, the model and the report as the decisions now have them."""
        with self._lock:
            findings, analysis = self.findings(), self._analysis()
            analysis.memory = self._store.value("memory")
            _note_reviews(analysis, findings)
            self._store.write({"memory": json_part(analysis.memory)})
            self.export(self.folder)

    def export(self, folder: str | Path, **options: Any) -> None:
        """Write the results alone, with any other `format`, `report` or `slides`."""
        inputs = [*self.options.inputs, str(self._store.path)]
        write_findings(folder, self.findings(), replace(self.options, inputs=inputs, **options))

    def _analysis(self) -> Analysis:
        if self._loaded is None or self._loaded[0] != self.version[0]:
            parts = self._store.read()
            self._loaded = parts["stamp"][0], Analysis.unpack(parts, self._running)
        return self._loaded[1]

    def _rerun(self, rows: Rows, options: Options) -> None:
        path = options.document_reading.get("source") if self.job == "gaps" else None
        if self.job == "gaps" and path is None:
            raise InputError("The documents came from no file. Run `gaps` again, and give them.")
        options = replace(options, llm_url=None, llm_model=None, llm_check=False)
        self.start(self.folder, with_documents(Request(rows, options), path))


def with_documents(request: Request, documents: Any) -> Request:
    """Documents that are given by their path are read, and the path is kept for later runs."""
    if not isinstance(documents, str | Path):
        return request._replace(documents=documents)
    from gistmap.pipeline.matches import documents_at

    options = remembering(request.options, documents)
    return request._replace(options=options, documents=documents_at(documents, options))


def remembering(options: Options, documents: str | Path) -> Options:
    path = str(as_path(documents).resolve())
    reading = {**options.document_reading, "source": path}
    return replace(options, document_reading=reading, inputs=sorted({*options.inputs, path}))


@contextmanager
def _claimed(folder: Path, options: Options) -> Iterator[None]:
    """Hold the folder's lock. A folder that is made for this goes again if the run fails."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    with write_errors(folder):
        folder.mkdir(0o777 & narrowest_mode(options.inputs), parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK):
            yield
    finally:
        if not is_project(folder):
            with suppress(OSError):
                (folder / _LOCK).unlink(missing_ok=True)
                for each in made:
                    each.rmdir()


def earlier_work(
    request: Request, folder: Path | None, is_elsewhere: bool
) -> tuple[Analysis | None, list[Decision], Request]:
    """What a run continues from: a project, or whatever an earlier release left in a folder."""
    options = request.options
    if folder is None:
        return None, [], request
    if is_project(folder):
        store = Store(folder / FILE)
        running = {name: getattr(options, name) for name in ("n_jobs", "cache", "device")}
        running |= {} if isinstance(options.encoder, str) else {"encoder": options.encoder}
        marked = (
            request._replace(memory={"since": list(store.version)}) if is_elsewhere else request
        )
        return Analysis.unpack(store.read(), running), store.decisions(), marked
    if request.model is None and saved_kind(folder / "model") in TOPIC_KINDS:
        request = request._replace(found=open_model(folder / "model", options))
    if request.documents is not None:
        request = request._replace(memory={"gaps": memory_of(folder)})
    if is_elsewhere and request.found is None and not (request.memory or {}).get("gaps"):
        raise InputError(f"{folder} holds no project. Give --since the folder of an earlier run.")
    return None, [], request


def _folder_to_continue(folder: Path, fresh: bool, since: str | Path | None) -> Path | None:
    """A project that was started from `since` goes on by itself, as long as that hasn't changed."""
    if since is None or as_path(since).resolve() == folder.resolve():
        return None if fresh else folder
    other = as_path(since)
    if is_project(folder) and is_project(other) and not fresh:
        started_from = Store(folder / FILE).value("memory").get("since")
        return folder if started_from == list(Store(other / FILE).version) else other
    return other


def _keep_aside(folder: Path) -> None:
    """Copy the project, whole, into a subfolder."""
    kept = next(
        path for number in count(1) if not os.path.lexists(path := folder / f"earlier-{number}")
    )
    kept.mkdir(folder.stat().st_mode & 0o777)
    for name in [*written_files(folder), MANIFEST, FILE]:
        if (folder / name).is_file():
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, kept / name)
    warn(f"The project that was in {folder} is kept as {kept}.")


def _note_reviews(analysis: Analysis, findings: Sequence[Findings]) -> None:
    """Remember each review that is written, so that it is known if it comes back untouched."""
    tables = (each.tables.get("review") for each in findings)
    marks = {
        reviews.fingerprint(each["text_id"], each["codes"])
        for each in tables
        if each is not None and "codes" in each.columns
    }
    analysis.memory["reviews"] = sorted(marks.union(analysis.memory.get("reviews", ())))

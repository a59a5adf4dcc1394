"""The one object that the commands, Python, the app and the MCP server all work through."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Self, get_args

from filelock import FileLock

from gistmap.chat import Chat
from gistmap.decisions import Decision, Source
from gistmap.feedback import InputError, count_of, inform, listing, warn
from gistmap.gaps.backlog import Backlog, gap_brief
from gistmap.gaps.inbox import Inbox
from gistmap.io import TextFile, narrowest_mode, read_texts
from gistmap.io.output.atomic import MANIFEST, recover, write_errors, written_files
from gistmap.io.source import as_path, not_found
from gistmap.io.store import is_saved, saved_kind
from gistmap.loading import TOPIC_KINDS, open_model
from gistmap.migration import earlier_request, memory_of
from gistmap.options import Options
from gistmap.pipeline.output import TopicTables, check_output, table, write_findings
from gistmap.project import reviews
from gistmap.project.analysis import Analysis, json_part, with_draws
from gistmap.project.running import Request, analysed
from gistmap.project.store import FILE, Entry, Store, is_project
from gistmap.report import Findings
from gistmap.rows import Rows
from gistmap.topics.revise.editing import Edits

LOCK = ".gistmap.lock"
# The entries that only an undo by number takes back.
_OWN_KINDS = ("undo", "reset")


def run_into(
    folder: Path,
    request: Request,
    fresh: bool,
    since: str | Path | None,
    done: tuple[Analysis, list[Decision]] | None,
) -> tuple[Analysis, Sequence[Findings], tuple[str, int]]:
    """Also gives the version of the project that the findings are of."""
    options, mode = request.options, narrowest_mode(request.options.inputs)
    if (path := Path(options.document_reading.get("source", ""))).is_relative_to(folder.resolve()):
        # Documents inside the project move with it.
        inside = path.relative_to(folder.resolve()).as_posix()
        reading = {**options.document_reading, "source": inside}
        request = request._replace(options=replace(options, document_reading=reading))
    check_output(folder, options, ["topics", "texts", "review"], ["model"])
    with _claimed(folder, mode):
        source = _folder_to_continue(folder, fresh, since)
        store = Store(source / FILE) if source and is_project(source) else None
        is_taken = is_project(folder) or is_saved(folder / "model")
        earlier = None
        if done is None or is_taken or since:
            earlier, log, request = earlier_work(request, source, source != folder)
            done = analysed(request, earlier, log)
        analysis, made = done
        # Decisions that came in meanwhile are in the tables too.
        last = store.version[1] if store else 0
        findings = analysis.findings([*(store.decisions() if store else ()), *made])
        reviews.remember(analysis, findings)
        parts = analysis.pack()

        def commit() -> None:
            if store and source == folder:
                if earlier and earlier.inbox and {*earlier.rows.keys} - {*analysis.rows.keys}:
                    warn("This run reads its file in another way, so earlier tickets don't count.")
                    _keep_aside(folder)
                store.write(parts, made, is_whole=True)
                with suppress(OSError):
                    store.path.chmod(store.path.stat().st_mode & mode)
                return
            draft = folder / f".{FILE}.new"
            draft.unlink(missing_ok=True)
            draft.touch(0o666 & mode & narrowest_mode([store.path] if store else []))
            if store:
                store.copy_to(draft)
            Store(draft).write(parts, made, is_whole=True)
            if is_taken and source != folder:
                _keep_aside(folder)
            draft.replace(folder / FILE)

        write_findings(folder, findings, options, commit)
    return analysis, findings, (parts["stamp"][0], last + bool(made))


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
def _claimed(folder: Path, mode: int) -> Iterator[None]:
    """Hold the folder's lock. A folder that is made for this goes again if the run fails."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    with write_errors(folder):
        folder.mkdir(mode, parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK):
            yield
    finally:
        if not is_project(folder):
            with suppress(OSError):
                (folder / LOCK).unlink(missing_ok=True)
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
        if is_elsewhere:
            request = request._replace(memory={"since": list(store.version)})
        return Analysis.unpack(store.read(), running), store.decisions(), request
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
    kept = next(it for n in count(1) if not os.path.lexists(it := folder / f"earlier-{n}"))
    kept.mkdir(folder.stat().st_mode & 0o777)
    for name in [*written_files(folder), MANIFEST, FILE]:
        if (folder / name).is_file():
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, kept / name)
    warn(f"The project that was in {folder} is kept as {kept}.")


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
        self._store, self._lock = Store(folder / FILE), FileLock(folder / LOCK)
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
        path = as_path(folder)
        analysis, findings, version = run_into(path, request, fresh, since, done)
        project = cls(path, {})
        project._loaded, project._derived = (version[0], analysis), (version, findings)
        if done is None or analysis is not done[0]:
            project.ask(request.options)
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
    def inbox(self) -> Inbox:
        return self._analysis().inbox or self.backlog.inbox

    @property
    def backlog(self) -> Backlog:
        if (backlog := self.findings()[0].backlog) is None:
            raise InputError("This project has no documents. `gistmap gaps` makes one that has.")
        return backlog

    def brief(self, gap_id: object) -> str:
        return gap_brief(self.backlog, gap_id, self.rows.text_ids)

    @property
    def version(self) -> tuple[str, int]:
        """It changes with any run or decision, by any process."""
        return self._store.version

    def add(self, path: str | Path, options: Options | None = None) -> None:
        """Continue with another file, which is read and analysed as the last one was."""
        options = options or self.options
        file, inputs = read_texts(path, **options.reading), {str(as_path(path).resolve())}
        # A new wave needs no coded rows of its own.
        coded = options.coded if any(map(file.has, options.coded)) else ()
        inputs.update(options.inputs)
        self._rerun(Rows.of(file), replace(options, coded=coded, inputs=sorted(inputs)))

    def reread(self) -> None:
        """Match the texts again, after the documents have changed."""
        self._rerun(self.rows, self.options)

    def teach(
        self, path: str | Path, *, coded: Sequence[str] = (), confirm: bool = False, **reading: Any
    ) -> None:
        """Record the codes, verdicts or tones in a table, such as a review, and refresh the folder.

        `coded` names its columns of codes. A review that nobody changed needs `confirm`. `reading`
        is as in `read_texts`.
        """
        coded = [coded] if isinstance(coded, str) else coded
        found = reviews.read_decided(path, coded or reviews.REVIEW_COLUMNS, reading)
        analysis, memory = self._analysis(), self._store.value("memory")
        if not coded and all(map(found.has, ("name", "tone"))):
            decisions = reviews.tones_in(found, self.findings())
        else:
            columns = reading.get("column")
            decisions = reviews.taught_by(found, analysis, memory, coded, confirm, columns)
        self.record(decisions)
        inform(f"Recorded {count_of(len(decisions), 'decision')}.")
        self.refresh()

    def edit(
        self, path: str | Path | None = None, *, n_topics: int | None = None, **edits: Any
    ) -> None:
        """Record edits, in a table or as `gistmap.edit` takes them, and refresh the folder."""
        with self._lock:
            analysis, asked = self._analysis(), Edits(**edits, n_topics=n_topics)
            self.record(reviews.edited_by(path, asked, analysis, self.decisions()))
            self.refresh()

    def edit_topics(self, edits: Edits, question: str = "") -> int:
        """Check and record edits, without a refresh."""
        with self._lock:
            self.findings()
            return self.record([self._analysis().edit(question, edits, self.decisions())])

    def record(self, decisions: Sequence[Decision]) -> int:
        """Log decisions as one batch, and return its number. The files wait for `refresh`."""
        return self._store.write({}, with_draws(decisions, self._store.value("memory")))

    def undo(self, *batches: int | Source, source: Source = "person") -> int:
        """Take back batches of `history`, or all of a source's. Undoing this entry restores them.

        By default it is the last batch that stands.
        """
        history = self.history()
        standing = [b for b in history if not b.is_undone and b.decisions[0].kind not in _OWN_KINDS]
        if unknown := set(batches) - {*get_args(Source), *(each.number for each in history)}:
            raise InputError(f"The project's history has no entry {listing(unknown)}.")
        numbers = [each for each in batches if isinstance(each, int)]
        numbers += [each.number for each in standing if each.source in batches]
        if not (numbers := numbers if batches else [each.number for each in standing[-1:]]):
            raise InputError("The project has no such decision to undo.")
        return self._store.write({}, [Decision("undo", None, numbers, source)])

    def history(self) -> list[Entry]:
        """Every batch of decisions, oldest first, with its number, time and source."""
        return self._store.history()

    def decisions(self) -> list[Decision]:
        return self._store.decisions()

    def ask(self, options: Options) -> None:
        """Record what the language model of these options says, and refresh the folder."""
        if chat := Chat.if_asked(options.llm_url, options.llm_model, store=self._store):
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
            reviews.remember(analysis, findings)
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
        self.start(self.folder, with_documents(Request(rows, options), path and self.folder / path))

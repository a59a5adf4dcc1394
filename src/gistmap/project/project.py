"""The one object that the commands, Python, the app and the MCP server all work through."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from filelock import FileLock

from gistmap.chat import Chat
from gistmap.decisions import Decision, Source
from gistmap.feedback import InputError, count_of, inform, listing
from gistmap.io import TextFile, read_texts
from gistmap.io.output.atomic import recover
from gistmap.io.source import as_path, not_found
from gistmap.migration.folders import earlier_request
from gistmap.options import Options
from gistmap.pipeline.output import TopicTables, table, write_findings
from gistmap.project import reviews
from gistmap.project.analysis import Analysis, json_part, with_draws
from gistmap.project.folder import LOCK, run_into, with_documents
from gistmap.project.running import Request
from gistmap.project.store import FILE, Batch, Replies, Store, is_project
from gistmap.report import Findings
from gistmap.rows import Rows
from gistmap.topics.revise.editing import Edits

if TYPE_CHECKING:
    from gistmap.gaps.inbox import Inbox

# The entries that only an undo by number takes back.
_OWN_KINDS = ("undo", "reset")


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
    def inbox(self) -> "Inbox":
        if (inbox := self._analysis().inbox) is None:
            raise InputError("This project has no documents. `gistmap gaps` makes one that has.")
        return inbox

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
        self._rerun(
            Rows.of(file), replace(options, coded=coded, inputs=[*inputs.union(options.inputs)])
        )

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
        found = reviews.read_decided(path, coded or ["text_id"], reading)
        analysis, memory = self._analysis(), self._store.value("memory")
        if not coded and all(map(found.has, ("name", "tone"))):
            decisions = reviews.tones_in(found, self.findings())
        else:
            decisions = reviews.taught_by(
                found, analysis, memory, coded, confirm, reading.get("column")
            )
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

    def edit_topics(self, edits: Edits, question: str = "", source: Source = "person") -> int:
        """Check and record edits, without a refresh."""
        with self._lock:
            self.findings()
            decision = self._analysis().edit(question, edits, self.decisions())
            return self.record([decision._replace(source=source)])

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

    def history(self) -> list[Batch]:
        """Every batch of decisions, oldest first, with its number, time and source."""
        return self._store.history()

    def decisions(self) -> list[Decision]:
        return self._store.decisions()

    def ask(self, options: Options) -> None:
        """Record what the language model of these options says, and refresh the folder."""
        if chat := Chat.if_asked(options.llm_url, options.llm_model, store=Replies(self._store)):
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
        self.start(self.folder, with_documents(Request(rows, options), path))

"""The projects that the app has opened, and what a reader does to them."""

import hashlib
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any

import numpy as np
from platformdirs import user_data_path
from starlette.responses import Response

from gistmap.decisions import Decision
from gistmap.feedback import InputError, check_choice, listening
from gistmap.gaps.verdicts import gap_edit, verdict
from gistmap.project import Project, is_project, open_project
from gistmap.topics.revise.editing import Edits

_SETTLING_SECONDS = 15
_DOWNLOADS = {"workbook": "xlsx", "slides": "pptx", "report": "html", "briefs": "zip"}


def home() -> Path:
    """Where the list of recent projects is kept, and the projects that the app starts."""
    folder = user_data_path("gistmap")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


class Projects:
    """A page names a project by an id, so it can reach only those that its user has opened."""

    def __init__(self) -> None:
        # It has a file for each project, which is named by its id and holds its path.
        self._notes = home() / "recent"
        self._notes.mkdir(exist_ok=True)
        self._open: dict[str, Project] = {}
        self._unwritten: dict[str, Timer] = {}

    def recent(self) -> list[dict[str, str]]:
        notes = sorted(self._notes.iterdir(), key=lambda note: -note.stat().st_mtime)
        folders = {note.name: Path(os.fsdecode(note.read_bytes())) for note in notes}
        found = ((id, folder) for id, folder in folders.items() if is_project(folder))
        return [{"id": id, "name": folder.name, "folder": str(folder)} for id, folder in found]

    def remember(self, project: Project) -> str:
        path = os.fsencode(project.folder.resolve())
        self._open[id := hashlib.sha256(path).hexdigest()[:12]] = project
        (self._notes / id).write_bytes(path)
        return id

    def get(self, id: str) -> Project:
        if id not in self._open:
            folder = next((each["folder"] for each in self.recent() if each["id"] == id), None)
            if folder is None:
                raise InputError("That project has moved. Open it with `gistmap open DIR`.")
            self.remember(open_project(folder))
        return self._open[id]

    def write_when_settled(self, id: str) -> None:
        """Writing the folder holds up retraining, so it waits for a pause in the work."""
        if earlier := self._unwritten.get(id):
            earlier.cancel()
        self._unwritten[id] = timer = Timer(_SETTLING_SECONDS, self._write, [id])
        timer.start()

    def close(self) -> None:
        for id, timer in self._unwritten.items():
            if timer.is_alive():
                timer.cancel()
                self._write(id)

    def _write(self, id: str) -> None:
        with listening(lambda _: None):
            self._open[id].refresh()


def decide(project: Project, question: str, rows: list[dict[str, Any]]) -> int:
    """Each row has a `key`, and `codes` with any `tone`, or a verdict's fields."""
    if not np.isin([row["key"] for row in rows], project.rows.keys).all():
        raise InputError("That row is no longer in the project.")
    decisions = []
    for row in rows:
        key = row.pop("key")
        if not all(name.strip() and "|" not in name for name in row.get("codes", ())):
            raise InputError("A code needs a name without “|”, which parts codes in the tables.")
        if project.job == "gaps":
            decisions += verdict(project.inbox, key, **row)
        else:
            said = {kind: row[kind] for kind in ("codes", "tone") if kind in row}
            decisions += [Decision(kind, key, it, question=question) for kind, it in said.items()]
    return project.record(decisions)


def edit(project: Project, question: str, gap: Any = None, topics: Any = None) -> int:
    if gap:
        return project.record(gap_edit(project.backlog, **gap))
    # JSON's keys are strings.
    edits: dict[str, Any] = {
        name: {int(id): it for id, it in each.items()} if isinstance(each, dict) else each
        for name, each in topics.items()
    }
    return project.edit_topics(Edits(**edits), question)


def undo(project: Project, batches: list[int], redo: bool = False) -> int:
    """To redo is to undo the entry that undid, and to undo again whatever else it undid."""
    if not batches:
        raise InputError("There is nothing to undo.")
    if not redo:
        return project.undo(*batches)
    undos = (it for it in project.history() if it.decisions[0].kind == "undo" and not it.is_undone)
    undone = {each.number: set(each.decisions[0].value) for each in undos}
    entries = [number for number, covered in undone.items() if covered & set(batches)]
    others = {each for number in entries for each in undone[number]} - set(batches)
    return project.undo(*entries, *others) if entries else batches[0]


def download(project: Project, what: str) -> Response:
    check_choice("what", what, _DOWNLOADS)
    with TemporaryDirectory(prefix="gistmap-") as name:
        folder = Path(name) / "export"
        format = "xlsx" if what == "workbook" else "csv"
        project.export(folder, format=format, report=what == "report", slides=what == "slides")
        if what == "briefs":
            (folder / what).mkdir(exist_ok=True)
            shutil.make_archive(str(folder / what), "zip", folder / what)
        [file] = folder.glob(f"*.{_DOWNLOADS[what]}")
        return Response(
            file.read_bytes(), 200, {"X-Name": what + file.suffix}, "application/octet-stream"
        )

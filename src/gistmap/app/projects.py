"""The projects that the app has opened, and what a reader does to them."""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Timer
from typing import Any

import numpy as np
from platformdirs import user_data_path
from starlette.responses import Response

from gistmap.app.views import backlog_of
from gistmap.decisions import Decision
from gistmap.errors import InputError, check_choice
from gistmap.feedback import listening
from gistmap.gaps.verdicts import gap_edit, verdict
from gistmap.project import Project, is_project, open_project
from gistmap.topics.revise.editing import Edits

_RECENT = 12
# Writing the folder holds up retraining, so it waits for a pause in the work.
_SETTLING_SECONDS = 15


def home() -> Path:
    """Where the list of recent projects is kept, and the projects that the app starts."""
    folder = user_data_path("gistmap")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


class Projects:
    """A page names a project by an id, so it can reach only those that its user has opened."""

    def __init__(self) -> None:
        self._list, self._lock = home() / "recent.json", Lock()
        self._open: dict[str, Project] = {}
        self._unwritten: dict[str, Timer] = {}

    def recent(self) -> list[dict[str, str]]:
        folders = json.loads(self._list.read_bytes()) if self._list.exists() else []
        return [
            {"id": _id_of(folder), "name": Path(folder).name, "folder": folder}
            for folder in filter(is_project, folders)
        ]

    def remember(self, project: Project | str | Path) -> str:
        project = project if isinstance(project, Project) else open_project(project)
        folder = str(project.folder.resolve())
        with self._lock:
            self._open[_id_of(folder)] = project
            folders = [*dict.fromkeys([folder, *(each["folder"] for each in self.recent())])]
            draft = self._list.with_suffix(f".{_id_of(folder)}")
            draft.write_text(json.dumps(folders[:_RECENT]))
            draft.replace(self._list)
        return _id_of(folder)

    def get(self, id: str) -> Project:
        if id not in self._open:
            folder = next((each["folder"] for each in self.recent() if each["id"] == id), None)
            if folder is None:
                raise InputError("That project has moved. Open it with `gistmap open DIR`.")
            self.remember(folder)
        return self._open[id]

    def write_when_settled(self, id: str) -> None:
        with self._lock:
            if id in self._unwritten:
                self._unwritten[id].cancel()
            self._unwritten[id] = Timer(_SETTLING_SECONDS, self._write, [id])
            self._unwritten[id].start()

    def close(self) -> None:
        for id, timer in list(self._unwritten.items()):
            timer.cancel()
            self._write(id)

    def _write(self, id: str) -> None:
        with self._lock:
            self._unwritten.pop(id, None)
        with listening(lambda _: None):
            self._open[id].refresh()


def _id_of(folder: str) -> str:
    return hashlib.sha256(folder.encode(errors="replace")).hexdigest()[:12]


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
        return project.record(gap_edit(backlog_of(project), **gap))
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
    undone = {
        each.number: set(each.decisions[0].value)
        for each in project.history()
        if each.decisions[0].kind == "undo" and not each.is_undone
    }
    entries = [number for number, covered in undone.items() if covered & set(batches)]
    others = {each for number in entries for each in undone[number]} - set(batches)
    return project.undo(*entries, *others) if entries else batches[0]


def download(project: Project, what: str) -> Response:
    check_choice("what", what, ("workbook", "slides", "report", "briefs"))
    with TemporaryDirectory(prefix="gistmap-") as name:
        folder = Path(name) / "export"
        format = "xlsx" if what == "workbook" else "csv"
        project.export(folder, format=format, report=what == "report", slides=what == "slides")
        if what == "briefs":
            (folder / what).mkdir(exist_ok=True)
            shutil.make_archive(str(folder / what), "zip", folder / what)
        ending = {"workbook": "xlsx", "slides": "pptx", "report": "html", "briefs": "zip"}[what]
        content = next(folder.glob(f"*.{ending}")).read_bytes()
    headers = {"X-Name": f"{what}.{ending}"}
    return Response(content, media_type="application/octet-stream", headers=headers)

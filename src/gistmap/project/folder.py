"""Run a job into a folder: find the work to continue, and write the new whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from gistmap.decisions import Decision
from gistmap.feedback import InputError, warn
from gistmap.io import narrowest_mode
from gistmap.io.output.atomic import MANIFEST, write_errors, written_files
from gistmap.io.source import as_path
from gistmap.io.store import is_saved, saved_kind
from gistmap.loading import TOPIC_KINDS, open_model
from gistmap.migration.folders import memory_of
from gistmap.options import Options
from gistmap.pipeline.output import check_output, write_findings
from gistmap.project import reviews
from gistmap.project.analysis import Analysis
from gistmap.project.running import Request, analysed
from gistmap.project.store import FILE, Store, is_project
from gistmap.report import Findings

LOCK = ".gistmap.lock"


def run_into(
    folder: Path,
    request: Request,
    fresh: bool,
    since: str | Path | None,
    done: tuple[Analysis, list[Decision]] | None,
) -> tuple[Analysis, Sequence[Findings], tuple[str, int]]:
    """Also gives the version of the project that the findings are of."""
    options, mode = request.options, narrowest_mode(request.options.inputs)
    check_output(folder, options, ["topics", "texts", "review"], ["model"])
    with _claimed(folder, mode):
        source = _folder_to_continue(folder, fresh, since)
        store = Store(source / FILE) if source and is_project(source) else None
        is_taken = is_project(folder) or is_saved(folder / "model")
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

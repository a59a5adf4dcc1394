"""Take a reader's files, and run a job on them in the background."""

import re
import shutil
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

import polars as pl

from gistmap.app.projects import Projects, home
from gistmap.feedback import Cancelled, InputError, Notice, Progress, check_choice, listening
from gistmap.io import TableFile, parse_dates, read_table, read_texts
from gistmap.io.tables.columns import choose_id_column, choose_text_columns, free_text_columns
from gistmap.io.tables.table import as_written, name_key
from gistmap.io.tables.threads import conversation_columns
from gistmap.options import Options
from gistmap.project import Project, open_project
from gistmap.text.markup import without_markup
from gistmap.topics.fit.codebook import read_codebook

_SAMPLE_ROWS = 2_000
_MOST_SEGMENTS = 2
_MOST_GROUPS = 12
_NAMES = {
    "weight": r"(\w*weight|wgt|wt)",
    "coded": r"codes?\d*|coded",
    "score": r".*(rating|score|stars|nps|csat|satisf|recommend).*",
    "id": r"respondent|(respondent|response|ticket|case)(id|number|no)",
    "time": r".*(wave|date|time|created|month|year|quarter).*",
}
MOST_BYTES = 500_000_000
"""For the file of texts, and for all the documents together."""
_DOCUMENTS = "uploaded-documents"
_PARTS = ("texts", "documents", "codebook")
_LAYOUT = ("sheet", "header", "separator", "encoding")
# Each job's sample, and its columns' roles.
_SAMPLES = {
    "gaps": ("inbox.csv", {"ticket": "thread", "created": "time"}),
    "topics": ("survey.csv", {"id": "id", "codes": "coded", "city": "by", "stars": "score"}),
}


def described(table: TableFile) -> dict[str, Any]:
    """The likely job, and each column's name, first cells and likely role."""
    roles = _roles(table)
    sample = table.rows(0, _SAMPLE_ROWS)
    columns = []
    for name in table.frame.columns:
        cells = [*filter(None, sample.joined([name]))][:3]
        values = [" ".join(without_markup(cell)[:200].split()) for cell in cells]
        wording = next(iter(table.aliases.get(name, ())), as_written(name))
        role = roles.get(name)
        columns.append({"name": name, "wording": wording, "values": values, "role": role})
    used = set(roles.values())
    job = "topics" if used & {"score", "weight", "coded"} and "thread" not in used else "gaps"
    return {"job": job, "rows": len(table.frame), "columns": columns}


def _roles(table: TableFile) -> dict[str, str]:
    roles = conversation_columns(table)
    if "thread" not in roles.values() and (id := choose_id_column(table, None)):
        roles[id] = "id"
    cells = {it: pl.Series(table.joined([it])).replace("", None) for it in table.frame.columns}
    for thread in (name for name, role in roles.items() if role == "thread"):
        # A conversation has the cells of its first message.
        cells = {name: it.filter(cells[thread].is_first_distinct()) for name, it in cells.items()}
    for role, pattern in _NAMES.items():
        for name, values in cells.items():
            is_free = name not in roles and (role == "coded" or role not in roles.values())
            if is_free and re.fullmatch(pattern, name_key(name)) and _suits(role, values):
                roles[name] = role
    if "text" not in roles.values():
        texts = [name for name in free_text_columns(table) if name not in roles]
        with suppress(InputError):
            texts = choose_text_columns(table, None, of_documents=False)
        roles |= dict.fromkeys(texts, "text")
    most = min(_MOST_GROUPS, len(table.frame) // 20)
    few = [it for it, values in cells.items() if it not in roles and 1 < values.n_unique() <= most]
    return roles | dict.fromkeys(few[:_MOST_SEGMENTS], "by")


def _suits(role: str, values: pl.Series) -> bool:
    if role == "id":
        return not values.has_nulls() and values.is_unique().all()
    if role == "time" and not values.str.contains("(?i)^wave").any():
        with suppress(InputError):
            return bool(len(parse_dates(values.drop_nulls().head(_SAMPLE_ROWS))))
        return False
    return values.count() > 0 and (role != "score" or values.n_unique() <= 15)


class Setups:
    """A setup is the files that one page has uploaded: its texts, documents and codebook."""

    def __init__(self, uploads: str, projects: Projects) -> None:
        self._uploads, self._projects = Path(uploads), projects
        self._sizes: dict[Path, int] = {}
        self._runs: dict[str, dict[str, Any]] = {}
        self._threads = ThreadPoolExecutor()

    def new_file(self, size: int, setup: str, part: str, path: str, first: str) -> BinaryIO:
        check_choice("part", part, _PARTS)
        folder = self._folder(setup, part)
        file = (folder / path).resolve()
        if folder not in file.parents:
            raise InputError(f"{path!r} isn't a file's name. Rename the file.")
        if first == "true":
            shutil.rmtree(folder, ignore_errors=True)
        self._sizes[folder] = size + (0 if first == "true" else self._sizes.get(folder, 0))
        if self._sizes[folder] > MOST_BYTES:
            raise InputError(f"The files are over the limit of {MOST_BYTES // 10**6} MB.")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file.open("wb")

    def preview(self, project: Project | None, setup: str, reading: Any) -> dict[str, Any]:
        said: list[Notice | Progress] = []
        if project:
            reading = {key: it for key, it in project.options.reading.items() if key in _LAYOUT}
        with listening(said.append):
            table = read_table(self._uploaded(setup, "texts") or "", **reading)
        with listening(lambda _: None):
            return described(table) | {"notices": [it for it in said if isinstance(it, Notice)]}

    def run(self, project: Project | None, **asked: Any) -> dict[str, str]:
        """Start a project, or add to this one."""
        state = self._runs[id := uuid4().hex] = {"stage": "Reading the files", "notices": []}

        def listen(event: Notice | Progress) -> None:
            if isinstance(event, Progress):
                state.update(event._asdict())
            elif event not in state["notices"]:
                state["notices"].append(event)
            if state.pop("is_cancelled", False):
                raise Cancelled

        def work() -> None:
            try:
                with listening(listen):
                    done = self._add(project, asked["setup"]) if project else self._start(**asked)
                state.update(project=self._projects.remember(done), ended="done")
            except Cancelled:
                state.update(ended="cancelled")
            except Exception as error:
                if not isinstance(error, InputError | OSError):
                    traceback.print_exc()
                state.update(error=str(error) or repr(error), ended="failed")

        self._threads.submit(copy_context().run, work)
        return {"run": id}

    def progress(self, run: str, cancel: str) -> dict[str, Any]:
        self._runs[run]["is_cancelled"] = cancel == "true"
        return dict(self._runs[run])

    def close(self) -> None:
        for state in self._runs.values():
            state["is_cancelled"] = True
        self._threads.shutdown()

    def _start(self, setup: str = "", sample: str = "", **asked: Any) -> Project:
        texts, documents, codebook = (self._uploaded(setup, part) for part in _PARTS)
        if sample:
            # In a checkout, the examples lie beside the source.
            places = (Path(__file__).parents[up] / "examples" for up in (1, 3))
            examples, (file, roles) = next(filter(Path.exists, places)), _SAMPLES[sample]
            texts, documents = examples / file, examples / "articles"
            name = f"Sample {file[:-4]}"
            asked = {"job": sample, "name": name, "roles": roles.items(), "tone": True}
        options = _options(asked, codebook)
        folder = _new_folder(asked.get("name") or Path(texts or "").stem)
        try:
            kept = _kept(documents, folder) if documents and asked["job"] == "gaps" else None
            return Project.run(folder, read_texts(texts or "", **options.reading), options, kept)
        except BaseException:
            shutil.rmtree(folder)
            raise

    def _add(self, project: Project, setup: str) -> Project:
        texts, documents = self._uploaded(setup, "texts"), self._uploaded(setup, "documents")
        earlier, running = [*project.folder.glob(f"{_DOCUMENTS}/*")], project
        if documents:
            reading = {"source": str(_kept(documents, project.folder).resolve())}
            running = open_project(project.folder, document_reading=reading)
        running.add(texts) if texts else running.reread()
        for folder in earlier if documents else ():
            shutil.rmtree(folder)
        return project

    def _folder(self, setup: str, part: str) -> Path:
        return (self._uploads / re.sub(r"\W", "", f"setup{setup}") / part).resolve()

    def _uploaded(self, setup: str, part: str) -> Path | None:
        """The one file or folder that was chosen, or the folder of several."""
        found = [*self._folder(setup, part).glob("*")]
        return found[0].parent if found[1:] else next(iter(found), None)


def _options(asked: dict[str, Any], codebook: Path | None) -> Options:
    columns = defaultdict(list)
    for name, role in asked["roles"]:
        columns[role].append(name)
    one = {role: names[0] for role, names in columns.items()}
    reading = {role: one.get(role) for role in ("thread", "author", "role")}
    reading |= asked.get("reading", {}) | {"id": one.get("id", None if "thread" in one else "none")}
    # A ticket's columns are joined, while each of a survey's questions is coded apart.
    is_survey, count = asked["job"] == "topics", asked.get("count") or "auto"
    return Options(
        reading=reading | {"column": one.get("text") if is_survey else columns["text"] or None},
        question=columns["text"] if is_survey and columns["text"][1:] else (),
        time=one.get("time"),
        by=columns["by"],
        score=one.get("score"),
        scale=(asked.get("scale") or None) if "score" in one else None,
        nps=is_survey and bool(asked.get("nps")) and "score" in one,
        tone=is_survey and bool(asked.get("tone")),
        n_topics=int(count) if count.isdecimal() else count,
        coded=columns["coded"],
        codebook=[entry._asdict() for entry in read_codebook(codebook if is_survey else None)],
        weight=one.get("weight"),
    )


def _new_folder(name: str) -> Path:
    name = re.sub(r"[^\w -]+", " ", name).strip()[:60] or "Project"
    names = (f"{name} {number}" if number > 1 else name for number in count(1))
    folder = next(it for it in map((home() / "projects").joinpath, names) if not it.exists())
    folder.mkdir(parents=True)
    return folder


def _kept(documents: Path, project: Path) -> Path:
    """A copy in the project, since next week's texts are matched with the same documents."""
    copy = project / _DOCUMENTS / uuid4().hex[:8] / documents.name
    copy.parent.mkdir(0o700, parents=True)
    (shutil.copytree if documents.is_dir() else shutil.copyfile)(documents, copy)
    return copy

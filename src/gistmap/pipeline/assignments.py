"""`find_assignments` and its result."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from gistmap.assignment import Capacity, Conflicts, assign, checked_request
from gistmap.feedback import warn
from gistmap.io import TextFile, read_capacities, read_conflicts
from gistmap.options import Settings
from gistmap.pipeline.matches import index_of, index_or_documents
from gistmap.pipeline.output import Result, table
from gistmap.report import Findings
from gistmap.results import Table
from gistmap.retrieval.ranking import document_table, given_matches, score_rows
from gistmap.rows import Rows
from gistmap.text.inputs import Texts

if TYPE_CHECKING:
    from gistmap.pipeline.matches import Shelved


class Assignments(Result):
    """What `find_assignments` found.

    assignments : text_id, doc_id, score, text, title and verdict, by text and then best first.
    documents : doc_id, title, and how many texts each was given.
    """

    assignments = table("assignments", chart="score")
    documents = table("documents", chart="texts")

    def _main(self) -> Table:
        return self.assignments


def find_assignments(
    texts: Texts | TextFile,
    documents: "Shelved",
    per_text: int,
    capacity: Capacity | str | Path,
    *,
    min_load: int = 0,
    conflicts: Conflicts | str | Path = (),
    encoder: object = "auto",
    language: str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
) -> Assignments:
    """Share the texts out among the documents, as the command `assign` does.

    `texts` and `documents` are as in `find_matches`, and the limits as in `assign`. `capacity` may
    also be a file of doc_id and capacity, and `conflicts` one of text_id and doc_id.
    """
    settings = Settings(encoder, language, random_state, n_jobs, cache, device)
    settings.warn_if_fixed_by(documents)
    limits = per_text, capacity, min_load, conflicts
    return Assignments([assignment_findings(Rows.of(texts), documents, *limits, settings)])


def assignment_findings(
    rows: Rows,
    documents: "Shelved",
    per_text: int,
    capacity: Capacity | str | Path,
    min_load: int,
    conflicts: Conflicts | str | Path,
    settings: Settings,
) -> Findings:
    capacity = read_capacities(capacity) if isinstance(capacity, str | Path) else capacity
    given, ids = index_or_documents(documents), rows.ids
    doc_ids = [each.id for each in given] if isinstance(given, list) else given.corpus.ids
    if isinstance(conflicts, str | Path):
        conflicts = read_conflicts(conflicts, set(ids), set(doc_ids))
        _warn_of_row_numbers(rows.file, {text for text, _ in conflicts})
    barred = list(conflicts)
    checked_request(ids, doc_ids, per_text, capacity, min_load, barred)

    index, batch = index_of(given, rows.texts, settings).fit_texts(rows.texts)
    batch = index.encode(batch)
    pairs = assign(
        score_rows(index, batch),
        per_text,
        capacity,
        min_load=min_load,
        conflicts=barred,
        text_ids=ids,
        doc_ids=doc_ids,
    )
    loads = document_table(index.corpus, Counter(pairs["doc_id"]))
    chosen = pl.Series(map(index.corpus.position, pairs["doc_id"])).to_numpy()
    texts_and_titles = {
        "text": [text for text in rows.texts for _ in range(per_text)],
        "title": [index.corpus.title(each) for each in chosen.tolist()],
    }
    added = pl.DataFrame(texts_and_titles, dict.fromkeys(texts_and_titles, pl.String))
    matches = given_matches(index, batch, chosen.reshape(-1, per_text))
    assignments = pairs.to_polars().hstack([*added, matches["verdict"]])
    return Findings(
        tables={"assignments": assignments, "documents": loads},
        rows=rows,
        kind="assign",
        source=rows.file.name,
        texts=rows.texts,
        ids=rows.own_ids,
        language=index.language,
        seed=settings.seed,
        vectors=batch.row_vectors,
        matches=matches,
    )


def _warn_of_row_numbers(file: TextFile, named: set[str]) -> None:
    """A paper's own number may be a row's too, and the wrong pair would then be kept apart."""
    if file.id_column or not named:
        return
    for column in file.frame.columns:
        cells = [cell.strip() for cell in file.joined([column])]
        if cells != file.ids and len(set(cells)) == len(cells) and named.issubset(cells):
            warn(
                f"{file.name} has no column `id`, so the conflicts name its rows by position, "
                f"from 1. If they mean its column {column!r}, name that with --id."
            )
            return

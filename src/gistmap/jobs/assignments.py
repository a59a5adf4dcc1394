"""`find_assignments` and its result."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from gistmap.files import TextFile, read_capacities, read_conflicts
from gistmap.jobs.matches import index_of, index_or_documents
from gistmap.jobs.result import Result
from gistmap.jobs.rows import Rows
from gistmap.matching.assignment import Capacity, Conflicts, assign, check_assignment
from gistmap.matching.ranking import document_table, given_matches, score_rows
from gistmap.report import Findings
from gistmap.results import Table
from gistmap.settings import Settings
from gistmap.text.inputs import Texts

if TYPE_CHECKING:
    from gistmap.jobs.matches import Shelved


@dataclass(frozen=True, repr=False, kw_only=True)
class Assignments(Result):
    """What `find_assignments` found.

    assignments : text_id, doc_id, score, text and title, by text and then best first.
    documents : doc_id, title, and how many texts each was given.
    """

    assignments: Table
    documents: Table

    def _main(self) -> Table:
        return self.assignments

    def _tables(self) -> dict[str, pl.DataFrame]:
        return {"assignments": self.to_polars(), "documents": self.documents.to_polars()}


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
    rows = Rows.of(texts)
    capacity = read_capacities(capacity) if isinstance(capacity, str | Path) else capacity
    barred = read_conflicts(conflicts) if isinstance(conflicts, str | Path) else list(conflicts)
    given, ids = index_or_documents(documents), rows.ids
    doc_ids = [each.id for each in given] if isinstance(given, list) else given.shelf.ids
    check_assignment(ids, doc_ids, per_text, capacity, min_load=min_load, conflicts=barred)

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
    loads = document_table(index.shelf, Counter(pairs["doc_id"]))
    chosen = pl.Series(map(index.shelf.position, pairs["doc_id"])).to_numpy()
    texts_and_titles = {
        "text": [text for text in rows.texts for _ in range(per_text)],
        "title": [index.shelf.title(each) for each in chosen.tolist()],
    }
    added = pl.DataFrame(texts_and_titles, dict.fromkeys(texts_and_titles, pl.String))
    pairs = Table(pairs.to_polars().hstack(added), chart="score")
    findings = Findings(
        kind="assign",
        source=rows.name,
        texts=rows.texts,
        ids=rows.own_ids,
        language=index.language,
        seed=settings.seed,
        vectors=batch.row_vectors,
        documents=loads,
        matches=given_matches(index, batch, chosen.reshape(-1, per_text)),
    )
    return Assignments(assignments=pairs, documents=Table(loads, chart="texts"), _findings=findings)

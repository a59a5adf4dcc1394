"""Match texts with documents: each with its best, or shared out within limits."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import polars as pl

from gistmap import io
from gistmap.assignment import Capacity, Conflicts, assign, checked_request
from gistmap.feedback import InputError, check_choice, warn
from gistmap.io import Document, TextFile
from gistmap.io.store import is_saved
from gistmap.loading import open_saved
from gistmap.numerics import blocks
from gistmap.options import Options, Settings
from gistmap.pipeline.output import Result, check_output, fill, staging, table
from gistmap.pipeline.streams import Sink, Tally, TextStream
from gistmap.report import Findings
from gistmap.results import Table
from gistmap.retrieval.corpus import Documents, as_documents, document_table
from gistmap.retrieval.default import DefaultIndex, build_index
from gistmap.retrieval.index import Batch, Evidence, Index, match_table, plain_evidence
from gistmap.rows import Rows
from gistmap.text.inputs import Texts

if TYPE_CHECKING:
    from gistmap.matcher import Matcher
    from gistmap.papers.cgnet import CGNet

Shelved: TypeAlias = "Documents | Index | Matcher | CGNet"

_MATCHES_A_CHUNK = 100_000
_SAMPLED_RANKS = 5


class Matches(Result):
    """What `find_matches` found.

    matches : the rows of `Matcher.match`.
    documents : doc_id, title, and how many texts each is the best match of.
    """

    matches = table("matches", chart="score")
    documents = table("documents", chart="texts")

    def _main(self) -> Table:
        return self.matches


def find_matches(
    texts: Texts | TextFile,
    documents: Shelved,
    *,
    top: int | Literal["all"] = 5,
    concepts: bool = False,
    method: str = "default",
    encoder: object = "auto",
    language: str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
) -> Matches:
    """Find each text's best documents, with the reasons, as the command `match` does.

    `texts` are what `read_texts` returns, or a list or column of strings. `documents` are what
    `Matcher.fit` takes, or a fitted matcher. `method` is "default" or "cgnet". `top`, `concepts`
    and the other settings are `Matcher`'s.
    """
    settings = Settings(encoder, language, random_state, n_jobs, cache, device)
    settings.warn_if_fixed_by(documents)
    rows = Rows.of(texts)
    ids = rows.ids
    index, batch = index_of(documents, rows.texts, settings, method).fit_texts(rows.texts)
    matches = index.best_matches(batch, top, _evidence_format(index, concepts))
    tally = _tally(matches, rows.texts, 0, ids)
    findings = _findings(index, tally, rows.file.name, settings.seed, batch)
    tables = {"matches": match_table(matches, ids, rows.texts), **findings.tables}
    return Matches([replace(findings, rows=rows, tables=tables)])


def stream_matches(
    stream: TextStream,
    documents: Shelved,
    out: Path,
    options: Options,
    *,
    top: int | str = 5,
    concepts: bool = False,
    method: str = "default",
) -> Tally:
    """Write what `find_matches` would, while holding one chunk of the texts at a time."""
    names = (["documents"], ["matches"]) if stream.parts else (["matches", "documents"], [])
    check_output(out, options, *names)
    # Repeated ids are refused before the documents are encoded.
    stream.first.ids  # noqa: B018
    head = stream.head()
    index, batch = index_of(documents, head, options, method).fit_texts(head)
    _evidence_format(index, concepts)
    work = partial(_match_chunks, top=top, concepts=concepts)
    held: list[pl.DataFrame] = []

    def hold(matches: pl.DataFrame) -> None:
        held.append(matches)
        io.check_fits(pl.concat(held), options.format)

    with staging(out, options, *names) as folder:
        if stream.parts:
            tally = stream.run_parts(work, index, options, folder / "matches", options.format)
        elif options.format == "xlsx":
            # A workbook's sheets are written together.
            tally = work(index, stream.chunks(), hold, head=batch)
        else:
            with io.table_writer(folder / f"matches.{options.format}") as write:
                tally = work(index, stream.chunks(), write, head=batch)
        is_whole = not stream.parts and tally.statuses.total() == len(head)
        findings = _findings(index, tally, stream.name, options.seed, batch if is_whole else None)
        tables = {"matches": pl.concat(held)} if held else {}
        fill(folder, {**tables, **findings.tables}, [findings], options)
    return tally


def documents_at(path: str | Path, options: Options) -> list[Document] | Index:
    """The documents of a file or a folder, or the index that is saved there."""
    if not is_saved(path):
        reading = {k: v for k, v in options.document_reading.items() if k != "source"}
        return io.read_documents(Path(path), without=options.inputs, **reading)
    index = open_saved(path, options)
    if not isinstance(index, Index):
        raise InputError(f"{path} is a topic model. Give documents, or their index.")
    return index


def index_of(
    documents: Shelved, texts: list[str] | None, settings: Settings, method: str = "default"
) -> Index:
    """The index that the caller has, or a new one. The texts' language helps choose the encoder."""
    check_choice("method", method, ("default", "cgnet"))
    given = index_or_documents(documents)
    if isinstance(given, Index):
        if method == "cgnet" and isinstance(given, DefaultIndex):
            raise InputError("That index is for the default method. Give the documents themselves.")
        return given
    if method == "default":
        return build_index(given, texts, settings)
    from gistmap.papers.cgnet import CGNet

    shared: dict[str, Any] = {"encoder": settings.encoder, "language": settings.language}
    shared |= {"random_state": settings.random_state, **settings.resources._asdict()}
    return CGNet(**shared).fit(given, texts=texts).index_


def index_or_documents(documents: Shelved) -> Index | list[Document]:
    if isinstance(documents, Index):
        return documents
    # Readers give lists, so the commands are spared importing scikit-learn.
    if not isinstance(documents, list):
        from gistmap.retrieval.base import BaseMatcher

        if isinstance(documents, BaseMatcher):
            return documents.index_
    return as_documents(documents)


def _evidence_format(index: Index, concepts: bool) -> Evidence:
    if not concepts:
        return plain_evidence
    if not isinstance(index, DefaultIndex):
        raise InputError("--concepts is for the default method. Leave it out.")
    from gistmap.papers.cgnet.evidence import concept_evidence

    return concept_evidence(index)


def _match_chunks(
    index: Index,
    chunks: Iterable[TextFile],
    write: Sink,
    *,
    top: int | str,
    concepts: bool,
    head: Batch | None = None,
) -> Tally:
    """`head` is the first chunk, which has been cleaned already."""
    size, tally = 1 + _MATCHES_A_CHUNK // index.rank_count(top), Tally()
    for chunk in chunks:
        is_head = head is not None and len(head.of_row) == len(chunk.texts)
        batch, head = head if head and is_head else index.read(chunk.texts), None
        for part in blocks(len(chunk.texts), size):
            matches = index.best_matches(batch.rows(part), top, _evidence_format(index, concepts))
            write(match_table(matches, chunk.ids[part], chunk.texts[part]))
            tally += _tally(matches, chunk.texts[part], chunk.start + part.start, chunk.ids[part])
    return tally


def _tally(matches: pl.DataFrame, texts: list[str], start: int, ids: list[str]) -> Tally:
    best, position = matches.filter(rank=1), pl.col("position")
    sample = matches.filter(pl.col("rank") <= _SAMPLED_RANKS).with_columns(
        row=position + start,
        text=pl.lit(pl.Series(texts, dtype=pl.String)).gather(position),
        text_id=pl.lit(pl.Series(ids, dtype=pl.String)).gather(position),
    )
    answered = best.filter(pl.col("verdict") != "none")["doc_id"]
    tally = Tally()
    tally += Tally(Counter(best["verdict"]), Counter(answered), sample)
    return tally


def _findings(index: Index, tally: Tally, source: str, seed: int, whole: Batch | None) -> Findings:
    """`whole` holds all the texts, if they were few enough."""
    assert tally.sample is not None
    best = tally.sample.filter(rank=1)
    texts = best["text"].to_list()
    batch = whole._replace(of_row=whole.of_row[best["row"]]) if whole else index.read(texts)
    documents = document_table(index.corpus, tally.winners)
    matches = tally.sample.with_columns(position=pl.col("row").rank("dense") - 1)
    about = source, texts, index.language, seed, best["text_id"].to_list(), batch.row_vectors
    return Findings(
        "match", *about, {"documents": documents}, tally.statuses.total(), matches=matches
    )


class Limits(NamedTuple):
    per_text: int
    capacity: Capacity | str | Path
    min_load: int
    conflicts: Conflicts | str | Path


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
    documents: Shelved,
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
    limits = Limits(per_text, capacity, min_load, conflicts)
    return Assignments([assignment_findings(Rows.of(texts), documents, limits, settings)])


def assignment_findings(
    rows: Rows, documents: Shelved, limits: Limits, settings: Settings
) -> Findings:
    per_text, capacity, min_load, conflicts = limits
    capacity = io.read_capacities(capacity) if isinstance(capacity, str | Path) else capacity
    given, ids = index_or_documents(documents), rows.ids
    doc_ids = [each.id for each in given] if isinstance(given, list) else given.corpus.ids
    if isinstance(conflicts, str | Path):
        conflicts = io.read_conflicts(conflicts, set(ids), set(doc_ids))
        _warn_of_row_numbers(rows.file, {text for text, _ in conflicts})
    barred = list(conflicts)
    checked_request(ids, doc_ids, per_text, capacity, min_load, barred)

    index, batch = index_of(given, rows.texts, settings).fit_texts(rows.texts)
    batch = index.encode(batch)
    rest: Any = {"min_load": min_load, "conflicts": barred, "text_ids": ids, "doc_ids": doc_ids}
    pairs = assign(index.score_rows(batch), per_text, capacity, **rest)
    loads = document_table(index.corpus, Counter(pairs["doc_id"]))
    chosen = pl.Series(map(index.corpus.position, pairs["doc_id"])).to_numpy()
    texts = pl.Series("text", [text for text in rows.texts for _ in range(per_text)], pl.String)
    matches = index.given_matches(batch, chosen.reshape(-1, per_text))
    assignments = pairs.to_polars().hstack([texts, matches["title"], matches["verdict"]])
    tables = {"assignments": assignments, "documents": loads}
    about = rows.file.name, rows.texts, index.language, settings.seed, rows.own_ids
    return Findings("assign", *about, batch.row_vectors, tables, rows=rows, matches=matches)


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

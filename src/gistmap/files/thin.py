"""A first version of the readers and writers, for clean files."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gistmap.errors import InputError
from gistmap.files.document import Document, Part

FORMATS = ("csv", "xlsx", "parquet", "jsonl")


@dataclass
class TableFile:
    name: str
    frame: pl.DataFrame

    def has(self, name: str) -> bool:
        return name in self.frame.columns

    def column(self, name: str) -> list[str]:
        if not self.has(name):
            raise InputError(f"{self.name} has no column {name!r}.")
        return self.frame[name].cast(pl.String).fill_null("").to_list()

    def where(self, row: int) -> str:
        return f"{self.name}, line {row + 2}"


@dataclass
class TextFile(TableFile):
    text_columns: list[str]
    texts: list[str]
    ids: list[str]


def read_table(source: str | Path, **options: Any) -> TableFile:
    path = Path(source)
    if path.suffix == ".jsonl":
        return TableFile(path.name, pl.read_ndjson(path))
    if path.suffix == ".txt":
        return TableFile(path.name, pl.DataFrame({"text": path.read_text().splitlines()}))
    return TableFile(path.name, pl.read_csv(path, infer_schema=False))


def read_texts(
    source: str | Path,
    *,
    column: str | Sequence[str] | None = None,
    id: str | None = None,
    **options: Any,
) -> TextFile:
    table = read_table(source, **options)
    columns = [column] if isinstance(column, str) else list(column or ["text"])
    texts = ["\n".join(row) for row in zip(*map(table.column, columns), strict=True)]
    id = id or next(filter(table.has, ["_id", "id"]), None)
    ids = table.column(id) if id else [str(row + 1) for row in range(len(texts))]
    return TextFile(table.name, table.frame, columns, texts, ids)


def read_chunks(source: str | Path, rows: int, **options: Any) -> Iterator[TextFile]:
    whole = read_texts(source, **options)
    for start in range(0, len(whole.texts), rows):
        part = slice(start, start + rows)
        yield TextFile(
            whole.name, whole.frame[part], whole.text_columns, whole.texts[part], whole.ids[part]
        )


def read_documents(
    source: str | Path, *, by_folder: bool = False, **options: Any
) -> list[Document]:
    folder = Path(source)
    if not folder.is_dir():
        table = read_texts(source, **options)
        return [Document(*row) for row in zip(table.ids, table.texts, strict=True)]
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".txt", ".md"))
    names = [path.relative_to(folder).as_posix() for path in paths]
    return [Document(n, (folder / n).read_text(), None, (Part(0, n),)) for n in names]


def parse_dates(values: Iterable[Any], order: str = "auto") -> Any:
    return np.array([value or "NaT" for value in values], "datetime64[s]")


def with_results(table: TableFile, results: pl.DataFrame) -> pl.DataFrame:
    clashes = {name: f"{name}_input" for name in results.columns if table.has(name)}
    return table.frame.rename(clashes).hstack(results)


def check_fits(frame: pl.DataFrame, format: str) -> None:
    if format == "xlsx" and frame.height >= 2**20:
        raise InputError("Too many rows for a worksheet. Use --format csv.")


def write_table(path: str | Path, frame: pl.DataFrame, format: str | None = None) -> None:
    format = format or Path(path).suffix[1:]
    if format in ("csv", "xlsx"):
        frame = frame.with_columns(
            pl.col(name).cast(pl.List(pl.String)).list.join("; ")
            for name, kind in frame.schema.items()
            if kind == pl.List
        )
    if format == "csv":
        frame.write_csv(path, include_bom=True)
    else:
        getattr(frame, "write_" + {"xlsx": "excel", "jsonl": "ndjson"}.get(format, format))(path)


class TableWriter:
    def __init__(self) -> None:
        self.frames: list[pl.DataFrame] = []

    def write(self, frame: pl.DataFrame) -> None:
        self.frames.append(frame)


@contextmanager
def table_writer(path: str | Path, format: str | None = None) -> Iterator[TableWriter]:
    writer = TableWriter()
    yield writer
    write_table(path, pl.concat(writer.frames), format)


def table_names(names: Iterable[str], format: str) -> list[str]:
    return ["results.xlsx"] if format == "xlsx" else [f"{name}.{format}" for name in names]


def write_tables(folder: str | Path, tables: Mapping[str, pl.DataFrame], format: str) -> None:
    for name, frame in tables.items():
        write_table(Path(folder) / f"{name}.{format}", frame, format)


def check_output_folder(path: str | Path, names: Iterable[str] = (), **options: Any) -> None:
    if Path(path).is_file():
        raise InputError(f"{path} is a file. Give --out a folder.")


def check_output_file(path: str | Path, format: str | None = None, **options: Any) -> None:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give --out a file.")


@contextmanager
def output_folder(path: str | Path, names: Iterable[str] = (), **options: Any) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as staging:
        yield Path(staging)
        shutil.copytree(staging, path, dirs_exist_ok=True)

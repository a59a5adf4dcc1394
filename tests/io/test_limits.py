"""Input past a limit is refused by name. Limits on size are lowered here, to keep files small."""

import gzip
import subprocess
import sys
import zipfile
import zlib

import polars as pl
import pytest
import xlsxwriter

from gistmap import InputError
from gistmap.io import limits, read_documents, read_texts


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "id,text\n1,ok\n2," + "x" * 1001),
        ("t.csv", 'id,text\n1,"' + "never closed\n" * 999),
        ("t.txt", "x" * 9000),
        ("t.jsonl", '{"text": "%s"}' % ("x" * 1001)),
    ],
    ids=range(4),
)
def test_cell_size(save, low_limits, name, content):
    with pytest.raises(InputError, match="limit on cell size, 1,000 characters"):
        read_texts(save(content, name))
    assert read_texts(save("text\n" + "é" * 1000)).texts == ["é" * 1000]


def test_unpacked_size(save, tmp_path, low_limits):
    content = b"text\n" + b"the same\n" * 50_000
    paths = [save(gzip.compress(content), "t.csv.gz")]
    for name, part in [("t.zip", "t.csv"), ("t.xlsx", "xl/workbook.xml"), ("t.docx", "word/x.xml")]:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(part, content)
        paths.append(tmp_path / name)
    pl.select(text=pl.repeat("x" * 900, 50_000)).write_parquet(tmp_path / "t.parquet")
    paths.append(save(b"%PDF-1.4 stream\n" + zlib.compress(content) + b"\n%%EOF", "t.pdf"))
    for path in [*paths, tmp_path / "t.parquet"]:
        with pytest.raises(InputError, match="limit on unpacked size"):
            read_documents(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", "[" * 100_000),
        ("t.jsonl", '{"a":' * 200 + "1" + "}" * 200),
        ("t.json", '[{"a":' + "[" * 200 + "]" * 200 + "}]"),
        ("t.md", ">" * 500 + " deep"),
    ],
    ids=range(4),
)
def test_nesting(save, name, content):
    with pytest.raises(InputError, match="limit on nesting"):
        read_documents(save(content, name))


def test_a_word_file_that_nests_too_deep(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.docx", "w") as archive:
        archive.writestr("word/document.xml", "<a>" * 5000 + "</a>" * 5000)
    with pytest.raises(InputError, match="limit on nesting"):
        read_documents(tmp_path)


def test_document_length(save, low_limits):
    with pytest.raises(InputError, match="limit of 1,000 characters"):
        read_documents(save("word " * 300, "t.txt"))


def test_columns(save):
    with pytest.raises(InputError, match="limit of 50,000 columns"):
        read_texts(save("text" + ",a" * 50_000))


@pytest.mark.parametrize(
    "content",
    [
        "text" + ",a" * 999 + "\nx" * 60_000,
        "<html><table>" + "<tr>" + "<td colspan=999>" * 49 + "<tr><td>x" * 2000,
    ],
    ids=["csv", "html"],
)
def test_a_small_file_that_spans_countless_cells(save, content):
    with pytest.raises(InputError, match="limit of 50,000,000 cells"):
        read_texts(save(content))


def test_a_workbook_that_repeats_one_long_string(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "OFFICE_BYTES", 2_000_000)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 30_000] * 100)
    with pytest.raises(InputError, match="limit on unpacked size, 2 MB"):
        read_texts(tmp_path / "t.xlsx")


def test_a_stray_cell_in_a_sheets_far_corner(tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "text"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read_texts(tmp_path / "t.xlsx")


def test_importing_the_readers_loads_nothing_slow():
    heavy = "pypdfium2 pyreadstat xlsxwriter chardet markdown_it scipy pandas"
    script = f"import sys, gistmap.io; print(*set({heavy.split()}) & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_a_stray_cell_within_the_limit_on_a_sheets_span(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "Slow"])
        sheet.write(39_999, 899, "x")
    with pytest.raises(InputError, match="5,000,000 cells: it spans 40,000 rows and 900"):
        read_texts(tmp_path / "t.xlsx")


def test_a_very_wide_table_needs_its_column_named(save):
    path = save([[f"q{at}" for at in range(5001)], *[["It is slow", *[1] * 5000]] * 3])
    with pytest.raises(InputError, match=r"5,001 columns.*--column"):
        read_texts(path)
    assert read_texts(path, column="q0").texts == ["It is slow"] * 3

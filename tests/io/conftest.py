import csv
import io
import logging
import warnings
import zipfile

import pytest

from gistmap import GistmapWarning


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings(action="error", category=GistmapWarning):
        yield


@pytest.fixture
def said(caplog):
    """`said.text` holds the guesses that were announced."""
    caplog.set_level(logging.INFO, "gistmap")
    return caplog


@pytest.fixture
def save(tmp_path):
    """Write bytes, text, or rows as CSV, and return the file's path."""

    def write(content, name="table.csv", encoding="utf-8", **dialect):
        if isinstance(content, list):
            buffer = io.StringIO()
            csv.writer(buffer, **dialect).writerows(content)
            content = buffer.getvalue()
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def save_workbook(tmp_path):
    """Write sheets of rows as xlsx, and return the file's path."""

    def write(name="table.xlsx", **sheets):
        from openpyxl import Workbook

        book = Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append([None if cell == "" else cell for cell in row])
        book.save(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file span many blocks, as a large one does."""
    monkeypatch.setattr("gistmap.io.source.BLOCK_BYTES", 300)
    monkeypatch.setattr("gistmap.io.tables.records._BATCH", 17)
    for module in ("texts", "columns"):
        monkeypatch.setattr(f"gistmap.io.tables.{module}.SAMPLE_ROWS", 30)


@pytest.fixture
def save_ods(tmp_path):
    """Write the XML of a sheet's rows as an OpenDocument workbook."""

    def write(rows):
        spaces = " ".join(
            f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
            for name in ("office", "table", "text", "manifest")
        )
        with zipfile.ZipFile(tmp_path / "table.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
            archive.writestr(
                "content.xml",
                f"<office:document-content {spaces}><office:body><office:spreadsheet>"
                f'<table:table table:name="Data">{rows}</table:table>'
                "</office:spreadsheet></office:body></office:document-content>",
            )
        return tmp_path / "table.ods"

    return write

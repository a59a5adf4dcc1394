"""Read tables and documents as people save them, and write results safely."""

from gistmap.files.documents.document import Document, DocumentList, Part
from gistmap.files.documents.html import html_text
from gistmap.files.documents.markdown import markdown_text
from gistmap.files.documents.reading import read_documents
from gistmap.files.output.folders import check_output_file, check_output_folder, output_folder
from gistmap.files.output.writing import (
    FORMATS,
    check_fits,
    table_format,
    table_names,
    table_writer,
    write_table,
    write_tables,
)
from gistmap.files.source import not_found
from gistmap.files.tables.constraints import read_capacities, read_conflicts
from gistmap.files.tables.dates import parse_dates
from gistmap.files.tables.frames import DataFrame
from gistmap.files.tables.options import TableOptions
from gistmap.files.tables.reading import read_table
from gistmap.files.tables.table import TableFile
from gistmap.files.tables.texts import TextFile, read_chunks, read_texts, with_results

__all__ = [
    "FORMATS",
    "DataFrame",
    "Document",
    "DocumentList",
    "Part",
    "TableFile",
    "TableOptions",
    "TextFile",
    "check_fits",
    "check_output_file",
    "check_output_folder",
    "html_text",
    "markdown_text",
    "not_found",
    "output_folder",
    "parse_dates",
    "read_capacities",
    "read_chunks",
    "read_conflicts",
    "read_documents",
    "read_table",
    "read_texts",
    "table_format",
    "table_names",
    "table_writer",
    "with_results",
    "write_table",
    "write_tables",
]

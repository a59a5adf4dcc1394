"""Read tables and documents as people save them, and write results safely."""

from gistmap.files.constraints import read_capacities, read_conflicts
from gistmap.files.dates import parse_dates
from gistmap.files.document import Document, Part
from gistmap.files.output import check_output_file, check_output_folder, output_folder
from gistmap.files.reading import read_table
from gistmap.files.shelf import read_documents
from gistmap.files.table import TableFile
from gistmap.files.texts import TextFile, read_chunks, read_texts, with_results
from gistmap.files.writing import (
    FORMATS,
    check_fits,
    table_names,
    table_writer,
    write_table,
    write_tables,
)

__all__ = [
    "FORMATS",
    "Document",
    "Part",
    "TableFile",
    "TextFile",
    "check_fits",
    "check_output_file",
    "check_output_folder",
    "output_folder",
    "parse_dates",
    "read_capacities",
    "read_chunks",
    "read_conflicts",
    "read_documents",
    "read_table",
    "read_texts",
    "table_names",
    "table_writer",
    "with_results",
    "write_table",
    "write_tables",
]

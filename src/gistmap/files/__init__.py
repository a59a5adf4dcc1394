"""Read tables and documents as people save them, and write results safely."""

from gistmap.files.document import Document, Part
from gistmap.files.thin import (
    FORMATS,
    TableFile,
    TextFile,
    check_fits,
    check_output_file,
    check_output_folder,
    output_folder,
    parse_dates,
    read_chunks,
    read_documents,
    read_table,
    read_texts,
    table_names,
    table_writer,
    with_results,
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
    "read_chunks",
    "read_documents",
    "read_table",
    "read_texts",
    "table_names",
    "table_writer",
    "with_results",
    "write_table",
    "write_tables",
]

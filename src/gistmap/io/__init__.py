"""Read tables and documents as people save them, and write results safely."""

from gistmap.io.documents.document import Document, Part
from gistmap.io.documents.reading import read_documents
from gistmap.io.output.atomic import narrowest_mode
from gistmap.io.output.folders import check_output_file, check_output_folder, output_folder
from gistmap.io.output.writing import (
    FORMATS,
    check_fits,
    table_format,
    table_names,
    table_writer,
    write_tables,
)
from gistmap.io.tables.constraints import read_capacities, read_conflicts
from gistmap.io.tables.dates import parse_dates
from gistmap.io.tables.reading import read_table
from gistmap.io.tables.table import TableFile
from gistmap.io.tables.texts import (
    DataFrame,
    TableOptions,
    TextFile,
    read_chunks,
    read_texts,
    with_results,
)

"""Read tables and documents as people save them, and write results safely."""

from gistmap.io.documents.document import Document as Document
from gistmap.io.documents.document import Part as Part
from gistmap.io.documents.reading import read_documents as read_documents
from gistmap.io.output.atomic import narrowest_mode as narrowest_mode
from gistmap.io.output.folders import check_output_file as check_output_file
from gistmap.io.output.folders import check_output_folder as check_output_folder
from gistmap.io.output.folders import output_folder as output_folder
from gistmap.io.output.writing import FORMATS as FORMATS
from gistmap.io.output.writing import check_fits as check_fits
from gistmap.io.output.writing import table_format as table_format
from gistmap.io.output.writing import table_names as table_names
from gistmap.io.output.writing import table_writer as table_writer
from gistmap.io.output.writing import write_tables as write_tables
from gistmap.io.tables.constraints import read_capacities as read_capacities
from gistmap.io.tables.constraints import read_conflicts as read_conflicts
from gistmap.io.tables.dates import parse_dates as parse_dates
from gistmap.io.tables.reading import read_table as read_table
from gistmap.io.tables.table import TableFile as TableFile
from gistmap.io.tables.texts import DataFrame as DataFrame
from gistmap.io.tables.texts import TableOptions as TableOptions
from gistmap.io.tables.texts import TextFile as TextFile
from gistmap.io.tables.texts import read_chunks as read_chunks
from gistmap.io.tables.texts import read_texts as read_texts
from gistmap.io.tables.texts import with_results as with_results

"""Bounds on what is read, set well above real use, so that a runaway file is refused quickly."""

from gistmap.feedback import InputError

CELL_CHARACTERS = 10_000_000
DOCUMENT_CHARACTERS = 100_000_000
COLUMNS = 50_000
SHEET_CELLS = 50_000_000
# A sheet may span this many cells however few of them are filled, and more if 1 in 100 is.
SPARSE_CELLS = 5_000_000
NESTING = 100
# Real tables shrink to a third or a tenth. A small file may shrink by any factor.
UNPACKED_BYTES = 250_000_000
UNPACKED_RATIO = 100
# Parquet stores a repeated value once, so ordinary files shrink much further.
PARQUET_ALLOWANCE = 10
# A workbook or a Word file is held in memory whole.
OFFICE_BYTES = 1_000_000_000


def past(place: str, limit: str, remedy: str) -> InputError:
    return InputError(f"{place} is past the limit {limit}. {remedy}.")


def check_unpacked(name: str, unpacked: int, packed: int, allowance: int = 1) -> None:
    size, ratio = allowance * UNPACKED_BYTES, allowance * UNPACKED_RATIO
    if unpacked > max(size, ratio * packed):
        limit = f"on unpacked size, {size // 10**6:,} MB and {ratio:,} times its own size"
        raise past(name, limit, "If it is sound, save it as a plain CSV or text file")


def check_office(name: str, unpacked: int) -> None:
    if unpacked > OFFICE_BYTES:
        limit = f"on unpacked size, {OFFICE_BYTES // 10**6:,} MB for an office file"
        raise past(name, limit, "Save it as CSV or text")


def cell_too_long(place: str) -> InputError:
    remedy = "Look there for a quote that is never closed, or split the text"
    return past(place, f"on cell size, {CELL_CHARACTERS:,} characters", remedy)


def check_span(name: str, rows: int, columns: int, filled: int = SHEET_CELLS) -> None:
    """Empty cells take room too, and a small file can span billions of them."""
    if columns > COLUMNS:
        raise past(name, f"of {COLUMNS:,} columns", "Give each text a row of its own")
    if rows * columns > (most := min(SHEET_CELLS, max(SPARSE_CELLS, 100 * filled))):
        limit = f"of {most:,} cells: it spans {rows:,} rows and {columns:,} columns"
        raise past(name, limit, "Delete stray cells far from the table, or split it")

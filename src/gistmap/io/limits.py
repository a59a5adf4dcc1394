"""Bounds on what is read, set well above real use, so that a runaway file is refused quickly."""

from gistmap.errors import InputError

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


def check_unpacked(name: str, unpacked: int, packed: int, allowance: int = 1) -> None:
    size, ratio = allowance * UNPACKED_BYTES, allowance * UNPACKED_RATIO
    if unpacked > max(size, ratio * packed):
        raise InputError(
            f"{name} is past the limit on unpacked size: more than {size // 10**6:,} MB "
            f"and more than {ratio:,} times its own size. If it is sound, save it as a "
            "plain CSV or text file."
        )


def check_office(name: str, unpacked: int) -> None:
    if unpacked > OFFICE_BYTES:
        raise InputError(
            f"{name} is past the limit on unpacked size, {OFFICE_BYTES // 10**6:,} MB for an "
            "office file. Save it as CSV or text."
        )


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place} is past the limit on cell size, {CELL_CHARACTERS:,} characters. "
        "Look there for a quote that is never closed, or split the text."
    )


def too_deep(place: str) -> InputError:
    return InputError(f"{place} is past the limit on nesting, {NESTING} levels. Flatten it.")


def check_span(name: str, rows: int, columns: int, filled: int | None = None) -> None:
    """Empty cells take room too, and a small file can span billions of them."""
    is_sparse = filled is not None and rows * columns > max(SPARSE_CELLS, 100 * filled)
    if rows * columns > SHEET_CELLS or is_sparse:
        most, sheet = (SPARSE_CELLS, "nearly empty sheet") if is_sparse else (SHEET_CELLS, "sheet")
        raise InputError(
            f"{name} is past the limit of {most:,} cells in a {sheet}: it spans {rows:,} rows "
            f"and {columns:,} columns. Delete stray cells far from the table, or split it."
        )


def check_width(name: str, columns: int) -> None:
    if columns > COLUMNS:
        raise InputError(
            f"{name} is past the limit of {COLUMNS:,} columns. Give each text a row of its own."
        )

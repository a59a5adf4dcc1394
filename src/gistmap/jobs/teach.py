"""Teach a model from a file of coded rows."""

from pathlib import Path

from gistmap.errors import InputError, listing
from gistmap.files import TableFile, TableOptions, read_table, read_texts
from gistmap.topics.coding.teaching import taught
from gistmap.topics.fitted import Fit

REVIEW_COLUMNS = ("text_id", "text", "codes")


def teach_from(model: Fit, path: str | Path, coded: str | None, reading: TableOptions) -> Fit:
    """Every row that has codes counts as a person's word.

    The texts are in the `column` of `reading` if the file has it, since a review calls it `text`.
    """
    options = reading.copy()
    named, _ = options.pop("column", None) or (), options.pop("id", None)
    table = read_table(path, columns=[coded] if coded else REVIEW_COLUMNS[::2], **options)  # type: ignore[misc]
    if not table.frame.height:
        raise InputError(f"{table.name} has no rows to learn from.")
    coded = coded or next(filter(table.has, ("codes", "code")), None)
    if coded is None:
        raise InputError(
            f"{table.name} has no column called `codes`. Name the column of codes with --coded. "
            f"Its columns are {listing(table.frame.columns, 20)}."
        )
    if table.has("text") and not (named and all(map(table.has, named))):
        named = ["text"]
    columns = [each for name in named for each in table.find(name)]
    columns = columns or read_texts(path, id="none", **options).text_columns  # type: ignore[misc]
    cells, is_review = cells_of(table, coded, columns), all(map(table.has, REVIEW_COLUMNS))
    # Ids are mostly row numbers. Where they aren't, the texts there won't match.
    ids = table.column("text_id") if is_review else []
    positions = [
        max(0, int(each) - 1) if each.isdecimal() and len(each) < 10 else 0 for each in ids
    ]
    return Fit(taught(model.state, table.joined(columns), cells, is_review, positions))


def cells_of(table: TableFile, coded: str, text_columns: list[str]) -> list[str]:
    """The codes' column. Several columns of that name each hold one of a row's codes."""
    if set(table.find(coded)) & set(text_columns):
        raise InputError(
            f"{coded!r} is read both as the texts and as their codes. Name the texts' column "
            "with --column, and that of the codes with --coded."
        )
    return table.column(coded)

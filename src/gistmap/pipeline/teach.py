"""Teach a model from a file of coded rows."""

from pathlib import Path

from gistmap.errors import InputError, listing
from gistmap.feedback import warn
from gistmap.io import TableFile, TableOptions, read_table, read_texts
from gistmap.topics.coding.review import REVIEW_ROWS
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
    texts = table.joined(columns)
    state = taught(model.state, texts, cells, is_review, positions)
    if is_review and len(texts) == REVIEW_ROWS and _are_guesses(model, texts, cells):
        warn(
            f"{table.name} holds gistmap's own guesses, unchanged, and they now count as a "
            "person's. If you corrected another copy of it, teach from that one instead."
        )
    return Fit(state)


def _are_guesses(model: Fit, texts: list[str], cells: list[str]) -> bool:
    """A browser saves the corrected review beside the first one, as "review (1).csv"."""
    names = {topic.id: topic.name for topic in model.state.topics}
    labels = model.labelling(model.state.cleaner.clean(texts), None).texts
    return all(
        cell == "|".join(names[each] for each in (row.topic, *row.other_topics))
        for cell, row in zip(cells, labels, strict=True)
        if row.topic is not None
    )


def cells_of(table: TableFile, coded: str, text_columns: list[str]) -> list[str]:
    """The codes' column. Several columns of that name each hold one of a row's codes."""
    if set(table.find(coded)) & set(text_columns):
        raise InputError(
            f"{coded!r} is read both as the texts and as their codes. Name the texts' column "
            "with --column, and that of the codes with --coded."
        )
    return table.column(coded)

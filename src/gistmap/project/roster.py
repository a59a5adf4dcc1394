"""Tell which rows of a new file the project has seen, so that their decisions stay with them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from gistmap.io.tables.columns import name_key
from gistmap.io.tables.table import as_text
from gistmap.numerics import Bools, Ints
from gistmap.rows import Rows


def roster_of(rows: Rows, questions: Mapping[str, str]) -> pl.DataFrame:
    """What each row is known by: its key, its id or else all its cells, and its texts.

    `questions` maps each one's tag to its column.
    """
    ids, cells = rows.unique_ids, None
    if ids is None:
        frame = rows.file.frame
        columns = [as_text(frame[name]).fill_null("") for name in sorted(frame.columns)]
        cells = pl.select(pl.concat_str(columns, separator="\x1f")).to_series()
    texts = {f"text:{tag}": rows.of_question(column).texts for tag, column in questions.items()}
    known = {"id": ids, "cells": cells, **texts}
    return pl.DataFrame({"key": rows.keys}).with_columns(
        pl.lit(None if each is None else pl.Series(each), pl.String).alias(name)
        for name, each in known.items()
    )


def keys_among(new: pl.DataFrame, known: pl.DataFrame, are_threads: bool) -> Ints:
    """The key of each new row, which is a fresh one if it isn't among the known rows.

    A row is found by its id, else by all its cells, else by its text and which copy it is.
    """
    shared = [name for name in new.columns if name.startswith("text:") and name in known.columns]
    text = pl.concat_str(shared, separator="\x1f", ignore_nulls=True) if shared else pl.lit("")
    new = new.with_columns(text=text).with_row_index()
    known, keys = known.with_columns(text=text), np.full(len(new), -1)

    def pairs(*by: str) -> pl.DataFrame:
        copy = pl.int_range(pl.len()).over(by).alias("copy")
        left = new.filter(keys < 0).drop_nulls(by).with_columns(copy)
        right = known.filter(~pl.col("key").is_in(keys)).drop_nulls(by).with_columns(copy)
        return left.join(right, on=[*by, "copy"], suffix="_known")

    def take(found: pl.DataFrame) -> None:
        keys[found["index"].to_numpy()] = found["key_known"].to_numpy()

    # Each wave of a survey may number its people from 1 again. The texts then mostly differ.
    by_id = pairs("id", "text").filter(pl.col("text").str.strip_chars("\x1f") != "")
    if 2 * len(by_id) >= pairs("id").filter(pl.col("text").str.strip_chars("\x1f") != "").height:
        take(pairs("id", "text"))
        take(pairs("id"))
    elif are_threads:
        take(pairs("id"))
    take(pairs("cells", "text"))
    # Other people write "Nothing" too, so texts alone decide only in a file that is mostly old.
    by_text = pairs("text")
    is_renumbered = 2 * int((keys >= 0).sum()) < min(len(new), len(known))
    by_text = by_text.filter(is_renumbered | pl.col("id").is_null() | pl.col("id_known").is_null())
    distinct = set(by_text["text"]) | set(new.filter(keys >= 0)["text"])
    if 2 * len(distinct) > min(new["text"].n_unique(), known["text"].n_unique()):
        take(by_text)
    keys[keys < 0] = known["key"].to_numpy().max() + 1 + np.arange((keys < 0).sum())
    return keys


def renamed(earlier: Rows, rows: Rows) -> Rows:
    """The earlier rows under the new file's names, where an export has changed its header."""
    old, new = earlier.file, rows.file
    spelt = {name_key(name): name for name in new.frame.columns}
    names = {name: spelt.get(name_key(name), name) for name in old.frame.columns}
    if len(old.text_columns) == len(new.text_columns):
        pairs = zip(
            [*old.text_columns, old.id_column], [*new.text_columns, new.id_column], strict=True
        )
        names |= {was: now for was, now in pairs if was and now}
    names = {
        was: now for was, now in names.items() if was not in new.frame and now not in old.frame
    }
    if len(set(names.values())) < len(names):
        return earlier
    texts, id = [names.get(it, it) for it in old.text_columns], old.id_column
    file = replace(old, frame=old.frame.rename(names), text_columns=texts)
    return replace(earlier, file=replace(file, id_column=id and names.get(id, id)))


def accumulated(earlier: Rows, rows: Rows) -> Rows:
    """The earlier rows that the new file lacks, and then its own.

    A conversation that went on keeps its opening words, and gains the new messages.
    """
    is_kept: Bools = ~np.isin(earlier.keys, rows.keys)
    before, after = earlier.file.later, rows.file.later
    if before is not None and after is not None:
        after, is_sequel = _conversations(earlier, rows, before, after)
        is_kept |= np.isin(earlier.keys, rows.keys[is_sequel])
        sequels = dict(zip(rows.keys[is_sequel].tolist(), after.filter(is_sequel), strict=True))
        messages = (sequels.get(key, own) for key, own in zip(earlier.keys, before, strict=True))
        before = pl.Series([each.to_list() for each in messages], dtype=before.dtype)
        earlier = replace(earlier, file=replace(earlier.file, later=before))
        rows = _only(replace(rows, file=replace(rows.file, later=after)), ~is_sequel)
    if not is_kept.any():
        return rows
    parts = _only(earlier, is_kept), rows
    laters = [each.file.later for each in parts]
    file = replace(
        rows.file,
        frame=pl.concat([each.file.frame for each in parts], how="diagonal_relaxed"),
        lines=pl.concat([each.file.lines for each in parts]),
        later=None if any(each is None for each in laters) else pl.concat(laters),  # type: ignore[type-var]
    )
    blank = [""] * len(parts[0].texts)
    given = {name: parts[0].given.get(name, blank) + own for name, own in rows.given.items()}
    return Rows(file, parts[0].texts + rows.texts, np.r_[parts[0].keys, rows.keys], given)


def _conversations(
    earlier: Rows, rows: Rows, before: pl.Series, after: pl.Series
) -> tuple[pl.Series, Bools]:
    """Each row's later messages, old and new, and whether the file holds only its continuation."""
    places = {key: at for at, key in enumerate(earlier.keys.tolist())}
    messages, is_sequel = after.to_list(), np.zeros(len(after), bool)
    for row, key in enumerate(rows.keys.tolist()):
        if key in places:
            old = before[places[key]].to_list()
            new = [each for each in messages[row] if each not in old]
            has_changed = earlier.texts[places[key]] not in ("", rows.texts[row])
            is_sequel[row] = has_changed and len(new) == len(messages[row])
            messages[row] = old + new
    return pl.Series(messages, dtype=after.dtype), is_sequel


def _only(rows: Rows, kept: Bools) -> Rows:
    if kept.all():
        return rows
    file, places = rows.file, np.flatnonzero(kept).tolist()
    later = None if file.later is None else file.later.filter(kept)
    file = replace(file.filter(kept), later=later)
    given = {name: [values[at] for at in places] for name, values in rows.given.items()}
    return Rows(file, [rows.texts[at] for at in places], rows.keys[kept], given)

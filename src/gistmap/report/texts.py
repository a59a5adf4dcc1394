"""The texts that the page holds, with their matches and documents: all, or a sample that fits."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import compress, islice
from typing import Any

import numpy as np
import polars as pl

from gistmap.numerics import Ints
from gistmap.report.findings import Findings
from gistmap.report.tables import LONGEST_QUOTE, STATUSES, clipped, location
from gistmap.rows import Rows
from gistmap.text.cleaning import Cleaner
from gistmap.text.masking import Masker
from gistmap.text.words import analyzer

MOST_TEXTS = 100_000
_MOST_STEMMED = 30_000
_RANKS = 3
_EXAMPLES = 5
_KEPT_OF_EACH = 10
_MOST_KEPT = 2_000
"""Any more chosen by island would distort the islands' sizes on the map."""
# What a row's numbers, and a match's evidence, take in the page's JSON.
_TEXT_BYTES = 40
_MATCH_BYTES = 120
_TONES = {"negative": -1, "neutral": 0, "positive": 1}
_MATCHES: dict[str, Any] = {"position": pl.Int64, "rank": pl.Int64, "score": pl.Float64}
_MATCHES |= dict.fromkeys(("doc_id", "verdict", "passage", "location"), pl.String)
_MATCHES |= {"evidence": pl.List(pl.String)}


def readable(findings: Findings) -> Callable[..., str]:
    """A function that gives a text's words without markup, and without personal details."""
    is_masked = findings.fit is None or findings.fit.state.cleaner.masker is not None
    return _readable(findings.rows, is_masked)


# The app shows the same rows after each decision.
@lru_cache(8)
def _readable(rows: Rows | None, is_masked: bool) -> Callable[..., str]:
    masker = None if not is_masked else rows.masker if rows else Masker()
    return cache(Cleaner(masker=masker).readable)


def draw_sample(findings: Findings, room: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The texts that fit in `room` bytes, and their matches.

    A few of each island and of each gap are drawn first. The texts have position, island, id, text
    and draw, whose lowest values are a sample too.
    """
    strata = _strata(findings).sample(fraction=1.0 if room else 0, shuffle=True, seed=findings.seed)
    stratum = strata.drop("position").columns
    kept = min(_KEPT_OF_EACH, _MOST_KEPT // max(strata.n_unique(stratum), 1))
    strata = strata.sort(pl.int_range(pl.len()).over(stratum) >= kept, maintain_order=True)
    texts = strata.head(MOST_TEXTS).with_row_index("draw")
    positions, ids = texts["position"].to_list(), findings.ids
    # The run has cleaned most of the texts already, which saves masking them again.
    clean, of_row = findings.fit.clean if findings.fit else ([], np.full(len(findings.texts), -1))
    cleaned = [clean[each] if each >= 0 else None for each in of_row[positions].tolist()]
    words = map(readable(findings), [findings.texts[at] for at in positions], cleaned)
    own = {"text": list(words), "id": [ids[at] if ids else "" for at in positions]}
    texts = texts.hstack(pl.DataFrame(own).select(clipped(pl.all())))

    matches = pl.DataFrame(schema=_MATCHES) if findings.matches is None else findings.matches
    matches = matches if findings.kind == "assign" else matches.filter(pl.col("rank") <= _RANKS)
    matches = matches.select(*_MATCHES).cast(pl.Schema(_MATCHES))
    matches = matches.join(texts["position", "draw"], on="position").sort("draw", "rank")
    matches = matches.with_columns(clipped(pl.col("passage")), location())
    # A passage is stored once, so the first text to need it pays for it.
    quoting = pl.struct("passage", "location").is_first_distinct() * _bytes("passage", "location")
    costs = texts.select(_TEXT_BYTES + _bytes("text", "id"))[:, 0].to_numpy()
    quoted = matches.select(_MATCH_BYTES + quoting)[:, 0].to_numpy()
    costs = costs + np.bincount(matches["draw"].to_numpy(), quoted, len(texts))
    fits = pl.col("draw") < max(1, int((costs.cumsum() <= room).sum()))
    return texts.filter(fits).sort("position"), matches.filter(fits).sort("position", "rank")


def _strata(findings: Findings) -> pl.DataFrame:
    """Each text's position, gap and island: its topic or, without topics, its best document."""
    everyone = pl.DataFrame({"position": np.arange(len(findings.texts))})
    if (labels := findings.labels) is not None:
        strata = labels.select(pl.col("^gap$"), island=pl.col("topic").cast(pl.Int64))
        return everyone.hstack(strata).filter(labels["status"].is_not_null())
    best = findings.counted_matches.filter(rank=1).cast({"position": pl.Int64})
    best = best.select("position", island="doc_id")
    return everyone.join(best, "position", "left", maintain_order="left")


def _bytes(*columns: str) -> pl.Expr:
    """Strings' size in the page, where some characters take an escape of up to six bytes."""
    text = pl.concat_str(columns, ignore_nulls=True)
    return (text.str.len_bytes() + 5 * text.str.count_matches(r'[<\\"\x00-\x1f]')).cast(pl.Int64)


def describe_texts(findings: Findings, sample: pl.DataFrame) -> dict[str, Any]:
    """By column, since 100,000 objects would repeat their keys. Fractions are percentages."""
    positions, texts = sample["position"], sample.select("text")
    if findings.ids is not None:
        texts = texts.with_columns(sample["id"])
    elif findings.text_count <= len(findings.texts):
        texts = texts.with_columns(row=positions + 1)
    if findings.labels is None or findings.figures is None:
        return texts.to_dict(as_series=False)
    fractions = pl.col("^(confidence|coverage)$").cast(pl.Float64).fill_nan(None)
    columns: list[pl.Expr | pl.Series] = [
        pl.col("^(topic|gap|kind|checked|other_topics)$"),
        pl.col("status").cast(pl.Enum(STATUSES)).to_physical(),
        pl.col("^tone$").cast(pl.String).replace_strict(_TONES, return_dtype=pl.Int8),
        (fractions * 100).round().cast(pl.Int64),
    ]
    if findings.kind == "gaps":
        columns += findings.answered.cast(pl.Int8), pl.col("answered").alias("said")
    if findings.rows is not None:
        columns.append(pl.Series("key", findings.rows.keys))
    if findings.coded is not None:
        columns.append(pl.Series("coded", findings.coded).cast(pl.Int8))
    if (ratings := findings.figures.comparisons.ratings) is not None:
        columns.append(pl.Series("rating", ratings).fill_nan(None).round(5))
    texts = texts.hstack(findings.labels.select(columns)[positions])
    # Most texts have none, and a list for each is slow to make.
    others = texts.select(pl.row_index(), "other_topics")
    others = others.filter(pl.col("other_topics").list.len() > 0)
    return {**texts.drop("other_topics").to_dict(as_series=False), "others": dict(others.rows())}


def shown_columns(findings: Findings, rows: Ints) -> list[dict[str, Any]]:
    """The rows' dates and groups: each column's name, its values, and the place of each row's.

    Any column that the run doesn't compare may be private, so the report has none.
    """
    columns: list[dict[str, Any]] = []
    comparisons = findings.figures.comparisons if findings.figures else None
    for name, labels, members, kinds in comparisons.splits if comparisons else ():
        _, firsts, of_row = np.unique(kinds[rows], return_index=True, return_inverse=True)
        values = [", ".join(compress(labels, it)) for it in members[:, rows[firsts]].T.toarray()]
        columns.append({"name": name, "values": values, "of": of_row.tolist()})
    if comparisons and (times := comparisons.times) and times.period not in ("hour", "wave"):
        days, of_row = np.unique(times.dates[rows].astype("datetime64[D]"), return_inverse=True)
        # Dates that are only months would all read as the first of the month.
        if (days > days.astype("datetime64[M]")).any():
            values = [str(day or "") for day in days.tolist()]
            columns[0] |= {"values": values, "of": of_row.tolist()}
    return columns


def keep_own_examples(topics: list[Any], findings: Findings, sample: pl.DataFrame) -> None:
    """Keep the examples that are among the page's texts, and make them up with its surest texts.

    A saved model's examples come from an earlier file, which this page must not quote.
    """
    assert findings.labels is not None
    texts = findings.labels["topic", "confidence"][sample["position"]]
    texts = texts.with_columns(sample["text"].str.replace_all(r"\s+", " "))
    surest = texts.sort(-pl.col("confidence"), maintain_order=True)
    texts_of = surest.partition_by("topic", as_dict=True)
    for topic in topics:
        own = texts_of.get((topic["topic"],), texts.clear())["text"].to_list()
        # An example may have lost its greeting or its end, but keeps its words.
        kept = [it for it in topic["examples"] if any(it.rstrip("… ") in text for text in own)]
        if not kept or kept != topic["examples"]:
            others = (it for it in dict.fromkeys(own) if not any(each in it for each in kept))
            more = [it[:LONGEST_QUOTE] for it in islice(others, _EXAMPLES)]
            topic["examples"] = [*kept, *more][:_EXAMPLES]


def describe_matches(texts: pl.DataFrame, matches: pl.DataFrame, ids: list[str]) -> dict[str, Any]:
    """The matches by column. Texts, documents and passages are named by their places."""
    passages = matches["passage", "location"].drop_nulls("passage").unique(maintain_order=True)
    numbered = passages.with_row_index("quote")
    rows = matches.join(numbered, passages.columns, "left", nulls_equal=True, maintain_order="left")
    rows = rows.select(
        "verdict",
        pl.col("score").round(3),
        pl.col("evidence").fill_null([]),
        text=texts["position"].search_sorted(rows["position"]),
        document=pl.col("doc_id").cast(pl.Enum(ids)).to_physical(),
        passage="quote",
    )
    quoted = passages.rename({"passage": "text"}).to_dicts()
    return {"matches": rows.to_dict(as_series=False), "passages": quoted}


def stem_lines(texts: pl.Series, language: str) -> list[str]:
    """Each stem of the commonest words, and then its forms, as in "charg charge charged".

    The page searches and marks evidence by these, since it has no stemmer of its own.
    """
    # Splitting at spaces is far quicker than finding words, so words are found once in each piece.
    pieces = texts.str.split(" ").explode().alias("piece").value_counts().drop_nulls()
    commonest = pieces.top_k(_MOST_STEMMED, by=["count", "piece"])["piece"]
    words = commonest.str.to_lowercase().str.extract_all(r"[\p{L}\p{M}\p{N}]+").explode()
    term = analyzer(language).term
    by_term = defaultdict(list)
    for word in words.drop_nulls().unique().sort():
        by_term[term(word)].append(word)
    return [" ".join([stem, *forms]) for stem, forms in by_term.items() if stem]

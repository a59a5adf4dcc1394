"""The texts that the page holds, with their matches and documents: all, or a sample that fits."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from gistmap.numerics import Ints
from gistmap.report.findings import Findings
from gistmap.report.tables import LONGEST_QUOTE, STATUSES, clipped, location, records, short
from gistmap.rows import Rows
from gistmap.text.cleaning import Cleaner
from gistmap.text.masking import Masker
from gistmap.text.words import analyzer

MOST_TEXTS = 100_000
MOST_MATCHES = 45_000
MOST_DOCUMENTS = 1_000
_MOST_ARTICLE_BYTES = 3_000_000
_MOST_STEMMED = 30_000
_RANKS = 3
_LISTED = 5
_KEPT_OF_EACH = 10
_MOST_KEPT = 2_000
"""Any more chosen by island would distort the islands' sizes on the map."""
# What a row's numbers, and a match's evidence, take in the page's JSON.
_TEXT_BYTES = 40
_MATCH_BYTES = 90
_TONES = {"negative": -1, "neutral": 0, "positive": 1}
_MATCHES = pl.Schema(
    {
        "position": pl.Int64(),
        "rank": pl.Int64(),
        "score": pl.Float64(),
        "evidence": pl.List(pl.String),
    }
    | dict.fromkeys(("doc_id", "verdict", "passage", "location"), pl.String())
)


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
    order = np.random.default_rng(findings.seed).permutation(len(findings.texts))
    order = order if findings.shown is None else order[findings.shown[order]]
    strata = pl.DataFrame({"position": order, "island": _islands(findings).gather(order)})
    if findings.labels is not None and "gap" in findings.labels.columns:
        strata = strata.with_columns(findings.labels["gap"].gather(order))
    stratum = strata.columns[1:]
    kept = min(_KEPT_OF_EACH, _MOST_KEPT // max(strata.n_unique(stratum), 1))
    strata = strata.sort(pl.int_range(pl.len()).over(stratum) >= kept, maintain_order=True)
    texts = strata.head(MOST_TEXTS if room else 0).with_row_index("draw")
    positions, words, ids = texts["position"].to_list(), readable(findings), findings.ids
    clean, of_row = findings.fit.clean if findings.fit else ([], np.full(len(findings.texts), -1))
    cleaned = [clean[each] if each >= 0 else None for each in of_row[positions].tolist()]
    texts = texts.with_columns(
        text=pl.Series(
            map(words, [findings.texts[at] for at in positions], cleaned), dtype=pl.String
        ),
        id=pl.Series([ids[at] if ids else "" for at in positions], dtype=pl.String),
    ).with_columns(clipped(pl.col("id", "text")))
    matches = _matches(findings).join(texts["position", "draw"], on="position").sort("draw", "rank")
    # A passage is stored once, so the first text to need it pays for it.
    is_new = pl.struct("passage", "location").is_first_distinct()
    quoting = matches.select(_MATCH_BYTES + is_new * _bytes("passage", "location", "doc_id"))
    costs = texts.select(_TEXT_BYTES + _bytes("text", "id")).to_series().to_numpy()
    draws = matches["draw"].to_numpy()
    costs = costs + np.bincount(draws, quoting.to_series().to_numpy(), len(texts))
    pairs = np.bincount(draws, minlength=len(texts))
    count = max(1, int(((costs.cumsum() <= room) & (pairs.cumsum() <= MOST_MATCHES)).sum()))
    return texts.head(count).sort("position"), matches.filter(pl.col("draw") < count).sort(
        "position", "rank"
    )


def _matches(findings: Findings) -> pl.DataFrame:
    if findings.matches is None:
        return _MATCHES.to_frame()
    matches = findings.matches.select(_MATCHES.names()).cast(_MATCHES)
    matches = matches if findings.kind == "assign" else matches.filter(pl.col("rank") <= _RANKS)
    return matches.with_columns(clipped(pl.col("passage")), location())


def _islands(findings: Findings) -> pl.Series:
    """Each text's topic or, without topics, its best document. Null where it has none."""
    if findings.labels is not None:
        return findings.labels["topic"].cast(pl.Int64)
    best = findings.counted_matches.filter(rank=1).cast({"position": pl.Int64})
    everyone = pl.DataFrame({"position": np.arange(len(findings.texts))})
    return everyone.join(best, on="position", how="left", maintain_order="left")["doc_id"]


def _bytes(*columns: str) -> pl.Expr:
    """Strings' size in the page, where some characters take an escape of up to six bytes."""
    text = pl.concat_str(columns, ignore_nulls=True)
    return (text.str.len_bytes() + 5 * text.str.count_matches(r'[<\\"\x00-\x1f]')).cast(pl.Int64)


def describe_texts(findings: Findings, sample: pl.DataFrame) -> dict[str, Any]:
    """By column, since 100,000 objects would repeat their keys. Fractions are percentages."""
    positions, texts = sample["position"], sample.select("text")
    if findings.ids is not None:
        texts = texts.with_columns(sample["id"])
    elif not findings.is_sample:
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
    others = (
        texts.select("other_topics").with_row_index().filter(pl.col("other_topics").list.len() > 0)
    )
    return texts.drop("other_topics").to_dict(as_series=False) | {
        "other_topics": dict(others.rows())
    }


def shown_columns(findings: Findings, rows: Ints) -> list[dict[str, Any]]:
    """The rows' dates and groups: each column's name, its values, and the place of each row's.

    Any column that the run doesn't compare may be private, so the report has none.
    """
    columns: list[dict[str, Any]] = []
    comparisons = findings.figures.comparisons if findings.figures else None
    for name, labels, members, kinds in comparisons.splits if comparisons else ():
        _, firsts, of_row = np.unique(kinds[rows], return_index=True, return_inverse=True)
        values = [
            ", ".join(compress(labels, each)) for each in members[:, rows[firsts]].T.toarray()
        ]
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
    texts = findings.labels["topic", "confidence"][sample["position"]].with_columns(
        sample["text"].str.replace_all(r"\s+", " ")
    )
    texts_of = texts.sort(-pl.col("confidence"), maintain_order=True).partition_by(
        "topic", as_dict=True
    )
    for topic in topics:
        own = texts_of.get((topic["topic"],), texts.clear())["text"]
        # An example may have lost its greeting or its end, but keeps its words.
        kept = [it for it in topic["examples"] if own.str.contains_any([it.rstrip("…")]).any()]
        if not kept or kept != topic["examples"]:
            others = (own.filter(~own.str.contains_any(kept)) if kept else own).unique(
                maintain_order=True
            )
            topic["examples"] = [*kept, *others.head(_LISTED).str.head(LONGEST_QUOTE)][:_LISTED]


def describe_matches(
    texts: pl.DataFrame, matches: pl.DataFrame, places: dict[str, int]
) -> dict[str, Any]:
    """The matches by column. Each passage and each entry of evidence is stored once."""
    quoted = matches["evidence"].to_list()
    labels = dict.fromkeys(label for cell in quoted for label in cell or ())
    number = {label: index for index, label in enumerate(labels)}
    key = ["passage", "location"]
    passages = matches.select(key).drop_nulls("passage").unique(maintain_order=True)
    numbered = passages.with_row_index("quote")
    rows = matches.join(numbered, on=key, how="left", nulls_equal=True, maintain_order="left")
    return {
        "matches": {
            "text": texts["position"].search_sorted(rows["position"]).to_list(),
            "document": [places[doc_id] for doc_id in rows["doc_id"]],
            "score": rows["score"].round(3).to_list(),
            "verdict": rows["verdict"].to_list(),
            "passage": rows["quote"].to_list(),
            "evidence": [[number[label] for label in cell or ()] for cell in quoted],
        },
        "passages": passages.rename({"passage": "text"}).to_dicts(),
        "evidence": list(labels),
    }


def article_texts(findings: Findings) -> dict[str, str]:
    """The texts of as many documents as fit: those nearest to a gap, and then the busiest."""
    if findings.backlog is None:
        return {}
    corpus, articles, size = findings.backlog.inbox.corpus, {}, 0
    for doc_id in dict.fromkeys([*findings.gaps["doc_id"], *findings.ranked_documents["doc_id"]]):
        text = corpus[corpus.position(doc_id)]
        if size + len(text.encode()) <= _MOST_ARTICLE_BYTES:
            articles[doc_id], size = text, size + len(text.encode())
    return articles


def describe_documents(
    findings: Findings, matches: pl.DataFrame, articles: dict[str, str], lists_all: bool
) -> list[dict[str, Any]]:
    """The busiest documents, the first unused ones, and any other that the page mentions."""
    if "documents" not in findings.tables:
        return []
    mentioned, backlog = set(matches["doc_id"].unique()), findings.backlog
    if backlog:
        mentioned.update(findings.gaps["doc_id"], backlog.fixes["doc_id"])
    leading = (pl.int_range(pl.len()).over(pl.col("texts") > 0) < MOST_DOCUMENTS) | lists_all
    documents = findings.ranked_documents.filter(leading | pl.col("doc_id").is_in(list(mentioned)))
    if backlog:
        urls = dict(zip(backlog.inbox.corpus.ids, backlog.inbox.corpus.urls, strict=True))
        return [
            each | {"url": urls[each["doc_id"]], "text": articles.get(each["doc_id"])}
            for each in records(documents, "doc_id", short("name"), "texts")
        ]
    # A sample can't say how many of all a document's matches are strong.
    if findings.is_sample:
        return records(documents, "doc_id", short("name"), "texts")
    counts = {verdict: (pl.col("verdict") == verdict).sum() for verdict in ("strong", "none")}
    verdicts = findings.counted_matches.group_by("doc_id").agg(**counts)
    documents = documents.join(verdicts, on="doc_id", how="left", maintain_order="left")
    return records(documents, "doc_id", short("name"), "texts", pl.col(*counts).fill_null(0))


def common_answers(findings: Findings, places: dict[str, int]) -> list[dict[str, Any]]:
    """Each topic's commonest documents and each document's commonest topics, with the counts."""
    if findings.labels is None or findings.matches is None:
        return []
    pairs = findings.counted_matches
    counts = (
        pairs.select(
            findings.labels["topic"].gather(pairs["position"]),
            document=pl.col("doc_id").replace_strict(places, default=None, return_dtype=pl.Int64),
        )
        .drop_nulls()
        .group_by("topic", "document")
        .len("texts")
        .sort("texts", "topic", "document", descending=[True, False, False])
    )
    leads = [pl.int_range(pl.len()).over(side) < _LISTED for side in ("topic", "document")]
    return counts.filter(pl.any_horizontal(leads)).to_dicts()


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

"""Turn findings into the data that the page's scripts draw.

Only the columns named here reach the page, whatever else the tables hold.
"""

import json
from itertools import islice
from typing import Any

import polars as pl

from gistmap.report.evidence import describe_matches
from gistmap.report.findings import Findings
from gistmap.report.islands import describe_map
from gistmap.report.sample import LONGEST_NAME, PageSample, clipped, draw_sample

MOST_BYTES = 13_000_000
MOST_DOCUMENTS = 1_000
STATUSES = ("ok", "unsure", "empty", "non-answer")
_LEAST_BYTES_OF_TEXTS = 1_000_000
_EXAMPLES = 5
_LONGEST_EXAMPLE = 400
_ANSWERS_LISTED = 5
_DIRECTIONS = {"rising": 1, "higher": 1, "steady": 0, "none": 0, "falling": -1, "lower": -1}


def page_data(findings: Findings) -> dict[str, Any]:
    totals = {
        "kind": findings.kind,
        "total": findings.text_count,
        "statuses": STATUSES,
        "topics": _topics(findings),
        "trends": _shares(findings.trends, "period", "trend"),
        "groups": _shares(findings.groups, "group", "difference"),
        "changes": _rows(findings.changes, "topic", "before", "after", "change"),
    }
    # The totals are never thinned, so the texts get the room that they leave.
    room = max(MOST_BYTES - len(packed(totals).encode()), _LEAST_BYTES_OF_TEXTS)
    sample = draw_sample(findings, room)
    documents = _documents(findings, sample)
    # Ids may be long paths, so everything else names a document by its position.
    places = {document["doc_id"]: index for index, document in enumerate(documents)}
    return {
        **totals,
        **describe_matches(sample, places, findings.language),
        "documents": documents,
        "answers": _answers(findings, places),
        "texts": _texts(findings, sample),
        "map": describe_map(findings, sample),
    }


def packed(data: dict[str, Any]) -> str:
    """JSON for a script element. With no "<" left, no text can close the element."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _rows(table: pl.DataFrame | None, *columns: str | pl.Expr) -> list[dict[str, Any]]:
    if table is None:
        return []
    fractions = pl.selectors.float().cast(pl.Float64).fill_nan(None).round(5)
    return table.select(columns).with_columns(fractions).to_dicts()


def _name(column: str) -> pl.Expr:
    return clipped(pl.col(column).cast(pl.String), LONGEST_NAME)


def _phrases(column: str, most: int = LONGEST_NAME) -> pl.Expr:
    phrases = pl.col(column).cast(pl.List(pl.String)).fill_null([])
    return phrases.list.eval(clipped(pl.element(), most))


def _topics(findings: Findings) -> list[dict[str, Any]]:
    if findings.topics is None:
        return []
    columns: list[str | pl.Expr] = ["topic", _name("name"), "size", "share", _name("theme")]
    columns += [_phrases("words"), _phrases("examples", _LONGEST_EXAMPLE)]
    if findings.kind == "gaps":
        columns += ["coverage", "verdict", "unanswered", "doc_id", _phrases("missing")]
    return _rows(findings.ranked_topics.with_columns(_own_examples(findings)), *columns)


def _own_examples(findings: Findings) -> pl.Series:
    """The topics' examples that are among these texts, made up with the surest of these texts.

    A saved model's examples come from an earlier file, which this page must not quote.
    """
    assert findings.labels is not None
    surest_first = (
        findings.labels.select("topic", "confidence")
        .with_row_index("position")
        .sort("confidence", descending=True, maintain_order=True)
        .group_by("topic")
        .agg("position")
    )
    positions = dict(surest_first.rows())
    own = []
    for topic, examples in findings.ranked_topics["topic", "examples"].rows():
        texts = [findings.texts[at] for at in positions.get(topic, ())]
        # An example has lost its greeting and its line breaks.
        written = " ".join(" ".join(texts).split())
        present = [example for example in examples or () if example in written]
        if not present or len(present) < len(examples):
            others = (
                text
                for text in dict.fromkeys(texts)
                if not any(example in " ".join(text.split()) for example in present)
            )
            present = [*present, *islice(others, max(0, _EXAMPLES - len(present)))]
        own.append(present)
    return pl.Series("examples", own, pl.List(pl.String))


def _shares(table: pl.DataFrame | None, label: str, verdict: str) -> dict[str, Any] | None:
    """A list of cells for each topic, since a row for each cell can outweigh all the texts."""
    if table is None or table.is_empty():
        return None
    first = table.filter(pl.col("topic") == pl.col("topic").first())
    cells = table.group_by("topic", maintain_order=True).agg(
        "texts",
        (pl.col("low", "high") * 10_000).round().cast(pl.Int64),
        direction=pl.col(verdict).replace_strict(_DIRECTIONS),
    )
    return {
        "labels": first.select(_name(label)).to_series().to_list(),
        "totals": first["total"].to_list(),
        "topics": cells.to_dicts(),
    }


def _documents(findings: Findings, sample: PageSample) -> list[dict[str, Any]]:
    """The busiest documents, the first unused ones, and any other that the page mentions."""
    if findings.documents is None:
        return []
    mentioned = set(sample.matches["doc_id"].unique())
    if findings.kind == "gaps":
        mentioned.update(findings.ranked_topics["doc_id"].drop_nulls())
    leading = pl.int_range(pl.len()).over(pl.col("texts") > 0) < MOST_DOCUMENTS
    documents = findings.ranked_documents.filter(leading | pl.col("doc_id").is_in(list(mentioned)))
    # A sample can't say how many of all a document's matches are strong.
    if findings.matches is None or findings.is_sample:
        return _rows(documents, "doc_id", _name("name"), "texts")
    counts = {verdict: (pl.col("verdict") == verdict).sum() for verdict in ("strong", "none")}
    verdicts = findings.counted_matches.group_by("doc_id").agg(**counts)
    documents = documents.join(verdicts, on="doc_id", how="left", maintain_order="left")
    return _rows(documents, "doc_id", _name("name"), "texts", pl.col(*counts).fill_null(0))


def _answers(findings: Findings, places: dict[str, int]) -> list[dict[str, Any]]:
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
    leads = [pl.int_range(pl.len()).over(side) < _ANSWERS_LISTED for side in ("topic", "document")]
    return counts.filter(pl.any_horizontal(leads)).to_dicts()


def _texts(findings: Findings, sample: PageSample) -> dict[str, list[Any]]:
    """By column, since 100,000 objects would repeat their keys. Fractions are percentages."""
    texts = sample.texts.select("text")
    if not findings.is_sample:
        texts = texts.with_columns(row=sample.texts["position"] + 1)
    if findings.labels is not None:
        fractions = ["confidence", *(["coverage"] if findings.kind == "gaps" else [])]
        labels = findings.labels[sample.texts["position"]].select(
            "topic",
            "other_topics",
            pl.col("status").cast(pl.Enum(STATUSES)).to_physical(),
            (pl.col(fractions).cast(pl.Float64).fill_nan(None) * 100).round().cast(pl.Int64),
        )
        texts = texts.hstack(labels)
    if findings.kind == "gaps":
        texts = texts.hstack([findings.answered.gather(sample.texts["position"]).cast(pl.Int8)])
    return texts.to_dict(as_series=False)

"""Turn findings into the data that the page's scripts draw.

Only the columns named here reach the page, whatever else the tables hold.
"""

from typing import Any

import numpy as np
import polars as pl

from gistmap.numerics import largest, renumbered
from gistmap.report.evidence import describe_matches
from gistmap.report.findings import Findings
from gistmap.report.layout import lay_out
from gistmap.report.sample import Sample, clipped

MOST_POINTS = 15_000
MOST_ISLANDS = 300
MOST_DOCUMENTS = 1_000
_GRID = 10_000
_TOPIC_COLUMNS = ("topic", "name", "size", "share", "words", "examples", "theme")
_GAP_COLUMNS = ("coverage", "verdict", "unanswered", "doc_id", "missing")
_SHARE_COLUMNS = ("topic", "texts", "total", "share", "low", "high")
STATUSES = ("ok", "unsure", "empty", "non-answer")


def page_data(findings: Findings, sample: Sample) -> dict[str, Any]:
    matches = describe_matches(sample.matches, sample.texts, findings.language)
    documents = _documents(findings, sample)
    # Ids may be long paths, so each match names its document by position.
    place = {document["doc_id"]: index for index, document in enumerate(documents)}
    matches["matches"]["document"] = [place[each] for each in matches["matches"]["document"]]
    return {
        "kind": findings.kind,
        "total": len(findings.texts),
        "statuses": STATUSES,
        "topics": _topics(findings),
        "documents": documents,
        "answers": _answers(findings, list(place)),
        "texts": _texts(findings, sample),
        "map": _map(findings, sample),
        "trends": _rows(findings.trends, *_SHARE_COLUMNS, "period", "trend"),
        "groups": _rows(findings.groups, *_SHARE_COLUMNS, "group", "difference"),
        "changes": _rows(findings.changes, "topic", "name", "before", "after", "change"),
        **matches,
    }


def _rows(table: pl.DataFrame | None, *columns: str) -> list[dict[str, Any]]:
    if table is None:
        return []
    fractions = pl.selectors.float().cast(pl.Float64).fill_nan(None).round(5)
    return table.select(columns).with_columns(fractions).to_dicts()


def _topics(findings: Findings) -> list[dict[str, Any]]:
    """The topics in the chart's order: by unanswered texts for gaps, else by size."""
    if findings.topics is None:
        return []
    gaps = findings.kind == "gaps"
    topics = findings.topics.sort(
        ["unanswered", "size"] if gaps else "size", descending=True, maintain_order=True
    )
    examples = pl.col("examples").cast(pl.List(pl.String)).list.eval(clipped(pl.element(), 400))
    return _rows(topics.with_columns(examples), *_TOPIC_COLUMNS, *(_GAP_COLUMNS if gaps else ()))


def counted_matches(findings: Findings) -> pl.DataFrame:
    """The pairs that the totals count: all that were assigned, or else each text's best."""
    assert findings.matches is not None
    pairs = findings.matches.select("position", "doc_id", "rank", "verdict")
    return pairs if findings.kind == "assign" else pairs.filter(pl.col("rank") == 1)


def _documents(findings: Findings, sample: Sample) -> list[dict[str, Any]]:
    """The busiest documents, the first unused ones, and any other that the page mentions."""
    if findings.documents is None:
        return []
    documents = findings.documents.sort("texts", descending=True, maintain_order=True)
    mentioned = set(sample.matches["doc_id"].unique())
    if findings.kind == "gaps" and findings.topics is not None:
        mentioned.update(findings.topics["doc_id"].drop_nulls())
    leading = pl.int_range(pl.len()).over(pl.col("texts") > 0) < MOST_DOCUMENTS
    documents = documents.filter(leading | pl.col("doc_id").is_in(list(mentioned)))
    strong = pl.DataFrame(schema={"doc_id": pl.String, "strong": pl.UInt32})
    if findings.matches is not None:
        pairs = counted_matches(findings).filter(pl.col("verdict") == "strong")
        strong = pairs.group_by("doc_id").len("strong")
    documents = documents.join(strong, on="doc_id", how="left", maintain_order="left")
    documents = documents.with_columns(
        clipped(pl.col("title").cast(pl.String), 150),
        strong=pl.min_horizontal(pl.col("strong").fill_null(0), "texts"),
    )
    return _rows(documents, "doc_id", "title", "texts", "strong")


def _answers(findings: Findings, listed: list[str]) -> list[dict[str, Any]]:
    """For each topic, the documents that most often match its texts best, with the counts."""
    if findings.labels is None or findings.matches is None:
        return []
    pairs = counted_matches(findings).filter(
        pl.col("verdict") != "none", pl.col("doc_id").is_in(listed)
    )
    counts = (
        pairs.with_columns(findings.labels["topic"].gather(pairs["position"]))
        .drop_nulls("topic")
        .group_by("topic", "doc_id")
        .len("texts")
        .sort("texts", "topic", "doc_id", descending=[True, False, False])
    )
    return counts.filter(pl.int_range(pl.len()).over("topic") < 5).to_dicts()


def _texts(findings: Findings, sample: Sample) -> dict[str, list[Any]]:
    """By column, since 100,000 objects would repeat their keys. Fractions are percentages."""
    texts = sample.texts.select("text", row=pl.col("position") + 1)
    if findings.labels is not None:
        fractions = ["confidence", *(["coverage"] if findings.kind == "gaps" else [])]
        labels = findings.labels[sample.texts["position"]].select(
            "topic",
            "other_topics",
            pl.col("status").cast(pl.Enum(STATUSES)).to_physical(),
            (pl.col(fractions).cast(pl.Float64).fill_nan(None) * 100).round().cast(pl.Int64),
        )
        texts = texts.hstack(labels)
    return texts.to_dict(as_series=False)


def _map(findings: Findings, sample: Sample) -> dict[str, Any] | None:
    texts = sample.texts.with_row_index("index").filter(pl.col("text").str.strip_chars() != "")
    if findings.labels is not None:
        texts = texts.drop_nulls("island")
    if findings.vectors is None or texts.is_empty():
        return None
    texts = texts.sort("draw").head(MOST_POINTS).sort("index")
    keys = texts["island"].unique(maintain_order=True).to_list()
    number = {key: index for index, key in enumerate(keys)}
    islands = np.array([number[key] for key in texts["island"]])
    # Embedding takes time by the square of the islands, so the smallest share one.
    own = np.sort(largest(np.bincount(islands).astype(float), MOST_ISLANDS))
    islands = renumbered(np.where(np.isin(islands, own), islands, len(keys)))
    vectors = np.asarray(findings.vectors(texts["position"].to_list()), np.float32)
    layout = lay_out(vectors, islands, findings.seed)
    points, centres, radii = (np.rint(part * _GRID).astype(int) for part in layout[:3])
    names = [{"key": keys[index]} for index in own] + [{"pooled": True}] * (len(own) < len(keys))
    return {
        "text": texts["index"].to_list(),
        "island": islands.tolist(),
        "x": points[:, 0].tolist(),
        "y": points[:, 1].tolist(),
        "islands": [
            {**name, "x": x, "y": y, "radius": radius, "colour": colour}
            for name, (x, y), radius, colour in zip(
                names, centres.tolist(), radii.tolist(), layout.colours.tolist(), strict=True
            )
        ],
    }

"""Lay the gaps, and what they mean for the texts and the topics, out as tables."""

import numpy as np
import polars as pl

from gistmap.gaps.coverage import Coverage
from gistmap.gaps.grouping import Gap
from gistmap.gaps.missing import MissingTerms
from gistmap.gaps.nearest import nearest_place
from gistmap.numerics import Ints, varied
from gistmap.retrieval.calibration import ANSWERED

GAP_COLUMNS = pl.Schema(
    {
        "gap": pl.Int64(),
        "title": pl.String(),
        "texts": pl.Int64(),
        "certainty": pl.Float64(),
        "action": pl.String(),
        "doc_id": pl.String(),
        "passage": pl.String(),
        "missing": pl.List(pl.String),
        "examples": pl.List(pl.String),
        "location": pl.String(),
    }
)
_EXAMPLES = 5
_TEXTS_FOR_EXAMPLES = 200
_GAP_BELOW = 0.4
_COVERED_FROM = 0.65


def gap_table(
    coverage: Coverage, gaps: list[Gap], titles: list[str], missing: MissingTerms
) -> pl.DataFrame:
    texts, rows = coverage.batch.texts, []
    for number, (gap, title) in enumerate(zip(gaps, titles, strict=True), 1):
        place = nearest_place(coverage.own, gap.members)
        sample = gap.members[:: 1 + len(gap.members) // _TEXTS_FOR_EXAMPLES]
        examples = sample[varied(coverage.needs[sample], gap.centroid, _EXAMPLES)]
        rows.append(
            {
                "gap": number,
                "title": title,
                "texts": gap.rows,
                "certainty": round(gap.certainty, 2),
                "action": "extend" if place.is_on_subject else "write",
                "doc_id": coverage.index.corpus.ids[place.document],
                "passage": place.passage,
                "missing": missing.find(gap.members, place.document),
                "examples": [" ".join(texts[each].split()) for each in examples],
                "location": place.location,
            }
        )
    return pl.DataFrame(rows, GAP_COLUMNS)


def text_columns(coverage: Coverage, gaps: list[Gap], numbers: list[int]) -> pl.DataFrame:
    """Each row's coverage, best document, gap and proof. A row that is set aside has none."""
    best, gap_of_text = coverage.own.best, np.zeros(len(coverage.probability), np.int64)
    for gap, number in zip(gaps, numbers, strict=True):
        gap_of_text[gap.members] = number
    table = pl.DataFrame(
        {
            "coverage": coverage.probability,
            "doc_id": best["doc_id"],
            "gap": pl.Series(gap_of_text).replace(0, None),
            "passage": best["passage"],
        }
    ).with_columns(pl.when(pl.col("coverage") >= ANSWERED).then("passage"))
    rows = pl.Series(np.maximum(coverage.batch.of_row, -1)).replace(-1, None)
    return table.select(pl.all().gather(rows))


def topic_columns(
    coverage: Coverage, topics: list[int], topic_of_row: Ints, missing: MissingTerms
) -> pl.DataFrame:
    """Each topic's coverage and verdict. One that has none of these texts gets none."""
    rows: list[tuple[object, ...]] = []
    for topic in topics:
        texts = np.sort(coverage.batch.of_row[topic_of_row == topic])
        if not len(texts):
            rows.append((None, None, 0, None, []))
            continue
        mean = float(coverage.probability[texts].mean())
        verdict = "gap" if mean < _GAP_BELOW else "partial" if mean < _COVERED_FROM else "covered"
        unanswered = texts[coverage.probability[texts] < ANSWERED]
        document = int(np.bincount(coverage.own.documents[texts]).argmax())
        terms = [] if verdict == "covered" else missing.find(np.unique(unanswered), document)
        rows.append((mean, verdict, len(unanswered), coverage.index.corpus.ids[document], terms))
    kinds = pl.Float64, pl.String, pl.Int64, pl.String, pl.List(pl.String)
    names = "coverage", "verdict", "unanswered", "doc_id", "missing"
    return pl.DataFrame(rows, dict(zip(names, kinds, strict=True)), orient="row")

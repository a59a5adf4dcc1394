"""Lay the gaps, and what they mean for the texts and the topics, out as tables."""

from collections import Counter

import numpy as np
import polars as pl

from gistmap.gaps.coverage import Coverage
from gistmap.gaps.grouping import Gap
from gistmap.gaps.missing import MissingTerms
from gistmap.matching.judgement import ANSWERED
from gistmap.numerics import Ints, varied
from gistmap.topics.naming.choosing import Meanings
from gistmap.topics.naming.groups import name_groups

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
_TEXTS_FOR_A_TITLE = 200
# A document is on a gap's subject if most of its texts choose it, and it comes this close to them.
_AGREEMENT = 0.6
_ON_THE_SUBJECT = 0.35
_GAP_BELOW = 0.4
_COVERED_FROM = 0.65


def gap_table(
    coverage: Coverage, gaps: list[Gap], missing: MissingTerms, language: str
) -> pl.DataFrame:
    if not gaps:
        return GAP_COLUMNS.to_frame()
    own, texts = coverage.own, coverage.batch.texts
    best, rows = own.best, []
    scores = best["score"].to_numpy()
    closeness = own.signals.get("title", own.signals["held"])
    titles = _titles(coverage, gaps, language)
    for number, (gap, title) in enumerate(zip(gaps, titles, strict=True), 1):
        members = gap.members
        document = int(np.bincount(own.documents[members], scores[members] + 1e-9).argmax())
        choosing = members[own.documents[members] == document]
        is_on_subject = (
            len(choosing) >= _AGREEMENT * len(members)
            and closeness[choosing].mean() >= _ON_THE_SUBJECT
        )
        quotes = Counter(best[choosing]["passage", "location"].drop_nulls().iter_rows())
        passage, location = max(quotes, key=quotes.__getitem__, default=(None, None))
        sample = members[:: 1 + len(members) // _TEXTS_FOR_A_TITLE]
        examples = sample[varied(coverage.needs[sample], gap.centroid, _EXAMPLES)]
        rows.append(
            {
                "gap": number,
                "title": title,
                "texts": gap.rows,
                "certainty": round(gap.certainty, 2),
                "action": "extend" if is_on_subject else "write",
                "doc_id": coverage.index.shelf.ids[document],
                "passage": passage,
                "missing": missing.find(members.tolist(), document),
                "examples": [" ".join(texts[each].split()) for each in examples],
                "location": location,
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
        lacking = [] if verdict == "covered" else np.unique(unanswered).tolist()
        terms = missing.find(lacking, document) if lacking else []
        rows.append((mean, verdict, len(unanswered), coverage.index.shelf.ids[document], terms))
    kinds = pl.Float64, pl.String, pl.Int64, pl.String, pl.List(pl.String)
    names = "coverage", "verdict", "unanswered", "doc_id", "missing"
    return pl.DataFrame(rows, dict(zip(names, kinds, strict=True)), orient="row")


def _titles(coverage: Coverage, gaps: list[Gap], language: str) -> list[str]:
    texts, needs = coverage.batch.texts, coverage.needs
    samples = [gap.members[:: 1 + len(gap.members) // _TEXTS_FOR_A_TITLE] for gap in gaps]
    centroids = np.array([gap.centroid for gap in gaps])
    meanings = Meanings(lambda phrases: needs.centred(needs.encode(phrases)), centroids)
    groups = [[texts[each] for each in sample] for sample in samples]
    return name_groups(groups, texts, language, meanings if coverage.index.encoder else None)

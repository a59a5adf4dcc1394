"""The page's totals: topics, gaps and shares. Only the columns named here reach the page."""

from typing import Any

import numpy as np
import polars as pl

from gistmap.report.findings import Findings
from gistmap.report.summary import summarise

STATUSES = ("ok", "unsure", "empty", "non-answer", "excluded", "no code")
LONGEST_TEXT = 2_000
LONGEST_QUOTE = 400
_LONGEST_NAME = 150
_AGREEMENT = ("name", "coded", "precision", "recall", "f1", "note")
_SHARE = ("share", "low", "high")
# Where there is a Net Promoter Score, the page shows it in place of the mean.
_NPS = {"mean_score": "nps", "mean_low": "nps_low", "mean_high": "nps_high"} | {
    name: f"nps_{name}" for name in ("impact", "impact_low", "impact_high", "effect")
}
_DIRECTIONS = {"rising": 1, "higher": 1, "steady": 0, "none": 0, "falling": -1, "lower": -1}
# Each period as a number of one of NumPy's units, and how many of those come before one starts.
_STEPS = {"hour": ("h", 1, 0), "day": ("D", 1, 0), "week": ("D", 7, 4), "month": ("M", 1, 0)}
_STEPS |= {"quarter": ("M", 3, 0), "year": ("Y", 1, 0)}


def totals(findings: Findings) -> dict[str, Any]:
    tables, figures = findings.tables, findings.figures
    # The articles to fix and the kinds are counted over all tickets.
    backlog = findings.backlog if findings.shown is None else None
    ratings = records(pl.DataFrame(figures.overall) if figures else None, "mean_score", "nps")
    return {
        "kind": findings.kind,
        "source": findings.source,
        "language": findings.language,
        "summary": summarise(findings)._asdict(),
        "total": findings.text_count,
        "counted": findings.counted_texts,
        "counts_mentions": findings.counts_mentions,
        "unit": findings.unit,
        "score_name": figures and figures.comparisons.rating_name,
        **{"mean_score": None, "nps": None} | next(iter(ratings), {}),
        "high_is_good": findings.high_is_good,
        "statuses": STATUSES,
        "topics": _topics(findings),
        "themes": records(
            findings.themes, "name", "topic", "count", *_SHARE, "unanswered", "judged"
        ),
        "gaps": _gaps(findings),
        "fixes": records(backlog.fixes if backlog else None, "doc_id", "people", "missing", "examples"),
        "kinds": records(backlog.kinds if backlog else None, "kind", "texts", "checked"),
        "trends": _trends(findings),
        "groups": [
            _shares(findings, table, "group", directions=_direction("difference")) | {"by": by}
            for by, table in findings.groups_by_column.items()
        ],
        "changes": records(tables.get("changes"), "topic", "before", "after", "change"),
        "agreement": records(tables.get("agreement"), *_AGREEMENT)[1:],
        "agreement_errs_low": findings.agreement_errs_low,
        "all_documents": len(tables.get("documents", ())),
    }


def _topics(findings: Findings) -> list[dict[str, Any]]:
    if findings.figures is None:
        return []
    topics = findings.ranked_topics
    return records(
        topics.with_columns(**_NPS) if "nps" in topics.columns else topics,
        *("topic", "name", "size", "count", *_SHARE, "mentions", "excluded", "copies"),
        *("coverage", "verdict", "unanswered", "judged", "negative", "positive"),
        *(*_NPS, "theme"),
        short_list("words"),
        *(short(column, LONGEST_QUOTE) for column in ("description", "repeated_text")),
        *(short_list(column, LONGEST_QUOTE) for column in ("examples", "complaints", "praise")),
    )


def _gaps(findings: Findings) -> list[dict[str, Any]]:
    return records(
        findings.gaps if findings.kind == "gaps" else None,
        *("id", "gap", "texts", "people", "standing", "action", "checked", "doc_id"),
        *("trend", "mean_score", "change", "texts_before", "missing"),
        short("title").alias("name"),
        *(short(column, LONGEST_TEXT) for column in ("passage", "answer")),
        location(),
        *(short_list(column, LONGEST_QUOTE) for column in ("examples", "outline")),
    )


def _trends(findings: Findings) -> dict[str, Any] | None:
    """`empty` has the number of periods without texts that come before each listed one."""
    if not (figures := findings.figures) or (table := figures.trends) is None or table.is_empty():
        return None
    assert figures.comparisons.times is not None
    overall = "overall_trend" if "overall_trend" in table.columns else "trend"
    directions = {"direction": _direction("trend").first(), "overall": _direction(overall).first()}
    shares, times = _shares(findings, table, "period", **directions), figures.comparisons.times
    numbers = np.arange(len(shares["labels"]))
    if times.period in _STEPS:
        unit, length, start = _STEPS[times.period]
        dates = times.dates[figures.coded.counted & ~np.isnat(times.dates)]
        numbers = np.unique((dates.astype(f"datetime64[{unit}]").astype(int) - start) // length)
    return shares | {"empty": [0, *(np.diff(numbers) - 1).tolist()]}


def _direction(column: str) -> pl.Expr:
    return pl.col(column).replace_strict(_DIRECTIONS)


def _shares(
    findings: Findings, table: pl.DataFrame, label: str, **verdicts: pl.Expr
) -> dict[str, Any]:
    """A list of cells for each topic, since a row for each cell can outweigh all the texts."""
    first = table.filter(pl.col("topic") == pl.col("topic").first())
    cells = table.group_by("topic", maintain_order=True).agg(
        (pl.col("share", "low", "high") * 10_000).round().fill_null(0).cast(pl.Int64), **verdicts
    )
    return {
        "labels": first.select(short(label)).to_series().to_list(),
        "totals": first["total"].to_list(),
        "low_bases": first["low_base"].to_list(),
        "left_out": findings.counted_texts - int(first["total"].sum()),
        "topics": cells.to_dicts(),
    }


def records(table: pl.DataFrame | None, *columns: str | pl.Expr) -> list[dict[str, Any]]:
    """The rows, with those of the columns that the table has."""
    if table is None:
        return []
    wanted = (pl.col(each) if isinstance(each, str) else each for each in columns)
    present = [each for each in wanted if set(each.meta.root_names()) <= set(table.columns)]
    fractions = pl.selectors.float().cast(pl.Float64).fill_nan(None).round(5)
    return table.select(present).with_columns(fractions).to_dicts()


def location() -> pl.Expr:
    """Without the anchor and the offsets, which are for programs."""
    place = pl.col("location").cast(pl.String).str.replace(r"#\S+, (line \d)", "$1")
    return clipped(place.str.replace(r"(^|, )characters \d+-\d+$", ""))


def clipped(text: pl.Expr, most: int = LONGEST_TEXT) -> pl.Expr:
    text = text.cast(pl.String)
    return pl.when(text.str.len_chars() > most).then(text.str.head(most) + "…").otherwise(text)


def short(column: str, most: int = _LONGEST_NAME) -> pl.Expr:
    return clipped(pl.col(column), most)


def short_list(column: str, most: int = _LONGEST_NAME) -> pl.Expr:
    phrases = pl.col(column).cast(pl.List(pl.String)).fill_null([])
    return phrases.list.eval(clipped(pl.element(), most))

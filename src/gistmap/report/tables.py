"""The page's totals: topics, gaps and shares. Only the columns named here reach the page."""

from typing import Any

import numpy as np
import polars as pl

from gistmap.report.findings import Findings
from gistmap.report.summary import summarise
from gistmap.survey.tables import Figures

STATUSES = ("ok", "unsure", "empty", "non-answer", "excluded", "no code")
LONGEST_TEXT = 2_000
LONGEST_QUOTE = 400
_LONGEST_NAME = 150
_MOST_DOCUMENTS = 1_000
_MOST_ARTICLE_BYTES = 3_000_000
_AGREEMENT = ("name", "coded", "precision", "recall", "f1", "note")
_SIZE = ("count", "share", "low", "high", "unanswered", "judged")
# Where there is a Net Promoter Score, the page shows it in place of the mean.
_NPS = {"mean_score": "nps", "mean_low": "nps_low", "mean_high": "nps_high"} | {
    name: f"nps_{name}" for name in ("impact", "impact_low", "impact_high", "effect")
}
_DIRECTIONS = {"rising": 1, "higher": 1, "steady": 0, "none": 0, "falling": -1, "lower": -1}
# Each period as a number of one of NumPy's units, and how many of those come before one starts.
_STEPS = {"hour": ("h", 1, 0), "day": ("D", 1, 0), "week": ("D", 7, 4), "month": ("M", 1, 0)}
_STEPS |= {"quarter": ("M", 3, 0), "year": ("Y", 1, 0)}


def totals(findings: Findings, is_served: bool) -> dict[str, Any]:
    tables, figures = findings.tables, findings.figures
    overall = records(pl.DataFrame(figures.overall if figures else None), "mean_score", "nps")
    groups = [] if not figures or figures.groups is None else figures.groups.partition_by("by")
    return {
        "kind": findings.kind,
        "source": findings.source,
        "language": findings.language,
        "summary": summarise(findings)._asdict(),
        "total": findings.text_count,
        "counted": figures and figures.base,
        "unit": findings.unit,
        "score_name": figures and figures.comparisons.rating_name,
        **{"mean_score": None, "nps": None} | next(iter(overall), {}),
        "high_is_good": findings.high_is_good,
        "statuses": STATUSES,
        "topics": _topics(findings) if figures else [],
        "themes": records(findings.themes, "name", "topic", *_SIZE),
        "gaps": _gaps(findings) if findings.backlog else [],
        "fixes": records(tables.get("fixes"), "doc_id", "people", "missing", "examples"),
        "kinds": records(tables.get("kinds"), "kind", "texts", "checked"),
        "trends": figures and _trends(figures),
        "groups": [
            _shares(table, "group", directions=_direction("difference")) | {"by": table["by"][0]}
            for table in groups
        ],
        "changes": records(tables.get("changes"), "topic", "before", "after", "change"),
        "agreement": records(tables.get("agreement"), *_AGREEMENT)[1:],
        "agreement_errs_low": findings.agreement_errs_low,
        "documents": _documents(findings, is_served) if "documents" in tables else [],
        "all_documents": len(tables.get("documents", ())),
    }


def _topics(findings: Findings) -> list[dict[str, Any]]:
    topics = findings.ranked_topics
    return records(
        topics.with_columns(**_NPS) if "nps" in topics.columns else topics,
        *("topic", "name", "theme", "size", *_SIZE, "mentions", "excluded"),
        *("coverage", "verdict", "negative", "positive", *_NPS),
        (pl.col("repeated_share") * pl.col("size")).round().alias("copies"),
        short_list("words"),
        *(short(column, LONGEST_QUOTE) for column in ("description", "repeated_text")),
        *(short_list(column, LONGEST_QUOTE) for column in ("examples", "complaints", "praise")),
    )


def _gaps(findings: Findings) -> list[dict[str, Any]]:
    return records(
        findings.gaps,
        *("id", "gap", "texts", "people", "standing", "action", "checked", "doc_id"),
        *("trend", "mean_score", "change", "texts_before", "missing"),
        short("name"),
        *(short(column, LONGEST_TEXT) for column in ("passage", "answer")),
        location(),
        *(short_list(column, LONGEST_QUOTE) for column in ("examples", "outline")),
    )


def _documents(findings: Findings, is_served: bool) -> list[dict[str, Any]]:
    """The busiest documents, the first unused ones, and any other that the page may mention."""
    named = findings.matches, findings.tables.get("gaps"), findings.tables.get("fixes")
    mentioned = [id for table in named if table is not None for id in table["doc_id"].unique()]
    leading = (pl.int_range(pl.len()).over(pl.col("texts") > 0) < _MOST_DOCUMENTS) | is_served
    documents = findings.ranked_documents.filter(leading | pl.col("doc_id").is_in(mentioned))
    if findings.backlog:
        corpus = findings.backlog.inbox.corpus
        places = list(map(corpus.position, documents["doc_id"]))
        # A served page fetches an article when it is opened.
        text = pl.Series([None if is_served else corpus[at] for at in places], dtype=pl.String)
        documents = documents.with_columns(text=text, url=pl.Series(corpus.urls)[places])
        # Those nearest to a gap get room first.
        is_far = ~pl.col("doc_id").is_in(findings.gaps["doc_id"].to_list())
        size = pl.col("text").str.len_bytes().cum_sum().over(order_by=[is_far, pl.row_index()])
        documents = documents.with_columns(pl.when(size <= _MOST_ARTICLE_BYTES).then("text"))
    elif findings.text_count == len(findings.texts):
        # A sample can't say how many of all a document's matches are strong.
        counts = {verdict: (pl.col("verdict") == verdict).sum() for verdict in ("strong", "none")}
        verdicts = findings.counted_matches.group_by("doc_id").agg(**counts)
        documents = documents.join(verdicts, "doc_id", "left", maintain_order="left").fill_null(0)
    return records(documents, "doc_id", short("name"), "texts", "text", "url", "strong", "none")


def _trends(figures: Figures) -> dict[str, Any] | None:
    """`empty` has the number of periods without texts that come before each listed one."""
    table, times = figures.trends, figures.comparisons.times
    if times is None or table is None or table.is_empty():
        return None
    overall = "overall_trend" if "overall_trend" in table.columns else "trend"
    directions = {"direction": _direction("trend").first(), "overall": _direction(overall).first()}
    shares = _shares(table, "period", **directions)
    numbers = np.arange(len(shares["labels"]))
    if times.period in _STEPS:
        unit, length, start = _STEPS[times.period]
        dates = times.dates[figures.coded.counted & ~np.isnat(times.dates)]
        numbers = np.unique((dates.astype(f"datetime64[{unit}]").astype(int) - start) // length)
    return shares | {"empty": [0, *(np.diff(numbers) - 1).tolist()]}


def _direction(column: str) -> pl.Expr:
    return pl.col(column).replace_strict(_DIRECTIONS)


def _shares(table: pl.DataFrame, label: str, **verdicts: pl.Expr) -> dict[str, Any]:
    """A list of cells for each topic, since a row for each cell can outweigh all the texts."""
    first = table.filter(pl.col("topic") == pl.col("topic").first())
    cells = table.group_by("topic", maintain_order=True).agg(
        (pl.col("share", "low", "high") * 10_000).round().fill_null(0).cast(pl.Int64), **verdicts
    )
    return {
        "labels": first.select(short(label)).to_series().to_list(),
        "totals": first["total"].to_list(),
        "low_bases": first["low_base"].to_list(),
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

"""The sentence and the figures that open the page."""

from typing import NamedTuple

import polars as pl

from gistmap.feedback import count_of
from gistmap.report.content import counted_matches
from gistmap.report.findings import Findings


class Figure(NamedTuple):
    value: str
    label: str


class Summary(NamedTuple):
    headline: str
    figures: list[Figure]


def summarise(findings: Findings) -> Summary:
    return _SUMMARIES[findings.kind](findings)


def _topics(findings: Findings) -> Summary:
    assert findings.topics is not None and findings.labels is not None
    statuses = findings.labels["status"]
    placed, unsure = findings.labels["topic"].count(), int((statuses == "unsure").sum())
    found = findings.topics.filter(pl.col("size") > 0)
    headline = f"{count_of(placed, 'text')} {_verb(placed, 'fall')} into "
    figures = [_counted(len(findings.texts), "text"), _counted(found.height, "topic")]
    if 1 < (themes := found["theme"].drop_nulls().n_unique()) < found.height:
        figures.append(_counted(themes, "theme"))
    figures.append(Figure(_percent(unsure, placed), "fit no topic well"))
    if aside := len(findings.texts) - placed:
        figures.append(Figure(f"{aside:,}", "empty or non-answers"))
    return Summary(headline + count_of(found.height, "topic"), figures)


def _gaps(findings: Findings) -> Summary:
    assert findings.topics is not None and findings.documents is not None
    topics = findings.topics
    gaps, partial = (int((topics["verdict"] == verdict).sum()) for verdict in ("gap", "partial"))
    if gaps:
        headline = f"No document answers {gaps:,} of {count_of(topics.height, 'topic')}"
    elif partial:
        headline = f"No gaps, but {count_of(partial, 'topic')} with only partial answers"
    else:
        headline = "The documents answer every topic"
    unanswered, placed = int(topics["unanswered"].sum()), int(topics["size"].sum())
    return Summary(
        headline,
        [
            _counted(len(findings.texts), "text"),
            Figure(_percent(unanswered, placed), "go unanswered"),
            *_shelf(findings.documents, "that no text needs"),
        ],
    )


def _match(findings: Findings) -> Summary:
    assert findings.documents is not None
    verdicts, total = counted_matches(findings)["verdict"], len(findings.texts)
    strong, weak = (int((verdicts == verdict).sum()) for verdict in ("strong", "weak"))
    found = strong + weak
    return Summary(
        f"{found:,} of {count_of(total, 'text')} {_verb(found, 'find')} a matching document",
        [
            Figure(_percent(strong, total), "match strongly"),
            Figure(_percent(weak, total), "match weakly"),
            Figure(_percent(total - found, total), "match nothing"),
            *_shelf(findings.documents, "that no text needs"),
        ],
    )


def _assign(findings: Findings) -> Summary:
    assert findings.documents is not None
    pairs = counted_matches(findings)
    loads = findings.documents.filter(pl.col("texts") > 0)["texts"].to_list()
    texts, low, high = pairs["position"].n_unique(), min(loads, default=0), max(loads, default=0)
    return Summary(
        f"{count_of(texts, 'text')} assigned to {count_of(len(loads), 'document')}",
        [
            _counted(pairs.height, "pair"),
            Figure(_percent(int((pairs["verdict"] == "strong").sum()), pairs.height), "are strong"),
            Figure(f"{low:,}" if low == high else f"{low:,}–{high:,}", "texts a document"),
            *_shelf(findings.documents, "left without a text")[1:],
        ],
    )


def _shelf(documents: pl.DataFrame, unused_label: str) -> list[Figure]:
    unused = int((documents["texts"] == 0).sum())
    return [
        _counted(documents.height, "document"),
        *[Figure(f"{unused:,}", unused_label)] * (unused > 0),
    ]


def _counted(number: int, noun: str) -> Figure:
    return Figure(*count_of(number, noun).split(" ", 1))


def _verb(subjects: int, verb: str) -> str:
    return verb + "s" * (subjects == 1)


def _percent(part: int, whole: int) -> str:
    """Rounding never turns a few into none, or most into all."""
    rounded = round(100 * part / max(whole, 1))
    if rounded == 0 and part:
        return "<1%"
    return ">99%" if rounded == 100 and part < whole else f"{rounded}%"


_SUMMARIES = {"topics": _topics, "gaps": _gaps, "match": _match, "assign": _assign}

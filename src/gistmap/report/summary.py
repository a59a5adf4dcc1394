"""The finding in plain words: the headline, sentences and figures that open the page."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from gistmap.feedback import count_of
from gistmap.report.findings import Findings
from gistmap.report.sample import clipped

_MOST_NAMED = 3
_LONGEST_NAME = 60


class Link(NamedTuple):
    name: str
    address: str


Sentence = list[str | Link]


class Figure(NamedTuple):
    value: str
    label: str


class Summary(NamedTuple):
    headline: str
    sentences: list[Sentence]
    figures: list[Figure]


def summarise(findings: Findings) -> Summary:
    summaries = {"topics": _topics, "gaps": _gaps, "match": _match, "assign": _assign}
    headline, sentences, figures = summaries[findings.kind](findings)
    return Summary(
        headline, [*filter(None, sentences), *_trends(findings), *_lean(findings)], figures
    )


def _topics(findings: Findings) -> Summary:
    assert findings.labels is not None
    placed = findings.labels["topic"].count()
    found = findings.ranked_topics.filter(pl.col("size") > 0)
    figures = []
    if unsure := int((findings.labels["status"] == "unsure").sum()):
        figures.append(Figure(_percent(unsure, placed), "fit no topic well"))
    if aside := len(findings.texts) - placed:
        figures.append(Figure(f"{aside:,}", "set aside as empty or non-answers"))
    if findings.changes is not None:
        return _update(findings, figures)
    leading = found.head(_MOST_NAMED if found.height > _MOST_NAMED else 1)
    opening = "The topic" if found.height == 1 else "The largest"
    named = _named(_topic_links(leading), _percents(leading["size"], placed))
    fall = _agree(placed, "falls", "fall")
    return Summary(
        f"{count_of(placed, 'text')} {fall} into {count_of(found.height, 'topic')}",
        [_sentence(f"{opening} {_agree(leading.height, 'is', 'are')} ", named)],
        figures,
    )


def _update(findings: Findings, figures: list[Figure]) -> Summary:
    assert findings.changes is not None
    changes = (
        findings.changes.select("topic", "change", moved=(pl.col("after") - pl.col("before")).abs())
        .join(findings.ranked_topics, on="topic", maintain_order="left")
        .sort("moved", descending=True, maintain_order=True)
    )
    new, grew, shrank = (changes.filter(change=change) for change in ("new", "grew", "shrank"))
    brought = count_of(new.height, "new topic") if new.height else "no new topic"
    total = len(findings.texts)
    return Summary(
        f"{count_of(total, 'new text')} {_agree(total, 'brings', 'bring')} {brought}",
        [
            _sentence("New: ", _named(_topic_links(new), _counts(new["size"]))),
            _sentence("Growing: ", _named(_topic_links(grew))),
            _sentence("Shrinking: ", _named(_topic_links(shrank))),
            [] if grew.height or shrank.height else ["No earlier topic clearly grew or shrank."],
        ],
        [_counted(findings.ranked_topics.height, "topic"), *figures],
    )


def _gaps(findings: Findings) -> Summary:
    topics = findings.ranked_topics.filter(pl.col("size") > 0)
    gaps, partial = topics.filter(verdict="gap"), topics.filter(verdict="partial")
    among = f"of {count_of(topics.height, 'topic')}"
    if gaps.height == topics.height:
        headline = "The documents answer none of the topics"
    elif gaps.height:
        have = _agree(gaps.height, "has", "have")
        headline = f"{gaps.height:,} {among} {have} no answer in the documents"
    elif partial.height:
        are = _agree(partial.height, "is", "are")
        headline = f"No gaps, but {partial.height:,} {among} {are} only partly answered"
    else:
        headline = "The documents answer every topic"
    opening = _agree(gaps.height, "The gap is ", "The gaps are ")
    unanswered, placed = int(topics["unanswered"].sum()), int(topics["size"].sum())
    return Summary(
        headline,
        [
            _sentence(opening, _named(_topic_links(gaps), _counts(gaps["size"]))),
            _sentence("Only partly answered: ", _named(_topic_links(partial))),
        ],
        [
            Figure(_percent(unanswered, placed), f"of {count_of(placed, 'text')} unanswered"),
            _shelf(findings),
        ],
    )


def _match(findings: Findings) -> Summary:
    total = findings.text_count
    busiest = findings.ranked_documents.filter(pl.col("texts") > 0)
    found = int(busiest["texts"].sum())
    leading = busiest.head(_MOST_NAMED).filter(pl.col("texts") > 1)
    strong = _percent(findings.counted_matches.filter(verdict="strong").height, len(findings.texts))
    named = _named(_document_links(leading), _counts(leading["texts"]))
    some = "" if found == total else f"{found:,} of "
    return Summary(
        f"{some}{count_of(total, 'text')} {_agree(found, 'has', 'have')} a matching document",
        [_sentence(f"The most needed {_agree(leading.height, 'is', 'are')} ", named)],
        [
            Figure(strong, f"{'of a sample ' * findings.is_sample}match strongly"),
            *[Figure(_percent(total - found, total), "match nothing")] * (found < total),
            _shelf(findings),
        ],
    )


def _assign(findings: Findings) -> Summary:
    pairs = findings.counted_matches
    loads = findings.ranked_documents.filter(pl.col("texts") > 0)["texts"].to_list()
    texts, low, high = pairs["position"].n_unique(), min(loads, default=0), max(loads, default=0)
    load = ("" if low == high else f"{low:,} to ") + count_of(high, "text")
    each = count_of(pairs.height // max(texts, 1), "document")
    sentences: list[Sentence] = [[f"Each text has {each}, and each of those has {load}."]]
    if poor := pairs.filter(verdict="none").height:
        are = _agree(poor, "is", "are")
        sentences.append([f"{poor:,} of {count_of(pairs.height, 'pair')} {are} no real match."])
    strong = _percent(pairs.filter(verdict="strong").height, pairs.height)
    return Summary(
        f"{count_of(texts, 'text')} assigned to {count_of(len(loads), 'document')}",
        sentences,
        [Figure(strong, "of pairs match strongly"), _shelf(findings)],
    )


def _trends(findings: Findings) -> list[Sentence]:
    if findings.trends is None:
        return []
    sentences = []
    for trend in ("rising", "falling"):
        ids = findings.trends.filter(trend=trend)["topic"].unique().to_list()
        topics = findings.ranked_topics.filter(pl.col("topic").is_in(ids))
        if topics.height:
            rises = f" {_agree(topics.height, 'is', 'are')} {trend}."
            sentences.append(["Over time, ", *_named(_topic_links(topics)), rises])
    return sentences


def _lean(findings: Findings) -> list[Sentence]:
    """The one topic that leans most to a group, if any clearly does."""
    if findings.groups is None:
        return []
    others = {
        f"other_{name}": pl.sum(name).over("topic") - pl.col(name) for name in ("texts", "total")
    }
    margin = pl.col("low") - pl.col("other_texts") / pl.col("other_total")
    higher = findings.groups.with_columns(**others).filter(difference="higher")
    if higher.is_empty():
        return []
    most = higher.sort(margin, descending=True, maintain_order=True)
    row = most.with_columns(clipped(pl.col("group"), _LONGEST_NAME)).row(0, named=True)
    [topic] = _topic_links(findings.ranked_topics.filter(topic=row["topic"]))
    own = _percent(row["texts"], row["total"])
    elsewhere = _percent(row["other_texts"], row["other_total"])
    where = f"Where {findings.group_name or 'the group'} is "
    group = Link(row["group"], "#groups")
    return [
        [where, group, f", {own} of texts are about ", topic, f", against {elsewhere} elsewhere."]
    ]


def _topic_links(topics: pl.DataFrame) -> list[Link]:
    return _links(topics, lambda row: f"#topic-{topics['topic'][row]}")


def _document_links(leading: pl.DataFrame) -> list[Link]:
    return _links(leading, lambda row: f"#document-{row}")


def _links(table: pl.DataFrame, address: Callable[[int], str]) -> list[Link]:
    names = table.select(clipped(pl.col("name"), _LONGEST_NAME)).to_series()
    return [Link(name, address(row)) for row, name in enumerate(names)]


def _named(links: list[Link], asides: Sequence[str] = ()) -> Sentence:
    """A list such as "a (3 texts), b (2) and c (1)". A long one ends in "and 4 more"."""
    items: list[Sentence] = [
        [link, f"\xa0({asides[at]})"] if asides else [link] for at, link in enumerate(links)
    ]
    if len(items) > _MOST_NAMED + 1:
        items[_MOST_NAMED:] = [[f"{len(items) - _MOST_NAMED:,} more"]]
    words: Sentence = []
    for at, item in enumerate(items):
        words += ["" if at == 0 else " and " if at == len(items) - 1 else ", ", *item]
    return words


def _sentence(opening: str, named: Sentence) -> Sentence:
    return [opening, *named, "."] if named else []


def _counts(sizes: pl.Series) -> list[str]:
    return [f"{size:,}" if at else count_of(size, "text") for at, size in enumerate(sizes)]


def _percents(sizes: pl.Series, whole: int) -> list[str]:
    return [_percent(size, whole) for size in sizes]


def _shelf(findings: Findings) -> Figure:
    documents = findings.ranked_documents
    if unused := documents.filter(texts=0).height:
        return Figure(f"{unused:,}", f"of {count_of(documents.height, 'document')} unused")
    return _counted(documents.height, "document")


def _counted(number: int, noun: str) -> Figure:
    return Figure(*count_of(number, noun).split(" ", 1))


def _agree(subjects: int, singular: str, plural: str) -> str:
    return singular if subjects == 1 else plural


def _percent(part: int, whole: int) -> str:
    """Rounded as the charts round, and never turning a few into none or most into all."""
    value = 100 * part / max(whole, 1)
    if 0 < value < 0.05:
        return "<0.1%"
    if 99.5 <= value < 100:
        return ">99%"
    return f"{value:.1f}%" if 0 < value < 9.95 else f"{int(value + 0.5)}%"

"""The finding in plain words: the headline, sentences and figures that open the page."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from gistmap.feedback import count_of
from gistmap.report.columns import short
from gistmap.report.findings import Findings
from gistmap.report.notes import section_notes
from gistmap.report.sentences import (
    LONGEST_LINK,
    MOST_NAMED,
    Figure,
    Note,
    Sentence,
    agree,
    links,
    listed,
    percent,
    sentence,
    text_counts,
)


class Summary(NamedTuple):
    headline: str
    sentences: list[Sentence]
    figures: list[Figure]
    notes: Sequence[Note] = ()


def summarise(findings: Findings) -> Summary:
    summaries = {"topics": _topics, "gaps": _gaps, "match": _match, "assign": _assign}
    summary = summaries[findings.kind](findings)
    sentences = [*filter(None, summary.sentences)]
    return summary._replace(sentences=sentences, notes=section_notes(findings))


def _topics(findings: Findings) -> Summary:
    if findings.changes is not None:
        return _update(findings)
    counted, found = findings.counted_texts, findings.counted_topics
    themes, texts = findings.leading_themes, count_of(counted, "text")
    fall = f"{texts} {agree(counted, 'falls', 'fall')} into"
    if findings.counts_mentions:
        headline = f"{texts}, sorted into {count_of(found.height, 'code')}"
        largest = _largest("The most mentioned", found, "topic", counted)
    elif themes is not None:
        headline = f"{fall} {themes.height:,} themes and {found.height:,} topics"
        largest = _largest("The largest", themes, "theme", counted)
    else:
        headline = f"{fall} {count_of(found.height, 'topic')}"
        opening = "The topic" if found.height == 1 else "The largest"
        largest = _largest(opening, found, "topic", counted)
    return Summary(headline, [largest, *_repeats(found.head(MOST_NAMED))], _base(findings))


def _largest(opening: str, ranked: pl.DataFrame, kind: str, whole: int) -> Sentence:
    leading = ranked.head(MOST_NAMED if ranked.height > MOST_NAMED else 1)
    named = listed(links(leading, kind), [percent(count, whole) for count in leading["count"]])
    return sentence(f"{opening} {agree(leading.height, 'is', 'are')} ", named)


def _base(findings: Findings) -> list[Figure]:
    """The figures on who coded the texts, and on those that the shares leave out."""
    assert findings.labels is not None
    status = findings.labels["status"]
    figures = []
    if findings.coded is not None and (coded := int(sum(findings.coded))):
        figures.append(Figure(f"{coded:,}", "coded by people"))
    if unsure := int((status == "unsure").sum()):
        figures.append(
            Figure(percent(unsure, findings.counted_texts), f"have a doubtful {findings.unit}")
        )
    if aside := findings.labels["topic"].null_count():
        figures.append(Figure(f"{aside:,}", "set aside as empty or non-answers"))
    if excluded := int((status == "excluded").sum()):
        figures.append(Figure(f"{excluded:,}", "excluded from the shares"))
    return figures


def _repeats(topics: pl.DataFrame) -> list[Sentence]:
    if "copies" not in topics.columns:
        return []
    repeats = topics.drop_nulls("copies")
    rows = repeats.select("copies", "count", short("repeated_text", LONGEST_LINK)).rows()
    return [
        ["In ", link, f", {copies:,} of {count_of(count, 'text')} say only “{text}”"]
        for link, (copies, count, text) in zip(links(repeats, "topic"), rows, strict=True)
    ]


def _update(findings: Findings) -> Summary:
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
        f"{count_of(total, 'new text')} {agree(total, 'brings', 'bring')} {brought}",
        [
            sentence("New: ", listed(links(new, "topic"), text_counts(new["size"]))),
            sentence("Growing: ", listed(links(grew, "topic"))),
            sentence("Shrinking: ", listed(links(shrank, "topic"))),
            [] if grew.height or shrank.height else ["No earlier topic clearly grew or shrank."],
        ],
        [_counted(findings.ranked_topics.height, "topic"), *_base(findings)],
    )


def _gaps(findings: Findings) -> Summary:
    answered = findings.answered.filter(findings.is_counted).drop_nulls()
    unanswered, texts = int((~answered).sum()), count_of(len(answered), "text")
    figures = [
        Figure(percent(unanswered, len(answered)), f"of {texts} seem unanswered"),
        _shelf(findings),
    ]
    if findings.gaps is None:
        return Summary(f"{unanswered:,} of {texts} seem unanswered", [], figures)
    gaps = findings.judged_gaps
    likely, uncertain = (gaps.filter(standing=each) for each in ("likely", "uncertain"))
    if likely.height:
        headline = f"The documents have {count_of(likely.height, 'likely gap')}"
        headline += f" and {count_of(uncertain.height, 'uncertain one')}" * (uncertain.height > 0)
    elif uncertain.height:
        headline = (
            f"No clear gap in the documents, but {count_of(uncertain.height, 'possible one')}"
        )
    else:
        headline = "No gap found in the documents"

    def named(table: pl.DataFrame) -> Sentence:
        return listed(links(table, "gap"), text_counts(table["texts"]))

    sentences = [
        sentence("Write new articles on ", named(likely.filter(action="write"))),
        sentence("Extend an article to cover ", named(likely.filter(action="extend"))),
        [] if likely.height else sentence("Look into ", named(uncertain)),
        _since(gaps),
    ]
    if unanswered and gaps["gap"].count() == 0:
        seem = agree(unanswered, "seems", "seem")
        sentences.append(
            [f"{count_of(unanswered, 'text')} {seem} unanswered, but no shared need stands out."]
        )
    elif apart := _unanswered_apart(findings):
        are = agree(apart, "is", "are")
        sentences.append([f"Of the unanswered texts, {apart:,} {are} in no listed gap."])
    return Summary(headline, sentences, figures)


def _unanswered_apart(findings: Findings) -> int:
    assert findings.labels is not None
    return int((findings.is_counted & ~findings.answered & findings.labels["gap"].is_null()).sum())


def _since(gaps: pl.DataFrame) -> Sentence:
    if "change" not in gaps.columns or gaps.is_empty():
        return []
    standing = gaps.filter(pl.col("standing") != "dismissed")
    closed, kept, new = (standing.filter(change=each).height for each in ("closed", "open", "new"))
    return [
        f"Since the earlier run, {count_of(closed, 'gap')} closed, {kept:,} stayed open and "
        f"{new:,} {agree(new, 'is', 'are')} new."
    ]


def _match(findings: Findings) -> Summary:
    total = findings.text_count
    busiest = findings.ranked_documents.filter(pl.col("texts") > 0)
    found = int(busiest["texts"].sum())
    leading = busiest.head(MOST_NAMED).filter(pl.col("texts") > 1)
    strong = percent(findings.counted_matches.filter(verdict="strong").height, len(findings.texts))
    named = listed(links(leading, "document"), text_counts(leading["texts"]))
    some = "" if found == total else f"{found:,} of "
    return Summary(
        f"{some}{count_of(total, 'text')} {agree(found, 'has', 'have')} a matching document",
        [sentence(f"The most needed {agree(leading.height, 'is', 'are')} ", named)],
        [
            Figure(strong, f"{'of a sample ' * findings.is_sample}match strongly"),
            *[Figure(percent(total - found, total), "match nothing")] * (found < total),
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
        shows = f"{count_of(pairs.height, 'pair')} {agree(poor, 'shows', 'show')}"
        sentences.append([f"{poor:,} of {shows} little in common: check those by hand."])
    strong = percent(pairs.filter(verdict="strong").height, pairs.height)
    return Summary(
        f"{count_of(texts, 'text')} assigned to {count_of(len(loads), 'document')}",
        sentences,
        [Figure(strong, "of pairs match strongly"), _shelf(findings)],
    )


def _shelf(findings: Findings) -> Figure:
    documents = findings.ranked_documents
    if unused := documents.filter(texts=0).height:
        return Figure(f"{unused:,}", f"of {count_of(documents.height, 'document')} unused")
    return _counted(documents.height, "document")


def _counted(number: int, noun: str) -> Figure:
    return Figure(*count_of(number, noun).split(" ", 1))

"""A few words from each section, for the top of the page. They claim only what was tested."""

import polars as pl

from gistmap.feedback import count_of
from gistmap.report.columns import short
from gistmap.report.findings import Findings
from gistmap.report.sentences import (
    LONGEST_LINK,
    Link,
    Note,
    Sentence,
    agree,
    joined,
    links,
    listed,
    percent,
    sentence,
)

# Among thousands of coded rows, even a trifling difference is beyond chance.
_LEAST_MISCOUNT = 0.1


def section_notes(findings: Findings) -> list[Note]:
    if findings.topics is None:
        return []
    notes = {
        "Rating": _rating(findings),
        "Tone": [_tone(findings)],
        "Agreement": _agreement(findings),
        "Over time": _trends(findings),
        "Groups": [_widest_difference(findings)],
    }
    return [Note(heading, [*filter(None, said)]) for heading, said in notes.items() if any(said)]


def _rating(findings: Findings) -> list[Sentence]:
    topics = findings.counted_topics
    if "effect" not in topics.columns:
        return []
    words = {
        True: {"lowers": "Worse", "raises": "Better"},
        False: {"raises": "Worse", "lowers": "Better"},
        None: {"lowers": "Lower", "raises": "Higher"},
    }[findings.high_is_good]
    drivers = topics.filter(pl.col("effect").is_in(list(words)))
    if drivers.is_empty():
        return [[f"No {findings.unit} clearly goes with higher or lower ratings."]]
    drivers = drivers.sort(pl.col("impact").abs(), descending=True, maintain_order=True)
    return [
        sentence(
            f"{word} ratings go with ",
            listed(links(drivers.filter(effect=effect), "topic"), most=2),
        )
        for effect, word in words.items()
    ]


def _tone(findings: Findings) -> Sentence:
    assert findings.labels is not None
    if "tone" not in findings.labels.columns:
        return []
    tones = findings.labels["tone"].filter(findings.is_counted)
    praise, complaints = (
        percent(int((tones == tone).sum()), len(tones)) for tone in ("positive", "negative")
    )
    return [f"About {praise} of the texts praise, and {complaints} complain."]


def _agreement(findings: Findings) -> list[Sentence]:
    if findings.agreement is None:
        return []
    precision, recall = findings.agreement["precision", "recall"].row(0)
    if precision is None or recall is None:
        return []
    overall = (
        f"On coded rows that it hadn't seen, {percent(precision)} of gistmap's codes were also the "
        f"person's, and it found {percent(recall)} of theirs."
    )
    hard = "Some of those rows were picked for being hard, so this errs low."
    return [[overall], [hard] if findings.agreement_errs_low else [], _miscounts(findings)]


def _miscounts(findings: Findings) -> Sentence:
    """The codes that gistmap gave clearly more or less often than people, by McNemar's test."""
    assert findings.agreement is not None
    right = pl.col("coded") * pl.col("recall")
    extra, missed = right / pl.col("precision") - right, pl.col("coded") - right
    clear = pl.max_horizontal(2 * (extra + missed).sqrt(), _LEAST_MISCOUNT * pl.col("coded"))
    judged = findings.agreement[1:].filter(pl.col("precision") > 0, note="")
    codes = findings.counted_topics.join(judged, on="name", maintain_order="left")
    clauses = [
        [*listed(links(found, "topic"), most=2), f" too {how}"]
        for how, excess in (("often", extra - missed), ("seldom", missed - extra))
        if (found := codes.filter(excess > clear)).height
    ]
    return sentence("The shares are estimates, and there it gave ", joined(clauses, "; and "))


def _trends(findings: Findings) -> list[Sentence]:
    if findings.trends is None:
        return []
    trends = findings.trends.unique("topic")
    within = " and ".join(findings.trends_within)
    moving = {
        trend: findings.ranked_topics.join(
            trends.filter(trend=trend), on="topic", how="semi", maintain_order="left"
        )
        for trend in ("rising", "falling")
    }
    clauses = [
        [*listed(links(topics, "topic"), most=2), f" {agree(topics.height, 'is', 'are')} {trend}"]
        for trend, topics in moving.items()
        if topics.height
    ]
    opening = f"Allowing for {within}, " if within else ""
    sentences = [sentence(opening, joined(clauses, ", while "))]
    if within:
        mixed = trends.filter(pl.col("overall_trend") != "steady", trend="steady").height
        moves = f"{count_of(mixed, findings.unit)} {agree(mixed, 'rises or falls', 'rise or fall')}"
        sentences.append([f"{moves} overall, but not after allowing for {within}."] * (mixed > 0))
    elif clauses and findings.kind == "topics":
        sentences.append(["A change in who wrote can cause that too."])
    return sentences


def _widest_difference(findings: Findings) -> Sentence:
    """The topic whose share is most clearly higher in one group, if any is."""
    others = {
        f"other_{name}": pl.sum(name).over("topic") - pl.col(name) for name in ("texts", "total")
    }
    higher = [
        table.with_columns(**others, by=pl.lit(by), section=at).filter(difference="higher")
        for at, (by, table) in enumerate(findings.groups_by_column.items())
    ]
    if not any(table.height for table in higher):
        return []
    margin = pl.col("low") - pl.col("other_texts") / pl.col("other_total")
    most = pl.concat(higher).sort(margin, descending=True, maintain_order=True)
    row = most.with_columns(short("group", LONGEST_LINK)).row(0, named=True)
    [topic] = links(findings.ranked_topics.filter(topic=row["topic"]), "topic")
    own = percent(row["texts"], row["total"])
    elsewhere = percent(row["other_texts"], row["other_total"])
    return [
        f"Where {row['by']} is ",
        Link(row["group"], f"groups-{row['section']}" if row["section"] else "groups"),
        f", {own} of texts are about ",
        topic,
        f", against {elsewhere} elsewhere.",
    ]

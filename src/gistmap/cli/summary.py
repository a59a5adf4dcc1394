"""The short result that the commands print for topics and codes."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from gistmap.cli.console import show_result
from gistmap.feedback import count_of
from gistmap.report import Findings

_DOUBTFUL = {
    "unsure": "Unsure",
    "no code": "With no code",
    "excluded": "Excluded from the shares",
    "empty": "Set aside as empty",
    "non-answer": "Set aside as non-answers",
}


def show_findings(findings: Sequence[Findings]) -> None:
    for at, each in enumerate(findings):
        if len(findings) > 1:
            show_result("\n" * bool(at) + each.wording)
        _show_question(each)


def _show_question(found: Findings) -> None:
    topics, texts = found.tables["topics"], found.tables["texts"]
    show_topics(topics, Counter(texts["status"]), is_coded="agreement" in found.tables)
    topics = topics.filter(excluded=False)
    for topic in topics.drop_nulls("repeated_text").head(3).to_dicts():
        show_result(
            f"One text is {topic['repeated_share']:.0%} of topic {topic['topic']}: "
            f"{topic['repeated_text']!r:.60}"
        )
    if found.figures:
        show_result(f"\n{found.figures.basis}")
    if "agreement" in found.tables:
        show_agreement(found.tables["agreement"])
    if "effect" in topics.columns:
        mean, prefix = ("nps", "nps_") if "nps" in topics.columns else ("mean_score", "")
        moves = {name: prefix + name for name in ("impact", "effect")}
        drivers = topics.select("topic", "name", "mentions", mean, **moves)
        drivers = drivers.remove(effect="none").sort(-pl.col("impact").abs())
        good = {True: "high", False: "low", None: ""}[found.high_is_good]
        show_result(
            f"\n{count_of(len(drivers), 'topic')} of {len(topics):,} went with a higher or lower "
            f"rating, beyond chance." + (good and f" A {good} rating is a good one."),
            drivers.to_dicts(),
        )
    if "negative" in topics.columns:
        tones = Counter(texts["tone"])
        counts = (f"{tones[tone]:,} {tone}" for tone in ("positive", "negative", "neutral"))
        show_result(f"\nTone: {', '.join(counts)}.")


def show_changes(changes: pl.DataFrame) -> None:
    count, change = Counter(changes["change"]), pl.col("change")
    changed = changes.filter(change != "steady")
    show_result(
        f"{count_of(count['new'], 'new topic')}. Of the old ones, {count['grew']} grew, "
        f"{count['shrank']} shrank and {count['steady']} held steady.",
        changed.sort(change != "new", -(pl.col("after") - pl.col("before")).abs()).to_dicts(),
    )


def show_agreement(agreement: pl.DataFrame) -> None:
    coded, precision, recall, f1, note = agreement[
        "coded", "precision", "recall", "f1", "note"
    ].row(0)
    if f1 is not None:
        show_result(
            f"\nOn {count_of(coded, 'coded row')}, held out in turn, {precision or 0:.0%} of "
            f"gistmap's codes were the person's, and it found {recall or 0:.0%} of theirs "
            f"(F1 {f1:.2f})." + (f" ({note.capitalize()}.)" if note else "")
        )


def show_topics(topics: pl.DataFrame, statuses: Counter[str], *, is_coded: bool = False) -> None:
    """The base and the order are the report's. A text counts for each of its codes."""
    topics, count = topics.filter(excluded=False), "mentions" if is_coded else "size"
    base = int(topics["size"].sum()) + statuses["no code"]
    headline = f"{count_of(len(topics), 'topic')} in {count_of(base, 'text')}."
    for status, words in _DOUBTFUL.items():
        headline += f" {words}: {statuses[status]:,}." if statuses[status] else ""
    shown = [pl.col(count, "share")]
    if is_coded and "low" in topics.columns:
        ends = ((100 * pl.col(end)).round(1) for end in ("low", "high"))
        shown.append(pl.format("{}–{}%", *ends).alias("95% interval"))
    rows = topics.sort("share", descending=True, maintain_order=True)
    show_result(headline, rows.select("topic", "name", *shown, "words").to_dicts())

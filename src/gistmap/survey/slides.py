"""What a survey's slides say: for each question its codes, waves, segments, drivers and quotes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from gistmap.errors import listing
from gistmap.survey.banner import FAINT, Question
from gistmap.survey.deck import COLOURS, Chart, Slide, short, write_deck
from gistmap.survey.tables import Figures

_MOST_BARS = 12
_QUOTED_CODES = 4
_ARROWS = {"rising": "▲", "higher": "▲", "falling": "▼", "lower": "▼"}


def write_slides(path: str | Path, source: str, questions: Sequence[Question]) -> None:
    """Each question opens with a list of its findings, which are its slides' titles."""
    slides = []
    for wording, figures, mentions in questions:
        codes = _by_share(figures.totals.drop_nulls("topic").filter(pl.col("texts") > 0))
        if codes.is_empty():
            continue
        charts = list(_charts(figures, codes))
        slides.append(
            Slide(wording, "", [each.title for each in charts], "In short", figures.footing)
        )
        for each in (*charts, *_quotes(mentions, codes)):
            slides.append(each._replace(line=wording, footing=figures.footing))
    write_deck(path, "What people said, in their own words", source, slides)


def _charts(figures: Figures, codes: pl.DataFrame) -> Iterator[Slide]:
    if figures.nets is not None and 1 < len(figures.nets) < len(codes):
        yield _shares(_by_share(figures.nets.rename({"theme": "name"})), "theme")
    yield _shares(codes, "topic")
    if figures.trends is not None and figures.trends["period"].n_unique() > 1:
        yield _change(figures.trends.rename({"period": "label", "trend": "verdict"}), codes)
    for groups in [] if figures.groups is None else figures.groups.partition_by("by"):
        if groups["group"].n_unique() > 1:
            yield _segments(groups.rename({"group": "label", "difference": "verdict"}), codes)
    if figures.overall and codes["impact_low"].count():
        yield _drivers(figures, codes)


def _shares(lines: pl.DataFrame, noun: str) -> Slide:
    shown, top = lines.head(_MOST_BARS), lines.row(0, named=True)
    margin = max(*(shown["high"] - shown["share"]), *(shown["share"] - shown["low"]))
    note = f"The {len(shown)} largest of {len(lines)}. " * (len(shown) < len(lines))
    note += f"The 95% intervals are at most ±{100 * margin:.1f} points."
    title = f"The leading {noun} is “{short(top['name'])}”, in {top['share']:.0%} of answers"
    return Slide(title, note, Chart(shown["name"].to_list(), {"Share": shown["share"].to_list()}))


def _change(cells: pl.DataFrame, codes: pl.DataFrame) -> Slide:
    title = (
        f"Nothing clearly changed from {short(cells['label'][0])} to {short(cells['label'][-1])}"
    )
    note = "▲▼ Rising or falling, beyond chance."
    if "overall_trend" in cells.columns:
        note += " Tested within groups, so a change in who answered is no trend."
        title += ", group for group" * (cells["overall_trend"] != "steady").any()
    firm = cells.filter(~pl.col("low_base"))
    moved = (pl.col("share").last() - pl.col("share").first()).over("topic")
    # The ends of a long trend can run against it.
    called = firm.filter(
        pl.col("verdict").is_in(_ARROWS), (moved > 0) == (pl.col("verdict") == "rising")
    )
    if len(called) > 1:
        first, *_, last = called.filter(topic=called.sort(moved.abs())["topic"][-1]).to_dicts()
        title = f"“{short(first['name'])}” is {first['verdict']}: "
        title += ", ".join(f"{it['share']:.0%} in {short(it['label'])}" for it in (first, last))
    elif any(cells["verdict"].is_in(_ARROWS)):
        title = "Some topics are rising or falling"
    return _compared(title, note, cells, codes, is_line=cells["label"].n_unique() > 3)


def _segments(cells: pl.DataFrame, codes: pl.DataFrame) -> Slide:
    by, title = short(cells["by"][0], 120), "No group clearly differs from the rest"
    called = cells.filter(pl.col("verdict").is_in(_ARROWS), ~pl.col("low_base"))
    if len(called):
        called = called.join(codes.select("topic", all="share"), on="topic", maintain_order="left")
        row = called.sort((pl.col("share") - pl.col("all")).abs()).row(-1, named=True)
        title = f"In the group “{short(row['label'], 30)}”, {row['share']:.0%} mention "
        title += f"“{short(row['name'])}”, against {row['all']:.0%} of all"
    return _compared(
        title, f"Groups: {by}  ▲▼ Above or below the rest, beyond chance.", cells, codes
    )


def _compared(
    title: str, note: str, cells: pl.DataFrame, codes: pl.DataFrame, is_line: bool = False
) -> Slide:
    """Chart the codes that differ beyond chance, and as many of the largest others as fit."""
    labels = every = cells.unique("label", keep="first", maintain_order=True)
    if (~labels["low_base"]).sum() > 1:
        labels = labels.filter(~pl.col("low_base"))
    if not is_line:
        labels = labels.filter(pl.col("total").rank("ordinal", descending=True) <= len(COLOURS))
    if len(labels) < len(every):
        left = [short(each, 20) for each in every["label"] if each not in labels["label"]]
        note += f" Left out, with the smallest bases: {listing(left, 3)}."
    cells = cells.join(labels[["label"]], on="label", maintain_order="left")
    is_called = pl.col("topic").is_in(
        cells.filter(pl.col("verdict").is_in(_ARROWS))["topic"].to_list()
    )
    most = len(COLOURS) if is_line else min(2 * _MOST_BARS // len(labels), 8)
    shown = _by_share(codes.sort(~is_called, maintain_order=True).head(most))
    rows = [cells.filter(topic=topic) for topic in shown["topic"]]
    heads = [
        f"{short(label, 30)} (n = {total:,}{', low base' * is_low})"
        for label, total, is_low in labels["label", "total", "low_base"].rows()
    ]
    arrows = [[_ARROWS.get(each, "") for each in row["verdict"]] for row in rows]
    if is_line:
        series = {
            f"{short(row['name'][0])} {marks[0]}": row["share"].to_list()
            for row, marks in zip(rows, arrows, strict=True)
        }
        return Slide(title, note, Chart(heads, series, kind="line"))
    if "by" not in cells.columns:
        arrows = [[""] * (len(marks) - 1) + marks[-1:] for marks in arrows]
    series = {head: [row["share"][at] for row in rows] for at, head in enumerate(heads)}
    return Slide(title, note, Chart(shown["name"].to_list(), series, marks=arrows))


def _drivers(figures: Figures, codes: pl.DataFrame) -> Slide:
    measure, prefix, what, digits = "mean_score", "", "mean rating", 2
    if "nps" in figures.overall:
        measure, prefix, what, digits = "nps", "nps_", "NPS", 0
    shown = codes.drop_nulls("impact_low")
    shown = shown.select("name", mean=measure, impact=f"{prefix}impact", effect=f"{prefix}effect")
    shown = shown.sort(pl.col("effect") == "none", -pl.col("impact").abs()).head(_MOST_BARS)
    (name, mean, _, effect), title = shown.row(0), f"No topic clearly moves the {what}"
    if effect != "none":
        title = f"The {what} is {mean:z.{digits}f} among those who mention “{short(name)}”, "
        title += f"against {figures.overall[measure]:z.{digits}f} for all"
    note = (
        f"Bars: the {what} of all who answered, less that of those who don't mention the topic. "
        "In brackets: that of those who do. These are associations, and may not be causes."
    )
    up, down = (COLOURS[0], "D55E00")[:: -1 if figures.comparisons.high_is_good is False else 1]
    ways = {
        "raises": ("Raises it", up),
        "lowers": ("Lowers it", down),
        "none": ("Within chance", FAINT),
    }
    ways = {way: each for way, each in ways.items() if way in shown["effect"]}
    rows = shown.sort("impact", descending=True).rows()
    series = {
        label: [impact if effect == way else None for _, _, impact, effect in rows]
        for way, (label, _) in ways.items()
    }
    names = [f"{short(name)} ({mean:z.{digits}f})" for name, mean, _, _ in rows]
    style = "+0.0;-0.0;0.0" if prefix else "+0.00;-0.00;0.00"
    return Slide(
        title, note, Chart(names, series, "overlaid", style, [it for _, it in ways.values()])
    )


def _quotes(mentions: pl.DataFrame, codes: pl.DataFrame) -> Iterator[Slide]:
    is_readable = pl.col("quote").str.len_chars().is_between(30, 200)
    mentions = mentions.filter(pl.col("merit") > 0).sort(
        is_readable, "merit", descending=True, maintain_order=True
    )
    mentions = mentions.unique("quote", keep="first", maintain_order=True)
    rows = [
        (f"{short(name)} ({share:.0%})" * (not at), f"“{short(quote, 200)}”", short(text_id, 40))
        for name, share in codes.head(_QUOTED_CODES)["name", "share"].rows()
        for at, (quote, text_id) in enumerate(
            mentions.filter(name=name)[:2, ["quote", "text_id"]].rows()
        )
    ]
    if rows:
        table = pl.DataFrame(rows, ["Topic", "Quote", "Respondent"], orient="row")
        yield Slide("In their own words", "A quote may be part of a longer answer.", table)


def _by_share(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.sort("share", descending=True, maintain_order=True)

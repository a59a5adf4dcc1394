"""A survey's findings as slides. The charts are PowerPoint's own, so their data can be edited."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Inches, Pt

from gistmap.feedback import listing
from gistmap.survey.banner import FAINT, GREY, INK, PALE, Question

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = "0072B2", "E69F00", "009E73", "CC79A7", "56B4E9"
_MOST_BARS = 12
_QUOTED_CODES = 4
_ARROWS = {"rising": "▲", "higher": "▲", "falling": "▼", "lower": "▼"}
_IS_CALLED = pl.col("verdict").is_in(list(_ARROWS))


def write_slides(path: str | Path, source: str, questions: Sequence[Question]) -> None:
    deck, title = Presentation(), "What people said, in their own words"
    deck.slide_width, deck.slide_height = Inches(13.333), Inches(7.5)
    about = deck.core_properties
    about.title, about.author, about.last_modified_by, about.comments = title, "", "", ""
    _paint(_titled(deck, title, source, 2.7, 36, ("FFFFFF", PALE)).background, INK)
    for question in questions:
        if question.figures.totals["texts"].sum():
            _Section(deck, question).write()
    deck.save(str(path))


class _Section:
    """One question's slides. The first lists the findings, which are the others' titles."""

    def __init__(self, deck: Any, question: Question) -> None:
        self.deck, self.titles = deck, list[str]()
        self.wording, self.figures, self.mentions = question
        self.codes = _by_share(self.figures.totals.drop_nulls("topic").filter(pl.col("texts") > 0))

    def write(self) -> None:
        opening, figures = self._slide(self.wording, "", "In short"), self.figures
        if figures.nets is not None and 1 < len(figures.nets) < len(self.codes):
            self._shares(_by_share(figures.nets.rename({"theme": "name"})), "theme")
        self._shares(self.codes, "topic")
        if figures.trends is not None and figures.trends["period"].n_unique() > 1:
            self._change(figures.trends.rename({"period": "label", "trend": "verdict"}))
        for groups in [] if figures.groups is None else figures.groups.partition_by("by"):
            if groups["group"].n_unique() > 1:
                self._segments(groups.rename({"group": "label", "difference": "verdict"}))
        if figures.overall and self.codes["impact_low"].count():
            self._drivers()
        _write(opening.add_textbox(*_box(1.9, 4.8)), "\n\n".join(self.titles[1:]), 18)
        self._quotes()

    def _slide(self, title: str, note: str, line: str = "") -> Any:
        self.titles.append(title)
        shapes = _titled(self.deck, title, line or self.wording, 0.3, 24, (INK, GREY)).shapes
        _write(shapes.add_textbox(*_box(6.75, 0.6)), f"{note}\n{self.figures.footing}", 10, GREY)
        return shapes

    def _shares(self, lines: pl.DataFrame, noun: str) -> None:
        shown = lines.head(_MOST_BARS)
        margin = max(*(shown["high"] - shown["share"]), *(shown["share"] - shown["low"]))
        note = f"The {len(shown)} largest of {len(lines)}. " * (len(shown) < len(lines))
        note += f"The 95% intervals are at most ±{100 * margin:.1f} points."
        # The first may lead the second only by chance, so both are named.
        first = (f"“{_short(it['name'], 45)}” ({it['share']:.0%})" for it in shown[:2].to_dicts())
        title = f"The most mentioned {noun}s: {' and '.join(first)}"
        _chart(self._slide(title, note), shown["name"], {"Share": shown["share"]})

    def _change(self, cells: pl.DataFrame) -> None:
        title, note = "Nothing clearly changed over time", "▲▼ Rising or falling, beyond chance."
        if "overall_trend" in cells.columns:
            note += " Tested within groups, so a change in who answered is no trend."
            title += ", group for group" * (cells["overall_trend"] != "steady").any()
        moved = (pl.col("share").last() - pl.col("share").first()).over("topic")
        # The ends of a long trend can run against it.
        agrees = moved * pl.when(verdict="rising").then(1).otherwise(-1) > 0
        if len(called := cells.remove(low_base=True).filter(_IS_CALLED, agrees)):
            first, *_, last = called.filter(topic=called.sort(moved.abs())["topic"][-1]).to_dicts()
            ends = (f"{each['share']:.0%} in {_short(each['label'])}" for each in (first, last))
            title = f"“{_short(first['name'])}” is {first['verdict']}: {', '.join(ends)}"
        elif len(cells.filter(_IS_CALLED)):
            title = "Some topics are rising or falling"
        self._compared(title, note, cells, is_line=cells["label"].n_unique() > 3)

    def _segments(self, cells: pl.DataFrame) -> None:
        title = "No large group clearly differs from the rest"
        note = f"Groups: {_short(cells['by'][0], 120)}  ▲▼ Above or below the rest, beyond chance."
        called = cells.join(self.codes.select("topic", all="share"), "topic", maintain_order="left")
        if len(called := called.filter(_IS_CALLED, low_base=False)):
            row = called.sort((pl.col("share") - pl.col("all")).abs()).row(-1, named=True)
            title = f"In the group “{_short(row['label'], 30)}”, {row['share']:.0%} mention "
            title += f"“{_short(row['name'])}”, against {row['all']:.0%} of all"
        self._compared(title, note, cells)

    def _compared(self, title: str, note: str, cells: pl.DataFrame, is_line: bool = False) -> None:
        """Chart the codes that differ beyond chance, and as many of the largest others as fit."""
        labels = every = cells.unique("label", keep="first", maintain_order=True)
        if (~labels["low_base"]).sum() > 1:
            labels = labels.filter(low_base=False)
        if not is_line:
            labels = labels.filter((-pl.col("total")).rank("ordinal") <= len(_COLOURS))
        if left := [_short(each, 20) for each in every["label"] if each not in labels["label"]]:
            note += f" Left out, with the smallest bases: {listing(left, 3)}."
        cells = cells.join(labels[["label"]], on="label", maintain_order="left")
        is_level = ~pl.col("topic").is_in(cells.filter(_IS_CALLED)["topic"].to_list())
        most = len(_COLOURS) if is_line else min(2 * _MOST_BARS // len(labels), 8)
        shown = _by_share(self.codes.sort(is_level, maintain_order=True).head(most))
        rows = [cells.filter(topic=topic).to_dicts() for topic in shown["topic"]]
        heads = [
            f"{_short(each['label'], 30)} (n = {each['total']:,}{', low base' * each['low_base']})"
            for each in rows[0]
        ]
        shapes = self._slide(title, note)
        if is_line:
            names = (f"{_short(it[0]['name'])} {_ARROWS.get(it[0]['verdict'], '')}" for it in rows)
            series = {name: [it["share"] for it in rows[at]] for at, name in enumerate(names)}
            _chart(shapes, heads, series, is_line=True)
            return
        series = {head: [row[at]["share"] for row in rows] for at, head in enumerate(heads)}
        for at, bars in enumerate(_chart(shapes, shown["name"], series).series):
            for point, cell in zip(bars.points, (row[at] for row in rows), strict=True):
                # A trend is marked once, at its end.
                if cell["verdict"] in _ARROWS and ("by" in cell or at == len(heads) - 1):
                    marked = f"{cell['share']:.0%}\xa0{_ARROWS[cell['verdict']]}"
                    _write(point.data_label, marked, 12, bold=True)

    def _drivers(self) -> None:
        measure, prefix, what, digits = "mean_score", "", "mean rating", 2
        if self.figures.comparisons.nps:
            measure, prefix, what, digits = "nps", "nps_", "NPS", 0
        tested = self.codes.drop_nulls("impact_low")
        rows = tested["name", measure, f"{prefix}impact", f"{prefix}effect"].rows()
        rows = sorted(rows, key=lambda row: (row[3] == "none", -abs(row[2])))[:_MOST_BARS]
        (name, mean, _, effect), title = rows[0], f"No topic clearly moves the {what}"
        if effect != "none":
            title = f"The {what} is {mean:z.{digits}f} among those who mention “{_short(name)}”, "
            title += f"against {self.figures.overall[measure]:z.{digits}f} for all"
        note = (
            f"Bars: the {what} of all who answered, less that of those who don't mention the "
            "topic. In brackets: that of those who do. These are associations, not proven causes."
        )
        rows.sort(key=lambda row: -row[2])
        names = [f"{_short(name)} ({mean:z.{digits}f})" for name, mean, *_ in rows]
        ways = {"Raises it": "raises", "Lowers it": "lowers", "Within chance": "none"}
        series = {key: [row[2] if row[3] == ways[key] else None for row in rows] for key in ways}
        style = "+0.0;-0.0;0.0" if prefix else "+0.00;-0.00;0.00"
        order = -1 if self.figures.comparisons.high_is_good is False else 1
        colours = *(_COLOURS[0], "D55E00")[::order], FAINT
        _chart(self._slide(title, note), names, series, style, colours).overlap = 100

    def _quotes(self) -> None:
        # A clause from the middle of a sentence reads badly alone.
        is_readable = pl.col("quote").str.contains(r"^\P{Ll}.{30,200}$")
        quotes = self.mentions.filter(pl.col("merit") > 0)
        quotes = quotes.sort(is_readable, "merit", descending=True, maintain_order=True)
        quotes = quotes.unique("quote", keep="first", maintain_order=True)
        rows = [("Topic", "Quote", "Respondent")]
        for name, share in self.codes.head(_QUOTED_CODES)["name", "share"].rows():
            heads = f"{_short(name)} ({share:.0%})", ""
            for head, row in zip(heads, quotes.filter(name=name)[:2].to_dicts(), strict=False):
                rows.append((head, f"“{_short(row['quote'], 200)}”", _short(row["text_id"], 40)))
        if len(rows) > 1:
            _table(self._slide("In their own words", "A quote may be part of an answer."), rows)


def _titled(deck: Any, title: str, line: str, top: float, size: int, colours: Sequence[str]) -> Any:
    slide = deck.slides.add_slide(deck.slide_layouts.get_by_name("Title Only"))
    shape = slide.shapes.title
    shape.left, shape.top, shape.width, shape.height = _box(top, 0.9)
    shape.text_frame.vertical_anchor = MSO_ANCHOR.BOTTOM
    _write(shape, _short(title, 150), size, colours[0], bold=True)
    _write(slide.shapes.add_textbox(*_box(top + 0.85, 0.4)), _short(line, 130), 15, colours[1])
    return slide


def _chart(
    shapes: Any,
    names: Any,
    series: Mapping[str, Any],
    digits: str = "0%",
    colours: Sequence[str] = _COLOURS,
    is_line: bool = False,
) -> Any:
    def as_text(name: str) -> str:
        """The chart's own workbook would take some names for a formula, markup or a link."""
        return re.sub(r"^(?=[={<]|\w+:\S)", "\u200b", _short(name, 80))

    data: Any = CategoryChartData(digits)  # type: ignore[no-untyped-call]
    data.categories = list(map(as_text, names))
    for name, values in series.items():
        data.add_series(as_text(name), list(values))
    kind = XL_CHART_TYPE.LINE if is_line else XL_CHART_TYPE.BAR_CLUSTERED
    chart = shapes.add_chart(kind, *_box(1.65, 5.05), data).chart
    chart.font.size, chart.has_title, chart.has_legend = Pt(13), False, is_line or len(series) > 1
    if chart.has_legend:
        chart.legend.include_in_layout = False
    plot, across, along = chart.plots[0], chart.category_axis, chart.value_axis
    along.visible, along.has_major_gridlines, across.reverse_order = is_line, False, not is_line
    along.minimum_scale, plot.vary_by_categories = 0 if digits == "0%" else None, False
    across.tick_label_position = XL_TICK_LABEL_POSITION.LOW
    across.major_tick_mark = XL_TICK_MARK.NONE
    for each, colour in zip(plot.series, colours, strict=False):
        _paint(each.format.line if is_line else each.format, colour)
        if not is_line:
            plot.gap_width, each.invert_if_negative, labels = 50, False, each.data_labels
            labels.show_value, labels.number_format, labels.font.size = True, digits, Pt(12)
    return plot


def _table(shapes: Any, rows: Sequence[Sequence[str]]) -> None:
    """A filled first cell starts a band of rows."""
    table, band = shapes.add_table(len(rows), 3, *_box(1.7, 0.53 * len(rows))).table, 0
    for column, width in zip(table.columns, (2.9, 7.7, 1.5), strict=True):
        column.width = Inches(width)
    for at, texts in enumerate(rows):
        band += bool(texts[0])
        colours = (INK, "000000", GREY) if at else ["FFFFFF"] * 3
        for text, cell, colour in zip(texts, table.rows[at].cells, colours, strict=True):
            _write(cell, text, 13, colour, bold=colour == colours[0])
            _paint(cell, (PALE, "FFFFFF")[band % 2] if at else INK)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE


def _write(shape: Any, text: str, size: int, colour: str = "000000", bold: bool = False) -> None:
    shape.text_frame.text, shape.text_frame.word_wrap = text, True
    for paragraph in shape.text_frame.paragraphs:
        paragraph.alignment = PP_ALIGN.LEFT
        for font in (paragraph.font, *(run.font for run in paragraph.runs)):
            font.size, font.bold = Pt(size), bold
            _paint(font, colour)


def _paint(shape: Any, colour: str) -> None:
    shape.fill.solid()
    shape.fill.fore_color.rgb = RGBColor.from_string(colour)  # type: ignore[no-untyped-call]


def _box(top: float, height: float) -> tuple[Inches, ...]:
    return Inches(0.6), Inches(top), Inches(12.1), Inches(height)


def _by_share(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.sort("share", descending=True, maintain_order=True)


def _short(text: str, longest: int = 60) -> str:
    """One line, without the characters that XML can't hold."""
    text = " ".join(re.sub("[\x00-\x1f\ufffe\uffff]", " ", text).split())
    return text if len(text) <= longest else f"{text[: longest - 1]}…"

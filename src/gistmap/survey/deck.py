"""Draw slides with python-pptx. Charts are PowerPoint's own, so their data can be edited."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Inches, Pt

from gistmap.survey.banner import GREY, INK, PALE

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = "0072B2", "E69F00", "009E73", "CC79A7", "56B4E9"


class Chart(NamedTuple):
    """`marks` (names × series) follow the bars' figures. Overlaid series share one bar a name."""

    names: Sequence[str]
    series: Mapping[str, Sequence[float | None]]
    kind: Literal["bars", "overlaid", "line"] = "bars"
    digits: str = "0%"
    colours: Sequence[str] = COLOURS
    marks: Sequence[Sequence[str]] = ()


class Slide(NamedTuple):
    """`line` stands under the title, and `note` and `footing` at the foot."""

    title: str
    note: str
    body: Chart | pl.DataFrame | list[str]
    line: str = ""
    footing: str = ""


def write_deck(path: str | Path, title: str, subtitle: str, slides: Sequence[Slide]) -> None:
    deck = Presentation()
    deck.slide_width, deck.slide_height = Inches(13.333), Inches(7.5)
    about = deck.core_properties
    about.title, about.author, about.last_modified_by, about.comments = title, "", "", ""

    def titled(title: str, line: str, top: float, size: int, colours: Sequence[str]) -> Any:
        slide = deck.slides.add_slide(deck.slide_layouts.get_by_name("Title Only"))
        shape = slide.shapes.title
        shape.left, shape.top, shape.width, shape.height = _box(top, 0.9)
        shape.text_frame.vertical_anchor = MSO_ANCHOR.BOTTOM
        _write(shape, short(title, 150), size, colours[0], bold=True)
        _write(slide.shapes.add_textbox(*_box(top + 0.85, 0.4)), short(line, 130), 15, colours[1])
        return slide

    _paint(titled(title, subtitle, 2.7, 36, ("FFFFFF", PALE)).background, INK)
    for each in slides:
        shapes = titled(each.title, each.line, 0.3, 24, (INK, GREY)).shapes
        if isinstance(each.body, Chart):
            _draw_chart(shapes, each.body)
        elif isinstance(each.body, list):
            _write(shapes.add_textbox(*_box(1.9, 4.8)), "\n\n".join(each.body), 18, "000000")
        else:
            _draw_table(shapes, each.body)
        _write(shapes.add_textbox(*_box(6.75, 0.6)), f"{each.note}\n{each.footing}", 10, GREY)
    deck.save(str(path))


def _draw_chart(shapes: Any, drawn: Chart) -> None:
    def as_text(name: str) -> str:
        """The chart's own workbook would take some names for a formula, markup or a link."""
        return re.sub(r"^(?=[={<]|\w+:\S)", "\u200b", short(name, 80))

    data: Any = CategoryChartData(drawn.digits)  # type: ignore[no-untyped-call]
    is_line = drawn.kind == "line"
    data.categories = list(map(as_text, drawn.names))
    for name, values in drawn.series.items():
        data.add_series(as_text(name), values)
    kind = XL_CHART_TYPE.LINE if is_line else XL_CHART_TYPE.BAR_CLUSTERED
    chart = shapes.add_chart(kind, *_box(1.65, 5.05), data).chart
    chart.font.size, chart.has_title = Pt(13), False
    chart.has_legend = len(drawn.series) > 1 or drawn.kind != "bars"
    if chart.has_legend:
        chart.legend.include_in_layout = False
    plot, names, values = chart.plots[0], chart.category_axis, chart.value_axis
    values.visible, values.has_major_gridlines, names.reverse_order = is_line, False, not is_line
    values.minimum_scale = None if drawn.kind == "overlaid" else 0
    names.tick_label_position, names.major_tick_mark = XL_TICK_LABEL_POSITION.LOW, XL_TICK_MARK.NONE
    plot.vary_by_categories = False
    for at, (series, colour) in enumerate(zip(plot.series, drawn.colours, strict=False)):
        if is_line:
            series.format.line.color.rgb, series.smooth = RGBColor(*bytes.fromhex(colour)), False
            continue
        plot.gap_width, plot.overlap = 50, 100 * (drawn.kind == "overlaid")
        series.invert_if_negative, labels = False, series.data_labels
        labels.show_value, labels.number_format, labels.font.size = True, drawn.digits, Pt(12)
        _paint(series.format, colour)
        for point, value, marks in zip(series.points, series.values, drawn.marks, strict=False):
            if marks[at]:
                _write(point.data_label, f"{value:.0%}\xa0{marks[at]}", 12, "000000", bold=True)


def _draw_table(shapes: Any, rows: pl.DataFrame) -> None:
    """A filled first cell starts a band of rows."""
    table = shapes.add_table(len(rows) + 1, 3, *_box(1.7, 0.53 * (len(rows) + 1))).table
    for column, width in zip(table.columns, (2.9, 7.7, 1.5), strict=True):
        column.width = Inches(width)
    band = 0
    for at, texts in enumerate([rows.columns, *rows.rows()]):
        band += bool(texts[0])
        colours = (INK, "000000", GREY) if at else ["FFFFFF"] * 3
        for text, cell, colour in zip(texts, table.rows[at].cells, colours, strict=True):
            _write(cell, text, 13, colour, bold=colour == colours[0])
            _paint(cell, (PALE, "FFFFFF")[band % 2] if at else INK)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE


def _box(top: float, height: float) -> tuple[Inches, ...]:
    return Inches(0.6), Inches(top), Inches(12.1), Inches(height)


def _paint(shape: Any, colour: str) -> None:
    shape.fill.solid()
    shape.fill.fore_color.rgb = RGBColor(*bytes.fromhex(colour))


def _write(shape: Any, text: str, size: int, colour: str, bold: bool = False) -> None:
    shape.text_frame.text, shape.text_frame.word_wrap = text, True
    for paragraph in shape.text_frame.paragraphs:
        paragraph.alignment = PP_ALIGN.LEFT
        for font in (paragraph.font, *(run.font for run in paragraph.runs)):
            font.size, font.bold, font.color.rgb = Pt(size), bold, RGBColor(*bytes.fromhex(colour))


def short(text: object, longest: int = 60) -> str:
    """One line, without the characters that XML can't hold."""
    text = " ".join(re.sub("[\x00-\x1f\ufffe\uffff]", " ", str(text)).split())
    return text if len(text) <= longest else f"{text[: longest - 1]}…"

import io
import shutil
import subprocess
from functools import partial

import numpy as np
import polars as pl
import pytest
from openpyxl import load_workbook
from pptx import Presentation
from pypdfium2 import PdfDocument

from gistmap.io import write_tables
from gistmap.survey.banner import Question, add_banners
from gistmap.survey.estimates import Coded
from gistmap.survey.slides import write_slides
from gistmap.survey.tables import tabulate

ROWS = np.arange(605)
NEW = ROWS % 2 == 0
LATE = ROWS >= 300
NAMES = ["Wait", "Staff", "=1+1\x07", "Price"]


@pytest.fixture
def question(compared):
    return partial(question_of, compared)


def question_of(compared, names=NAMES, numbers=None, **changes):
    """New customers mention the wait and rate low, and the price comes up in the second wave."""
    marks = [np.where(NEW, 6, 2) > ROWS % 10, ROWS % 3 == 0, ROWS % 7 == 0, LATE & (ROWS % 5 < 2)]
    marks = np.transpose(marks)
    asked = {
        "time": np.where(LATE, "Wave 2", "Wave 1"),
        "by": np.where(ROWS >= 600, "Staff", np.where(NEW, "New", "Old")),
        "score": np.where(marks[:, 0], 5, 9) + ROWS % 2,
        "nps": True,
        "weight": 1 + ROWS % 11 / 10,
    }
    comparisons = compared(len(ROWS), **asked | changes)
    themes = ["Service", "Service", "Other", ""]
    topics = pl.DataFrame({"topic": range(4), "name": names, "theme": themes, "number": numbers})
    figures = tabulate(comparisons, Coded(marks, ROWS >= 0), topics)
    rows, codes = marks.nonzero()
    mentions = {"text_id": [f"R{row}" for row in rows], "name": np.array(names)[codes]}
    mentions |= {"merit": 1.0, "quote": [f"Words of {row}" for row in rows]}
    return Question("What could be better?", figures, pl.DataFrame(mentions))


def workbook(folder, *questions):
    tables = {"topics": questions[0].figures.topics}
    write_tables(folder, tables, "xlsx", partial(add_banners, questions=questions))
    return load_workbook(folder / "results.xlsx")


def lines(sheet):
    return {row[0].value: row[1:] for row in sheet.iter_rows() if row[0].value}


def charts(path):
    slides = Presentation(path).slides
    return {
        slide.shapes.title.text: shape.chart
        for slide in slides
        for shape in slide.shapes
        if shape.has_chart
    }


def test_the_banner_has_the_tables_figures_with_bases_and_letters(question, tmp_path):
    asked = question()
    book = workbook(tmp_path, asked, asked)
    assert book.sheetnames == ["Banner 1", "Banner 2", "topics"]
    sheet, figures = book["Banner 1"], asked.figures
    found = lines(sheet)
    assert [cell.value for cell in sheet[4][1::2]] == [
        "Total",
        "Wave 1",
        "Wave 2",
        "New",
        "Old",
        "Staff",
    ]
    assert [cell.value for cell in found["Unweighted base"][::2]] == [605, 300, 305, 300, 300, 5]
    assert [cell.value for cell in found["Low base"][::2]] == [*[None] * 5, "yes"]
    assert found["Effective base"][0].value == pytest.approx(
        figures.topics["effective_base"][0], abs=0.1
    )
    assert found["NPS"][0].value == pytest.approx(figures.overall["nps"])
    tables = figures.topics, figures.trends, figures.groups
    shares = [share for table in tables for share in table.filter(name="Wait")["share"]]
    assert [cell.value for cell in found["Wait"][::2]] == pytest.approx(shares, abs=1e-6)
    assert {cell.number_format for cell in found["Wait"][::2]} == {"0.0%"}
    assert found["Service (net)"][0].value == pytest.approx(figures.nets["share"][0], abs=1e-6)
    assert [cell.value for cell in found["Wait"][3::2]] == [None, None, " D", None, None]
    assert [cell.value for cell in found["Price"][3:6:2]] == [None, " A"]
    assert {cell.data_type for cell in sheet["A"]} == {"s", "n"}


def test_a_numbered_frame_keeps_its_order(question, tmp_path):
    sheet = workbook(tmp_path, question(list("BACD"), ["11", "12", "21", "90"]))["Banner"]
    order = ["Service (net)", "11  B", "12  A", "Other (net)", "21  C", "90  D"]
    assert [label for label in lines(sheet) if label in order] == order


def test_the_slides_say_what_was_found_in_charts_that_can_be_edited(question, tmp_path):
    asked, path = question(), tmp_path / "slides.pptx"
    write_slides(path, "survey.csv", [asked])
    found = charts(path)
    _, codes, change, segments, drivers = found
    assert "“Wait” (40%) and “Staff” (33%)" in codes
    assert change == "“Price” is rising: 0% in Wave 1, 40% in Wave 2"
    assert "“Wait”" in segments and "Staff" not in segments
    assert drivers.startswith("The NPS is -100 among those who mention “Wait”")
    shares = sorted(asked.figures.topics["share"], reverse=True)
    assert list(found[codes].series[0].values) == pytest.approx(shares)
    assert [each.name for each in found[segments].series] == ["New (n = 300)", "Old (n = 300)"]
    for chart in found.values():
        data = load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
        assert not any(cell.data_type == "f" for row in data for cell in row)
    (table,) = (it.table for it in Presentation(path).slides[-1].shapes if it.has_table)
    assert [cell.text for cell in table.rows[1].cells][1:] == ["“Words of 0”", "R0"]


def test_many_periods_make_a_line_and_no_comparison_makes_no_slide(question, tmp_path):
    months = [f"2025-{1 + row // 101:02}" for row in ROWS]
    questions = question(time=months), question(time=None, by=None, score=None, nps=False)
    write_slides(tmp_path / "slides.pptx", "survey.csv", questions)
    slides = Presentation(tmp_path / "slides.pptx").slides
    kinds = [it.chart.chart_type.name for slide in slides for it in slide.shapes if it.has_chart]
    assert (len(kinds), kinds.count("LINE")) == (5 + 2, 1)


def test_libreoffice_shows_both(question, tmp_path, need):
    need("LibreOffice", bool(shutil.which("soffice")))
    workbook(tmp_path, question())
    write_slides(tmp_path / "slides.pptx", "survey.csv", [question()])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "pdf",
        "results.xlsx",
        "slides.pptx",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for name, page, words in [("results", 0, "Service (net)"), ("slides", 3, "40%")]:
        assert words in PdfDocument(tmp_path / f"{name}.pdf")[page].get_textpage().get_text_range()

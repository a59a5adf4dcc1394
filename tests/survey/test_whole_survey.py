import polars as pl
import pytest
from openpyxl import load_workbook
from pptx import Presentation

QUESTIONS = "What do you like best?", "What should we improve?"


def test_a_survey_goes_to_a_workbook_and_slides(run, examples, tmp_path):
    run(
        *("topics", examples / "waves.csv", "--out", tmp_path / "study", "--id", "respondent"),
        *("--question", QUESTIONS[0], "--question", QUESTIONS[1]),
        *("--coded", "best_codes", "--coded", "improve_codes"),
        *("--codebook", examples / "frame.csv", "--time", "wave", "--by", "rider"),
        *("--weight", "weight", "--score", "recommend", "--nps", "--format", "xlsx", "--slides"),
    )
    book = load_workbook(tmp_path / "study/results.xlsx")
    assert [sheet["A1"].value for sheet in book.worksheets[:2]] == list(QUESTIONS)
    banner = {row[0]: row[1] for row in book["Banner 2"].values}
    header, *rows = book["topics"].values
    topics = pl.DataFrame(rows, header, orient="row", strict=False).filter(question=QUESTIONS[1])
    app = topics.row(by_predicate=pl.col("name") == "App", named=True)
    assert app["corrected"]
    assert banner["21  App"] == pytest.approx(app["share"], abs=1e-6)
    assert banner["21  App"] < banner["Service (net)"]
    slides = Presentation(tmp_path / "study/slides.pptx").slides
    titles = "\n".join(slide.shapes.title.text for slide in slides)
    assert "“App” is rising" in titles
    assert "among those who mention “Bike condition”" in titles
    (quotes,) = (shape.table for shape in slides[-1].shapes if shape.has_table)
    answers = dict(pl.read_csv(examples / "waves.csv")["respondent", QUESTIONS[1]].rows())
    for _, quote, respondent in (row.cells for row in list(quotes.rows)[1:]):
        assert quote.text.strip("“”") in answers[respondent.text]

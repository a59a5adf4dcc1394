import csv
import datetime as dt
import json
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from gistmap import GistmapWarning, InputError
from gistmap.io import (
    FORMATS,
    check_fits,
    read_table,
    read_texts,
    table_writer,
    with_results,
    write_tables,
)

RISKY = ["=1+1", "+49 30 123", "-", "- too slow", "@ana", "\t=x", " =x", "'=x", "''-x", "-2+3"]
SAFE = ["-5", "+1.5e3", "-12%", "'quoted'", "a=b", "NA", "007", "1e5", "12345678901234567890"]


def write_table(path, frame, format=None, **options):
    with table_writer(path, format, **options) as write:
        write(frame)


def results(texts):
    return pl.DataFrame({"text": texts}).with_columns(topic=1, topic_name=pl.lit("=name"))


def test_csv_is_utf8_with_a_mark_and_formulas_are_escaped(tmp_path):
    write_table(path := tmp_path / "t.csv", results(RISKY + SAFE).rename({"text": "@text"}))
    assert path.read_bytes().startswith(b"\xef\xbb\xbf'@text,topic,topic_name\n")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert [row[0] for row in csv.reader(file)][1:] == ["'" + it for it in RISKY] + SAFE


def test_an_apostrophe_in_another_programs_file_is_kept(save):
    assert read_texts(save("id,text\n1,'=x\n")).texts == ["'=x"]


@pytest.mark.parametrize("format", FORMATS)
def test_our_output_reads_back_as_the_original(tmp_path, format):
    texts = [
        *RISKY,
        *SAFE,
        "a\r\nb",
        "c\rd",
        "_x000D_",
        "<r>x</r>",
        "{=1}",
        "https://a.b",
        "\x1b[1m",
    ]
    write_table(path := tmp_path / f"t.{format}", results(texts))
    table = read_texts(path)
    assert (table.texts, set(table.column("topic_name"))) == (texts, {"=name"})


TRICKY = st.sampled_from([*",;\t|\"'\n\r =+-@\\01aé🚲\ufeff\0\x1a\x85", "text", "NA", "_x0041_"])
CELLS = st.lists(TRICKY, max_size=6).map("".join) | st.text(max_size=8)


@pytest.mark.parametrize("format", FORMATS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.booleans())
def test_whatever_we_write_we_read_back(tmp_path, format, rows, has_text):
    names = ["text" if has_text else "Why, then?", "other"]
    frame = pl.DataFrame(rows, names, orient="row").with_columns(topic=1, topic_name=pl.lit("x"))
    write_table(path := tmp_path / f"t.{format}", frame)
    table = read_table(path)
    assert table.frame.columns == frame.columns
    assert list(zip(*map(table.column, names), strict=True)) == rows


@pytest.mark.parametrize("format", FORMATS)
def test_scores_keep_every_digit(tmp_path, format):
    scores = [0.1 + 0.2, 1 / 3, -1e-300, 123456789.12345679]
    write_table(path := tmp_path / f"t.{format}", pl.DataFrame({"id": [*"abcd"], "score": scores}))
    # XlsxWriter writes 16 digits, and a spreadsheet keeps 15.
    expected = pytest.approx(scores, rel=1e-15, abs=0) if format == "xlsx" else scores
    assert list(map(float, read_table(path).column("score"))) == expected


@pytest.mark.parametrize("format", FORMATS)
def test_columns_of_any_type_can_be_written(tmp_path, format):
    columns = {
        "text": ["x"],
        "day": [dt.date(2024, 3, 9)],
        "when": [dt.datetime(2024, 3, 9, 8, tzinfo=dt.UTC)],
        "took": [dt.timedelta(seconds=90)],
        "price": [Decimal("1.50")],
        "raw": [b"\xff"],
        "nothing": [None],
        "vector": pl.Series([[1.0, 2.0]], dtype=pl.Array(pl.Float32, 2)),
        "nested": [{"a": [b"x"], "b": dt.time(8)}],
        "big": [2**62 + 1],
        "odd": [float("inf")],
        "words": [["a", "b"]],
    }
    write_table(path := tmp_path / f"t.{format}", pl.DataFrame(columns))
    table = read_table(path)
    found = [table.column(name)[0] for name in ("day", "price", "big", "words")]
    assert found == ["2024-03-09", "1.50", str(2**62 + 1), "a; b"]


def test_a_workbook_has_a_sheet_a_table_with_frozen_header_and_filters(tmp_path):
    frame = results(["=1+1", "https://a.b"]).with_columns(code=pl.lit("007"), n=pl.lit("-5"))
    write_tables(tmp_path, {"texts": frame, "topics": frame.clear()}, "xlsx")
    book = load_workbook(tmp_path / "results.xlsx")
    sheet = book["texts"]
    assert book.sheetnames == ["texts", "topics"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:E3")
    assert [cell.value for cell in sheet[2]] == ["=1+1", 1, "=name", "007", -5]
    assert (sheet["A2"].data_type, sheet["A3"].hyperlink) == ("s", None)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.select(n=pl.int_range(1_048_576)), "1,048,575 rows.* has 1,048,576"),
        (pl.DataFrame({"text": ["a", "x" * 32_768]}), "row 2 of the column 'text' has 32,768"),
        (pl.DataFrame({"text": ["🚲" * 16_384]}), "row 1 .* has 32,768"),
        (pl.DataFrame({"x" * 32_768: [1]}), "name, and this table has 32,768"),
    ],
    ids=["rows", "cell", "emoji", "name"],
)
def test_what_a_worksheet_cannot_hold_is_refused_not_cut(tmp_path, frame, message):
    check_fits(frame, "csv")
    with pytest.raises(InputError, match=f"{message}.*--format csv"):
        write_table(tmp_path / "t.xlsx", frame)
    assert not list(tmp_path.iterdir())


def test_the_longest_cell_that_a_worksheet_holds_is_whole(tmp_path):
    texts = ["é" * 32_767, "a\r" * 16_000]
    write_table(tmp_path / "t.xlsx", results(texts))
    assert read_texts(tmp_path / "t.xlsx").texts == texts


@pytest.mark.parametrize("format", FORMATS)
def test_a_table_written_in_parts_equals_the_whole(tmp_path, format):
    frame = results(["a", None, "7", "d"])
    with table_writer(tmp_path / "parts", format) as write:
        for part in frame.iter_slices(1):
            write(part)
    write_table(tmp_path / "whole", frame, format)
    assert read_table(tmp_path / "parts").frame.equals(read_table(tmp_path / "whole").frame)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["parts", "whole"]


def test_repeated_and_blank_names_come_back(save, tmp_path):
    table = read_texts(save(",text,Tag,Tag\n0,Slow,a,b\n"))
    frame = with_results(table, pl.DataFrame({"topic": [3]}))
    for format in FORMATS:
        write_table(tmp_path / f"t.{format}", frame)
    assert (tmp_path / "t.csv").read_text("utf-8-sig") == ",text,Tag,Tag,topic\n0,Slow,a,b,3\n"
    assert next(load_workbook(tmp_path / "t.xlsx").active.values)[1:4] == ("text", "Tag", "Tag")
    names = ["column 1", "text", "Tag", "Tag (2)", "topic"]
    assert list(json.loads((tmp_path / "t.jsonl").read_text())) == names
    assert pl.read_parquet(tmp_path / "t.parquet").columns == names


def test_the_suffix_and_the_format_must_agree(tmp_path):
    with pytest.raises(InputError, match="can't hold --format xlsx"):
        write_table(tmp_path / "t.csv", results(["a"]), "xlsx")
    with pytest.raises(InputError, match=r"doesn't write \.xls files"):
        write_table(tmp_path / "t.xls", results(["a"]))


@pytest.mark.parametrize("letter", "a🚲")
def test_our_own_quotations_are_shortened_to_fit_a_worksheet(tmp_path, letter):
    topics = pl.DataFrame({"topic": [0, 1], "examples": [[letter * 15_000] * 3, ["Slow"]]})
    with pytest.warns(GistmapWarning, match="Shortened 1 cell of the column 'examples'"):
        write_tables(tmp_path, {"topics": topics}, "xlsx")
    long, short = read_table(tmp_path / "results.xlsx").column("examples")
    assert (long[-2:], short) == (f"{letter}…", "Slow")

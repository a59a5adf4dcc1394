"""Workbooks, Parquet and JSON."""

import datetime as dt
import json
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlwt

from gistmap import GistmapWarning, InputError
from gistmap.errors import NoRows
from gistmap.files import read_table, read_texts

TEXTS = ["The café's lock is stuck", "Too dear, by far", "Two\nlines"]
ROWS = [["id", "text"], *map(list, enumerate(TEXTS, 7))]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def check(path, **options):
    table = read_texts(path, **options)
    assert (table.texts, table.ids) == (TEXTS, ["7", "8", "9"])


def test_xlsx_with_a_title_and_a_margin(save_workbook):
    check(save_workbook(Data=ROWS))
    check(save_workbook(Data=[[], ["", "Spring survey"], [], *(["", *row] for row in ROWS)]))
    check(save_workbook("really-a-workbook.csv", Data=ROWS))
    check(save_workbook(Data=[[], ["Spring survey"], *ROWS]), header=3)


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "old.xls")
    check(tmp_path / "old.xls")


def test_ods(save_ods):
    def cell(value):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        lines = "".join(f"<text:p>{line}</text:p>" for line in value.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    rest = '<table:table-cell table:number-columns-repeated="16382"/>'
    rows = [f"<table:table-row>{''.join(map(cell, row))}{rest}</table:table-row>" for row in ROWS]
    rows += [f'<table:table-row table:number-rows-repeated="1048570">{rest}</table:table-row>']
    check(save_ods("".join(rows)))


def test_excel_2003_xml(save):
    rows = "".join(
        f'<Row><Cell><Data ss:Type="String">{key}</Data></Cell>\n <Cell ss:Index="3"><Data>'
        f"{text.replace(chr(10), '&#10;')}</Data></Cell></Row>"
        for key, text in ROWS
    )
    book = f'<?xml version="1.0"?><Workbook><Worksheet><Table>{rows}</Table></Worksheet></Workbook>'
    check(save(book, "table.xls"))


def test_a_workbooks_cells_become_the_text_that_they_show(save_workbook):
    values = [7, 2.5, "007", True, dt.date(2024, 3, 9), dt.datetime(2024, 3, 9, 8, 5), 10**15]
    texts = ["7", "2.5", "007", "TRUE", "2024-03-09", "2024-03-09 08:05:00", "1" + "0" * 15]
    assert read_texts(save_workbook(Data=[["text"], *([it] for it in values)])).texts == texts


def test_several_sheets(save_workbook, said):
    answers = [["Reply"], *([f"Answer number {at}"] for at in range(30))]
    path = save_workbook(Cover=[["Spring survey"]], Empty=[], Spring=answers, Autumn=answers[:-1])
    assert len(read_texts(path).texts) == 30
    assert "sheet 'Spring' (--sheet picks another: 'Cover', 'Empty', 'Autumn')" in said.text
    assert len(read_texts(path, sheet="autumn").texts) == len(read_texts(path, sheet=4).texts) == 29
    check(save_workbook("other.xlsx", Other=answers, Data=ROWS))
    with pytest.raises(InputError, match=r"no sheet 'Winter'\. --sheet takes 'Cover', 'Empty'"):
        read_texts(path, sheet="Winter")
    with pytest.raises(NoRows):
        read_texts(save_workbook(Empty=[]))


def test_a_sheet_is_no_option_for_csv(save):
    with pytest.warns(GistmapWarning, match="--sheet has no effect"):
        check(save(ROWS), sheet="Data")


def test_a_damaged_workbook(save, save_workbook, tmp_path):
    whole = save_workbook(Data=ROWS)
    with pytest.raises(InputError, match="cut off"):
        read_texts(save(whole.read_bytes()[:-100], "cut.xlsx"))
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name)[: -150 if "sheet1" in name else None])
    with pytest.raises(InputError, match="isn't a workbook that can be read"):
        read_texts(tmp_path / "bad.xlsx")


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame(RECORDS).with_columns(
        pl.col("text").cast(pl.Categorical), day=dt.date(2024, 3, 9), tags=["a", "b"]
    )
    frame.write_parquet(path := tmp_path / "t[1].parquet")
    check(path)
    assert read_table(path).frame.equals(frame)
    assert read_table(path).column("tags") == ["a; b"] * 3
    frame.clear().write_parquet(path)
    with pytest.raises(NoRows):
        read_texts(path)


LINES = "\n".join(map(json.dumps, RECORDS))


@pytest.mark.parametrize("name", ["t.json", "t.txt"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2, ensure_ascii=False),
        json.dumps({"count": 3, "next_page": None, "tickets": RECORDS}),
        json.dumps({"data": {"items": RECORDS}, "links": [{"rel": "next"}]}, indent=1),
        json.dumps({"id": [7, 8, 9], "text": TEXTS}),
        json.dumps({str(each["id"]): {"text": each["text"]} for each in RECORDS}),
        json.dumps(dict(ROWS[1:])),
        json.dumps(ROWS),
        pd.DataFrame(RECORDS).to_json(),
        pd.DataFrame(RECORDS).to_json(orient="split"),
        pd.DataFrame(RECORDS).to_json(orient="table"),
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n") + "\r\n",
        "\n".join(json.dumps(each, indent=1) for each in RECORDS),
    ],
    ids=range(14),
)
def test_json_in_its_many_shapes(save, name, content):
    check(save(content, name))


def test_json_with_bare_texts_or_one_record(save):
    assert read_texts(save(json.dumps(TEXTS), "t.json")).texts == TEXTS
    assert read_texts(save(json.dumps({"answers": TEXTS}), "t.json")).texts == TEXTS
    assert read_texts(save("\n".join(map(json.dumps, TEXTS)), "t.jsonl")).texts == TEXTS
    assert read_texts(save(json.dumps(RECORDS[0]), "t.jsonl", "utf-16")).texts == TEXTS[:1]
    ticket = {"subject": TEXTS[0], "comments": [{"body": "a"}]}
    assert read_texts(save(json.dumps(ticket), "t.jsonl"), column="subject").texts == TEXTS[:1]


def test_nested_and_uneven_records(save, small_blocks):
    records = [{"key": at, "fields": {"summary": "Lock", "labels": ["a"]}} for at in range(99)]
    records.append({"key": "B-1", "fields": {"summary": None}, "late": [{"x": 1}]})
    table = read_texts(
        save("\n".join(map(json.dumps, records)), "t.jsonl"), column="fields.summary"
    )
    assert table.frame.columns == ["key", "fields.summary", "fields.labels", "late"]
    assert table.frame.row(0) == ("0", "Lock", ["a"], None)
    assert table.frame.row(99) == ("B-1", None, None, '[{"x": 1}]')


def test_json_values_keep_their_digits(save):
    values = ["1e5", "1.50", "12345678901234567890123", "true", "NaN", '"half \\ud83d"']
    path = save("\n".join(f'{{"text": {value}}}' for value in values), "t.jsonl")
    assert read_texts(path).texts == [*values[:4], "", "half �"]


def test_broken_json_names_its_line(save):
    with pytest.raises(InputError, match="line 3, isn't valid JSON"):
        read_texts(save(LINES[:-4], "t.jsonl"))
    with pytest.raises(NoRows):
        read_texts(save("[]", "t.json"))


def test_json_without_cells_or_with_broken_keys(save):
    with pytest.raises(NoRows):
        read_texts(save("[[]]", "t.json"))
    assert read_table(save('{"\\ud83d": 1, "\\ud83e": 2}', "t.jsonl")).frame.rows() == [(1, 2)]

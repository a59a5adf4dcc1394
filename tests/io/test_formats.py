"""Workbooks, Parquet and JSON."""

import datetime as dt
import json
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlwt

from gistmap import GistmapWarning, InputError
from gistmap.feedback import NoRows
from gistmap.io import read_table, read_texts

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


def test_excel_2003_xml_is_refused(save):
    rows = "<Table><Row><Cell><Data>Slow</Data></Cell></Row></Table>"
    with pytest.raises(InputError, match="Save it as CSV or xlsx"):
        read_texts(save(f'<?xml version="1.0"?><Workbook>{rows}</Workbook>', "table.xls"))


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


def rich(*words):
    def paragraph(*nodes):
        return {"type": "paragraph", "content": list(nodes)}

    first, *rest = ({"type": "text", "text": each, "marks": [{"type": "em"}]} for each in words)
    item = {"type": "listItem", "content": [paragraph(*rest)]}
    mention = {"type": "mention", "attrs": {"id": "7", "text": "@Bo"}}
    content = [paragraph(mention, first), {"type": "bulletList", "content": [item]}]
    return {"version": 1, "type": "doc", "content": content}


@pytest.mark.parametrize("form", ["nested", "lines", "json in a cell", "python in a cell"])
def test_jiras_rich_text(save, form):
    bodies = [rich("My lock sticks", "at dock ", "nine"), rich("No bikes left", "since noon"), None]
    issues = [{"key": f"HD-{at}", "fields": {"description": it}} for at, it in enumerate(bodies)]
    write = json.dumps if form == "json in a cell" else str
    path = {
        "nested": lambda: save(json.dumps({"issues": issues}), "t.json"),
        "lines": lambda: save("\n".join(map(json.dumps, issues)), "t.jsonl"),
    }.get(
        form,
        lambda: save([["key", "body"], *([at, it and write(it)] for at, it in enumerate(bodies))]),
    )()
    assert read_texts(path).texts == [
        "My lock sticks\nat dock nine",
        "No bikes left\nsince noon",
        "",
    ]


def test_other_json_in_a_cell_stays_as_it_is(save):
    texts = ['{"type": "doc"} is all I see', '{"a": {"type": "doc"}}']
    assert read_texts(save([["id", "text"], *enumerate(texts)])).texts == texts


def test_a_folder_of_daily_files_is_one_table(save, tmp_path):
    days = {
        "help/2024-05-02.json": [{"user": "U2", "text": "No bikes", "ts": 2.5, "edited": True}],
        "help/2024-05-01.json": [{"user": "U1", "text": "Lock sticks", "ts": "1.50"}],
        "help/2024-05-03.json": [],
        "ideas/2024-05-01.json": [{"user": "U1", "text": "More docks", "ts": "3"}],
        "users.json": [{"id": "U1", "name": "Ana"}],
    }
    for name, messages in days.items():
        save(json.dumps(messages), name)
    with pytest.warns(GistmapWarning, match="other columns than most: 'users.json'"):
        table = read_texts(tmp_path)
    assert table.texts == ["Lock sticks", "No bikes", "More docks"]
    assert table.column("ts") == ["1.50", "2.5", "3"]
    assert table.column("file")[-1] == "ideas/2024-05-01.json"


def test_a_folder_with_a_file_for_each_ticket(save, tmp_path):
    for number, text in enumerate(["My lock is stuck", "No bikes at the dock"]):
        save(json.dumps({"subject": "Help me", "body": text}), f"{number}.json")
    assert read_texts(tmp_path, column="body").texts == ["My lock is stuck", "No bikes at the dock"]


def test_a_folder_of_unlike_tables_is_refused(save, tmp_path):
    save("id,text\n1,Slow", "a.csv")
    save("name,score\nAna,4", "b.csv")
    with pytest.raises(InputError, match="have different columns"):
        read_texts(tmp_path)


def test_an_xlsx_with_backslashes_in_its_part_names(save_workbook, tmp_path):
    with (
        zipfile.ZipFile(save_workbook(Data=[["text"], ["Slow"]])) as sound,
        zipfile.ZipFile(tmp_path / "odd.xlsx", "w") as odd,
    ):
        for part in sound.namelist():
            odd.writestr(part.replace("/", "\\"), sound.read(part))
    assert read_texts(tmp_path / "odd.xlsx").texts == ["Slow"]


def test_an_xlsx_with_a_password(save):
    """Office wraps it in its old container, as a stream of this name."""
    content = b"\xd0\xcf\x11\xe0" + bytes(1020) + "EncryptedPackage".encode("utf-16-le")
    with pytest.raises(InputError, match="has a password"):
        read_texts(save(content, "t.xlsx"))


def test_a_folders_headers_may_differ_in_case_and_spacing(save, tmp_path):
    save("id,text\n1,Slow", "a.csv")
    save("ID, Text \n2,Late", "b.csv")
    table = read_texts(tmp_path)
    assert (table.ids, table.texts) == (["1", "2"], ["Slow", "Late"])

"""The exports of survey and ticket tools, and the choice of their text and id columns."""

import json
from itertools import combinations

import polars as pl
import pytest

from gistmap import GistmapWarning, InputError
from gistmap.io import read_table, read_texts, with_results, write_tables

ANSWERS = [
    "More docks near the station, please",
    "",
    "The app logs me out\nevery single day",
    "n/a",
    "Cheaper day passes would help",
    "Fix the brakes on the older bikes",
]
SCALE = ["Neither agree nor disagree", "Strongly agree", "Somewhat agree"] * 2
QUESTION = "What could we do better, if anything?"


@pytest.fixture(params=["csv", "tsv", "xlsx"])
def export(request, save, save_workbook):
    return {
        "csv": lambda rows: save(rows, encoding="utf-8-sig"),
        "tsv": lambda rows: save(rows, "table.tsv", "utf-16", delimiter="\t"),
        "xlsx": lambda rows: save_workbook(Sheet0=rows),
    }[request.param]


def qualtrics(header_rows, ids=("Q1", "Q2")):
    names = ["StartDate", "Status", "IPAddress", "Duration (in seconds)", "ResponseId", *ids]
    wording = ["Start Date", "Response Type", "IP Address", "Duration (in seconds)", "Response ID"]
    imports = [json.dumps({"ImportId": name, "timeZone": "Europe/Oslo"}) for name in names]
    header = [names, [*wording, "The bikes are clean.", QUESTION], imports][:header_rows]
    return header + [
        [f"2024-03-0{at + 1} 10:00:00", "IP Address", f"192.0.2.{at}", 60 + at, f"R_1x{at}", *cells]
        for at, cells in enumerate(zip(SCALE, ANSWERS, strict=True))
    ]


@pytest.mark.parametrize("header_rows", [2, 3])
@pytest.mark.parametrize("ids", [("Q1", "Q2"), ("clean", "improve")])
def test_qualtrics(export, header_rows, ids, said):
    path = export(qualtrics(header_rows, ids))
    for column in (None, ids[1], QUESTION, QUESTION.upper().rstrip("?")):
        assert read_texts(path, column=column).texts == ANSWERS
    assert "Qualtrics" in said.text


@pytest.mark.parametrize("header_rows", [2, 3])
@pytest.mark.parametrize("kept", [slice(-1, None), slice(-2, None), slice(-3, None)])
def test_qualtrics_with_columns_deleted(export, header_rows, kept):
    assert read_texts(export([row[kept] for row in qualtrics(header_rows)])).texts == ANSWERS


@pytest.mark.parametrize("wording", ["Tell us what to improve.", "Comments", "Was fehlt Ihnen"])
def test_older_qualtrics(export, wording):
    rows = [["V1", "V2", "V8", "Q3"], ["ResponseID", "ResponseSet", "StartDate", wording]]
    rows += [[f"R_{at}a", "Default", "2014-03-01 10:00", text] for at, text in enumerate(ANSWERS)]
    assert read_texts(export(rows), column=wording).texts == ANSWERS


@pytest.mark.parametrize("first", [["R_1", "Nothing at all", "Why not?"], ["R_1", "No idea", ""]])
def test_a_first_answer_under_qualtrics_ids_is_no_wording(export, first):
    rows = [["ResponseId", "Q1", "Q2"], first]
    rows += [[f"R_{at + 2}", str(at), text] for at, text in enumerate(ANSWERS)]
    assert read_texts(export(rows), column="Q2").texts == [first[2], *ANSWERS]


def test_qualtrics_with_a_blank_row_after_each(export):
    rows = [each for row in qualtrics(3) for each in (row, [])]
    assert read_texts(export(rows)).texts == ANSWERS


def test_two_qualtrics_waves_in_one_file(export):
    assert read_texts(export(qualtrics(3) * 2), column="Q2").texts == ANSWERS * 2


@pytest.mark.parametrize("start", [0, 2, 3, 7])
def test_surveymonkey(export, start, said):
    rows = [
        ["Respondent ID", "Start Date", "Email Address", "Clean?", "Why ride?", "", "", QUESTION],
        ["", "", "", "Response", "Work", "Fun", "Other (please specify)", "Open-Ended Response"],
    ]
    rows += [
        [f"11800{at}", "03/14/2024 10:00:00 AM", "", SCALE[at], "Work", "", "", text]
        for at, text in enumerate(ANSWERS)
    ]
    path = export([row[start:] for row in rows])
    for column in (None, QUESTION, "Open-Ended Response"):
        assert read_texts(path, column=column).texts == ANSWERS
    assert "SurveyMonkey" in said.text
    assert start == 7 or read_table(path).column("Why ride?") == ["Work"] * 6


def test_surveymonkey_whose_last_question_has_several_columns(export):
    rows = [["RespondentID", QUESTION, "Why ride?", "", ""], ["", "Open-Ended Response", *"ABC"]]
    rows += [[f"11800{at}", text, "", "", "C"] for at, text in enumerate(ANSWERS)]
    table = read_texts(export(rows))
    assert (table.texts, table.column("Why ride? - C")) == (ANSWERS, ["C"] * 6)


def test_a_first_row_that_says_response_is_data(export):
    rows = [["kind", "text"], ["Response", ANSWERS[0]], ["Request", ANSWERS[2]]]
    assert read_texts(export(rows)).texts == ANSWERS[:3:2]


def test_google_forms_with_tick_boxes_and_scales(export):
    choices = ["To get to work", "For fun at weekends", "To keep fit", "It is cheap", "No car"]
    ticks = [", ".join(each) for size in (1, 2, 3) for each in combinations(choices, size)]
    texts = [
        f"Dock {at} was full, so I rode on to dock {at + 1}" if at % 3 else ""
        for at in range(len(ticks))
    ]
    rows = [["Timestamp", "Email Address", "Your name", "Why do you ride?", "Clean?", QUESTION]]
    for at, text in enumerate(texts):
        who = [f"{at}@example.org", f"Ana de la {chr(65 + at)}"]
        rows.append([f"2022/06/22 11:07:{at + 10} AM AST", *who, ticks[at], SCALE[at % 3], text])
    assert read_texts(export(rows)).texts == texts


def test_microsoft_forms_has_breaks_and_hard_spaces_in_its_header(export):
    rows = [["ID", "Start time", "Email", "Name", QUESTION.replace(" ", "\xa0") + "\n"]]
    rows += [
        [at + 11, "3/14/24 10:00:00", "anonymous", "", text] for at, text in enumerate(ANSWERS)
    ]
    table = read_texts(export(rows), column=QUESTION)
    assert (table.texts, table.ids[0]) == (ANSWERS, "11")


def test_jira_keeps_repeated_columns_and_long_cells(save, tmp_path):
    log = 'at Dock.open("x"), line 1\r\n' * 9000
    rows = [
        ["Summary", "Issue key", "Sprint", "Sprint", "Description", "Comment", "Comment"],
        ["Lock jams in the rain", "BIKE-1", "S1", "S2", log, "3/Nov/20 12:17;a;Seen it", "Fixed"],
        ["Map is blank at night", "BIKE-2", "S2", "", "h2. Steps\n* open it", "", ""],
    ]
    path = save(rows, lineterminator="\n", quoting=1)
    table = read_texts(path, column=["summary", "description"], id="issue key")
    assert table.texts[0] == f"Lock jams in the rain\n{log}"
    assert table.ids == ["BIKE-1", "BIKE-2"]
    assert table.column("Comment") == ["3/Nov/20 12:17;a;Seen it\nFixed", ""]
    assert table.column("Comment (2)") == ["Fixed", ""]
    write_tables(tmp_path, {"out": table.frame}, "csv")
    expected = save(rows, "expected.csv", "utf-8-sig", lineterminator="\n")
    assert (tmp_path / "out.csv").read_bytes() == expected.read_bytes()
    with pytest.raises(InputError, match=r"several columns of text: 'Summary', 'Description'"):
        read_texts(path)


def test_a_web_page_named_xls_as_jira_and_salesforce_export_it(save):
    page = """<html xmlns:x="urn:schemas-microsoft-com:office:excel"><head><style>td {}</style>
    </head><body><table><tr><td colspan="2">Open issues</td></tr></table>
    <table id="issuetable"><thead><tr><th>Key</th><th> Summary </th></tr></thead>
    <tr><td><a href="#">B-1</a></td><td><p>Lock &amp; key
      jam</p><p>in the<br>rain</p></td></tr>
    <tr><td>B-2<td>Map is <table><tr><td>blank</td><td>at night</td></tr></table></tr></table>
    <table><tr><td>Generated on Monday</td></tr></table></body></html>"""
    table = read_texts(save(page, "issues.xls"), id="key")
    assert table.texts == ["Lock & key jam\nin the\nrain", "Map is\nblank at night"]
    assert table.ids == ["B-1", "B-2"]
    with pytest.raises(InputError, match="a web page without a table"):
        read_texts(save("<!DOCTYPE html><p>Please sign in</p>"))


def test_zendesk_with_tags_and_browsers_beside_the_text(export):
    rows = [["Id", "Requester", "Requester name", "Browser", "Status", "Description"]]
    agent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/12{}.0"
    for at, text in enumerate(ANSWERS):
        who = [f"Ana Maria {'BCDEFG'[at]}", f"Jan van {'BCDEFG'[at]}", agent.format(at)]
        rows.append([901 + at, *who, "Waiting for the customer", text])
    table = read_texts(export(rows))
    assert (table.texts, table.ids[0]) == (ANSWERS, "901")


@pytest.mark.parametrize(
    "texts",
    [
        ["车锁坏了无法还车", "价格太贵了不推荐", "客服态度不错"],
        ["price", "slow app", "more docks", "brakes"],
        ["The lock is stuck again"] * 20 + ["I was charged twice"] * 20,
    ],
)
def test_the_one_text_column_is_taken_and_named(save, texts, said):
    rows = [[f"T-{at}", "2024-01-02", "ab"[at % 2] + "c", text] for at, text in enumerate(texts)]
    assert read_texts(save([["ref", "day", "plan", "Anliegen"], *rows])).texts == texts
    assert "'Anliegen' (--column picks another)" in said.text


def test_a_column_called_text_is_the_default(save):
    path = save([["summary", " Text"], *([f"A long summary, number {at}", at] for at in "12")])
    assert read_texts(path).texts == ["1", "2"]


def test_numbers_and_categories_are_no_text_column(save):
    with pytest.raises(InputError, match=r"no column of free text.*'a', 'b'.*--column"):
        read_texts(save("a,b,comment\n" + "1,basic,\n3,plus,\n" * 5))


def test_a_column_is_found_forgivingly(save):
    path = save("id, Customer  Comment ,plan\n1,Too slow,basic\n")
    for name in ("customer comment", " CUSTOMER COMMENT ", "customer_comment", "2"):
        assert read_texts(path, column=name).texts == ["Too slow"]
    with pytest.raises(InputError, match=r"no column 'custmer coment'\. Did you mean ' ?Customer"):
        read_texts(path, column="custmer coment")


def test_ids(save):
    path = save("id,_id,text\n7,b,Slow\n7, a ,Dear\n")
    assert read_texts(path).ids == ["b", "a"]
    assert read_texts(path, id="none").ids == ["1", "2"]
    with pytest.raises(InputError, match=r"duplicate ids in column 'id': '7'.*--id none"):
        read_texts(path, id="id").ids  # noqa: B018
    with pytest.raises(InputError, match="line 3, has no id"):
        read_texts(save("id,text\n1,Slow\n,Dear\n")).ids  # noqa: B018


def test_an_input_column_called_topic_survives(save):
    table = read_texts(save("text,topic,topic_input\nSlow,mine,older\n"))
    with pytest.warns(GistmapWarning, match="'topic' is kept as 'topic_input_2'"):
        joined = with_results(table, pl.DataFrame({"topic": [3]}))
    assert joined.rows(named=True) == [
        {"text": "Slow", "topic_input_2": "mine", "topic_input": "older", "topic": 3}
    ]

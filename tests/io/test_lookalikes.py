"""Input that resembles something else, and must lose nothing by it."""

import numpy as np
import pytest

from gistmap import InputError
from gistmap.cli import main
from gistmap.io import parse_dates, read_documents, read_table, read_texts

ANSWERS = ["The dock was full again", "My card was declined twice", "More bikes at the station"]


@pytest.mark.parametrize("mark", ",;")
def test_texts_that_all_hold_a_separator_stay_whole_under_text(save, mark):
    texts = [f"slow{mark}dear", f"good{mark}cheap", f"bad{mark}late"]
    assert read_texts(save("\n".join(["text", *texts]))).texts == texts


def test_a_title_above_one_question_is_no_answer(save):
    table = read_texts(save("\n".join(["Survey 2024", "", "What could we improve?", *ANSWERS])))
    assert (table.frame.columns, table.texts) == (["What could we improve?"], ANSWERS)


@pytest.mark.parametrize(
    "first", ['{"error": 500} is all I see', '["urgent"] my card broke', "PAR1 was the code"]
)
def test_a_first_text_that_starts_like_another_format(save, first):
    assert read_texts(save("\n".join([first, *ANSWERS]), "t.txt")).texts == [first, *ANSWERS]


def test_a_dotted_key_and_a_nested_one_both_survive(save):
    table = read_table(save('[{"a.b": 1, "a": {"b": 2}}]', "t.json"))
    assert table.frame.to_dicts() == [{"a.b": 1, "a.b_2": 2}]


def test_records_that_are_left_out_are_named(save, said):
    read_table(save('{"open": [{"text": "a"}, {"text": "b"}], "shut": [{"text": "c"}]}', "t.json"))
    assert "not those under 'shut'" in said.text


@pytest.mark.parametrize("value", ["10:00 Sep 3 2018", "10:00 AM UTC Sept. 3, 2018"])
def test_a_month_after_the_time_is_no_zone(value):
    assert parse_dates([value])[0] == np.datetime64("2018-09-03T10:00")


def test_the_year_0001_is_not_2001():
    with pytest.raises(InputError, match="can't be read as dates"):
        parse_dates(["0001-01-01T00:00:00"])


@pytest.mark.parametrize("tag", ["script", "style", "title", "your-name"])
def test_a_tag_that_markdown_only_mentions_hides_nothing(save, tag):
    [document] = read_documents(save(f"Add <{tag}> <b>here</b>.\n\nThe end.", "x.md"))
    assert document.text == f"Add <{tag}> here.\nThe end."


def test_an_error_in_a_table_of_documents_names_an_option_that_reaches_it(save, tmp_path, capsys):
    texts, docs = save("text\nSlow"), save("id,text\n1,a,b,c\n2,Fine\n3,Good\n", "docs.csv")
    out = str(tmp_path / "out")
    assert main(["match", str(texts), str(docs), "--out", out, "--encoder", "none"]) == 2
    assert "`gistmap index DOCS`" in capsys.readouterr().err


def test_a_first_text_that_starts_like_a_mailbox(save):
    texts = ["From home to work at 10:30 it broke", "Note: it is bad", *ANSWERS]
    assert read_texts(save("\n".join(texts), "t.txt")).texts == texts


def test_the_line_under_a_markdown_tables_header_is_no_row(save):
    assert read_texts(save("|id|text|\n|---|:---|\n|1|Slow|\n", "t.md")).texts == ["Slow"]


@pytest.mark.parametrize(
    ("name", "content"), [("t.yaml", "- text: Slow\n"), ("t.xml", "<a><text>Slow</text></a>")]
)
def test_a_format_that_is_not_read_gives_no_lines(save, name, content):
    with pytest.raises(InputError, match=r"is (YAML|XML)"):
        read_texts(save(content, name))

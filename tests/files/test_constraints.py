import pytest

from gistmap import InputError
from gistmap.files import read_capacities, read_conflicts


@pytest.mark.parametrize(
    "content",
    [
        "text_id,doc_id\np1,ana.md\n007,bo.md\n",
        "Doc ID;note;Text ID\nana.md;same lab; p1 \nbo.md;;007\n",
        "Paper,Reviewer\ntext_id,doc_id\np1,ana.md\n007,bo.md\n",
        "p1,ana.md\n007,bo.md\n",
        "text_id, doc_id\np1, ana.md\n007, bo.md\n",
        "Conflicts\n\ntext_id\tdoc_id\np1\tana.md\n007\tbo.md",
    ],
)
def test_conflicts(save, content):
    assert read_conflicts(save(content)) == [("p1", "ana.md"), ("007", "bo.md")]


@pytest.mark.parametrize("content", ["", "text_id,doc_id\n"])
def test_no_conflicts(save, content):
    assert read_conflicts(save(content)) == []


def test_a_single_conflict_without_a_header(save):
    assert read_conflicts(save("1,2\n")) == [("1", "2")]
    assert read_conflicts(save("alpha,ana\n")) == [("alpha", "ana")]


def test_capacities(save, save_workbook):
    expected = {"ana": 3, "bo": 0}
    assert read_capacities(save("doc_id,capacity\nana,3.0\nbo, 0\n")) == expected
    assert read_capacities(save("ana,3\nbo,0\n")) == expected
    assert read_capacities(save_workbook(A=[["doc_id", "Capacity"], *expected.items()])) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ana,2.5", "line 2: the capacity of 'ana' must be a whole number"),
        ("ana,1.000", "not '1.000'"),
        ("ana,-1", "not '-1'"),
        ("ana,", "line 2: capacity is empty"),
        ("ana,1\nana,2", "line 3: 'ana' is listed twice"),
    ],
)
def test_a_bad_capacity_names_its_line(save, rows, message):
    with pytest.raises(InputError, match=message):
        read_capacities(save(f"doc_id,capacity\n{rows}\n"))


def test_other_column_names_lose_no_row(save):
    assert read_conflicts(save("paper,reviewer\n1,ana\n")) == [("paper", "reviewer"), ("1", "ana")]
    with pytest.raises(InputError, match=r"no column 'capacity'.*'doc_id', 'most'"):
        read_capacities(save("doc_id,most\nana,3\n"))

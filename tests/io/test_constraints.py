import pytest

from gistmap import InputError
from gistmap.io import read_capacities, read_conflicts


def conflicts(path):
    return read_conflicts(path, {"p1", "007", "1", "alpha"}, {"ana.md", "bo.md", "2", "ana"})


@pytest.mark.parametrize(
    "content",
    [
        "text_id,doc_id\np1,ana.md\n007,bo.md\n",
        "Doc ID;note;Text ID\nana.md;same lab; p1 \nbo.md;;007\n",
        "Paper,Reviewer\ntext_id,doc_id\np1,ana.md\n007,bo.md\n",
        "Paper,Reviewer\np1,ana.md\n007,bo.md\n",
        "Conflicts\n\nReviewer;Paper\nana.md;p1\nbo.md;007\n",
        "p1,ana.md\n007,bo.md\n",
        "text_id, doc_id\np1, ana.md\n007, bo.md\n",
        "Conflicts\n\ntext_id\tdoc_id\np1\tana.md\n007\tbo.md",
    ],
)
def test_conflicts(save, content):
    assert conflicts(save(content)) == [("p1", "ana.md"), ("007", "bo.md")]


@pytest.mark.parametrize("content", ["", "text_id,doc_id\n"])
def test_no_conflicts(save, content):
    assert conflicts(save(content)) == []


def test_a_single_conflict_without_a_header(save):
    assert conflicts(save("1,2\n")) == [("1", "2")]
    assert conflicts(save("alpha,ana\n")) == [("alpha", "ana")]


def test_capacities(save, save_workbook):
    expected = {"ana": 3, "bo": 0}
    assert read_capacities(save("doc_id,capacity\nana,3.0\nbo, 0\n")) == expected
    assert read_capacities(save("Reviewer,Max papers\nana,3\nbo,0\n")) == expected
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


def test_a_misspelt_first_conflict_is_no_header(save):
    assert conflicts(save("9,anna\n1,ana\n")) == [("9", "anna"), ("1", "ana")]
    assert conflicts(save("text_id,doc_id\nbeta,anna\n")) == [("beta", "anna")]


def test_columns_that_cant_be_told_apart_are_refused(save):
    with pytest.raises(InputError, match="or the columns 'doc_id', 'capacity'"):
        read_capacities(save("Reviewer,Lab,Max papers\nana,a,3\n"))
    with pytest.raises(InputError, match=r"no column 'capacity'.*'doc_id', 'most'"):
        read_capacities(save("doc_id,most\nana,3\n"))

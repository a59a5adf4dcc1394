import numpy as np
import pandas as pd
import polars as pl
import pytest

from gistmap import GistmapWarning, InputError
from gistmap.rows import as_cells
from gistmap.topics.coding import teaching
from gistmap.topics.coding.teaching import code_key


def read_coded(columns, known, aliases=None):
    return teaching.read_coded(columns, known, aliases or {})


def read_codes(column, known):
    return read_coded({"codes": column}, known)


def test_separators_case_and_spacing_make_no_new_code():
    found = read_codes(["Price|App", " app ; PRICE;", "", "Price\nPrice", "|"], ["App", "Price"])
    assert found == [["Price", "App"], ["App", "Price"], None, ["Price"], None]


def test_a_known_name_may_hold_a_separator():
    assert read_codes(["Food; drink|App"], ["App", "Food; drink"]) == [["Food; drink", "App"]]


def test_numbered_codes_survive_a_spreadsheet():
    assert read_codes(["3.0", "3; 12", "3.1"], []) == [["3"], ["3", "12"], ["3.1"]]


def test_a_likely_misspelling_is_a_new_code_with_a_warning():
    with pytest.warns(GistmapWarning, match="'Availabilty'.*misspelling of 'Availability'"):
        assert read_codes(["Availabilty"], ["Availability"]) == [["Availabilty"]]


@pytest.mark.filterwarnings("error")
def test_numbered_names_are_no_misspellings():
    assert read_codes(["Waiting on ward 12"], ["Waiting on ward 11"]) == [["Waiting on ward 12"]]


@pytest.mark.parametrize(
    "codes",
    [
        [["a", "b"], None],
        ["a|b", float("nan")],
        pd.Series([("a", "b"), pd.NA]),
        pl.Series([["a", "b"], []]),
        np.array(["a|b", ""]),
    ],
)
def test_codes_come_as_strings_or_lists(codes):
    assert read_codes(as_cells(codes, "codes", 2), []) == [["a", "b"], None]


@pytest.mark.parametrize("codes", ["ab", {"x": "a", "y": "b"}, ["a"], 3])
def test_other_shapes_are_refused(codes):
    with pytest.raises(InputError, match="codes"):
        as_cells(codes, "codes", 2)


def test_unicode_forms_are_one_code():
    assert code_key("Caf\u00e9") == code_key("Cafe\u0301") == code_key("ＣＡＦé")
    assert read_coded({"c": ["Cafe\u0301|Caf\u00e9", "Ｃafé"]}, []) == [["Café"], ["Café"]]


def test_uncoded_differs_from_no_code():
    cells = ["App", "NA", "", "none", "No code", "None|App"]
    assert read_coded({"c": cells}, []) == [["App"], None, None, [], [], ["App"]]
    assert read_coded({"c": ["none", "na"]}, ["None", "NA"]) == [["None"], ["NA"]]


def test_a_column_for_each_place():
    columns = {"code1": ["App", "Price", "", "4"], "code2": ["price", "", "NA", "0"]}
    assert read_coded(columns, []) == [["App", "Price"], ["Price"], None, ["4"]]


def test_a_column_for_each_code():
    columns = {"why/App": ["1", "1.0", "0", ""], "why/Price": ["1", "", "0", "NA"]}
    assert read_coded(columns, []) == [["App", "Price"], ["App"], [], None]
    numbered = {"Q5_1": ["x", ""], "Q5_2": ["", "x"]}
    assert read_coded(numbered, ["App"], {"1": "App"}) == [["App"], ["Q5_2"]]
    assert read_coded({"Price": ["1", "0", ""]}, []) == [["Price"], [], None]


def test_zeros_down_the_whole_file_are_uncoded_rows():
    columns = {"App": ["1", "0", "0", "0"], "Price": ["0", "1", "0", "0"]}
    assert read_coded(columns, []) == [["App"], ["Price"], None, None]


def test_commas_separate_codes_but_not_the_words_of_a_name():
    cells = ["App", "Price", "App, Price", "Locks, keys", "Locks, keys, App", "Price, Maps"]
    assert read_coded({"c": cells}, [])[2:] == [
        ["App", "Price"],
        ["Locks, keys"],
        ["Locks, keys", "App"],
        ["Price", "Maps"],
    ]
    assert read_coded({"c": ["Staff", "Staff, rude"]}, [])[1] == ["Staff, rude"]


def test_a_codebooks_numbers_stand_for_its_names():
    found = read_coded(
        {"c": ["3,12", "12.0", "app"]}, ["App", "Price"], {"3": "App", "12": "Price"}
    )
    assert found == [["App", "Price"], ["Price"], ["App"]]

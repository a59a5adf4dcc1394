import numpy as np
import pandas as pd
import polars as pl
import pytest

from gistmap import GistmapWarning, InputError
from gistmap.topics.coding.cells import as_cells, read_codes


def test_separators_case_and_spacing_make_no_new_code():
    found = read_codes(["Price|App", " app ; PRICE;", "", "Price\nPrice", "|"], ["App", "Price"])
    assert found == ([(1, 0), (0, 1), (), (1,), ()], [])


def test_a_known_name_may_hold_a_separator():
    assert read_codes(["Food; drink|App"], ["App", "Food; drink"]).codes == [(1, 0)]


def test_numbered_codes_survive_a_spreadsheet():
    assert read_codes(["3.0", "3; 12", "3.1"], []).new == ["3", "12", "3.1"]


def test_a_likely_misspelling_is_a_new_code_with_a_warning():
    with pytest.warns(GistmapWarning, match="'Availabilty'.*misspelling of 'Availability'"):
        assert read_codes(["Availabilty"], ["Availability"]).new == ["Availabilty"]
    with pytest.warns(GistmapWarning, match="separate them"):
        read_codes(["App, Price"], ["App", "Price"])


@pytest.mark.filterwarnings("error")
def test_numbered_names_are_no_misspellings():
    assert read_codes(["Waiting on ward 12"], ["Waiting on ward 11"]).codes == [(1,)]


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
    assert as_cells(codes, 2) == ["a|b", ""]


@pytest.mark.parametrize("codes", ["ab", {"x": "a", "y": "b"}, ["a"], 3])
def test_other_shapes_are_refused(codes):
    with pytest.raises(InputError, match="codes"):
        as_cells(codes, 2)

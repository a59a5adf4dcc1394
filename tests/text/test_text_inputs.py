import polars as pl
import pytest

import gistmap
from gistmap import InputError
from gistmap.text.inputs import as_texts


def test_a_bare_string_is_one_text():
    assert as_texts("The lock is stuck") == ["The lock is stuck"]


def test_missing_values_are_empty_and_numbers_are_text():
    assert as_texts([None, float("nan"), 42]) == ["", "", "42"]


def test_a_whole_table_is_refused_with_its_text_column_as_the_example():
    with pytest.raises(InputError, match=r"table\['text'\]"):
        as_texts(pl.DataFrame({"id": [1], "text": ["Slow"]}))


def test_a_file_from_read_texts_points_at_its_texts(examples):
    with pytest.raises(InputError, match=r"Pass its \.texts"):
        as_texts(gistmap.read_texts(examples / "messages.csv"))

import pandas as pd
import polars as pl
import pytest

from gistmap import GistmapWarning, Matcher, TopicModel
from gistmap.results import Table


def test_a_table_gives_rows_columns_and_frames():
    table = Table({"topic": [3, None], "words": [["a", "b"], []]}, index=pd.Index([7, 5]))
    assert (table[0].topic, table["words"]) == (3, [["a", "b"], []])
    frame = table.to_pandas()
    assert (frame.index.tolist(), frame["topic"].dtype) == ([7, 5], "Int64")
    with pytest.raises(KeyError, match="topic, words"):
        table["name"]


def test_in_a_notebook_lists_are_joined_and_markup_stays_text():
    shown = Table({"size": [2], "words": [["<b>", "c"]]}, chart="size")._repr_html_()
    assert "&lt;b&gt;; c" in shown


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(GistmapWarning) as caught:
        TopicModel(encoder="none").fit(["red apples", "green pears"])
    assert caught[0].filename == __file__


def test_a_wrong_key_says_what_a_table_takes():
    table = Table({"a": [1, 2], "b": [3, 4]})
    assert table[-1] == (2, 4)
    with pytest.raises(TypeError, match="to_pandas"):
        table[["a", "b"]]
    with pytest.raises(IndexError, match="has 2"):
        table[2]


def test_a_column_of_missing_numbers_stays_numeric():
    table = Table({"confidence": pl.Series([None], dtype=pl.Float64)})
    assert table.to_pandas()["confidence"].dtype == "float64"


def test_a_notebook_shows_settings_before_a_fit_and_documents_after():
    assert "TopicModel(n_topics=5)" in TopicModel(5)._repr_mimebundle_()["text/html"]
    matcher = Matcher(encoder="none")
    assert "<table" not in matcher._repr_mimebundle_()["text/html"]
    shown = matcher.fit({"<refunds>": "Refunds take five days."})._repr_mimebundle_()["text/html"]
    assert shown.startswith("<table") and "&lt;refunds&gt;" in shown

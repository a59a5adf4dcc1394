import pandas as pd
import pytest

from gistmap import GistmapWarning, TopicModel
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

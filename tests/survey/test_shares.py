import numpy as np
import pytest
from scipy.stats import binomtest

from gistmap import GistmapWarning, InputError, shares_by_group, shares_over_time

START = np.datetime64("2025-01-01")


def called(table, column, value):
    return {row.topic for row in table if getattr(row, column) == value}


def test_chance_is_rarely_called_a_trend():
    random = np.random.default_rng(0)
    runs = [
        shares_over_time(random.integers(40, size=1000), START + random.integers(365, size=1000))
        for _ in range(100)
    ]
    assert sum("rising" in table["trend"] for table in runs) <= 5


def test_a_doubling_is_found():
    random = np.random.default_rng(0)
    topics = random.integers(20, size=6000)
    late = random.random(6000) < np.where(topics == 7, 2 / 3, 1 / 2)
    table = shares_over_time(topics, START + random.integers(182, size=6000) + 182 * late)
    assert called(table, "trend", "rising") == {7}
    assert table["period"][:2] == ["2025-01", "2025-02"]


def test_groups_differ_only_where_planted():
    groups = ["a"] * 300 + ["b"] * 300 + ["c"] * 300
    topics = np.arange(900) % 10
    topics[:60] = 3
    table = shares_by_group(topics, groups)
    assert [(row.topic, row.group) for row in table if row.difference == "higher"] == [(3, "a")]
    row = table[0]
    interval = binomtest(row.texts, row.total).proportion_ci(method="wilson")
    assert (row.low, row.high) == pytest.approx(interval, abs=1e-5)


def test_rows_without_a_value_are_counted_aloud():
    with pytest.warns(GistmapWarning, match="1 text with no date"):
        table = shares_over_time([0, 1, 1, -1], ["2025-03-01", "2025-03-02", "", "2025-03-02"])
    assert sum(table["texts"]) == 2
    with pytest.raises(InputError, match="2 labels but 1 group"):
        shares_by_group([0, 1], ["a"])

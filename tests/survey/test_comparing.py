import numpy as np
import pandas as pd
import polars as pl
import pytest

import gistmap
from gistmap import InputError
from gistmap.options import Options
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons
from gistmap.topics.fit.codebook import read_codebook


@pytest.fixture
def read(compared):
    return lambda **columns: compared(len(next(iter(columns.values()))), **columns)


def from_file(tmp_path, cells, **options):
    path = tmp_path / "survey.csv"
    path.write_text("text,other\n" + "".join(f'Fine,"{cell}"\n' for cell in cells))
    return Comparisons.read(Rows.of(gistmap.read_texts(path, column="text")), Options(**options))


@pytest.mark.parametrize(
    ("cells", "period", "labels"),
    [
        (["2025-01", "2025-03", "2025-02"], "month", ["2025-01", "2025-02", "2025-03"]),
        (["Jan 2025", "Jul 2025"], "month", ["2025-01", "2025-07"]),
        (["2025 Q1", "2025 Q2"], "quarter", ["2025-Q1", "2025-Q2"]),
        (["2024", "2025"], "year", ["2024", "2025"]),
        (["2025-03-01", "2025-03-02"], "day", ["2025-03-01", "2025-03-02"]),
        (["Wave 10", "Wave 9", "", "wave  9", "Wave 9"], "wave", ["Wave 9", "Wave 10"]),
        (["2", "1"], "wave", ["1", "2"]),
        (
            ["Spring 2025", "Autumn 2024", "Spring 2024"],
            "wave",
            ["Spring 2024", "Autumn 2024", "Spring 2025"],
        ),
        (["H1 2025", "H2 2024"], "wave", ["H2 2024", "H1 2025"]),
        (["Post", "Pre"], "wave", ["Pre", "Post"]),
    ],
)
def test_periods_are_as_exact_as_the_column(read, cells, period, labels):
    times = read(time=cells).times
    assert (times.period, times.split.labels) == (period, labels)
    assert times.split.members.sum(axis=0).tolist() == list(map(bool, cells))


@pytest.mark.parametrize("cells", [["north", "south"], ["03/04/2025", "05/06/2025"]])
def test_what_has_no_order_is_no_wave(read, cells):
    with pytest.raises(InputError, match="date"):
        read(time=cells)


def test_a_list_of_tags_gives_a_group_for_each(tmp_path):
    cells = ["billing", "urgent; billing", "urgent", ""]
    (groups,) = from_file(tmp_path, cells, by=["other"]).groups
    assert groups.labels == ["billing", "urgent"]
    assert groups.members.toarray().tolist() == [[1, 1, 0, 0], [0, 1, 1, 0]]


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_groups_from_python_are_plain_values_or_lists_of_tags(model, texts, column):
    tags = [["web"], ["web", "app"], [], ["app"]] * 10
    for by, totals in [(tags, [20, 20]), (["web", "app", None, "app"] * 10, [20, 10])]:
        with pytest.warns(gistmap.GistmapWarning, match="leave out 10 texts"):
            groups = gistmap.find_topics(texts[:40], model=model, by=column(by)).groups
            plain = gistmap.shares_by_group([0] * 40, column(by))
        for table in groups, plain:
            assert (table["group"][:2], table["total"][:2]) == (["app", "web"], totals)


@pytest.mark.parametrize(
    "labels", [["5-9", "10-14", "Other"], ["Beginner", "Intermediate", "Expert", "Other"]]
)
def test_groups_come_in_their_natural_order(read, labels):
    assert read(by=labels[::-1]).groups[0].labels == labels


def test_a_group_is_one_however_it_is_typed(read):
    assert read(by=["Café", "Café", "cafe\u0301 ", "Ｃafé."]).groups[0].labels == ["Café"]


@pytest.mark.parametrize("cell", ["", "-0.5", "heavy", "NaN", "inf"])
def test_a_bad_weight_is_named_with_its_row(read, tmp_path, cell):
    with pytest.raises(InputError, match=rf"line 3 has .*{cell}"):
        from_file(tmp_path, ["1.5", cell, "1"], weight="other")
    with pytest.raises(InputError, match="Row 2 has"):
        read(weight=[1, cell])


def test_weights_with_decimal_commas(tmp_path):
    assert from_file(tmp_path, ["1,5", "０,５"], weight="other").weights.tolist() == [1.5, 0.5]


def test_the_scale_says_which_end_is_good(read):
    scales = None, "1-5", "5-1"
    assert [read(score=np.arange(1, 6), scale=it).high_is_good for it in scales] == [
        None,
        True,
        False,
    ]
    with pytest.raises(InputError, match="needs `score`"):
        read(by=["a"], nps=True)


def test_a_codebook_keeps_its_nets_and_numbers(tmp_path):
    path = tmp_path / "codebook.csv"
    path.write_text("Code,Label,Net\n101,Wait,Service\n102,Staff,Service\n900,Other,\n")
    assert [(each.number, each.name, each.theme) for each in read_codebook(path)] == [
        ("101", "Wait", "Service"),
        ("102", "Staff", "Service"),
        ("900", "Other", ""),
    ]
    with pytest.raises(InputError, match="repeats '7'"):
        read_codebook([{"name": "Wait", "number": 7}, {"name": "Staff", "number": 7.0}])

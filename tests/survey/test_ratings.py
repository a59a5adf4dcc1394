import warnings

import pytest

from gistmap import GistmapWarning, InputError
from gistmap.survey.comparing import read_numbers, read_ratings, read_scale

NAN = float("nan")
FIVE = ["1", "2", "3", "4", "5"] * 10
SEVEN = [
    *(f"{word} dissatisfied" for word in ("Extremely", "Moderately", "Slightly")),
    "Neither satisfied nor dissatisfied",
    *(f"{word} satisfied" for word in ("Slightly", "Moderately", "Extremely")),
]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4", " 5.0", "", "3,5"], [4, 5, NAN, 3.5]),
        (["-2", "−1", "0", "+1", "2"], [-2, -1, 0, 1, 2]),
        (["4 - Satisfied", "2/5", "1 star", "Good (4)", "5 out of 5"], [4, 2, 1, 4, 5]),
        (
            ["Not at all likely - 0", "7", "Extremely likely - 10", "Extremely likely\n10"],
            [0, 7, 10, 10],
        ),
        (["1 - No", "2 - Not sure", "3 - Yes"], [1, 2, 3]),
        (["★★★☆☆", "⭐"], [3, 1]),
        (["Very satisfied", "dissatisfied", "Neutral"], [5, 2, 3]),
        (["Excellent", "Very good", "Poor"], [5, 4, 1]),
        (SEVEN, range(1, 8)),
        (["Strongly agree", "Agree", "Somewhat agree", "Disagree"], [7, 6, 5, 2]),
        (["Thumbs up", "Thumbs down"], [2, 1]),
        (["👎", "👍"], [1, 2]),
        (["0", "3", "5", "9", "9"], [0, 3, 5, 9, 9]),
        (["0", "20", "55", "77", "99", "100"], [0, 20, 55, 77, 99, 100]),
    ],
)
def test_ratings_as_tools_export_them(cells, expected):
    with warnings.catch_warnings(action="error"):
        assert read_ratings(cells, "r") == pytest.approx(list(expected), nan_ok=True)


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize(
    "odd",
    ["Don't know", "-1", "8", "9", "99", "-99", "9999", "6 - Don't know", "Not applicable (0)"],
)
def test_a_code_for_no_answer_is_set_aside_and_named(odd, count):
    with pytest.warns(GistmapWarning, match=odd.partition("(")[0]):
        ratings = read_ratings(FIVE + [odd] * count, "r")
    assert ratings == pytest.approx([*map(int, FIVE), *[NAN] * count], nan_ok=True)


@pytest.mark.parametrize("cells", [FIVE, list(map(str, range(101)))])
def test_a_row_of_totals_is_no_rating(cells):
    total = str(sum(map(int, cells)))
    with pytest.warns(GistmapWarning, match=total):
        assert read_ratings([*cells, total], "r")[-1] == pytest.approx(NAN, nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "scale", "last"),
    [
        ([*"1234567" * 10, "9"], "1-7", NAN),
        ([*FIVE, "10"], "1-10", 10),
        ([*map(str, range(12))] * 3, "0-10", NAN),
        (["8/10", "4/5"], "0-10", 8),
    ],
)
def test_an_ambiguous_range_needs_the_scale(cells, scale, last):
    with pytest.raises(InputError, match="scale"):
        read_ratings(cells, "r")
    with warnings.catch_warnings(action="ignore"):
        ratings = read_ratings(cells, "r", read_scale(scale, False))
    assert ratings[-1] == pytest.approx(last, nan_ok=True)


@pytest.mark.parametrize(
    "cells",
    [
        ["north", "south"],
        ["", ""],
        ["2025-01-03", "2025-02-01"],
        ["March 2025", "April 2025"],
        [*FIVE, "Extremely likely"],
    ],
)
def test_a_column_of_something_else_is_refused(cells):
    with pytest.raises(InputError, match="column of numbers"):
        read_ratings(cells, "r")


def test_the_scale_is_checked():
    assert read_scale("5-1", False) == (5, 1)
    assert read_scale("-2-2", False) == (-2, 2)
    assert read_scale(None, True) == (0, 10)
    for scale, nps in [("five", False), ("3-3", False), ("1-5", True)]:
        with pytest.raises(InputError, match="scale"):
            read_scale(scale, nps)
    with pytest.raises(InputError, match="run from 5 to 90"):
        read_ratings(["5", "20", "90"], "r", (0, 10))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["1,250", "0,750"], [1.25, 0.75]), (["1,250", "980"], [1250, 980]), (["1,250.5"], [1250.5])],
)
def test_the_column_shows_what_a_comma_means(cells, expected):
    assert read_numbers(cells).tolist() == expected

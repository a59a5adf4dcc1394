import numpy as np
import pytest
from scipy import sparse

import gistmap
from gistmap import GistmapWarning, InputError
from gistmap.survey.impact import impact_table
from gistmap.survey.ratings import read_ratings

NAN = float("nan")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4", " 5.0", "", "3,5", "-1"], [4, 5, NAN, 3.5, -1]),
        (["4 - Satisfied", "2/5", "1 star", "Good (4)", "10 out of 10"], [4, 2, 1, 4, 10]),
        (["★★★☆☆", "⭐"], [3, 1]),
        (["Very satisfied", "dissatisfied", "Neutral"], [5, 2, 3]),
        (["Excellent", "Very good", "Poor"], [5, 4, 1]),
    ],
)
def test_ratings_as_tools_export_them(cells, expected):
    assert read_ratings(cells, "r") == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("odd", ["Don't know", "99"])
def test_a_cell_that_is_no_rating_is_named(odd):
    with pytest.warns(GistmapWarning, match=odd):
        assert read_ratings(["1", "5", odd], "r") == pytest.approx([1, 5, NAN], nan_ok=True)


@pytest.mark.parametrize("cells", [["north", "south"], ["", ""], ["2025-01-03", "2025-02-01"]])
def test_a_column_of_something_else_is_refused(cells):
    with pytest.raises(InputError, match="column of numbers"):
        read_ratings(cells, "r")


def test_impact_is_what_the_mean_would_lose_without_the_topic():
    ratings = np.array([1, 2] * 10 + [4, 5] * 20 + [NAN])
    rows = np.arange(61)
    marks = [rows < 20, rows % 3 == 0, rows >= 59, rows < 0, rows >= 0]
    table = impact_table(sparse.csr_array(np.array(marks).T), ratings)
    assert table["mean_score"].to_list() == [1.5, 3.45, 5, None, 3.5]
    assert table["impact"][0] == 3.5 - 4.5
    assert table["impact_low"][0] < -1 < table["impact_high"][0] < 0
    assert table["effect"].to_list() == ["lowers", *["none"] * 4]
    assert table["mean_low"][2] is table["impact"][4] is None


def test_shuffled_skewed_ratings_seldom_make_a_driver():
    random = np.random.default_rng(0)
    mentions = sparse.csr_array(random.random((1000, 40)) < np.geomspace(0.005, 0.3, 40))
    draws = (random.choice([1.0, 4, 5], 1000, p=[0.05, 0.1, 0.85]) for _ in range(200))
    assert sum((impact_table(mentions, each)["effect"] != "none").any() for each in draws) <= 10


@pytest.fixture(scope="module")
def survey(examples):
    return gistmap.read_texts(examples / "survey.csv")


@pytest.mark.parametrize("high_is_good", [None, True, False])
def test_tone_whichever_way_the_ratings_run(survey, high_is_good):
    stars = np.array(survey.column("stars"), int)
    score = {None: None, True: stars, False: 6 - stars}[high_is_good]
    result = gistmap.find_topics(survey, score=score, tone=True)
    assert result.high_is_good is high_is_good
    tones = np.array(result.texts["tone"])
    answered = np.array(survey.column("all_codes")) != ""
    assert np.mean((tones == np.where(stars > 3, "positive", "negative"))[answered]) > 0.85
    assert set(tones[~answered]) == {None}
    tone_of = dict(zip(survey.texts, tones, strict=True))
    quoted = [text for quotes in result.topics["complaints"] for text in quotes]
    assert {tone_of[text] for text in quoted if text in tone_of} == {"negative"}


def test_ratings_that_say_nothing_of_tone_teach_nothing(survey):
    with pytest.warns(GistmapWarning, match="isn't learned"):
        result = gistmap.find_topics(survey, score="id", tone=True)
    assert result.texts == gistmap.find_topics(survey, tone=True).texts


def test_tone_needs_no_model(survey):
    with pytest.warns(GistmapWarning, match="rougher"):
        result = gistmap.find_topics([*survey.texts, "Very poor"], tone=True, encoder="none")
    assert result.texts["tone"][-1] == "negative"


def test_a_text_that_makes_up_much_of_a_topic_is_shown(model, texts):
    result = gistmap.find_topics([*texts, *["See the form.", "see the form"] * 20], model=model)
    (topic,) = (row for row in result.topics if row.repeated_text)
    assert topic.repeated_text == "See the form."
    assert topic.repeated_share == pytest.approx(40 / topic.size, abs=1e-5)


def test_a_changing_mix_of_groups_makes_no_trend_within_them(model, texts):
    first = model.labels_ == 0
    late = np.random.default_rng(0).random(len(texts)) < np.where(first, 0.95, 0.2)
    dates = [f"2025-{'09' if each else '03'}-{1 + at % 28:02}" for at, each in enumerate(late)]
    row = gistmap.find_topics(texts, model=model, time=dates, by=late).trends[0]
    assert (row.trend, row.overall_trend) == ("steady", "rising")
    parity = np.arange(len(texts)) % 2
    assert (
        gistmap.find_topics(texts, model=model, time=dates, by=parity).trends[0].trend == "rising"
    )

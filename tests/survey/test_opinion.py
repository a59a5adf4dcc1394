import numpy as np
import pytest

import gistmap
from gistmap import GistmapWarning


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

import pytest

from gistmap.text.nonanswers import is_non_answer, plain_form


@pytest.mark.parametrize(
    "text",
    ["Did not answer", "[No response given]", "(not answered)", "#N/A", "<Skipped>", "(空)"],
)
def test_a_survey_tools_fillers_are_non_answers(text):
    assert is_non_answer(text)


@pytest.mark.parametrize("text", ["They did not answer", "No reply for days", "Missing parcel"])
def test_a_complaint_in_the_same_words_is_a_text(text):
    assert not is_non_answer(text)


def test_a_phrase_can_be_made_an_answer():
    answers = {plain_form("Nothing.")}
    assert not is_non_answer("NOTHING!", answers)
    assert is_non_answer("n/a", answers)

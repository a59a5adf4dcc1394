"""What is kept of a message: boilerplate, non-answers, clauses and languages."""

import csv

import pytest

from gistmap import InputError
from gistmap.text.boilerplate import request_of, stock_sentences
from gistmap.text.clauses import clauses
from gistmap.text.languages import choose_language
from gistmap.text.nonanswers import is_non_answer
from gistmap.text.words import analyzer

REQUEST = "My card was declined at the dock."


@pytest.mark.parametrize(
    "message",
    [
        f"Hi team,\n\n{REQUEST}\n\nKind regards,\nAda Quill\nHead of Sales | Example Ltd",
        f"Dear Sir or Madam,\nI hope you are well. {REQUEST} Thanks, Ada",
        f"{REQUEST}\n\nOn Mon, 3 Nov 2025 at 10:00, Support wrote:\n> How was your ride?",
        f"{REQUEST}\nThis email is confidential and intended only for its recipient.",
        f"<p>{REQUEST}</p><br>Sent from my iPhone",
    ],
)
def test_the_request_is_found_under_boilerplate(message):
    assert request_of(message) == REQUEST


@pytest.mark.parametrize(
    "message",
    ["Hi my card broke, help", "Thanks!", "It broke.\nThanks!\nBut where do I get a new one?"],
)
def test_a_request_is_never_cut(message):
    assert request_of(message) == message


def test_a_footer_that_most_texts_share_is_learned(texts):
    footer = "Submitted through the Larkwheel contact form."
    assert stock_sentences([f"{text}\n{footer}" for text in texts]) == {footer}
    assert stock_sentences(texts) == set()


def test_non_answers():
    assert all(map(is_non_answer, ["N/A", "no comment.", "Don’t know", "-", "keine Ahnung"]))
    assert not any(map(is_non_answer, ["no signal", "I don't know my PIN", "42", "👍"]))


def test_clauses():
    found = clauses("The app crashes and support never replied", analyzer("en"))
    assert found == ["The app crashes", "support never replied"]


@pytest.mark.parametrize("code", ["de", "es", "zh"])
def test_the_language_is_detected(code, examples, texts):
    with (examples / "translations.csv").open(encoding="utf-8") as file:
        translated = [row[code] for row in csv.DictReader(file)]
    assert choose_language("auto", translated) == (code, True)
    assert choose_language("auto", texts[:90] + translated) == ("en", True)
    assert choose_language("auto", texts + translated[:3]) == ("en", False)


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="ISO 639"):
        choose_language("klingonese", [])

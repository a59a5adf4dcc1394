"""What is kept of a message: boilerplate, non-answers, clauses and languages."""

import csv

import pytest

from gistmap import InputError
from gistmap.text.cleaning import NON_ANSWER, Cleaner
from gistmap.text.languages import choose_language, foreign_stop_words
from gistmap.text.nonanswers import is_non_answer
from gistmap.text.splitting import clauses
from gistmap.text.words import analyzer

REQUEST = "My card was declined at the dock."


def without_boilerplate(text):
    return Cleaner(masker=None).clean([text]).texts[0]


@pytest.mark.parametrize(
    "message",
    [
        f"Hi team,\n\n{REQUEST}\n\nKind regards,\nAda Quill\nHead of Sales | Example Ltd",
        f"Dear Sir or Madam,\nI hope you are well. {REQUEST} Thanks, Ada",
        f"{REQUEST}\n\nOn Mon, 3 Nov 2025 at 10:00, Support wrote:\n> How was your ride?",
        f"{REQUEST}\nThis email is confidential and intended only for its recipient.",
        f"<p>{REQUEST}</p><br>Sent from my iPhone",
        f"<head><style>p {{color: red}}</style></head><p>{REQUEST}<o:p></o:p></p>",
        f"\x1b[31m{REQUEST}\x1b[0m",
        f"{REQUEST}<br>Kind&nbsp;regards,<br>Ada",
        f"{REQUEST}\n--\nAda Quill\nExample Ltd",
        f"{REQUEST}\n\n{'_' * 32}\nFrom: Support\nSent: Monday\n\nHow did you like your ride?",
        f"{REQUEST}\nFrom: help@x.example\nTo: Ada\n\nHow did you like your ride?",
        f"{REQUEST}\n\nOn 3 Nov 2025, Support <help@x.example>\nwrote:\n\n> Hello\n>\n> Well?",
        f"{REQUEST}\nIl giorno 3 nov 2025 alle 10:00 Support ha scritto:\n> Come va?",
        f"On 3 Nov 2025, Support wrote:\n> How was your ride?\n\n{REQUEST}",
        f"---------- Forwarded message ---------\nFrom: a@x.example\nDate: Monday\n\n{REQUEST}",
    ],
)
def test_the_request_is_found_under_boilerplate(message):
    assert without_boilerplate(message) == REQUEST


@pytest.mark.parametrize(
    "message",
    [
        "Hi my card broke, help",
        "Thanks!",
        "The nurses were kind to us. Thank you!",
        "LOVELY HELPLINE. THANKS. WIFI DANGEROUS",
        "The helpline was lovely.\nThank you.\nBrakes were broken\nFar too expensive",
        "The helpline was lovely. Thanks. Expensive",
        "A very good visit. Best GP",
        "It broke.\nThanks!\nBut where do I get a new one?",
        "Hi card was declined,\nplease help me out",
        "I hope you fix the brakes as well. They squeak all day",
        "I ordered a card.\nOn Monday your agent wrote: it is on its way, but nothing came",
        "I have a problem. This message says my account is confidential and locked",
        "My card fails. Disclaimer: I am new here. The app crashes too",
        "I need a ticket.\nFrom: London\nTo: Paris\nThe payment page crashes",
        "Steps to reproduce:\n__________\nOpen the app and it crashes",
        "I get this error:\n> Error 500: gateway timeout",
        "This is urgent.\nMy card failed on 3 May 2025 at 10:00 with:\n> Error 500",
        "The <div> tag breaks the <table> layout",
        "I have a question. Thanks!\n我的银行卡被拒绝了，无法支付。",
    ],
)
def test_a_request_is_never_cut(message):
    assert without_boilerplate(message) == message


@pytest.mark.parametrize(
    "middle",
    [
        "On 3 Nov 2025, Support wrote:\n> How was your ride?",
        "Begin forwarded message:\n\nFrom: Ada <a@x.example>\nDate: Monday\nSubject: Card\n",
    ],
)
def test_a_request_under_a_quotation_or_in_a_forwarded_message_counts(middle):
    found = without_boilerplate(f"Please see below.\n\n{middle}\n{REQUEST}")
    assert found.split() == f"Please see below. {REQUEST}".split()


def test_a_long_run_of_blank_lines_is_passed_quickly():
    assert without_boilerplate(REQUEST + "\n" * 300_000 + "Help").split() == [
        *REQUEST.split(),
        "Help",
    ]


def test_non_answers():
    assert all(map(is_non_answer, ["N/A", "no comment.", "Don’t know", "-", "keine Ahnung"]))
    assert all(map(is_non_answer, ["-99", "-9.0", "don´t know", "Ｎ／Ａ", "-" * 70]))
    assert not any(map(is_non_answer, ["no signal", "I don't know my PIN", "42", "99", "-5", "👍"]))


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


@pytest.mark.parametrize("who", ["<@U01AB>", "Ada Quill", "ada.quill", "Émile De Wit"])
def test_a_chats_own_notices_are_set_aside(who):
    rows = [f"{who} has joined the channel", "Nobody has joined the channel", "I left the group"]
    assert Cleaner().clean(rows).of_row.tolist() == [NON_ANSWER, 1, 0]


def test_what_follows_a_signature_stays():
    text = f"{REQUEST}\nRegards\nBill Smith\nSales\nPS: it is blue"
    assert without_boilerplate(text) == f"{REQUEST}\nPS: it is blue"


def test_a_mention_goes_with_its_surname_and_no_other_word():
    rows = ["@Ada Quill sync is stuck", "Ask @Ada Quill, please", "@Delta Flight was late"]
    cleaner, clean = Cleaner().fit([*rows, "@Delta Please help", "@Delta Please call"])
    assert [clean.texts[at] for at in clean.of_row[:3]] == ["sync is stuck", "Ask please", rows[2]]
    assert "quill" not in str(cleaner.pack()).lower()
    assert Cleaner.unpack(cleaner.pack()) == cleaner


def test_a_stop_word_is_one_in_its_texts_own_language():
    texts = [
        "Der Export war leider kaputt, und die Tabelle ist weg",
        "La tabla de los clientes no aparece en el teléfono",
        "The battery will die before the end of the day",
        "My phones always die when it is cold",
    ]
    found = foreign_stop_words(texts, "en")
    assert {"der", "war", "los", "la"} <= found
    assert not {"die", "export", "tabla"} & found

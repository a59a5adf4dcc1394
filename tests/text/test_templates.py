"""What a form or a mail system adds to many texts goes, and what many people say stays."""

import json
import random
from itertools import permutations

import pytest

from gistmap.text.cleaning import EMPTY, NON_ANSWER, Cleaner

BUG = """### Checks\n\n- [x] I have searched the open issues.\n- [{box}] I use the newest version

### What happened?\n\n{text}\n\n### Logs\n\n_No response_\n\n### Platform\n\n{system}

### Version\n\n{number}.2"""
IDEA = "**Your idea**\n<!-- Be brief -->\n{text}\n\n**Alternatives**\n\n**Anything else?**\n"
CONTACT = "Name: {name}\nEmail: u{number}@x.example\nDevice: {system}\nMessage: {text}"
PLAIN = "{text}"
TEMPLATES = {
    "an issue form": [BUG],
    "several forms": [BUG, IDEA, CONTACT, PLAIN],
    "a form on a minority": [BUG, *[PLAIN] * 19],
    "a form on one line": [CONTACT.replace("\n", " ")],
    "a form with bars": ["Priority: {level} | Details: {text} | Customer: {name}"],
    "a form without its line breaks": [BUG.replace("\n", " ")],
    "a wiki form": ["h3. Summary\n{text}\nh3. Environment\n||OS|{system}|\n||Build|{number}|"],
    "an HTML form": ["<table><tr><td>From</td><td>{name}</td></tr></table><h3>Body</h3>{text}"],
    "a letter in a form": [
        "Name: {name}\nMessage: Hello team,\n{text}\nRegards,\nAda\nRef {number}"
    ],
    "short labels": ["Q: {text}\nOS: {system}"],
    "one tag": ["[LARK] {text}"],
    "several tags": ["[BUG] {text}", "[Feature request]: {text}", "[HD-{number}] {text}", PLAIN],
    "a subject line": ["Re: Fwd: {text} (#{number})", "URGENT - {text}", "Question: {text}"],
    "a mention": ["@larkwheel_help {text}", "@{system} @ops {text}", PLAIN],
    "a short footer": ["{text}\nVia web form"],
    "a footer on the same line": ["{text} Sent using the Larkwheel help widget."],
    "a footer after a dash": ["{text} -- posted via kiosk", PLAIN, PLAIN],
    "a footer with a number": ["{text} Ticket #{number} was opened by {name}. Do not reply."],
    "a footer with no stop or capital": ["{text} sent via the larkwheel app"],
    "a consent on a minority": ["{text}\nI agree to the privacy policy.", PLAIN, PLAIN],
    "underlined headings": ["Problem\n-------\n{text}\n\nSystem\n======\n{system} {number}"],
    "keys and values": ["os={system} user={number} msg={text}"],
    "a number alone": ["{text}\nTicket {number}", PLAIN],
    "a header on a minority": ["CAUTION: External sender. Do not click links.\n{text}"]
    + [PLAIN] * 9,
    "a German form": ["Kundennummer: {number}\nIhr Anliegen: {text}\nGesendet über das Formular"],
    "a Japanese form": ["【お問い合わせ】{text}\n受付番号：{number}\nこのメールは自動送信です。"],
}


def filled(forms, texts):
    pick = random.Random(0)
    return [
        forms[at % len(forms)].format(
            text=text,
            number=pick.randrange(10_000, 99_999),
            box=pick.choice("x "),
            system=pick.choice(["iOS", "Android", "Web"]),
            level=pick.choice(["low", "normal", "very high"]),
            name=f"{pick.choice(['Ada', 'Bo', 'Cy', 'Will'])} {pick.choice('BDFGKL')}ennet",
        )
        for at, text in enumerate(texts)
    ]


def cleaned(rows):
    _, clean = Cleaner().fit(rows)
    return [" ".join(clean.texts[at].split()) if at >= 0 else at for at in clean.of_row]


@pytest.fixture(scope="module")
def requests(texts):
    rows = texts[:300]
    return [row for row, text in zip(rows, cleaned(rows), strict=True) if row == text]


@pytest.mark.parametrize("kind", TEMPLATES)
def test_a_template_goes(requests, kind):
    found = cleaned(filled(TEMPLATES[kind], requests))
    wrong = [text for text, request in zip(found, requests, strict=True) if text != request]
    assert len(wrong) <= 0.02 * len(requests), wrong[:4]


@pytest.mark.parametrize("form", [PLAIN, BUG, "{text}\nVia web form"])
@pytest.mark.parametrize(
    "popular",
    [
        "Staff were friendly.",
        "Great service.",
        "Please cancel the subscription as soon as possible.",
        "Keep the Mill Street dock open. The whole estate depends on it.",
    ],
)
def test_what_many_people_say_stays(requests, form, popular):
    rows = [popular] * 20 + [f"{popular} {text}" for text in requests[:60]] + requests[60:]
    assert all(text.startswith(popular) for text in cleaned(filled([form], rows))[:80])


def test_a_label_or_a_choice_that_names_the_subject_stays(messages):
    theme = "helmets"
    rows = [f"{'Headgear: ' * (row['theme'] == theme)}{row['text']}" for row in messages]
    assert sum(str(text).startswith("Headgear") for text in cleaned(rows)) > 10


@pytest.mark.parametrize(
    "alert",
    [
        "ALERT: dock {number} is offline. A technician has been called.",
        "[CRITICAL] Payment failed for {name} on {system}",
        "Alert: battery low\nBike: {number}\nSeverity: {level}\nRider: {name}",
        "New starter request\nName: {name}\nLogin: {text}\nPhone: {system}",
        "Disk usage on host {text} is above {number}",
    ],
)
def test_a_flood_of_alerts_is_content(requests, alert):
    alerts = filled([alert], map("".join, permutations("bcdfgh")))
    assert cleaned(alerts + requests) == [" ".join(each.split()) for each in alerts] + requests


def test_a_blank_form_is_empty_and_a_short_answer_stays(requests):
    form = "What went well?\n{text}\nWhat could be better?\n"
    found = cleaned(filled([form], ["", "n/a", "Price", *requests]))
    assert found[:3] == [EMPTY, NON_ANSWER, "Price"]


def test_a_sentence_in_a_field_for_details_stays(requests):
    odd = CONTACT.replace("{system}", "the old kiosk that ate my card")
    assert "ate my card" in cleaned(filled([odd, *[CONTACT] * 999], requests))[0]


def test_a_saved_cleaner_treats_each_text_alone_whatever_the_order(requests):
    rows = filled(TEMPLATES["several forms"], requests)
    cleaner, clean = Cleaner().fit(rows)
    assert Cleaner().fit(rows[::-1])[0] == cleaner
    loaded = Cleaner.unpack(json.loads(json.dumps(cleaner.pack())))
    assert [loaded.clean([row]).texts[0] for row in rows] == [clean.texts[n] for n in clean.of_row]


@pytest.mark.parametrize("gap", [" ", "\n"])
@pytest.mark.parametrize("every", [2, 12])
def test_a_verdict_that_ends_each_text_stays(requests, gap, every):
    forms = [f"{{text}}{gap}Would {'' if at else 'not '}recommend." for at in range(every)]
    assert all(text.endswith("recommend.") for text in cleaned(filled(forms, requests)))


def test_a_popular_sentence_that_is_never_said_alone_stays(requests):
    rows = [f"The car park was completely full. {text}" for text in requests[:40]] + requests[40:]
    assert all(text.startswith("The car park") for text in cleaned(rows)[:40])

import csv
import random
import uuid

import pytest

from gistmap import InputError
from gistmap.text.languages import choose_language, detect_language, language_name

ENGLISH = ("en", False)


def two_words(texts):
    chooser = random.Random(0)
    words = [text.split() for text in texts if len(text.split()) > 2]
    return [" ".join(each[chooser.randrange(len(each) - 1) :][:2]) for each in words]


def test_short_english_isnt_taken_for_another_language(texts):
    short = two_words(texts)
    assert {detect_language([text]) for text in short} == {ENGLISH}
    assert {detect_language(short[start:][:10]) for start in range(0, 400, 10)} == {ENGLISH}


@pytest.mark.parametrize("code", ["de", "es", "zh"])
def test_short_texts_tell_their_language_together(examples, code):
    with (examples / "translations.csv").open(encoding="utf-8") as file:
        whole = [row[code] for row in csv.DictReader(file)]
    short = [text[:4] for text in whole] if code == "zh" else two_words(whole)
    assert detect_language(short) == (code, True)
    assert detect_language([text.upper() for text in whole]) == (code, True)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("fr", "Je n'arrive pas à déverrouiller le vélo ce matin."),
        ("ru", "Не могу разблокировать велосипед"),
        ("ar", "لا أستطيع فتح قفل الدراجة"),
        ("th", "ปลดล็อกจักรยานไม่ได้"),
        ("ko", "자전거 잠금 해제가 안 돼요"),
        ("ja", "自転車の鍵が開きません"),
        ("zh", "退款"),
    ],
)
def test_one_text_can_be_enough(code, text):
    assert detect_language([text]) == (code, True)


@pytest.mark.parametrize(
    "given",
    [
        [],
        ["", " ", "?", "😀👍", "\x00\ud800"],
        [str(uuid.UUID(int=random.Random(seed).getrandbits(128))) for seed in range(50)],
        [f"@ada_{n} https://example.de/fahrrad/das-ist-nicht-gut ERR_{n}" for n in range(50)],
        ["a" * 100_000],
    ],
)
def test_what_is_no_language_counts_as_english(given):
    assert detect_language(given) == ENGLISH


@pytest.mark.parametrize(
    ("given", "code"),
    [("DE", "de"), ("pt_BR", "pt"), ("zh-Hant", "zh"), ("nb", "no"), ("iw", "he"), ("ger", "de")],
)
def test_a_code_is_read_as_people_write_it(given, code):
    assert choose_language(given, []) == (code, True)


@pytest.mark.parametrize("given", ["", "xx", "German!", 7])
def test_another_setting_is_refused(given):
    with pytest.raises(InputError, match="ISO 639"):
        choose_language(given, [])


def test_names_are_plain():
    assert list(map(language_name, ["el", "ms", "ceb"])) == ["Greek", "Malay", "Cebuano"]

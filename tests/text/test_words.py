from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistmap.text.splitting import sentences
from gistmap.text.words import analyzer, term_sequences, tokens, words

ANY_TEXT = st.text() | st.text("aZé1 .,'#+@&;:/\n中文がっカภาษาकिİ😀")


@given(ANY_TEXT)
def test_offsets_point_at_the_words(text):
    found = tokens(text)
    assert [text[token.start : token.end] for token in found] == words(text)
    assert all(a.end <= b.start for a, b in pairwise(found))


@given(st.text(st.characters(categories=["L"]) | st.just(" ")))
def test_no_letter_is_dropped(text):
    assert "".join(words(text)) == text.replace(" ", "")


@given(ANY_TEXT, st.sampled_from(["en", "de", "fr", "tr", "zh", "hi", "sw"]))
def test_terms_are_never_blank(text, language):
    assert all(analyzer(language).terms(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Crème brûlée, s'il", ["Crème", "brûlée", "s'il"]),
        ("البطاقة لا تعمل", ["البطاقة", "لا", "تعمل"]),
        ("किताब नहीं मिली", ["किताब", "नहीं", "मिली"]),
        ("我无法登录账户", ["我", "无法", "登录", "账户"]),
        ("ภาษาไทยง่าย", ["ภาษา", "ไทย", "ง่าย"]),
        ("ශ්\u200dරී ලංකා", ["ශ්\u200dරී", "ලංකා"]),
        ("登录https://x.example/a失败me@x.example", ["登录", "失败"]),
        ("See HTTP://X.EXAMPLE", ["See"]),
        ("See WWW.X.EXAMPLE", ["See"]),
        ("C++ and C# give E1042", ["C++", "and", "C#", "give", "E1042"]),
        (".NET fails.NETWORK is up", [".NET", "fails", "NETWORK", "is", "up"]),
        ("#outage at https://x.example/a?b=1 &amp; me@x.example", ["outage", "at"]),
    ],
)
def test_words_stay_whole(text, expected):
    assert words(text) == expected


def test_turkish_has_two_letters_i():
    assert [analyzer("tr").fold(word) for word in ("İptal", "ISI")] == ["iptal", "ısı"]


def test_each_language_has_its_stemmer_and_stop_words():
    assert analyzer("en").terms("The payments were declined") == ["payment", "declin"]
    assert analyzer("de").terms("die Zahlungen") == analyzer("de").terms("Zahlung")


def test_sentences_end_at_line_breaks_but_not_at_abbreviations():
    text = "Dr. Lee paid 3.50 today. Why?\nno reply"
    found = [text[start:end] for start, end in sentences(text)]
    assert found == ["Dr. Lee paid 3.50 today.", "Why?", "no reply"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("領収書の再発行をしてください", "領収書 再発行"),
        ("宛名が間違っていました", "宛名 間違って"),
        ("サブスクをやめたいのですが", "サブスク やめたい"),
        ("電波が弱くてとても困ります", "電波 弱く 困り"),
        ("部屋はきれいで、朝食もおいしかったです", "部屋 きれい 朝食 おいしかった"),
    ],
)
def test_japanese_terms_are_whole_content_words(text, expected):
    assert analyzer("ja").terms(text) == expected.split()


def test_a_vocabulary_of_format_1_still_finds_its_japanese_terms():
    saved = ["宅配", "便", "とても", "遅", "く", "困", "り"]
    known = {term: number for number, term in enumerate(saved)}
    found = term_sequences(["宅配便がとても遅くて困ります"], analyzer("ja"), known)
    assert [saved[each] for each in found.ids] == saved


def test_dot_net_keeps_the_term_that_saved_models_know():
    assert analyzer("en").terms(".NET") == ["net"]

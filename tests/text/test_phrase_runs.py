import pytest

from gistmap.text.words import analyzer, phrases


def written(text, language="en", **options):
    return {phrase for _, phrase in phrases(text, analyzer(language), **options)}


def test_a_phrase_runs_over_a_short_stop_word_but_not_over_punctuation():
    found = written("Source of funds. Bank transfer, card")
    assert {"Source of funds", "Bank transfer", "card"} <= found
    assert not any("." in each or "," in each for each in found)
    assert "Source of funds" not in written("Source of funds", linked=False)


def test_two_wordings_share_their_terms():
    found = [list(phrases(text, analyzer("en")))[1] for text in ("lost cards", "Lost my card")]
    assert found == [(("lost", "card"), "lost cards"), (("lost", "card"), "Lost my card")]


@pytest.mark.parametrize(
    ("language", "text", "wanted"),
    [
        ("de", "Ich habe die Karte nicht erhalten", "Karte nicht erhalten"),
        ("zh", "忘记密码了", "忘记密码"),
    ],
)
def test_other_languages_have_phrases_too(language, text, wanted):
    assert wanted in written(text, language)


def test_a_masked_detail_is_in_no_phrase():
    assert written("Send invoice [email] today") == {"Send", "invoice", "Send invoice", "today"}

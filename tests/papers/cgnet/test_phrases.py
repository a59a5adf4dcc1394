import sys

import pytest

from gistmap import GistmapWarning, InputError
from gistmap.papers.cgnet import space
from gistmap.papers.cgnet.space import PhraseFinder, phrase_sequences, within_limits

WORDS = PhraseFinder("words", (1, 1), "en")


def test_words_are_folded_but_not_stemmed_and_stop_words_go():
    assert WORDS.find("The Bikes were\nlocked (see https://a.example/b), CAFÉ!") == [
        *("bikes", "locked", "see", "café")
    ]


def test_words_of_a_script_without_spaces_are_found():
    assert {"密码", "忘记"} <= set(PhraseFinder("words", (1, 1), "zh").find("我忘记了密码"))


def test_ngrams_stop_at_punctuation_and_hold_stop_words_only_inside():
    found = PhraseFinder("ngrams", (2, 3), "en").find("Part-of-speech tags, the new model\nworks")
    assert found == ["part of speech", "speech tags", "new model"]


def test_noun_phrases_leave_out_verbs_and_determiners(need):
    need("textblob")
    text = "The hidden layer of a large neural network learns word vectors quickly."
    found = PhraseFinder("noun_phrases", (1, 1), "en").find(text)
    assert found[1:] == ["large neural network", "word vectors"]
    assert found[0].endswith("layer")


def test_noun_phrases_name_their_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "textblob.en", None)
    with pytest.raises(InputError, match="'nouns' extra"):
        space._tagger.__wrapped__()


@pytest.fixture
def corpus():
    return phrase_sequences(["bike lock lock", "bike dock", "bike dock", "bike van"], WORDS)


def test_the_limits_drop_rare_phrases_and_widespread_ones(corpus):
    kept = within_limits(corpus, 2, 0.5, wanted=100)
    assert kept.vocabulary == ["lock", "dock"]
    assert kept.counts().toarray().tolist() == [[2, 0], [0, 1], [0, 1], [0, 0]]


def test_a_small_corpus_lowers_the_count_as_little_as_it_can_and_says_so(corpus):
    with pytest.warns(GistmapWarning, match="2 times or more"):
        assert within_limits(corpus, None, 0.5, wanted=2).vocabulary == ["lock", "dock"]


def test_limits_that_keep_nothing_are_an_error(corpus):
    with pytest.raises(InputError, match=r"10 times or more.*lower min_count"):
        within_limits(corpus, 10, 0.5, wanted=2)

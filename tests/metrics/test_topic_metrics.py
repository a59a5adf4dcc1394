import numpy as np
import pytest

from gistmap import GistmapWarning, InputError, metrics

WORDS = [f"w{number}" for number in range(200)]
TOPICS = [WORDS[:6], WORDS[4:10], WORDS[100:106]]


@pytest.mark.parametrize(("ours", "theirs"), [(metrics.c_v, "c_v"), (metrics.npmi, "c_npmi")])
def test_coherence_agrees_with_gensim(ours, theirs, need, monkeypatch):
    need("gensim")
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    monkeypatch.setattr("gistmap.metrics._WINDOWS_AT_ONCE", 100)
    random = np.random.default_rng(0)
    # No word repeats within a text, since gensim loses a word that a window holds twice.
    texts = [random.permutation(WORDS)[:length].tolist() for length in [0, 1, 3, 10, 11, 140] * 9]
    peer = CoherenceModel(
        topics=TOPICS, texts=texts, dictionary=Dictionary(texts), coherence=theirs, processes=1
    )
    assert ours(TOPICS, iter(texts)) == pytest.approx(peer.get_coherence(), abs=1e-6)


def test_a_word_that_a_window_holds_twice_counts_once():
    # The windows are aab, aba, bac, acc and ccc: P(a) = .8, P(b) = .6 and P(a, b) = .6.
    expected = np.log(0.6 / 0.48) / -np.log(0.6)
    assert metrics.npmi([["a", "b"]], [list("aabaccc")], window=3) == pytest.approx(expected)


@pytest.mark.parametrize("others", [[], [["c"]]])
def test_words_that_always_go_together_score_one(others):
    assert metrics.npmi([["a", "b"]], [["a", "b"], *others]) == pytest.approx(1)
    assert metrics.c_v([["a", "b"]], [["a", "b"], *others]) == pytest.approx(1)


def test_an_unseen_word_counts_zero_with_a_warning():
    with pytest.warns(GistmapWarning, match="'z'"):
        assert metrics.npmi([["a", "b", "z"]], [["a", "b"], ["c"]]) == pytest.approx(1 / 3)
        assert metrics.c_v([["a", "b", "z"]], [["a", "b"], ["c"]]) == pytest.approx(2 / 3)


def test_uniqueness():
    assert metrics.topic_uniqueness(TOPICS) == 16 / 18


@pytest.mark.parametrize(
    ("topics", "reference", "message"),
    [
        (["a b"], [["a"]], "Split each"),
        ([["a", "b"]], ["a b"], "Split each"),
        ([["a"]], [["a"]], "2 or more words"),
        ([], [["a"]], "at least one topic"),
        ([["a", "b"]], [], "no texts"),
    ],
)
def test_bad_input(topics, reference, message):
    with pytest.raises(InputError, match=message):
        metrics.c_v(topics, reference)


def test_embedding_coherence_is_the_mean_cosine_of_pairs():
    vectors = {"a": [2, 0], "b": [1, 0], "c": [0, 3]}
    assert metrics.embedding_coherence([["a", "b", "c"], ["a", "b"]], vectors) == pytest.approx(
        (1 / 3 + 1) / 2
    )
    with pytest.raises(InputError, match="lacks 'z'"):
        metrics.embedding_coherence([["a", "z"]], vectors)

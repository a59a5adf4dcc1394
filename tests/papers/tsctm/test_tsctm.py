from itertools import permutations

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import gistmap
from gistmap import TSCTM, GistmapWarning, InputError, metrics

ODD_ROWS = ["apple", "quokka wombat", "", None, "n/a"]


def fast(n_topics=4, **settings):
    return TSCTM(n_topics, **{"schedule": "fast", "language": "en", **settings})


@pytest.fixture(scope="module")
def model(corpus):
    return fast().fit([*corpus[0], *ODD_ROWS])


def test_the_fast_schedule_finds_the_themes(model, corpus, themes):
    assert metrics.accuracy(corpus[1], model.labels_[:120]) == 1
    assert sorted(sorted(words[:6]) for words in model.topics_["words"]) == sorted(
        map(sorted, themes.values())
    )


def test_the_papers_schedule_comes_close_in_the_few_steps_that_few_texts_give_it(themes):
    texts = [" ".join(words) for theme in themes.values() for words in permutations(theme, 3)]
    found = fast(schedule="paper").fit(texts).labels_
    assert metrics.accuracy(np.repeat(list(themes), 120), found) > 0.6


def test_rejected_texts_keep_their_rows(model):
    assert list(model.texts_["status"])[-5:] == ["empty"] * 4 + ["non-answer"]
    assert model.labels_[-5:].tolist() == [-1] * 5
    assert sum(model.topics_["size"]) == 120
    assert not model.transform(ODD_ROWS).any()


def test_the_matrices_follow_the_topics(corpus):
    texts = corpus[0] + corpus[0][2:40:4] + corpus[0][1:20:4]
    model = fast()
    theta = model.fit_transform(iter(texts))
    np.testing.assert_allclose(theta.sum(axis=1), 1, rtol=1e-5)
    assert (theta.argmax(axis=1) == model.labels_).all()
    assert list(model.topics_["size"]) == [40, 35, 30, 30]
    assert model.topic_word_.shape == (4, 24)
    best = [model.vocabulary_[each] for each in model.topic_word_.argmax(axis=1)]
    assert best == [words[0] for words in model.topics_["words"]]
    assert [model.predict(f"{word} {word}")[0] for word in best] == [0, 1, 2, 3]


def test_a_text_scores_the_same_alone_and_after_loading(model, corpus, tmp_path):
    texts = [*corpus[0][:8], "Pears and APPLES", *ODD_ROWS]
    model.save(tmp_path / "model")
    loaded = gistmap.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.topic_word_, model.topic_word_)
    alone = np.vstack([loaded.transform([text]) for text in texts])
    np.testing.assert_array_equal(alone, model.transform(texts))
    assert loaded.predict("Pears and APPLES") == model.labels_[0]


def test_only_the_seed_changes_a_fit(model, corpus):
    texts = [*corpus[0], *ODD_ROWS]
    again = clone(model).set_params(n_jobs=2).fit(texts[::-1] + texts[:1] * 300)
    assert sorted(map(tuple, again.topic_word_)) == sorted(map(tuple, model.topic_word_))
    other = clone(model).set_params(random_state=1).fit(texts)
    assert not np.array_equal(other.topic_word_, model.topic_word_)


def test_edits(model, themes):
    fruit, music, sport, _ = model.labels_[:4].tolist()
    edited = gistmap.edit(model, merge=[[fruit, music]], move={"rain snow": sport})
    assert edited.predict(["piano drum", "rain snow"]).tolist() == [fruit, sport]
    assert edited.topic_word_.shape == (3, 24)
    words = dict(zip(edited.topics_["topic"], edited.topics_["words"], strict=True))
    assert set(words[fruit][:12]) == {*themes["fruit"], *themes["music"]}


@pytest.mark.parametrize("partners", ["views", "two columns", "table", "metadata", "hashtags"])
def test_partners_join_themes_that_share_no_word(partners, corpus):
    texts, labels = corpus
    agreement = 0
    for shift, groups in [(2, [0, 1, 0, 1]), (1, [0, 0, 1, 1])]:
        views = [texts[row ^ shift] for row in range(len(texts))]
        wanted = groups * 30
        given = {
            "views": {"views": views},
            "two columns": {"views": [views, np.array(views)]},
            "table": {"views": pl.DataFrame({"a": views})},
            "metadata": {"metadata": wanted},
            "hashtags": {"metadata": pl.Series([[f"#{each}", "#all"] for each in wanted])},
        }[partners]
        agreement += metrics.accuracy(wanted, fast(2).fit(texts, labels, **given).labels_)
    # The two groupings cross, so a model that ignored the partners would reach 1.5 at most.
    assert agreement >= 1.75


def test_each_variant_changes_the_fit(corpus):
    texts = corpus[0]
    ablations = [None, "traditional", "no-negatives", "no-positives", "no-contrast"]
    fits = [
        fast(**settings).fit(texts, views=texts[4:] + texts[:4]).topic_word_.tobytes()
        for settings in [*({"ablation": each} for each in ablations), {"paper_loss": True}]
    ]
    assert len(set(fits)) == 6


def test_augmenting_is_fitting_on_the_augmenters_views(corpus, wordnet):
    from gistmap.papers.tsctm import wordnet_views

    texts = corpus[0]
    own = fast().fit(texts, views=wordnet_views(texts))
    np.testing.assert_array_equal(fast(augment="wordnet").fit(texts).topic_word_, own.topic_word_)


def test_useless_partners_are_announced(corpus):
    texts = corpus[0]
    with pytest.warns(GistmapWarning, match="metadata is unused"):
        fast().fit(texts, metadata=["everyone"] * len(texts))
    with pytest.warns(GistmapWarning, match="views hold no known word"):
        blank = fast().fit(texts, views=[None] * len(texts))
    np.testing.assert_array_equal(blank.topic_word_, fast().fit(texts, views=texts).topic_word_)


@pytest.mark.parametrize(
    ("texts", "topics"),
    [
        (["late parcel"], 1),
        (["late parcel", "parcel late!", "wrong bill"], 2),
        (["price", "speed", "speed"], 2),
        (["of the", "to be"], 2),
        (["👍", "🎉🎉"], 2),
        (["包裹还没到", "账单有错误"], 2),
    ],
)
def test_tiny_inputs_give_a_result_with_a_notice(texts, topics):
    with pytest.warns(GistmapWarning) as caught:
        model = fast(5, language="auto").fit(texts)
    notices = " ".join(str(each.message) for each in caught)
    assert "this fit keeps" in notices and "not 5" in notices
    assert sorted(set(model.labels_)) == list(range(topics))
    assert all(model.topics_["name"]) and np.isfinite(model.topic_word_).all()


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({"n_topics": "auto"}, {}, "n_topics must be a whole number"),
        ({"schedule": "slow"}, {}, "'paper', 'fast'"),
        ({"augment": True}, {}, "'wordnet'"),
        ({"ablation": "none"}, {}, "'traditional'"),
        ({"paper_loss": "yes"}, {}, "paper_loss"),
        ({"augment": "both", "language": "de"}, {}, "only English"),
        ({}, {"views": ["a b"]}, "1 entries for 120"),
        ({}, {"views": [["a", "b"]] * 120}, "2 entries for 120"),
        ({}, {"metadata": [1, 2]}, "2 values for 120"),
        ({}, {"metadata": "author"}, "must be a column"),
        ({}, {"metadata": pl.DataFrame({"a": [1]})}, "whole table"),
    ],
)
def test_bad_settings(settings, given, message, corpus):
    with pytest.raises(InputError, match=message):
        fast(**settings).fit(corpus[0], **given)


def test_other_misuse(model):
    with pytest.raises(InputError, match="No text holds a word"):
        fast(keep_non_answers=True).fit(["-", "?!"])
    with pytest.raises(InputError, match="not vectors"):
        model.predict(["apple pear"], vectors=np.ones((1, 4)))
    with pytest.raises(NotFittedError):
        _ = TSCTM().topic_word_

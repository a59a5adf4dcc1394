import numpy as np
import pandas as pd
import polars as pl
import pytest

import gistmap
from gistmap import GistmapWarning, InputError, TopicModel, metrics


def test_finds_the_themes(model, texts, themes):
    assert 14 <= len(model.topics_) <= 26
    assert metrics.nmi(themes, model.labels_) > 0.75
    assert metrics.accuracy(themes, TopicModel(18).fit(texts).labels_) > 0.72


def test_needs_no_encoder(texts, themes, tmp_path):
    model = TopicModel(18, encoder="none").fit(texts)
    model.save(tmp_path / "model")
    assert metrics.nmi(themes, model.labels_) > 0.45
    assert np.array_equal(gistmap.load(tmp_path / "model").predict(texts), model.labels_)
    assert min(TopicModel(encoder="none").fit(texts).topics_["size"]) > 0
    assert model.label("qwzx vvkj")[0].status == "unsure"


def test_topics_are_described(model, texts):
    topics = model.topics_
    assert len(set(topics["name"])) == len(topics)
    assert topics["size"] == np.bincount(model.labels_).tolist() == sorted(topics["size"])[::-1]
    helmets = topics[int(model.predict("Must I wear a helmet?")[0])]
    assert "helmet" in helmets.name
    assert len(helmets.words) == 15
    assert all(word.lower() in " ".join(texts).lower() for word in helmets.words)
    assert set(model.predict(helmets.examples)) == {helmets.topic}
    assert 1 < len(set(topics["theme"])) < len(topics)


def test_one_rule_labels_fitted_single_and_reloaded_texts(model, texts, tmp_path):
    model.save(tmp_path / "model")
    loaded = gistmap.load(tmp_path / "model", n_jobs=1)
    assert loaded.topics_ == model.topics_
    assert loaded.label(texts) == model.texts_
    assert [model.label(text)[0] for text in texts[:20]] == list(model.texts_[:20])
    assert np.array_equal(model.transform(texts).argmax(axis=1), model.labels_)


def test_threads_and_row_order_change_nothing(model, texts):
    other = TopicModel(n_jobs=1).fit(texts[::-1])
    assert other.topics_ == model.topics_
    assert list(other.texts_)[::-1] == list(model.texts_)


def test_surer_texts_are_more_often_right(model, themes):
    majority = {
        topic: pl.Series(themes[model.labels_ == topic]).mode().min()
        for topic in set(model.labels_)
    }
    right = np.array([majority[topic] for topic in model.labels_]) == themes
    less, more = np.array_split(right[np.argsort(model.texts_["confidence"])], 2)
    assert more.mean() > less.mean() + 0.1
    assert model.label("Photosynthesis turns light into sugar")[0].status == "unsure"


def test_a_text_can_have_two_topics(model):
    parts = ["My promo code is invalid", "do you have child seats?"]
    [row] = model.label(" and ".join(parts))
    assert {row.topic, *row.other_topics} == set(model.predict(parts))
    assert np.mean([bool(each) for each in model.texts_["other_topics"]]) < 0.1


def test_copies_and_non_answers_leave_the_topics_alone(model, texts):
    extra = [texts[0]] * 500 + ["n/a", "No comment.", "-", "", None, float("nan")]
    other = TopicModel().fit(texts + extra)
    assert metrics.accuracy(model.labels_, other.labels_[: len(texts)]) == 1
    assert sum(other.topics_["size"]) == len(texts) + 500
    assert other.texts_["status"][-6:] == ["non-answer"] * 3 + ["empty"] * 3
    assert other.labels_[-6:].tolist() == [-1] * 6
    kept = TopicModel(encoder="none", keep_non_answers=True).fit([*texts, "no comment", 42])
    assert kept.labels_[-2:].min() >= 0


def test_boilerplate_changes_no_topic(model, texts):
    footer = "\n\nBest regards,\nAda\n\nThis email is confidential and may be privileged."
    other = TopicModel().fit([f"Dear team,\n{text}{footer}" for text in texts])
    assert metrics.nmi(model.labels_, other.labels_) > 0.85
    assert not {"regards", "confidential"} & {w for topic in other.topics_ for w in topic.words}


@pytest.mark.parametrize("encoder", ["english", "none"])
@pytest.mark.parametrize(
    "few",
    [
        ["my card broke"],
        ["my card broke", "where is my refund"],
        ["my card broke", "card is broken", "refund please", "where is my refund", "hello"],
        ["the", "of and", "it is"],
        ["😀", "😡😡", "🚲"],
    ],
)
@pytest.mark.parametrize("count", ["auto", 10])
def test_very_few_texts_give_a_result_and_a_notice(few, encoder, count):
    with pytest.warns(GistmapWarning):
        model = TopicModel(count, encoder=encoder).fit(few)
    assert model.labels_.min() >= 0
    assert all(name.strip() for name in model.topics_["name"])


def test_a_series_is_read_by_position_and_keeps_its_index(model, texts):
    series = pd.Series(texts[:3], index=[9, 2, 5])
    frame = model.label(series).to_pandas()
    assert frame["topic"].to_dict() == dict(zip([9, 2, 5], model.labels_, strict=False))
    assert model.predict(pl.Series(texts[:3])).tolist() == model.labels_[:3].tolist()


def test_own_vectors_replace_the_encoder(themes, texts, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.05, (len(texts), 18))
    vectors = (themes[:, None] == np.unique(themes)) + noise
    model = TopicModel().fit(texts, vectors=vectors)
    assert metrics.accuracy(themes, model.labels_) == 1
    model.save(tmp_path / "model")
    loaded = gistmap.load(tmp_path / "model")
    assert np.array_equal(loaded.predict(texts, vectors=vectors), model.labels_)
    with pytest.raises(InputError, match="own encoder or vectors"):
        loaded.predict(texts)


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({}, [], "no texts"),
        ({}, ["", "n/a"], "no texts"),
        ({}, pd.DataFrame({"body": ["a"]}), r"table\['body'\]"),
        ({}, [["a", "b"]], "one string"),
        ({}, __file__, r"read_texts\(path\)"),
        ({"n_topics": 0}, ["a text"], "n_topics must be"),
        ({"n_topics": "many"}, ["a text"], "'auto'"),
        ({"device": "tpu"}, ["a text"], "device must be"),
    ],
)
def test_bad_input_is_refused(settings, given, message):
    with pytest.raises(InputError, match=message):
        TopicModel(**settings).fit(given)


def test_results_show_as_text_in_a_notebook(model):
    edited = gistmap.edit(model, rename={0: "<script>alert(1)</script>"})
    assert "&lt;script&gt;" in edited._repr_html_()
    assert "<script>" not in edited._repr_html_()

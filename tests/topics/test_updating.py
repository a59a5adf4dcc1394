import numpy as np
import pytest

import gistmap
from gistmap import GistmapWarning, InputError, TopicModel, metrics, update


def test_a_new_theme_gets_a_new_id_and_old_topics_stay(texts, themes, tmp_path):
    texts, is_new = np.array(texts), themes == "helmets"
    early = (np.arange(len(texts)) % 3 > 0) & ~is_new
    old = TopicModel().fit(texts[early])
    old.save(tmp_path / "model")
    new = update(gistmap.load(tmp_path / "model"), texts[~early])
    count = len(old.topics_)
    assert new.topics_["name"][:count] == old.topics_["name"]
    assert np.mean(new.predict(texts[early]) == old.labels_) > 0.93
    assert np.mean(new.labels_[is_new[~early]] >= count) > 0.7
    assert any("helmet" in row.name for row in new.changes_ if row.change == "new")
    assert sum(new.topics_["size"]) == len(texts)


def test_known_themes_make_no_new_topic(model, texts):
    grown = [text for text, topic in zip(texts, model.labels_, strict=True) if topic == 1]
    changes = update(model, texts[:200] + grown * 3).changes_
    assert changes["topic"] == model.topics_["topic"]
    assert [row.topic for row in changes if row.change == "grew"] == [1]


def test_a_batch_larger_than_the_first_mostly_joins_the_old_topics(texts):
    model = gistmap.TopicModel().fit(texts[::5])
    updated = gistmap.update(model, [text for at, text in enumerate(texts) if at % 5])
    assert np.mean(updated.labels_ > max(model.topics_["topic"])) < 0.25


def test_a_codebook_keeps_its_names_and_the_rest_form_topics(texts, themes):
    codebook = {"HELMETS ": "", "Promo_codes": "vouchers and discount codes"}
    model = TopicModel(codebook=codebook).fit(texts)
    assert model.topics_["name"][:2] == list(codebook)
    assert len(model.topics_) > 8
    for topic, word in enumerate(["helmet", "promo"]):
        truth = np.char.find(themes, word) >= 0
        assert metrics.precision_recall_f1(truth, model.labels_ == topic).f1 > 0.7


def test_a_code_that_nobody_wrote_about_waits_for_its_texts(texts):
    with pytest.warns(GistmapWarning, match="pizza toppings"):
        model = TopicModel(12, codebook=["pizza toppings", "helmets"]).fit(texts)
    assert len(model.topics_) == 12
    assert model.topics_["size"][0] <= 2
    assert model.predict("Can I get extra cheese on my pizza?") == [0]


@pytest.mark.parametrize(
    ("codebook", "message"),
    [
        (["a", "A"], "repeats"),
        (["a", ""], "no `name`"),
        ([], "empty"),
        (3, "list of names"),
        ("a", "doesn't exist"),
    ],
)
def test_a_wrong_codebook_is_refused(codebook, message):
    with pytest.raises(InputError, match=message):
        TopicModel(codebook=codebook).fit(["a text"])


def test_changes_after_lessons_come_with_a_warning(model, texts):
    taught = gistmap.teach(model, ["The saddle is too high"], ["Saddles"])
    with pytest.warns(GistmapWarning, match="before it was taught"):
        update(taught, texts[:60])


def test_a_codebook_keeps_its_descriptions(texts):
    model = TopicModel(codebook={"Safety gear": "helmets and lights"}).fit(texts[:120])
    assert update(model, texts[120:160]).topics_[0].description == "helmets and lights"

import pytest

import gistmap


def test_confidence_means_the_same_for_fitted_and_new_texts(texts):
    fitted, new = [], []
    for half, other in ((texts[::2], texts[1::2]), (texts[1::2], texts[::2])):
        model = gistmap.TopicModel().fit(half)
        assert model.texts_ == model.label(half)
        fitted += model.texts_["status"]
        new += model.label(other)["status"]
    assert fitted.count("unsure") == pytest.approx(new.count("unsure"), abs=0.08 * len(texts))


@pytest.mark.filterwarnings("ignore::gistmap.GistmapWarning")
@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_texts_with_no_content_are_unsure(texts, encoder):
    bare = ["it is what it is", "and of the", "👍", "🤬", "😡😡 !"] * 10
    model = gistmap.TopicModel(encoder=encoder).fit([*bare, *texts[:100]])
    assert set(model.texts_["status"][:50]) == {"unsure"}

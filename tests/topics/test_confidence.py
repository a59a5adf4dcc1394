import pytest

import gistmap


def test_confidence_means_the_same_for_fitted_and_new_texts(texts):
    model = gistmap.TopicModel().fit(texts[::2])
    fitted, new = model.texts_, model.label(texts[1::2])
    assert fitted == model.label(texts[::2])
    shares = [table["status"].count("unsure") / len(table) for table in (fitted, new)]
    assert shares[0] == pytest.approx(shares[1], abs=0.08)


@pytest.mark.filterwarnings("ignore::gistmap.GistmapWarning")
@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_texts_with_no_content_are_unsure(texts, encoder):
    bare = ["it is what it is", "and of the", "👍", "🤬", "😡😡 !"] * 10
    model = gistmap.TopicModel(encoder=encoder).fit([*bare, *texts[:100]])
    assert set(model.texts_["status"][:50]) == {"unsure"}
